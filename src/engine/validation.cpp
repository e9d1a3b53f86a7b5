// A node returns only when its fault is gone, its checks pass, and its log stays quiet for the soak time.

#include "engine/lifecycle.h"

namespace gpumend {
namespace {

constexpr Duration between_check_retries = 5min;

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
  incident().validation = {.task = ++fleet_.record.tasks, .needs_proof = too_light};
  log(HistoryKind::validation, std::move(why) + ". Validating", actor);
  const auto fault = worst_fault();
  if (fault) fault_in_validation(*fault);
}

void Lifecycle::validation_report(const AgentReport& report) {
  if (report.checks && incident().validation.task == report.checks->task) judge_checks(*report.checks);
  if (!in(Stage::validating)) return;
  std::optional<Time>& soak_until = incident().validation.soak_until;
  if (!soak_until) return;
  if (!report.problem.empty()) soak_until = now_ + policy_.validation.soak;
  // Silence is not quiet: only an agent that has read to the end of its log can vouch for it.
  if (now_ < *soak_until || !report.caught_up || !report.problem.empty()) return;

  log(HistoryKind::validation, fmt::format("Validation passed: the fault is gone, and the log was quiet for {}",
                                           format_duration(policy_.validation.soak)));
  conclude_repair(true, "the node passed validation");
  if (incident().ticket) {
    // A technician has been at it, so a later fault starts from the first rung, unless it is on the same part.
    for (Attempt& each : node_.attempts) each.part_only = each.part_only || counts_against(incident().fault, each);
    std::erase_if(node_.attempts, [](const Attempt& each) {
      return each.part_only && (each.component.serial.empty() || each.action == Action::ticket);
    });
    incident().ticket.reset();
  }
  enter(Stage::releasing);
}

void Lifecycle::judge_checks(const CheckRun& run) {
  Validation& validation = incident().validation;
  validation.task.reset();
  std::vector<std::string> passed;
  std::vector<std::string> obstacles;
  for (const CheckResult& result : run.results) {
    if (result.outcome == CheckOutcome::fail) {
      validation_failed(fmt::format("the check {} failed: {}", result.name, result.detail));
      return;
    }
    if (result.outcome == CheckOutcome::pass) {
      passed.push_back(result.name);
    } else {
      obstacles.push_back(fmt::format("the check {} could not run ({})", result.name, result.detail));
    }
  }
  for (const std::string& required : policy_.validation.checks) {
    if (std::ranges::count(run.results, required, &CheckResult::name) == 0) {
      obstacles.push_back(fmt::format("the agent's configuration has no check named {}", required));
    }
  }

  if (!obstacles.empty()) {
    const std::string obstacle = printable(join(obstacles, "; "));
    if (validation.obstacle.empty()) {
      page(fmt::format("Validation cannot finish: {}. Fix that and run 'gpumend release {}', or add --force", obstacle,
                       node_.name.str()));
    }
    validation.obstacle = obstacle;
    validation.retry_at = now_ + between_check_retries;
  } else if (validation.needs_proof && passed.empty()) {
    validation_failed("the node has not restarted since the fault, and it has no check that could show the fault gone");
  } else {
    validation.obstacle.clear();
    validation.soak_until = now_ + policy_.validation.soak;
    log(HistoryKind::validation,
        fmt::format("{}. Soaking for {}",
                    passed.empty() ? "The agent has no checks to run" : "Passed " + join(passed, ", "),
                    format_duration(policy_.validation.soak)));
  }
}

void Lifecycle::fault_in_validation(const Diagnosis& fault) {
  Incident& open = incident();
  const LogMark& mark = open.issued.log;
  const bool fresh = mark.boot != node_.log.boot || std::ranges::any_of(fault.evidence, [&](const Signal& each) {
                       return each.last_line > mark.position;
                     });
  if (fresh && recurs(fault, open.fault.signature, open.fault.component)) {
    adopt(fault);
    validation_failed("the fault is back: " + fault.summary);
    return;
  }
  end_repair(RepairState::succeeded, "its own fault stayed away");
  open.ticket.reset();
  adopt(fault);
  open.forced = false;
  note_new_fault(true);
  log(HistoryKind::validation, "Validation stopped for an unrelated fault: " + fault.summary);
  enter(Stage::planning);
}

void Lifecycle::validation_failed(std::string why) {
  log(HistoryKind::validation, "Validation failed: " + why);
  conclude_repair(false, std::move(why));
  incident().forced = false;
  enter(Stage::planning);
}

}  // namespace gpumend
