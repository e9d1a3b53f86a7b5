#include "inventory/csv.h"

#include <algorithm>

#include "inventory/cells.h"
#include "inventory/checks.h"

namespace gpumend {
namespace {

bool is_formula_error(const std::string& cell) {
  return std::ranges::count(words("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"), cell) > 0;
}

// A row whose host list has not been expanded.
struct HostRow {
  std::size_t line = 0;
  std::string hosts;
  Placement placement;
};

// The numbers of some rows, for a note.
class RowList {
 public:
  void add(std::size_t line) {
    constexpr std::size_t rows_named = 10;
    if (++count_ <= rows_named) named_.push_back(line);
  }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::string text() const {
    return fmt::format("{}{}", fmt::join(named_, ", "),
                       count_ > named_.size() ? fmt::format(" and {} more", count_ - named_.size()) : "");
  }

 private:
  std::vector<std::size_t> named_;
  std::size_t count_ = 0;
};

// Returns "gpu" for both "gpu01" and "gpu[01-08]". The result is empty for a name with no number.
std::string_view family_of(std::string_view hosts) {
  const auto number = hosts.find_first_of("[0123456789");
  return number == std::string_view::npos ? "" : hosts.substr(0, number);
}

// A spreadsheet saves a merged cell as a value in its first row and nothing in the others.
class MergedCells {
 public:
  // A cell is `needed` if the row has a value that means nothing without it, as a slot without a rack.
  void add(const std::string& cell, const HostRow& row, std::size_t hosts, bool needed) {
    if (!cell.empty()) {
      repeats_ = repeats_ || (cell == above_ && !run_started_);
      shared_ = shared_ || hosts > 1;
      above_ = is_blank(cell) ? "" : cell;
      family_above_ = family_of(row.hosts);
      run_started_ = false;
      return;
    }
    if (above_.empty()) return;
    if (first_empty_ == 0) first_empty_ = row.line;
    // A spare or a login node may well lack what the GPU nodes above it have.
    if (!needed && (row.placement.spare || row.placement.gpus == 0 || family_of(row.hosts) != family_above_)) return;
    if (first_suspect_ == 0) first_suspect_ = row.line;
    ++suspects_;
    needed_ = needed_ || needed;
    if (!std::exchange(run_started_, true)) ++runs_;
  }

  // The first row that could be under a merged cell, or 0.
  [[nodiscard]] std::size_t possible() const { return repeats_ ? 0 : first_empty_; }

  // The first row that seems to be under a merged cell, or 0. Some gaps are normal: only some nodes may have a label,
  // and the last nodes may have no partition, or no rack where a host list has one.
  [[nodiscard]] std::size_t suspect(std::optional<InventoryField> field) const {
    if (!field || field == InventoryField::model || field == InventoryField::driver) return 0;
    const bool often = runs_ > 1 || (suspects_ > 1 && !shared_ && field != InventoryField::partition);
    return !repeats_ && (needed_ || often) ? first_suspect_ : 0;
  }

 private:
  std::string above_;
  std::string family_above_;
  std::size_t first_empty_ = 0;
  std::size_t first_suspect_ = 0;
  std::size_t suspects_ = 0;
  std::size_t runs_ = 0;
  bool run_started_ = false;
  bool needed_ = false;
  bool shared_ = false;   // a value was given to a host list
  bool repeats_ = false;  // so the cells are filled in row by row
};

// Reads every row, and checks the limits, before it expands any.
class InventoryReader {
 public:
  InventoryReader(TableHeader header, std::vector<InventoryColumn> columns)
      : header_(std::move(header)), columns_(std::move(columns)) {}

  Result<InventoryTable> read() {
    for (const TableRow& row : header_.above) {
      if (is_inventory_header(row) && !row.cells.front().starts_with("# ")) return blame(header_.line, another_table);
      leave_out(row);
    }
    while (!header_.rest.done()) {
      const TableRow row = header_.rest.next();
      if (const auto taken = take(row); !taken) return blame(row.line, taken.error().message);
    }
    if (rows_.empty()) return fail("it lists no nodes");
    for (const auto& [index, cells] : merged_) {
      if (const std::size_t line = cells.suspect(columns_[index].field); line > 0) {
        return blame(line, fmt::format("the column '{}' is empty here, as it would be under a merged cell. Give each "
                                       "row its own value, or '-' for none",
                                       columns_[index].heading));
      }
    }
    InventoryTable table{.notes = describe_columns(columns_)};
    InventoryConsistency consistency;
    for (HostRow& row : rows_) {
      if (const auto added = expand(std::exchange(row, {row.line}), consistency, table.nodes); !added)
        return blame(row.line, added.error().message);
    }
    add_notes(table.notes);
    return table;
  }

 private:
  static constexpr std::string_view another_table =
      "a second table starts here, with other columns; make one table of them, or import each by itself";

  static tl::unexpected<Error> blame(std::size_t line, std::string_view why) { return fail("row {}: {}", line, why); }

  void leave_out(const TableRow& row) {
    if (!std::ranges::all_of(row.cells, is_blank)) left_out_.add(row.line);
  }

  void add_notes(std::vector<std::string>& notes) const {
    if (!without_gpus_.empty()) {
      notes.push_back(
          fmt::format("Rows that give no number of GPUs, so that each of their nodes is taken to have {}: {}.",
                      Placement().gpus, without_gpus_.text()));
    }
    std::vector<std::string> gaps;
    for (const auto& [index, cells] : merged_) {
      if (cells.possible() > 0)
        gaps.push_back(fmt::format("'{}' in row {}", columns_[index].heading, cells.possible()));
    }
    if (!gaps.empty()) {
      notes.push_back(
          fmt::format("Empty cells do not take the value above them, as with {}. If these were merged cells, give each "
                      "row its own value.",
                      join(gaps, ", ")));
    }
    if (!left_out_.empty())
      notes.push_back(fmt::format("Rows left out as titles, comments or sums: {}.", left_out_.text()));
  }

  // None if the table has no such column.
  [[nodiscard]] std::optional<std::string> cell_of(const TableRow& row, InventoryField field) const {
    const auto column = std::ranges::find(columns_, std::optional(field), &InventoryColumn::field);
    if (column == columns_.end()) return std::nullopt;
    const auto index = static_cast<std::size_t>(column - columns_.begin());
    return index < row.cells.size() ? row.cells[index] : "";
  }

  // sinfo gives a partition with no nodes a row too.
  [[nodiscard]] bool counts_no_nodes(const TableRow& row) const {
    const auto count = std::ranges::find(columns_, "NODES", &InventoryColumn::heading);
    const auto index = static_cast<std::size_t>(count - columns_.begin());
    return count != columns_.end() && !count->field && index < row.cells.size() && row.cells[index] == "0";
  }

  Result<> take(const TableRow& row) {
    if (!row.unreadable.empty()) return fail("{}", row.unreadable);
    if (const auto broken = std::ranges::find_if(row.cells, is_formula_error); broken != row.cells.end())
      return fail("'{}' is a spreadsheet's error, not a value", *broken);
    if (!is_data(row, header_) || counts_no_nodes(row) ||
        names_a_sum(cell_of(row, InventoryField::node).value_or(""))) {
      leave_out(row);
      return {};
    }
    if (row.garbled) return fail("a cell has a control character in it");
    if (row.cells.size() == 1 && columns_.size() > 1)
      return fail("'{}' is one cell, and the header has {}", printable(row.cells.front(), 60), columns_.size());
    if (header_.rest.separator() == ' ' && row.cells.size() != columns_.size()) {
      return fail("it has {} and the header has {}; have sinfo put '|' between its columns",
                  counted(row.cells.size(), "word"), columns_.size());
    }
    HostRow read{row.line};
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (is_blank(row.cells[i])) continue;
      if (i >= columns_.size() || columns_[i].heading.empty())
        return fail("'{}' is in a column with no heading", printable(row.cells[i], 60));
      if (auto filled = fill(read, columns_[i], row.cells[i]); !filled) return filled;
    }
    if (read.hosts.empty()) return fail("the node is missing");
    if (column_name(read.hosts) == "node" && is_inventory_header(row)) return fail("{}", another_table);
    const auto hosts = measure_hosts(read.hosts);
    if (!hosts) return failure(hosts);
    if (auto fits = size_.add(read.placement, *hosts); !fits) return fits;
    watch_for_merged_cells(row, read, hosts->hosts);
    if (const auto gpus = cell_of(row, InventoryField::gpus); gpus && !counts_gpus(*gpus)) without_gpus_.add(row.line);
    rows_.push_back(std::move(read));
    return {};
  }

  Result<> fill(HostRow& row, const InventoryColumn& column, const std::string& value) const {
    if (column.field == InventoryField::node) {
      row.hosts = value;
      return check_node_column(column, value);
    }
    if (value.size() > max_cell_bytes) return fail("{}: longer than {} bytes", column.heading, max_cell_bytes);
    if (!column.label.empty()) row.placement.labels[column.label] = value;
    if (!column.field) return check_label(column, value);
    const auto filled = fill_field(row.placement, *column.field, value);
    return filled ? filled : fail("{}: {}", column.heading, filled.error().message);
  }

  // A number is a node's name only where nothing suggests a count or an index.
  [[nodiscard]] Result<> check_node_column(const InventoryColumn& column, const std::string& value) const {
    if (!std::ranges::all_of(value, is_digit)) return {};
    const auto may_have_names = [](const InventoryColumn& each) {
      return each.label == "name" || each.label == "nodelist";
    };
    const bool may_count = squeezed(column.heading) == "nodes" || squeezed(column.heading) == "hosts";
    if (!may_count && std::ranges::none_of(columns_, may_have_names)) return {};
    return fail("the column '{}' has the number {}, and not a node's name; head only the column with the names 'node'",
                column.heading, printable(value, 20));
  }

  void watch_for_merged_cells(const TableRow& row, const HostRow& read, std::size_t hosts) {
    using enum InventoryField;
    const Placement& placement = read.placement;
    if (placement.hypervisor) return;  // a virtual machine is where its host is
    for (std::size_t i = 0; i < std::min(row.cells.size(), columns_.size()); ++i) {
      const auto field = columns_[i].field;
      if (field == node || field == slot || field == spare || field == hypervisor || field == bmc || field == bmc_pin ||
          field == provider || field == instance_id)
        continue;
      // Below the default value, an empty cell means the same whether or not it was merged. And the nodes that follow a
      // switch's 0 do have GPUs.
      const bool harmless =
          field == gpus && !row.cells[i].empty() && (placement.gpus == 0 || placement.gpus == Placement().gpus);
      const bool needed =
          (field == hall && !placement.location.rack.empty()) || (field == rack && !placement.location.slot.empty());
      merged_[i].add(harmless ? "-" : row.cells[i], read, hosts, needed);
    }
  }

  // The first column in which two rows for one node differ.
  [[nodiscard]] std::string difference(const Placement& one, const Placement& other) const {
    const auto cell = [](const Placement& row, const InventoryColumn& column) {
      if (column.field) return field_text(row, *column.field);
      return row.labels.contains(column.label) ? row.labels.at(column.label) : "";
    };
    for (const bool of_fields : {true, false}) {
      for (const InventoryColumn& column : columns_) {
        if (column.field.has_value() == of_fields && cell(one, column) != cell(other, column))
          return fmt::format(", with '{}' and '{}' in the column '{}'", cell(one, column), cell(other, column),
                             column.heading);
      }
    }
    return ", differently";
  }

  Result<> expand(HostRow row, InventoryConsistency& consistency, Inventory& inventory) const {
    const auto nodes = expand_hosts(row.hosts);
    if (!nodes) return failure(nodes);
    for (const NodeName& node : *nodes) {
      row.placement.node = node;
      const auto [known, added] = inventory.try_emplace(node, row.placement);
      if (!added && known->second != row.placement)
        return fail("{} is listed twice{}; keep the row that should hold", node.str(),
                    difference(known->second, row.placement));
      if (auto agrees = added ? consistency.add(known->second) : Result<>(); !agrees) return agrees;
    }
    return {};
  }

  TableHeader header_;
  std::vector<InventoryColumn> columns_;
  std::vector<HostRow> rows_;
  InventorySize size_;
  std::map<std::size_t, MergedCells> merged_;  // by the column's index
  RowList left_out_;
  RowList without_gpus_;
};

Result<InventoryTable> read_inventory_text(std::string_view text) {
  if (trim(text).empty()) return fail("it is empty");
  auto header = find_inventory_header(text);
  if (!header) return fail("no row names the columns; expected one such as 'node,hall,rack,slot'");
  auto columns = read_columns(header->headings);
  if (!columns) return fail("row {}: {}", header->line, columns.error().message);
  return InventoryReader(std::move(*header), std::move(*columns)).read();
}

}  // namespace

Result<InventoryTable> read_inventory_table(const TextFile& file) {
  auto table = decode_table(file.text).and_then(read_inventory_text);
  if (!table) return fail("{}: {}", file.name, table.error().message);
  return table;
}

Result<Inventory> parse_inventory(const TextFile& file) {
  return read_inventory_table(file).map([](InventoryTable table) { return std::move(table.nodes); });
}

}  // namespace gpumend
