// A log line often names a part by its address alone. The agent's checks know the serial number of what is there.

#include "engine/node/node_step.h"

namespace gpumend {

bool Lifecycle::add_serial(Component& part) const {
  if (!part.serial.empty() || (!part.pci && part.name.empty())) return false;
  for (const KnownPart& each : health().parts) {
    const Component& known = each.part.component;
    const bool same_place = part.pci && known.pci
                                ? part.pci == known.pci
                                : part.kind == known.kind && !part.name.empty() && part.name == known.name;
    const bool is_another = !part.uuid.empty() && !known.uuid.empty() && part.uuid != known.uuid;
    if (known.serial.empty() || !same_place || is_another) continue;
    part.serial = known.serial;
    return true;
  }
  return false;
}

// For a fault that was reported before the list of parts.
void Lifecycle::add_serials() {
  for (Signal& signal : node_.signals) add_serial(signal.component);
  for (OpenFault& fault : node_.faults) {
    if (fault.boot == node_.log.boot) add_serial(fault.diagnosis.component);
  }
  if (!node_.incident || incident().fault_boot != node_.log.boot) return;
  add_serial_to_fault();
}

void Lifecycle::add_serial_to_fault() {
  Diagnosis& fault = incident().fault;
  if (!add_serial(fault.component)) return;
  log(HistoryKind::diagnosis, fmt::format("The part at fault has the serial number {}: {} [{}]", fault.component.serial,
                                          fault.summary, fault.signature));
}

}  // namespace gpumend
