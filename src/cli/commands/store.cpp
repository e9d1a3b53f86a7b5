// `gpumend backup`, `gpumend restore` and `gpumend audit verify`. Each ends by checking the history's hashes.

#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/items.h"
#include "cli/remote_command.h"
#include "controller/storage/archive.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct StoreOptions {
  std::string file;
  std::string config;
  std::string anchor;
  bool json = false;
};

constexpr int exit_broken = 2;

// `audit` is an AuditReport as JSON. `done` says what else was done, and is printed first.
int show_audit(const Result<std::string>& audit, const std::string& done, bool json) {
  const auto found = audit.and_then(codec::parse);
  if (!found) return complain(found.error(), exit_usage);
  const bool intact = cell(*found, "intact") == "yes";
  if (json) {
    fmt::print("{}\n", codec::dump(*found, 2));
  } else if (intact) {
    fmt::print("{}{}\n{}", done, fill_in("The history is intact, up to entry {entries}.", *found, false),
               fill_in("Keep this elsewhere, for a later --anchor: {anchor}\n", *found, true));
  } else {
    fmt::print("{}The history is NOT intact: {}.\n", done, cell(*found, "problem"));
  }
  return intact ? 0 : exit_broken;
}

int audit_remotely(const Remote& remote, const std::string& anchor) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  const auto answer = connection->call(anchor.empty() ? "audit" : "audit?anchor=" + percent_encoded(anchor));
  return answer ? show_audit(codec::dump(*answer), "", remote.json) : connection->complain_of(answer.error());
}

int run_restore(const StoreOptions& options) {
  return show_audit(
      restore(options.config, options.file, "restore:" + user_name()),
      "Restored, with the fleet paused. Start the controller, look at 'gpumend repairs', and then run "
      "'gpumend resume'.\nA backup has no token's secret. If no admin's is left, first write a new one into "
      "admin.token in the data folder: 'openssl rand -hex 32'.\n"
      "If the data folder is new, look at 'gpumend tokens' too: each is refused until 'gpumend tokens confirm "
      "NAME'.\n",
      options.json);
}

}  // namespace

void add_backup_commands(Program& program) {
  const auto options = std::make_shared<StoreOptions>();
  Command backup = program.add("backup", "Copy the store to a new file, while controllers run", [options] {
    return show_audit(back_up(options->config, options->file), "Wrote " + options->file + ".\n", options->json);
  });
  Command restore = program.add("restore", "Fill an empty store, of either kind, from a backup",
                                [options] { return run_restore(*options); });
  for (Command* each : {&backup, &restore}) {
    each->option("FILE", options->file).required();
    each->option("--config", options->config, "The controller's, which names the store").value_name("FILE");
    each->flag("--json", options->json, "Print JSON");
    each->footer("Exits with 2 if that was done but the history is not intact, and 3 if it was not done.");
  }
}

void add_audit_commands(Program& program, Remote& remote) {
  program.add("audit", "Check the history", [] { return exit_usage; }).require_subcommand();

  const auto options = std::make_shared<StoreOptions>();
  const auto run = [&remote, options] {
    if (options->file.empty() && options->config.empty()) return audit_remotely(remote, options->anchor);
    return show_audit(audit_store(options->config, options->file, options->anchor), "", remote.json);
  };
  Command verify = add_remote_command(program, remote, "audit verify",
                                      "Check that no entry of the history was changed or removed", run);
  const Option file = verify.option("FILE", options->file, "A backup, in place of the controller's store");
  verify.option("--config", options->config, "Read the store that this names, with no controller")
      .value_name("FILE")
      .excludes(file);
  verify.option("--anchor", options->anchor, "What an earlier check printed; it must still be there")
      .value_name("ENTRY:HASH");
  verify.footer("Exits with 0 if it is intact, and 2 if it is not.");
}

}  // namespace gpumend
