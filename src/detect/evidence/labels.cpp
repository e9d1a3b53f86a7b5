#include "detect/evidence/labels.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/named.h"
#include "base/text.h"
#include "detect/evidence/file_names.h"

namespace gpumend {
namespace {

constexpr int max_labels = 8;
constexpr std::size_t max_label_bytes = 160;
// A path, or a list of hosts.
constexpr std::size_t max_word_bytes = 4096;
constexpr std::size_t max_hosts_learned = 20000;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool of_a_host(char c) { return is_digit(c) || is_lower(c) || is_upper(c) || c == '.' || c == '-' || c == '_'; }
bool of_a_host_list(char c) { return of_a_host(c) || c == ',' || c == '[' || c == ']'; }

std::string_view leading_digits(std::string_view text) {
  return text.substr(0, static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin()));
}

// All that stands before the first colon or blank.
std::string_view leading_word(std::string_view text) {
  std::size_t end = 0;
  const std::size_t most = std::min(text.size(), max_word_bytes);
  while (end < most && text[end] != ':' && text[end] != ' ' && text[end] != '\t') ++end;
  return text.substr(0, end);
}

// Whether `text`, which follows a colon, goes on with a time ("14:02:11"), a PCI address ("3b:00.0", "0000:3b:00.0")
// or NCCL's name for a thread ("n1:7100:7180 [0]").
bool continues_a_word(std::string_view text) {
  const auto hexadecimal = [&](std::size_t at) {
    return at < text.size() && (is_digit(text[at]) || (text[at] >= 'a' && text[at] <= 'f'));
  };
  if (hexadecimal(0) && hexadecimal(1) && text.size() > 3 && (text[2] == '.' || text[2] == ':') && hexadecimal(3))
    return true;
  text.remove_prefix(leading_digits(text).size());
  return consume(text, ":") && !leading_digits(text).empty() &&
         text.substr(leading_digits(text).size()).starts_with(" [");
}

// The "> " of a mail or a chat.
bool take_quotation_mark(std::string_view& text) {
  if (!consume(text, ">") && !consume(text, "&gt;")) return false;
  consume(text, " ");
  return true;
}

// A chat's backticks around one line, or at either end of a block.
bool take_backticks(std::string_view& text) {
  const std::size_t count = std::min(text.find_first_not_of('`'), text.size());
  text.remove_prefix(count);
  if (count >= 3 && std::ranges::all_of(trim(text), is_lower)) text = {};  // it names the block's language
  if (count > 0 && trim(text).ends_with('`')) text = text.substr(0, text.find_last_not_of("` ") + 1);
  return count > 0;
}

// A list's bullet or a comment's mark. A table's bar and nccl-tests' "#" belong to the output.
std::string_view margin_of(std::string_view line) {
  for (const std::string_view mark : {"- ", "* ", "+ ", "// ", "; "}) {
    if (line.starts_with(mark) || line == trim(mark)) return mark;
  }
  return {};
}

// Takes the label of a loop over hosts, 'parallel --tag' or 'docker compose logs': "[n1] ", "n1<TAB>" or "n1 | ". It
// counts as a label only if every line has one.
bool take_loops_label(std::string_view& text, Labels& labels) {
  std::string_view rest = text;
  const bool in_brackets = consume(rest, "[");
  const std::string_view word = rest.substr(0, rest.find_first_of(in_brackets ? "]" : " \t"));
  rest.remove_prefix(word.size());
  const auto bar = rest.find_first_not_of(' ');
  if (bar != std::string_view::npos && rest[bar] == '|') rest.remove_prefix(bar);
  if (!(in_brackets ? consume(rest, "]") : consume(rest, "\t") || consume(rest, "|"))) return false;
  const bool is_rank = word.starts_with("rank") || word.starts_with("default");
  if (word.empty() || !is_lower(word[0]) || is_rank || !could_be_host(word) || rest.starts_with(':')) return false;
  if (in_brackets && !consume(rest, " out:")) consume(rest, " err:");  // Fabric's
  consume(rest, " ");
  labels.host = word;
  labels.surely_a_host = true;
  text = rest;
  return true;
}

// Takes stern's "POD CONTAINER ", or with three words "NAMESPACE POD CONTAINER ". All the words together are used as
// the pod's name, since other programs' prefixes look the same and may have the host last.
bool take_sterns_label(std::string_view& text, Labels& labels, unsigned words) {
  const auto of_a_name = [](char c) { return is_lower(c) || is_digit(c) || c == '-' || c == '.'; };
  std::string_view rest = text;
  for (; words > 0; --words) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    if (word.empty() || !is_lower(word[0]) || !std::ranges::all_of(word, of_a_name) || !could_be_host(word))
      return false;
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  labels.pod = trim(text.substr(0, text.size() - rest.size()));
  text = rest;
  return true;
}

bool take_bracket(std::string_view& text, Labels& labels) {
  if (text.size() < 4 || text[1] == ' ') return false;
  const auto end = text.substr(0, max_label_bytes).find(']');
  if (end == std::string_view::npos) return false;
  std::string_view inside = text.substr(1, end - 1);
  std::string_view rest = text.substr(end + 1);
  if (consume(inside, "rank")) {
    const auto rank = to_rank(trim(inside));
    if (!rank) return false;
    labels.rank = rank;
  } else if (consume(rest, "<stdout>") || consume(rest, "<stderr>")) {
    labels.rank = to_rank(inside.substr(inside.find(',') + 1));
  } else if (consume(inside, "pod/")) {
    labels.pod = inside.substr(0, inside.find('/'));
  } else if (!(consume(inside, "default") && to_rank(inside))) {
    return false;
  }
  consume(rest, ":");
  consume(rest, " ");
  text = rest;
  return true;
}

// Ray's "(Worker pid=12, ip=10.0.0.1)".
bool take_actor(std::string_view& text, Labels& labels) {
  const auto end = text.substr(0, max_label_bytes).find(')');
  if (end == std::string_view::npos || !contains(text.substr(0, end), "pid=")) return false;
  labels.sender = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  consume(text, " ");
  return true;
}

// From 'kubectl logs --timestamps' and 'docker logs -t', and with "stdout F " in the runtime's own files. Syslog's
// times look the same, but stop at microseconds.
bool take_container_time(std::string_view& text, Labels& labels) {
  constexpr std::size_t fraction = 20;
  if (text.size() < fraction + 8 || text[10] != 'T' || text[fraction - 1] != '.') return false;
  std::string_view stream = text.substr(std::min(text.find(' '), text.size()));
  const bool of_runtime = consume(stream, " stdout F ") || consume(stream, " stderr F ");
  if (!of_runtime && leading_digits(text.substr(fraction)).size() <= 6) return false;
  std::string_view rest = text;
  const auto time = consume_time(rest);
  if (!time || !(rest.empty() || consume(rest, " "))) return false;
  labels.time = time;
  text = of_runtime ? stream : rest;
  return true;
}

// srun pads its numbers on the left.
bool take_task(std::string_view& text, Labels& labels) {
  std::string_view rest = text.substr(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view digits = leading_digits(rest);
  rest.remove_prefix(digits.size());
  if (!consume(rest, ":") || !(rest.empty() || consume(rest, " ") || rest.starts_with('\t'))) return false;
  const auto task = to_rank(digits);
  if (!task) return false;
  if (!labels.task) labels.task = task;
  text = rest;
  return true;
}

// What may be a line's number: grep -n's "12:", its "12-" before a line of context, or cat -n's "    12<TAB>".
struct LineNumber {
  std::uint64_t number = 0;
  std::string_view rest;
  bool certain = false;  // it cannot be a task, a date, a time or an address
};

std::optional<LineNumber> line_number_of(std::string_view text) {
  const std::size_t padding = std::min(text.find_first_not_of(' '), text.size());
  const std::string_view digits = leading_digits(text.substr(padding));
  const std::string_view after = text.substr(padding + digits.size());
  if (digits.empty() || digits[0] == '0' || after.empty() || (after[0] != ':' && after[0] != '-' && after[0] != '\t'))
    return std::nullopt;
  const auto number = to_number<std::uint64_t>(digits);
  if (!number) return std::nullopt;
  std::string_view rest = after.substr(1);
  if (after[0] == '\t') return LineNumber{*number, rest, padding > 0 && padding + digits.size() == 6};
  // A PCI address has four digits before it, if any.
  const bool before_address =
      digits.size() < 4 && rest.size() > 7 && rest[2] == ':' && rest[5] == '.' && rest[7] == ' ';
  const bool certain = after[0] == ':' && !rest.empty() && rest[0] != ' ' && (rest[0] != '\t' || padding > 0) &&
                       (before_address || !continues_a_word(rest));
  if (padding > 0) consume(rest, "\t");  // grep -T
  return LineNumber{*number, rest, certain};
}

// Whether the line is a prompt, grep's "--", or a remark of pdsh, clush or stern. Such lines have no labels.
bool is_tool_remark(std::string_view line) {
  const std::string_view first = line.substr(0, line.find(' '));
  return trim(line).empty() || line == "--" || contains(first, "@") || first == "$" || first == "#" ||
         first == "clush:" || ((first == "+" || first == "-") && contains(line, " › "));
}

template <class Holds>
bool on_every_line(std::span<const std::string> sample, const Holds& holds) {
  return std::ranges::all_of(sample, [&](std::string_view line) { return is_tool_remark(line) || holds(line); }) &&
         std::ranges::count_if(sample, [](std::string_view line) { return !is_tool_remark(line); }) > 1;
}

// Whether the lines are numbered as grep numbers them. Task numbers differ in that they start at 0, and repeat.
bool are_numbered(std::span<const Labels> lines) {
  std::map<std::string, std::uint64_t> last;
  bool telling = false;
  for (const Labels& line : lines) {
    const auto found = line_number_of(line.text);
    std::uint64_t& before = last[fmt::format("{} {}", line.host, line.file)];
    if (!found || found->number <= std::exchange(before, found->number)) return false;
    telling = telling || found->certain || found->rest.starts_with("  ") || found->rest.starts_with('\t');
  }
  return telling;
}

}  // namespace

bool could_be_host(std::string_view word) {
  constexpr auto programs =
      words("kernel", "kern", "nvrm", "user", "daemon", "dmesg", "mce", "watchdog", "rcu", "traps", "audit", "amdgpu",
            "mlx5_core", "blk_update_request", "print_req_error", "bug", "nmi", "oops", "srun", "sbatch", "slurmstepd",
            "mpirun", "bash", "sh", "sudo", "ssh", "clush", "systemd", "libibverbs", "ibwarn", "error", "warning",
            "info", "note", "stdout", "stderr", "loss");
  constexpr auto nvidias = words("nvswitch", "nvlink", "uvm", "modeset", "peermem", "drm", "smi", "fabricmanager");
  if (word.empty() || word[0] == '[' || word[0] == '-' || word[0] == '.' || word.ends_with(',') ||
      std::ranges::all_of(word, is_digit) || !std::ranges::all_of(word, of_a_host_list) ||
      std::ranges::count(word, '[') != std::ranges::count(word, ']')) {
    return false;
  }
  // "sshd[12]" is a process. clush folds only two hosts or more.
  if (const auto open = word.find('[');
      open != std::string_view::npos && !contains(word, ",") && !contains(word.substr(open), "-")) {
    return false;
  }
  const std::string plain = lower(word);
  if (std::string_view rest = plain; consume(rest, "nvidia-"))
    return std::ranges::none_of(nvidias, [&](std::string_view each) { return rest.starts_with(each); });
  return std::ranges::count(programs, plain) == 0;
}

// Takes the labels that cannot be mistaken for anything else.
void LabelReader::take_plain_labels(Labels& line) {
  std::string_view& text = line.text;
  while (take_quotation_mark(text) || take_backticks(text) || take_container_time(text, line) ||
         (text.starts_with("[pod/") && take_bracket(text, line)) || take_file(text, line)) {
  }
}

// Returns how many plain words form stern's label, or 0. They form one only if every line has them, and more lines can
// be read once they are removed.
unsigned LabelReader::count_sterns_words(std::span<const std::string> sample) const {
  const auto lines_read_after = [&](unsigned words) {
    std::size_t count = 0;
    const bool all_have_them = on_every_line(sample, [&](std::string_view line) {
      Labels rest{.text = line};
      if (!take_sterns_label(rest.text, rest, words)) return false;
      take_container_time(rest.text, rest);
      count += starts_.include(rest.text, line) ? 1U : 0U;
      return true;
    });
    return all_have_them ? count : 0;
  };
  if (starts_.empty()) return 0;
  const std::size_t after_two = lines_read_after(2);
  if (lines_read_after(3) > after_two) return 3;
  return after_two > 0 && after_two > lines_read_after(1) ? 2 : 0;
}

void LabelReader::study(std::span<const std::string> sample) {
  sterns_words_ = count_sterns_words(sample);
  const auto first = std::ranges::find_if_not(sample, is_tool_remark);
  const std::string_view margin = first == sample.end() ? "" : margin_of(*first);
  if (!margin.empty() && on_every_line(sample, [&](std::string_view line) { return margin_of(line) == margin; }))
    margin_ = trim(margin);
  every_line_has_a_loops_label_ = on_every_line(sample, [](std::string_view line) {
    Labels ignored;
    return take_loops_label(line, ignored);
  });

  std::vector<Labels> lines;
  bool all_have_hosts = true;
  for (const std::string& each : sample) {
    Labels line{.text = each};
    take_plain_labels(line);
    if (is_tool_remark(line.text)) continue;
    // grep may have numbered a parallel shell's lines, or the shell may have run grep.
    Labels inner = line;
    if (const auto number = line_number_of(inner.text); number && number->certain) inner.text = number->rest;
    take_plain_labels(inner);
    const std::string_view word = leading_word(inner.text);
    const std::string_view after = inner.text.substr(word.size());
    const bool of_host = (after == ":" || after.starts_with(": ")) && could_be_host(word) &&
                         (std::ranges::none_of(word, is_upper) || word.find_first_of("-0123456789") < word.size());
    if (of_host && inner.text == line.text) {
      line.host = word;
      line.text = after.substr(std::min<std::size_t>(after.size(), 2));
      take_plain_labels(line);
    }
    all_have_hosts = all_have_hosts && of_host;
    if (!all_have_hosts && !line_number_of(line.text)) return;
    if (line.text != "--") lines.push_back(line);
  }
  every_line_has_a_host_ = all_have_hosts && !lines.empty();
  every_line_has_a_number_ = are_numbered(lines);
}

bool LabelReader::take_line_number(std::string_view& text) {
  const auto found = line_number_of(text);
  // If the lines are numbered, an indented number looks like a task's label, and a context line's looks like a date.
  if (!found || !(every_line_has_a_number_ || found->certain || is_context_ ||
                  (last_number_ > 0 && found->number > last_number_ && leading_digits(found->rest).empty()))) {
    return false;
  }
  last_number_ = found->number;
  text = found->rest;
  return true;
}

bool LabelReader::take_file(std::string_view& text, Labels& labels) {
  const std::string_view word = leading_word(text);
  const std::string_view after = text.substr(word.size());
  // A line of context has a dash where a match has the colon.
  std::size_t size = word.size();
  if (!last_file_.empty() && text.starts_with(last_file_) && word.substr(last_file_.size()).starts_with('-')) {
    size = last_file_.size();
  } else if (const std::size_t context = end_of_log_name(word); context > 0) {
    size = context;
  } else if (!after.starts_with(':') || !names_a_log(word) || (after.size() == 1 && word != last_file_)) {
    return false;  // with nothing after it, it is a heading, as in a bug report
  }
  labels.file = text.substr(0, size);
  is_context_ = text[size] == '-';
  if (labels.file != last_file_) last_number_ = 0;
  last_file_ = labels.file;
  text.remove_prefix(size + 1);
  return true;
}

// "n1: " from a parallel shell, or "n1:" from grep where each file has the name of its host.
bool LabelReader::take_host(std::string_view& text, Labels& labels, bool is_second) {
  const std::string_view word = leading_word(text);
  std::string_view rest = text.substr(word.size());
  if (!consume(rest, ":")) return false;
  const bool spaced = rest.empty() || consume(rest, " ") || rest.starts_with('\t');
  if (!spaced && continues_a_word(rest)) return false;
  // A word that is known as a host in the first label is not thereby known as one in the second.
  const std::string key = is_second ? ":" + std::string(word) : std::string(word);
  bool sure = hosts_.contains(key);
  if (!sure) {
    const bool has_digit = std::ranges::any_of(word, is_digit);
    const bool like_a_field = !has_digit && std::ranges::any_of(word, is_upper) && !contains(word, "-");
    if (like_a_field || !could_be_host(word)) return false;
    std::string_view inner = rest;
    const auto number = line_number_of(inner);
    if (number && number->certain) inner = number->rest;
    Labels ignored;
    const bool ranked = spaced && inner.starts_with('[') && take_bracket(inner, ignored);
    sure = (spaced && !is_second && (every_line_has_a_host_ || ranked)) || starts_.include(inner, text);
    if (!sure && (!spaced || is_second || !has_digit || contains(word, "_"))) return false;
    if (sure && hosts_.size() < max_hosts_learned) hosts_.emplace(key);
  }
  if (!labels.host.empty()) labels.sender = labels.host;
  labels.host = word;
  labels.surely_a_host = sure;
  text = rest;
  return true;
}

// The labels that start with a letter or a digit.
bool LabelReader::take_word(std::string_view& text, Labels& labels, Taken& taken) {
  if (text[0] == ' ' || is_digit(text[0])) {
    if (take_container_time(text, labels)) return true;
    // The two commonest starts of a log's line: a /dev/kmsg record, and a date.
    if (text.size() > 10 && (text[1] == ',' || (text[4] == '-' && text[7] == '-' && text[10] == 'T'))) return false;
    if (!taken.number && take_line_number(text)) return taken.number = true;
    if (const auto second = taken.number ? line_number_of(text) : std::nullopt; second && second->certain) {
      text = second->rest;
      return true;
    }
    if (!labels.task && !labels.rank && take_task(text, labels)) return true;
    if (text[0] == ' ') return false;
  }
  if (labels.rank) return false;
  // The remaining labels contain no blank, and all but one of them have a colon.
  const std::string_view word = leading_word(text);
  const bool has_colon = word.size() < text.size() && text[word.size()] == ':';
  if (word.find_first_of(has_colon ? "./" : "-") != std::string_view::npos && take_file(text, labels)) {
    taken.number = taken.number && !is_context_;
    return true;
  }
  return has_colon && take_host(text, labels, !labels.host.empty() || labels.task) && (taken.host = true);
}

Labels LabelReader::strip(std::string_view line, Labels known) {
  if (line.ends_with("```")) line = line.substr(0, line.find_last_not_of('`') + 1);
  if (!margin_.empty() && consume(line, margin_)) consume(line, " ");
  if (every_line_has_a_loops_label_) take_loops_label(line, known);
  if (sterns_words_ > 0) take_sterns_label(line, known, sterns_words_);
  known.with_host = known.text = line;
  is_context_ = false;
  Taken taken;
  for (int i = 0; i < max_labels && !known.text.empty(); ++i) {
    const std::string_view before = known.text;
    taken.host = false;
    bool took = false;
    switch (before[0]) {
      case '[': took = take_bracket(known.text, known); break;
      case '(': took = take_actor(known.text, known); break;
      case '`': took = take_backticks(known.text); break;
      case '>':
      case '&': took = take_quotation_mark(known.text); break;
      default: took = take_word(known.text, known, taken);
    }
    if (!took) break;
    known.with_host = taken.host ? before : known.text;
  }
  if (!taken.number && line != "--") last_number_ = 0;
  return known;
}

Labels strip_labels(std::string_view line, Labels known) { return LabelReader().strip(line, known); }

}  // namespace gpumend
