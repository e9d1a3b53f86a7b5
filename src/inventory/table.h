#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/encoding.h"
#include "base/result.h"

// Delimited text, as spreadsheets and people write it.
namespace gpumend {

// A saved table's bytes as plain UTF-8. A workbook, an archive or another encoding is refused, with what to do.
[[nodiscard]] Result<std::string> decode_table(std::string_view bytes);

struct TableRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  // trimmed
  bool garbled = false;            // a cell has a control character in it
  std::string_view unreadable;     // why its cells cannot be told apart; empty if they can
};

// Takes rows off the front of the text. Quotes follow RFC 4180. A separator inside square brackets belongs
// to a host range, and does not end the cell. Where the separator is a space, several count as one.
class TableReader {
 public:
  TableReader(std::string_view text, char separator) : text_(text), separator_(separator) {}

  [[nodiscard]] bool done() const { return text_.empty(); }
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] TableRow next();

 private:
  [[nodiscard]] std::string quoted(TableRow& row);
  [[nodiscard]] std::string_view bare();

  std::string_view text_;
  char separator_;
  std::size_t line_ = 1;
};

struct TableHeader {
  TableReader rest;
  std::size_t line = 0;
  std::vector<std::string> headings;
  std::vector<TableRow> above;
};

// The first row with a heading that `names_nodes`, under whichever separator gives it the most columns.
[[nodiscard]] std::optional<TableHeader> find_header(std::string_view text, bool (*names_nodes)(std::string_view),
                                                     std::string_view separators = ",;\t|");

// A dash, "n/a" and Slurm's "(null)" count as blank too, so that they are not taken for names.
[[nodiscard]] bool is_blank(const std::string& cell);

// "Total", or another word that opens a row of sums.
[[nodiscard]] bool names_a_sum(const std::string& cell);

// Whether the row holds data. Empty rows, comments, Markdown's rules and fences, sums and repeated headers do not.
[[nodiscard]] bool is_data(const TableRow& row, const TableHeader& header);

}  // namespace gpumend
