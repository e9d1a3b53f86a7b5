#include "inventory/table.h"

#include <algorithm>

#include "model/named.h"
#include "model/text.h"

namespace gpumend {
namespace {

void append_utf8(std::string& out, char32_t c) {
  const auto byte = [&](char32_t bits) { out += static_cast<char>(bits); };
  if (c < 0x80) return byte(c);
  if (c < 0x800) {
    byte(0xc0U | c >> 6U);
  } else {
    byte(0xe0U | c >> 12U);
    byte(0x80U | (c >> 6U & 0x3fU));
  }
  byte(0x80U | (c & 0x3fU));
}

std::string decoded(std::string_view bytes) {
  const bool little = consume(bytes, "\xff\xfe") || (bytes.size() > 1 && bytes[0] != '\0' && bytes[1] == '\0');
  const bool big = !little && (consume(bytes, "\xfe\xff") || (bytes.size() > 1 && bytes[0] == '\0'));
  if (!little && !big && is_utf8(bytes)) return std::string(bytes);
  const auto at = [&](std::size_t i) { return static_cast<char32_t>(static_cast<unsigned char>(bytes[i])); };
  std::string out;
  if (little || big) {
    for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
      append_utf8(out, little ? at(i) | at(i + 1) << 8U : at(i) << 8U | at(i + 1));
    }
  } else {
    for (std::size_t i = 0; i < bytes.size(); ++i) append_utf8(out, at(i));
  }
  return out;
}

}  // namespace

std::string as_plain_utf8(std::string_view bytes) {
  const std::string text = decoded(bytes);
  std::string out;
  for (std::string_view rest = text; !rest.empty();) {
    if (consume(rest, "\ufeff") || consume(rest, "\u200b") || consume(rest, "\x1a")) continue;
    if (consume(rest, "\u00a0") || consume(rest, "\u202f")) {
      out += ' ';
    } else if (consume(rest, "\r\n") || consume(rest, "\r")) {
      out += '\n';
    } else {
      out += rest.front();
      rest.remove_prefix(1);
    }
  }
  return out;
}

std::optional<TableHeader> find_header(std::string_view text, ColumnNamer name) {
  constexpr std::size_t rows_before_header = 50;
  std::optional<TableHeader> best;
  std::ptrdiff_t most_named = 0;
  for (const char separator : {',', ';', '\t', '|'}) {
    TableReader reader(text, separator);
    for (std::size_t count = 0; count < rows_before_header && !reader.done(); ++count) {
      TableRow row = reader.next();
      std::ranges::transform(row.cells, row.cells.begin(), name);
      const auto named = std::ranges::count_if(row.cells, [](const std::string& each) { return !each.empty(); });
      // A title may be the one word "Nodes", so a later, wider row wins.
      if (std::ranges::count(row.cells, "node") > 0 && named > most_named) {
        most_named = named;
        best = TableHeader{reader, row.line, std::move(row.cells)};
      }
    }
  }
  return best;
}

bool is_blank(const std::string& cell) {
  return cell.find_first_not_of("-:") == std::string::npos || lower(cell) == "n/a";
}

bool is_data(const TableRow& row, const std::vector<std::string>& columns, ColumnNamer name) {
  const std::string first = lower(row.cells.front());
  return !std::ranges::all_of(row.cells, is_blank) && !first.starts_with('#') && !first.starts_with("```") &&
         std::ranges::count(words("total", "total:", "totals", "grand total"), first) == 0 &&
         !std::ranges::equal(row.cells, columns, {}, name);
}

TableRow TableReader::next() {
  TableRow row{.line = line_};
  do {
    while (consume(text_, " ")) {
    }
    std::string cell = consume(text_, "\"") ? quoted(row) : "";
    cell += bare();
    const std::string_view text = trim(cell);
    row.garbled =
        row.garbled || std::ranges::any_of(text, [](char c) { return c >= 0 && c < ' ' && c != '\n' && c != '\t'; });
    row.cells.push_back(printable(text, 100'000));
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
    row.unclosed = !consume(text_, "\"");
    if (row.unclosed || !consume(text_, "\"")) return cell;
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
