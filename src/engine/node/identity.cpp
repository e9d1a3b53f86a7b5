#include "engine/node/identity.h"

#include "engine/node/clones.h"

namespace gpumend {
namespace {

// An agent gives a report up after ten seconds.
constexpr Duration longest_transit = 15s;
// One late message can fall between two reports of a new boot. It takes a live agent to do that twice.
constexpr unsigned alternations_of_live_boots = 2;
constexpr std::size_t max_other_boots = 8;

bool began_before(const AgentReport& report, Time time, Time now) {
  return report.uptime && now - *report.uptime + longest_transit < time;
}

bool has_issued(const Incident& incident, Action action) {
  return incident.repair && incident.repair->action == action && incident.repair->issued;
}

bool machine_may_change(const NodeIncident& incident) {
  return has_issued(incident, Action::reprovision) || incident.ticket || incident.burn_in ||
         incident.in<phase::Rejected, phase::Retired>();
}

// Whether taking the wrong boot for the node's could end a fault, or charge the node with another machine's.
bool much_depends_on_boot(const Fleet& fleet, const NodeRecord& node, const AgentReport& report) {
  if (node.incident || node.identity.is_another_machine(report.machine)) return true;
  const auto serious = [&](const Signal& each) { return fleet.catalog->verdict_of(each) >= Verdict::degraded; };
  return report.run != 0 && (std::ranges::any_of(node.signals.all(), serious) ||
                             (report.batch && std::ranges::any_of(report.batch->signals, serious)));
}

// Why a boot cannot be the node after a restart, even though no other reports. Empty if it can.
std::string_view objection_to_boot(const NodeRecord& node, const AgentReport& report, Time now) {
  if (!node.incident || node.identity.vouched || has_issued(*node.incident, Action::migrate)) return "";
  const NodeIncident& incident = *node.incident;
  const bool repairing = incident.in<phase::Repairing>();
  const bool awaits_restart = repairing || incident.fault_boot == node.log.boot;
  if (awaits_restart && std::ranges::count(node.identity.copies, report.boot) > 0)
    return "it ran at the same time as the node";
  if (node.identity.is_another_machine(report.machine) && !machine_may_change(incident))
    return "it is on another machine, and no repair has moved the node";
  if (repairing && !node.identity.is_same_machine(report.machine) && incident.repair && incident.repair->issued &&
      began_before(report, *incident.repair->issued, now))
    return "it began before the repair was issued";
  return "";
}

OtherBoot& hear_other_boot(BootWatch& watch, const std::string& boot, Time now) {
  auto other = std::ranges::find(watch.others, boot, &OtherBoot::boot);
  if (other == watch.others.end()) {
    if (watch.others.size() >= max_other_boots)
      watch.others.erase(std::ranges::min_element(watch.others, {}, &OtherBoot::last_heard));
    other = watch.others.insert(watch.others.end(), {.boot = boot, .first_heard = now});
  }
  other->last_heard = now;
  other->spoke_last = true;
  return *other;
}

std::string describe_boot(const std::string& boot, const std::string& machine) {
  return machine.empty() ? "boot " + boot : fmt::format("boot {} on the machine {}", boot, machine);
}

}  // namespace

bool Identity::recognise(const AgentReport& report) {
  std::erase_if(watch_.others, [&](const OtherBoot& each) { return now_ >= each.last_heard + until_machine_is_gone; });
  const bool believed = report.boot == boot() ? recognise_current_boot(report) : recognise_other_boot(report);
  if (believed) {
    if (report.run != 0) identity_.run = report.run;
    if (!report.machine.empty()) identity_.machine = report.machine;
    if (!report.installation.empty()) identity_.installation = report.installation;
  } else if (in<phase::Repairing>() && !is_earlier_boot(record_, report.boot) &&
             case_.repairing().deadline < now_ + until_machine_is_gone) {
    // The action has not failed while its result is in question.
    case_.repairing().deadline = now_ + 2 * until_machine_is_gone;
  }
  return believed;
}

bool Identity::recognise_current_boot(const AgentReport& report) {
  hear_current_boot(watch_, report, now_);
  for (OtherBoot& other : watch_.others) {
    if (std::exchange(other.spoke_last, false) && ++other.alternations >= alternations_of_live_boots)
      found_copy(other.boot, "");
  }
  if (!identity_.disputed) return true;
  if (!watch_.others.empty() || now_ < node_.live.agent.listening_since + until_machine_is_gone) return false;
  end_dispute(report);
  return true;
}

bool Identity::recognise_other_boot(const AgentReport& report) {
  // Boot ids have no order. If an earlier boot outlasts the one taken for current, that was the late one.
  const bool earlier = is_earlier_boot(record_, report.boot);
  if (!earlier && !identity_.disputed && report.run != 0 && report.run == identity_.run) {
    follow_boot(report);
    return true;
  }

  const Time first_heard = hear_other_boot(watch_, report.boot, now_).first_heard;
  const bool migrating = has_incident() && has_issued(incident(), Action::migrate);
  const bool known_copy = std::ranges::count(identity_.copies, report.boot) > 0;
  if (!earlier && !migrating && !(known_copy && identity_.disputed) && began_before(report, watch_.running_at, now_))
    found_copy(report.boot, report.machine);

  const Duration gone = identity_.disputed ? until_machine_is_gone : report_lateness;
  for (const OtherBoot& rival : watch_.others) {
    if (rival.boot == report.boot || now_ >= rival.last_heard + gone) continue;
    if (rival.last_heard > std::max(first_heard, rival.first_heard) + report_lateness)
      dispute(fmt::format("Two machines report as this node: boot {} and {}", rival.boot,
                          describe_boot(report.boot, report.machine)));
    return false;
  }
  if (identity_.disputed) {
    if (now_ < watch_.current_heard.value_or(node_.live.agent.listening_since) + gone) return false;
  } else if (current_boot_reports(fleet_, node_, now_) && (earlier || much_depends_on_boot(fleet_, record_, report))) {
    return false;
  }

  if (const std::string_view why = objection_to_boot(record_, report, now_); !why.empty()) {
    dispute(fmt::format("A report from {} is not taken for this node's restart, because {}",
                        describe_boot(report.boot, report.machine), why));
    return false;
  }
  if (identity_.disputed) end_dispute(report);
  follow_boot(report);
  return true;
}

// Firmware whose boot from the network fails goes on to the disk, and the BMC does not tell.
bool Identity::is_network_boot(Action action) const {
  const auto kind = settings().executor_kinds.find(action);
  return action == Action::reprovision && kind != settings().executor_kinds.end() && kind->second == ExecutorKind::bmc;
}

void Identity::follow_boot(const AgentReport& report) {
  const bool returns = is_earlier_boot(record_, report.boot);
  std::erase(identity_.copies, report.boot);
  watch_ = {};
  hear_current_boot(watch_, report, now_);
  if (in<phase::Repairing>() && is_network_boot(open_repair().action)) {
    // An agent that kept its credential has kept its disk, unless it shows another installation.
    const bool installed = !report.installation.empty() && !identity_.installation.empty() &&
                           report.installation != identity_.installation;
    case_.repairing().old_system = !installed && !is_diskless(settings(), name());
  }
  boots_.begin(report.boot);
  if (returns) boots_.returned(std::ranges::count(report.acknowledged, report.boot, &LogMark::boot) > 0);
}

void Identity::found_copy(const std::string& other_boot, const std::string& machine) {
  identity_.vouched = false;
  if (std::ranges::count(identity_.copies, other_boot) == 0) {
    if (identity_.copies.size() >= max_other_boots) identity_.copies.erase(identity_.copies.begin());
    identity_.copies.push_back(other_boot);
  }
  dispute(fmt::format("Two machines report as this node: {} and {}", describe_boot(boot(), identity_.machine),
                      describe_boot(other_boot, machine)));
}

void Identity::dispute(std::string finding) {
  const bool begins = !identity_.disputed;
  if (!log_.should_log("clone", 24h) && !begins) return;
  log_.page(
      fmt::format("{0}. A disk was probably cloned with the agent's state folder on it. No report is believed and no "
                  "repair starts until that is over, so new faults wait unseen. Stop the agent on the copy, empty its "
                  "state folder and give it its own name. If the node is still not believed a minute later, run "
                  "'gpumend reenrol {1}'",
                  finding, name().str()));
  if (!begins) return;
  identity_.disputed = now_;
  if (in<phase::Releasing>() && incident().rests_on_validation())
    workflow_.begin_validation("It may have been a copy that passed");
}

void Identity::end_dispute(const AgentReport& report) {
  identity_.disputed.reset();
  identity_.vouched = false;
  scheduler_.read_at(now_);
  log_.write(HistoryKind::enrolment, fmt::format("Only {} reports as this node now, and it is believed",
                                                 describe_boot(report.boot, report.machine)));
}

}  // namespace gpumend
