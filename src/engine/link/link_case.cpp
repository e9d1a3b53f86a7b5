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
  out_.log(HistoryKind::release, fmt::format("Closed fault {} of the fabric: {}", fault_.id, fault_.outcome), actor);
  if (fault_.link) fabric_.forget_optics(*fault_.link);
  fabric_.hurry_survey();
}

void LinkCase::take_place_among_repairs() {
  std::vector<std::string> scopes;
  for (const Domain* domain : LinkView(fleet_, fault_).domains_behind()) scopes.push_back(domain->scope);
  budgets_.begin_repair(fault_.id, std::move(scopes));
}

void LinkCase::moved(Stage from) {
  if (from == Stage::repairing) budgets_.end_repair(fault_.id);
  if (fault_.in<phase::Repairing>()) take_place_among_repairs();
  // Surveys may be far apart, so planning takes longer than for a node. A technician can begin at once.
  if (fault_.in<phase::Planning>()) fault_.remind_at = out_.now() + fleet_.settings.policy.approval.deadline;
  if (fault_.in<phase::Ticketed>()) fault_.remind_at.reset();
  fault_.sound_since.reset();
  fabric_.hurry_survey();
}

void LinkCase::learn(bool cured) {
  const std::optional<Repair>& tried = fault_.repair;
  if (!tried || !tried->issued) return;
  out_.records().tracks.push_back(
      track_record_.record({fault_.signature, ""}, tried->id, tried->action, cured, out_.now() - *tried->issued));
}

void LinkCase::repair_ended(const Repair& repair) { fabric_.answers.erase(repair.id); }

}  // namespace gpumend
