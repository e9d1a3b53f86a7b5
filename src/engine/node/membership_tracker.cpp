#include "engine/node/membership_tracker.h"

#include "base/text.h"
#include "engine/node/absence.h"

namespace gpumend {
namespace {

constexpr Duration between_membership_checks = 10s;
// Slurm works out a boot's time from whole seconds, on two clocks.
constexpr Duration boot_time_error = 2s;

}  // namespace

// ---- What the scheduler shows

bool is_news(const ListedNode& listed, const NodeMembership& known) {
  if (!listed.instance.empty() && listed.instance != known.instance) return true;
  if (known.absence == Absence::removed) return false;
  const bool agrees = listed.membership == Membership::present ? !known.absence : known.powered_down();
  return !agrees || !known.was_listed || join(listed.partitions, ",") != known.partitions;
}

void MembershipTracker::take_listing(const ListedNode& listed) {
  membership_.partitions = join(listed.partitions, ",");
  see(listed.membership, listed.instance);
}

std::optional<Result<NodeStatus>> MembershipTracker::take_status(const Result<NodeStatus>& shown) {
  check_.wanted = false;
  const bool unknown = shown && shown->membership == Membership::deleted && !believes_deletion();
  const bool was_gone = membership_.gone();
  if (shown && shown->scheduled && !unknown) see(shown->membership, shown->instance);

  // The node was powered down and up again between two reads, so only the time of its start shows that.
  if (const std::optional<Time> started = shown && check_.owes_page ? shown->instance_started : std::nullopt) {
    const Time last_sign = agent_.heard.value_or(membership_.boot_reported.value_or(agent_.listening_since));
    if (*started + boot_time_error > last_sign) doubt_machine();
  }
  const bool scheduler_lacks_it = shown && shown->membership != Membership::present;
  if (std::exchange(check_.owes_page, false) && !scheduler_lacks_it) page_for_refusal();

  if (unknown) return fail("Node {} not found there", name().str());
  // A node that has just come back is under its failure domains' holds only from the next step on.
  if (was_gone || membership_.gone()) return std::nullopt;
  return shown;
}

// A node that the scheduler never had may be running jobs under another name.
bool MembershipTracker::believes_deletion() const {
  return membership_.was_listed || (agent_is_silent() && !settings().inventory->contains(name()));
}

bool MembershipTracker::agent_is_silent() const { return now_ >= agent_.silent_since() + fleet_.start_grace(); }

void MembershipTracker::see(Membership shown, const std::string& instance) {
  const bool made_anew = !instance.empty() && !membership_.instance.empty() && instance != membership_.instance;
  if (!instance.empty()) membership_.instance = instance;
  if (membership_.absence == Absence::removed && !made_anew) return;

  if (shown == Membership::deleted) return leave(Absence::deleted);
  membership_.was_listed = true;
  if (shown == Membership::powered_down) return leave(Absence::powered_down);
  if (made_anew) doubt_machine();
  if (membership_.absence) come_back();
}

void MembershipTracker::leave(Absence absence) {
  if (std::exchange(membership_.absence, absence) == absence) return;
  doubt_machine();
  if (absence == Absence::removed) return;
  log_.write(HistoryKind::enrolment,
             absence == Absence::deleted ? "The scheduler has deleted the node" : "The scheduler has powered it down",
             by_scheduler);
  // A test that is cut short in this way has not failed, though the next boot would make it seem so.
  if (in<phase::Validating>() && case_.validation().step > 0) workflow_.begin_validation("Its test was cut short");
}

void MembershipTracker::come_back() {
  log_.write(HistoryKind::enrolment,
             membership_.powered_down() ? "The scheduler has powered it up" : "The scheduler has the node again",
             by_scheduler);
  membership_.absence.reset();
  membership_.renamed_to.reset();
  membership_.changed = now_;
  // Its agent gets as long to report as it would after the controller's start.
  if (agent_is_silent()) agent_.heard.reset();
  agent_.listening_since = now_;
  if (has_incident()) case_.edit().cordon.stop_expecting();
  scheduler_.read_at(now_);
  if (has_incident() && incident().remind_at) case_.edit().remind_at = now_ + policy_.approval.deadline;
}

void MembershipTracker::doubt_machine() {
  membership_.machine_in_doubt = true;
  membership_.changed = now_;
  scheduler_.read_at(now_);        // its cordon may have gone with it
  identity_.refused_boot.clear();  // that may have been the successor, which came before the scheduler's news
}

void MembershipTracker::check_now() {
  check_.wanted = true;
  check_.not_before = now_;
}

// ---- What agents do

void MembershipTracker::agent_reported() {
  if (membership_.absence) {
    check_.wanted = true;
  } else if (std::exchange(membership_.machine_in_doubt, false)) {
    scheduler_.read_at(now_);
  }
}

void MembershipTracker::enrolment_refused() {
  check_.refused = now_;
  if (!settings().lists_nodes) return page_for_refusal();
  check_.wanted = true;
  check_.owes_page = true;
}

void MembershipTracker::page_for_refusal() {
  if (membership_.absence == Absence::removed) {
    // After a rename, its agent needs some time to be started under the new name.
    if (now_ < membership_.changed + settings().silence || !log_.should_log("removed but running", 24h)) return;
    log_.page(fmt::format(
        "{} Yet an agent runs under this name, and its faults go unseen. Stop it, or run 'gpumend reenrol {}'",
        describe_absence(record_), name().str()));
    return;
  }
  const bool is_being_mended = in<phase::Repairing>() || (in<phase::Ticketed>() && !fleet_.hears_agent(node_, now_));
  const bool may_yet_enrol =
      membership_.absence || membership_.machine_in_doubt || (is_being_mended && incident().may_enrol);
  if (may_yet_enrol || !log_.should_log("enrolment refused", 24h)) return;
  log_.page(fmt::format("An agent with no credential claims to be this node. If it is, run 'gpumend reenrol {}'",
                        name().str()));
}

bool MembershipTracker::awaits_new_machine() const {
  const bool heard_since = agent_.heard > membership_.changed;
  return membership_.machine_in_doubt && !membership_.absence && (!heard_since || agent_is_silent());
}

bool MembershipTracker::has_asked_since_refusal() const {
  return !settings().lists_nodes || (check_.refused && !check_.wanted);
}

void MembershipTracker::enrolled(bool is_new_machine) {
  if (membership_.absence == Absence::removed) {
    membership_.absence.reset();
    membership_.renamed_to.reset();
  }
  membership_.machine_in_doubt = false;
  membership_.replaced = membership_.replaced || is_new_machine;
  check_ = {.wanted = membership_.absence.has_value()};
}

// ---- What people do

Reply MembershipTracker::remove(const event::Actor& by, const std::optional<NodeName>& new_name) {
  if (membership_.absence == Absence::removed && (!new_name || membership_.renamed_to))
    return require_not_gone(record_);
  if (in<phase::Repairing>())
    return refuse(Refusal::Kind::conflict, "repair {} is running; wait for it to end", open_repair().id);

  if (!new_name && !membership_.absence && agent_.heard && !agent_is_silent()) {
    return refuse(
        Refusal::Kind::conflict,
        "the agent of {0} is reporting, and the node could then take jobs unwatched. Stop the agent first, or "
        "keep the node out with 'gpumend retire {0}'",
        name().str());
  }

  const bool keeps_cordon = !membership_.gone() && has_incident() && incident().cordon.is_ours();
  leave(Absence::removed);
  membership_.renamed_to = new_name;
  may_enrol_until_.reset();
  log_.write(HistoryKind::retirement,
             new_name ? fmt::format("Renamed to {}{}", new_name->str(), because(by))
                      : fmt::format("Removed from the fleet{}{}", because(by),
                                    keeps_cordon ? ". Its cordon is left in the scheduler" : ""),
             by.actor);
  stop_work(new_name ? "the node was renamed to " + new_name->str() : "the node was removed", by.actor);
  return {};
}

// ---- Each step

void MembershipTracker::tend() {
  ask_scheduler();
  if (!has_incident()) return;
  if (membership_.powered_down() && in<phase::Draining, phase::Validating>() && log_.should_log("powered down")) {
    log_.page(fmt::format(
        "The scheduler has powered the node down, so its repair cannot go on. It stays out until you power it up, as "
        "with 'scontrol update nodename={} state=power_up'",
        name().str()));
  }
  if (membership_.absence != Absence::deleted) return;

  // While its agent reports, the machine is there. It is probably about to register again.
  if (agent_is_silent()) return stop_work("the scheduler has deleted the node", by_scheduler);
  wake_by(agent_.silent_since() + fleet_.start_grace());
  if (!in<phase::Retired>() && now_ >= membership_.changed + settings().silence &&
      log_.should_log("deleted but running", 24h)) {
    log_.page(fmt::format(
        "The scheduler no longer has this node, so it cannot be repaired. Yet its agent still reports, and {}. If it "
        "is meant to be gone, run 'gpumend remove {}'",
        incident().fault.summary, name().str()));
  }
}

void MembershipTracker::stop_work(const std::string& why, std::string_view actor) {
  if (!has_incident() || in<phase::Repairing, phase::Retired>()) return;
  if (in<phase::Confirming>()) return case_.close_inquiry_for_now();
  requests_.end_all(RequestState::dismissed, why);
  case_.end_repair(RepairState::cancelled, why, actor);
  if (incident().waits_for_technician()) faults_.leave_current_to_technician();
  if (incident().ticket) hosts_left_.leave_ticket_with_host();
  case_.withdraw_ticket(why);
  case_.edit().cordon.stop_expecting();
  if (!in<phase::Queued, phase::Planning>()) case_.move_to(phase::Planning{});
}

void MembershipTracker::ask_scheduler() {
  const std::optional<Call>& call = scheduler_.call();
  // No other part reads a node that is absent or being repaired, so none would notice a lost answer.
  if (call && (call->kind == Call::Kind::read_membership || membership_.gone() || in<phase::Repairing>())) {
    scheduler_.give_up_overdue_call(now_);
    cordoning_.wake_when_call_expires();
  }
  const bool follows_action = in<phase::Repairing>() && settings().lists_nodes;
  if ((!check_.wanted && !follows_action) || scheduler_.call()) return;
  const Time due = check_.wanted ? check_.not_before
                                 : std::max(check_.not_before, incident().phase_since) + between_membership_checks;
  if (now_ < due) return wake_by(due);
  check_.not_before = now_ + between_membership_checks;
  request(effect::ReadNodeStatus{name(), cordoning_.begin_call(Call::Kind::read_membership), false});
  cordoning_.wake_when_call_expires();
}

}  // namespace gpumend
