#include "engine/node/clones.h"

#include "base/text.h"

namespace gpumend {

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
         (report.machine.empty() || report.machine == identity.machine) &&
         (report.installation.empty() || report.installation == identity.installation);
}

bool is_diskless(const Settings& settings, const NodeName& node) {
  return std::ranges::any_of(settings.diskless,
                             [&](const std::string& each) { return matches_glob(each, node.str()); });
}

bool current_boot_reports(const Fleet& fleet, const Node& node, Time now) {
  const Time heard = node.live.boots.current_heard.value_or(node.live.agent.listening_since);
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
  Time heard = node.live.boots.current_heard.value_or(node.live.agent.listening_since);
  for (const OtherBoot& other : node.live.boots.others) heard = std::max(heard, other.last_heard);
  if (now >= heard + until_machine_is_gone) return std::nullopt;
  return Blocker{"a person to stop the second machine that reports under its name", heard + until_machine_is_gone};
}

}  // namespace gpumend
