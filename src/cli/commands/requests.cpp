// `gpumend requests`, which lists the repairs that detectors have asked for.

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/remote_command.h"

namespace gpumend {

void add_requests_command(Program& program, Remote& remote) {
  const auto node = std::make_shared<std::string>();
  const auto run = [&remote, node] {
    return print_list(remote, {.path = "nodes/" + percent_encoded(*node) + "/requests",
                               .columns = {"detector", "channel", "asks", "state", "reason", "outcome"},
                               .when_empty = "There are no requests."});
  };
  Command command = add_remote_command(program, remote, "requests", "List what detectors have asked for a node", run);
  command.option("NODE", *node).required();
}

}  // namespace gpumend
