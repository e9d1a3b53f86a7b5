#include "controller/effects/write_check.h"

#include <condition_variable>
#include <mutex>

#include "controller/effects/node_status.h"

namespace gpumend {
namespace {

constexpr Duration between_rereads = 1s;
// A read that began this recently counts as the read just before the write, since another would be no fresher.
constexpr Duration just_read = 50ms;
// A write of the usual speed ends before the first of these checks.
constexpr Duration between_checks_on_a_write = 500ms;

struct EngineAnswer {
  std::mutex mutex;
  std::condition_variable_any arrived;
  bool has_arrived = false;
  std::optional<Objection> objection = Objection{Objection::Kind::expired, "the controller could not confirm it"};
};

}  // namespace

std::optional<Objection> WriteCheck::engines_objection(const std::stop_token& stop) const {
  const auto answer = std::make_shared<EngineAnswer>();
  (*ask_)([answer, write = *write_](const Engine* engine, Time now) {
    const std::scoped_lock lock(answer->mutex);
    if (engine != nullptr) answer->objection = engine->objection_to(write, now);
    answer->has_arrived = true;
    answer->arrived.notify_all();
  });
  std::unique_lock lock(answer->mutex);
  answer->arrived.wait_for(lock, stop, guard_of(*write_)->good_for, [&] { return answer->has_arrived; });
  return answer->objection;
}

std::optional<Objection> WriteCheck::objection(const std::stop_token& stop) const {
  const effect::Guard& guard = *guard_of(*write_);
  const Duration good_for = guard.good_for;
  std::optional<Result<NodeStatus>> fresh;
  if (guard.seen && read_at_ && steady_clock() < *read_at_ + just_read) {
    fresh = guard.seen->status;
  } else if (const auto query = read_before(*write_); query && age() < good_for) {
    fresh = read_status(*scheduler_, *query, stop);
    // A failed read is retried only for an action. The engine asks again for any other write that is dropped.
    while (!*fresh && std::holds_alternative<effect::Act>(*write_) && age() < good_for &&
           sleep_for(between_rereads, stop))
      fresh = read_status(*scheduler_, *query, stop);
  }
  if (auto objection = engines_objection(stop)) return objection;
  if (!lease_->holds()) return Objection{Objection::Kind::expired, "the controller may no longer lead"};
  return objection_to(*write_, age(), fresh);
}

std::array<std::jthread, 2> WriteCheck::watch(const std::stop_source& write) const {
  // These run on separate threads, so that a read that hangs cannot delay noticing a pause.
  const auto for_holds = [this, write](const std::stop_token& done) {
    while (sleep_for(between_checks_on_a_write, done)) {
      const auto objection = engines_objection(done);
      if (objection && objection->kind != Objection::Kind::expired) std::stop_source(write).request_stop();
    }
  };
  const auto for_other_cordons = [this, write](const std::stop_token& done) {
    const auto& seen = guard_of(*write_)->seen;
    while (seen && sleep_for(between_checks_on_a_write, done)) {
      const auto fresh = scheduler_->status({.node = seen->node, .with_jobs = false}, done);
      if (fresh && overtaken(*write_, *fresh)) std::stop_source(write).request_stop();
    }
  };
  return {std::jthread(for_holds), std::jthread(for_other_cordons)};
}

}  // namespace gpumend
