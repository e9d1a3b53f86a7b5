#include "terminal/manual.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {
namespace {

std::string roff(std::string_view text) {
  std::string out = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    if (c == '\\') {
      out += "\\e";
    } else if (c == '\'') {
      out += "\\(aq";
    } else {
      out += c == '-' ? "\\-" : std::string(1, c);
    }
  }
  return out;
}

bool is_named(const OptionHelp& option) { return option.name.starts_with('-'); }

std::string usage(const std::string& program, const CommandHelp& command) {
  std::string line = fmt::format("{} {}", program, command.name);
  for (const OptionHelp& each : command.options) {
    if (!is_named(each)) line += each.required ? " " + each.name : " [" + each.name + "]";
    if (is_named(each) && each.required) line += fmt::format(" {} {}", each.name, each.value);
  }
  return line;
}

// The commands that may follow its name, and its options.
std::vector<std::string> words_after(const CommandHelp& command, const std::vector<CommandHelp>& commands) {
  std::vector<std::string> found;
  for (const CommandHelp& each : commands) {
    std::string_view rest = each.name;
    if ((command.name.empty() || consume(rest, command.name + " ")) && !rest.empty() && !contains(rest, " "))
      found.emplace_back(rest);
  }
  for (const OptionHelp& each : command.options) {
    if (is_named(each)) found.push_back(each.name);
  }
  found.emplace_back("--help");
  return found;
}

}  // namespace

std::string manual_page(const std::string& program, const std::string& version,
                        const std::vector<CommandHelp>& commands) {
  std::string page = fmt::format(
      ".TH {0} 1 \"\" \"gpumend {1}\"\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n.B {0}\n.I COMMAND\n[\\fIOPTION\\fR]...\n"
      ".SH COMMANDS\n",
      roff(program), version, roff(commands.front().description));
  for (const CommandHelp& command : std::span(commands).subspan(1)) {
    page += fmt::format(".SS {}\n{}.\n", roff(usage(program, command)), roff(command.description));
    if (!command.footer.empty()) page += roff(command.footer) + "\n";
    for (const OptionHelp& each : command.options) {
      if (each.description.empty()) continue;
      page += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(each.name),
                          is_named(each) && !each.value.empty() ? " \\fI" + roff(each.value) + "\\fR" : "",
                          roff(each.description));
    }
  }
  return page + ".SH SEE ALSO\nThe manual in /usr/share/doc/gpumend, which the package gpumend installs.\n";
}

std::string completion_script(const std::string& program, const std::string& shell,
                              const std::vector<CommandHelp>& commands) {
  std::string function = "_" + program;
  std::ranges::replace(function, '-', '_');
  std::string cases;
  // A command of two words must be tried before its first.
  for (auto at = commands.rbegin(); at != commands.rend(); ++at) {
    const std::string words = join(words_after(*at, commands), " ");
    cases += fmt::format("    {}*) words='{}' ;;\n", at->name.empty() ? "" : "'" + at->name + " '", words);
  }
  return fmt::format(
      "{2}{0}() {{\n  local words typed=\"${{COMP_WORDS[*]:1:COMP_CWORD-1}} \" word=${{COMP_WORDS[COMP_CWORD]}}\n"
      "  case $typed in\n{3}  esac\n"
      "  [[ $word == -* ]] || words=${{words%%-[-]*}}\n"
      "  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}}\ncomplete -o default -F {0} {1}\n",
      function, program, shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "", cases);
}

}  // namespace gpumend
