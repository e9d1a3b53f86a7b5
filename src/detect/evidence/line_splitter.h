#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/encoding.h"

namespace gpumend {

// The kernel's own records are at most 8 KiB.
constexpr std::size_t max_line_bytes = 65536;
// JSON and XML, which may come on one line.
constexpr std::size_t max_document_bytes = 8U << 20U;

// Without a terminal's control sequences and NUL padding, and with plain spaces for no-break ones.
[[nodiscard]] std::string without_decoration(std::string_view line);

// Cuts a stream of bytes into lines, in constant memory. It takes LF, CRLF and CR as line ends, decodes
// as `LogDecoder` does, and removes decoration.
class LineSplitter {
 public:
  using Sink = std::function<void(std::string_view line)>;
  // How many bytes of whole lines at the front of `text` need no reading. Unless `fresh`, the text is the
  // rest of that of the last call.
  using Skip = std::function<std::size_t(std::string_view text, bool fresh)>;

  void feed(std::string_view bytes, const Sink& sink, const Skip& skip = {});
  // Gives up a last line that has no line end.
  void finish(const Sink& sink);

  // Of the line that the sink is given, as `grep -n` counts: a progress bar's updates share one number.
  [[nodiscard]] std::uint64_t line_number() const { return line_feeds_ + 1; }
  // Lines of which only the start was read.
  [[nodiscard]] std::uint64_t lines_cut() const { return lines_cut_; }

 private:
  void split(std::string_view text, const Sink& sink, const Skip& skip);
  void hold(std::string_view piece);
  void emit(std::string_view line, const Sink& sink);

  LogDecoder decoder_;
  std::string partial_;
  bool after_carriage_return_ = false;
  std::uint64_t line_feeds_ = 0;
  std::uint64_t lines_cut_ = 0;
};

}  // namespace gpumend
