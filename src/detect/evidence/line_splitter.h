#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/encoding.h"
#include "detect/evidence/line.h"

namespace gpumend {

// The kernel's own records are at most 8 KiB.
constexpr std::size_t max_line_bytes = 65536;
// JSON and XML may come on one line, so they have a higher limit.
constexpr std::size_t max_document_bytes = 8U << 20U;

// Removes a terminal's control sequences and NUL padding, and replaces no-break spaces with plain ones.
[[nodiscard]] std::string without_decoration(std::string_view line);

// Cuts a stream of bytes into lines, in constant memory. It takes LF, CRLF and CR as line ends, decodes
// as `LogDecoder` does, and removes decoration.
//
//   splitter.feed(bytes);
//   while (const auto line = splitter.next()) ...
class LineSplitter {
 public:
  // `bytes` must stay valid until `next` has returned nothing. Do not feed more before then.
  void feed(std::string_view bytes);
  // Takes the place of `feed` at the end of the input, so that `next` also returns a last line that has no line end.
  void feed_end();

  // Returns nothing when the bytes so far hold no more whole lines. The line is valid until the next call.
  [[nodiscard]] std::optional<Line> next();

  // The text that `next` has not reached yet. It is empty if the next line began in an earlier `feed`.
  [[nodiscard]] std::string_view upcoming();
  // Passes over the first `bytes` of `upcoming`, which must be whole lines. They still count for the line numbers.
  void skip(std::size_t bytes);

  // How many lines were so long that only their start was returned.
  [[nodiscard]] std::uint64_t lines_cut() const { return lines_cut_; }

 private:
  void start(std::string_view text, bool at_end);
  void leave_last_line();
  void hold(std::string_view piece);
  [[nodiscard]] Line cleaned(std::string_view text);

  LogDecoder decoder_;
  std::string_view rest_;
  // The size of `rest_` from its next LF on. It is kept so that a long run of CRs searches for that LF only once.
  std::size_t after_feed_ = std::string_view::npos;
  std::string partial_;  // a line that spans several calls of `feed`
  std::string plain_;    // the last line that had decoration, without it
  bool partial_returned_ = false;
  bool after_carriage_return_ = false;
  bool at_end_ = false;
  std::uint64_t line_feeds_ = 0;
  std::uint64_t lines_cut_ = 0;
};

}  // namespace gpumend
