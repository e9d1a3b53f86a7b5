#include "server/effects.h"

#include "platform/clock.h"
#include "platform/log.h"

namespace gpumend {
namespace {

// A scheduler serves few requests at once. Writes have their own lane, so that each closely follows the read
// that justified it. An action never waits for a thread: `concurrent_repairs` is what limits those.
constexpr std::size_t scheduler_threads = 16;
constexpr std::size_t action_threads = 4096;

struct Performer {
  const Drivers* drivers;
  const std::stop_token* stop;

  std::optional<Event> operator()(const effect::Look& look) const {
    return event::Status{look.node, look.call, drivers->scheduler->status(look, *stop)};
  }
  std::optional<Event> operator()(const effect::List&) const { return event::Listed{drivers->scheduler->nodes(*stop)}; }
  std::optional<Event> operator()(const effect::Cordon& cordon) const {
    return event::Written{cordon.node, cordon.call, drivers->scheduler->cordon(cordon, *stop)};
  }
  std::optional<Event> operator()(const effect::Evict& evict) const {
    return event::Written{evict.node, evict.call, drivers->scheduler->evict(evict, *stop)};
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
    return event::Written{
        reserve.node, reserve.call,
        drivers->slurm ? drivers->slurm->reserve(reserve, *stop) : fail("the scheduler is no longer Slurm")};
  }
  std::optional<Event> operator()(const effect::SurveyFabric& survey) const {
    event::Surveyed done{survey.call, drivers->surveyor->survey(survey.optics, *stop)};
    if (survey.with_jobs) done.jobs = drivers->scheduler->jobs(*stop);
    return done;
  }
  std::optional<Event> operator()(const effect::FindIdle& find) const {
    if (!drivers->sweep) return event::IdleFound{find.call, {}};
    return event::IdleFound{find.call, drivers->slurm->idle(*drivers->sweep, *stop)};
  }
  std::optional<Event> operator()(const effect::StartSweep& sweep) const {
    if (!drivers->sweep) return event::Swept{sweep.sweep, {.detail = "sweeps are no longer configured"}};
    return event::Swept{sweep.sweep, drivers->slurm->sweep(*drivers->sweep, sweep, *stop)};
  }
  std::optional<Event> operator()(const effect::ChangePort& change) const {
    const Duration time_left = change.expires - wall_clock();
    const auto executor = drivers->port_executors.find(change.action);
    if (time_left > Duration{} && executor != drivers->port_executors.end())
      return executor->second->perform(change, time_left, *stop);
    return event::PortChanged{
        change.fault, change.repair, event::Outcome::not_issued,
        time_left > Duration{} ? fmt::format("{} is no longer configured", change.action) : "it had expired"};
  }
  std::optional<Event> operator()(const effect::Act& act) const {
    const Duration time_left = act.expires - wall_clock();
    if (time_left <= Duration{})
      return event::Acted{act.node, act.repair, event::Outcome::not_issued, "it had expired"};
    const auto executor = drivers->executors.find(act.action);
    if (executor == drivers->executors.end()) {
      return event::Acted{act.node, act.repair, event::Outcome::not_issued, "it is no longer configured"};
    }
    return executor->second->perform(act, time_left, *stop);
  }
};

template <class... Kinds>
bool is_one_of(const Effect& effect) {
  return (std::holds_alternative<Kinds>(effect) || ...);
}

}  // namespace

EffectRunner::EffectRunner(std::function<void(Event)> deliver)
    : deliver_(std::move(deliver)), reads_(scheduler_threads), writes_(scheduler_threads), actions_(action_threads) {}

void EffectRunner::run(Effect effect, const Drivers& drivers) {
  Workers* lane = &writes_;
  if (is_one_of<effect::Look, effect::List, effect::FindIdle>(effect)) lane = &reads_;
  if (is_one_of<effect::Act, effect::ChangePort, effect::SurveyFabric, effect::StartSweep>(effect)) lane = &actions_;
  lane->run([this, effect = std::move(effect), drivers](const std::stop_token& stop) {
    std::optional<Event> result = std::visit(Performer{&drivers, &stop}, effect);
    if (result && !stop.stop_requested()) deliver_(std::move(*result));
  });
}

}  // namespace gpumend
