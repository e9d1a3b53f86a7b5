#include "model/reading.h"

namespace gpumend {

std::optional<double> Reading::value(Measure measure) const {
  const auto found = facts.find(measure);
  return found == facts.end() ? std::nullopt : std::optional(found->second.value);
}

void Reading::update(Measure measure, Fact fact) {
  const auto known = facts.find(measure);
  if (known != facts.end()) {
    // Lines that name no part, as grep leaves them, are of several parts rather than of several moments.
    const bool anonymous = !part.pci && part.name.empty() && part.uuid.empty();
    if ((measure <= Measure::sram_threshold_exceeded || anonymous) && known->second.value > fact.value) return;
    fact.first = known->second.first;
  }
  facts[measure] = std::move(fact);
}

void Reading::update(const Reading& later) {
  complete(part, later.part);
  // lspci has no UUIDs, and often only a number for a name.
  if (model.empty() || (!later.model.empty() && !later.part.uuid.empty())) model = later.model;
  if (!later.firmware.empty()) firmware = later.firmware;
  for (const auto& [measure, fact] : later.facts) update(measure, fact);
}

bool may_be_same(const Component& a, const Component& b) {
  if (a.kind != b.kind) return false;
  const bool both_uuids = !a.uuid.empty() && !b.uuid.empty();
  if (both_uuids && a.uuid != b.uuid) return false;
  if (!a.serial.empty() && !b.serial.empty() && a.serial != b.serial) return false;
  if (a.pci && b.pci) return a.pci == b.pci;
  if (!a.name.empty() && !b.name.empty()) return a.name == b.name;
  return both_uuids || (a.name == b.name && a.pci == b.pci && a.uuid == b.uuid);
}

void complete(Component& part, const Component& from) {
  if (!part.pci) part.pci = from.pci;
  for (const auto field : {&Component::uuid, &Component::serial, &Component::name}) {
    if ((part.*field).empty()) part.*field = from.*field;
  }
}

}  // namespace gpumend
