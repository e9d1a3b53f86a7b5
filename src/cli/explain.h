#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace gpumend {

// `subject` is "79", "xid 79", "SXid 20034" or a signature, in one word or two. With none, it lists the
// signatures. Returns the exit code.
[[nodiscard]] int explain(const Catalog& catalog, const std::vector<std::string>& subject, bool json);

}  // namespace gpumend
