#include "controller/effects/perform.h"

#include "controller/effects/node_status.h"
#include "platform/clock.h"
#include "platform/log.h"

namespace gpumend {
namespace {

constexpr Duration longest_locator_pause = 10min;

struct Performer {
  const Drivers* drivers;
  const WriteCheck* check;
  const std::stop_token* stop;

  std::optional<Event> operator()(const effect::ReadNodeStatus& query) const {
    return event::Status{query.node, query.call, read_status(*drivers->scheduler, query, *stop)};
  }
  std::optional<Event> operator()(const effect::List&) const { return event::Listed{drivers->scheduler->nodes(*stop)}; }
  std::optional<Event> operator()(const effect::Cordon& cordon) const {
    return event::Written{cordon.node, cordon.call, drivers->scheduler->cordon(cordon, *stop)};
  }
  std::optional<Event> operator()(const effect::Evict& evict) const {
    event::Written written{evict.node, evict.call};
    std::vector<NodeName> nodes = evict.neighbours;
    if (!evict.guard.seen || evict.guard.seen->status.scheduled) nodes.push_back(evict.node);
    for (const NodeName& name : nodes) {
      const auto blocked = drivers->scheduler->evict(
          {name, evict.call, evict.bystanders, {}, evict.accepted_losses, evict.gpu_holders && name == evict.node},
          *stop);
      if (!blocked) written.result = failure(blocked);
      if (blocked && !blocked->empty()) written.blocked = *blocked;
    }
    return written;
  }
  std::optional<Event> operator()(const effect::Uncordon& uncordon) const {
    return event::Written{uncordon.node, uncordon.call, drivers->scheduler->uncordon(uncordon, *stop)};
  }
  std::optional<Event> operator()(const effect::Notify& notify) const {
    if (const auto told = drivers->scheduler->notify(notify, *stop); !told) {
      log_warning(fmt::format("{}: could not tell the jobs' owners: {}", notify.node.str(), told.error().message));
    }
    return std::nullopt;
  }
  std::optional<Event> operator()(const effect::Reserve& reserve) const {
    return event::Written{reserve.node, reserve.call, drivers->scheduler->reserve(reserve, *stop)};
  }
  std::optional<Event> operator()(const effect::SurveyFabric& survey) const {
    event::Surveyed done{survey.call, drivers->surveyor->survey(survey.optics, *stop)};
    if (survey.with_jobs) done.jobs = drivers->scheduler->jobs(*stop);
    return done;
  }
  std::optional<Event> operator()(const effect::FindIdle& find) const {
    if (!drivers->sweeper) return event::IdleFound{find.call, {}};
    return event::IdleFound{find.call, drivers->sweeper->idle(*stop)};
  }
  std::optional<Event> operator()(const effect::StartSweep& sweep) const {
    if (!drivers->sweeper) return event::Swept{sweep.sweep, {.detail = "sweeps are no longer configured"}};
    return event::Swept{sweep.sweep, drivers->sweeper->sweep(sweep, *stop)};
  }
  std::optional<Event> operator()(const effect::ChangePort& change) const {
    const auto executor = drivers->port_executors.find(change.action);
    if (executor == drivers->port_executors.end()) {
      return event::PortChanged{change.fault, change.repair, ActionOutcome::not_issued,
                                fmt::format("{} is no longer configured", change.action)};
    }
    return executor->second->perform(change, change.expires - change.guard.decided - check->age(), *stop);
  }
  std::optional<Event> operator()(const effect::Act& act) const {
    const Executor* executor = drivers->executor_of(act.action);
    if (executor == nullptr) {
      return event::Acted{act.node, act.repair, ActionOutcome::not_issued, "it is no longer configured"};
    }
    std::optional<Objection> objection;
    const auto last_check = [&]() -> Result<> {
      objection = check->objection(*stop);
      return objection ? fail("{}", objection->why) : Result<>();
    };
    event::Acted acted = executor->perform(act, act.expires - act.guard.decided - check->age(), last_check, *stop);
    // An executor that could not take back its preparations says so, and that must not be hidden.
    const bool dropped = objection && acted.outcome == ActionOutcome::not_issued;
    return dropped ? answer_for_dropped(act, *objection) : std::move(acted);
  }
  std::optional<Event> operator()(const effect::PowerOn& power_on) const {
    const effect::Act& act = power_on.act;
    const Executor* executor = drivers->executor_of(act.action);
    if (executor == nullptr) return event::PowerChecked{act.node, act.repair, fail("it is no longer configured")};
    return event::PowerChecked{act.node, act.repair, executor->power_on(act, *stop)};
  }
  std::optional<Event> operator()(const effect::Undo& undo) const {
    const effect::Act& act = undo.act;
    const Executor* executor = drivers->executor_of(act.action);
    return event::Undone{act.node, act.repair,
                         executor == nullptr ? fail("it is no longer configured") : executor->undo(act, *stop)};
  }
  std::optional<Event> operator()(const effect::ReadBmcLog& read) const {
    return event::Collected{read.node, read.repair, "bmc-log",
                            drivers->bmc ? drivers->bmc->event_log(read.host, *stop) : fail("no BMC is configured"),
                            true};
  }
  // A BMC is often busy or restarting just when its machine is in trouble, so this is retried.
  std::optional<Event> operator()(const effect::Locate& locate) const {
    Result<> set;
    for (Duration pause = 2s; drivers->bmc && !(set = drivers->bmc->locate(locate, *stop)); pause *= 2) {
      if (pause > longest_locator_pause || !sleep_for(pause, *stop)) break;
    }
    if (!set && !stop->stop_requested())
      log_warning(fmt::format("{}: could not set its locator: {}", locate.host.host.str(), set.error().message));
    return std::nullopt;
  }
  std::optional<Event> operator()(const effect::RunTestJob& test) const {
    if (!drivers->test_job)
      return event::Tested{test.node, test.call, CheckOutcome::unknown, "it is no longer configured"};
    return drivers->test_job->run(test, *stop);
  }
};

}  // namespace

std::optional<Event> perform_effect(const Effect& effect, const Drivers& drivers, const WriteCheck& check,
                                    const std::stop_token& stop) {
  return std::visit(Performer{&drivers, &check, &stop}, effect);
}

}  // namespace gpumend
