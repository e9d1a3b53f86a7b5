// `gpumend why`, which explains one node's state.

#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {
namespace {

int show_why(const Remote& remote, const std::string& node) {
  return print_card(remote, {"nodes/{}/why",
                             node,
                             {{"Node", "{node} is {state}"},
                              {"Because", "{because}"},
                              {"Since", "{since}"},
                              {"Waits for", "{waiting_for}"},
                              {"Until", "{until}"},
                              {"Then", "{next}"},
                              {"Ticket", "{ticket}: {ticket_notice}"},
                              {"Ladder", "{ladder}"},
                              {"Tried", "{tried}"},
                              {"Repair", "{repair.id}: {repair.action}, {repair.state}"},
                              {"Approved", "by {repair.approved_by}"},
                              {"Gates", "{repair.gates}"},
                              {"Policy", "{policy}"}}});
}

}  // namespace

void add_why_command(Program& program, Remote& remote) {
  const auto node = std::make_shared<std::string>();
  Command command = add_remote_command(program, remote, "why", "Say why a node is where it is, and what happens next",
                                       [&remote, node] { return show_why(remote, *node); });
  command.option("NODE", *node).required();
}

}  // namespace gpumend
