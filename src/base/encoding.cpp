#include "base/encoding.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "base/text.h"

namespace gpumend {
namespace {

constexpr std::string_view utf8_mark = "\ufeff";
constexpr std::string_view replacement_character = "\ufffd";

bool starts_a_pair(char16_t unit) { return unit >= 0xd800 && unit <= 0xdbff; }
bool ends_a_pair(char16_t unit) { return unit >= 0xdc00 && unit <= 0xdfff; }

std::string decode_whole(LogDecoder& decoder, std::string_view bytes) {
  std::string text(decoder.feed(bytes));
  return text.append(decoder.finish());
}

}  // namespace

std::string_view LogDecoder::feed(std::string_view bytes) {
  if (encoding_ == Encoding::utf8) return bytes;
  held_ += bytes;
  if (encoding_ == Encoding::undecided && held_.size() < utf8_mark.size()) return {};
  return decode_held(false);
}

std::string_view LogDecoder::finish() { return decode_held(true); }

std::string_view LogDecoder::decode_held(bool at_end) {
  if (encoding_ == Encoding::undecided) take_mark();
  decoded_.clear();
  if (encoding_ == Encoding::utf8) {
    decoded_.swap(held_);
  } else {
    decode_utf16(at_end);
  }
  given_ += decoded_.size();
  return decoded_;
}

void LogDecoder::take_mark() {
  std::string_view rest = held_;
  if (consume(rest, "\xff\xfe")) {
    encoding_ = Encoding::utf16_little;
  } else if (consume(rest, "\xfe\xff")) {
    encoding_ = Encoding::utf16_big;
  } else {
    consume(rest, utf8_mark);
    encoding_ = Encoding::utf8;
  }
  held_.erase(0, held_.size() - rest.size());
}

void LogDecoder::decode_utf16(bool at_end) {
  const std::size_t high = encoding_ == Encoding::utf16_little ? 1 : 0;
  const auto unit_at = [&](std::size_t at) {
    if (at + 2 > held_.size()) return char16_t{};
    const auto byte = [&](std::size_t index) { return unsigned{static_cast<unsigned char>(held_[at + index])}; };
    return static_cast<char16_t>(byte(high) << 8U | byte(1 - high));
  };
  const auto replace = [&] {
    first_replaced_ = std::min(first_replaced_, given_ + decoded_.size());
    decoded_ += replacement_character;
  };
  std::size_t at = 0;
  while (at + 2 <= held_.size()) {
    const std::array<char16_t, 2> units{unit_at(at), unit_at(at + 2)};
    if (starts_a_pair(units[0]) && at + 4 > held_.size() && !at_end) break;
    const std::size_t count = starts_a_pair(units[0]) && ends_a_pair(units[1]) ? 2 : 1;
    // The library throws at half a pair, which is too slow for a file that is full of them.
    if (count == 1 && (starts_a_pair(units[0]) || ends_a_pair(units[0]))) {
      replace();
    } else {
      utf8::utf16to8(units.data(), units.data() + count, std::back_inserter(decoded_));
    }
    at += 2 * count;
  }
  held_.erase(0, at);
  if (at_end && !held_.empty()) {
    replace();
    held_.clear();
  }
}

Result<std::string> decode_text(std::string_view bytes) {
  LogDecoder decoder;
  std::string text = decode_whole(decoder, bytes);
  // No text has a NUL in it, and UTF-16 without its mark has many.
  const std::size_t bad = std::min({decoder.first_replaced(), utf8::find_invalid(text), text.find('\0')});
  if (bad == std::string::npos) return text;
  const std::string before = plain_text(std::string_view(text).substr(0, bad));
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t shown = std::max(line_start, before.size() - std::min<std::size_t>(before.size(), 30));
  return fail(
      "line {}: this is not UTF-8{}{}. Save the file as UTF-8: choose \"CSV UTF-8\" in a spreadsheet, or the encoding "
      "UTF-8 in an editor",
      std::ranges::count(before, '\n') + 1, text[bad] == '\0' ? " text, since it has a NUL byte" : "",
      shown == before.size() ? "" : fmt::format(" (just after '{}')", printable(before.substr(shown))));
}

std::string decode_log(std::string_view bytes) {
  LogDecoder decoder;
  return replace_bad_bytes(decode_whole(decoder, bytes));
}

std::string replace_bad_bytes(std::string_view text) { return utf8::replace_invalid(text); }

std::string plain_text(std::string_view text) {
  constexpr std::string_view end_of_file = "\x1a";  // as DOS marks it
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    if (consume(text, utf8_mark) || consume(text, "\u200b") || consume(text, end_of_file)) continue;
    if (consume(text, "\u00a0") || consume(text, "\u202f")) {
      out += ' ';
    } else if (consume(text, "\r\n") || consume(text, "\r")) {
      out += '\n';
    } else {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out;
}

}  // namespace gpumend
