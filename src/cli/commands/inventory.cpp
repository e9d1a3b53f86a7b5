// `gpumend inventory` and `gpumend import`.

#include "cli/commands/commands.h"
#include "cli/items.h"
#include "cli/remote_command.h"
#include "platform/file.h"

namespace gpumend {
namespace {

struct ImportOptions {
  std::string file;
  bool replace = false;
};

int upload_inventory(const Remote& remote, const ImportOptions& options) {
  const auto table = read_file(options.file);
  if (!table) return complain(table.error(), exit_usage);
  const auto print = [](const nlohmann::ordered_json& answer) {
    fmt::print("{}\n", fill_in("Imported {nodes} nodes.\n{notes}", answer, false));
  };
  return call_and_print(remote, options.replace ? "inventory?replace=true" : "inventory", *table, print);
}

}  // namespace

void add_inventory_commands(Program& program, Remote& remote) {
  ListCommand::add(program, remote, "List where each node is",
                   {"inventory",
                    {"node", "hall", "rack", "slot", "switch", "power_feed", "driver", "model", "gpus", "spare",
                     "partition", "hypervisor", "bmc", "labels"},
                    "node",
                    "The inventory is empty."});

  const auto options = std::make_shared<ImportOptions>();
  Command command = add_remote_command(program, remote, "import", "Add a CSV file's rows to the inventory",
                                       [&remote, options] { return upload_inventory(remote, *options); });
  command.option("FILE", options->file).required();
  command.flag("--replace", options->replace, "Drop the rows that the file does not have");
}

}  // namespace gpumend
