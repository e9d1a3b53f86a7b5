#include "detect/evidence/wrapping.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "detect/evidence/labels.h"
#include "detect/evidence/line_splitter.h"
#include "detect/evidence/log_line.h"
#include "detect/evidence/nvidia_message.h"
#include "detect/evidence/recorder.h"
#include "detect/evidence/tools/registry.h"

namespace gpumend {
namespace {

constexpr std::size_t terminal_width = 80;
constexpr std::size_t enough_breaks = 200;
constexpr std::size_t most_kinds_examined = 2000;
constexpr std::size_t kinds_for_proof = 4;

std::size_t columns_of(std::string_view line) {
  if (!contains(line, "\t")) return line.size();
  std::size_t columns = 0;
  for (const char c : line) columns += c == '\t' ? 8 - (columns % 8) : 1;
  return columns;
}

std::size_t widest_of(std::span<const std::string> lines) {
  std::size_t width = 0;
  for (const std::string& line : lines) width = std::max(width, columns_of(line));
  return width;
}

// The line's words that have no digit. Lines that were printed from one format have the same ones.
std::string kind_of_line(std::string_view line) {
  std::string kind;
  for (const std::string_view word : split_words(line)) {
    if (std::ranges::none_of(word, is_digit)) kind += word;
  }
  return kind;
}

// A reply by mail puts its quotation marks before each piece of a line.
std::string_view without_quotation(std::string_view piece, std::string_view line) {
  const std::string_view marks = line.starts_with('>') ? line.substr(0, line.find_first_not_of('>')) : "";
  if (!marks.empty() && consume(piece, marks)) consume(piece, " ");
  return piece;
}

// Whether the next piece's first word had no room on this one.
bool is_full(std::string_view piece, std::string_view next, std::size_t width) {
  const std::size_t columns = columns_of(piece);
  return columns <= width && columns + 1 + std::min(next.find(' '), next.size()) > width;
}

bool is_table_row(std::string_view text) {
  return text.size() > 2 && (text.starts_with('|') || text.starts_with("+-") || text.starts_with("+="));
}

bool ends_a_row(std::string_view text) { return trim(text).ends_with('|') || trim(text).ends_with('+'); }

bool is_unfinished_row(std::string_view text) { return is_table_row(text) && !ends_a_row(text); }

// Whether a CSV row was broken at a comma and its blank. JSON is often written that way on purpose.
bool splits_csv_row(std::string_view piece, std::string_view next) {
  const bool at_comma = piece.ends_with(", ") || (piece.ends_with(',') && consume(next, " "));
  return at_comma && !next.starts_with(' ') && std::ranges::count(piece, ',') > 2 && !contains(piece, "\":");
}

bool splits_json_string(std::string_view text, std::string_view next) {
  return text.starts_with('"') && std::ranges::count(text, '"') % 2 == 1 && std::ranges::count(next, '"') == 1 &&
         (next.ends_with('"') || next.ends_with("\","));
}

// After the colon of a padded "Name      : value", as nvidia-smi -q writes. A line of its own would be indented.
bool splits_field(std::string_view text, std::string_view next) {
  return text.ends_with("  :") && !next.starts_with(' ');
}

// The line's first word and the punctuation after it, without digits: "gpu:" for "gpu02: [ 12.5] ...".
std::string opening_of(std::string_view line) {
  std::string word(line.substr(0, line.substr(0, 80).find_first_of(": \t") + 1));
  std::erase_if(word, is_digit);
  return word;
}

// The text after a first word that may be a host. A single line cannot show whether "dgx-alpha:" is a label.
std::string_view mark_after_host(std::string_view line) {
  const auto end = line.find_first_of(": \t");
  if (end == std::string_view::npos || line[end] == ' ' || !could_be_host(line.substr(0, end))) return {};
  return line.substr(end, line.substr(end).starts_with(": ") ? 2 : 1);
}

// Whether `next` is a line of its own, and not a continuation of `line`.
bool starts_anew(const Catalog& catalog, std::string_view line, std::string_view next) {
  line = without_quotation(line, line);
  const std::string_view mark = mark_after_host(line);
  if (next.empty() || (!mark.empty() && mark == mark_after_host(next))) return true;
  const std::string opening = opening_of(line);
  if (opening.size() > 1 && opening == opening_of(next) && !is_table_row(trim(line))) return true;
  const Labels own = strip_labels(line);
  const Labels labels = strip_labels(next);
  const bool both_labelled = own.text.size() < line.size() && labels.text.size() < next.size();
  if (both_labelled || labels.rank || labels.time || !labels.pod.empty()) return true;
  const std::string_view text = trim(own.text);
  if (is_table_row(text)) return !is_unfinished_row(text) && (is_table_row(next) || next.size() > 24);
  if (to_pci(line.substr(0, line.find(' '))) && to_pci(next.substr(0, next.find(' ')))) return true;  // lspci's
  const LogLine prefix = parse_log_line(next);
  // A break may fall before a date, but not before a date that a log's host and tag follow.
  if (prefix.origin != Origin::unknown || next.starts_with("$ ") || next.starts_with("# ")) return true;
  return catalog.opens_like_the_kernel(trim(next));
}

// The number at the start of a line such as "802: system not yet initialized", which goes on in mid-sentence.
std::optional<unsigned> number_in_mid_sentence(std::string_view line) {
  consume(line, " ");  // fold may break before the blank
  const auto digits = static_cast<std::size_t>(std::ranges::find_if_not(line, is_digit) - line.begin());
  std::string_view rest = line.substr(digits);
  if (!consume(rest, ": ") || rest.empty() || rest.front() < 'a' || rest.front() > 'z') return std::nullopt;
  return to_rank(line.substr(0, digits));
}

// Finds the numbers that only look like srun's labels. srun labels every line, counts tasks from 0, and pads their
// numbers to one width. So a number is false if it is far above all other tasks, and appears only after full-width
// lines that have no label or a narrower one.
std::set<unsigned> find_false_tasks(std::span<const std::string> sample, std::size_t width) {
  std::set<unsigned> suspects;
  std::set<std::size_t> suspect_lines;
  for (std::size_t i = 1; i < sample.size(); ++i) {
    const std::string_view piece = without_quotation(sample[i - 1], sample[i - 1]);
    const std::string_view next = without_quotation(sample[i], sample[i - 1]);
    const auto number = number_in_mid_sentence(next);
    if (!number || !is_full(sample[i - 1], next, width) || piece.ends_with('.')) continue;
    if (strip_labels(piece).task && piece.find(':') >= next.find(':')) continue;
    suspects.insert(*number);
    suspect_lines.insert(i);
  }
  // Task 0 is always plausible, and so is the task after any real one.
  suspects.erase(0);
  for (std::size_t i = 0; i < sample.size() && !suspects.empty(); ++i) {
    if (const auto task = suspect_lines.contains(i) ? std::nullopt : strip_labels(sample[i]).task)
      suspects.erase(suspects.begin(), suspects.upper_bound(*task + 1));
  }
  return suspects;
}

bool continues(const Catalog& catalog, std::string_view line, std::string_view next,
               const std::set<unsigned>& false_tasks) {
  const auto number = false_tasks.empty() ? std::nullopt : number_in_mid_sentence(next);
  return (number && false_tasks.contains(*number)) || !starts_anew(catalog, line, next);
}

// The signature or the tool that the line would be taken for, if any.
std::string_view meaning_of(const Catalog& catalog, std::string_view line) {
  const std::string_view message = trim(parse_log_line(strip_labels(line).text).message);
  if (const auto coded = parse_coded_message(message))
    return catalog.code(coded->family, coded->code).decoder->decode(coded->body).signature;
  for (const LogOrigin log_origin : {LogOrigin::kernel, LogOrigin::program, LogOrigin::job}) {
    if (const auto match = catalog.messages(log_origin).match(message)) return match->signature;
  }
  const ToolKind* tool = tool_starting_at(catalog, message);
  return tool == nullptr ? "" : tool->name;
}

// Counts what the breaks at the full width show.
class Breaks {
 public:
  Breaks(const Catalog& catalog, std::size_t width, const std::set<unsigned>& false_tasks)
      : catalog_(&catalog), width_(width), false_tasks_(&false_tasks), proven_(!false_tasks.empty()) {}

  void examine(std::string_view piece, std::string_view next) {
    const bool exact = columns_of(piece) == width_;
    const std::string kind = kind_of_line(piece);
    ++count_;
    // fold -s leaves the blank on, and an editor may have taken it off after fold.
    const bool is_whole = exact || piece.ends_with(' ');
    kept_whole_ += is_whole ? 1U : 0U;
    (is_whole ? whole_kinds_ : short_kinds_).insert(kind);
    const std::string_view text = trim(strip_labels(piece).text);
    // Read alone, the rest of a line may seem to start with a host or a task.
    makes_a_prefix_ =
        makes_a_prefix_ || strip_labels(next).task || (find_driver_message(next) > 0U && !find_driver_message(piece));
    if (makes_a_prefix_ && kept_whole_ > 1) proven_ = true;
    if (parse_log_line(text).origin == Origin::kernel || catalog_->opens_like_the_kernel(text)) {
      in_kernel_log_ += next.starts_with("    ") ? 0U : 1U;  // dmesg indents the later lines of one message
    }
    if (is_unfinished_row(text) && ends_a_row(next) && !is_table_row(next)) proven_ = true;
    proven_ = proven_ || splits_csv_row(piece, next) || splits_json_string(text, next) || splits_field(text, next);
    const bool is_rule = text.ends_with("===") || text.ends_with("---") || text.ends_with("___");
    if (exact && !is_rule && !next.starts_with("  ") && !next.starts_with('\t')) {
      const bool like_a_sentence = next[0] >= 'A' && next[0] <= 'Z';
      if (width_ == terminal_width && (!like_a_sentence || count_ > 1)) proven_ = true;
      // Lines of one kind may all have the same length by chance, but lines of many kinds do not.
      if (next.size() + 8 < width_) exact_kinds_.insert(kind);
      if (exact_kinds_.size() >= kinds_for_proof) proven_ = true;
    }
    // The rest is slow, so it is done only once for each kind of break.
    if (kinds_.size() >= most_kinds_examined || !kinds_.insert(kind + kind_of_line(next)).second) return;
    const auto means_more = [&](std::string_view gap) {
      const std::string_view whole = meaning_of(*catalog_, fmt::format("{}{}{}", piece, gap, next));
      return !whole.empty() && whole != meaning_of(*catalog_, piece) && whole != meaning_of(*catalog_, next);
    };
    const bool closed = means_more("");
    const bool spaced = means_more(" ");
    proven_ = proven_ || closed || spaced;
    lost_blank_ = lost_blank_ || (spaced && !closed && count_ == 1);
  }

  [[nodiscard]] bool is_settled() const { return count_ >= enough_breaks && conclude(); }

  [[nodiscard]] std::optional<Wrapping> conclude() const {
    if (!proven_ && in_kernel_log_ < 2) return std::nullopt;
    // Each kind of line counts once, since copies of a line that happens to break at the full width prove nothing more.
    const bool between_words = whole_kinds_.size() < 2 * short_kinds_.size();
    return Wrapping{width_, between_words || (count_ == 1 && lost_blank_), *false_tasks_};
  }

 private:
  const Catalog* catalog_;
  std::size_t width_;
  const std::set<unsigned>* false_tasks_;
  bool proven_;
  std::size_t count_ = 0;
  std::size_t kept_whole_ = 0;
  std::size_t in_kernel_log_ = 0;
  std::set<std::string> kinds_;
  std::set<std::string> exact_kinds_;
  std::set<std::string> whole_kinds_;
  std::set<std::string> short_kinds_;
  bool makes_a_prefix_ = false;
  bool lost_blank_ = false;
};

}  // namespace

bool rules_out_wrapping(std::span<const std::string> sample) { return widest_of(sample) > widest_wrap; }

std::optional<Wrapping> find_wrapping(const Catalog& catalog, std::span<const std::string> sample) {
  const std::size_t width = widest_of(sample);
  if (width < narrowest_wrap) return std::nullopt;
  const std::set<unsigned> false_tasks = find_false_tasks(sample, width);
  // A false label would name a wrong origin, so it is looked for at any width.
  if (width > widest_wrap && false_tasks.empty()) return std::nullopt;
  Breaks breaks(catalog, width, false_tasks);
  for (std::size_t i = 0; i + 1 < sample.size() && !breaks.is_settled(); ++i) {
    const std::string_view next = without_quotation(sample[i + 1], sample[i]);
    if (is_full(sample[i], next, width) && continues(catalog, sample[i], next, false_tasks))
      breaks.examine(sample[i], next);
  }
  return breaks.conclude();
}

std::optional<Line> LineJoiner::feed(const Line& piece) {
  const std::string_view next = without_quotation(piece.text, line_);
  const std::size_t columns = columns_of(last_piece_);
  const bool kept_whole = !wrapping_.between_words && (columns == wrapping_.width || last_piece_.ends_with(' '));
  const bool lost_blank = wrapping_.between_words || columns + 1 == wrapping_.width || is_unfinished_row(line_);
  std::optional<Line> whole;
  if (number_ > 0 && (kept_whole || lost_blank) && is_full(last_piece_, next, wrapping_.width) &&
      line_.size() < max_line_bytes && continues(*catalog_, line_, next, wrapping_.false_tasks)) {
    line_.append(kept_whole ? "" : " ").append(next);
  } else {
    whole = finish();
    line_ = piece.text;
    number_ = piece.number;
  }
  last_piece_ = piece.text;
  return whole;
}

std::optional<Line> LineJoiner::finish() {
  if (number_ == 0) return std::nullopt;
  finished_.swap(line_);
  return Line{finished_, std::exchange(number_, 0)};
}

}  // namespace gpumend
