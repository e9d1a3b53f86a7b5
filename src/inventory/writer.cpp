#include <set>

#include "inventory/csv.h"

namespace gpumend {
namespace {

std::string line_of(const std::vector<std::string>& cells) {
  std::string line;
  for (const std::string& cell : cells) {
    line += line.empty() ? "\"" : ",\"";
    for (const char c : cell) line.append(c == '"' ? 2 : 1, c);
    line += '"';
  }
  return line + "\n";
}

}  // namespace

std::string write_inventory(std::span<const Placement> rows) {
  std::set<std::string> labels;
  for (const Placement& row : rows) {
    for (const auto& [name, value] : row.labels) labels.insert(name);
  }
  std::vector<std::string> cells{"node",   "hall",  "rack", "slot",  "switch",   "power_feed",
                                 "driver", "model", "gpus", "spare", "partition"};
  cells.insert(cells.end(), labels.begin(), labels.end());
  std::string text = line_of(cells);
  for (const Placement& row : rows) {
    cells = {row.node.str(),           row.location.hall,        row.location.rack, row.location.slot,
             row.network_switch,       row.power_feed,           row.driver,        row.model,
             std::to_string(row.gpus), row.spare ? "yes" : "no", row.partition};
    for (const std::string& name : labels) cells.push_back(row.labels.contains(name) ? row.labels.at(name) : "");
    text += line_of(cells);
  }
  return text;
}

}  // namespace gpumend
