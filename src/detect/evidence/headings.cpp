#include "detect/evidence/headings.h"

#include <algorithm>
#include <utility>

#include "detect/evidence/recorder.h"

namespace gpumend {
namespace {

constexpr std::string_view rule = "---------------";

// A number is padded with blanks.
char class_of(char c) {
  if (c == ' ' || is_digit(c)) return '0';
  if (c >= 'a' && c <= 'z') return 'a';
  return c >= 'A' && c <= 'Z' ? 'A' : c;
}

}  // namespace

bool may_reach_another_host(std::string_view heading) {
  static const Pattern local = pattern(R"(^[^#$]*[#$] (?:sudo )?(?:dmesg|journalctl|reboot)\b)");
  return contains(heading, "@") && local.capture(heading).empty();
}

std::size_t lines_like(std::string_view usual, std::string_view lines) {
  std::size_t at = 0;
  while (at < lines.size() && std::ranges::equal(lines.substr(at, usual.size()), usual, {}, class_of, class_of))
    at = std::min(lines.find('\n', at), lines.size() - 1) + 1;
  return at;
}

std::vector<std::string> heading_keywords() {
  return {std::string(rule), "\n==> ", "# dmesg", "$ dmesg", "sudo dmesg", " | rc=", "[SUCCESS] ", "[FAILURE] "};
}

bool Headings::read(std::string_view line) {
  const bool opened = std::exchange(after_rule_, false) && rules_ % 2 == 1;
  if (line.empty() || (line.size() > 400 && !opened)) return false;
  if (line.front() == '[' && line.size() > 1 && line[1] < 'A' && line.substr(0, 6).find(']') == std::string_view::npos)
    return false;  // dmesg's time
  if (line.starts_with(rule) && line.size() <= rule.size() + 1) {
    ++rules_;
    after_rule_ = true;
    return false;
  }
  std::vector<std::string_view> parts;
  if (opened) {
    static const Pattern hosts = pattern(R"(^((?:[A-Za-z]|\d+\.\d+\.)[\w.,\[\]-]*)(?: \(\d+\))?$)");
    parts = hosts.capture(line);
    if (parts.empty()) rules_ = 0;
  } else if (line.starts_with("==> ") && line.ends_with(" <==")) {
    file_ = printable(line.substr(4, line.size() - std::min<std::size_t>(line.size(), 8)), 400);
    return true;
  } else if (line.ends_with(">>") || line.starts_with('[')) {
    static const Pattern ansible = pattern(R"(^([\w.-]+) \| [A-Z!]+ \| rc=-?\d+ >>$)");
    static const Pattern pssh = pattern(R"(^\[\d+\] \d\d:\d\d:\d\d \[(?:SUCCESS|FAILURE)\] (?:\S+@)?([\w.-]+))");
    if (line.ends_with(">>")) parts = ansible.capture(line);
    if (line.size() > 1 && is_digit(line[1]) && parts.empty()) parts = pssh.capture(line);
  }
  if (parts.empty() && !opened && contains(line.substr(0, 40), "@")) {
    static const Pattern prompt =
        pattern(R"(^(?:\(\S+\) )?\[?[\w.-]+@([\w.-]+)(?::\S*| \S+\])[#$] (?:ssh (?:\S+@)?(\w[\w.-]*) )?)");
    parts = prompt.capture(line);
    if (!parts.empty() && !parts[2].empty()) parts[1] = parts[2];
  }
  if (parts.empty()) return false;
  host_ = printable(parts[1], 253);
  file_.clear();
  return true;
}

}  // namespace gpumend
