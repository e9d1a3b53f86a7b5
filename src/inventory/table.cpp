#include "inventory/table.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/named.h"
#include "base/text.h"

namespace gpumend {
namespace {

// "# GPUs" is no comment if the next row is as wide and has a number under it.
bool heads_a_count(const TableRow& row, TableReader rest) {
  const TableRow next = rest.next();
  return next.cells.size() == row.cells.size() && to_number<unsigned>(next.cells.front());
}

}  // namespace

Result<std::string> decode_table(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xd0\xcf\x11\xe0"))
    return fail("this is a workbook or an archive; save the table as CSV");
  if (bytes.starts_with("\x1f\x8b")) return fail("this is compressed; unpack it, or pipe it through zcat");
  return decode_text(bytes).map(plain_text);
}

std::optional<TableHeader> find_header(std::string_view text, bool (*names_nodes)(std::string_view),
                                       std::string_view separators) {
  constexpr std::size_t rows_before_header = 50;
  std::optional<TableHeader> best;
  std::ptrdiff_t most_named = 0;
  for (const char separator : separators) {
    TableReader reader(text, separator);
    std::vector<TableRow> above;
    while (above.size() < rows_before_header && !reader.done()) {
      TableRow row = reader.next();
      const auto named = std::ranges::count_if(row.cells, [](const std::string& each) { return !each.empty(); });
      // A title may be the one word "Nodes", so a later, wider row wins. A comment may say anything.
      const bool comment = row.cells.front().starts_with("# ") && !heads_a_count(row, reader);
      if (named > most_named && !comment && std::ranges::any_of(row.cells, names_nodes)) {
        most_named = named;
        best = TableHeader{reader, row.line, row.cells, above};
      }
      above.push_back(std::move(row));
    }
  }
  return best;
}

bool is_blank(const std::string& cell) {
  return cell.find_first_not_of("-:") == std::string::npos ||
         std::ranges::count(words("n/a", "(null)", "\u2013", "\u2014"), lower(cell)) > 0;
}

bool names_a_sum(const std::string& cell) {
  const std::string word = lower(cell.substr(0, cell.find_last_not_of(':') + 1));
  return std::ranges::count(words("total", "totals", "grand total", "subtotal", "sub-total", "sum"), word) > 0;
}

bool is_data(const TableRow& row, const TableHeader& header) {
  const std::string first = lower(row.cells.front());
  return !std::ranges::all_of(row.cells, is_blank) && !first.starts_with('#') && !first.starts_with("```") &&
         !names_a_sum(first) && !std::ranges::equal(row.cells, header.headings, {}, lower, lower);
}

TableRow TableReader::next() {
  constexpr std::size_t most_cells = 16'384;  // as many as a spreadsheet has
  TableRow row{.line = line_};
  do {
    while (consume(text_, " ")) {
    }
    if (separator_ == ' ' && !row.cells.empty() && (done() || text_.starts_with('\n'))) break;
    const std::size_t first_line = line_;
    std::string cell = consume(text_, "\"") ? quoted(row) : "";
    const std::string_view rest = bare();
    // A quote with text after it was meant to open a cell of a later row. Accepting it would lose the rows between.
    if (line_ != first_line && !trim(rest).empty()) row.unreadable = "a quote is not closed";
    cell += rest;
    const std::string_view text = trim(cell);
    row.garbled =
        row.garbled || std::ranges::any_of(text, [](char c) { return c >= 0 && c < ' ' && c != '\n' && c != '\t'; });
    if (row.cells.size() < most_cells) {
      row.cells.push_back(printable(text, text.size()));
    } else {
      row.unreadable = "it has more than 16384 cells";
    }
  } while (consume(text_, {&separator_, 1}));
  consume(text_, "\n");
  ++line_;
  return row;
}

std::string TableReader::quoted(TableRow& row) {
  std::string cell;
  while (true) {
    const auto end = text_.find('"');
    const std::string_view piece = text_.substr(0, end);
    cell += piece;
    line_ += static_cast<std::size_t>(std::ranges::count(piece, '\n'));
    text_.remove_prefix(piece.size());
    if (!consume(text_, "\"")) row.unreadable = "a quote is not closed";
    if (!consume(text_, "\"")) return cell;
    cell += '"';
  }
}

std::string_view TableReader::bare() {
  std::size_t end = 0;
  for (bool in_range = false; end < text_.size() && text_[end] != '\n'; ++end) {
    if (text_[end] == separator_ && !in_range) break;
    const bool digits = (text_[end] >= '0' && text_[end] <= '9') || text_[end] == '-' || text_[end] == ',';
    in_range = text_[end] == '[' || (in_range && digits);
  }
  const std::string_view cell = text_.substr(0, end);
  text_.remove_prefix(end);
  return cell;
}

}  // namespace gpumend
