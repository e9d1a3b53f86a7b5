#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

// The one place where bytes become text. A byte-order mark for UTF-16 means UTF-16, and anything else is taken
// for UTF-8. No encoding is ever guessed.
namespace gpumend {

// For a file that a person typed or saved: UTF-8 with no byte-order mark. Any other encoding is refused, with an
// error that starts "line N: " and says how to save the file.
[[nodiscard]] Result<std::string> decode_text(std::string_view bytes);

// For a whole log, or a program's output: as `decode_text`, but what cannot be decoded becomes U+FFFD.
[[nodiscard]] std::string decode_log(std::string_view bytes);

// `text`, with U+FFFD for the bytes that are not UTF-8.
[[nodiscard]] std::string replace_bad_bytes(std::string_view text);

// Undoes what editors and web pages add to UTF-8 text: every line ends in LF, no-break spaces become plain ones,
// and characters of no width are dropped.
[[nodiscard]] std::string plain_text(std::string_view text);

// For a log that arrives in pieces, which may be cut anywhere. UTF-16 comes out as valid UTF-8. Other input only
// loses its mark: it is neither copied nor checked, because most of a log is never read. Pass the lines that are
// kept through `replace_bad_bytes` or `printable`.
class LogDecoder {
 public:
  // The result is valid until the next call, and no longer than `bytes` is.
  [[nodiscard]] std::string_view feed(std::string_view bytes);
  // What was held back in wait for more.
  [[nodiscard]] std::string_view finish();

  // Where the first UTF-16 that had to be replaced is in the output so far, or `npos`.
  [[nodiscard]] std::size_t first_replaced() const { return first_replaced_; }

 private:
  enum class Encoding : std::uint8_t { undecided, utf8, utf16_little, utf16_big };

  std::string_view decode_held(bool at_end);
  void take_mark();
  void decode_utf16(bool at_end);

  Encoding encoding_ = Encoding::undecided;
  std::string held_;
  std::string decoded_;
  std::size_t given_ = 0;
  std::size_t first_replaced_ = std::string_view::npos;
};

}  // namespace gpumend
