#include "terminal/arguments.h"

#include <CLI/CLI.hpp>
#include <exception>

#include "base/text.h"
#include "terminal/manual.h"

namespace gpumend {
namespace {

// CLI11 alone would read 010 as 8, and -1 as 2^64 - 1.
CLI::Validator decimal(std::uint64_t least, std::uint64_t most) {
  const auto rewrite = [=](std::string& text) -> std::string {
    const auto number = to_number<std::uint64_t>(text);
    if (!number || *number < least || *number > most)
      return fmt::format("'{}' is not a whole number from {} to {}", printable(text, 60), least, most);
    text = std::to_string(*number);
    return "";
  };
  return {rewrite, ""};
}

// An empty value usually comes from a shell variable that is not set. It must not be taken to mean the default
// configuration, or a length of time with no end.
const CLI::Option* option_given_empty(const CLI::App& command) {
  for (const CLI::Option* each : command.get_options()) {
    const std::string type = each->get_type_name();
    const bool needs_value =
        contains(type, "FILE") || contains(type, "DIR") || contains(type, "TIME") || each->get_positional();
    if (needs_value && std::ranges::count(each->results(), "") > 0) return each;
  }
  return nullptr;
}

CommandHelp help_of(std::string name, const CLI::App& command) {
  CommandHelp help{std::move(name), command.get_description(), {}, command.get_footer()};
  for (const CLI::Option* each : command.get_options()) {
    if (each == command.get_help_ptr()) continue;
    const std::string value = each->get_expected_max() == 0 ? "" : each->get_type_name();
    help.options.push_back(
        {each->get_name(), value.substr(0, value.find(':')), each->get_description(), each->get_required()});
  }
  return help;
}

std::vector<CommandHelp> help_of_all(const CLI::App& program) {
  std::vector<CommandHelp> all{help_of("", program)};
  for (const CLI::App* command : program.get_subcommands({})) {
    all.push_back(help_of(command->get_name(), *command));
    for (const CLI::App* below : command->get_subcommands({}))
      all.push_back(help_of(command->get_name() + " " + below->get_name(), *below));
  }
  return all;
}

std::string unknown_command(const CLI::App& program, std::string_view word) {
  if (word.starts_with('-')) return "the command comes first, and its options after it; see --help";
  std::vector<std::string_view> names;
  for (const CLI::App* command : program.get_subcommands({})) names.emplace_back(command->get_name());
  return fmt::format("'{}' is not a command; {}", word, suggestion(word, names));
}

}  // namespace

Option Option::value_name(const std::string& name) { return Option(*option_->type_name(name)); }

Option Option::required() { return Option(*option_->required()); }

Option Option::excludes(Option other) { return Option(*option_->excludes(other.option_)); }

Option Option::show_default() { return Option(*option_->capture_default_str()); }

Option Option::one_value_each() { return Option(*option_->allow_extra_args(false)); }

Option Option::split_at_commas() { return Option(*option_->delimiter(',')); }

Option Option::one_of(const std::vector<std::string>& words) { return Option(*option_->check(CLI::IsMember(words))); }

Option Option::existing_folder() { return Option(*option_->check(CLI::ExistingDirectory.description(""))); }

Option Command::option(const std::string& name, std::string& value, const std::string& description) {
  return Option(*command_->add_option(name, value, description));
}

Option Command::option(const std::string& name, std::vector<std::string>& values, const std::string& description) {
  return Option(*command_->add_option(name, values, description));
}

Option Command::option(const std::string& name, std::filesystem::path& path, const std::string& description) {
  return option(name, [&path](const std::string& text) { path = text; }, description);
}

Option Command::option(const std::string& name, const std::function<void(const std::string&)>& take,
                       const std::string& description) {
  return Option(*command_->add_option_function<std::string>(name, take, description));
}

Option Command::number(const std::string& name, std::uint64_t& value, std::uint64_t least, std::uint64_t most,
                       const std::string& description) {
  return Option(*command_->add_option(name, value, description)->transform(decimal(least, most)));
}

Option Command::flag(const std::string& name, bool& value, const std::string& description) {
  return Option(*command_->add_flag(name, value, description));
}

void Command::footer(const std::string& text) { command_->footer(text); }

void Command::allow_subcommand() { command_->require_subcommand(0, 1); }

void Command::require_subcommand() { command_->require_subcommand(1); }

Program::Program(const std::string& name, const std::string& version, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, name)), version_(version) {
  app_->set_version_flag("--version", name + " " + version);
  app_->require_subcommand(1);
}

Program::~Program() = default;

Command Program::add(const std::string& name, const std::string& description, std::function<int()> run) {
  const auto space = name.find(' ');
  CLI::App* parent = space == std::string::npos ? app_.get() : app_->get_subcommand(name.substr(0, space));
  CLI::App* command = parent->add_subcommand(name.substr(space + 1), description);
  runs_[command] = std::move(run);
  return Command(*command);
}

void Program::add_manuals() {
  add("manual", "Print the manual page, for 'man -l -'", [this] {
    fmt::print("{}", manual_page(app_->get_name(), version_, help_of_all(*app_)));
    return 0;
  });
  Command completion = add("completion", "Print the script that completes these commands in a shell", [this] {
    fmt::print("{}", completion_script(app_->get_name(), shell_, help_of_all(*app_)));
    return 0;
  });
  completion.option("SHELL", shell_, "bash or zsh").one_of({"bash", "zsh"}).required();
}

int Program::run(int argc, char** argv) {
  try {
    app_->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app_->exit(error);
    if (argc == 1) {
      fmt::print(stderr, "{}", app_->help());
      return exit_usage;
    }
    if (app_->get_subcommands().empty()) return complain({unknown_command(*app_, argv[1])}, exit_usage);
    return complain({error.what() + std::string("; see --help")}, exit_usage);
  }
  const CLI::App* command = app_->get_subcommands().front();
  if (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  if (const CLI::Option* empty = option_given_empty(*command))
    return complain({fmt::format("{} is given, but its value is empty", empty->get_name())}, exit_usage);
  return runs_.at(command)();
}

int guarded(const std::function<int()>& main) noexcept {
  try {
    return main();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputs("\n", stderr);
    return exit_usage;
  }
}

}  // namespace gpumend
