#include "engine/writes.h"

#include <algorithm>
#include <stdexcept>

namespace gpumend {
namespace {

template <class Guard, class AnyEffect>
Guard* find_guard(AnyEffect& effect) {
  return std::visit(
      [](auto& each) -> Guard* {
        if constexpr (requires { each.guard; }) return &each.guard;
        return nullptr;
      },
      effect);
}

bool interrupts_jobs(const Effect& write) {
  return std::holds_alternative<effect::Evict>(write) || std::holds_alternative<effect::Act>(write);
}

std::optional<std::string> change_of_cordon(const NodeStatus& seen, const NodeStatus& fresh) {
  if (fresh.membership != seen.membership)
    return fmt::format("the scheduler now shows the node as {}", fresh.membership);
  if (fresh.registration != seen.registration) return "the node has registered anew with the scheduler";
  if (!fresh.cordoned) return seen.cordoned ? std::optional<std::string>("its cordon has been lifted") : std::nullopt;
  if (seen.cordoned && fresh.reason == seen.reason) return std::nullopt;
  return fmt::format("the node has since been cordoned ('{}')", fresh.reason);
}

// `seen.jobs` has the neighbours' too. A job that has ended is no reason to hold back.
std::optional<std::string> change_of_work(const NodeStatus& seen, const NodeStatus& fresh) {
  std::vector<Job> jobs = fresh.jobs;
  for (const NeighbourStatus& neighbour : fresh.neighbours) {
    if (!neighbour.cordoned) return neighbour.node.str() + ", which shares its host, is no longer cordoned";
    jobs.insert(jobs.end(), neighbour.jobs.begin(), neighbour.jobs.end());
  }
  for (const Job& job : jobs) {
    if (std::ranges::count(seen.jobs, job.id, &Job::id) == 0) return fmt::format("job {} has since started", job.id);
  }
  if (fresh.has_only_controller && !seen.has_only_controller) return "gpumend's only controller now runs on the node";
  return std::nullopt;
}

}  // namespace

const effect::Guard* guard_of(const Effect& effect) { return find_guard<const effect::Guard>(effect); }
effect::Guard* guard_of(Effect& effect) { return find_guard<effect::Guard>(effect); }

std::optional<effect::ReadNodeStatus> read_before(const Effect& write) {
  const effect::Guard* guard = guard_of(write);
  if (guard == nullptr || !guard->seen) return std::nullopt;
  effect::ReadNodeStatus look{
      .node = guard->seen->node, .with_jobs = interrupts_jobs(write), .hypervisor = guard->seen->hypervisor};
  if (look.with_jobs) {
    for (const NeighbourStatus& each : guard->seen->status.neighbours) look.neighbours.push_back(each.node);
  }
  return look;
}

std::optional<Objection> objection_to(const Effect& write, Duration age,
                                      const std::optional<Result<NodeStatus>>& fresh) {
  using enum Objection::Kind;
  const effect::Guard* guard = guard_of(write);
  if (guard == nullptr) return std::nullopt;
  if (fresh && !*fresh) return Objection{unreadable, fresh->error().message};
  if (age >= guard->good_for)
    return Objection{expired, fmt::format("it could not be sent within {}", format_duration(guard->good_for))};
  if (!guard->seen) return std::nullopt;
  if (!fresh) return Objection{unreadable, "the node was not read again"};

  const NodeStatus& seen = guard->seen->status;
  auto change = change_of_cordon(seen, **fresh);
  if (!change && interrupts_jobs(write)) change = change_of_work(seen, **fresh);
  if (!change && std::holds_alternative<effect::Uncordon>(write) && seen.reachable && !(*fresh)->reachable)
    change = "the scheduler can no longer reach the node";
  return change ? std::optional(Objection{changed, std::move(*change)}) : std::nullopt;
}

bool overtaken(const Effect& write, const NodeStatus& fresh) {
  const effect::Guard* guard = guard_of(write);
  if (guard == nullptr || !guard->seen || !fresh.cordoned || fresh.reason.empty()) return false;
  const auto* cordon = std::get_if<effect::Cordon>(&write);
  return fresh.reason != guard->seen->status.reason && (cordon == nullptr || fresh.reason != cordon->reason);
}

Event answer_for_dropped(const Effect& write, const Objection& objection) {
  const std::string& why = objection.why;
  const bool failed = objection.kind == Objection::Kind::expired || objection.kind == Objection::Kind::unreadable;
  return std::visit(
      [&]<class Write>(const Write& each) -> Event {
        if constexpr (std::is_same_v<Write, effect::Act>) {
          return event::Acted{each.node, each.repair, ActionOutcome::not_issued, why, !failed};
        } else if constexpr (std::is_same_v<Write, effect::ChangePort>) {
          return event::PortChanged{each.fault, each.repair, ActionOutcome::not_issued, why, !failed};
        } else if constexpr (std::is_same_v<Write, effect::StartSweep>) {
          return event::Swept{each.sweep, {.detail = "it was not started: " + why}};
        } else if constexpr (std::is_same_v<Write, effect::RunTestJob>) {
          return event::Tested{each.node, each.call, CheckOutcome::unknown, "it was not started: " + why};
        } else if constexpr (requires { each.guard; }) {
          return event::Written{each.node, each.call, failed ? fail("{}", why) : Result<>(), "", true};
        } else {
          throw std::logic_error("only a write can be dropped");
        }
      },
      write);
}

}  // namespace gpumend
