// The commands that change which nodes the fleet has: `gpumend retire`, `remove` and `rename`.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {

void add_membership_commands(Program& program, Remote& remote) {
  PostCommand::add(
      program, remote, "retire", {"NODE"}, "Cordon a node for good, and keep its history; needs --reason",
      {.path = "nodes/{}/retire", .confirmation = "{name} is retired. Its jobs may end, and it gets no more."});
  PostCommand::add(program, remote, "remove", {"NODE"}, "Stop watching a node that is gone, and keep its history",
                   {.path = "nodes/{}/remove",
                    .confirmation = "{name} is removed. Nothing was changed in the scheduler, so any cordon stays. "
                                    "'gpumend reenrol {name}' would let it enrol again."});
  PostCommand rename = PostCommand::add(
      program, remote, "rename", {"NODE"}, "Give a node a new name, with its history, parts and open faults",
      {.path = "nodes/{}/rename",
       .confirmation = "The node is now {name}. Unless its agent runs under that name already, empty the agent's state "
                       "folder and start it as {name} within a day. Rename it in the inventory too."});
  rename.option("NEW_NAME", "name", "Its name in the scheduler from now on").required();
}

}  // namespace gpumend
