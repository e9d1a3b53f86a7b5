#include "engine/link/link_target.h"

#include "engine/link/link_ticket.h"
#include "engine/link/port_ladder.h"
#include "engine/link/symptoms.h"

namespace gpumend {

// ---- Planning

Action LinkTarget::next_rung() {
  PortRung rung = rung_for(fleet_, fault_);
  if (rung.action != Action::ticket || !rung.passed_over.empty()) fault_.left_up = std::move(rung.passed_over);
  return rung.action;
}

std::string LinkTarget::reason_to_drop(Action action) {
  const PortRung rung = rung_for(fleet_, fault_);
  if (rung.action == action) return "";
  return rung.passed_over.empty() ? "the link has changed" : rung.passed_over;
}

Repair LinkTarget::draft_repair() const {
  return {.node = fault_.device,
          .signature = fault_.signature,
          .component = {.kind = ComponentKind::network, .name = subject_of(fault_)},
          .summary = fault_.summary};
}

std::string LinkTarget::describe_choice(Action action) const {
  return fmt::format("{} of {} for {}", action, subject_of(fault_), fault_.signature);
}

// Any job that may cross the link loses its packets in flight, and may not survive that.
Stakes LinkTarget::stakes(Action action) const {
  const Graph::Index link = fabric_.graph().find_link(subject_of(fault_));
  crossing_.clear();
  for (const PlacedJob& each : jobs_ && *jobs_ ? std::span(**jobs_) : std::span<const PlacedJob>()) {
    if (fabric_.graph().may_cross(link, each.nodes)) fleet_.checkpoints.apply_to(crossing_.emplace_back(each.job));
  }
  return {.proposal = {.signature = fault_.signature,
                       .action = action,
                       .interrupted = crossing_,
                       .doubt = doubt_about(action)},
          .policies = policies_for(fleet_, fault_),
          .takes_new_jobs = true};
}

std::string LinkTarget::doubt_about(Action action) const {
  if (!jobs_) return "it is not known which jobs cross the link";
  if (!*jobs_) return "it is not known which jobs cross the link: " + jobs_->error().message;
  const auto disabled = static_cast<std::size_t>(
      std::ranges::count_if(fabric_.incidents.open(), [](const auto& each) { return each.second.disabled; }));
  if (action == Action::port_disable && disabled >= fleet_.settings.fabric.max_disabled)
    return fmt::format("gpumend has {} disabled already", counted(disabled, "port"));
  if (fleet_.settings.overrides.empty()) return "";
  for (const NodeName& name : nodes_behind(fabric_, fault_)) {
    if (!fleet_.settings.inventory->contains(name))
      return fmt::format(
          "{} uses the link and is not in the inventory, so it is not known which policy is meant for it", name.str());
  }
  return "";
}

// ---- Repairing

phase::Repairing LinkTarget::prepare_action() {
  const Action action = case_.repair().action;
  const Link& link = fault_.link.emplace(fabric_.links().at(subject_of(fault_)));
  // The way to that end must not lead over the link itself, or the port could not be enabled again.
  fault_.port = fabric_.graph().nearer_end(fabric_.graph().find_link(link.id()), fabric_.map.origin());
  fault_.tried.push_back(action);
  fault_.disabled = action == Action::port_disable;
  state_.surveys.note_port_change(now_);
  return {.deadline = now_ + fleet_.settings.fabric.executors.at(action).timeout};
}

std::string LinkTarget::describe_action() const {
  return fmt::format("{} of {}", case_.repair().action, fault_.port.str());
}

void LinkTarget::send_action() {
  const Repair& repair = case_.repair();
  request(effect::ChangePort{fault_.id, repair.id, repair.action, fault_.port,
                             std::get<phase::Repairing>(fault_.phase).deadline});
}

bool LinkTarget::link_is_up() const {
  const auto link = fabric_.links().find(subject_of(fault_));
  return link != fabric_.links().end() && link->second.state == LinkState::up;
}

// An action is never issued again. Where its executor gave no answer, a survey after its deadline shows the outcome.
ActionResult LinkTarget::watch_action() {
  using enum ActionResult::Kind;
  const Repair& repair = case_.repair();
  const Time deadline = std::get<phase::Repairing>(fault_.phase).deadline;
  refresh_by(now_ + policy_.settle / 2);
  const SurveySchedule& surveys = fabric_.surveys;
  if (fault_.answer ? !surveys.shows_last_port_change() : surveys.surveyed_from() < deadline) return {};

  const event::PortChanged answer = fault_.answer.value_or(event::PortChanged());
  if (answer.dropped) {  // nothing was tried, so the ladder does not climb
    fault_.disabled = false;
    fault_.tried.pop_back();
    return {not_issued, "it was not sent: " + answer.detail};
  }
  if (answer.outcome == ActionOutcome::not_issued) {
    fault_.disabled = false;
    fault_.left_up = fmt::format("the {} could not be issued: {}", repair.action, answer.detail);
    return {not_issued, fault_.left_up};
  }
  if (repair.action == Action::port_reset) {
    state_.watch.forget(subject_of(fault_));
    return {ran, answer.outcome == ActionOutcome::done ? "The port-reset is done" : "The port-reset may have run"};
  }
  if (!link_is_up()) return {contained, "the link is down, and traffic takes the others"};
  if (answer.outcome != ActionOutcome::failed && now_ < deadline) return {};
  fault_.disabled = false;
  fault_.left_up =
      "it stayed up after its port-disable" + (answer.detail.empty() ? "" : "; the executor said: " + answer.detail);
  return {failed, fault_.left_up};
}

// ---- Validating

void LinkTarget::reconnect() {
  if (!fault_.link || std::exchange(fault_.enabling, true)) return;
  const auto& executors = fleet_.settings.fabric.executors;
  const auto executor = executors.find(Action::port_disable);
  const Duration timeout = executor == executors.end() ? 1min : executor->second.timeout;
  request(effect::ChangePort{.fault = fault_.id, .port = fault_.port, .expires = now_ + timeout});
}

ValidationResult LinkTarget::start_validation(const std::string& why, std::string_view actor) {
  case_.log(HistoryKind::validation, why + ". Validating", actor);
  return {};
}

bool LinkTarget::sound_for_the_soak() {
  if (!symptom_of(fleet_, fault_).gone()) {
    fault_.sound_since.reset();
    return false;
  }
  // A counter shows its rise only at the next survey, so one survey is never enough.
  const bool first = !fault_.sound_since;
  const Time end = fault_.sound_since.emplace(fault_.sound_since.value_or(now_)) + policy_.validation.soak;
  if (now_ < end) refresh_by(end);
  return !first && now_ >= end;
}

ValidationResult LinkTarget::validate() {
  const Time since = fault_.phase_since;
  if (fabric_.surveys.surveyed_from() < since) return {};
  // A link takes a moment to come up, and a second survey must confirm that it has not.
  if (Symptom seen = symptom_of(fleet_, fault_);
      seen.kind == Symptom::Kind::present && now_ >= since + policy_.settle &&
      (!fault_.link || fabric_.watch.trouble(fault_.link->id())->surveys >= 2))
    return ValidationResult::failed(std::move(seen.what));
  if (!sound_for_the_soak()) return {};

  const bool sweeps = fleet_.settings.fabric.sweeps.has_value();
  const bool crossed = sweeps && crossed_since(fabric_, fault_, since);
  const bool overdue = now_ >= since + policy_.validation.soak + policy_.validation.timeout;
  if (sweeps && !crossed && (fault_.swept || !overdue)) {
    if (std::exchange(fault_.validation()->fabric, FabricValidation::sweep) != FabricValidation::sweep)
      state_.sweeps.query_idle_at(now_);
    return {};
  }
  fault_.outcome =
      crossed ? "it is sound, and a sweep has passed across it" : "it is sound, though no sweep has crossed it yet";
  return ValidationResult::passed("it passed validation");
}

// ---- Ticketed

void LinkTarget::write_ticket(Ticket& ticket, bool) { describe_incident(ticket, fleet_, fault_); }

std::optional<Clearance> LinkTarget::tend_ticket(bool) {
  if (fault_.disabled && link_is_up()) {
    fault_.disabled = false;
    case_.log(HistoryKind::action,
              fmt::format("Someone else has enabled {}. Its ticket stays open", subject_of(fault_)), self);
  }
  // Errors that have stopped may only lack traffic, but a link that is up again is up.
  if (is_outage(fault_) && !fault_.disabled && sound_for_the_soak()) case_.close("it is up again");
  return std::nullopt;
}

void LinkTarget::ticket_done() {
  for (const std::string& id : fault_.links) state_.watch.forget(id);
  if (fault_.link) state_.optics.forget(*fault_.link);
}

}  // namespace gpumend
