#pragma once

#include <vector>

#include "model/inventory.h"
#include "model/text.h"

namespace gpumend {

// Reads a table as spreadsheets save it; docs/inventory.md lists the columns. An error names the row.
[[nodiscard]] Result<Inventory> parse_inventory(const TextFile& file);

// A table that `parse_inventory` reads back, but for how machines are reached: no BMCs and no hypervisors.
[[nodiscard]] std::string write_inventory(std::span<const Placement> rows);

// "Power Feed" as "power_feed". A label is named so too.
[[nodiscard]] std::string column_name(std::string_view heading);

// Slurm's host lists: "gpu[01-04,7],login1".
[[nodiscard]] Result<std::vector<NodeName>> expand_hosts(std::string_view list);

// Such lists, one to a line.
[[nodiscard]] Result<std::vector<NodeName>> expand_host_lines(std::string_view lines);

}  // namespace gpumend
