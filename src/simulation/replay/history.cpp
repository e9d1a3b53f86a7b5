// A controller's history to the faults behind it.

#include <algorithm>
#include <set>

#include "detect/diagnosis/root_cause.h"
#include "policy/policy.h"
#include "simulation/replay/notes.h"
#include "simulation/replay/sheet.h"

namespace gpumend::replay {
namespace {

// The latest fault of one node.
struct Episode {
  std::size_t fault = 0;
  std::size_t entry = 0;
  bool cordoned = false;
  std::optional<Time> ended;
};

class HistoryReader {
 public:
  HistoryReader(const Descriptions& descriptions, Time origin) : descriptions_(descriptions), origin_(origin) {}

  void take(const NodeName& node, const HistoryEntry& entry, std::size_t number) {
    if (!entry.signature.empty()) take_fault(node, entry, number);
    const auto found = latest_.find(node);
    if (found == latest_.end() || found->second.ended) return;
    Episode& episode = found->second;
    TracedFault& fault = trace_.faults[episode.fault];
    episode.cordoned = episode.cordoned || entry.kind == HistoryKind::cordon;
    if (entry.action) fault.cure = std::max(*entry.action, fault.cure.value_or(Action::none));
    // While gpumend only watches, the next boot is the one sign that somebody dealt with the fault.
    if (entry.kind == HistoryKind::boot && !episode.cordoned) {
      episode.ended = entry.time;
      if (!fault.cure) fault.open = entry.time - origin_ - fault.start;
    } else if (entry.kind == HistoryKind::release) {
      episode.ended = entry.time;
      if (fault.cure) return;
      notes_.add("A fault that ended with no repair is taken to yield to any", episode.entry);
      fault.cure = Action::restart_service;
    }
  }

  Trace finish() {
    for (const auto& [node, episode] : latest_) {
      if (episode.ended || trace_.faults[episode.fault].cure == Action::ticket) continue;
      notes_.add("A fault with no end is taken to need the heaviest cure", episode.entry);
      trace_.faults[episode.fault].cure.reset();
    }
    trace_.notes = notes_.lines();
    return std::move(trace_);
  }

 private:
  void take_fault(const NodeName& node, const HistoryEntry& entry, std::size_t number) {
    const Signature* signature = descriptions_.find(entry.signature);
    if (signature == nullptr) {
      notes_.add(unknown_fault(entry.signature), number);
      signature = &descriptions_.unknown_cause();
    }
    if (const auto found = latest_.find(node); found != latest_.end()) {
      Episode& episode = found->second;
      TracedFault& fault = trace_.faults[episode.fault];
      if (!episode.ended) {
        if (entry.time - origin_ - fault.start <= cascade_window) {
          if (entry.kind == HistoryKind::recommendation || signature->verdict >= fault.signature->verdict)
            fault.signature = signature;
        } else if (signature != fault.signature && entry.kind == HistoryKind::diagnosis) {
          notes_.add("A fault on a node that still had one is counted as part of that", number);
        }
        return;
      }
      // The replay makes relapses of its own, from the repairs that its policy chooses.
      if (signature == fault.signature && fault.cure < Action::ticket &&
          entry.time < *episode.ended + Policy().recurrence_window) {
        notes_.add("A fault that came back after a repair is counted as the same one", number);
        if (!episode.cordoned) fault.at_least = Action::power_cycle;
        fault.open.reset();
        episode = {episode.fault, episode.entry};
        return;
      }
    }
    latest_[node] = {trace_.faults.size(), number};
    trace_.faults.push_back({entry.time - origin_, node, signature});
  }

  const Descriptions& descriptions_;
  Time origin_;
  Notes notes_{"item"};
  std::map<NodeName, Episode> latest_;
  Trace trace_;
};

}  // namespace

Result<Trace> trace_of_history(std::span<const HistoryEntry> history, const Descriptions& descriptions) {
  if (history.empty()) return Trace{};
  std::vector<const HistoryEntry*> ordered;
  for (const HistoryEntry& entry : history) ordered.push_back(&entry);
  const bool in_order = std::ranges::is_sorted(ordered, {}, &HistoryEntry::time);
  std::ranges::stable_sort(ordered, {}, &HistoryEntry::time);
  const Duration span = ordered.back()->time - ordered.front()->time;
  if (span > longest_trace) return fail("it covers more than ten years");

  HistoryReader reader(descriptions, ordered.front()->time);
  std::set<NodeName> nodes;
  for (const HistoryEntry* entry : ordered) {
    if (!entry->node) continue;
    nodes.insert(*entry->node);
    reader.take(*entry->node, *entry, static_cast<std::size_t>(entry - history.data()) + 1);
  }
  Trace trace = reader.finish();
  trace.span = span;
  trace.fleet = nodes.size();
  if (!in_order) trace.notes.emplace_back("The history was not in the order of its times, and was put so");
  return trace;
}

}  // namespace gpumend::replay
