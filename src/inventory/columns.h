#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/named.h"
#include "inventory/table.h"

// What an inventory's headings mean.
namespace gpumend {

enum class InventoryField : std::uint8_t {
  node,
  hall,
  rack,
  slot,
  network_switch,
  power_feed,
  driver,
  model,
  gpus,
  spare,
  partition,
  hypervisor,
  bmc,
  bmc_pin,
  provider,
  instance_id
};
constexpr auto names_of(InventoryField) {
  return words("node", "hall", "rack", "slot", "switch", "power_feed", "driver", "model", "gpus", "spare", "partition",
               "hypervisor", "bmc", "bmc_pin", "provider", "instance_id");
}

// A heading with this prefix is a label, whatever the rest of it looks like.
constexpr std::string_view label_mark = "label:";

constexpr std::size_t max_columns = 100;
constexpr std::size_t max_cell_bytes = 200;

struct InventoryColumn {
  std::string heading;  // as it was written; empty for a column that has none
  std::optional<InventoryField> field;
  // A column with a heading of the site's own is a label even where it also fills a field, so that an override can
  // go on naming it.
  std::string label;
  // The field that it may have been meant for, if no other column fills that. Its values decide.
  std::optional<InventoryField> resembles;
};

// Converts "Power Feed" to "power_feed". Labels get their names in the same way.
[[nodiscard]] std::string column_name(std::string_view heading);

// The header of an inventory's text.
[[nodiscard]] std::optional<TableHeader> find_inventory_header(std::string_view text);

// Whether the row names the nodes' column and another that is known.
[[nodiscard]] bool is_inventory_header(const TableRow& row);

// Returns one column for each heading. Headings that clash, or that look like typos, are refused.
[[nodiscard]] Result<std::vector<InventoryColumn>> read_columns(std::span<const std::string> headings);

// Refuses a value of a label that was probably meant for a field, which would otherwise keep its default unnoticed.
[[nodiscard]] Result<> check_label(const InventoryColumn& column, const std::string& value);

// Says in sentences how each column was read.
[[nodiscard]] std::vector<std::string> describe_columns(std::span<const InventoryColumn> columns);

}  // namespace gpumend
