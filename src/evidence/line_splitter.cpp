#include "evidence/line_splitter.h"

#include <utility>

#include "model/text.h"

namespace gpumend {
namespace {

constexpr char escape = '\x1b';
constexpr std::string_view no_break_space = "\xc2\xa0";  // a log pasted through a web page or a chat has these

std::string without_decoration(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    if (consume(line, "\x1b[")) {
      const auto end = line.find_first_not_of("0123456789;?");
      line.remove_prefix(end == std::string_view::npos ? line.size() : end + 1);
      continue;
    }
    if (consume(line, no_break_space)) {
      plain += ' ';
      continue;
    }
    if (line.front() != '\0') plain += line.front();
    line.remove_prefix(1);
  }
  return plain;
}

}  // namespace

void LineSplitter::decide_encoding() {
  const std::string_view start = undecoded_;
  const bool unmarked = start.size() >= 4 && (start[0] == '\0') == (start[2] == '\0') &&
                        (start[1] == '\0') == (start[3] == '\0') && (start[0] == '\0') != (start[1] == '\0');
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    encoding_ = start[0] == '\xff' ? Encoding::utf16_little : Encoding::utf16_big;
    undecoded_.erase(0, 2);
  } else if (unmarked) {
    encoding_ = start[1] == '\0' ? Encoding::utf16_little : Encoding::utf16_big;
  } else {
    encoding_ = Encoding::bytes;
  }
}

void LineSplitter::feed(std::string_view bytes, const Sink& sink) {
  if (encoding_ == Encoding::bytes) {
    split(bytes, sink);
    return;
  }
  undecoded_ += bytes;
  if (encoding_ == Encoding::undecided) {
    if (undecoded_.size() < 4) return;
    decide_encoding();
  }
  std::string text;
  if (encoding_ == Encoding::bytes) {
    text.swap(undecoded_);
  } else {
    // Kernel messages are ASCII, so nothing that decides a verdict is lost.
    const std::size_t low = encoding_ == Encoding::utf16_little ? 0 : 1;
    for (std::size_t at = 0; at + 1 < undecoded_.size(); at += 2) {
      const char latin = undecoded_[at + 1 - low] == '\0' ? undecoded_[at + low] : '?';
      const char stand_in = latin == no_break_space.back() ? ' ' : '?';
      text += static_cast<unsigned char>(latin) < 0x80 ? latin : stand_in;
    }
    undecoded_.erase(0, text.size() * 2);
  }
  split(text, sink);
}

void LineSplitter::finish(const Sink& sink) {
  if (encoding_ == Encoding::undecided) {
    split(undecoded_, sink);
    undecoded_.clear();
  }
  if (!partial_.empty()) emit(partial_, sink);
  partial_.clear();
}

void LineSplitter::split(std::string_view text, const Sink& sink) {
  const bool has_carriage_returns = contains(text, "\r");
  while (!text.empty()) {
    if (std::exchange(after_carriage_return_, false) && consume(text, "\n")) continue;
    const auto end = has_carriage_returns ? text.find_first_of("\r\n") : text.find('\n');
    const std::string_view piece = text.substr(0, end);
    const bool whole = partial_.empty() && end != std::string_view::npos;
    // One byte over the limit is kept, so that `emit` sees that the line was too long.
    if (!whole) partial_ += piece.substr(0, max_line_bytes + 1 - partial_.size());
    if (end == std::string_view::npos) return;
    emit(whole ? piece : std::string_view(partial_), sink);
    partial_.clear();
    after_carriage_return_ = text[end] == '\r';
    text.remove_prefix(end + 1);
  }
}

void LineSplitter::emit(std::string_view line, const Sink& sink) {
  if (line.size() > max_line_bytes) {
    ++lines_cut_;
    line = line.substr(0, max_line_bytes);
  }
  consume(line, "\xef\xbb\xbf");
  if (line.find(escape) == std::string_view::npos && line.find('\0') == std::string_view::npos &&
      !contains(line, no_break_space)) {
    sink(line);
  } else {
    sink(without_decoration(line));
  }
}

}  // namespace gpumend
