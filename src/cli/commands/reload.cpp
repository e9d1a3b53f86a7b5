// `gpumend reload`, which has the controller read its configuration again.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {

void add_reload_command(Program& program, Remote& remote) {
  PostCommand command = PostCommand::add(program, remote, "reload", {}, "Read the configuration and inventory again",
                                         {.path = "reload", .confirmation = "Reloaded."});
  command.flag("--force", "force", "Even if the leader's file has settings that have been replaced since");
}

}  // namespace gpumend
