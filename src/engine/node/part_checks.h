#pragma once

#include <span>

#include "engine/state.h"

// What validation asks of a node's parts: that they are all there, and which need a load.
namespace gpumend {

// The parts that the node had when the incident began or that an open fault names, and that the checks of this run no
// longer list. The part that failed comes first. `known` must already include what the run listed, and `listed_by`
// names the checks that could list their parts.
[[nodiscard]] std::vector<Component> missing_parts(const NodeRecord& node, std::span<const KnownPart> known,
                                                   std::span<const CheckResult> listed_by,
                                                   const std::optional<std::vector<PciAddress>>& pci_devices);

// Their names, with commas between.
[[nodiscard]] std::string describe_all(std::span<const Component> parts);

// Whether losing this part is the incident's fault again, and not a new one.
[[nodiscard]] bool is_same_fault(const Component& missing, const Component& suspect, std::span<const KnownPart> known);

// Whether only a load on the GPUs can show that a fault of this part is gone.
[[nodiscard]] bool needs_gpu_load(const Component& suspect, std::span<const KnownPart> known);

}  // namespace gpumend
