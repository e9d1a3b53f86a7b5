#include "controller/write_check.h"

#include <condition_variable>
#include <mutex>

namespace gpumend {
namespace {

constexpr Duration between_rereads = 1s;
// A read that began this recently is the read just before the write. Another would leave about as long a gap.
constexpr Duration just_read = 50ms;
// A write that is as quick as usual ends before it is first checked on.
constexpr Duration between_checks_on_a_write = 500ms;

struct EnginesWord {
  std::mutex mutex;
  std::condition_variable_any given;
  bool has_come = false;
  std::optional<Objection> objection = Objection{Objection::Kind::expired, "the controller could not confirm it"};
};

// Any other node that the scheduler lacks may be at work there under another name, so that stays an error.
Result<NodeStatus> read_one(const Scheduler& scheduler, const effect::ReadNodeStatus& look,
                            const std::stop_token& stop) {
  auto status = scheduler.status(look, stop);
  if (!status && look.node == look.hypervisor && !scheduler.has(look.node, stop).value_or(true))
    return NodeStatus{.scheduled = false};
  return status;
}

}  // namespace

Result<NodeStatus> read_status(const Scheduler& scheduler, const effect::ReadNodeStatus& look,
                               const std::stop_token& stop) {
  auto status = read_one(scheduler, look, stop);
  for (const NodeName& name : look.neighbours) {
    if (!status) break;
    auto other =
        read_one(scheduler, {.node = name, .evicted_at = look.evicted_at, .hypervisor = look.hypervisor}, stop);
    if (!other) return fail("for {}, which shares its host: {}", name.str(), other.error().message);
    status->neighbours.push_back({name, other->cordoned || !other->scheduled, std::move(other->jobs),
                                  std::move(other->bystanders), other->has_only_controller, other->scheduled});
  }
  return status;
}

std::optional<Objection> Clearance::engines_objection(const std::stop_token& stop) const {
  const auto word = std::make_shared<EnginesWord>();
  (*ask_)([word, write = *write_](const Engine* engine, Time now) {
    const std::scoped_lock lock(word->mutex);
    if (engine != nullptr) word->objection = engine->objection_to(write, now);
    word->has_come = true;
    word->given.notify_all();
  });
  std::unique_lock lock(word->mutex);
  word->given.wait_for(lock, stop, guard_of(*write_)->good_for, [&] { return word->has_come; });
  return word->objection;
}

std::optional<Objection> Clearance::objection(const std::stop_token& stop) const {
  const effect::Guard& guard = *guard_of(*write_);
  const Duration good_for = guard.good_for;
  std::optional<Result<NodeStatus>> fresh;
  if (guard.seen && read_at_ && steady_clock() < *read_at_ + just_read) {
    fresh = guard.seen->status;
  } else if (const auto look = read_before(*write_); look && age() < good_for) {
    fresh = read_status(*scheduler_, *look, stop);
    // The engine asks again for any other write, but for an action only once.
    while (!*fresh && std::holds_alternative<effect::Act>(*write_) && age() < good_for &&
           sleep_for(between_rereads, stop))
      fresh = read_status(*scheduler_, *look, stop);
  }
  if (auto objection = engines_objection(stop)) return objection;
  if (!lease_->holds()) return Objection{Objection::Kind::expired, "the controller may no longer lead"};
  return objection_to(*write_, age(), fresh);
}

std::array<std::jthread, 2> Clearance::watch(const std::stop_source& write) const {
  // Two, since a read may hang.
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
