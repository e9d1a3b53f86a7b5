#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "catalog/catalog.h"

namespace gpumend {

// Terminals and mail wrap within these.
constexpr std::size_t narrowest_wrap = 40;
constexpr std::size_t widest_wrap = 200;

// How a terminal, a mail program or fold broke the long lines of a text.
struct Wrapping {
  std::size_t width = 0;
  bool between_words = false;  // and the blank at each break was dropped
};

// Whether a line is too long for any wrap.
[[nodiscard]] bool rules_out_wrapping(std::span<const std::string> sample);

// Every text has a longest line, so a width alone proves nothing. This also wants a break in the middle of something
// that is known: a message of the catalog's, a kernel log's line, or a table's row; or breaks at column 80,
// in lines of several kinds, or before what would pass for a prefix.
[[nodiscard]] std::optional<Wrapping> find_wrapping(const Catalog& catalog, std::span<const std::string> sample);

// Puts wrapped lines together again. It can be wrong, as when a line just happened to be of the full width.
class LineJoiner {
 public:
  using Sink = std::function<void(std::string_view line, std::uint64_t number)>;

  LineJoiner(const Catalog& catalog, Wrapping wrapping) : catalog_(&catalog), wrapping_(wrapping) {}

  void feed(std::string_view piece, std::uint64_t number, const Sink& sink);
  void finish(const Sink& sink);

  [[nodiscard]] std::size_t width() const { return wrapping_.width; }

 private:
  const Catalog* catalog_;
  Wrapping wrapping_;
  std::string line_;
  std::string last_piece_;
  std::uint64_t number_ = 0;  // of the first piece; 0 if no line is held
};

}  // namespace gpumend
