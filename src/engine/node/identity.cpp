#include "engine/node/identity.h"

#include <algorithm>

#include "engine/node/node_step.h"
#include "engine/views/agent_orders.h"

namespace gpumend {
namespace {

// An agent whose report failed tries again within five seconds.
constexpr Duration report_lateness = 6s;
// An agent gives a report up after ten seconds.
constexpr Duration longest_transit = 15s;
// An agent that is not believed reports every few seconds, so after this long its machine is gone.
constexpr Duration until_machine_is_gone = 30s;
// One late message can fall between two reports of a new boot. It takes a live agent to do that twice.
constexpr unsigned alternations_of_live_boots = 2;
constexpr std::size_t max_other_boots = 8;

bool is_earlier_boot(const NodeRecord& node, const std::string& boot) {
  return std::ranges::count(node.earlier_boots, boot, &LogMark::boot) > 0;
}

bool is_another_machine(const NodeIdentity& identity, const AgentReport& report) {
  return !report.machine.empty() && !identity.machine.empty() && report.machine != identity.machine;
}

bool began_before(const AgentReport& report, Time time, Time now) {
  return report.uptime && now - *report.uptime + longest_transit < time;
}

bool is_running(const Incident& incident, Action action) {
  return incident.repair && incident.repair->action == action && incident.repair->issued;
}

bool machine_may_change(const Incident& incident) {
  return is_running(incident, Action::reprovision) || incident.ticket || incident.burn_in ||
         incident.stage == Stage::parked || incident.stage == Stage::retired;
}

// Whether taking the wrong boot for the node's could end a fault, or charge the node with another machine's.
bool much_depends_on_boot(const Fleet& fleet, const NodeRecord& node, const AgentReport& report) {
  if (node.incident || is_another_machine(node.identity, report)) return true;
  const auto serious = [&](const Signal& each) { return fleet.catalog->verdict_of(each) >= Verdict::degraded; };
  return report.run != 0 && (std::ranges::any_of(node.signals, serious) ||
                             (report.batch && std::ranges::any_of(report.batch->signals, serious)));
}

// Why a boot cannot be the node after a restart, even though no other reports. Empty if it can.
std::string_view objection_to_boot(const NodeRecord& node, const AgentReport& report, Time now) {
  if (!node.incident || node.identity.vouched || is_running(*node.incident, Action::migrate)) return "";
  const Incident& incident = *node.incident;
  const bool repairing = incident.stage == Stage::repairing;
  const bool awaits_restart = repairing || incident.fault_boot == node.log.boot;
  if (awaits_restart && std::ranges::count(node.identity.copies, report.boot) > 0)
    return "it ran at the same time as the node";
  if (is_another_machine(node.identity, report) && !machine_may_change(incident))
    return "it is on another machine, and no repair has moved the node";
  const bool same_machine = !report.machine.empty() && report.machine == node.identity.machine;
  if (repairing && !same_machine && incident.repair && incident.repair->issued &&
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

bool believes(const NodeRecord& node, const std::string& boot) {
  return retired(node) || (boot == node.log.boot && !node.identity.disputed);
}

void hear_current_boot(BootWatch& watch, const AgentReport& report, Time now) {
  // A report that was held up on its way must not make the boot seem to have lasted longer than it did.
  Time running_at = now;
  if (watch.uptime && report.uptime) {
    const Duration passed = std::max(*report.uptime - *watch.uptime, Duration{});
    running_at = std::min(now, watch.running_at + passed + passed / 100);  // no two clocks keep the same pace
  }
  watch.running_at = running_at;
  watch.uptime = std::max(watch.uptime, report.uptime);
  watch.current_heard = now;
}

bool is_familiar(const Node& node, const AgentReport& report) {
  const NodeIdentity& identity = node.record.identity;
  return report.boot == node.record.log.boot && !identity.disputed && node.live.boots.others.empty() &&
         (report.run == 0 || report.run == identity.run) &&
         (report.machine.empty() || report.machine == identity.machine);
}

bool current_boot_reports(const Fleet& fleet, const Node& node, Time now) {
  const Time heard = node.live.boots.current_heard.value_or(node.live.listening_since);
  // An agent learns that it must hurry from the answer to a report.
  const auto& incident = node.record.incident;
  const bool hurried = incident && incident->opened <= heard && !only_observes(node);
  const Duration heartbeat = fleet.settings.heartbeat;
  return now < heard + (hurried ? std::min(heartbeat, busy_heartbeat) : heartbeat) + report_lateness;
}

bool is_known_copy(const NodeIdentity& identity, const std::string& boot) {
  if (boot == identity.refused_boot) return true;
  return identity.disputed && !identity.vouched && std::ranges::count(identity.copies, boot) > 0;
}

void vouch_for(NodeIdentity& identity) {
  identity.refused_boot.clear();
  identity.vouched = identity.disputed.has_value();
}

// When every machine has fallen silent, the node is only a silent node, and may be repaired as one.
std::optional<Blocker> blocker_of_dispute(const Node& node, Time now) {
  if (!node.record.identity.disputed) return std::nullopt;
  Time heard = node.live.boots.current_heard.value_or(node.live.listening_since);
  for (const OtherBoot& other : node.live.boots.others) heard = std::max(heard, other.last_heard);
  if (now >= heard + until_machine_is_gone) return std::nullopt;
  return Blocker{"a person to stop the second machine that reports under its name", heard + until_machine_is_gone};
}

bool Lifecycle::recognise(const AgentReport& report) {
  std::erase_if(live_.boots.others,
                [&](const OtherBoot& each) { return now_ >= each.last_heard + until_machine_is_gone; });
  const bool believed = report.boot == node_.log.boot ? recognise_current_boot(report) : recognise_other_boot(report);
  if (believed) {
    if (report.run != 0) node_.identity.run = report.run;
    if (!report.machine.empty()) node_.identity.machine = report.machine;
  } else if (in(Stage::repairing) && !is_earlier_boot(node_, report.boot) &&
             incident().issued.deadline < now_ + until_machine_is_gone) {
    // The action has not failed while its result is in question.
    incident().issued.deadline = now_ + 2 * until_machine_is_gone;
  }
  return believed;
}

bool Lifecycle::recognise_current_boot(const AgentReport& report) {
  BootWatch& watch = live_.boots;
  hear_current_boot(watch, report, now_);
  for (OtherBoot& other : watch.others) {
    if (std::exchange(other.spoke_last, false) && ++other.alternations >= alternations_of_live_boots)
      found_copy(other.boot, "");
  }
  if (!node_.identity.disputed) return true;
  if (!watch.others.empty() || now_ < live_.listening_since + until_machine_is_gone) return false;
  end_dispute(report);
  return true;
}

bool Lifecycle::recognise_other_boot(const AgentReport& report) {
  BootWatch& watch = live_.boots;
  const NodeIdentity& identity = node_.identity;
  // Boot ids have no order. If an earlier boot outlasts the one taken for current, that was the late one.
  const bool earlier = is_earlier_boot(node_, report.boot);
  if (!earlier && !identity.disputed && report.run != 0 && report.run == identity.run) {
    follow_boot(report);
    return true;
  }

  const Time first_heard = hear_other_boot(watch, report.boot, now_).first_heard;
  const bool migrating = node_.incident && is_running(*node_.incident, Action::migrate);
  const bool known_copy = std::ranges::count(identity.copies, report.boot) > 0;
  if (!earlier && !migrating && !(known_copy && identity.disputed) && began_before(report, watch.running_at, now_))
    found_copy(report.boot, report.machine);

  const Duration gone = identity.disputed ? until_machine_is_gone : report_lateness;
  for (const OtherBoot& rival : watch.others) {
    if (rival.boot == report.boot || now_ >= rival.last_heard + gone) continue;
    if (rival.last_heard > std::max(first_heard, rival.first_heard) + report_lateness)
      dispute(fmt::format("Two machines report as this node: boot {} and {}", rival.boot,
                          describe_boot(report.boot, report.machine)));
    return false;
  }
  if (identity.disputed) {
    if (now_ < watch.current_heard.value_or(live_.listening_since) + gone) return false;
  } else if (current_boot_reports(fleet_, whole_, now_) && (earlier || much_depends_on_boot(fleet_, node_, report))) {
    return false;
  }

  if (const std::string_view why = objection_to_boot(node_, report, now_); !why.empty()) {
    dispute(fmt::format("A report from {} is not taken for this node's restart, because {}",
                        describe_boot(report.boot, report.machine), why));
    return false;
  }
  if (identity.disputed) end_dispute(report);
  follow_boot(report);
  return true;
}

void Lifecycle::follow_boot(const AgentReport& report) {
  const bool returns = is_earlier_boot(node_, report.boot);
  std::erase(node_.identity.copies, report.boot);
  live_.boots = {};
  hear_current_boot(live_.boots, report, now_);
  new_boot(report.boot);
  // Its signals were dropped when it was thought to have ended. Its agent will state them again.
  if (returns && std::ranges::count(report.acknowledged, report.boot, &LogMark::boot) > 0) node_.log.position = 0;
  bool never_restarted = false;
  for (OpenFault& fault : node_.faults) {
    if (!returns || fault.boot != report.boot || fault.progress != OpenFault::Progress::treated) continue;
    fault.progress = OpenFault::Progress::showing;
    for (const Signal& signal : fault.diagnosis.evidence) fold(node_.signals, signal);
    never_restarted = true;
  }
  if (never_restarted && (in(Stage::validating) || in(Stage::releasing)) && !incident().forced)
    validation_failed("the boot in which the fault was logged is still running");
}

void Lifecycle::found_copy(const std::string& boot, const std::string& machine) {
  NodeIdentity& identity = node_.identity;
  identity.vouched = false;
  if (std::ranges::count(identity.copies, boot) == 0) {
    if (identity.copies.size() >= max_other_boots) identity.copies.erase(identity.copies.begin());
    identity.copies.push_back(boot);
  }
  dispute(fmt::format("Two machines report as this node: {} and {}", describe_boot(node_.log.boot, identity.machine),
                      describe_boot(boot, machine)));
}

void Lifecycle::dispute(std::string finding) {
  const bool begins = !node_.identity.disputed;
  if (!should_log("clone", 24h) && !begins) return;
  page(
      fmt::format("{0}. A disk was probably cloned with the agent's state folder on it. No report is believed and no "
                  "repair starts until that is over, so new faults wait unseen. Stop the agent on the copy, empty its "
                  "state folder and give it its own name. If the node is still not believed a minute later, run "
                  "'gpumend reenrol {1}'",
                  finding, node_.name.str()));
  if (!begins) return;
  node_.identity.disputed = now_;
  if (in(Stage::releasing) && !incident().forced && !incident().makes_room)
    begin_validation("It may have been a copy that passed");
}

void Lifecycle::end_dispute(const AgentReport& report) {
  node_.identity.disputed.reset();
  node_.identity.vouched = false;
  live_.next_look = now_;
  log(HistoryKind::enrolment,
      fmt::format("Only {} reports as this node now, and it is believed", describe_boot(report.boot, report.machine)));
}

}  // namespace gpumend
