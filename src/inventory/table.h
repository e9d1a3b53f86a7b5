#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

// Delimited text, as spreadsheets and people write it.
namespace gpumend {

// UTF-8 with no byte-order mark and no exotic spaces, from UTF-8, UTF-16 or Latin-1.
[[nodiscard]] std::string as_plain_utf8(std::string_view bytes);

struct TableRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  // trimmed
  bool garbled = false;            // a cell has a control character in it
  bool unclosed = false;           // a quote ran to the end of the text
};

// Takes rows off the front of the text. Quotes follow RFC 4180. A separator inside square brackets belongs
// to a host range, and does not end the cell.
class TableReader {
 public:
  TableReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  [[nodiscard]] bool done() const { return text_.empty(); }
  [[nodiscard]] TableRow next();

 private:
  [[nodiscard]] std::string quoted(TableRow& row);
  [[nodiscard]] std::string_view bare();

  std::string_view text_;
  char separator_;
  std::size_t line_ = 1;
};

// Gives a heading's column its name.
using ColumnNamer = std::string (*)(std::string_view heading);

struct TableHeader {
  TableReader rest;
  std::size_t line = 0;
  std::vector<std::string> columns;
};

// The first row with a column named "node", under whichever separator gives it the most columns.
[[nodiscard]] std::optional<TableHeader> find_header(std::string_view text, ColumnNamer name);

// Also a dash or "n/a", which are not to be taken for names.
[[nodiscard]] bool is_blank(const std::string& cell);

// Not empty, a comment, Markdown's rule or fence, a sum, or the header again.
[[nodiscard]] bool is_data(const TableRow& row, const std::vector<std::string>& columns, ColumnNamer name);

}  // namespace gpumend
