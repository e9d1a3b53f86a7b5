#include <set>

#include "inventory/cells.h"
#include "inventory/csv.h"

namespace gpumend {
namespace {

// An empty cell could be taken for one under a merged cell.
std::string line_of(const std::vector<std::string>& cells) {
  std::string line;
  for (const std::string& cell : cells) {
    line += line.empty() ? "\"" : ",\"";
    for (const char c : cell.empty() ? "-" : cell) line.append(c == '"' ? 2 : 1, c);
    line += '"';
  }
  return line + "\n";
}

}  // namespace

std::string write_inventory(std::span<const Placement> rows) {
  using enum InventoryField;
  constexpr std::array fields{node,   hall,  rack, slot,  network_switch, power_feed,
                              driver, model, gpus, spare, partition};
  std::set<std::string> labels;
  for (const Placement& row : rows) {
    for (const auto& [name, value] : row.labels) labels.insert(name);
  }
  std::vector<std::string> cells;
  cells.reserve(fields.size() + labels.size());
  for (const InventoryField field : fields) cells.emplace_back(name_of(field));
  for (const std::string& name : labels) cells.push_back(std::string(label_mark) + name);
  std::string text = line_of(cells);
  for (const Placement& row : rows) {
    cells.clear();
    for (const InventoryField field : fields) cells.push_back(field_text(row, field));
    for (const std::string& name : labels) cells.push_back(row.labels.contains(name) ? row.labels.at(name) : "");
    text += line_of(cells);
  }
  return text;
}

}  // namespace gpumend
