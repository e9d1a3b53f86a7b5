// A node returns only when its fault is gone, its checks pass, and its log stays quiet for the soak time.

#include "detect/diagnosis/readiness.h"
#include "engine/node/node_step.h"
#include "engine/node/part_checks.h"
#include "engine/node/waiting.h"

namespace gpumend {
namespace {

constexpr Duration between_check_retries = 5min;
constexpr Duration between_looks_for_parts = 30s;
constexpr Duration longest_test = 60 * 24h;

std::string not_come_back(const std::vector<Component>& missing) {
  return fmt::format("{} {} not come back", describe_all(missing), missing.size() == 1 ? "has" : "have");
}

}  // namespace

void Lifecycle::begin_validation(std::string why, std::string_view actor) {
  // A node that keeps restarting must not put off the page for ever.
  const auto reminder = in(Stage::validating) ? incident().remind_at : std::nullopt;
  live_.acting = false;
  enter(Stage::validating);
  if (reminder) incident().remind_at = reminder;
  // A person may choose an action too light for the fault, and a dead GPU can be very quiet.
  const Incident& open = incident();
  const bool too_light = open.repair && open.repair->action < open.fault.action() && open.fault_boot == node_.log.boot;
  incident().validation = {.needs_proof = too_light};
  track_faults(SignalsGone::wiped);
  if (open.repair && open.repair->issued) treat_faults_by(open.repair->action);
  if (!policy_.validation.enabled) {
    log(HistoryKind::validation, std::move(why) + ". The policy has no validation", actor);
    if (!fail_if_still_broken()) accept_repair("it was not validated");
    return;
  }
  if (open.burn_in) edit_health().burn_in = TestRun{.suite = policy_.burn_in.suite, .started = now_};
  for (const Link* link : open.ticket ? suspect_links(fleet_, whole_) : std::vector<const Link*>()) {
    fleet_.fabric.watch.forget(link->id());
    fleet_.fabric.optics.erase(link->near.str());
    fleet_.fabric.optics.erase(link->far.str());
  }
  ask_for_checks();
  // The checks will find again whatever is still there.
  std::erase_if(node_.signals, [](const Signal& each) { return !each.file.empty(); });
  raise_requests();
  track_faults(SignalsGone::wiped);
  log(HistoryKind::validation, std::move(why) + ". Validating", actor);
  const auto fault = worst_fault();
  if (fault) fault_in_validation(*fault);
}

void Lifecycle::ask_for_checks() {
  Validation& validation = incident().validation;
  validation.awaits_look = incident().burn_in || health().testable_since.has_value();
  validation.task = validation.awaits_look ? std::nullopt : std::optional(++fleet_.record.tasks);
  validation.under_load = false;
  validation.step = 0;
  if (validation.awaits_look) live_.next_look = now_;
}

bool Lifecycle::gpus_are_suspect() {
  return std::ranges::any_of(parts_to_validate(),
                             [&](const Component& each) { return needs_gpu_load(each, health().parts); });
}

// A site does without the load by setting 'probe: none', or by giving the scheduler a validation job.
bool Lifecycle::must_load_gpus() {
  return health().testable_since && !health().probe_off && !fleet_.settings.test_job && gpus_are_suspect();
}

// What to add to the news that the node has passed, or has returned.
std::string Lifecycle::load_caveat() {
  const Validation& validation = incident().validation;
  if (validation.load_tested || validation.job_passed) return "";
  if (incident().forced || !policy_.validation.enabled) return ". It was not load-tested";
  if (!health().testable_since || (health().probe_off && validation.under_load))
    return ". It was not load-tested, because its agent has 'probe: none'";
  return validation.under_load ? ". It was not load-tested, because no test applied to it"
                               : ". It was not load-tested, because a job was running";
}

// The node is cordoned, and its status is fresh. No test under load runs beside a job.
void Lifecycle::validation_status() {
  Incident& open = incident();
  Validation& validation = open.validation;
  if (validation.proof >= FabricValidation::reserve) return make_way_for_sweep();
  const bool idle = live_.status.jobs.empty();
  if (!idle && validation.under_load && validation.task) ask_for_checks();
  if (!validation.awaits_look) return;
  // After a false alarm the light checks will do, unless it was of a GPU. A test that was asked for is worth waiting
  // for.
  const bool load_wanted = open.burn_in || open.ticket || must_load_gpus() || (open.repair && !validation.requested);
  if (!idle && load_wanted) {
    if (should_log(fmt::format("tests wait {}", open.id))) {
      log(HistoryKind::drain, fmt::format("Its tests wait for {} to end", describe(live_.status.jobs)));
      open.remind_at = now_ + policy_.approval.deadline;
    }
    return;
  }
  validation.awaits_look = false;
  validation.under_load = idle;
  validation.task = ++fleet_.record.tasks;
  if (!idle) return;
  edit_health().last_test =
      TestRun{.suite = open.burn_in ? policy_.burn_in.suite : policy_.validation.suite, .started = now_};
}

// A suite may take hours, so the page for a stalled validation waits while it moves on.
void Lifecycle::take_progress(const TestProgress& progress) {
  const Time expected = now_ + std::min(progress.limit, longest_test) + policy_.validation.timeout;
  const bool news = std::exchange(live_.progress, progress) != progress;
  if (news && live_.idle_test.task == progress.task) live_.idle_test.expires = expected;
  if (!in(Stage::validating) || incident().validation.task != progress.task) return;
  if (progress.step <= incident().validation.step) return;
  incident().validation.step = progress.step;
  incident().remind_at = expected + policy_.validation.soak;
}

void Lifecycle::validation_report(const AgentReport& report) {
  std::optional<Time>& soak_until = incident().validation.soak_until;
  if (!soak_until) return;
  if (!report.problem.empty()) soak_until = now_ + policy_.validation.soak;
  // Silence is not quiet: only an agent that has read to the end of its log can vouch for it.
  if (!test_job_passed() || now_ < *soak_until || !report.caught_up || !report.problem.empty()) return;
  // Its agent had not yet said that it has tests when this validation began.
  if (!incident().validation.under_load && must_load_gpus()) {
    soak_until.reset();
    return ask_for_checks();
  }
  if (!requests_have_cleared(*soak_until) || !proven_in_fabric() || fail_if_still_broken()) return;

  log(HistoryKind::validation, fmt::format("Validation passed: the fault is gone, and the log was quiet for {}{}",
                                           format_duration(policy_.validation.soak), load_caveat()));
  end_test_run(TestState::passed, "");
  accept_repair("the node passed validation");
}

// A bad DIMM or a lost disk can be very quiet, and a person may have chosen a reboot for it. Returns whether it failed.
bool Lifecycle::fail_if_still_broken() {
  const OpenFault* fault = current_fault();
  if (fault == nullptr || ends_with_validation(*fault)) return false;
  validation_failed(fmt::format(
      "nothing has been done that could cure {}. If that is a false alarm, 'gpumend release {}' dismisses it",
      fault->diagnosis.signature, node_.name.str()));
  return true;
}

void Lifecycle::accept_repair(std::string outcome) {
  conclude_repair(true, std::move(outcome));
  if (incident().ticket) {
    // A technician has been at it, so a later fault starts from the first rung, unless it is on the same part.
    for (Attempt& each : node_.attempts) each.part_only = each.part_only || counts_against(incident().fault, each);
    std::erase_if(node_.attempts, [](const Attempt& each) {
      return each.part_only && (each.component.serial.empty() || each.action == Action::ticket);
    });
    step_.tracks.push_back(fleet_.track_record.count_ticket({incident().fault.signature, whole_.place.model}));
    drop_ticket(TestState::passed);
  }
  if (!go_on_to_next_fault()) enter(Stage::releasing);
}

// What the checks found chooses the next repair, as any other signal would.
void Lifecycle::take_checks(CheckRun run) {
  incident().validation.task.reset();
  note_log_read_past_treatment();
  judge_speeds(run.results);
  std::vector<CheckResult> listed_by;
  for (CheckResult& result : run.results) {
    if (const auto parts = std::exchange(result.parts, std::nullopt)) {
      take_parts(result.name, *parts);
      listed_by.push_back(result);  // even one that only observes: its list is a fact, and not a verdict
    }
    // The agent's health will say when these clear.
    if (result.kind != CheckKind::test && !note_script(result)) keep_conditions(heeded_signals({&result, 1}));
  }
  for (const auto which : {&HealthRecord::last_test, &HealthRecord::burn_in}) {
    if ((health().*which).value_or(TestRun{.state = TestState::passed}).state != TestState::running) continue;
    if (std::optional<TestRun>& running = edit_health().*which) running->results = run.results;
  }
  if (const auto signals = heeded_signals(run.results); !signals.empty()) take_signals(signals, false);
  if (in(Stage::validating) && parts_are_back(run, listed_by) && !fail_for_silent_checks(run.results))
    judge_checks(run.results);
}

// A part that is gone logs no error and fails no test, so nothing else would miss it.
bool Lifecycle::parts_are_back(const CheckRun& run, const std::vector<CheckResult>& listed_by) {
  const std::vector<Component> missing = missing_parts(incident(), health().parts, listed_by, run.pci_devices);
  if (missing.empty()) return true;
  const std::string news = not_come_back(missing);
  if (run.starting) {
    if (should_log("waits for parts")) log(HistoryKind::validation, news + " yet, and the node is still starting");
    incident().validation.retry_at = now_ + between_looks_for_parts;
  } else if (is_same_fault(missing.front(), incident().fault.component, health().parts)) {
    fail_for_missing(missing);
  } else {
    take_signals({{.signature = "part-missing", .component = missing.front(), .file = "validation", .text = news}},
                 false);
    return in(Stage::validating);  // if a person has muted that, and released the node
  }
  return false;
}

void Lifecycle::fail_for_missing(const std::vector<Component>& missing) {
  const Diagnosis& fault = incident().fault;
  const std::string news = not_come_back(missing);
  // Without a signal of its own, the fault would give way to a lesser one, such as "a GPU seems to be missing".
  if (missing.front() == fault.component)
    fold(node_.signals,
         {.signature = fault.signature, .component = fault.component, .file = "validation", .text = news});
  validation_failed(news);
}

std::vector<std::string> Lifecycle::obstacles_in(const std::vector<CheckResult>& results) {
  const Incident& open = incident();
  const std::vector<Component> suspects = parts_to_validate();
  std::vector<CheckResult> needed;
  std::vector<std::string> obstacles;
  for (const CheckResult& result : results) {
    const auto vouched_for = [&](const Component& each) { return vouches_for(result, each.kind); };
    const bool required =
        result.kind != CheckKind::passive || open.burn_in || std::ranges::any_of(suspects, vouched_for);
    const bool named = std::ranges::count(policy_.validation.checks, result.name) > 0;
    if (result.outcome == CheckOutcome::unknown && (named || (required && !result.observed))) {
      needed.push_back(result);
    } else if (named && (result.observed || result.outcome == CheckOutcome::not_applicable)) {
      obstacles.push_back(fmt::format("the check {} is required, but {}", result.name,
                                      result.observed ? "only observes" : "does not apply to this node"));
    }
  }
  std::ranges::move(describe_unknown(needed), std::back_inserter(obstacles));
  for (const std::string& required : policy_.validation.checks) {
    if (std::ranges::count(results, required, &CheckResult::name) == 0)
      obstacles.push_back(fmt::format("the agent ran no check named {}", required));
  }
  const auto tested = [](const CheckResult& each) {
    return each.kind != CheckKind::passive && !each.observed && each.outcome != CheckOutcome::not_applicable;
  };
  if (open.burn_in && std::ranges::none_of(results, tested)) obstacles.emplace_back("the agent has no test to run");
  if (!obstacles.empty()) return obstacles;
  const bool gpus_required = open.validation.under_load && must_load_gpus();
  const auto missed = untested_gpus(health().parts, results, open.burn_in || gpus_required);
  if (gpus_required && !was_loaded(results, true)) {
    obstacles.push_back(fmt::format("the fault needs a load test of the GPUs, and no test found one to load: {}",
                                    health().test_problems.empty()
                                        ? "the probe loads NVIDIA's; for others, add a test that covers 'gpu' to the "
                                          "agent's configuration, or set 'probe: none' there"
                                        : join(health().test_problems, "; ")));
  } else if (!missed.empty()) {
    obstacles.push_back(describe_untested(missed));
  }
  return obstacles;
}

// A check that failed with signals has had them judged. One that gave none says nothing of the cause. Returns whether
// such a check has ended the validation.
bool Lifecycle::fail_for_silent_checks(const std::vector<CheckResult>& results) {
  std::vector<Signal> of_scripts;
  for (const CheckResult& result : results) {
    if (!result.signals.empty() || !blocks(*fleet_.catalog, result)) continue;
    if (!fails_by_itself(result)) {
      validation_failed(fmt::format("the check {} failed: {}", result.name, result.detail));
      return true;
    }
    of_scripts.push_back(site_check_failure(result));
  }
  if (!of_scripts.empty()) take_signals(of_scripts, false);
  return !in(Stage::validating);  // it goes on if a person has muted that, and released the node
}

void Lifecycle::judge_checks(const std::vector<CheckResult>& results) {
  Validation& validation = incident().validation;
  const Component& suspect = incident().fault.component;
  std::vector<std::string> passed;
  bool proven = false;
  for (const CheckResult& result : results) {
    if (result.observed || result.outcome != CheckOutcome::pass) continue;
    if (std::ranges::count(passed, result.name) == 0) passed.push_back(result.name);
    proven = proven || vouches_for(result, suspect.kind);
  }

  const std::vector<std::string> obstacles = obstacles_in(results);
  if (!obstacles.empty()) {
    const std::string obstacle = printable(join(obstacles, "; "));
    if (validation.obstacle.empty()) page_for_obstacle(obstacle);
    validation.obstacle = obstacle;
    validation.retry_at = now_ + between_check_retries;
  } else if (validation.needs_proof && !proven && !fabric_judges()) {
    validation_failed("the node has not restarted since the fault, and it has no check that could show the fault gone");
  } else {
    validation.obstacle.clear();
    validation.load_tested = was_loaded(results, gpus_are_suspect());
    validation.soak_until = now_ + policy_.validation.soak;
    log(HistoryKind::validation,
        fmt::format("{}. Soaking for {}",
                    passed.empty() ? "The agent has no checks to run" : "Passed " + join(passed, ", "),
                    format_duration(policy_.validation.soak)));
  }
}

void Lifecycle::page_for_obstacle(const std::string& obstacle) {
  page(
      fmt::format("Validation cannot finish: {}. It is tried again every {}, or at once by 'gpumend release {}'. "
                  "With --force, that returns the node untested",
                  obstacle, format_duration(between_check_retries), node_.name.str()));
}

void Lifecycle::fault_in_validation(const Diagnosis& fault) {
  Incident& open = incident();
  const LogMark& mark = open.issued.log;
  const bool fresh = mark.boot != node_.log.boot || std::ranges::any_of(fault.evidence, [&](const Signal& each) {
                       return each.last_line > mark.position || !each.file.empty();
                     });
  const bool same = fresh && recurs(fault, open.fault.signature, open.fault.component);
  // Where a test was all that was tried, finding the cause is its purpose.
  if (open.fault.signature == burn_in_signature || open.fault.signature == shared_host_signature ||
      (found_by_check(fault) && open.repair && open.repair->action == Action::validate)) {
    const bool renamed = fault.signature != open.fault.signature;
    adopt(fault);
    if (renamed) note_new_fault(true);
    return validation_failed(fault.summary);
  }
  if (same) {
    adopt(fault);
    return validation_failed("the fault is back: " + fault.summary);
  }
  // A part that is gone cannot show its fault again, so whatever else shows does not clear the repair.
  std::vector<CheckResult> listed_by = health().checks;
  std::erase_if(listed_by, [&](const CheckResult& each) {
    return std::ranges::count(health().parts, each.name, &KnownPart::check) == 0;
  });
  const std::vector<Component> missing = missing_parts(open, health().parts, listed_by, std::nullopt);
  if (!missing.empty() && is_same_fault(missing.front(), open.fault.component, health().parts))
    return fail_for_missing(missing);
  end_test_run(TestState::failed, fault.summary);
  // A repair of one GPU that leaves the node short of another has not worked, although the next is for that other.
  if (gpus_are_suspect() && std::ranges::count(missing, ComponentKind::gpu, &Component::kind) > 0) {
    conclude_repair(false, not_come_back(missing));
  } else {
    end_repair(RepairState::succeeded, "its own fault stayed away");
  }
  drop_ticket(TestState::cancelled);
  adopt(fault);
  open.forced = false;
  note_new_fault(true);
  log(HistoryKind::validation, "Validation stopped for an unrelated fault: " + fault.summary);
  enter(Stage::planning);
}

void Lifecycle::validation_failed(std::string why) {
  log(HistoryKind::validation, "Validation failed: " + why);
  end_test_run(TestState::failed, why);
  conclude_repair(false, std::move(why));
  incident().forced = false;
  enter(Stage::planning);
}

}  // namespace gpumend
