#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "terminal/terminal.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

// Declares a program's commands and their options. CLI11 does the parsing. It is slow to compile, so only arguments.cpp
// includes it. An Option or a Command is a handle that is valid as long as its Program.
namespace gpumend {

class Option {
 public:
  explicit Option(CLI::Option& option) : option_(&option) {}

  // Names the value in the help, such as FILE. A value named FILE, DIR or TIME may not be empty.
  Option value_name(const std::string& name);
  Option required();
  Option excludes(Option other);
  // Shows the variable's present value in the help, as the default.
  Option show_default();
  // Makes a list take one value each time that the option is given, so that the next word is not swallowed.
  Option one_value_each();
  Option split_at_commas();
  Option one_of(const std::vector<std::string>& words);
  Option existing_folder();

 private:
  CLI::Option* option_;
};

// A name that starts with "--" is a named option, and any other is positional. Each is parsed into a variable, which
// must live until the command has run.
class Command {
 public:
  explicit Command(CLI::App& command) : command_(&command) {}

  Option option(const std::string& name, std::string& value, const std::string& description = "");
  Option option(const std::string& name, std::vector<std::string>& values, const std::string& description = "");
  Option option(const std::string& name, std::filesystem::path& path, const std::string& description);
  // Passes the value to `take`, in place of a variable.
  Option option(const std::string& name, const std::function<void(const std::string&)>& take,
                const std::string& description);
  // Takes a decimal whole number from `least` to `most`.
  Option number(const std::string& name, std::uint64_t& value, std::uint64_t least, std::uint64_t most,
                const std::string& description = "");
  Option flag(const std::string& name, bool& value, const std::string& description);

  // Sets the text that ends the help.
  void footer(const std::string& text);
  void allow_subcommand();
  void require_subcommand();

 private:
  CLI::App* command_;
};

// A program made of commands, each of which returns its exit code.
class Program {
 public:
  Program(const std::string& name, const std::string& version, const std::string& description);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // The help lists commands in the order in which they are added. A name of two words adds a subcommand to the first
  // word's command, which must exist already, and which runs if no subcommand is given.
  Command add(const std::string& name, const std::string& description, std::function<int()> run);
  // Adds the commands `manual` and `completion`.
  void add_manuals();

  // Parses the arguments, and runs the command that they name.
  [[nodiscard]] int run(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> app_;
  std::string version_;
  std::string shell_;
  std::map<const CLI::App*, std::function<int()>> runs_;
};

// Runs `main`, and turns any exception into `exit_usage`, so that a failure's exit code is never taken for a verdict.
[[nodiscard]] int guarded(const std::function<int()>& main) noexcept;

}  // namespace gpumend
