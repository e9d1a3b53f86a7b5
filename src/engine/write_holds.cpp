#include "engine/write_holds.h"

#include "engine/fleet/hosts.h"
#include "engine/link/care.h"

namespace gpumend {
namespace {

// Time to wait for a turn, and for a read of two commands. It leaves the write itself most of `timeouts_per_call`.
constexpr int timeouts_to_send = 3;

std::optional<NodeName> hypervisor_of(const Fleet& fleet, const Node& node) {
  const NodeName host = host_of(node);
  // A spare that a whole machine has moved to is no hypervisor, but it too has left the scheduler under its own name.
  return fleet.guests.contains(host) ? std::optional(host) : std::nullopt;
}

Objection moved_on() { return {Objection::Kind::superseded, "the node's case has moved on"}; }

std::optional<Objection> held_by(const std::optional<Blocker>& blocker) {
  if (!blocker) return std::nullopt;
  return Objection{Objection::Kind::held, "it must wait for " + blocker->what};
}

// One overload for each write to a node.
struct NodeWriteCheck {
  const Fleet& fleet;
  const Node& node;
  Time now;

  [[nodiscard]] bool awaits(std::uint64_t call) const { return node.live.call && node.live.call->id == call; }
  [[nodiscard]] bool still_wants(std::uint64_t call) const {
    return awaits(call) && !node.live.call.value_or(Call()).stale;
  }

  // Of all that `blocker_to_acting` asks, these can begin to hold once the node has its place among the repairs.
  [[nodiscard]] std::optional<Objection> to_disrupting() const {
    if (auto held = blocker_to_planning(fleet, node, now)) return held_by(held);
    if (auto held = blocker_of_neighbours(fleet, node, now)) return held_by(held);
    const auto& incident = node.record.incident;
    if (!incident || !incident->repair) return moved_on();
    const Mute* mute = incident->repair->overrides ? nullptr : fleet.mute(incident->fault.signature, now);
    if (mute == nullptr) return std::nullopt;
    return held_by(Blocker{fmt::format("a release, or the end of {}'s mute of {}", mute->actor, mute->signature)});
  }

  // Every stage out of service wants the cordon, but for the last.
  std::optional<Objection> operator()(const effect::Cordon& cordon) const {
    const auto& incident = node.record.incident;
    if (!awaits(cordon.call) || !incident || !out_of_service(node.record) || incident->stage == Stage::releasing ||
        incident->cordon.reason != cordon.reason)
      return moved_on();
    return held_by(blocker_to_cordoning(fleet, node, now));
  }
  std::optional<Objection> operator()(const effect::Evict& evict) const {
    return still_wants(evict.call) ? to_disrupting() : moved_on();
  }
  std::optional<Objection> operator()(const effect::Uncordon& uncordon) const {
    if (!still_wants(uncordon.call)) return moved_on();
    return held_by(awaits_sweep(node.record) ? blocker_to_planning(fleet, node, now)
                                             : blocker_to_releasing(fleet, node, now));
  }
  std::optional<Objection> operator()(const effect::Reserve& reserve) const {
    if (!still_wants(reserve.call)) return moved_on();
    return reserve.on ? held_by(blocker_to_planning(fleet, node, now)) : std::nullopt;
  }
  std::optional<Objection> operator()(const effect::Act& act) const {
    const auto& incident = node.record.incident;
    if (!incident || incident->stage != Stage::repairing || !incident->repair || incident->repair->id != act.repair)
      return moved_on();
    if (node.record.log.boot != act.boot) return Objection{Objection::Kind::superseded, "the node has since restarted"};
    return to_disrupting();
  }
  std::optional<Objection> operator()(const effect::RunTestJob& test) const {
    return node.live.test_job && node.live.test_job->id == test.call ? std::nullopt : std::optional(moved_on());
  }
};

template <class Write>
concept ToANode = requires(const NodeWriteCheck& check, const Write& write) { check(write); };

template <ToANode Write>
std::optional<Objection> objection_on_node(const Fleet& fleet, const Write& write, Time now) {
  const auto found = fleet.nodes.find(write.node);
  if (found == fleet.nodes.end()) return moved_on();
  // Ending a reservation only undoes what gpumend did before.
  const bool tidies_up = std::is_same_v<Write, effect::Reserve> && !found->second.record.incident;
  if (only_observes(found->second) && !tidies_up) return Objection{Objection::Kind::held, "the mode is now observe"};
  return NodeWriteCheck{fleet, found->second, now}(write);
}

}  // namespace

void guard_writes(const Fleet& fleet, Step& step, Time now) {
  for (Effect& effect : step.effects) {
    std::visit(
        [&]<class Write>(Write& write) {
          if constexpr (requires { write.guard; }) {
            write.guard = {now, timeouts_to_send * fleet.settings.scheduler_timeout};
            if constexpr (requires { write.expires; })
              write.guard.good_for = std::min(write.guard.good_for, write.expires - now);
          }
          // A test job goes only where the scheduler itself lets it run.
          if constexpr (ToANode<Write> && !std::is_same_v<Write, effect::RunTestJob>) {
            const Node& node = fleet.nodes.at(write.node);
            const NodeStatus& status = node.live.status;
            if (out_of_service(node.record) && (status.scheduled || !status.neighbours.empty()))
              write.guard.seen = {write.node, status, hypervisor_of(fleet, node)};
          }
          if constexpr (std::is_same_v<Write, effect::ReadNodeStatus>)
            write.hypervisor = hypervisor_of(fleet, fleet.nodes.at(write.node));
        },
        effect);
  }
}

std::optional<Objection> Engine::objection_to(const Effect& write, Time now) const {
  return std::visit(
      [&]<class Write>(const Write& each) -> std::optional<Objection> {
        if constexpr (ToANode<Write>) {
          return objection_on_node(*fleet_, each, now);
        } else if constexpr (requires { each.guard; }) {
          Step unused;
          return FabricCare(*fleet_, unused, now).objection_to(each);
        } else {
          return std::nullopt;
        }
      },
      write);
}

bool untouched(const NodeRecord& node) {
  const auto& incident = node.incident;
  return incident && incident->stage <= Stage::planning && incident->cordon == CordonRecord{incident->cordon.reason} &&
         !incident->acted && !incident->ticket && !node.reserved;
}

std::optional<Blocker> blocker_to_cordoning(const Fleet& fleet, const Node& node, Time now) {
  if (auto pause = suspended(fleet, node, SuspensionKind::pause, now)) return pause;
  if (!untouched(node.record) || needs_no_room(node)) return std::nullopt;
  // Under any other breaker a faulty node should still get no new jobs. Under this one the rule is the suspect.
  return signature_tripped(fleet, node);
}

std::optional<Blocker> blocker_to_releasing(const Fleet& fleet, const Node& node, Time now) {
  const bool forced = node.record.incident && node.record.incident->forced;
  if (auto exclusion = suspended(fleet, node, SuspensionKind::exclusion, now); exclusion && !forced) return exclusion;
  return blocker_to_returning_to_host(fleet, node);
}

// An earlier controller started nothing once this one led, and what it had started has the scheduler's timeout.
std::optional<Blocker> release_in_flight(const Fleet& fleet, const Node& node, Time now) {
  if (node.record.releases_in_doubt.empty()) return std::nullopt;
  const Time end = std::max(node.record.releases_in_doubt.back(), fleet.started) + fleet.settings.scheduler_timeout;
  if (now >= end) return std::nullopt;
  return Blocker{"an earlier request to lift its cordon, which was never answered, to run out", end};
}

}  // namespace gpumend
