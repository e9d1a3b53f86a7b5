#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// What the latest surveys and sweeps show of switches and links.

// Whether no link to the switch is up.
[[nodiscard]] bool is_dark(const Fabric& fabric, const std::string& name);
// The switch's links that are in trouble, apart from those to a host that may just be switched off. With
// `only_unclaimed`, also apart from those whose trouble something else explains.
[[nodiscard]] std::vector<Graph::Index> troubled_at(const Fleet& fleet, const std::string& name, bool only_unclaimed);
// Whether so many troubled links point at the switch itself.
[[nodiscard]] bool is_burst(const Fleet& fleet, const std::string& name, std::size_t troubled);

// Whether the fault is that a link or a switch is down.
[[nodiscard]] inline bool is_outage(const FabricFaultFacts& fault) { return fault.signature.ends_with("-down"); }

struct Symptom {
  enum class Kind : std::uint8_t { unknown, gone, present };
  Kind kind = Kind::unknown;
  std::string what;

  [[nodiscard]] bool gone() const { return kind == Kind::gone; }
};
// Whether the last survey shows the fault still there.
[[nodiscard]] Symptom symptom_of(const Fleet& fleet, const FabricFaultFacts& fault);
// Whether it has gone with no repair. Counters are followed only from the controller's start, so until they have been
// followed for their limits' whole windows, a quiet link shows nothing.
[[nodiscard]] bool has_cleared(const Fleet& fleet, const FabricFaultFacts& fault, Time now);
// Whether its port is disabled, and not for this fault.
[[nodiscard]] bool is_disabled_by_others(const Fabric& fabric, const FabricFaultFacts& fault);
// Whether a sweep that began at or after `time` has passed across the fault's links.
[[nodiscard]] bool crossed_since(const Fabric& fabric, const FabricFaultFacts& fault, Time time);
// Whether the fault is in a link that the last survey could not reach.
[[nodiscard]] bool is_unseen(const Fabric& fabric, const FabricFaultFacts& fault);

}  // namespace gpumend
