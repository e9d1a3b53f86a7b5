#include "agent/checks/watch.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "agent/checks/checks.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr Duration between_file_checks = 1s;
// The first results go out together, unless one is slow.
constexpr Duration first_results_wait = 2s;

Duration since_boot(Instant now) { return std::chrono::floor<Duration>(now.time_since_epoch()); }

struct CheckThread {
  const CheckSettings* check;
  const BuiltInCheck* built_in;
  Trend trend;
  CheckResult result;
  std::condition_variable wake;
  Instant due;
  std::optional<Instant> busy_since;
  std::uint64_t asked = 1;  // how many runs have been requested
  std::uint64_t answered = 0;
  bool unsettled = false;
  bool ended = false;

  [[nodiscard]] bool of_gpus() const { return built_in != nullptr && built_in->inspect == inspect_gpus; }
  [[nodiscard]] bool overdue(Instant now) const { return busy_since && now > *busy_since + longest_run(*check); }
};

}  // namespace

struct Watch::Shared {
  std::shared_ptr<const NodeView> node;
  Descriptor signal{::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::stop_source stop;
  Instant started = steady_clock();

  std::mutex mutex;
  std::condition_variable_any progress;
  std::list<CheckThread> threads;
  std::uint64_t epoch = 0;  // a sample that was begun in an earlier epoch is discarded
  bool gpus_spared = false;
  bool states_changed = false;
  std::optional<std::vector<CheckResult>> told;

  [[nodiscard]] TrendRules rules() const {
    return {&node->catalog, &node->settings.thresholds, node->profile(),
            nccl_transport_timeout(node->settings.nccl_ib_timeout)};
  }

  [[nodiscard]] std::vector<CheckResult> results() const {
    std::vector<CheckResult> all;
    for (const CheckThread& thread : threads) {
      CheckResult& result = all.emplace_back(thread.result);
      result.name = thread.check->name;
      result.kind = thread.built_in != nullptr ? CheckKind::passive : CheckKind::script;
      result.observed = thread.check->mode == CheckMode::observe;
      if (thread.built_in != nullptr) result.covers = thread.built_in->covers;
      if (!thread.overdue(steady_clock()) || result.outcome == CheckOutcome::fail) continue;
      result.outcome = CheckOutcome::unknown;
      result.detail = no_answer(*thread.check);
    }
    return all;
  }

  void take(CheckThread& thread, const Sample& sample, bool early) {
    const Instant now = steady_clock();
    const TrendState before = thread.trend.state();
    CheckResult result = thread.trend.take(sample, since_boot(now), early);
    // The GPUs' driver may not be loaded yet, or a drive may not have answered.
    const bool awaits_parts =
        result.outcome == CheckOutcome::unknown && (thread.of_gpus() || sample.lists_parts == false);
    thread.unsettled = thread.trend.unsettled() || (early && awaits_parts);
    const Duration every = thread.check->every.value_or(1min);
    const Duration every_when_unsettled =
        thread.built_in != nullptr ? thread.built_in->every_when_unsettled : BuiltInCheck().every_when_unsettled;
    thread.due = now + (thread.unsettled ? std::min(every, every_when_unsettled) : every);
    const bool moved = thread.trend.state() != before;
    states_changed = states_changed || moved;
    if (moved || !told || result != thread.result) ::eventfd_write(signal.get(), 1);
    thread.result = std::move(result);
  }

  void serve(CheckThread& thread) {
    StuckProcesses stuck_processes;
    decltype(Sample::watched_files) watched_files;
    std::unique_lock lock(mutex);
    // Reads without the lock, since any read may hang.
    const auto unlocked = [&](const auto& read) {
      thread.busy_since = steady_clock();
      lock.unlock();
      auto result = read();
      lock.lock();
      thread.busy_since.reset();
      return result;
    };
    const auto a_file_changed = [&] {
      return std::ranges::any_of(watched_files, [](const auto& each) { return value_of(each.first) != each.second; });
    };
    while (!stop.stop_requested()) {
      if (thread.of_gpus() && gpus_spared) {
        thread.wake.wait(lock);
      } else if (thread.answered == thread.asked && steady_clock() < thread.due) {
        const Instant next =
            watched_files.empty() ? thread.due : std::min(thread.due, steady_clock() + between_file_checks);
        if (thread.wake.wait_until(lock, next) == std::cv_status::timeout && unlocked(a_file_changed)) thread.due = {};
      } else {
        const std::uint64_t began_in = epoch;
        const std::uint64_t asked = thread.asked;
        auto [sample, early] = unlocked([&] {
          return std::pair(take_sample(*node, *thread.check, stuck_processes, stop.get_token()), node->is_starting());
        });
        if (began_in != epoch || stop.stop_requested()) continue;
        take(thread, sample, early);
        watched_files = std::move(sample.watched_files);
        thread.answered = asked;
        progress.notify_all();
      }
    }
    thread.ended = true;
    progress.notify_all();
  }

  void ask_all() {
    for (CheckThread& thread : threads) {
      ++thread.asked;
      thread.wake.notify_one();
    }
  }
};

Watch::Watch(std::shared_ptr<const NodeView> node, TrendStates saved) : shared_(std::make_shared<Shared>()) {
  shared_->node = std::move(node);
  for (const CheckSettings& check : shared_->node->settings.checks) {
    if (!check.every) continue;
    TrendState& state = saved[check.name];
    std::erase_if(state.conditions, [&](const TrackedCondition& each) {
      return shared_->node->catalog.find(each.signal.signature) == nullptr;
    });
    shared_->threads.emplace_back(&check, built_in(check), Trend(shared_->rules(), std::move(state)));
  }
  for (CheckThread& thread : shared_->threads)
    std::thread([shared = shared_, &thread] { shared->serve(thread); }).detach();
}

Watch::~Watch() {
  std::unique_lock lock(shared_->mutex);
  shared_->stop.request_stop();
  shared_->ask_all();
  shared_->progress.wait_for(lock, 2s, [&] { return std::ranges::all_of(shared_->threads, &CheckThread::ended); });
}

int Watch::descriptor() const { return shared_->signal.get(); }

Watch::News Watch::news() {
  eventfd_t count = 0;
  ::eventfd_read(shared_->signal.get(), &count);
  const std::scoped_lock lock(shared_->mutex);
  News news;
  if (std::exchange(shared_->states_changed, false)) {
    TrendStates& states = news.states.emplace();
    for (const CheckThread& thread : shared_->threads) states[thread.check->name] = thread.trend.state();
  }
  const Instant now = steady_clock();
  const bool all_have_run =
      std::ranges::all_of(shared_->threads, [](const CheckThread& each) { return each.answered > 0; });
  if (!shared_->told && !all_have_run && now < shared_->started + first_results_wait) return news;
  if (auto results = shared_->results(); results != shared_->told) news.results = shared_->told = std::move(results);
  return news;
}

std::optional<std::vector<CheckResult>> Watch::inspect(const std::stop_token& stop) {
  std::unique_lock lock(shared_->mutex);
  shared_->ask_all();
  const auto done = [&](const CheckThread& thread) {
    const bool awaited = thread.answered != thread.asked || thread.unsettled;
    return !awaited || thread.check->mode == CheckMode::observe || thread.overdue(steady_clock());
  };
  while (!shared_->progress.wait_for(lock, stop, 1s, [&] { return std::ranges::all_of(shared_->threads, done); })) {
    if (stop.stop_requested()) return std::nullopt;
  }
  return shared_->results();
}

void Watch::forget(Since what) {
  const std::scoped_lock lock(shared_->mutex);
  ++shared_->epoch;
  for (CheckThread& thread : shared_->threads) {
    if (what == Since::boot) thread.trend = Trend(shared_->rules(), {});
    thread.trend.forget();
    if (what != Since::repair) thread.trend.forget_outages(since_boot(steady_clock()));
    // The check has no result until it has run again.
    if (what == Since::boot || !thread.result.signals.empty()) thread.result = {};
  }
  if (what == Since::boot) {
    shared_->told.reset();
    shared_->started = steady_clock();
  }
  shared_->states_changed = true;
  shared_->ask_all();
}

void Watch::spare_gpus(bool spare) {
  const std::scoped_lock lock(shared_->mutex);
  if (std::exchange(shared_->gpus_spared, spare) != spare) shared_->ask_all();
}

}  // namespace gpumend
