#include "engine/node/upkeep.h"

#include "engine/fleet/hosts.h"
#include "engine/node/waiting.h"
#include "model/hours.h"

namespace gpumend {

void Upkeep::tend() {
  if (in<phase::Repairing>()) workflow_.advance();
  if (!has_incident()) return;
  validation_.retry_checks();
  if (!record_.membership.absence) {  // nobody is reminded of a node that is powered down or gone
    if (now_ >= incident().remind_at.value_or(Time::max())) remind();
    if (const std::optional<Time> next = incident().remind_at) wake_by(*next);
  }
  if (out_of_service(record_) && !in<phase::Repairing>()) cordoning_.poll();
  if (in<phase::Queued>()) admission_.wait_in_queue();
}

void Upkeep::remind() {
  if (in<phase::Retired>()) {
    log_.page(
        "The node is retired, but its cordon could not be confirmed. Make sure that the scheduler does not use it");
    scheduler_.set_error("");
    return case_.edit().remind_at.reset();
  }
  if (in<phase::Confirming>() && !incident().repair) {
    inquiry_.ask_a_person("the agent's checks did not answer");
    return;
  }
  const auto waited = std::chrono::floor<std::chrono::seconds>(now_ - incident().opened);
  std::string text = fmt::format("After {} the node still waits for {}", format_duration(waited),
                                 waiting_for(fleet_, node_, now_).what);
  if (out_of_service(record_)) {
    text += fmt::format(". Its {} GPUs have been closed to new work for {:.0f} GPU-hours", node_.place.gpus,
                        static_cast<double>(node_.place.gpus) * hours(waited));
  }
  // A breaker pages for all its nodes at once, and whoever gave an order knows of it.
  const bool covered = in<phase::Queued, phase::Draining, phase::Ticketed>() && blocked(Intent::plan);
  // This node waits for a neighbour's repair of their host, and that neighbour has reminders of its own.
  const bool waits_for_host = in<phase::Releasing>() && blocker_to_returning_to_host(fleet_, node_);
  if (!covered && !waits_for_host) log_.page(std::move(text));
  case_.edit().remind_at = now_ + policy_.approval.deadline;
}

void Upkeep::resume() {
  if (in<phase::Repairing>() && !case_.repairing().outcome && !case_.repairing().by_agent) {
    log_.write(
        HistoryKind::action,
        fmt::format("The controller restarted before the {} answered. It is not issued again; the node will show "
                    "whether it ran",
                    open_repair().action));
  }
  if (has_incident() && record_.faults.empty()) {  // format 1 did not store them
    faults_.track(FaultTracker::SignalsGone::wiped);
    if (out_of_service(record_) && !in<phase::Validating>() && !in<phase::Releasing>()) faults_.keep_current_open();
  }
  // Format 1 also kept a repair's permission to enrol where it kept a person's.
  if (may_enrol_until_ && now_ >= *may_enrol_until_) {
    may_enrol_until_.reset();
    if (has_incident() && (in<phase::Repairing>() || incident().ticket || incident().burn_in))
      case_.edit().may_enrol = true;
  }
}

}  // namespace gpumend
