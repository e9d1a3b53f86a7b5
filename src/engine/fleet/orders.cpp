#include "engine/fleet/orders.h"

#include "base/text.h"

namespace gpumend {
namespace {

using Kind = Refusal::Kind;

void record_order(Outputs& out, HistoryKind kind, std::string_view scope, const std::string& text,
                  const event::Actor& by) {
  HistoryEntry& entry = out.log(kind, text + because(by), by.actor);
  if (const auto node = consume(scope, "node:") ? NodeName::parse(scope) : fail("")) entry.node = *node;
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
    if (fleet.fabric.graph().layer_of(std::string(name)) != Graph::none) return {};
    return refuse(Kind::not_found, "no node named {} has enrolled", printable(name, 253));
  }
  if (scope == "fleet" || fleet.budgets.find(scope) != nullptr) return {};
  if (consume(name, "switch:") && fleet.fabric.graph().layer_of(std::string(name)) != Graph::none) return {};
  // A rack may have only switches, or nodes that have not enrolled.
  std::set<std::string> in_inventory;
  for (const auto& [machine, place] : *fleet.settings.inventory) {
    for (std::string& each : fleet.scopes_around(machine)) in_inventory.insert(std::move(each));
  }
  if (in_inventory.contains(scope)) return {};
  std::vector<std::string_view> known = fleet.budgets.scopes();
  known.insert(known.end(), in_inventory.begin(), in_inventory.end());
  const auto in_a_hall = std::ranges::find_if(known, [&](std::string_view each) {
    return scope.starts_with("rack:") && each.starts_with("rack:") && each.ends_with("/" + scope.substr(5));
  });
  const auto near = in_a_hall != known.end() ? *in_a_hall : nearest(scope, known);
  return refuse(Kind::not_found, "no node or switch is in {}; {}", printable(scope, 100),
                near ? fmt::format("did you mean '{}'?", *near)
                     : "write a scope as rack:HALL/RACK, hall:HALL, switch:NAME or fleet");
}

}  // namespace

Reply mute(Fleet& fleet, Outputs& out, const event::MuteSignature& event) {
  const Time now = out.now();
  const auto known = fleet.catalog->require(event.signature);
  if (!known) return refuse(Kind::not_found, "{}", known.error().message);
  const bool ending = event.length == Duration{};
  const Mute* present = fleet.holds.mute_of(event.signature, now);
  if (ending && present == nullptr)
    return refuse(Kind::conflict, "{} is not muted, so there is no mute to end", event.signature);
  if (event.expected && present != nullptr && present->until != *event.expected) {
    return refuse(Kind::conflict, "{} has meanwhile muted {} until {}, and that stands", present->actor,
                  event.signature, format_time(present->until));
  }
  const Time until = now + event.length;
  fleet.holds.set_mute({event.signature, until, event.by.actor, event.by.reason}, now);
  if (ending) fleet.fabric.wake_waiting_links();
  out.records().fleet.emplace();  // mutes are stored in the fleet's record
  record_order(
      out, HistoryKind::mute, "",
      ending ? "Unmuted " + event.signature : fmt::format("Muted {} until {}", event.signature, format_time(until)),
      event.by);
  return {};
}

Reply suspend(Fleet& fleet, Outputs& out, const event::Suspend& event) {
  const Time now = out.now();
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
  if (Reply done = fleet.holds.suspend(order, event.expected, now); !done) return done;
  fleet.follow_ups.room_appeared = true;
  record_order(out, HistoryKind::suspension, scope,
               fmt::format("Ordered the {} of {} from {}{}", order.kind, scope, format_time(from),
                           order.until ? " until " + format_time(*order.until) : ""),
               event.by);
  return {};
}

Reply resume(Fleet& fleet, Outputs& out, const event::Resume& event) {
  const std::string scope = full_scope(event.scope);
  const auto cancelled = fleet.holds.resume(event.kind, scope, event.expected, out.now());
  if (!cancelled) return tl::unexpected(cancelled.error());
  fleet.fabric.wake_waiting_links();
  fleet.follow_ups.room_appeared = true;
  std::vector<std::string> starts;
  for (const Suspension& each : *cancelled) starts.push_back(format_time(each.from));
  constexpr std::size_t times_named = 10;
  std::string text = fmt::format("Ended the {} of {}", event.kind, scope);
  if (!starts.empty()) text += ", and cancelled what was booked from " + some_of(starts, times_named);
  record_order(out, HistoryKind::suspension, scope, text, event.by);
  return {};
}

}  // namespace gpumend
