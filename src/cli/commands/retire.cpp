// `gpumend retire`, which takes a node out for good.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {

void add_retire_command(Program& program, Remote& remote) {
  PostCommand::add(
      program, remote, "retire", {"NODE"}, "Cordon a node for good, and keep its history; needs --reason",
      {.path = "nodes/{}/retire", .confirmation = "{name} is retired. Its jobs may end, and it gets no more."});
}

}  // namespace gpumend
