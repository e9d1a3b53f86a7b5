#include "engine/node/node_part.h"

#include <stdexcept>

namespace gpumend {

const Repair& NodePart::open_repair() const {
  const std::optional<Repair>& repair = incident().repair;
  if (!repair) throw std::logic_error("no repair on " + name().str());
  return *repair;
}

Diagnosis NodePart::fault_named(std::string_view signature, std::string summary) const {
  const Signature& known = *catalog().find(signature);
  return {.signature = known.name, .verdict = known.verdict, .ladder = known.ladder, .summary = std::move(summary)};
}

}  // namespace gpumend
