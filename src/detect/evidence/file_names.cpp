#include "detect/evidence/file_names.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/named.h"
#include "detect/evidence/labels.h"
#include "detect/evidence/recorder.h"

namespace gpumend {
namespace {

constexpr auto log_endings = words("dmesg", "log", "txt", "out", "err", "csv", "json", "xml", "syslog", "messages",
                                   "journal", "kmsg", "kern", "smi", "conf", "lldp");

bool says_only_what_it_is(std::string_view word) {
  constexpr auto kinds = words("logs", "var", "tmp", "home", "root", "kernel", "journalctl", "nvidia", "bug", "report",
                               "console", "output", "old", "gz", "xz", "ibstat", "lspci", "dcgmi", "diag", "smartctl",
                               "lldpctl", "stdout", "stderr", "q");
  return std::ranges::count(log_endings, word) + std::ranges::count(kinds, word) > 0;
}

// Finds "gpu-04" in "dmesg-gpu-04" and in "gpu-04_nvidia-smi".
std::string_view without_kind(std::string_view word) {
  while (!word.empty()) {
    const std::string_view first = word.substr(0, word.find_first_of("-_"));
    const std::string_view last = word.substr(word.find_last_of("-_") + 1);
    const std::string_view rest = word.substr(std::min(word.size(), first.size() + 1));
    // "nvidia-smi" is a tool, but "nvidia-dgx1" is a host.
    const bool of_name = lower(first) == "nvidia" && could_be_host(word) && std::ranges::any_of(rest, is_digit) &&
                         !says_only_what_it_is(lower(rest.substr(0, rest.find_first_of("-_"))));
    if (!of_name && says_only_what_it_is(lower(first))) {
      word = rest;
    } else if (says_only_what_it_is(lower(last))) {
      word.remove_suffix(last.size() + 1);
    } else {
      break;
    }
  }
  return word;
}

// The number of a job or a run does not name a host.
bool may_name_host(std::string_view word) {
  static const Pattern job = pattern(R"((?i)^(?:slurm-|(?:job|run)[-_]?\d+$))");
  return could_be_host(word) && !is_digit(word.front()) && job.capture(word).empty();
}

// The words of the file's own name come first, and then those of its folders from the inside out.
std::vector<std::string_view> possible_hosts(std::string_view path, std::size_t folders) {
  static const Pattern address = pattern(R"((?:^|[^\d.])(\d+\.\d+\.\d+\.\d+))");
  std::vector<std::string_view> found;
  const auto parts = split(path, '/');
  for (const std::string_view part : std::views::reverse(parts)) {
    if (const auto numbers = address.capture(part); !numbers.empty()) found.push_back(numbers[1]);
    for (const std::string_view piece : split(part, '.')) {
      const std::string_view word = without_kind(piece);
      if (may_name_host(word)) found.push_back(word);
    }
    if (folders-- == 0) break;
  }
  return found;
}

// A domain alone is not a host, so the word "dc1" of "gpu01.dc1.dmesg" becomes "gpu01.dc1". `word` points into `path`.
std::string_view with_name_before(std::string_view path, std::string_view word) {
  const auto at = static_cast<std::size_t>(word.begin() - path.begin());
  if (at == 0 || path[at - 1] != '.' || is_digit(word.front())) return word;
  const std::string_view before = path.substr(0, at);
  const std::string_view name = before.substr(before.rfind('/') + 1);
  const std::string_view first = name.substr(0, name.find('.'));
  const bool is_host = without_kind(first) == first && may_name_host(first) && std::ranges::any_of(first, is_digit);
  return is_host ? path.substr(at - name.size(), name.size() + word.size()) : word;
}

}  // namespace

bool names_a_log(std::string_view path) {
  if (path.find_first_of("\"'(=") != std::string_view::npos) return false;
  // A rotated file has a number or a date at its end.
  std::string_view name = path.substr(0, path.find_last_not_of("0123456789.-") + 1);
  if (name.ends_with(".gz") || name.ends_with(".xz") || name.ends_with(".old")) {
    name = name.substr(0, name.rfind('.'));
    name = name.substr(0, name.find_last_not_of("0123456789.-") + 1);
  }
  return path.find_first_of("./") != std::string_view::npos &&
         std::ranges::count(log_endings, name.substr(name.find_last_of("./") + 1)) > 0;
}

std::size_t end_of_log_name(std::string_view word) {
  constexpr std::size_t longest = 300;
  if (word.find_first_of("./") == std::string_view::npos) return 0;
  for (auto dash = word.find('-'); dash < longest; dash = word.find('-', dash + 1)) {
    const std::string_view name = word.substr(0, dash);
    // "logs/dmesg-n1.txt" and "kern.log-20260310" are whole names.
    if (names_a_log(name)) return names_a_log(word) && word.size() > dash + 5 ? 0 : dash;
  }
  return 0;
}

std::vector<std::string> hosts_in_paths(std::span<const std::string> paths) {
  std::vector<std::vector<std::string_view>> choices;
  std::map<std::string_view, std::size_t> uses;
  for (const std::string& path : paths) {
    choices.push_back(possible_hosts(path, path.size()));
    for (const std::string_view word : std::set(choices.back().begin(), choices.back().end())) ++uses[word];
  }
  const auto has_digit = [](std::string_view word) { return std::ranges::any_of(word, is_digit); };
  std::vector<std::string> hosts;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    std::vector<std::string_view>& words = choices[i];
    std::erase_if(words, [&](std::string_view word) { return uses[word] == paths.size(); });
    if (words.empty()) {
      // The folders of an absolute path are more often named after a job or a date than after a host.
      words = possible_hosts(paths[i], paths[i].starts_with('/') ? 0 : 1);
      std::erase_if(words, [&](std::string_view word) { return !has_digit(word); });
    }
    std::ranges::stable_partition(words, has_digit);
    hosts.emplace_back(words.empty() ? "" : with_name_before(paths[i], words.front()));
  }
  return hosts;
}

}  // namespace gpumend
