// Rows to faults: reading their times, and pairing starts with ends.

#include "simulation/replay/sheet.h"

#include <algorithm>
#include <deque>
#include <set>

#include "simulation/replay/dates.h"
#include "simulation/replay/notes.h"
#include "simulation/replay/world.h"

namespace gpumend::replay {
namespace {

struct Entry {
  const Sheet::Row* row = nullptr;
  TracedFault fault;
  bool is_end = false;
};

class SheetReader {
 public:
  SheetReader(const Sheet& sheet, const Descriptions& descriptions)
      : sheet_(sheet), descriptions_(descriptions), notes_(sheet.unit) {}

  Result<Trace> read() {
    if (const auto settled = settle_calendar(); !settled) return failure(settled);
    std::vector<Entry> entries;
    std::set<std::tuple<NodeName, Duration, std::string, bool>> seen;
    for (const Sheet::Row& row : sheet_.rows) {
      const auto entry = read_row(row);
      if (!entry) return blame(row, entry.error().message);
      if (!entries.empty() && entry->fault.start < entries.back().fault.start)
        notes_.add("Earlier than the one before, and put in order", row.number);
      if (!seen.emplace(entry->fault.node, entry->fault.start, row.group + row.fault, entry->is_end).second)
        notes_.add("The same node, time and fault as another, and counted again", row.number);
      entries.push_back(*entry);
    }
    std::ranges::stable_sort(entries, {}, [](const Entry& each) { return std::pair(each.fault.start, each.is_end); });
    const Duration origin = relative_ || entries.empty() ? Duration{} : entries.front().fault.start;
    Trace trace;
    for (Entry& entry : entries) {
      entry.fault.start -= origin;
      trace.span = std::max(trace.span, entry.fault.start + entry.fault.open.value_or(Duration{}));
      if (trace.span > longest_trace) {
        return blame(*entry.row, fmt::format("it reaches more than ten years past the trace's start, in {} {}",
                                             sheet_.unit, entries.front().row->number));
      }
    }
    if (sheet_.of_events) pair_up(entries);
    for (const Entry& entry : entries) {
      if (entry.is_end) continue;
      if (!entry.fault.open && !entry.fault.cure)
        notes_.add("A fault with no end is taken to need the heaviest cure", entry.row->number);
      trace.faults.push_back(entry.fault);
    }
    trace.notes = sheet_.notes;
    std::ranges::move(notes_.lines(), std::back_inserter(trace.notes));
    return trace;
  }

 private:
  [[nodiscard]] tl::unexpected<Error> blame(const Sheet::Row& row, std::string_view why) const {
    return fail("{} {}: {}", sheet_.unit, row.number, why);
  }

  // Whether the day or the month comes first is told from all the dates together.
  Result<> settle_calendar() {
    const Sheet::Row* first = nullptr;
    const Sheet::Row* open_to_doubt = nullptr;
    const Sheet::Row* proof = nullptr;
    bool by_custom = true;
    for (const Sheet::Row& row : sheet_.rows) {
      if (row.start.empty()) return blame(row, "the time is missing");
      for (const std::string& text : {row.start, row.end}) {
        if (text.empty()) continue;
        const auto moment = parse_moment(text, sheet_.time_unit);
        if (!moment) return blame(row, moment.error().message);
        if (first == nullptr) std::tie(first, relative_) = std::pair(&row, moment->relative);
        if (moment->relative != relative_)
          return blame(row, fmt::format("dates and numbers of days are mixed; see {} {}", sheet_.unit, first->number));
        if (moment->short_year) notes_.add("A year of two digits is taken to come last in its date", row.number);
        if (moment->day_first && moment->month_first) {
          if (moment->day_first == moment->month_first) continue;
          if (open_to_doubt == nullptr) open_to_doubt = &row;
          by_custom = by_custom && moment->dotted;
        } else if (proof == nullptr) {
          std::tie(proof, day_first_) = std::pair(&row, moment->day_first.has_value());
        } else if (moment->day_first.has_value() != day_first_) {
          return blame(row, fmt::format("'{}' has its day and month the other way round than {} {}",
                                        printable(text, 60), sheet_.unit, proof->number));
        }
      }
    }
    if (open_to_doubt == nullptr) return {};
    if (proof == nullptr && by_custom) {
      notes_.add("Dates with dots are read with the day first", open_to_doubt->number);
      return {};
    }
    if (proof == nullptr)
      return blame(*open_to_doubt, "no date shows whether the day or the month comes first; write them as 2026-03-10");
    notes_.add(fmt::format("Dates are read with the {} first, as one shows", day_first_ ? "day" : "month"),
               proof->number);
    return {};
  }

  [[nodiscard]] Duration time_of(const std::string& text) const {
    const Moment moment = parse_moment(text, sheet_.time_unit).value();
    return (day_first_ ? moment.day_first : moment.month_first).value_or(Duration{});
  }

  Result<std::optional<Duration>> length_of(const Sheet::Row& row, Duration start) {
    if (row.end.empty() && row.open.empty()) return std::optional<Duration>();
    const auto stated = parse_length(row.open, sheet_.open_unit);
    if (row.end.empty()) return stated.map([](Duration length) { return std::optional(length); });
    const Duration length = time_of(row.end) - start;
    if (length < Duration{}) return fail("it ends before it starts");
    // A duration is often rounded.
    if (!row.open.empty() && (!stated || std::chrono::abs(*stated - length) > 1min + length / 20))
      notes_.add("The duration does not agree with the end, which is used", row.number);
    return std::optional(length);
  }

  Result<Entry> read_row(const Sheet::Row& row) {
    if (row.node.empty()) return fail("the node is missing");
    const auto node = NodeName::parse(row.node);
    if (!node) return failure(node);
    Entry entry{&row, {time_of(row.start), *node}};
    TracedFault& fault = entry.fault;
    if (sheet_.of_events) {
      const std::string event = squeezed(row.event);
      entry.is_end = event == "faultend" || event == "end";
      if (!entry.is_end && event != "faultstart" && event != "start")
        return fail("the event '{}' is neither fault_start nor fault_end", printable(row.event, 60));
      if (entry.is_end) return entry;
    } else {
      const auto open = length_of(row, fault.start);
      if (!open) return failure(open);
      fault.open = *open;
    }
    if (!row.cure.empty()) {
      const std::vector<std::string_view> actions = names_of_cures();
      const auto cure = std::ranges::find(actions, squeezed(row.cure), squeezed);
      if (cure == actions.end())
        return fail("the cure '{}' is not known; {}", printable(row.cure, 60), suggestion(row.cure, actions));
      fault.cure = from_name<Action>(*cure);
    }
    fault.signature = descriptions_.find(row.group + " " + row.fault);
    if (fault.signature == nullptr) fault.signature = descriptions_.find(row.fault);
    if (fault.signature == nullptr) {
      notes_.add(unknown_fault(row.fault), row.number);
      fault.signature = &descriptions_.unknown_cause();
    }
    return entry;
  }

  // By node and description, first in, first out.
  void pair_up(std::vector<Entry>& entries) {
    std::map<std::pair<NodeName, std::string>, std::deque<TracedFault*>> open;
    for (Entry& entry : entries) {
      auto& waiting = open[{entry.fault.node, Descriptions::key_of(entry.row->group + entry.row->fault)}];
      if (!entry.is_end) {
        waiting.push_back(&entry.fault);
      } else if (waiting.empty()) {
        notes_.add("An end with no start before it is left out", entry.row->number);
      } else {
        waiting.front()->open = entry.fault.start - waiting.front()->start;
        waiting.pop_front();
      }
    }
  }

  const Sheet& sheet_;
  const Descriptions& descriptions_;
  Notes notes_;
  bool relative_ = false;
  bool day_first_ = true;
};

}  // namespace

std::string unknown_fault(std::string_view description) {
  return fmt::format("{} is taken for a failure of unknown cause; --descriptions can give it a signature",
                     description.empty() ? "A fault with no description" : "'" + printable(description, 100) + "'");
}

Result<Trace> trace_of_sheet(const Sheet& sheet, const Descriptions& descriptions) {
  return SheetReader(sheet, descriptions).read();
}

}  // namespace gpumend::replay
