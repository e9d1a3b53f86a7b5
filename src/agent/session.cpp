#include "agent/session.h"

#include <poll.h>

#include <array>
#include <csignal>

#include "platform/log.h"
#include "platform/secret.h"
#include "platform/signals.h"

namespace gpumend {
namespace {

// News goes out at once. In a storm, reports are spaced out after the first few, and repeats fold meanwhile.
constexpr Duration storm_spacing = 500ms;
constexpr int quick_reports = 5;

constexpr Duration between_syncs = 1s;
constexpr Duration first_retry = 200ms;
constexpr Duration slowest_retry = 5s;

}  // namespace

Session::Session(Setup setup, AgentState state, Follower follower, Uplink uplink)
    : setup_(std::move(setup)),
      state_(std::move(state)),
      follower_(std::move(follower)),
      uplink_(std::move(uplink)),
      checkup_(setup_.node, setup_.folder, follower_.cursor().mark.boot),
      repairs_({setup_.node, uplink_.controllers().another(), setup_.credential, setup_.folder / "undo"}),
      known_(state_.enrolled_at.has_value()) {}

void Session::run(const Descriptor& signals) {
  log_info(fmt::format("watching {} as the node {}", (setup_.node->root / "dev/kmsg").string(), state_.node.str()));
  do {
    if (auto answer = sending_.take()) answered(*answer);
    read_log();
    check_up();
    repairs_.advance();
    if (!known_ && steady_clock() >= retry_at_ && (follower_.at_end() || !follower_.problem().empty())) enrol();
    if (known_ && !sending_.busy() && steady_clock() >= next_report()) send();
    // What the controller takes at once never needs to reach the disk.
    if (unsynced_ && steady_clock() >= sync_at_) save(Durability::survives_power_loss);
  } while (wait(signals));
  if (state_.enrolled_at) save(Durability::survives_power_loss);
}

bool Session::wait(const Descriptor& signals) {
  Instant wake = checkup_.next_wake();
  if (!known_) wake = std::min(wake, retry_at_);
  if (known_ && !sending_.busy()) wake = std::min(wake, next_report());
  if (unsynced_) wake = std::min(wake, sync_at_);
  std::array<pollfd, 7> watched{{{signals.get(), POLLIN, 0},
                                 {follower_.descriptor(), POLLIN, 0},
                                 {sending_.descriptor(), POLLIN, 0},
                                 {checkup_.descriptors()[0], POLLIN, 0},
                                 {checkup_.descriptors()[1], POLLIN, 0},
                                 {repairs_.descriptors()[0], POLLIN, 0},
                                 {repairs_.descriptors()[1], POLLIN, 0}}};
  ::poll(watched.data(), watched.size(), milliseconds_until(wake, follower_.patience().value_or(1h)));
  return watched[0].revents == 0 || next_signal(signals) == SIGHUP;
}

void Session::read_log() {
  std::vector<Batch> batches = follower_.advance();
  if (!state_.enrolled_at) return;  // until then the log is only measured; it is read again afterwards
  const bool new_boot = state_.cursor.mark.boot != follower_.cursor().mark.boot;
  state_.cursor = follower_.cursor();
  if ((new_boot || !batches.empty()) && !std::exchange(unsynced_, true)) {
    sync_at_ = failures_ > 0 ? std::max(sync_at_, steady_clock()) : steady_clock() + between_syncs;
  }
  for (Batch& batch : batches) state_.spool.add(setup_.node->catalog, std::move(batch), *state_.enrolled_at);
}

void Session::check_up() {
  const std::string& boot = follower_.cursor().mark.boot;
  const LogMark enrolled = state_.enrolled_at.value_or(LogMark());
  std::vector<Signal> unheard;
  for (const Batch& batch : state_.spool.batches) {
    const bool history = boot == enrolled.boot && batch.through.position <= enrolled.position;
    if (batch.through.boot == boot && !history)
      unheard.insert(unheard.end(), batch.signals.begin(), batch.signals.end());
  }
  checkup_.advance(boot, unheard, state_.verdict);
}

void Session::enrol() {
  const auto token = read_secret(setup_.token_file);
  if (!token) return back_off("cannot enrol: " + token.error().message);
  const auto mark = uplink_.enrol(*token, {state_.node, setup_.credential, follower_.cursor().mark});
  if (!mark) return back_off("cannot enrol: " + mark.error().message);
  // From the start of the boot, so that the controller hears of everything and can tell history from news.
  auto follower = Follower::open(setup_.node->catalog, setup_.node->root, {}, *mark);
  if (!follower) return back_off(follower.error().message);
  follower_ = std::move(*follower);
  state_.enrolled_at = *mark;
  state_.cursor = follower_.cursor();
  std::erase_if(state_.spool.batches, [&](const Batch& each) { return each.through.boot == state_.cursor.mark.boot; });
  state_.spool.front_sent = false;
  known_ = true;
  checkup_.tell_again();
  save(Durability::survives_power_loss);
  log_info("enrolled");
}

Instant Session::next_report() const {
  const bool news = !state_.spool.batches.empty() || checkup_.has_news() || repairs_.has_news() ||
                    reported_boot_ != follower_.cursor().mark.boot || reported_problem_ != follower_.problem();
  const Instant soonest = calm_at_ - (quick_reports - 1) * storm_spacing;
  return std::max(retry_at_, news ? std::min(soonest, heartbeat_at_) : heartbeat_at_);
}

void Session::send() {
  Spool& spool = state_.spool;
  AgentReport report{.boot = follower_.cursor().mark.boot,

                     .caught_up = follower_.at_end() && spool.batches.size() <= 1,
                     .problem = follower_.problem()};
  if (!spool.batches.empty()) {
    report.batch = spool.batches.front();
    // Saved first, so that after a kill the very same batch is sent again and the controller knows it.
    if (!std::exchange(spool.front_sent, true)) save(Durability::survives_the_process);
  }
  checkup_.add_to(report);
  repairs_.add_to(report);
  reported_boot_ = report.boot;
  reported_problem_ = report.problem;
  calm_at_ = std::max(calm_at_, steady_clock()) + (report.batch || report.health ? storm_spacing : Duration{});
  sending_.start([this, report = std::move(report)](const std::stop_token& stop) {
    return uplink_.report(setup_.credential, report, stop);
  });
}

void Session::answered(const UplinkResult<AgentOrders>& answer) {
  if (answer) {
    if (std::exchange(failures_, 0) > 0) log_info("the controller answers again");
    last_failure_.clear();
    state_.spool.acknowledge();
    heartbeat_at_ = steady_clock() + std::clamp<Duration>(answer->heartbeat, 100ms, 10min);
    checkup_.obey(*answer);
    repairs_.obey(*answer, follower_.cursor().mark.boot, state_, [this] { save(Durability::survives_the_process); });
    if (std::exchange(state_.verdict, answer->verdict) != answer->verdict) save(Durability::survives_the_process);
    return;
  }
  heartbeat_at_ = steady_clock();
  sync_at_ = steady_clock();
  back_off(answer.error().message);
  if (answer.error().kind == UplinkError::Kind::stranger) known_ = false;
  if (answer.error().kind == UplinkError::Kind::refused && state_.spool.front_sent) {
    // It would block everything behind it for ever, so it becomes a gap.
    Batch& refused = state_.spool.batches.front();
    for (const Signal& signal : std::exchange(refused.signals, {})) refused.lost += signal.count;
  }
}

void Session::back_off(const std::string& why) {
  // Times in the message differ from try to try.
  const auto gist = [](std::string_view text) { return text.substr(0, text.find(" after ")); };
  if (gist(why) != gist(last_failure_)) log_warning(why + "; will keep trying");
  last_failure_ = why;
  // The pause grows with each round of the controllers, and comes only between rounds.
  const std::size_t count = uplink_.controllers().count();
  const std::size_t doublings = ++failures_ % count == 0 ? std::min<std::size_t>(failures_ / count - 1, 10) : 0;
  const Duration most = std::min<Duration>(first_retry * (1U << doublings), slowest_retry);
  retry_at_ = steady_clock() + Duration(std::uniform_int_distribution(most.count() / 2, most.count())(jitter_));
}

// A node whose disk has failed is just the one that must go on reporting.
void Session::save(Durability durability) {
  if (durability == Durability::survives_power_loss) {
    unsynced_ = false;
    sync_at_ = steady_clock() + between_syncs;
  }
  Result<> saved;
  if (std::error_code error; !std::filesystem::exists(setup_.folder / "credential", error)) {
    std::filesystem::create_directories(setup_.folder, error);
    saved = replace_file(setup_.folder / "credential", setup_.credential + "\n", Durability::survives_power_loss);
  }
  if (saved) saved = save_state(setup_.folder, state_, durability);
  const std::string problem = saved ? "" : saved.error().message;
  if (std::exchange(save_failure_, problem) != problem && !saved)
    log_warning(problem + "; keeping the spool in memory");
}

}  // namespace gpumend
