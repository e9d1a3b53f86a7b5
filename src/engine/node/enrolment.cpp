#include "engine/node/enrolment.h"

#include "engine/node/absence.h"
#include "engine/node/clones.h"

namespace gpumend {
namespace {

constexpr Duration enrolment_window = 24h;

}  // namespace

Reply Enrolment::enrol(const event::Enrol& event) {
  if (Reply allowed = check_right_to_enrol(event); !allowed) return allowed;
  const bool is_new = is_new_machine(event);
  may_enrol_until_.reset();
  membership_.enrolled(is_new);
  const bool is_first = boot().empty();
  if (is_first) {
    enrol_for_the_first_time(event.log_end);
  } else if (is_new) {
    enrol_new_machine(event.log_end);
  } else {
    enrol_again(event.log_end);
  }
  // A repair or a burn-in lets the agent enrol once. A node that had never enrolled has not used that up.
  if (has_incident() && !is_first) case_.edit().may_enrol = false;
  // Only one machine has the new credential, so there is nothing left to dispute.
  identity_ = {.machine = event.machine};
  watch_ = {};
  return {};
}

Reply Enrolment::check_right_to_enrol(const event::Enrol& event) const {
  const std::optional<Absence>& absence = record_.membership.absence;
  if (now_ < may_enrol_until_) return {};
  if (absence == Absence::removed) {
    Reply refusal = require_not_gone(record_);
    refusal.error().message += record_.membership.renamed_to
                                   ? "; empty the agent's state folder, and start it under that name"
                                   : fmt::format("; 'gpumend reenrol {}' lets it enrol again", name().str());
    return refusal;
  }
  if (boot().empty()) return {};
  // Until then it cannot be told whether this is the machine that left.
  if (absence && !in<phase::Repairing>())
    return refuse(Refusal::Kind::conflict, "{} enrols once the scheduler shows that it is back", name().str());

  if (in<phase::Repairing>() && !loses_data(open_repair().action) && identity_.is_another_machine(event.machine)) {
    // A new machine goes into service at once, where an action that is still on its way would hit it.
    const bool must_wait = record_.membership.machine_in_doubt ? node_.live.action.awaits_answer || absence
                                                               : !membership_.has_asked_since_refusal();
    if (must_wait) return refuse(Refusal::Kind::conflict, "{} was another machine when its repair began", name().str());
  }

  const bool restarted = event.log_end.boot != boot();
  // A ticket stays open for days. While the node's own agent reports, another cannot be its successor.
  const bool replaceable = !in<phase::Ticketed>() || !fleet_.hears_agent(node_, now_);
  // Another id may be a technician's new mainboard, or a new instance. Only the scheduler can tell which.
  const bool must_ask = in<phase::Ticketed>() && identity_.is_another_machine(event.machine) &&
                        !record_.membership.machine_in_doubt && !membership_.has_asked_since_refusal();
  if (replaceable && must_ask)
    return refuse(Refusal::Kind::conflict, "{} enrols once the scheduler has said whether it is a new machine",
                  name().str());
  if (has_incident() && incident().may_enrol && replaceable) return {};
  if (restarted && (is_diskless(settings(), name()) || membership_.awaits_new_machine())) return {};
  return refuse(Refusal::Kind::conflict,
                "{0} is already enrolled. If its agent lost its credential, run 'gpumend reenrol {0}'", name().str());
}

// A machine that is known to be the same keeps its faults, even if the scheduler has made it a new record.
bool Enrolment::is_new_machine(const event::Enrol& event) const {
  const NodeMembership& membership = record_.membership;
  if (!membership.machine_in_doubt || boot().empty() || event.log_end.boot == boot()) return false;
  const bool differs = identity_.is_another_machine(event.machine);
  if (in<phase::Repairing>()) return differs && !loses_data(open_repair().action) && !node_.live.action.awaits_answer;
  if (differs || identity_.is_same_machine(event.machine)) return differs;
  if (is_earlier_boot(record_, event.log_end.boot)) return false;
  const bool vouched_for = now_ < may_enrol_until_ && membership.absence != Absence::removed;
  return !vouched_for && !is_diskless(settings(), name());
}

void Enrolment::enrol_new_machine(const LogMark& end) {
  log_.write(HistoryKind::enrolment,
             "A new machine has enrolled under this name. It has none of the old one's faults or parts", by_agent);
  service_life_.forget_machine();
  boots_.begin(end.boot);
  service_life_.welcome_machine();
}

void Enrolment::enrol_for_the_first_time(const LogMark& end) {
  const bool is_new = policy_.burn_in.at_enrolment && may_open_incident() && !has_incident();
  agent_.listening_since = now_;
  position_.boot = end.boot;
  enrolled_at_ = end;
  seeks_cordon_ = fleet_.record.ever_restored;
  log_.write(HistoryKind::enrolment,
             fmt::format("Enrolled in boot {}{}", end.boot, is_new || has_incident() ? "" : ", and adopted as it is"),
             by_agent);
  if (const Inventory& known = *settings().inventory; !known.empty() && !known.contains(name())) {
    log_.page("The node is not in the inventory, so it has no location, failure domain or policy override");
  }
  if (is_new) service_life_.burn_in({"policy", ""});
}

void Enrolment::enrol_again(const LogMark& end) {
  const bool restarted = end.boot != boot();
  log_.write(HistoryKind::enrolment, "Enrolled again with a new credential", by_agent);
  if (restarted) {
    const bool returns = is_earlier_boot(record_, end.boot);
    boots_.begin(end.boot);  // all of this boot counts: a fault at start-up means that the repair failed
    if (returns) boots_.returned(true);
  } else if (end.position < position_.position) {
    position_.position = 0;  // the log is not the one that was reported, so it is read anew
    enrolled_at_ = end;
  } else {
    enrolled_at_ = position_.position > 0 ? position_ : enrolled_at_;
  }
}

void Enrolment::note_refusal(const event::EnrolmentRefused& event) {
  const NodeMembership& membership = record_.membership;
  // The node's own agent is reporting, so this boot is a copy's.
  if (!membership.machine_in_doubt && event.boot != boot() && watch_.current_heard &&
      current_boot_reports(fleet_, node_, now_))
    identity_.refused_boot = event.boot;
  membership_.enrolment_refused();
}

void Enrolment::allow_once_more(const event::Actor& by) {
  vouch_for(identity_);
  may_enrol_until_ = now_ + enrolment_window;
  log_.write(HistoryKind::enrolment,
             fmt::format("The node may enrol once more within {}{}", format_duration(enrolment_window), because(by)),
             by.actor);
}

}  // namespace gpumend
