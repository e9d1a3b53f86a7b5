// A fault that was logged before the node enrolled may be long cured, and submitted evidence may be a user's
// invention. Each leads to a live check, or a question to a person, and never straight to a repair.

#include "engine/node/node_step.h"

namespace gpumend {
namespace {

constexpr Duration between_checks = 1h;
constexpr Duration between_records = 1min;
constexpr std::size_t lines_kept = 4;

}  // namespace

void Lifecycle::inquire() {
  if (std::vector<Diagnosis>& later = node_.later_old_faults; !node_.old_fault && !later.empty()) {
    node_.old_fault = later.front();
    later.erase(later.begin());
  }
  if (!node_.old_fault || policy_.mode == Mode::observe) return;
  const Diagnosis fault = *node_.old_fault;
  node_.old_fault.reset();
  begin_inquiry(fault, "the fault was logged before the node enrolled");
}

// Another matter comes first. The question about a fault from before enrolment is taken up again after it.
void Lifecycle::postpone_inquiry() {
  const Diagnosis& fault = incident().fault;
  const auto answers_it = [&](const OpenFault& each) {
    return recurs(each.diagnosis, fault.signature, fault.component);
  };
  if (fault.signature != reported_signature && std::ranges::none_of(node_.faults, answers_it)) node_.old_fault = fault;
}

void Lifecycle::close_inquiry_for_now() {
  if (!in(Stage::inquiry)) return;
  postpone_inquiry();
  close();
}

void Lifecycle::begin_inquiry(Diagnosis fault, std::string doubt) {
  open(std::move(fault), Stage::inquiry);
  incident().doubt = std::move(doubt);
  incident().validation.task = ++fleet_.record.tasks;
}

std::string_view Lifecycle::why_not_check(const event::Submitted& event) {
  if (!takes_node_out(event.diagnosis.action())) return "It is no reason to check the node";
  if (!event.singled_out) return "It points at too many nodes to check each";
  if (policy_.mode == Mode::observe) return "Only observing; in another mode the node would be checked";
  if (node_.incident) return "The node is already being dealt with";
  if (fleet_.mute(event.diagnosis.signature, now_) != nullptr || fleet_.mute(reported_signature, now_) != nullptr)
    return "It is muted";
  if (blocker_to_planning(fleet_, whole_, now_)) return "The node is to be left alone for now";
  return should_log("checked on submission", between_checks) ? "" : "The node was checked within the hour";
}

void Lifecycle::submitted(const event::Submitted& event) {
  const Diagnosis& said = event.diagnosis;
  const std::string origin = event.job.empty() ? "Submitted evidence" : "The evidence of job " + event.job;
  const std::string_view refusal = why_not_check(event);
  if (should_log("submitted " + said.signature, between_records) || refusal.empty()) {
    log(HistoryKind::diagnosis,
        fmt::format("{} reads as {}: {} [{}]. {}", origin, said.verdict, said.summary, said.signature,
                    refusal.empty() ? "Asking the agent to check the node" : refusal),
        event.actor);
  }
  if (!refusal.empty()) return;
  // Nothing that decides a repair comes from the evidence: no signature, no ladder and no part.
  Diagnosis fault = fault_named(
      reported_signature, printable(fmt::format("{}, which is unverified, says that {}", origin, said.summary), 500));
  for (const Signal& each : std::span(said.evidence).first(std::min(said.evidence.size(), lines_kept))) {
    fault.evidence.push_back({.signature = fault.signature, .file = each.file, .line = each.line, .text = each.text});
  }
  begin_inquiry(std::move(fault), "users can write the evidence");
}

void Lifecycle::inquiry_checks(const CheckRun& run) {
  if (incident().validation.task != run.task) return;
  incident().validation.task.reset();
  // A fault that another check finds is its own matter, and arrives with the agent's health.
  std::vector<CheckResult> results;
  std::ranges::copy_if(run.results, std::back_inserter(results), [&](const CheckResult& each) {
    return !each.observed && each.outcome != CheckOutcome::not_applicable &&
           vouches_for(each, incident().fault.component.kind);
  });
  const auto failed =
      std::ranges::find_if(results, [&](const CheckResult& each) { return blocks(*fleet_.catalog, each); });
  const auto passed = [](const CheckResult& each) { return each.outcome != CheckOutcome::unknown; };
  if (failed != results.end() && incident().fault.signature == reported_signature && fails_by_itself(*failed)) {
    note_script(*failed);
    take_signals({site_check_failure(*failed)}, false);
  } else if (failed != results.end()) {
    log(HistoryKind::validation, fmt::format("The live check {} failed: {}", failed->name, failed->detail));
    // That is the node's own word, and this ladder holds nothing that needs a person.
    if (incident().fault.signature == reported_signature) incident().doubt.clear();
    keep_current_fault_open();
    enter(Stage::queued);
    take_out();
  } else if (results.empty()) {
    ask_about_doubt("the agent has no check of that part");
  } else if (std::ranges::all_of(results, passed)) {
    log(HistoryKind::validation, incident().fault.signature == reported_signature
                                     ? "The live checks passed, so the node stays in service"
                                     : "The live checks passed, so the old fault is left as history");
    end_requests(RequestState::unconfirmed, "the node's own checks passed");
    close();
  } else {
    ask_about_doubt("a live check could not run");
  }
}

void Lifecycle::ask_about_doubt(std::string_view why) {
  incident().validation.task.reset();
  incident().remind_at.reset();
  propose(rung());
  page(fmt::format("{3} It cannot be told, because {1}. The node stays in service. "
                   "'gpumend approve {0}' takes it out for a {2}; 'gpumend reject {0}' drops the matter",
                   repair().id, why, repair().action,
                   incident().fault.signature == reported_signature ? "Is the submitted evidence true?"
                                                                    : "Is a fault from before enrolment still there?"),
       Topic::approval);
}

}  // namespace gpumend
