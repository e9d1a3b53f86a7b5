// From authority to a disruptive action that is confirmed, has failed, or never happened.

#include "engine/node/node_step.h"
#include "engine/node/waiting.h"

namespace gpumend {
namespace {

constexpr Duration between_evictions = 1min;
constexpr int between_blocked_evictions = 5;  // of the scheduler's fastest polls

// Work that uses no GPU is lost too.
bool stops_node(Action action) { return restarts_node(action) || action == Action::ticket; }

std::string eviction_warning(std::optional<Time> when) {
  return when ? fmt::format(" Jobs still on the node at {} will be requeued.", format_time(*when)) : "";
}

}  // namespace

void Lifecycle::begin_drain() {
  Repair& open = repair();
  if (open.action == Action::validate) {
    open.state = RepairState::running;
    save_repair();
    serve_requests(open.action, true);
    const Diagnosis& fault = incident().fault;
    if (fault.action() != Action::validate) {
      node_.signals.clear();
      return begin_validation("A person asked for it");
    }
    // As a rung, it is climbed past if the fault shows again.
    node_.attempts.push_back({fault.signature, fault.component, open.action, now_, open.id});
    incident().issued = {.log = node_.log};
    set_aside(fault);
    begin_validation("A test comes before any repair");
    return;
  }
  open.state = RepairState::waiting;
  open.deadline.reset();
  save_repair();
  if (open.approved_by.empty()) {
    std::vector<std::string> reasons;
    std::ranges::transform(open.gates, std::back_inserter(reasons), &Gate::reason);
    log(HistoryKind::approval,
        fmt::format("Repair {} ({}) may run unattended: {}", open.id, open.action, join(reasons, "; ")), "policy");
  }
  if (incident().drain.repair != open.id) incident().drain = {.repair = open.id, .since = now_};
  incident().drain.first_eviction.reset();  // it gave up its place among the concurrent repairs, and must take one anew
  enter(in(Stage::ticketed) ? Stage::ticketed : Stage::draining);
}

// Runs on a fresh status, after the ruling was made again.
void Lifecycle::drain() {
  Drain& state = incident().drain;
  if (blocker_to_planning(fleet_, whole_, now_)) {
    state.postponed = !state.owners_told;
    return;
  }
  if (!neighbours_are_out()) {
    state.postponed = !state.owners_told;
    return;
  }
  if (std::exchange(state.postponed, false)) state.since = now_;
  const bool busy = !live_.status.jobs.empty();
  if (busy && !incident().drain.owners_told) tell_owners();
  const std::optional<Time> wait_ends = eviction_time(whole_);
  if (busy && (!wait_ends || now_ < *wait_ends) && !just_checkpointed(whole_, now_)) {
    live_.next_look = std::min(live_.next_look, wait_ends.value_or(Time::max()));
  } else if (const auto blocker = blocker_to_acting(fleet_, whole_, now_)) {
    live_.next_look = std::min(live_.next_look, blocker->until.value_or(Time::max()));
  } else if (busy || (stops_node(repair().action) && !live_.status.bystanders.empty())) {
    evict();
  } else if (!in(Stage::ticketed) && evidence_is_saved()) {
    issue();
  }
}

void Lifecycle::tell_owners() {
  incident().drain.owners_told = true;
  std::optional<Time> wait_ends = eviction_time(whole_);
  if (wait_ends) wait_ends = std::max(*wait_ends, now_);
  const Diagnosis& fault = incident().fault;
  const std::span<const Job> jobs = live_.status.jobs;
  const std::vector<Job> own(jobs.begin(), jobs.begin() + static_cast<std::ptrdiff_t>(live_.own_jobs));
  const bool ruined = fault.job_lost && !own.empty();
  const bool wipes = loses_data(repair().action) && !own.empty();
  log(HistoryKind::drain, fmt::format("Waiting for {} {}{}{}", describe(jobs),
                                      wait_ends ? "until " + format_time(*wait_ends) : "for as long as it takes",
                                      ruined ? "; the fault has probably ruined the work already" : "",
                                      wipes ? ". Owners are told that the local disks will be erased" : ""));

  if (!own.empty() && (wait_ends || wipes)) {
    std::string text = fmt::format("gpumend: on {}, {}.", node_.name.str(), fault.summary);
    if (wipes) {
      text += fmt::format(
          " The node's local disks will be erased {}, with any checkpoint on them. Copy what you need to shared "
          "storage.",
          wait_ends ? "as soon as its jobs are gone" : "when its jobs have ended");
    }
    if (ruined) text += " Results since the fault may be wrong.";
    if (!ruined && wait_ends) text += wipes ? " Please checkpoint there now." : " Please checkpoint now.";
    step_.effects.emplace_back(
        effect::Notify{node_.name, own, text + eviction_warning(wait_ends), !ruined && wait_ends});
  }
  // The fault has done nothing to these.
  for (const NeighbourStatus& neighbour : live_.status.neighbours) {
    std::vector<Job> theirs = neighbour.jobs;
    std::erase_if(theirs, [&](const Job& job) { return std::ranges::count(own, job.id, &Job::id) > 0; });
    // Only a host's own wipe has other nodes at stake, and their disks are on it.
    const bool erased = loses_data(repair().action);
    if (theirs.empty() || (!wait_ends && !erased)) continue;
    step_.effects.emplace_back(effect::Notify{
        neighbour.node, std::move(theirs),
        fmt::format("gpumend: the host of {} is to be turned off, for a repair of {}.{}{}{}", neighbour.node.str(),
                    node_.name.str(),
                    erased ? " Its local disks will be erased, with any checkpoint on them. Copy what you need to "
                             "shared storage."
                           : "",
                    wait_ends ? " Please checkpoint now." : "", eviction_warning(wait_ends)),
        wait_ends.has_value()});
  }
}

void Lifecycle::evict() {
  Drain& state = incident().drain;
  if (state.first_eviction && now_ < live_.next_eviction) return;
  if (!state.first_eviction) {
    state.first_eviction = now_;
    incident().stage_since = now_;
    incident().remind_at = now_ + stall_limit;
    log(HistoryKind::drain, fmt::format("{}. Evicting {} for repair {}, on the authority of {}",
                                        live_.status.jobs.empty()       ? "Its GPUs are idle"
                                        : now_ >= eviction_time(whole_) ? "The wait is over"
                                                                        : "The work has just been saved",
                                        describe_work(live_.status), repair().id, repair().authority()));
    std::erase_if(fleet_.service_evictions, [&](const auto& each) { return each.second + stall_limit < now_; });
    for (const Job& job : live_.status.jobs) {
      if (!job.service.empty()) fleet_.service_evictions[job.service] = now_;
    }
  }
  live_.next_eviction = now_ + between_evictions;
  std::vector<NodeName> neighbours = neighbours_at_stake();
  for (const NeighbourStatus& each : live_.status.neighbours) {
    if (!each.scheduled) std::erase(neighbours, each.node);
  }
  step_.effects.emplace_back(
      effect::Evict{node_.name, begin_call(Call::Kind::evict), stops_node(repair().action), std::move(neighbours)});
}

void Lifecycle::note_blocked(const std::string& blocked) {
  incident().drain.blocked = blocked;
  if (blocked.empty()) return;
  live_.next_eviction = now_ + between_blocked_evictions * fleet_.settings.fastest_poll;
  if (should_log("blocked", 10min)) log(HistoryKind::drain, "The eviction waits: " + blocked);
}

void Lifecycle::issue() {
  Incident& open = incident();
  Repair& running = repair();
  const Time deadline = now_ + fleet_.settings.executors.at(running.action);
  running.state = RepairState::running;
  running.issued = now_;
  if (running.approved_by.empty()) apply_ruling(rule(running.action));
  save_repair();
  const auto means = fleet_.settings.means.find(running.action);
  open.issued = {.log = node_.log,
                 .deadline = deadline,
                 .by_agent = means != fleet_.settings.means.end() && means->second == ExecutorKind::agent};
  open.issued.switches = means != fleet_.settings.means.end() && !open.issued.by_agent;
  serve_requests(running.action, true);
  open.cordon.expected = false;
  open.doubt.clear();
  open.acted = true;
  if (running.action == Action::migrate) open.issued.spare = fleet_.free_spare(whole_, now_);
  const Attempt* last = last_attempt();
  const bool repeats = std::ranges::count(open.fault.ladder, running.action) > 1;
  const bool same_case = last != nullptr && last->signature == open.fault.signature &&
                         (last->action < running.action || (repeats && last->action == running.action));
  node_.attempts.push_back(
      {open.fault.signature, open.fault.component, running.action, now_, same_case ? last->case_id : running.id});
  open.may_enrol = restarts_node(running.action);
  // No new boot will clear the signals, so whatever is logged from here on counts against the repair.
  if (!restarts_node(running.action)) open.issued.set_aside = set_aside(open.fault);
  track_faults(SignalsGone::wiped);
  node_.noted.clear();
  log(HistoryKind::action,
      fmt::format("Issuing {} for repair {}, on the authority of {}", running.action, running.id, running.authority()));
  step_.history.back().action = running.action;
  // The agent finds its order in the answer to its next report.
  live_.acting = !open.issued.by_agent;
  live_.power_problem.clear();
  if (live_.acting) step_.effects.emplace_back(current_act());
  enter(Stage::repairing);
}

void Lifecycle::acted(const event::Acted& event) {
  if (!in(Stage::repairing) || repair().id != event.repair || incident().issued.outcome) return;
  live_.acting = false;
  incident().issued.outcome = event.outcome;
  incident().issued.detail = event.detail;
  if (event.dropped) {
    never_issued("it was not sent: " + event.detail);
    // It is known not to have run, and its executor is not at fault. So the next repair is ruled on like any other.
    incident().doubt.clear();
    return;
  }
  if (event.outcome == ActionOutcome::failed && restarts_node(repair().action)) {
    // "ssh node reboot" fails when it works.
    log(HistoryKind::action,
        fmt::format("The {} reported a failure ({}). Watching for a new boot until {} all the same", repair().action,
                    event.detail, format_time(incident().issued.deadline)));
  }
}

void Lifecycle::watch_action() {
  const Issued issued = incident().issued;
  const Action action = repair().action;
  const bool restarted = node_.log.boot != issued.log.boot;
  // After its own restart the controller first gives agents time to report.
  const Time deadline = live_.heard ? issued.deadline : std::max(issued.deadline, fleet_.started + start_grace(fleet_));
  const bool overdue = now_ >= deadline;

  if (issued.outcome == ActionOutcome::not_issued) {
    never_issued("it could not be started: " + issued.detail);
  } else if (restarted && action == Action::migrate && issued.outcome == ActionOutcome::failed && !issued.switches) {
    // A broken part can crash the node where it is. gpumend finishes a move itself only where it switches the machine.
    rung_failed(
        fmt::format("it reported a failure ({}), so the node's new boot may be on its old host. Check where it runs",
                    issued.detail));
  } else if (restarted && (!live_.acting || overdue)) {
    end_migration(true);
    begin_validation(fmt::format("A new boot id confirms the {}", action));
  } else if (!restarts_node(action) && issued.outcome == ActionOutcome::done) {
    begin_validation(fmt::format("The {} is done", action));
  } else if (!restarts_node(action) && issued.outcome == ActionOutcome::failed) {
    rung_failed(issued.detail);
  } else if (!overdue) {
    wake_by(deadline);
    watch_power();
  } else {
    const bool stayed_up = live_.heard && now_ - *live_.heard <= start_grace(fleet_);
    if (!issued.outcome && !live_.acting && stayed_up) {
      never_issued(issued.by_agent ? "the agent reports, and has not said that it took the order"
                                   : "the controller restarted before it answered, and the node has not restarted");
    } else {
      if (!live_.power_problem.empty()) page("The machine may have been left off: " + live_.power_problem);
      const std::string sign = restarts_node(action) ? "no new boot" : "no answer";
      rung_failed(fmt::format("{} within {}{}", sign, format_duration(issued.deadline - repair().issued.value_or(now_)),
                              issued.detail.empty() ? "" : "; " + issued.detail));
    }
  }
}

// Takes back what `issue` set aside, since the fault is still there.
void Lifecycle::restore_signals() {
  for (const Signal& signal : std::exchange(incident().issued.set_aside, {})) {
    if (node_.log.boot == incident().issued.log.boot) fold(node_.signals, signal);
  }
  track_faults(SignalsGone::wiped);
}

void Lifecycle::rung_failed(std::string why) {
  restore_signals();
  live_.acting = false;
  undo_preparations();
  end_migration(false);
  raise_requests();
  conclude_repair(false, std::move(why));
  enter(Stage::planning);
}

// The rung was not tried, so the ladder does not climb. Trying it again is a person's decision.
void Lifecycle::never_issued(std::string why) {
  restore_signals();
  // An executor that says so has cleared up after itself.
  if (!incident().issued.outcome) undo_preparations();
  if (!node_.attempts.empty()) node_.attempts.pop_back();
  incident().issued.spare.reset();
  for (RepairRequest& request : node_.requests) request.served = false;
  raise_requests();
  incident().doubt = fmt::format("repair {} is not known to have run ({})", repair().id, why);
  const Action action = repair().action;
  end_repair(RepairState::cancelled, std::move(why));
  if (action != rung()) propose(action);  // a person had chosen it
  enter(Stage::planning);
}

}  // namespace gpumend
