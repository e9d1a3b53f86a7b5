#include "inventory/csv.h"

#include <algorithm>

#include "inventory/table.h"

namespace gpumend {
namespace {

constexpr std::size_t max_nodes = 200'000;
constexpr std::ptrdiff_t max_columns = 100;
constexpr std::size_t max_value_bytes = 200;
constexpr auto known_columns = words("node", "hall", "rack", "slot", "switch", "power_feed", "driver", "model", "gpus",
                                     "spare", "partition", "hypervisor", "bmc", "bmc_pin");

Result<> check_columns(const std::vector<std::string>& columns) {
  if (std::ranges::count_if(columns, [](const std::string& each) { return !each.empty(); }) > max_columns) {
    return fail("there are more than {} columns", max_columns);
  }
  for (const std::string& column : columns) {
    if (column.empty()) continue;
    if (std::ranges::count(columns, column) > 1) return fail("the column '{}' is there twice", column);
    // Any other column is a label, so a slip in one of these would silently lose a failure domain.
    for (const std::string_view known : known_columns) {
      if (column != known && std::ranges::count(columns, known) == 0 && edit_distance(column, known) == 1) {
        return fail("the column '{}' is not known; did you mean '{}'?", column, known);
      }
    }
  }
  return {};
}

bool is_formula_error(const std::string& cell) {
  return std::ranges::count(words("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"), cell) > 0;
}

// A spreadsheet may write 8 as 8.0 or 8,00.
std::string without_zero_fraction(const std::string& value) {
  const auto point = value.find_first_not_of("0123456789");
  const bool whole = point != std::string::npos && point > 0 &&
                     std::ranges::count(words(".0", ".00", ",0", ",00"), value.substr(point)) > 0;
  return whole ? value.substr(0, point) : value;
}

Result<> fill(Placement& placement, const std::string& column, const std::string& value) {
  if (value.size() > max_value_bytes) return fail("{}: longer than {} bytes", column, max_value_bytes);
  const std::map<std::string_view, std::string*> texts{
      {"hall", &placement.location.hall},    {"rack", &placement.location.rack},    {"slot", &placement.location.slot},
      {"switch", &placement.network_switch}, {"power_feed", &placement.power_feed}, {"driver", &placement.driver},
      {"model", &placement.model},           {"partition", &placement.partition}};
  if (const auto text = texts.find(column); text != texts.end()) {
    *text->second = column == "driver" ? value : without_zero_fraction(value);
  } else if (column == "gpus") {
    const auto count = to_number<std::uint16_t>(without_zero_fraction(value));
    if (!count) return fail("gpus: '{}' is not a number of GPUs", value);
    placement.gpus = *count;
  } else if (column == "spare") {
    placement.spare = std::ranges::count(words("yes", "true", "y", "x", "1"), lower(value)) > 0;
    if (!placement.spare && std::ranges::count(words("no", "false", "n", "0"), lower(value)) == 0) {
      return fail("spare: '{}' is neither yes nor no", value);
    }
  } else if (column == "hypervisor") {
    const auto host = NodeName::parse(value);
    if (!host) return fail("hypervisor: {}", host.error().message);
    placement.hypervisor = *host;
  } else if (column == "bmc") {
    std::string_view address = value;
    if (consume(address, "https://") && address.ends_with('/')) address.remove_suffix(1);
    if (!is_address(address)) return fail("bmc: '{}' is not a host name or an address", value);
    placement.bmc = address;
  } else if (column == "bmc_pin") {
    const auto pin = parse_fingerprint(value);
    if (!pin) return fail("bmc_pin: {}", pin.error().message);
    placement.bmc_pin = *pin;
  } else if (column.empty()) {
    return fail("'{}' is in a column with no heading", value);
  } else if (column != "node") {
    placement.labels[column] = value;
  }
  return {};
}

class RowReader {
 public:
  explicit RowReader(std::vector<std::string> columns) : columns_(std::move(columns)) {}

  Result<> read(const TableRow& row) {
    if (row.unclosed) return fail("a quote is not closed");
    if (const auto broken = std::ranges::find_if(row.cells, is_formula_error); broken != row.cells.end()) {
      return fail("'{}' is a spreadsheet's error, not a value", *broken);
    }
    if (!is_data(row, columns_, column_name)) return {};
    if (row.garbled) return fail("a cell has a control character in it");
    if (row.cells.size() == 1 && columns_.size() > 1) {
      return fail("'{}' is one cell, and the header has {}", printable(row.cells.front(), 60), columns_.size());
    }
    Placement placement;
    std::string hosts;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const std::string column = i < columns_.size() ? columns_[i] : "";
      if (column == "node") hosts = row.cells[i];
      if (is_blank(row.cells[i]) || column == "node") continue;
      if (auto filled = fill(placement, column, row.cells[i]).and_then([&] { return one_spelling(column, row, i); });
          !filled) {
        return filled;
      }
    }
    if (hosts.empty()) return fail("the node is missing");
    const auto nodes = expand_hosts(hosts);
    if (!nodes) return failure(nodes);
    if (inventory.size() + nodes->size() > max_nodes) return fail("there are more than {} nodes", max_nodes);
    for (const NodeName& node : *nodes) {
      placement.node = node;
      if (placement.hypervisor && !placement.bmc.empty())
        return fail("a virtual machine has no BMC; give it in the row of {}", placement.hypervisor->str());
      // A power cycle of one would hit the other.
      if (const NodeName& holder = bmcs_.try_emplace(lower(placement.bmc), node).first->second;
          !placement.bmc.empty() && holder != node)
        return fail("bmc: {} and {} cannot both have {}", holder.str(), node.str(), placement.bmc);
      const auto [known, added] = inventory.emplace(node, placement);
      if (!added && known->second != placement) return fail("{} is listed twice, differently", node.str());
    }
    return {};
  }

  Inventory inventory;

 private:
  // "Leaf-A" and "leaf-a" would otherwise be two failure domains, each half the size.
  Result<> one_spelling(const std::string& column, const TableRow& row, std::size_t index) {
    if (std::ranges::count(words("hall", "rack", "switch", "power_feed", "partition"), column) == 0) return {};
    const std::string& value = row.cells[index];
    const auto& [first, line] = spellings_.try_emplace({column, lower(value)}, value, row.line).first->second;
    if (first != value) return fail("{}: '{}' is spelt '{}' in row {}; use one spelling", column, value, first, line);
    return {};
  }

  std::vector<std::string> columns_;
  std::map<std::string, NodeName> bmcs_;
  std::map<std::pair<std::string, std::string>, std::pair<std::string, std::size_t>> spellings_;
};

}  // namespace

std::string column_name(std::string_view heading) {
  std::string name = lower(heading);
  std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
  constexpr auto nodes = words("nodes", "node_name", "nodename", "host", "hostname", "host_name");
  if (std::ranges::count(nodes, name) > 0) return "node";
  const std::map<std::string_view, std::string_view> others{
      {"data_hall", "hall"},  {"power", "power_feed"}, {"pdu", "power_feed"},       {"leaf", "switch"},
      {"bmc_address", "bmc"}, {"bmc_ip", "bmc"},       {"driver_version", "driver"}};
  if (const auto other = others.find(name); other != others.end()) return std::string(other->second);
  for (const std::string_view suffix : words("_id", "_name", "_no", "_number")) {
    const std::string stem = name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : "";
    if (std::ranges::count(words("hall", "rack", "slot", "switch"), stem) > 0) return stem;
  }
  return name;
}

Result<Inventory> parse_inventory(const TextFile& file) {
  if (file.text.starts_with("PK\x03\x04")) return fail("{}: this is a workbook; save it as CSV", file.name);
  const std::string text = as_plain_utf8(file.text);
  auto header = find_header(text, column_name);
  if (!header) return fail("{}: no row names the columns; expected one such as 'node,hall,rack,slot'", file.name);
  if (const auto sound = check_columns(header->columns); !sound) {
    return fail("{}: row {}: {}", file.name, header->line, sound.error().message);
  }
  RowReader reader(header->columns);
  while (!header->rest.done()) {
    const TableRow row = header->rest.next();
    if (const auto read = reader.read(row); !read)
      return fail("{}: row {}: {}", file.name, row.line, read.error().message);
  }
  if (reader.inventory.empty()) return fail("{}: it lists no nodes", file.name);
  return std::move(reader.inventory);
}

}  // namespace gpumend
