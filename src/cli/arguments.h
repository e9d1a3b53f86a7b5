#pragma once

#include <CLI/CLI.hpp>
#include <exception>
#include <functional>

#include "cli/terminal.h"
#include "model/text.h"

// Slow to compile: for the two main files only.
namespace gpumend {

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
    return runs_.at(command->get_subcommands().empty() ? command : command->get_subcommands().front())();
  }

 private:
  [[nodiscard]] std::string unknown_command(std::string_view word) const {
    if (word.starts_with('-')) return "the command comes first, and its options after it; see --help";
    std::vector<std::string_view> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.emplace_back(command->get_name());
    return fmt::format("'{}' is not a command; {}", word, suggestion(word, names));
  }

  CLI::App app_;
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
