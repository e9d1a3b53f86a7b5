#pragma once

#include "catalog/catalog.h"

namespace gpumend {

// The fault that a detector reports by asking for an action, or by naming a signature.
[[nodiscard]] Result<const Signature*> signature_asked(const Catalog& catalog, std::string_view asks);

}  // namespace gpumend
