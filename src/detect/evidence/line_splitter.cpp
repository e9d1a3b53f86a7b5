#include "detect/evidence/line_splitter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace gpumend {
namespace {

constexpr char escape = '\x1b';
constexpr std::string_view no_break_space = "\xc2\xa0";  // a log pasted through a web page or a chat has these

constexpr char shift_in = '\x0f';  // 'tput sgr0' ends in this on a console and in tmux

// What follows an ESC, by ECMA-48's grammar.
void skip_control_sequence(std::string_view& text) {
  const auto skip_range = [&](char least, char most) {
    while (!text.empty() && text.front() >= least && text.front() <= most) text.remove_prefix(1);
  };
  if (consume(text, "]")) {  // a window's title or a link, up to BEL or to the ESC of the terminator
    const auto end = text.find_first_of("\a\x1b");
    if (end != std::string_view::npos) text.remove_prefix(end + (text[end] == escape ? 0 : 1));
    return;
  }
  if (consume(text, "[")) skip_range('0', '?');
  skip_range(' ', '/');
  if (!text.empty() && text.front() >= '0' && text.front() <= '~') text.remove_prefix(1);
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

std::string without_decoration(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    if (consume(line, {&escape, 1})) {
      skip_control_sequence(line);
    } else if (consume(line, no_break_space)) {
      plain += ' ';
    } else {
      if (line.front() != '\0' && line.front() != shift_in) plain += line.front();
      line.remove_prefix(1);
    }
  }
  return plain;
}

void LineSplitter::feed(std::string_view bytes, const Sink& sink, const Skip& skip) {
  split(decoder_.feed(bytes), sink, skip);
}

void LineSplitter::finish(const Sink& sink) {
  split(decoder_.finish(), sink, {});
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
      !contains(line, no_break_space) && !line.starts_with(shift_in)) {
    sink(line);
  } else {
    sink(without_decoration(line));
  }
}

}  // namespace gpumend
