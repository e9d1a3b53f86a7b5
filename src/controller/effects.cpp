#include "controller/effects.h"

#include "platform/clock.h"
#include "platform/log.h"

namespace gpumend {
namespace {

// A scheduler serves few requests at once, but calls that hang must not hold up another node's cordon. So the read that
// a cordon waits for, and the writes, have lanes of their own.
constexpr Workers::Pace urgent_pace{.at_once = 16, .patience = 150ms, .most = 1024};
constexpr Workers::Pace routine_pace{.at_once = 16, .patience = 500ms, .most = 256};
// More writes would only wait in a slow scheduler's own queue, from which no pause can take them back.
constexpr Duration patience_with_a_write = 5s;
// An action never waits for a thread: `concurrent_repairs` is what limits those.
constexpr std::size_t action_threads = 4096;
constexpr Duration longest_locator_pause = 10min;

struct Performer {
  const Drivers* drivers;
  const Clearance* clearance;
  const std::stop_token* stop;

  std::optional<Event> operator()(const effect::ReadNodeStatus& look) const {
    return event::Status{look.node, look.call, read_status(*drivers->scheduler, look, *stop)};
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
      const auto blocked = drivers->scheduler->evict({name, evict.call, evict.bystanders}, *stop);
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
    return executor->second->perform(change, change.expires - change.guard.decided - clearance->age(), *stop);
  }
  std::optional<Event> operator()(const effect::Act& act) const {
    const auto executor = drivers->executors.find(act.action);
    if (executor == drivers->executors.end()) {
      return event::Acted{act.node, act.repair, ActionOutcome::not_issued, "it is no longer configured"};
    }
    std::optional<Objection> objection;
    const auto last_check = [&]() -> Result<> {
      objection = clearance->objection(*stop);
      return objection ? fail("{}", objection->why) : Result<>();
    };
    event::Acted acted =
        executor->second->perform(act, act.expires - act.guard.decided - clearance->age(), last_check, *stop);
    return objection ? answer_for_dropped(act, *objection) : std::move(acted);
  }
  std::optional<Event> operator()(const effect::PowerOn& check) const {
    const effect::Act& act = check.act;
    const auto executor = drivers->executors.find(act.action);
    if (executor == drivers->executors.end())
      return event::PowerChecked{act.node, act.repair, fail("it is no longer configured")};
    return event::PowerChecked{act.node, act.repair, executor->second->power_on(act, *stop)};
  }
  std::optional<Event> operator()(const effect::Undo& undo) const {
    const effect::Act& act = undo.act;
    const auto executor = drivers->executors.find(act.action);
    return event::Undone{
        act.node, act.repair,
        executor == drivers->executors.end() ? fail("it is no longer configured") : executor->second->undo(act, *stop)};
  }
  std::optional<Event> operator()(const effect::ReadBmcLog& read) const {
    return event::Collected{
        read.node, read.repair, "bmc-log",
        drivers->bmc() != nullptr ? drivers->bmc()->event_log(read.host, *stop) : fail("no BMC is configured"), true};
  }
  // A BMC is often busy or restarting just when its machine is in trouble.
  std::optional<Event> operator()(const effect::Locate& locate) const {
    Result<> set;
    for (Duration pause = 2s; drivers->bmc() != nullptr && !(set = drivers->bmc()->locate(locate, *stop)); pause *= 2) {
      if (pause > longest_locator_pause || !sleep_for(pause, *stop)) break;
    }
    if (!set && !stop->stop_requested())
      log_warning(fmt::format("{}: could not set its locator: {}", locate.host.host.str(), set.error().message));
    return std::nullopt;
  }
  std::optional<Event> operator()(const effect::RunTestJob& test) const {
    if (!drivers->test_job)
      return event::Tested{test.node, test.call, CheckOutcome::unknown, "it is no longer configured"};
    return drivers->kubernetes->test(*drivers->test_job, test, *stop);
  }
};

template <class... Kinds>
bool is_one_of(const Effect& effect) {
  return (std::holds_alternative<Kinds>(effect) || ...);
}

}  // namespace

EffectRunner::EffectRunner(std::function<void(Event)> deliver, AskEngine ask, const Lease& lease)
    : deliver_(std::move(deliver)),
      ask_(std::move(ask)),
      lease_(&lease),
      urgent_reads_(urgent_pace),
      reads_(routine_pace),
      writes_(urgent_pace),
      notices_(routine_pace),
      actions_(action_threads) {}

Workers& EffectRunner::lane_for(const Effect& effect) {
  if (const auto* look = std::get_if<effect::ReadNodeStatus>(&effect); look != nullptr && look->urgent)
    return urgent_reads_;
  if (is_one_of<effect::ReadNodeStatus, effect::List, effect::FindIdle>(effect)) return reads_;
  if (is_one_of<effect::Cordon, effect::Evict, effect::Uncordon, effect::Reserve>(effect)) return writes_;
  return is_one_of<effect::Notify>(effect) ? notices_ : actions_;
}

std::optional<Instant> EffectRunner::track_urgent_read(const Effect& effect) {
  const std::scoped_lock lock(mutex_);
  if (const auto* look = std::get_if<effect::ReadNodeStatus>(&effect); look != nullptr && look->urgent)
    urgent_reads_begun_[look->node] = steady_clock();
  const auto* cordon = std::get_if<effect::Cordon>(&effect);
  if (cordon == nullptr) return std::nullopt;
  const auto read = urgent_reads_begun_.extract(cordon->node);
  return read ? std::optional(read.mapped()) : std::nullopt;
}

std::optional<Event> EffectRunner::perform(const Effect& effect, const Drivers& drivers, Instant asked_for,
                                           const std::stop_token& stop) {
  const Clearance clearance(effect, asked_for, track_urgent_read(effect), *drivers.scheduler, ask_, *lease_);
  // An action's executor has reads of its own to make first, and asks for clearance after them.
  if (guard_of(effect) != nullptr && !is_one_of<effect::Act>(effect)) {
    if (const auto objection = clearance.objection(stop)) return answer_for_dropped(effect, *objection);
  }
  if (&lane_for(effect) != &writes_) return std::visit(Performer{&drivers, &clearance, &stop}, effect);

  writes_.keep_place(patience_with_a_write);
  std::stop_source write;
  const std::stop_callback relay(stop, [&write] { write.request_stop(); });
  const std::stop_token called_off = write.get_token();
  const auto watchers = clearance.watch(write);
  std::optional<Event> result = std::visit(Performer{&drivers, &clearance, &called_off}, effect);
  if (auto* written = result ? std::get_if<event::Written>(&*result) : nullptr)
    written->called_off = !written->result && called_off.stop_requested();
  return result;
}

void EffectRunner::run(Effect effect, const Drivers& drivers) {
  Workers& lane = lane_for(effect);
  // The latest wish for a locator ends the tries for an earlier one.
  std::stop_source outdated;
  if (const auto* locate = std::get_if<effect::Locate>(&effect))
    std::exchange(locating_[locate->host.host], outdated).request_stop();
  lane.run([this, effect = std::move(effect), drivers, asked_for = steady_clock(), outdated,
            term = term_.get_token()](const std::stop_token& ending) {
    const auto end = [&outdated] { std::stop_source(outdated).request_stop(); };
    const std::stop_callback relay(ending, end);
    const std::stop_callback other_relay(term, end);
    const std::stop_token stop = outdated.get_token();
    // After a stall the lease is either renewed, or found lost, which halts this.
    while (!lease_->holds() && sleep_for(20ms, stop)) {
    }
    if (stop.stop_requested()) return;
    std::optional<Event> result = perform(effect, drivers, asked_for, stop);
    if (result && !stop.stop_requested()) deliver_(std::move(*result));
  });
}

void EffectRunner::halt() { std::exchange(term_, {}).request_stop(); }

}  // namespace gpumend
