#include "controller/effect_runner.h"

#include "controller/effects/perform.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

// A scheduler serves few requests at once, but calls that hang must not hold up another node's cordon. So the read that
// a cordon waits for, and the writes, have lanes of their own.
constexpr Workers::Pace urgent_pace{.at_once = 16, .patience = 150ms, .most = 1024};
constexpr Workers::Pace routine_pace{.at_once = 16, .patience = 500ms, .most = 256};
// A slow write keeps its place this long. Starting more would only fill a slow scheduler's own queue, where a pause
// could not cancel them.
constexpr Duration patience_with_a_write = 5s;
// An action never waits for a thread: `concurrent_repairs` is what limits those.
constexpr std::size_t action_threads = 4096;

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
  if (const auto* query = std::get_if<effect::ReadNodeStatus>(&effect); query != nullptr && query->urgent)
    return urgent_reads_;
  if (is_one_of<effect::ReadNodeStatus, effect::List, effect::FindIdle>(effect)) return reads_;
  if (is_one_of<effect::Cordon, effect::Evict, effect::Uncordon, effect::Reserve>(effect)) return writes_;
  return is_one_of<effect::Notify>(effect) ? notices_ : actions_;
}

std::optional<Instant> EffectRunner::track_urgent_read(const Effect& effect) {
  const std::scoped_lock lock(mutex_);
  if (const auto* query = std::get_if<effect::ReadNodeStatus>(&effect); query != nullptr && query->urgent)
    urgent_reads_begun_[query->node] = steady_clock();
  const auto* cordon = std::get_if<effect::Cordon>(&effect);
  if (cordon == nullptr) return std::nullopt;
  const auto read = urgent_reads_begun_.extract(cordon->node);
  return read ? std::optional(read.mapped()) : std::nullopt;
}

std::optional<Event> EffectRunner::check_and_perform(const Effect& effect, const Drivers& drivers, Instant asked_for,
                                                     const std::stop_token& stop) {
  const WriteCheck check(effect, asked_for, track_urgent_read(effect), *drivers.scheduler, ask_, *lease_);
  // An action's executor has reads of its own to make first, and calls the check after them.
  if (guard_of(effect) != nullptr && !is_one_of<effect::Act>(effect)) {
    if (const auto objection = check.objection(stop)) return answer_for_dropped(effect, *objection);
  }
  if (&lane_for(effect) != &writes_) return perform_effect(effect, drivers, check, stop);

  writes_.keep_place(patience_with_a_write);
  std::stop_source write;
  const std::stop_callback relay(stop, [&write] { write.request_stop(); });
  const std::stop_token called_off = write.get_token();
  const auto watchers = check.watch(write);
  std::optional<Event> result = perform_effect(effect, drivers, check, called_off);
  if (auto* written = result ? std::get_if<event::Written>(&*result) : nullptr)
    written->called_off = !written->result && called_off.stop_requested();
  return result;
}

void EffectRunner::run(Effect effect, const Drivers& drivers) {
  Workers& lane = lane_for(effect);
  // A new order for a host's locator cancels the retries of an earlier one.
  std::stop_source outdated;
  if (const auto* locate = std::get_if<effect::Locate>(&effect))
    std::exchange(locating_[locate->host.host], outdated).request_stop();
  lane.run([this, effect = std::move(effect), drivers, asked_for = steady_clock(), outdated,
            term = term_.get_token()](const std::stop_token& ending) {
    const auto end = [&outdated] { std::stop_source(outdated).request_stop(); };
    const std::stop_callback relay(ending, end);
    const std::stop_callback other_relay(term, end);
    const std::stop_token stop = outdated.get_token();
    // After a stall, wait until the controller has renewed its lease. If it has lost the lease, it stops this job.
    while (!lease_->holds() && sleep_for(20ms, stop)) {
    }
    if (stop.stop_requested()) return;
    std::optional<Event> result = check_and_perform(effect, drivers, asked_for, stop);
    if (result && !stop.stop_requested()) deliver_(std::move(*result));
  });
}

void EffectRunner::halt() { std::exchange(term_, {}).request_stop(); }

}  // namespace gpumend
