#include "support/prefixes.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {
namespace {

Disguise by_line(std::string name, const std::string& form, std::string host = "") {
  return {std::move(name), [form](const std::string& text) { return with_each_line(text, form); }, std::move(host)};
}

enum class Break : std::uint8_t { anywhere, after_blank, at_blank };  // as fold, fold -s and a mail program do

std::string broken_at(const std::string& text, std::size_t width, Break where) {
  std::string out;
  for (std::string_view line : split(text, '\n')) {
    while (line.size() > width) {
      const auto blank = line.rfind(' ', where == Break::at_blank ? width : width - 1);
      const bool at_word = where != Break::anywhere && blank != std::string_view::npos && blank > 0;
      const std::size_t size = at_word ? blank + 1 : width;
      out.append(line.substr(0, at_word && where == Break::at_blank ? blank : size)).append("\n");
      line.remove_prefix(size);
    }
    out.append(line).append("\n");
  }
  return out;
}

}  // namespace

std::string with_each_line(const std::string& text, const std::string& form) {
  std::string out;
  std::size_t number = 0;
  for (const std::string_view line : split(std::string_view(text).substr(0, text.find_last_not_of('\n') + 1), '\n'))
    out += fmt::format(fmt::runtime(form), line, ++number) + "\n";
  return out;
}

std::vector<Disguise> known_disguises() {
  return {by_line("a reply", "> {0}"),
          by_line("a reply to a reply", ">> {0}"),
          by_line("grep -n", "{1}:{0}"),
          by_line("cat -n", "{1:6}\t{0}"),
          by_line("grep -H", "dmesg.txt:{0}"),
          by_line("grep -Hn", "/var/log/kern.log.1:{1}:{0}"),
          by_line("grep -H of a host's file", "gpu-04.dmesg:{0}", "gpu-04"),
          by_line("grep's context", "logs/n12/out.txt-{1}-{0}", "n12"),
          by_line("pdsh", "n7: {0}", "n7"),
          by_line("pdsh with no number", "dgx-alpha: {0}", "dgx-alpha"),
          by_line("pdsh with a plain word", "hopper: {0}", "hopper"),
          by_line("pdsh with an underscore", "gpu_01: {0}", "gpu_01"),
          by_line("pdsh with a domain", "n7.hall-b.example: {0}", "n7.hall-b.example"),
          by_line("clush in colour", "\x1b[94mn7: \x1b[0m{0}", "n7"),
          by_line("kubectl logs --timestamps", "2026-03-10T14:02:11.311402117Z {0}"),
          by_line("kubectl logs --prefix", "[pod/check-x7k2p/main] {0}"),
          by_line("a runtime's log file", "2026-03-10T14:02:11.3114Z stdout F {0}"),
          by_line("tput sgr0 in xterm", "\x1b(B\x1b[m{0}\x1b(B\x1b[m"),
          by_line("tput sgr0 in tmux", "\x1b[m\x0f{0}\x1b[m\x0f"),
          by_line("a window's title", "\x1b]0;root@n9: ~\a{0}"),
          by_line("backticks on each line", "`{0}`"),
          {"a fenced block", [](const std::string& text) { return "```text\n" + text + "\n```\n"; }},
          {"a block in a chat", [](const std::string& text) { return fmt::format("```{}```", trim(text)); }}};
}

std::vector<Disguise> damaging_disguises() {
  std::vector<Disguise> all{by_line("a list", "- {0}"),
                            by_line("a comment", "// {0}"),
                            by_line("a local time", "10/03/26 14h02 | {0}"),
                            by_line("ts", "Mar 10 14:02:11 {0}"),
                            by_line("a counter", "({1}) {0}"),
                            by_line("docker compose", "check-1  | {0}", "check-1"),
                            by_line("a loop", "[n7] {0}", "n7"),
                            by_line("stern", "check-x7k2p main {0}")};
  std::ranges::move(wraps_at({72, 80, 120}), std::back_inserter(all));
  return all;
}

std::vector<Disguise> wraps_at(std::initializer_list<std::size_t> widths) {
  std::vector<Disguise> all;
  for (const std::size_t width : widths) {
    for (const auto& [name, where] :
         {std::pair{"fold", Break::anywhere}, {"fold -s", Break::after_blank}, {"mail", Break::at_blank}}) {
      all.push_back({fmt::format("{} at {}", name, width),
                     [width, how = where](const std::string& text) { return broken_at(text, width, how); }});
    }
  }
  return all;
}

}  // namespace gpumend
