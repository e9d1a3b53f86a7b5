#pragma once

#include "inventory/columns.h"
#include "model/inventory.h"

// Internal to the reading of inventories.
namespace gpumend {

// Puts the value of a cell that is not blank into any field but the node's name.
[[nodiscard]] Result<> fill_field(Placement& placement, InventoryField field, const std::string& value);

// The field as a cell would give it.
[[nodiscard]] std::string field_text(const Placement& placement, InventoryField field);

// Whether a cell that `fill_field` accepts for `gpus` gives their number. If not, the node keeps the default.
[[nodiscard]] bool counts_gpus(const std::string& value);

}  // namespace gpumend
