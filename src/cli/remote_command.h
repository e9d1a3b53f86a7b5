#pragma once

#include "cli/remote.h"
#include "terminal/arguments.h"

// Adds commands that call the controller.
namespace gpumend {

// Adds a command that has the flags --json, --server, --token-file and --ca-file.
Command add_remote_command(Program& program, Remote& remote, const std::string& name, const std::string& description,
                           std::function<int()> run);

// A command that prints a list.
class ListCommand {
 public:
  // The command is named after the list's path, with a space for each slash.
  static ListCommand add(Program& program, Remote& remote, const std::string& description, Listing listing);

  // Each of these adds an option that sets the query's `key`.
  Option filter(const std::string& name, const std::string& key, const std::string& description);
  Option filter_flag(const std::string& name, const std::string& key, const std::string& description);
  void allow_subcommand() { command_.allow_subcommand(); }

 private:
  struct Values {
    Listing listing;
    std::map<std::string, bool> flags;
  };

  ListCommand(Command command, std::shared_ptr<Values> values) : command_(command), values_(std::move(values)) {}

  Command command_;
  std::shared_ptr<Values> values_;  // shared with the program, which outlives this
};

// A command that posts to one route, and has the option --reason.
class PostCommand {
 public:
  // The one positional argument that says what the command is about.
  struct Subject {
    std::string name;  // such as NODE; empty if the command has none
    std::string key;   // its key in the body; empty if it goes into the path
  };

  static PostCommand add(Program& program, Remote& remote, const std::string& name, const Subject& subject,
                         const std::string& description, ApiCommand request);

  // Each of these adds an option that sets the body's `key`.
  Option option(const std::string& name, const std::string& key, const std::string& description);
  Option flag(const std::string& name, const std::string& key, const std::string& description);

 private:
  PostCommand(Command command, std::shared_ptr<ApiCommand> request) : command_(command), request_(std::move(request)) {}

  Command command_;
  std::shared_ptr<ApiCommand> request_;  // shared with the program, which outlives this
};

}  // namespace gpumend
