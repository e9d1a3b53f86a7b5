#pragma once

#include <CLI/CLI.hpp>
#include <exception>
#include <functional>

#include "base/text.h"
#include "terminal/manual.h"
#include "terminal/terminal.h"

// Slow to compile: for the two main files only.
namespace gpumend {

// For `transform`, on every option that holds a whole number. CLI11 alone would read 010 as 8, and -1 as 2^64 - 1.
inline CLI::Validator decimal(std::uint64_t least, std::uint64_t most) {
  const auto rewrite = [=](std::string& text) -> std::string {
    const auto number = to_number<std::uint64_t>(text);
    if (!number || *number < least || *number > most)
      return fmt::format("'{}' is not a whole number from {} to {}", printable(text, 60), least, most);
    text = std::to_string(*number);
    return "";
  };
  return {rewrite, ""};
}

// A program of subcommands, each of which returns its exit code.
class Program {
 public:
  Program(const std::string& name, const std::string& description) : app_(description, name) {
    app_.set_version_flag("--version", name + " " GPUMEND_VERSION);
    app_.require_subcommand(1);
  }

  // A name of two words is a command of the first, which must have been added. That one runs if none is given.
  CLI::App& add(const std::string& name, const std::string& description, std::function<int()> run) {
    const auto space = name.find(' ');
    CLI::App* parent = space == std::string::npos ? &app_ : app_.get_subcommand(name.substr(0, space));
    CLI::App* command = parent->add_subcommand(name.substr(space + 1), description);
    runs_[command] = std::move(run);
    return *command;
  }

  void add_manuals() {
    add("manual", "Print the manual page, for 'man -l -'", [this] {
      fmt::print("{}", manual_page(app_.get_name(), GPUMEND_VERSION, commands()));
      return 0;
    });
    add("completion", "Print the script that completes these commands in a shell",
        [this] {
          fmt::print("{}", completion_script(app_.get_name(), shell_, commands()));
          return 0;
        })
        .add_option("SHELL", shell_, "bash or zsh")
        ->check(CLI::IsMember({"bash", "zsh"}))
        ->required();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      if (argc == 1) {
        fmt::print(stderr, "{}", app_.help());
        return exit_usage;
      }
      return complain(
          {app_.get_subcommands().empty() ? unknown_command(argv[1]) : error.what() + std::string("; see --help")},
          exit_usage);
    }
    const CLI::App* command = app_.get_subcommands().front();
    if (!command->get_subcommands().empty()) command = command->get_subcommands().front();
    if (const CLI::Option* empty = option_given_empty(*command))
      return complain({fmt::format("{} is given, but its value is empty", empty->get_name())}, exit_usage);
    return runs_.at(command)();
  }

 private:
  // A shell variable that is not set must not turn a file into the defaults, or a length of time into "for ever".
  static const CLI::Option* option_given_empty(const CLI::App& command) {
    for (const CLI::Option* each : command.get_options()) {
      const std::string type = each->get_type_name();
      const bool needs_value =
          contains(type, "FILE") || contains(type, "DIR") || contains(type, "TIME") || each->get_positional();
      if (needs_value && std::ranges::count(each->results(), "") > 0) return each;
    }
    return nullptr;
  }

  static CommandHelp help_of(std::string name, const CLI::App& command) {
    CommandHelp help{std::move(name), command.get_description(), {}, command.get_footer()};
    for (const CLI::Option* each : command.get_options()) {
      if (each == command.get_help_ptr()) continue;
      const std::string value = each->get_expected_max() == 0 ? "" : each->get_type_name();
      help.options.push_back(
          {each->get_name(), value.substr(0, value.find(':')), each->get_description(), each->get_required()});
    }
    return help;
  }

  [[nodiscard]] std::vector<CommandHelp> commands() const {
    std::vector<CommandHelp> all{help_of("", app_)};
    for (const CLI::App* command : app_.get_subcommands({})) {
      all.push_back(help_of(command->get_name(), *command));
      for (const CLI::App* below : command->get_subcommands({}))
        all.push_back(help_of(command->get_name() + " " + below->get_name(), *below));
    }
    return all;
  }

  [[nodiscard]] std::string unknown_command(std::string_view word) const {
    if (word.starts_with('-')) return "the command comes first, and its options after it; see --help";
    std::vector<std::string_view> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.emplace_back(command->get_name());
    return fmt::format("'{}' is not a command; {}", word, suggestion(word, names));
  }

  CLI::App app_;
  std::string shell_;
  std::map<const CLI::App*, std::function<int()>> runs_;
};

// Whatever goes wrong, the exit code must not read as a verdict.
inline int guarded(const std::function<int()>& main) noexcept {
  try {
    return main();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputs("\n", stderr);
    return exit_usage;
  }
}

}  // namespace gpumend
