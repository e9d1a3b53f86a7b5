#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace gpumend {

// The kernel's own records are at most 8 KiB.
constexpr std::size_t max_line_bytes = 65536;

// Cuts a stream of bytes into lines, in constant memory. It takes LF, CRLF and CR as line ends, reads
// UTF-8 and UTF-16, drops byte-order marks, NUL padding and colour codes, and makes no-break spaces plain.
class LineSplitter {
 public:
  using Sink = std::function<void(std::string_view line)>;

  void feed(std::string_view bytes, const Sink& sink);
  // Gives up a last line that has no line end.
  void finish(const Sink& sink);

  // Lines of which only the first `max_line_bytes` were read.
  [[nodiscard]] std::uint64_t lines_cut() const { return lines_cut_; }

 private:
  enum class Encoding : std::uint8_t { undecided, bytes, utf16_little, utf16_big };

  void decide_encoding();
  void split(std::string_view text, const Sink& sink);
  void emit(std::string_view line, const Sink& sink);

  Encoding encoding_ = Encoding::undecided;
  std::string undecoded_;
  std::string partial_;
  bool after_carriage_return_ = false;
  std::uint64_t lines_cut_ = 0;
};

}  // namespace gpumend
