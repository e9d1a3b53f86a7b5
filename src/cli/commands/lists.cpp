// The commands that list the fleet's records, from `gpumend nodes` to `gpumend lemons`.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {

void add_list_commands(Program& program, Remote& remote) {
  ListCommand nodes = ListCommand::add(
      program, remote, "List the nodes, and what each waits for",
      {"nodes", {"name", "state", "agent", "heard", "signature", "waiting_for"}, "name", "No node has enrolled."});
  nodes.filter_flag("--all", "all", "Also those that are powered down, deleted or removed");

  ListCommand history =
      ListCommand::add(program, remote, "Show what happened to a node, to a part, or to the whole fleet",
                       {"history", {"time", "node", "kind", "actor", "text"}, "id", "Nothing has happened."});
  history.filter("NODE", "node", "Without one, every node");
  history.filter("--serial", "serial", "Only the part with this serial number, on whatever node");

  ListCommand repairs = ListCommand::add(
      program, remote, "List the repairs",
      {"repairs", {"id", "node", "action", "state", "created", "summary"}, "id", "There are no repairs."});
  ListCommand tickets =
      ListCommand::add(program, remote, "List the tickets for technicians",
                       {.path = "tickets",
                        .columns = {"id", "state", "node", "host", "hall", "rack", "slot", "summary",
                                    "component.serial", "instructions", "runbook", "tried", "rma", "evidence"},
                        .cursor = "id",
                        .when_empty = "There are no tickets.",
                        .as_cards = true});
  for (ListCommand* each : {&repairs, &tickets}) {
    each->filter("--node", "node", "Only this node's");
    each->filter("--state", "state", "Only those in this state");
  }

  ListCommand::add(program, remote, "List the muted signatures",
                   {"mutes", {"signature", "until", "actor", "reason"}, "", "Nothing is muted."});

  ListCommand breakers =
      ListCommand::add(program, remote, "List the circuit breakers",
                       {"breakers",
                        {"id", "scope", "state", "opened", "quiet_at", "canary", "nodes", "cause", "outcome"},
                        "id",
                        "No breaker has opened."});
  breakers.filter("--state", "state", "open or closed");

  ListCommand::add(program, remote, "List exclusions, maintenance windows and the pause",
                   {"suspensions", {"kind", "scope", "from", "until", "actor", "reason"}, "", "Nothing is suspended."});
  ListCommand::add(program, remote, "Show how each repair has done, and whether it has earned autonomy",
                   {"trust",
                    {"signature", "action", "successes", "failures", "lower_bound", "earned"},
                    "",
                    "No repair has been judged yet."});
  ListCommand::add(program, remote, "Show the nodes and parts that keep failing",
                   {.path = "lemons",
                    .columns = {"kind", "name", "summary", "evidence"},
                    .when_empty = "Nothing keeps failing.",
                    .as_cards = true});
}

}  // namespace gpumend
