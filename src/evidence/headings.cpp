#include "evidence/headings.h"

#include <utility>

#include "evidence/recorder.h"

namespace gpumend {
namespace {

constexpr std::string_view rule = "---------------";

}  // namespace

std::vector<std::string> heading_keywords() {
  return {std::string(rule), "\n==> ", "# dmesg", "$ dmesg", "sudo dmesg"};
}

bool Headings::read(std::string_view line) {
  const bool opened = std::exchange(after_rule_, false) && rules_ % 2 == 1;
  if (line.empty() || line.size() > 400 || (line.front() == '[' && line.size() > 1 && line[1] < 'A')) return false;
  if (line.starts_with(rule) && line.size() <= rule.size() + 1) {
    ++rules_;
    after_rule_ = true;
    return false;
  }
  std::vector<std::string_view> parts;
  if (opened) {
    static const Pattern hosts = pattern(R"(^([A-Za-z][\w.,\[\]-]*)(?: \(\d+\))?$)");
    parts = hosts.capture(line);
    if (parts.empty()) rules_ = 0;
  } else if (line.starts_with("==> ") && line.ends_with(" <==")) {
    // A word of the path that has a number in it, or else its folder.
    static const Pattern numbered = pattern(R"(([A-Za-z][A-Za-z0-9-]*\d))");
    static const Pattern folder = pattern(R"(([^/ ]+)/[^/]* <==)");
    parts = numbered.capture(line);
    if (parts.empty()) parts = folder.capture(line);
  } else if (contains(line.substr(0, 40), "@")) {
    static const Pattern prompt =
        pattern(R"(^(?:\(\S+\) )?\[?[\w.-]+@([\w.-]+)(?::\S*| \S+\])[#$] (?:ssh (?:\S+@)?(\w[\w.-]*) )?)");
    parts = prompt.capture(line);
    if (!parts.empty() && !parts[2].empty()) parts[1] = parts[2];
  }
  if (!parts.empty()) host_ = printable(parts[1], 253);
  return !parts.empty();
}

}  // namespace gpumend
