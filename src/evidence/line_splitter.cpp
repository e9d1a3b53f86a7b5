#include "evidence/line_splitter.h"

#include <algorithm>
#include <array>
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

std::size_t limit_for(std::string_view start) {
  consume(start, "\xef\xbb\xbf");
  const bool document = start.starts_with('{') || start.starts_with("[{") || start.starts_with("<?xml");
  return document ? max_document_bytes : max_line_bytes;
}

// Counting into bytes lets the compiler take a whole vector at a time.
// The choice of a clone is made before TSan has started, and would crash in it.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
[[gnu::target_clones("avx2", "default")]]
#endif
std::uint64_t count_line_feeds(const char* text, std::size_t size) {
  constexpr std::size_t lanes = 32;
  constexpr std::size_t rounds = 16;
  std::uint64_t total = 0;
  for (; size >= lanes * rounds; size -= lanes * rounds) {
    std::array<std::uint8_t, lanes> counts{};
    std::uint8_t* const each = counts.data();
    for (std::size_t round = 0; round < rounds; ++round, text += lanes) {
      for (std::size_t lane = 0; lane < lanes; ++lane)
        each[lane] = static_cast<std::uint8_t>(each[lane] + (text[lane] == '\n' ? 1 : 0));
    }
    unsigned sum = 0;
    for (const std::uint8_t count : counts) sum += count;
    total += sum;
  }
  return total + static_cast<std::uint64_t>(std::count(text, text + size, '\n'));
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

void LineSplitter::feed(std::string_view bytes, const Sink& sink, const Skip& skip) {
  if (encoding_ == Encoding::bytes) {
    split(bytes, sink, skip);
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
  split(text, sink, skip);
}

void LineSplitter::finish(const Sink& sink) {
  if (encoding_ == Encoding::undecided) {
    split(undecoded_, sink, {});
    undecoded_.clear();
  }
  if (!partial_.empty()) emit(partial_, sink);
  partial_.clear();
}

void LineSplitter::split(std::string_view text, const Sink& sink, const Skip& skip) {
  constexpr auto npos = std::string_view::npos;
  std::size_t after_feed = npos;  // the size of the text from the next LF on, so that a run of CRs finds it once
  for (bool fresh = true; !text.empty();) {
    if (std::exchange(after_carriage_return_, false) && consume(text, "\n")) {
      ++line_feeds_;
      continue;
    }
    if (skip && partial_.empty()) {
      const std::size_t passed = skip(text, std::exchange(fresh, false));
      if (passed > 0) line_feeds_ += count_line_feeds(std::to_address(text.begin()), passed);
      text.remove_prefix(passed);
    }
    if (after_feed > text.size()) after_feed = text.size() - std::min(text.find('\n'), text.size());
    const std::string_view piece =
        text.substr(0, text.substr(0, text.size() - after_feed).find('\r')).substr(0, text.size() - after_feed);
    const bool ends = piece.size() < text.size();
    if (!ends || !partial_.empty()) hold(piece);
    if (!ends) return;
    emit(partial_.empty() ? piece : std::string_view(partial_), sink);
    partial_.clear();
    after_carriage_return_ = text[piece.size()] == '\r';
    line_feeds_ += after_carriage_return_ ? 0 : 1;
    text.remove_prefix(piece.size() + 1);
  }
}

// One byte over the limit is kept, so that `emit` sees that the line was too long.
void LineSplitter::hold(std::string_view piece) {
  constexpr std::size_t telling = 8;
  const std::string_view start = piece.substr(0, partial_.size() < telling ? telling : 0);
  partial_ += start;
  partial_ += piece.substr(start.size(), limit_for(partial_) + 1 - partial_.size());
}

void LineSplitter::emit(std::string_view line, const Sink& sink) {
  if (line.size() > max_line_bytes && line.size() > limit_for(line)) {
    ++lines_cut_;
    line = line.substr(0, limit_for(line));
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
