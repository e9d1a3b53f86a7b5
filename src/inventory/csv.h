#pragma once

#include <vector>

#include "base/text.h"
#include "model/host_list.h"
#include "model/inventory.h"

namespace gpumend {

struct InventoryTable {
  Inventory nodes;
  std::vector<std::string> notes;  // sentences: how each column was taken, and which rows were left out
};

// Reads a table as spreadsheets, NetBox and sinfo write it; docs/inventory.md lists the columns. An error names the
// row and the column.
[[nodiscard]] Result<InventoryTable> read_inventory_table(const TextFile& file);

// The same, without the notes.
[[nodiscard]] Result<Inventory> parse_inventory(const TextFile& file);

// Writes a table that `parse_inventory` can read back. BMCs and hypervisors are left out.
[[nodiscard]] std::string write_inventory(std::span<const Placement> rows);

}  // namespace gpumend
