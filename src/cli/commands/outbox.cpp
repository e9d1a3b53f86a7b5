// `gpumend outbox` and `gpumend resend`.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {

void add_outbox_commands(Program& program, Remote& remote) {
  ListCommand outbox = ListCommand::add(program, remote, "List the messages to webhooks, Slack and trackers",
                                        {"outbox",
                                         {"id", "time", "target", "state", "tries", "reference", "problem", "text"},
                                         "id",
                                         "There are no messages."});
  outbox.filter("--state", "state", "pending, sent or failed");

  // This is not a PostCommand, since it has no --reason.
  const auto request = std::make_shared<ApiCommand>(
      ApiCommand{.path = "outbox/{}/resend", .confirmation = "'gpumend outbox' shows how it goes."});
  Command resend = add_remote_command(program, remote, "resend", "Try a message that was given up once more",
                                      [&remote, request] { return send_command(remote, *request); });
  resend.option("ID", request->subject).required();
}

}  // namespace gpumend
