#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "catalog/catalog.h"
#include "detect/evidence/line.h"

namespace gpumend {

// Terminals and mail programs wrap lines between these widths.
constexpr std::size_t narrowest_wrap = 40;
constexpr std::size_t widest_wrap = 200;

// How a terminal, a mail program or fold broke the long lines of a text.
struct Wrapping {
  std::size_t width = 0;
  bool between_words = false;  // and the blank at each break was dropped
  // The numbers that look like srun's labels only because a break fell before them, as in "Error\n802: system".
  std::set<unsigned> false_tasks;
};

// Whether a line is too long for any wrap.
[[nodiscard]] bool rules_out_wrapping(std::span<const std::string> sample);

// Finds out whether the lines were wrapped. Every text has a longest line, so a width alone proves nothing. Proof is a
// break in the middle of something known, such as a message of the catalog, a kernel line or a table's row. So are
// breaks at column 80, breaks at one width in lines of several kinds, and a break before what would pass for a label.
[[nodiscard]] std::optional<Wrapping> find_wrapping(const Catalog& catalog, std::span<const std::string> sample);

// Puts wrapped lines together again. It can be wrong, as when a line just happened to be of the full width.
class LineJoiner {
 public:
  LineJoiner(const Catalog& catalog, Wrapping wrapping) : catalog_(&catalog), wrapping_(std::move(wrapping)) {}

  // If `piece` starts a new line, returns the line before it, which is now whole. That is valid until the next call.
  [[nodiscard]] std::optional<Line> feed(const Line& piece);
  // Returns the line that is still held, if there is one.
  [[nodiscard]] std::optional<Line> finish();

  [[nodiscard]] std::size_t width() const { return wrapping_.width; }

 private:
  const Catalog* catalog_;
  Wrapping wrapping_;
  std::string line_;      // the pieces so far
  std::string finished_;  // the line that was returned last
  std::string last_piece_;
  std::uint64_t number_ = 0;  // of the first piece; 0 if no line is held
};

}  // namespace gpumend
