// The commands that decide about one repair, ticket or node, from `gpumend approve` to `gpumend reenrol`.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {

void add_repair_commands(Program& program, Remote& remote) {
  PostCommand approve = PostCommand::add(
      program, remote, "approve", {"ID"}, "Let a repair go ahead",
      {.path = "repairs/{}/approve", .confirmation = "Approved. 'gpumend why {node}' shows how far it is."});
  approve.option("--action", "action", "A lighter or heavier action to take in its place");
  approve.option("--expect", "expect", "Refuse if the repair is no longer this action");

  PostCommand reject = PostCommand::add(
      program, remote, "reject", {"ID"}, "Refuse a repair; a cordoned node stays cordoned",
      {.path = "repairs/{}/reject", .confirmation = "Rejected repair {id}. 'gpumend why {node}' shows what follows."});
  reject.option("--expect", "expect", "Refuse if the repair is no longer this action, or someone has answered");

  PostCommand repair = PostCommand::add(
      program, remote, "repair", {"NODE"}, "Have a node repaired, within the usual limits",
      {.path = "nodes/{}/repair", .confirmation = "Ordered. 'gpumend why {name}' shows how far it is."});
  repair.option("ACTION", "action", "Such as validate, reboot, power-cycle or ticket").required();
  repair.flag("--override", "override", "Pass budgets, breakers and delays; needs --reason");

  for (PostCommand* each : {&approve, &repair}) {
    each->option("--confirm", "confirm", "'wipe NODE', for an action that erases its disks; a terminal asks for it")
        .value_name("PHRASE");
    each->option("--cancel-ticket", "cancel_ticket",
                 "The node's open ticket, once you know that nobody is working on it")
        .value_name("ID");
  }

  PostCommand release =
      PostCommand::add(program, remote, "release", {"NODE"},
                       "Dismiss the fault that a node is held for, validate it and return it to service",
                       {.path = "nodes/{}/release",
                        .confirmation = "Releasing {name}. 'gpumend why {name}' shows how far it is.",
                        .remark = "Dismissed: {dismissed}"});
  release.flag("--force", "force", "Dismiss all of its faults, and skip validation; the history records the override");

  PostCommand::add(
      program, remote, "done", {"ID"}, "Report a ticket's work done, which starts validation",
      {.path = "tickets/{}/done", .confirmation = "Ticket {id} is {state}. 'gpumend why {node}' shows what follows."});
  PostCommand::add(program, remote, "reenrol", {"NODE"}, "Let an agent that lost its credential enrol once more",
                   {.path = "nodes/{}/reenrol", .confirmation = "{name} may enrol once more within a day."});
}

}  // namespace gpumend
