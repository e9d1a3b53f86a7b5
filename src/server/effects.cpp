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

}  // namespace

EffectRunner::EffectRunner(std::function<void(Event)> deliver)
    : deliver_(std::move(deliver)), reads_(scheduler_threads), writes_(scheduler_threads), actions_(action_threads) {}

void EffectRunner::run(Effect effect, const Drivers& drivers) {
  Workers* lane = &writes_;
  if (std::holds_alternative<effect::Look>(effect) || std::holds_alternative<effect::List>(effect)) lane = &reads_;
  if (std::holds_alternative<effect::Act>(effect)) lane = &actions_;
  lane->run([this, effect = std::move(effect), drivers](const std::stop_token& stop) {
    std::optional<Event> result = std::visit(Performer{&drivers, &stop}, effect);
    if (result && !stop.stop_requested()) deliver_(std::move(*result));
  });
}

}  // namespace gpumend
