#pragma once

#include <span>

#include "engine/fleet/blockers.h"
#include "engine/fleet/fleet.h"

// A copy of a node's disk has the node's name and credential, so its first report looks like a restart. These tell the
// two apart:
//
// - A restart ends the old boot, so a new one waits until the old has missed a report.
// - A boot that began while the old one was running, or before the action was issued, is not the result of that action.
// - A restart does not change the machine's own id. Only a migration, a new install or a technician can.
//
// Once two machines are known to claim the node, it is disputed. No report is taken, so each agent keeps what it has to
// say, and nothing is done to the node.
namespace gpumend {

// An agent whose report failed tries again within five seconds.
constexpr Duration report_lateness = 6s;
// An agent that is not believed reports every few seconds, so after this long its machine is gone.
constexpr Duration until_machine_is_gone = 30s;

// Whether a report from this boot, which the engine has just been given, was believed.
[[nodiscard]] bool believes(const NodeRecord& node, const std::string& boot);

// Notes a report of the node's current boot.
void hear_current_boot(BootWatch& watch, const AgentReport& report, Time now);

// Whether the report raises no question of whose it is, and tells nothing new about that.
[[nodiscard]] bool is_familiar(const Node& node, const AgentReport& report);

// Whether the node's current boot has yet to miss a report.
[[nodiscard]] bool current_boot_reports(const Fleet& fleet, const Node& node, Time now);

// Whether this boot is known to be another machine's, and so may not use the enrolment that a repair allows.
[[nodiscard]] bool is_known_copy(const NodeIdentity& identity, const std::string& boot);

// A person allows the node to enrol again, which also settles whom to believe.
void vouch_for(NodeIdentity& identity);

[[nodiscard]] std::optional<Blocker> blocker_of_dispute(const Node& node, Time now);

// Whether the configuration says that it loses its state at every boot.
[[nodiscard]] bool is_diskless(const Settings& settings, const NodeName& node);

}  // namespace gpumend
