// What agents tell the controller: enrolment, boots and signals.

#include "detect/diagnosis/root_cause.h"
#include "engine/node/node_step.h"
#include "engine/reports.h"

namespace gpumend {
namespace {

constexpr std::string_view agent = "agent";
constexpr std::size_t boots_remembered = 8;
constexpr std::size_t max_old_faults = 16;
constexpr std::size_t max_noted = 512;
constexpr Duration between_mentions = 1h;

std::string quote(const Signal& signal) {
  return signal.count == 1 ? signal.text : fmt::format("{} ({} times)", signal.text, signal.count);
}

}  // namespace

Reply Lifecycle::enrol(const event::Enrol& event) {
  const LogMark& end = event.log_end;
  if (node_.log.boot.empty()) {
    const bool is_new = policy_.burn_in.at_enrolment && policy_.mode != Mode::observe && !node_.incident;
    live_.listening_since = now_;
    node_.log.boot = end.boot;
    node_.enrolled_at = end;
    node_.seeks_cordon = fleet_.record.ever_restored;
    log(HistoryKind::enrolment,
        fmt::format("Enrolled in boot {}{}", end.boot, is_new || node_.incident ? "" : ", and adopted as it is"),
        agent);
    if (const Inventory& known = *fleet_.settings.inventory; !known.empty() && !known.contains(node_.name)) {
      page("The node is not in the inventory, so it has no location, failure domain or policy override");
    }
    if (is_new) burn_in({"policy", ""});
    return {};
  }
  const bool restarted = end.boot != node_.log.boot;
  const bool diskless = restarted && std::ranges::any_of(fleet_.settings.diskless, [&](const std::string& pattern) {
                          return matches_glob(pattern, node_.name.str());
                        });
  // A ticket stays open for days. While the node's own agent reports, another cannot be its successor.
  const bool replaceable = !in(Stage::ticketed) || !live_.heard || now_ - *live_.heard >= start_grace(fleet_);
  const bool invited = now_ < node_.may_enrol_until || (node_.incident && incident().may_enrol && replaceable);
  if (!diskless && !invited) {
    return refuse(Refusal::Kind::conflict,
                  "{0} is already enrolled. If its agent lost its credential, run 'gpumend reenrol {0}'",
                  node_.name.str());
  }
  node_.may_enrol_until.reset();
  if (node_.incident) incident().may_enrol = false;
  log(HistoryKind::enrolment, "Enrolled again with a new credential", agent);
  if (restarted) {
    new_boot(end.boot);  // all of this boot counts: a fault at start-up means that the repair failed
  } else if (end.position < node_.log.position) {
    node_.log.position = 0;  // the log is not the one that was reported, so it is read anew
    node_.enrolled_at = end;
  } else {
    node_.enrolled_at = node_.log.position > 0 ? node_.log : node_.enrolled_at;
  }
  return {};
}

void Lifecycle::enrolment_refused() {
  if (!should_log("enrolment refused", 24h)) return;
  page(fmt::format("An agent with no credential claims to be this node. If it is, run 'gpumend reenrol {}'",
                   node_.name.str()));
}

void Lifecycle::report(const AgentReport& report) {
  if (in(Stage::retired)) {
    live_.heard = now_;
    return;
  }
  if (!recognise(report)) return;
  if (!live_.heard || !node_.incident) live_.next_look = now_;
  live_.heard = now_;
  // To take a later batch would hide the gap, and a log with a gap vouches for nothing.
  if (has_forgotten(node_, report.acknowledged)) return;
  reached();
  live_.log_problem = report.problem;
  if (!report.problem.empty() && should_log("unreadable log")) {
    page("The agent cannot read the kernel log, so faults go unseen: " + report.problem);
  }
  if (report.batch) take_batch(*report.batch);
  if (report.progress) take_progress(*report.progress);
  if (report.collected) agent_collected(*report.collected);
  if (report.acted && in(Stage::repairing) && incident().issued.by_agent)
    acted({node_.name, report.acted->repair, report.acted->outcome, report.acted->detail});
  // The results of a task come first, since they say more than the passive checks that ran with it.
  if (!only_observes(whole_) && report.checks) {
    if (in(Stage::validating) && incident().validation.task == report.checks->task) take_checks(*report.checks);
    if (in(Stage::inquiry)) inquiry_checks(*report.checks);
    idle_results(*report.checks);
    script_results(*report.checks);
  }
  if (report.health) take_health(*report.health);
  if (report.job_refused) job_refused();
  if (!only_observes(whole_) && in(Stage::validating)) validation_report(report);
}

void Lifecycle::new_boot(const std::string& boot) {
  const auto known = std::ranges::find(node_.earlier_boots, boot, &LogMark::boot);
  const std::uint64_t reported = known == node_.earlier_boots.end() ? 0 : known->position;
  if (known != node_.earlier_boots.end()) node_.earlier_boots.erase(known);
  node_.earlier_boots.push_back(node_.log);
  if (node_.earlier_boots.size() > boots_remembered) node_.earlier_boots.erase(node_.earlier_boots.begin());
  node_.log = {boot, reported};
  node_.signals.clear();
  node_.conditions.clear();
  live_.health_sequence = 0;
  live_.booted = now_;
  node_.awaits_gpu_list = true;
  node_.muted.clear();
  const auto may_be_cured = [](const Diagnosis& fault) { return fault.action() < Action::migrate; };
  if (node_.old_fault && may_be_cured(*node_.old_fault)) node_.old_fault.reset();
  std::erase_if(node_.later_old_faults, may_be_cured);
  node_.noted.clear();
  treat_faults_by_restart();
  log(HistoryKind::boot, fmt::format("Started boot {}", boot), agent);
  end_idle_test();
  if (!node_.incident) return;

  serve_requests(Action::reboot, false);
  incident().cordon.expected = false;
  incident().validation.needs_proof = false;
  switch (incident().stage) {
    case Stage::inquiry:
    case Stage::queued: restarted_while_in_service(); break;
    case Stage::planning:
    case Stage::held:
    case Stage::awaiting_approval:
    case Stage::draining:
      if (const OpenFault* fault = current_fault(); fault != nullptr && fault->stands()) {
        log(HistoryKind::diagnosis, "Something else restarted the node, which cannot have cured its fault");
        if (!incident().repair || repair().action >= fault->needs) break;
        end_repair(RepairState::cancelled, "the node restarted before it was issued");
        enter(Stage::planning);
      } else {
        end_repair(RepairState::cancelled, "the node restarted before it was issued");
        begin_validation("Something else restarted the node");
      }
      break;
    case Stage::validating:
    case Stage::releasing:
      if (in(Stage::validating) && incident().validation.task && incident().validation.step > 0) {
        validation_failed("the node restarted while it was tested under load");
      } else if (!incident().forced && !incident().makes_room) {
        begin_validation("The node restarted again");
      }
      break;
    case Stage::repairing:
    case Stage::parked:
    case Stage::retired:
    case Stage::ticketed: break;
  }
}

void Lifecycle::restarted_while_in_service() {
  if (incident().burn_in) return;
  const Diagnosis& fault = incident().fault;
  const bool was_confirmed = !node_.faults.empty();
  if (was_confirmed) {
    end_repair(RepairState::cancelled, "the node restarted before it was issued");
    incident().fault.job_lost = false;  // the restart has ended that job
    log(HistoryKind::diagnosis,
        next_fault(node_.faults)->stands()
            ? "The node restarted while still in service, which cannot have cured its fault"
            : "The node restarted while still in service. It will be validated when its turn comes");
  } else if (fault.evidence.empty() || fault.action() < Action::migrate) {
    log(HistoryKind::diagnosis, "The node restarted while still in service, which settles the matter");
    close();
  }
  raise_requests();
  review(was_confirmed);
}

void Lifecycle::take_batch(Batch batch) {
  const LogMark& through = batch.through;
  const bool current = through.boot == node_.log.boot;
  auto earlier = std::ranges::find(node_.earlier_boots, through.boot, &LogMark::boot);
  if (!current && earlier == node_.earlier_boots.end()) {
    // A whole boot came and went while the controller was away.
    if (node_.earlier_boots.size() > boots_remembered) node_.earlier_boots.erase(node_.earlier_boots.begin());
    earlier = node_.earlier_boots.insert(node_.earlier_boots.end(), {through.boot, 0});
  }
  std::uint64_t& reported = current ? node_.log.position : earlier->position;
  if (through.position <= reported) return;
  // An agent that lost its cursor reads from the start of the boot again.
  std::erase_if(batch.signals, [&](const Signal& each) { return reported > 0 && each.last_line <= reported; });
  // One that is stated again may count occurrences that are known already.
  for (Signal& each : batch.signals) {
    const auto known = std::ranges::find_if(node_.signals, [&](const Signal& old) { return same_kind(old, each); });
    if (current && each.line > 0 && each.line <= reported && known != node_.signals.end())
      each.count -= std::min(known->count, each.count - 1);
  }
  reported = through.position;

  if (batch.lost > 0) {
    if (should_log("gap", 1min)) {
      log(HistoryKind::gap, fmt::format("{} of the kernel log could not be read", counted(batch.lost, "record")),
          agent);
    }
    if (current && in(Stage::validating) && incident().validation.soak_until) {
      incident().validation.soak_until = now_ + policy_.validation.soak;  // unread is not quiet
    }
  }
  const bool before_enrolment =
      through.boot == node_.enrolled_at.boot && through.position <= node_.enrolled_at.position;
  if (!current) {
    for (const Signal& signal : batch.signals) {
      log_about(signal.component, HistoryKind::signal, "In an earlier boot: " + quote(signal), agent);
    }
    if (!before_enrolment) take_faults_of_earlier_boot(through.boot, batch.signals);
  } else if (before_enrolment) {
    take_history(batch);
  } else if (!batch.signals.empty()) {
    take_signals(batch.signals, worst_fault().has_value());
  }
}

void Lifecycle::take_history(const Batch& batch) {
  for (const Signal& signal : batch.signals) {
    log_about(signal.component, HistoryKind::signal, "Before enrolment: " + quote(signal), agent);
  }
  for (Diagnosis& fault : find_root_causes(*fleet_.catalog, batch.signals)) {
    if (!takes_node_out(fault.action()) || fleet_.mute(fault.signature, now_) != nullptr) continue;
    // One question will do for a fault that several parts show.
    if (node_.later_old_faults.size() >= max_old_faults || !should_log("before enrolment " + fault.signature)) continue;
    fault.ladder = ladder_under(policy_, fault);
    node_.later_old_faults.push_back(fault);
    log_about(fault.component, HistoryKind::diagnosis,
              fmt::format("Before enrolment, {} [{}]. {}", fault.summary, fault.signature,
                          policy_.mode == Mode::observe ? "Only observing; in another mode the node would be checked"
                                                        : "Asking the agent to check the node"));
  }
}

void Lifecycle::take_signals(const std::vector<Signal>& signals, bool had_fault) {
  for (Signal signal : signals) {
    // Until this boot's parts are listed, another may be in that place.
    if (!node_.awaits_gpu_list) add_serial(signal.component);
    if (const Signature* signature = fleet_.catalog->find(signal.signature)) {
      std::erase_if(node_.signals, [&](const Signal& each) {
        return same_kind(each, signal) && lapsed(*signature, each, signal.first);
      });
    }
    // A line of the log outlasts the check that found the same.
    if (signal.file.empty())
      std::erase_if(node_.signals, [&](const Signal& each) { return !each.file.empty() && same_kind(each, signal); });
    fold(node_.signals, signal);
    if (should_log(fmt::format("{} {} {}", signal.signature, code_of(signal), describe(signal.component)),
                   between_mentions)) {
      log_about(signal.component, HistoryKind::signal, quote(signal), agent);
    }
  }
  if (node_.signals.size() > max_signals_per_batch) {
    std::ranges::stable_sort(node_.signals, std::greater(),
                             [&](const Signal& each) { return fleet_.catalog->verdict_of(each); });
    node_.signals.resize(max_signals_per_batch);
  }

  // A mute keeps a node from being taken out. It lets none back in that a person has not released.
  const bool released = (in(Stage::validating) || in(Stage::releasing)) && incident().validation.requested;
  if (!out_of_service(node_) || released) apply_mutes();
  for (const Diagnosis& diagnosis : find_root_causes(*fleet_.catalog, node_.signals)) note(diagnosis);
  review(had_fault);
}

// A muted fault is forgotten with all that it explains, so that it does not strike when the mute ends.
void Lifecycle::apply_mutes() {
  std::erase_if(node_.muted, [&](const Signal& each) { return fleet_.mute(each.signature, now_) == nullptr; });
  std::erase_if(node_.faults,
                [&](const OpenFault& each) { return fleet_.mute(each.diagnosis.signature, now_) != nullptr; });
  // What is left of a cascade may have a muted root of its own.
  for (bool changed = !fleet_.record.mutes.empty(); std::exchange(changed, false);) {
    std::vector<Signal> all = node_.signals;
    all.insert(all.end(), node_.muted.begin(), node_.muted.end());
    for (Diagnosis diagnosis : find_root_causes(*fleet_.catalog, all)) {
      if (fleet_.mute(diagnosis.signature, now_) == nullptr) continue;
      note(diagnosis);
      Signal root = diagnosis.evidence.front();
      // Another serious fault on the same part stands by itself.
      std::erase_if(diagnosis.evidence, [&](const Signal& each) {
        const Signature* signature = fleet_.catalog->find(each.signature);
        return signature != nullptr && signature->verdict == Verdict::faulty && signature->state.empty() &&
               each.signature != root.signature && same_part(each.component, root.component);
      });
      if (set_aside(diagnosis).empty()) continue;
      changed = true;
      root.signature = diagnosis.signature;
      root.count = 1;
      if (node_.muted.size() < max_signals_per_batch) fold(node_.muted, root);
    }
  }
}

void Lifecycle::note(const Diagnosis& diagnosis) {
  const Mute* mute = fleet_.mute(diagnosis.signature, now_);
  if (!should_log((mute != nullptr ? "muted " : "diagnosis ") + mention_of(diagnosis))) return;
  std::string text = fmt::format("{}: {} [{}]", diagnosis.verdict, diagnosis.summary, diagnosis.signature);
  if (mute != nullptr) {
    text += fmt::format(". Muted by {} until {}", mute->actor, format_time(mute->until));
  } else if (!takes_node_out(diagnosis.action())) {
    text += ". No reason to take the node out";
  }
  log_about(diagnosis.component, HistoryKind::diagnosis, text);
  if (mute == nullptr && takes_node_out(diagnosis.action())) step_.history.back().signature = diagnosis.signature;
  if (diagnosis.verdict == Verdict::inconclusive && mute == nullptr) {
    log_about(diagnosis.component, HistoryKind::page, "A person should judge this: " + diagnosis.evidence.front().text);
  }
}

std::vector<Signal> Lifecycle::set_aside(const Diagnosis& diagnosis) {
  const auto taken = std::ranges::stable_partition(node_.signals, [&](const Signal& signal) {
    return std::ranges::none_of(diagnosis.evidence, [&](const Signal& each) { return same_kind(each, signal); });
  });
  std::vector<Signal> aside(taken.begin(), taken.end());
  node_.signals.erase(taken.begin(), taken.end());
  return aside;
}

bool Lifecycle::should_log(const std::string& key, std::optional<Duration> again_after) {
  const auto known = std::ranges::find(node_.noted, key, &LogThrottle::key);
  if (known == node_.noted.end()) {
    if (node_.noted.size() >= max_noted) node_.noted.erase(node_.noted.begin());
    node_.noted.push_back({key, now_});
    return true;
  }
  if (!again_after || now_ < known->time + *again_after) return false;
  known->time = now_;
  return true;
}

}  // namespace gpumend
