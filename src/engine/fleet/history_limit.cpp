#include "engine/fleet/history_limit.h"

#include <algorithm>
#include <utility>

#include "engine/node/node_step.h"

namespace gpumend {
namespace {

// docs/access.md lists these. Each kind has its own, so that a flood of one cannot crowd out another.
constexpr RateLimit::Rate routine_entry_rate{1200, 1min};
constexpr RateLimit::Rate page_rate{50, 10min};
constexpr RateLimit::Rate finding_rate{200, 5min};
constexpr RateLimit::Rate incident_change_rate{100, 2min};
constexpr RateLimit::Rate submitted_entry_rate{2048, 30s};
constexpr int entries_kept_with_a_change = 8;  // of each kind

bool is_routine(const HistoryEntry& entry) {
  switch (entry.kind) {
    case HistoryKind::boot:
    case HistoryKind::signal:
    case HistoryKind::gap:
    case HistoryKind::part: return true;
    case HistoryKind::diagnosis: return entry.signature.empty();
    default: return false;
  }
}

}  // namespace

bool RateLimit::has_room(const Rate& rate, Time now) const {
  return paid_until_ <= now + (rate.at_once - 1) * rate.then_every;
}

bool RateLimit::take(const Rate& rate, Time now) {
  if (!has_room(rate, now)) return false;
  paid_until_ = std::max(paid_until_, now) + rate.then_every;
  return true;
}

std::uint64_t Omissions::take_due(Time now) {
  if (count_ == 0 || now < mentioned_ + 1h) return 0;
  mentioned_ = now;
  return std::exchange(count_, 0);
}

bool AgentLimit::may_change_incident(Time now) const { return changes_.has_room(incident_change_rate, now); }

void AgentLimit::trim(std::vector<HistoryEntry>& entries, const NodeName& node, bool changed_incident, Time now) {
  struct Share {
    RateLimit* limit;
    RateLimit::Rate rate;
    int free;
  };
  const int free = changed_incident && changes_.take(incident_change_rate, now) ? entries_kept_with_a_change : 0;
  Share routine{&routine_, routine_entry_rate, free};
  Share pages{&pages_, page_rate, free};
  Share findings{&findings_, finding_rate, free};
  std::vector<HistoryEntry> kept;
  for (HistoryEntry& entry : entries) {
    Share* share = is_routine(entry) ? &routine : &findings;
    if (entry.kind == HistoryKind::page) share = &pages;
    if (share->free-- > 0 || share->limit->take(share->rate, now)) {
      kept.push_back(std::move(entry));
    } else {
      omissions_.add();
    }
  }
  const bool over = kept.size() < entries.size() || !may_change_incident(now);
  entries = std::move(kept);

  const auto add = [&](HistoryKind kind, std::string text) {
    entries.push_back({.node = node, .time = now, .kind = kind, .actor = std::string(self), .text = std::move(text)});
  };
  if (over && now >= paged_ + 24h) {
    paged_ = now;
    add(HistoryKind::page,
        "The agent reports far more than a node should, so only part of it goes into the history. Its faults are still "
        "acted on. If the node's own log does not explain this, someone else has its credential");
  }
  if (const std::uint64_t count = omissions_.take_due(now); count > 0)
    add(HistoryKind::gap, fmt::format("The agent is over its limit, so entries were left out: {}", count));
}

void AgentLimit::shift_times(Duration by) {
  for (RateLimit* limit : {&routine_, &pages_, &findings_, &changes_}) limit->shift_times(by);
  omissions_.shift_times(by);
  paged_ += by;
}

void SubmissionLimit::shift_times(Duration by) {
  entries_.shift_times(by);
  omissions_.shift_times(by);
}

void SubmissionLimit::trim(std::vector<HistoryEntry>& entries, Time now) {
  std::erase_if(entries, [&](const HistoryEntry&) {
    const bool over = !entries_.take(submitted_entry_rate, now);
    if (over) omissions_.add();
    return over;
  });
  if (const std::uint64_t count = omissions_.take_due(now); count > 0) {
    entries.push_back({.time = now,
                       .kind = HistoryKind::gap,
                       .actor = std::string(self),
                       .text = fmt::format("Submitted evidence is over its limit, so entries were left out: {}. Nodes "
                                           "that it points at are still checked",
                                           count)});
  }
}

}  // namespace gpumend
