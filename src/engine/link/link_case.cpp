#include "engine/link/link_case.h"

#include "engine/link/link_view.h"

namespace gpumend {

HistoryEntry& LinkCase::log(HistoryKind kind, std::string text, std::string_view actor) {
  // A switch's history has the faults of all its links, and these entries name no repair or ticket to tell them apart.
  if (kind == HistoryKind::validation || kind == HistoryKind::recommendation)
    text += fmt::format(" (fault {})", fault_.id);
  HistoryEntry& entry = out_.log(kind, std::move(text), actor);
  entry.node = fault_.device;
  return entry;
}

void LinkCase::close(std::string outcome, std::string_view actor) {
  end_repair(RepairState::cancelled, outcome, actor);
  end_ticket(TicketState::cancelled);
  judge_ticket(TestState::cancelled);
  fault_.closed = fault_.phase_since = out_.now();
  fault_.outcome = std::move(outcome);
  fault_.sound_since.reset();
  fault_.remind_at.reset();
  log(HistoryKind::release, fmt::format("Closed fault {} of the fabric: {}", fault_.id, fault_.outcome), actor);
  if (fault_.link) state_.optics.forget(*fault_.link);
  state_.surveys.hurry();
}

void LinkCase::resume() {
  if (fault_.in<phase::Repairing>()) take_place_among_repairs();
  if (!fault_.remind_at) set_deadline();  // earlier formats stored none until the first reminder
}

void LinkCase::set_deadline() {
  const Policy& policy = fleet_.settings.policy;
  std::optional<Duration> allowed = time_allowed(fault_, policy);
  // Surveys may be far apart, and a link may be out of their reach. So it gets longer to plan than a node does, and its
  // hold may end unseen. Its technician can begin at once, and needs no reminder.
  if (fault_.in<phase::Planning, phase::Held>()) allowed = policy.approval.deadline;
  if (fault_.in<phase::Ticketed>()) allowed.reset();
  fault_.remind_at = allowed ? std::optional(fault_.phase_since + *allowed) : std::nullopt;
}

void LinkCase::take_place_among_repairs() {
  const std::set<std::string> scopes = LinkView(fleet_, fault_).scopes_behind();
  state_.budgets.begin_repair(fault_.id, {scopes.begin(), scopes.end()});
}

void LinkCase::moved(Stage from) {
  if (from == Stage::repairing) state_.budgets.end_repair(fault_.id);
  if (fault_.in<phase::Repairing>()) take_place_among_repairs();
  set_deadline();
  fault_.sound_since.reset();
  state_.surveys.hurry();
}

void LinkCase::learn(bool cured) {
  const std::optional<Repair>& tried = fault_.repair;
  if (!tried || !tried->issued) return;
  out_.records().tracks.push_back(
      state_.track_record.record({fault_.signature, ""}, tried->id, tried->action, cured, out_.now() - *tried->issued));
}

}  // namespace gpumend
