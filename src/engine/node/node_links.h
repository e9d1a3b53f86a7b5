#pragma once

#include "engine/fleet/blockers.h"
#include "engine/fleet/fleet.h"

// What the fabric means for one node.
namespace gpumend {

// The links that its incident may be about: the port that it names, or else those in trouble, or else all.
[[nodiscard]] std::vector<const Link*> suspect_links(const Fleet& fleet, const Node& node);

[[nodiscard]] Signal signal_for(const Link& link, const Trouble& trouble);

// Whether an outage of its port that began then came with planned work, or with a fault that is wider than the node.
[[nodiscard]] bool shares_a_cause(const Fleet& fleet, const Node& node, Time began, Time now);

// "Optics of leaf1:3: ...", for each end that has been read.
[[nodiscard]] std::vector<std::string> optics_of(const Fabric& fabric, const Link& link);

// A network fault may be a switch's, so it waits for a survey that began after it, and then for that switch.
[[nodiscard]] bool awaits_survey(const Fleet& fleet, const Node& node);
[[nodiscard]] std::optional<Blocker> blocker_in_fabric(const Fleet& fleet, const Node& node);

// "leaf1 (hall H1, rack A)", as far as the inventory says.
[[nodiscard]] std::string located(const Fleet& fleet, const std::string& device);
// "between port 3 of leaf1 and port 1 of spine1"
[[nodiscard]] std::string cable_between(const Fleet& fleet, const Link& link);

}  // namespace gpumend
