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

// Skips what follows an ESC, by the grammar of ECMA-48.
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
// A build with TSan has no AVX2 clone, because the clone is chosen before TSan has started, and that crashes.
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

void LineSplitter::feed(std::string_view bytes) { start(decoder_.feed(bytes), false); }

void LineSplitter::feed_end() { start(decoder_.finish(), true); }

void LineSplitter::start(std::string_view text, bool at_end) {
  rest_ = text;
  after_feed_ = std::string_view::npos;
  at_end_ = at_end;
}

// Forgets the line that was returned last, and passes the LF of its CRLF, which may have come in a later `feed`.
void LineSplitter::leave_last_line() {
  if (std::exchange(partial_returned_, false)) partial_.clear();
  if (!rest_.empty() && std::exchange(after_carriage_return_, false) && consume(rest_, "\n")) ++line_feeds_;
}

std::string_view LineSplitter::upcoming() {
  leave_last_line();
  return partial_.empty() ? rest_ : std::string_view();
}

void LineSplitter::skip(std::size_t bytes) {
  line_feeds_ += count_line_feeds(std::to_address(rest_.begin()), bytes);
  rest_.remove_prefix(bytes);
}

std::optional<Line> LineSplitter::next() {
  leave_last_line();
  if (after_feed_ > rest_.size()) after_feed_ = rest_.size() - std::min(rest_.find('\n'), rest_.size());
  const std::string_view before_feed = rest_.substr(0, rest_.size() - after_feed_);
  const std::string_view piece = before_feed.substr(0, before_feed.find('\r'));
  const bool has_line_end = piece.size() < rest_.size();
  if (!has_line_end || !partial_.empty()) hold(piece);
  rest_.remove_prefix(piece.size());
  if (!has_line_end && (!at_end_ || partial_.empty())) return std::nullopt;

  partial_returned_ = !partial_.empty();
  const Line line = cleaned(partial_returned_ ? std::string_view(partial_) : piece);
  if (has_line_end) {
    after_carriage_return_ = rest_.front() == '\r';
    line_feeds_ += after_carriage_return_ ? 0 : 1;
    rest_.remove_prefix(1);
  }
  return line;
}

// One byte over the limit is kept, so that `cleaned` sees that the line was too long.
void LineSplitter::hold(std::string_view piece) {
  constexpr std::size_t format_bytes = 8;
  const std::string_view start = piece.substr(0, partial_.size() < format_bytes ? format_bytes : 0);
  partial_ += start;
  partial_ += piece.substr(start.size(), limit_for(partial_) + 1 - partial_.size());
}

Line LineSplitter::cleaned(std::string_view text) {
  if (text.size() > max_line_bytes && text.size() > limit_for(text)) {
    ++lines_cut_;
    text = text.substr(0, limit_for(text));
  }
  consume(text, "\xef\xbb\xbf");
  if (text.find(escape) != std::string_view::npos || text.find('\0') != std::string_view::npos ||
      contains(text, no_break_space) || text.starts_with(shift_in)) {
    plain_ = without_decoration(text);
    text = plain_;
  }
  return {text, line_feeds_ + 1};
}

}  // namespace gpumend
