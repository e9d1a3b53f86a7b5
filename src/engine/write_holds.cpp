#include "engine/write_holds.h"

#include "engine/engine.h"
#include "engine/fleet/hosts.h"
#include "engine/link/link_view.h"
#include "engine/link/port_ladder.h"
#include "engine/link/sweep_rules.h"
#include "engine/node/node_view.h"

namespace gpumend {
namespace {

// A write may take this long to get its turn and to read the node. That leaves it most of `timeouts_per_call`.
constexpr int timeouts_to_send = 3;

std::optional<NodeName> hypervisor_of(const Fleet& fleet, const Node& node) {
  const NodeName host = host_of(node);
  // This also gives a spare that a whole machine has moved to. Like a hypervisor, it is no node of the scheduler.
  return fleet.guests().contains(host) ? std::optional(host) : std::nullopt;
}

Objection moved_on() { return {Objection::Kind::superseded, "the node's case has moved on"}; }

Objection now_observing() { return {Objection::Kind::held, "the mode is now observe"}; }

std::optional<Objection> held_by(const std::optional<Blocker>& wait) {
  return wait ? std::optional(Objection{Objection::Kind::held, "it must wait for " + wait->what}) : std::nullopt;
}

// One overload for each write to a node.
struct NodeWriteCheck {
  const Fleet& fleet;
  const Node& node;
  Time now;

  [[nodiscard]] bool awaits(std::uint64_t call) const {
    const std::optional<Call>& under_way = node.live.scheduler.call();
    return under_way && under_way->id == call;
  }
  [[nodiscard]] bool still_wants(std::uint64_t call) const {
    return awaits(call) && !node.live.scheduler.call().value_or(Call()).stale;
  }

  [[nodiscard]] std::optional<Objection> held(Intent intent) const {
    return held_by(blocker(intent, fleet, node, now));
  }

  [[nodiscard]] std::optional<Objection> to_disrupting() const {
    return node.record.incident && node.record.incident->repair ? held(Intent::keep_acting) : moved_on();
  }

  // Every phase out of service wants the cordon, but for the last.
  std::optional<Objection> operator()(const effect::Cordon& cordon) const {
    const auto& incident = node.record.incident;
    if (!awaits(cordon.call) || !incident || !out_of_service(node.record) || incident->in<phase::Releasing>())
      return moved_on();
    const Cordon& known = incident->cordon;
    if (!known.has_reason(cordon.reason) && known.foreign_reason() != cordon.reason) return moved_on();
    // In the mode observe a person can have a cordon lifted, but none is written.
    if (node.policy->observes()) return now_observing();
    return held(Intent::cordon);
  }
  std::optional<Objection> operator()(const effect::Evict& evict) const {
    return still_wants(evict.call) ? to_disrupting() : moved_on();
  }
  std::optional<Objection> operator()(const effect::Uncordon& uncordon) const {
    if (!still_wants(uncordon.call)) return moved_on();
    return held(awaits_sweep(node.record) ? Intent::plan : Intent::release);
  }
  std::optional<Objection> operator()(const effect::Reserve& reserve) const {
    if (!still_wants(reserve.call)) return moved_on();
    return reserve.on ? held(Intent::plan) : std::nullopt;
  }
  std::optional<Objection> operator()(const effect::Act& act) const {
    const auto& incident = node.record.incident;
    if (!incident || !incident->in<phase::Repairing>() || !incident->repair || incident->repair->id != act.repair)
      return moved_on();
    if (node.record.log.boot != act.boot) return Objection{Objection::Kind::superseded, "the node has since restarted"};
    return to_disrupting();
  }
  std::optional<Objection> operator()(const effect::RunTestJob& test) const {
    const std::optional<Call>& job = node.live.validation_job.call;
    return job && job->id == test.call ? std::nullopt : std::optional(moved_on());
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
  if (only_observes(found->second) && !tidies_up) return now_observing();
  if (found->second.record.membership.gone()) return moved_on();
  return NodeWriteCheck{fleet, found->second, now}(write);
}

std::optional<Objection> objection_in_fabric(const Fleet& fleet, const effect::ChangePort& change, Time now) {
  const auto found = fleet.fabric.incidents.open().find(change.fault);
  if (found == fleet.fabric.incidents.open().end())
    return Objection{Objection::Kind::superseded, "its fault has been closed"};
  const LinkIncident& fault = found->second;
  const bool wanted = change.enables()
                          ? fault.validation() != nullptr && fault.disabled
                          : fault.in<phase::Repairing>() && fault.repair && fault.repair->id == change.repair;
  if (!wanted) return Objection{Objection::Kind::superseded, "the link's case has moved on"};
  if (change.enables()) return held_by(blocker(Intent::reconnect, fleet, fault, now));
  if (auto held = held_by(blocker(Intent::keep_acting, fleet, fault, now))) return held;
  std::string needed = why_left_up(fleet, fault, change.action);
  return needed.empty() ? std::nullopt : std::optional(Objection{Objection::Kind::changed, std::move(needed)});
}

std::optional<Objection> objection_in_fabric(const Fleet& fleet, const effect::StartSweep& sweep, Time now) {
  if (auto why_not = why_no_sweeps(fleet, now)) return Objection{Objection::Kind::held, std::move(*why_not)};
  const std::optional<RunningTest>& running = fleet.fabric.tests.running;
  if (!running || !running->out.contains(sweep.sweep))
    return Objection{Objection::Kind::superseded, "its test has ended"};
  for (const NodeName& name : sweep.nodes) {
    if (!may_sweep(fleet, {.name = name, .reserved = sweep.reserved == name}, now))
      return Objection{Objection::Kind::held, name.str() + " may no longer be swept"};
  }
  return std::nullopt;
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
            const NodeStatus& status = node.status();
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
          return objection_in_fabric(*fleet_, each, now);
        } else {
          return std::nullopt;
        }
      },
      write);
}

}  // namespace gpumend
