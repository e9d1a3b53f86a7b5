// A fault that was logged before the node enrolled may be long cured. It leads to a live check, or a
// question to a person, and never straight to a repair.

#include "engine/lifecycle.h"

namespace gpumend {

void Lifecycle::inquire() {
  if (!node_.old_fault || policy_.mode == Mode::observe) return;
  open(*node_.old_fault, Stage::inquiry);
  incident().doubt = "the fault was logged before the node enrolled";
  incident().validation.task = ++fleet_.record.tasks;
}

void Lifecycle::inquiry_checks(const CheckRun& run) {
  if (incident().validation.task != run.task) return;
  incident().validation.task.reset();
  const auto failed = std::ranges::find(run.results, CheckOutcome::fail, &CheckResult::outcome);
  const auto passed = [](const CheckResult& each) { return each.outcome == CheckOutcome::pass; };
  if (failed != run.results.end()) {
    log(HistoryKind::validation, fmt::format("The live check {} failed: {}", failed->name, failed->detail));
    enter(Stage::queued);
    take_out();
  } else if (run.results.empty()) {
    ask_about_history("the agent has no checks to run");
  } else if (std::ranges::all_of(run.results, passed)) {
    log(HistoryKind::validation, "The live checks passed, so the old fault is left as history");
    close();
  } else {
    ask_about_history("a live check could not run");
  }
}

void Lifecycle::ask_about_history(std::string_view why) {
  incident().validation.task.reset();
  incident().remind_at.reset();
  propose(rung());
  page(fmt::format(
      "Is a fault from before enrolment still there? It cannot be told, because {1}. The node stays in service. "
      "'gpumend approve {0}' takes it out for a {2}; 'gpumend reject {0}' drops the matter",
      repair().id, why, repair().action));
}

}  // namespace gpumend
