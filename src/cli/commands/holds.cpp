// The commands that hold repairs back and let them go on: mutes, exclusions, maintenance windows, the pause and
// breakers.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {
namespace {

ApiCommand start_of(const std::string& kind, const std::string& confirmation) {
  return {.path = "suspensions", .body = {{"kind", kind}}, .confirmation = confirmation};
}

ApiCommand end_of(const std::string& kind, const std::string& confirmation) {
  return {.path = "suspensions/end", .body = {{"kind", kind}}, .confirmation = confirmation};
}

}  // namespace

void add_hold_commands(Program& program, Remote& remote) {
  const PostCommand::Subject signature{"SIGNATURE", "signature"};
  PostCommand mute =
      PostCommand::add(program, remote, "mute", signature, "Record a signature's faults, and act on none, for a while",
                       {.path = "mutes", .confirmation = "Muted {signature} until {until}."});
  mute.option("--for", "for", "Such as 2h").value_name("TIME").required();
  PostCommand::add(program, remote, "unmute", signature, "End a mute early",
                   {.path = "mutes", .body = {{"for", "0"}}, .confirmation = "Unmuted {signature}."});

  const PostCommand::Subject node{"NODE", "scope"};
  PostCommand exclude = PostCommand::add(program, remote, "exclude", node,
                                         "Keep gpumend from repairing or releasing a node; needs --reason",
                                         start_of("exclusion", "Excluded {scope}."));
  exclude.option("--for", "for", "Without it, until 'gpumend include'").value_name("TIME");
  PostCommand::add(program, remote, "include", node, "End a node's exclusion",
                   end_of("exclusion", "The exclusion is over."));

  const PostCommand::Subject scope{"SCOPE", "scope"};
  PostCommand window = PostCommand::add(
      program, remote, "maintenance", scope,
      "Book a window in which a node, rack:HALL/RACK, hall:HALL or the fleet is not repaired",
      start_of("maintenance",
               "{scope} is not repaired from {from} until {until}. A node with a fault is still cordoned."));
  window.option("--for", "for", "Such as 2h").value_name("TIME").required();
  window.option("--from", "from", "Such as 2026-03-10T22:00:00Z; by default now").value_name("TIME");
  PostCommand::add(
      program, remote, "end-maintenance", scope, "End or cancel a scope's windows",
      end_of("maintenance",
             "The maintenance is over, and any window that was booked for this scope for later is cancelled."));

  PostCommand pause =
      PostCommand::add(program, remote, "pause", {}, "Stop all cordons and repairs; validated nodes still return",
                       start_of("pause", "Paused. Actions already issued run on; 'gpumend resume' ends the pause."));
  pause.option("--for", "for", "Without it, until 'gpumend resume'").value_name("TIME");
  PostCommand::add(program, remote, "resume", {}, "End the pause", end_of("pause", "The pause is over."));

  PostCommand::add(
      program, remote, "close", {"BREAKER"}, "Close a breaker, by its scope or id",
      {.path = "breakers/{}/close", .confirmation = "Closed. Nodes that are still faulty will now be repaired."});
}

}  // namespace gpumend
