#include "engine/node/part_checks.h"

#include <algorithm>

#include "base/named.h"
#include "base/text.h"

namespace gpumend {
namespace {

// A part can be gone for a while before that becomes a fault: the slowest condition in the catalog takes this long.
constexpr Duration before_the_fault = 10min;

// A driver is listed only for its version. The network volumes of AWS, Google Cloud and Azure look like NVMe drives,
// but leave with the pods that use them.
bool is_own_hardware(const KnownPart& known) {
  constexpr auto cloud_volumes = words("Amazon Elastic Block Store", "nvme_card-pd", "MSFT NVMe Accelerator");
  return known.part.component.kind != ComponentKind::driver &&
         std::ranges::none_of(cloud_volumes, [&](std::string_view each) { return known.part.model.starts_with(each); });
}

bool is_gpu(const KnownPart& known) { return known.part.component.kind == ComponentKind::gpu; }

// A PCIe error names a GPU by its address alone.
bool is_the_part(const KnownPart& known, const Component& suspect) {
  const Component& part = known.part.component;
  return suspect.pci && part.pci ? suspect.pci == part.pci : same_part(part, suspect);
}

// Such a fault may be older than the incident, and this validation would end it.
bool has_open_fault(const KnownPart& known, const OpenFaults& faults) {
  return known.missing_since && std::ranges::any_of(faults, [&](const OpenFault& each) {
           return each.progress != OpenFault::Progress::cleared && is_the_part(known, each.diagnosis.component);
         });
}

bool is_present(const Component& suspect, std::span<const KnownPart> known) {
  return std::ranges::any_of(known, [&](const KnownPart& each) { return !each.missing && is_the_part(each, suspect); });
}

// For a part that may never have been listed, because it was gone before the agent first looked.
bool suspect_is_absent(const NodeIncident& incident, std::span<const KnownPart> known,
                       std::span<const CheckResult> listed_by,
                       const std::optional<std::vector<PciAddress>>& pci_devices) {
  const Component& suspect = incident.fault.component;
  if (is_present(suspect, known)) return false;
  // After a swap or a migration, another part at another address does its work.
  const bool replaced = std::ranges::any_of(known, [&](const KnownPart& each) {
    const bool same_kind = each.part.component.kind == suspect.kind || suspect.kind != ComponentKind::gpu;
    return same_kind && !each.missing && each.part.component.pci && each.moved >= incident.opened;
  });
  if (replaced) return false;
  if (suspect.kind != ComponentKind::gpu)
    return suspect.pci && pci_devices && std::ranges::count(*pci_devices, *suspect.pci) == 0;

  const auto lists_gpus = [](const CheckResult& each) {
    return std::ranges::count(each.covers, ComponentKind::gpu) > 0;
  };
  if (std::ranges::none_of(listed_by, lists_gpus)) return false;
  // Where the fault or the list gives no address, any GPU may be the one.
  return std::ranges::none_of(known, [&](const KnownPart& each) {
    return is_gpu(each) && !each.missing && each.check != "tests" && (!suspect.pci || !each.part.component.pci);
  });
}

}  // namespace

std::vector<Component> missing_parts(const NodeRecord& node, std::span<const KnownPart> known,
                                     std::span<const CheckResult> listed_by,
                                     const std::optional<std::vector<PciAddress>>& pci_devices) {
  const NodeIncident& incident = *node.incident;
  const Component& suspect = incident.fault.component;
  std::vector<Component> missing;
  bool suspect_is_missing = false;
  for (const KnownPart& each : known) {
    if (!each.missing || !is_own_hardware(each) || std::ranges::count(listed_by, each.check, &CheckResult::name) == 0)
      continue;
    if (is_the_part(each, suspect)) {
      suspect_is_missing = true;
    } else if (each.lost_in_service || each.missing_since >= incident.opened - before_the_fault ||
               has_open_fault(each, node.faults)) {
      missing.push_back(each.part.component);
    }
  }
  if (suspect_is_missing || suspect_is_absent(incident, known, listed_by, pci_devices))
    missing.insert(missing.begin(), suspect);
  return missing;
}

std::string describe_all(std::span<const Component> parts) {
  std::vector<std::string> names;
  std::ranges::transform(parts, std::back_inserter(names), [](const Component& each) { return describe(each); });
  return printable(join(names, ", "));
}

bool is_same_fault(const Component& missing, const Component& suspect, std::span<const KnownPart> known) {
  using enum ComponentKind;
  // These faults do not say which part is at fault: a bridge, say, reports the errors of the card below it.
  if (suspect.kind == host || suspect.kind == chassis || suspect.kind == pcie) return true;
  return missing.kind == suspect.kind && !is_present(suspect, known);
}

bool needs_gpu_load(const Component& suspect, std::span<const KnownPart> known) {
  using enum ComponentKind;
  return suspect.kind == gpu || suspect.kind == nvswitch || suspect.kind == driver ||
         std::ranges::any_of(known, [&](const KnownPart& each) { return is_gpu(each) && is_the_part(each, suspect); });
}

}  // namespace gpumend
