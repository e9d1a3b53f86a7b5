#include "engine/fleet/orders.h"

#include "engine/fleet/breaker_care.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

// Only windows pile up. A scope has one pause and one exclusion, and neither is ever refused for lack of room.
constexpr std::ptrdiff_t max_windows = 10'000;

// Also marks the fleet's record as changed.
void record_order(Step& step, HistoryKind kind, std::string_view scope, const std::string& text, const event::Actor& by,
                  Time now) {
  step.fleet.emplace();
  const auto node = consume(scope, "node:") ? NodeName::parse(scope) : fail("");
  step.history.push_back({.node = node ? std::optional(*node) : std::nullopt,
                          .time = now,
                          .kind = kind,
                          .actor = by.actor,
                          .text = by.reason.empty() ? text : text + ": " + by.reason});
}

// A bare node name stands for its scope.
std::string full_scope(const std::string& typed) {
  return typed == "fleet" || contains(typed, ":") ? typed : scope_name(ScopeKind::node, typed);
}

Reply check_scope(const Fleet& fleet, const std::string& scope) {
  std::string_view name = scope;
  if (consume(name, "node:")) {
    const auto node = NodeName::parse(name);
    if (node && (fleet.nodes.contains(*node) || fleet.settings.inventory->contains(*node))) return {};
    if (fleet.fabric.graph.layer_of(std::string(name)) != Graph::none) return {};
    return refuse(Kind::not_found, "no node named {} has enrolled", printable(name, 253));
  }
  if (scope == "fleet" || fleet.domains.contains(scope)) return {};
  if (consume(name, "switch:") && fleet.fabric.graph.layer_of(std::string(name)) != Graph::none) return {};
  std::vector<std::string_view> known;
  known.reserve(fleet.domains.size());
  for (const auto& [each, domain] : fleet.domains) known.push_back(each);
  const auto in_a_hall = std::ranges::find_if(known, [&](std::string_view each) {
    return scope.starts_with("rack:") && each.starts_with("rack:") && each.ends_with("/" + scope.substr(5));
  });
  const auto near = in_a_hall != known.end() ? *in_a_hall : nearest(scope, known);
  return refuse(Kind::not_found, "no enrolled node is in {}; {}", printable(scope, 100),
                near ? fmt::format("did you mean '{}'?", *near)
                     : "write a scope as rack:HALL/RACK, hall:HALL, switch:NAME or fleet");
}

// Refuses if the orders of this kind on the scope are no longer those that the person saw.
Reply check_unchanged(const Fleet& fleet, SuspensionKind kind, const std::string& scope,
                      const std::optional<std::vector<Suspension>>& expected, Time now) {
  if (!expected) return {};
  for (const Suspension& each : fleet.record.suspensions) {
    const auto is_it = [&](const Suspension& seen) { return seen.from == each.from && seen.until == each.until; };
    if (each.kind != kind || each.scope != scope || each.over(now) || std::ranges::any_of(*expected, is_it)) continue;
    return refuse(Kind::conflict, "{} has meanwhile ordered the {} of {} {}{}, and that stands", each.actor, kind,
                  scope, each.until ? "until " + format_time(*each.until) : "with no end",
                  each.reason.empty() ? "" : " (" + each.reason + ")");
  }
  return {};
}

}  // namespace

Reply mute(Fleet& fleet, Step& step, const event::MuteSignature& event, Time now) {
  const auto known = fleet.catalog->require(event.signature);
  if (!known) return refuse(Kind::not_found, "{}", known.error().message);
  const bool ending = event.length == Duration{};
  const Mute* present = fleet.mute(event.signature, now);
  if (ending && present == nullptr)
    return refuse(Kind::conflict, "{} is not muted, so there is no mute to end", event.signature);
  if (event.expected && present != nullptr && present->until != *event.expected) {
    return refuse(Kind::conflict, "{} has meanwhile muted {} until {}, and that stands", present->actor,
                  event.signature, format_time(present->until));
  }
  std::erase_if(fleet.record.mutes,
                [&](const Mute& each) { return each.signature == event.signature || each.until <= now; });
  const Time until = now + event.length;
  if (!ending) fleet.record.mutes.push_back({event.signature, until, event.by.actor, event.by.reason});
  record_order(
      step, HistoryKind::mute, "",
      ending ? "Unmuted " + event.signature : fmt::format("Muted {} until {}", event.signature, format_time(until)),
      event.by, now);
  return {};
}

Reply suspend(Fleet& fleet, Step& step, const event::Suspend& event, Time now) {
  const std::string scope = full_scope(event.scope);
  if (Reply known = check_scope(fleet, scope); !known) return known;
  if (event.kind == SuspensionKind::exclusion && (event.by.reason.empty() || !scope.starts_with("node:"))) {
    return refuse(Kind::invalid, "an exclusion is of one node, and needs a reason");
  }
  if (event.kind == SuspensionKind::maintenance && !event.length) {
    return refuse(Kind::invalid, "a maintenance window needs a length");
  }
  const Time from = event.from.value_or(now);
  const Suspension order{event.kind,     scope,
                         from,           event.length ? std::optional(from + *event.length) : std::nullopt,
                         event.by.actor, event.by.reason};
  if (order.over(std::max(now, from))) return refuse(Kind::invalid, "that time would be over already");
  std::vector<Suspension>& all = fleet.record.suspensions;
  if (Reply same = check_unchanged(fleet, order.kind, scope, event.expected, now); !same) return same;
  const auto is_window = [&](const Suspension& each) {
    return each.kind == SuspensionKind::maintenance && !each.over(now);
  };
  if (is_window(order) && std::ranges::count_if(all, is_window) >= max_windows) {
    return refuse(Kind::conflict, "{} maintenance windows are booked already; end some, or book one for a wider scope",
                  max_windows);
  }
  // Windows may be booked one after another. Of the others, the newer replaces the older; but one that is in force is
  // never lifted or cut short by it. Only resuming does that.
  std::erase_if(all, [&](const Suspension& each) {
    const bool covers_it = order.active(now) && order.until.value_or(Time::max()) >= each.until.value_or(Time::max());
    const bool replaced =
        each.kind == order.kind && each.scope == scope && !is_window(each) && (covers_it || !each.active(now));
    return each.over(now) || replaced;
  });
  all.push_back(order);
  fleet.room_appeared = true;
  record_order(step, HistoryKind::suspension, scope,
               fmt::format("Ordered the {} of {} from {}{}", order.kind, scope, format_time(from),
                           order.until ? " until " + format_time(*order.until) : ""),
               event.by, now);
  return {};
}

Reply resume(Fleet& fleet, Step& step, const event::Resume& event, Time now) {
  const std::string scope = full_scope(event.scope);
  if (Reply same = check_unchanged(fleet, event.kind, scope, event.expected, now); !same) return same;
  const auto meant = [&](const Suspension& each) {
    return each.kind == event.kind && each.scope == scope && !each.over(now);
  };
  std::vector<std::string> booked;
  for (const Suspension& each : fleet.record.suspensions) {
    if (meant(each) && !each.active(now)) booked.push_back(format_time(each.from));
  }
  if (std::erase_if(fleet.record.suspensions, meant) == 0) {
    return refuse(Kind::conflict, "there is no {} of {}", event.kind, printable(scope, 100));
  }
  fleet.room_appeared = true;
  constexpr std::size_t times_named = 10;
  std::string text = fmt::format("Ended the {} of {}", event.kind, scope);
  if (!booked.empty()) text += ", and cancelled what was booked from " + some_of(booked, times_named);
  record_order(step, HistoryKind::suspension, scope, text, event.by, now);
  return {};
}

Reply close(Fleet& fleet, const event::CloseBreaker& event, Time now) {
  for (const auto& [scope, breaker] : fleet.breakers.open()) {
    if (scope != event.breaker && std::to_string(breaker.id) != event.breaker) continue;
    close_breaker(fleet, std::string(scope), event.by.reason.empty() ? "by hand" : "by hand: " + event.by.reason, now);
    return {};
  }
  return refuse(Kind::conflict, "no breaker {} is open; 'gpumend breakers' lists them", printable(event.breaker, 100));
}

}  // namespace gpumend
