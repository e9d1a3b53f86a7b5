#include "engine/node/inquiry.h"

#include "detect/diagnosis/results.h"
#include "engine/fleet/ladders.h"

namespace gpumend {
namespace {

constexpr Duration between_checks = 1h;
constexpr Duration between_records = 1min;
constexpr std::size_t lines_kept = 4;

}  // namespace

void Inquiry::take_up_old_fault() {
  if (old_faults_.bring_next_forward() && may_open_incident())
    begin(old_faults_.take(), "the fault was logged before the node enrolled");
}

void Inquiry::begin(Diagnosis fault, std::string doubt) {
  case_.open(std::move(fault), phase::Confirming{.task = out_.new_id(&FleetRecord::tasks)});
  case_.edit().doubt = std::move(doubt);
}

std::string_view Inquiry::why_not_check(const event::Submitted& event) {
  if (!takes_node_out(event.diagnosis.action())) return "It is no reason to check the node";
  if (!event.singled_out) return "It points at too many nodes to check each";
  const std::optional<Blocker> held = blocked(Intent::plan);
  if (held && held->kind == Blocker::Kind::observe) return "Only observing; in another mode the node would be checked";
  if (has_incident()) return "The node is already being dealt with";
  if (is_muted(event.diagnosis.signature) || is_muted(reported_signature)) return "It is muted";
  if (held) return "The node is to be left alone for now";
  return log_.should_log("checked on submission", between_checks) ? "" : "The node was checked within the hour";
}

void Inquiry::take_submission(const event::Submitted& event) {
  const Diagnosis& said = event.diagnosis;
  const std::string origin = event.job.empty() ? "Submitted evidence" : "The evidence of job " + event.job;
  const std::string_view refusal = why_not_check(event);
  if (log_.should_log("submitted " + said.signature, between_records) || refusal.empty()) {
    log_.write(HistoryKind::diagnosis,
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
  begin(std::move(fault), "users can write the evidence");
}

void Inquiry::take_checks(const CheckRun& run) {
  if (!in<phase::Confirming>() || std::get<phase::Confirming>(incident().phase).task != run.task) return;
  stop_awaiting_checks();
  // A fault that another check finds is its own matter, and arrives with the agent's health.
  std::vector<CheckResult> results;
  std::ranges::copy_if(run.results, std::back_inserter(results), [&](const CheckResult& each) {
    return !each.observed && each.outcome != CheckOutcome::not_applicable &&
           vouches_for(each, incident().fault.component.kind);
  });
  const auto failed = std::ranges::find_if(results, [&](const CheckResult& each) { return blocks(catalog(), each); });
  const auto passed = [](const CheckResult& each) { return each.outcome != CheckOutcome::unknown; };
  if (failed != results.end() && incident().fault.signature == reported_signature &&
      site_checks_.fails_by_itself(*failed)) {
    site_checks_.note_script(*failed);
    triage_.take_signals({site_check_failure(*failed)}, false);
  } else if (failed != results.end()) {
    log_.write(HistoryKind::validation, fmt::format("The live check {} failed: {}", failed->name, failed->detail));
    // That is the node's own word, and this ladder holds nothing that needs a person.
    if (incident().fault.signature == reported_signature) case_.edit().doubt.clear();
    faults_.keep_current_open();
    case_.move_to(phase::Queued{});
    admission_.take_out();
  } else if (results.empty()) {
    ask_a_person("the agent has no check of that part");
  } else if (std::ranges::all_of(results, passed)) {
    log_.write(HistoryKind::validation, incident().fault.signature == reported_signature
                                            ? "The live checks passed, so the node stays in service"
                                            : "The live checks passed, so the old fault is left as history");
    requests_.end_all(RequestState::unconfirmed, "the node's own checks passed");
    case_.close();
  } else {
    ask_a_person("a live check could not run");
  }
}

void Inquiry::ask_a_person(std::string_view why) {
  stop_awaiting_checks();
  case_.edit().remind_at.reset();
  workflow_.propose(rung_for(fleet_, node_, now_));
  HistoryEntry& question = log_.page(
      fmt::format("{3} It cannot be told, because {1}. The node stays in service. "
                  "'gpumend approve {0}' takes it out for a {2}; 'gpumend reject {0}' drops the matter",
                  open_repair().id, why, open_repair().action,
                  incident().fault.signature == reported_signature ? "Is the submitted evidence true?"
                                                                   : "Is a fault from before enrolment still there?"));
  question.topic = Topic::approval;
}

}  // namespace gpumend
