#include "cli/remote_command.h"

#include <algorithm>

namespace gpumend {

Command add_remote_command(Program& program, Remote& remote, const std::string& name, const std::string& description,
                           std::function<int()> run) {
  Command command = program.add(name, description, std::move(run));
  command.flag("--json", remote.json, "Print JSON");
  command.option("--server", remote.server, "The controller, or several with commas between; or GPUMEND_SERVER")
      .value_name("URL")
      .show_default();
  command
      .option("--token-file", remote.token_file, "Your token, or the controller's admin.token; or GPUMEND_TOKEN_FILE")
      .value_name("FILE");
  command
      .option("--ca-file", remote.ca_file,
              "Who signed its certificate, if the system does not know them; or GPUMEND_CA_FILE")
      .value_name("FILE");
  return command;
}

ListCommand ListCommand::add(Program& program, Remote& remote, const std::string& description, Listing listing) {
  std::string name = listing.path;
  std::ranges::replace(name, '/', ' ');
  const auto values = std::make_shared<Values>(Values{std::move(listing)});
  const auto run = [&remote, values] {
    for (const auto& [key, given] : values->flags) values->listing.filters[key] = given ? "true" : "";
    return print_list(remote, values->listing);
  };
  return {add_remote_command(program, remote, name, description, run), values};
}

Option ListCommand::filter(const std::string& name, const std::string& key, const std::string& description) {
  return command_.option(name, values_->listing.filters[key], description);
}

Option ListCommand::filter_flag(const std::string& name, const std::string& key, const std::string& description) {
  return command_.flag(name, values_->flags[key], description);
}

PostCommand PostCommand::add(Program& program, Remote& remote, const std::string& name, const Subject& subject,
                             const std::string& description, ApiCommand request) {
  const auto filled = std::make_shared<ApiCommand>(std::move(request));
  Command command = add_remote_command(program, remote, name, description,
                                       [&remote, filled] { return send_command(remote, *filled); });
  if (!subject.name.empty())
    command.option(subject.name, subject.key.empty() ? filled->subject : filled->body[subject.key]).required();
  command.option("--reason", filled->body["reason"], "Goes into the history");
  return {command, filled};
}

Option PostCommand::option(const std::string& name, const std::string& key, const std::string& description) {
  return command_.option(name, request_->body[key], description);
}

Option PostCommand::flag(const std::string& name, const std::string& key, const std::string& description) {
  return command_.flag(name, request_->body_flags[key], description);
}

}  // namespace gpumend
