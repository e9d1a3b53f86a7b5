#include "agent/session.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <ctime>

#include "platform/log.h"
#include "platform/secret.h"
#include "platform/signals.h"

namespace gpumend {
namespace {

// New signals are sent at once. In a storm, reports after the first few are spaced out, and repeats become counts.
constexpr Duration storm_spacing = 500ms;
constexpr int quick_reports = 5;

constexpr Duration between_syncs = 1s;
constexpr Duration first_retry = 200ms;
constexpr Duration slowest_retry = 5s;
// The pause after an error which shows that the controller is running.
constexpr Duration steady_retry = 1s;

// This comes from the firmware, so a machine with a cloned disk has a different one.
std::string machine_id(const NodeView& node) {
  const std::string uuid = value_of(node.root / "sys/class/dmi/id/product_uuid");
  return printable(uuid.empty() ? value_of(node.root / "sys/class/dmi/id/board_serial") : uuid, 64);
}

// An installation makes this file anew, even where an image gives it the same contents. So its time of birth counts
// too.
std::string installation_id(const NodeView& node) {
  const std::filesystem::path file = node.root / "etc/machine-id";
  struct statx status{};
  if (::statx(AT_FDCWD, file.c_str(), 0, STATX_BTIME, &status) != 0) return "";
  const std::int64_t born = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime.tv_sec : 0;
  return digest(fmt::format("gpumend {} {}", value_of(file), born));
}

std::optional<Duration> uptime_of(const NodeView& node) {
  timespec time{};
  if (!node.real() || ::clock_gettime(CLOCK_BOOTTIME, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + std::chrono::floor<Duration>(std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

Session::Session(Setup setup, AgentState state, Follower follower, ControllerClient client)
    : setup_(std::move(setup)),
      state_(std::move(state)),
      follower_(std::move(follower)),
      client_(std::move(client)),
      health_checks_(setup_.node, setup_.folder, follower_.cursor().mark.boot),
      repairs_({setup_.node, client_.controllers().another(), state_.credential, setup_.folder / "undo"}),
      machine_(machine_id(*setup_.node)),
      known_(state_.enrolled_at && !setup_.credential_is_new) {}

void Session::run(const Descriptor& signals) {
  log_info(fmt::format("watching {} as the node {}", (setup_.node->root / "dev/kmsg").string(), state_.node.str()));
  // A new credential is saved before it is sent, so that it is not lost if the answer is.
  save(Durability::survives_power_loss);
  do {
    if (auto answer = sending_.take()) answered(*answer);
    read_log();
    advance_checks();
    repairs_.advance();
    if (!known_ && steady_clock() >= retry_at_ && (follower_.at_end() || !follower_.problem().empty())) enrol();
    if (known_ && !sending_.busy() && steady_clock() >= next_report()) send();
    // Saving is delayed, because signals that the controller acknowledges at once never need to reach the disk.
    if (unsynced_ && steady_clock() >= sync_at_) save(Durability::survives_power_loss);
  } while (wait(signals));
  if (state_.enrolled_at) save(Durability::survives_power_loss);
}

bool Session::wait(const Descriptor& signals) {
  Instant wake = health_checks_.next_wake();
  if (!known_) wake = std::min(wake, retry_at_);
  if (known_ && !sending_.busy()) wake = std::min(wake, next_report());
  if (unsynced_) wake = std::min(wake, sync_at_);
  std::array<pollfd, 7> watched{{{signals.get(), POLLIN, 0},
                                 {follower_.descriptor(), POLLIN, 0},
                                 {sending_.descriptor(), POLLIN, 0},
                                 {health_checks_.descriptors()[0], POLLIN, 0},
                                 {health_checks_.descriptors()[1], POLLIN, 0},
                                 {repairs_.descriptors()[0], POLLIN, 0},
                                 {repairs_.descriptors()[1], POLLIN, 0}}};
  ::poll(watched.data(), watched.size(), milliseconds_until(wake, follower_.poll_interval().value_or(1h)));
  return watched[0].revents == 0 || next_signal(signals) == SIGHUP;
}

void Session::read_log() {
  std::vector<Batch> batches = follower_.advance();
  if (!state_.enrolled_at) return;  // until then the log is only measured; it is read again afterwards
  const bool new_boot = state_.cursor.mark.boot != follower_.cursor().mark.boot;
  if (new_boot) spool_found_faults();
  state_.cursor = follower_.cursor();
  if (new_boot || !batches.empty()) sync_soon();
  for (Batch& batch : batches) state_.spool.add(setup_.node->catalog, std::move(batch), *state_.enrolled_at);
}

// The cursor's boot is over, so no check will find its faults again. They are spooled as that boot's last batch.
void Session::spool_found_faults() {
  FoundFaults faults = std::exchange(state_.found, {});
  // The controller may have been restored from a backup meanwhile. If it was not, it recognises them as repeats.
  faults.send_again();
  if (faults.unacknowledged.empty()) return;
  const LogMark enrolled = state_.enrolled_at.value_or(LogMark());
  LogMark end = state_.cursor.mark;
  if (end.boot == enrolled.boot) end.position = std::max(end.position, enrolled.position);
  ++end.position;
  for (Signal& signal : faults.unacknowledged) signal.line = signal.last_line = end.position;
  state_.spool.add(setup_.node->catalog, {std::move(end), std::move(faults.unacknowledged)}, enrolled);
}

void Session::advance_checks() {
  const std::string& boot = follower_.cursor().mark.boot;
  const LogMark enrolled = state_.enrolled_at.value_or(LogMark());
  std::vector<Signal> unacknowledged;
  for (const Batch& batch : state_.spool.batches) {
    const bool history = boot == enrolled.boot && batch.through.position <= enrolled.position;
    if (batch.through.boot == boot && !history)
      unacknowledged.insert(unacknowledged.end(), batch.signals.begin(), batch.signals.end());
  }
  const FoundFaults before = state_.found;
  health_checks_.advance(boot, unacknowledged, state_.verdict, state_.found);
  if (state_.found != before) sync_soon();
}

ControllerResult<LogMark> Session::ask_to_enrol(const LogMark& log_end) {
  const EnrolRequest request{state_.node, state_.credential, log_end, machine_};
  // The credential may be good although the state is gone, and the enrolment token may be gone too.
  if (!setup_.credential_is_new) {
    auto mark = client_.enrol(state_.credential, request);
    if (!mark && mark.error().kind == ControllerError::Kind::unauthenticated)
      mark = ask_with_former_credential(log_end, mark.error());
    if (mark || mark.error().kind != ControllerError::Kind::unauthenticated) return mark;
  }
  const auto token = read_secret(setup_.token_file);
  ControllerResult<LogMark> mark =
      token ? client_.enrol(*token, request)
            : tl::unexpected(ControllerError{ControllerError::Kind::unauthenticated, token.error().message});
  // Removing the credential's file asks for a new credential. Without a valid token, the old one is used again.
  if (!mark && mark.error().kind == ControllerError::Kind::unauthenticated && setup_.credential_is_new)
    return ask_with_former_credential(log_end, mark.error());
  return mark;
}

ControllerResult<LogMark> Session::ask_with_former_credential(const LogMark& log_end, const ControllerError& refusal) {
  const std::string& former = state_.former_credential;
  if (former.empty()) return tl::unexpected(refusal);
  auto mark = client_.enrol(former, {state_.node, former, log_end});
  if (!mark) return tl::unexpected(refusal);
  log_warning("the file 'credential' was damaged or missing; using the copy in state.json");
  state_.credential = former;
  repairs_.use_credential(former);
  return mark;
}

void Session::enrol() {
  LogMark log_end = follower_.cursor().mark;
  // Signals in the spool must stay new, not history, for a controller that has forgotten the node. The kernel may no
  // longer have their lines.
  const bool holds_news = state_.enrolled_at && state_.spool.holds(log_end.boot);
  if (holds_news) log_end.position = state_.enrolled_at->boot == log_end.boot ? state_.enrolled_at->position : 0;
  const auto mark = ask_to_enrol(log_end);
  if (!mark) return back_off("cannot enrol: " + mark.error().message);
  if (!holds_news && state_.enrolled_at != *mark) {
    // The log is read from the start of the boot, so that the controller gets everything and can tell old lines from
    // new.
    auto follower = Follower::open(setup_.node->catalog, setup_.node->root, {}, *mark);
    if (!follower) return back_off(follower.error().message);
    follower_ = std::move(*follower);
    state_.cursor = follower_.cursor();
  }
  state_.enrolled_at = *mark;
  known_ = true;
  setup_.credential_is_new = false;
  state_.former_credential.clear();
  health_checks_.resend_results();
  save(Durability::survives_power_loss);
  log_info("enrolled");
}

Instant Session::next_report() const {
  const bool news = !state_.spool.batches.empty() || health_checks_.has_news() || repairs_.has_news() ||
                    reported_boot_ != follower_.cursor().mark.boot || reported_problem_ != follower_.problem();
  const Instant soonest = allowance_full_at_ - (quick_reports - 1) * storm_spacing;
  return std::max(retry_at_, news ? std::min(soonest, heartbeat_at_) : heartbeat_at_);
}

void Session::send() {
  Spool& spool = state_.spool;
  if (reported_boot_ != follower_.cursor().mark.boot) installation_ = installation_id(*setup_.node);
  AgentReport report{.boot = follower_.cursor().mark.boot,
                     .caught_up = follower_.at_end() && spool.batches.empty(),
                     .problem = follower_.problem(),
                     .run = run_,
                     .machine = machine_,
                     .installation = installation_};
  for (const Batch& batch : spool.acknowledged) report.acknowledged.push_back(batch.through);
  sent_through_.reset();
  if (!spool.batches.empty() && sections_.includes(ReportSections::Section::log)) {
    report.batch = spool.front(sections_.most_signals());
    sent_through_ = report.batch->through;
    report.caught_up = follower_.at_end() && sent_through_ == spool.batches.back().through;
    // The batch is saved first. If the agent is killed, it sends the same batch again and the controller recognises it.
    if (!std::exchange(spool.front_sent, true)) save(Durability::survives_the_process);
  }
  health_checks_.add_to(report, sections_, state_.found);
  repairs_.add_to(report);
  reported_boot_ = report.boot;
  reported_problem_ = report.problem;
  sections_.prepare(report);
  report.uptime = uptime_of(*setup_.node);
  allowance_full_at_ =
      std::max(allowance_full_at_, steady_clock()) + (report.batch || report.health ? storm_spacing : Duration{});
  sending_.start([this, credential = state_.credential, report = std::move(report)](const std::stop_token& stop) {
    return client_.report(credential, report, stop);
  });
}

void Session::answered(const ControllerResult<AgentOrders>& answer) {
  if (!answer) return handle_error(answer.error());
  state_.former_credential.clear();
  Spool& spool = state_.spool;
  if (sent_through_) spool.acknowledge(setup_.node->catalog, *sent_through_, state_.enrolled_at.value_or(LogMark()));
  if (answer->settled && !std::exchange(spool.acknowledged, {}).empty()) sync_soon();
  const bool was_whole = sections_.whole();
  sections_.accepted(spool.batches.empty());
  failures_ = 0;
  if (sections_.whole() && !std::exchange(last_failure_, "").empty()) log_info("the controller answers again");
  heartbeat_at_ = steady_clock() + (was_whole ? std::clamp<Duration>(answer->heartbeat, 100ms, 10min) : Duration{});
  const FoundFaults before = state_.found;
  health_checks_.apply_orders(*answer, state_.found);
  if (state_.found != before) sync_soon();
  repairs_.apply_orders(*answer, follower_.cursor().mark.boot, state_,
                        [this] { save(Durability::survives_the_process); });
  if (std::exchange(state_.verdict, answer->verdict) != answer->verdict) save(Durability::survives_the_process);
}

void Session::handle_error(const ControllerError& error) {
  using Kind = ControllerError::Kind;
  heartbeat_at_ = steady_clock();
  sync_at_ = steady_clock();
  back_off(error.message);
  switch (error.kind) {
    case Kind::unavailable: break;
    case Kind::unauthenticated: known_ = false; break;
    case Kind::refused:
      sections_.refused();
      retry_at_ = std::max(retry_at_, steady_clock() + steady_retry);
      break;
    case Kind::not_believed: retry_at_ = std::min(retry_at_, steady_clock() + steady_retry); break;
    case Kind::forgotten:
      state_.spool.send_again();
      state_.found.send_again();
      health_checks_.resend_results();
      break;
  }
}

void Session::back_off(const std::string& why) {
  // Times in the message differ from try to try.
  const auto gist = [](std::string_view text) { return text.substr(0, text.find(" after ")); };
  if (gist(why) != gist(last_failure_)) log_warning(why + "; will keep trying");
  last_failure_ = why;
  // The pause doubles only after every controller has been tried.
  const std::size_t count = client_.controllers().count();
  const std::size_t doublings = ++failures_ % count == 0 ? std::min<std::size_t>(failures_ / count - 1, 10) : 0;
  const Duration most = std::min<Duration>(first_retry * (1U << doublings), slowest_retry);
  retry_at_ = steady_clock() + Duration(std::uniform_int_distribution(most.count() / 2, most.count())(jitter_));
}

void Session::sync_soon() {
  if (std::exchange(unsynced_, true)) return;
  sync_at_ = failures_ > 0 ? std::max(sync_at_, steady_clock()) : steady_clock() + between_syncs;
}

// A failure to save is not fatal, because a node whose disk has failed is exactly the one that must go on reporting.
void Session::save(Durability durability) {
  const Result<> saved = disk_.run([folder = setup_.folder, state = state_, known = known_, durability] {
    return save_state(folder, state, known, durability);
  });
  if (!saved || durability == Durability::survives_power_loss) {
    unsynced_ = !saved;
    sync_at_ = steady_clock() + (saved ? between_syncs : slowest_retry);
  }
  const std::string problem = saved ? "" : saved.error().message;
  if (std::exchange(save_failure_, problem) != problem && !saved)
    log_warning(problem + "; keeping the spool in memory");
}

}  // namespace gpumend
