#pragma once

#include "catalog/catalog.h"

namespace gpumend {

// The fault that a detector reports by asking for an action, or by naming a signature.
[[nodiscard]] Result<const Signature*> signature_asked(const Catalog& catalog, std::string_view asks);

// Whether nothing but detectors' requests speaks for it.
[[nodiscard]] bool comes_from_detectors(const Diagnosis& fault);

}  // namespace gpumend
