#include "engine/fleet/holds.h"

#include "base/text.h"
#include "base/time_shift.h"

namespace gpumend {
namespace {

// Only windows pile up. A scope has one pause and one exclusion, and neither is ever refused for lack of room.
constexpr std::ptrdiff_t max_windows = 10'000;

bool is_live_window(const Suspension& each, Time now) {
  return each.kind == SuspensionKind::maintenance && !each.over(now);
}

bool replaces(const Suspension& order, const Suspension& older, Time now) {
  if (older.kind != order.kind || older.scope != order.scope || is_live_window(older, now)) return false;
  const bool covers_it = order.active(now) && order.until.value_or(Time::max()) >= older.until.value_or(Time::max());
  return covers_it || !older.active(now);
}

}  // namespace

Holds::Holds(const std::vector<StoredSuspension>& suspensions, std::vector<Mute> mutes) : mutes_(std::move(mutes)) {
  for (const StoredSuspension& each : suspensions) add(each.id, each.suspension);
}

const Holds::Ids& Holds::ids_on(std::string_view scope) const {
  static const Ids none;
  const auto found = by_scope_.find(scope);
  return found == by_scope_.end() ? none : found->second;
}

void Holds::add(std::uint64_t id, const Suspension& suspension) {
  by_id_.emplace(id, suspension);
  by_scope_[suspension.scope].insert(id);
  last_id_ = std::max(last_id_, id);
}

void Holds::remove(std::uint64_t id) {
  const auto scope = by_scope_.find(by_id_.at(id).scope);
  scope->second.erase(id);
  if (scope->second.empty()) by_scope_.erase(scope);
  by_id_.erase(id);
  changed_.insert(id);
}

const Suspension* Holds::in_force(std::optional<SuspensionKind> kind, std::span<const std::string_view> scopes,
                                  Time time) const {
  std::optional<std::uint64_t> first;
  for (const std::string_view scope : scopes) {
    for (const std::uint64_t id : ids_on(scope)) {
      const Suspension& each = by_id_.at(id);
      if (each.kind == kind.value_or(each.kind) && each.active(time)) first = std::min(id, first.value_or(id));
    }
  }
  return first ? &by_id_.at(*first) : nullptr;
}

std::vector<Suspension> Holds::suspensions(Time now) const {
  std::vector<Suspension> current;
  for (const auto& [id, each] : by_id_) {
    if (!each.over(now)) current.push_back(each);
  }
  return current;
}

Reply Holds::check_unchanged(SuspensionKind kind, const std::string& scope, const Seen& seen, Time now) const {
  if (!seen) return {};
  for (const std::uint64_t id : ids_on(scope)) {
    const Suspension& each = by_id_.at(id);
    const auto is_it = [&](const Suspension& shown) { return shown.from == each.from && shown.until == each.until; };
    if (each.kind != kind || each.over(now) || std::ranges::any_of(*seen, is_it)) continue;
    return refuse(Refusal::Kind::conflict, "{} has meanwhile ordered the {} of {} {}{}, and that stands", each.actor,
                  kind, scope, each.until ? "until " + format_time(*each.until) : "with no end",
                  each.reason.empty() ? "" : " (" + each.reason + ")");
  }
  return {};
}

Reply Holds::suspend(const Suspension& order, const Seen& seen, Time now) {
  if (order.over(std::max(now, order.from))) return refuse(Refusal::Kind::invalid, "that time would be over already");
  if (Reply same = check_unchanged(order.kind, order.scope, seen, now); !same) return same;
  const auto is_window = [&](const auto& each) { return is_live_window(each.second, now); };
  if (is_live_window(order, now) && std::ranges::count_if(by_id_, is_window) >= max_windows) {
    return refuse(Refusal::Kind::conflict,
                  "{} maintenance windows are booked already; end some, or book one for a wider scope", max_windows);
  }
  std::vector<std::uint64_t> gone;
  for (const auto& [id, each] : by_id_) {
    if (each.over(now) || replaces(order, each, now)) gone.push_back(id);
  }
  for (const std::uint64_t id : gone) remove(id);
  add(last_id_ + 1, order);
  changed_.insert(last_id_);
  return {};
}

tl::expected<std::vector<Suspension>, Refusal> Holds::resume(SuspensionKind kind, const std::string& scope,
                                                             const Seen& seen, Time now) {
  if (Reply same = check_unchanged(kind, scope, seen, now); !same) return tl::unexpected(same.error());
  std::vector<Suspension> cancelled;
  bool any = false;
  for (const std::uint64_t id : Ids(ids_on(scope))) {
    const Suspension& each = by_id_.at(id);
    if (each.kind != kind || each.over(now)) continue;
    if (!each.active(now)) cancelled.push_back(each);
    remove(id);
    any = true;
  }
  if (!any) return refuse(Refusal::Kind::conflict, "there is no {} of {}", kind, printable(scope, 100));
  return cancelled;
}

const Mute* Holds::mute_of(std::string_view signature, Time now) const {
  const auto found = std::ranges::find(mutes_, signature, &Mute::signature);
  return found != mutes_.end() && now < found->until ? &*found : nullptr;
}

void Holds::set_mute(Mute mute, Time now) {
  std::erase_if(mutes_, [&](const Mute& each) { return each.signature == mute.signature || each.until <= now; });
  if (mute.until > now) mutes_.push_back(std::move(mute));
}

void Holds::shift_times(Duration starts, Duration ends, Time now) {
  // A mute that ends early does no harm, so it moves only as far as is certain.
  for (Mute& each : mutes_) shift(starts, each.until);
  for (auto& [id, each] : by_id_) {
    const Suspension before = each;
    if (each.kind != SuspensionKind::maintenance) {
      shift(starts, each.from);
      shift(ends, each.until);
    } else if (each.active(now - starts)) {
      each.from = std::min(each.from, now);  // the work has begun, whatever the calendar now says
    }
    if (each != before) changed_.insert(id);
  }
}

void Holds::save_changes(Step& step) {
  for (const std::uint64_t id : std::exchange(changed_, {})) {
    if (const auto found = by_id_.find(id); found != by_id_.end()) {
      step.suspensions.push_back({id, found->second});
    } else {
      step.suspensions_dropped.push_back(id);
    }
  }
}

}  // namespace gpumend
