// A trace's table to its rows.

#include "inventory/table.h"

#include <algorithm>

#include "simulation/replay/notes.h"
#include "simulation/replay/sheet.h"

namespace gpumend::replay {
namespace {

using Cell = std::string Sheet::Row::*;

struct Column {
  Cell cell;
  std::vector<std::string_view> headings;  // the likeliest first
};

const std::vector<Column>& columns() {
  using Row = Sheet::Row;
  static const std::vector<Column> all{
      {&Row::node, {"node"}},
      {&Row::start,
       {"start", "startdate", "starttime", "timestart", "started", "startedat", "faultstart", "eventtime", "begin",
        "began", "opened", "from", "timestamp", "datetime", "date", "day", "time"}},
      {&Row::end,
       {"end", "enddate", "endtime", "timeend", "ended", "endedat", "faultend", "closed", "resolved", "resolvedat",
        "until", "to"}},
      {&Row::open, {"open", "openfor", "duration", "downtime", ""}},
      {&Row::event, {"eventtype", "event"}},
      {&Row::group, {"class", "faultclass", "faulttypeclass"}},
      {&Row::fault,
       {"signature", "fault", "faulttypedesc", "desc", "description", "faultdescription", "faulttype", "error", "cause",
        "reason", "type"}},
      {&Row::cure, {"cure"}}};
  return all;
}

std::string name_column(std::string_view heading) {
  std::string name = squeezed(heading);
  const auto nodes = words("nodes", "nodeid", "nodename", "host", "hostname", "server", "machine");
  return std::ranges::count(nodes, name) > 0 ? "node" : name;
}

// Takes the unit off "openhours". "startutc" has none, and is the same column as "start".
std::optional<Duration> cut_unit(std::string& name) {
  const std::array<std::pair<std::string_view, Duration>, 7> units{{{"days", 24h},
                                                                    {"hours", 1h},
                                                                    {"hrs", 1h},
                                                                    {"minutes", 1min},
                                                                    {"milliseconds", 1ms},
                                                                    {"seconds", 1s},
                                                                    {"utc", {}}}};
  for (const auto& [word, size] : units) {
    if (!name.ends_with(word)) continue;
    name.resize(name.size() - word.size());
    return size == Duration{} ? std::nullopt : std::optional(size);
  }
  return std::nullopt;
}

// Which cell each column fills, if any. Two that fill one are a date and its time.
Result<std::vector<Cell>> lay_out(const std::vector<std::string>& headings, Sheet& sheet) {
  std::vector<std::string> names = headings;
  std::vector<std::optional<Duration>> units;
  for (std::string& name : names) {
    if (!name.empty() && std::ranges::count(headings, name) > 1) return fail("the column '{}' is there twice", name);
    units.push_back(cut_unit(name));
    if (name.empty() && !units.back()) name = "-";
  }
  const auto index_of = [&](std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  };
  std::vector<Cell> cells(names.size());
  for (const Column& column : columns()) {
    const auto heading =
        std::ranges::find_if(column.headings, [&](std::string_view each) { return index_of(each) < names.size(); });
    if (heading == column.headings.end()) continue;
    const std::size_t index = index_of(*heading);
    cells[index] = column.cell;
    if (column.cell == &Sheet::Row::start) sheet.time_unit = units[index];
    if (column.cell == &Sheet::Row::open) sheet.open_unit = units[index];
    if (column.cell == &Sheet::Row::end && units[index] && units[index] != sheet.time_unit)
      return fail("the column '{}' has another unit than the start", printable(headings[index], 60));
    if (!heading->ends_with("date")) continue;
    const std::size_t time = index_of(fmt::format("{}time", heading->substr(0, heading->rfind("date"))));
    if (time < names.size()) cells[time] = column.cell;
  }
  for (const auto& [cell, name] : {std::pair{&Sheet::Row::start, "start"}, {&Sheet::Row::fault, "fault"}}) {
    if (std::ranges::count(cells, cell) == 0)
      return fail("there is no column '{}'; expected columns such as 'node,start,end,fault'", name);
  }
  sheet.of_events = std::ranges::count(cells, &Sheet::Row::event) > 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const bool superseded = sheet.of_events && (cells[i] == &Sheet::Row::end || cells[i] == &Sheet::Row::open);
    if ((cells[i] == nullptr || superseded) && !headings[i].empty())
      sheet.notes.push_back(fmt::format("The column '{}' is not used", printable(headings[i], 60)));
  }
  return cells;
}

Result<Sheet::Row> fill_row(const TableRow& given, const std::vector<Cell>& cells) {
  if (!given.unreadable.empty()) return fail("{}", given.unreadable);
  if (given.garbled) return fail("a cell has a control character in it");
  Sheet::Row row{.number = given.line};
  for (std::size_t i = 0; i < given.cells.size(); ++i) {
    if (is_blank(given.cells[i])) continue;
    if (i >= cells.size()) return fail("it has more cells than the header; a cell with a separator in it needs quotes");
    // Slurm's word for an event that has not ended.
    if (cells[i] == nullptr || (cells[i] == &Sheet::Row::end && given.cells[i] == "Unknown")) continue;
    std::string& cell = row.*cells[i];
    cell += (cell.empty() ? "" : " ") + given.cells[i];
  }
  return row;
}

}  // namespace

Result<Sheet> read_table(std::string_view text) {
  auto header = find_header(text, [](std::string_view heading) { return name_column(heading) == "node"; });
  if (!header) return fail("no row names the columns; expected one such as 'node,start,end,fault'");
  Sheet sheet;
  std::vector<std::string> names;
  std::ranges::transform(header->headings, std::back_inserter(names), name_column);
  const auto cells = lay_out(names, sheet);
  if (!cells) return fail("row {}: {}", header->line, cells.error().message);
  std::vector<std::size_t> skipped;
  for (const TableRow& above : header->above) {
    if (!std::ranges::all_of(above.cells, is_blank)) skipped.push_back(above.line);
  }
  while (!header->rest.done()) {
    const TableRow given = header->rest.next();
    if (!given.unreadable.empty() || is_data(given, *header)) {
      auto row = fill_row(given, *cells);
      if (!row) return fail("row {}: {}", given.line, row.error().message);
      sheet.rows.push_back(std::move(*row));
    } else if (!std::ranges::all_of(given.cells, is_blank)) {
      skipped.push_back(given.line);
    }
  }
  Notes notes("row");
  for (const std::size_t row : skipped) notes.add("A title, a comment or a sum is left out", row);
  std::ranges::move(notes.lines(), std::back_inserter(sheet.notes));
  return sheet;
}

}  // namespace gpumend::replay
