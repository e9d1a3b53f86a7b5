#include "cli/arguments.h"
#include "cli/diagnose.h"
#include "cli/explain.h"
#include "cli/remote.h"
#include "server/serve.h"

namespace gpumend {
namespace {

// Only one subcommand runs, so they all share one set of values.
class Gpumend {
 public:
  Gpumend() {
    add_local_commands();
    add_lists();
    add_orders();
  }

  int run(int argc, char** argv) { return program_.run(argc, argv); }

 private:
  int with_catalog(int (*command)(const Catalog&, const std::vector<std::string>&, bool)) const {
    const auto catalog = Catalog::built_in();
    return catalog ? command(*catalog, words_, remote_.json) : complain(catalog.error(), exit_usage);
  }

  void add_local_commands() {
    CLI::App& diagnose = program_.add("diagnose", "Say what is wrong in a kernel log, and what to do next",
                                      [this] { return with_catalog(gpumend::diagnose); });
    diagnose.add_option("PATH", words_, "Files or folders; - or nothing for standard input");
    diagnose.add_flag("--json", remote_.json, "Print JSON");
    diagnose.footer("Exits with 0 for healthy or application, 1 for degraded, 2 for faulty and 3 for inconclusive.");

    CLI::App& explain = program_.add("explain", "Explain an Xid, an SXid or a signature",
                                     [this] { return with_catalog(gpumend::explain); });
    explain.add_option("SUBJECT", words_, "Such as 79, 'sxid 20034' or gpu-off-bus; nothing lists the signatures");
    explain.add_flag("--json", remote_.json, "Print JSON");

    CLI::App& serve = program_.add("serve", "Run the controller", [this] {
      const auto file = subject_.empty() ? std::nullopt : std::optional<std::filesystem::path>(subject_);
      const auto done = flag_ ? check_config(file) : gpumend::serve(file);
      if (done && flag_) fmt::print("The configuration is valid.\n");
      return done ? 0 : complain(done.error(), exit_usage);
    });
    serve.add_option("--config", subject_, "Without one it only observes, on 127.0.0.1:7740")->type_name("FILE");
    serve.add_flag("--check", flag_, "Check the configuration and exit");
  }

  CLI::App& add_remote(const std::string& name, const std::string& description, std::function<int()> run) {
    CLI::App& command = program_.add(name, description, std::move(run));
    command.add_flag("--json", remote_.json, "Print JSON");
    command.add_option("--server", remote_.server, "The controller")
        ->envname("GPUMEND_SERVER")
        ->type_name("URL")
        ->capture_default_str();
    command.add_option("--token-file", remote_.token_file, "The controller's admin.token")
        ->envname("GPUMEND_TOKEN_FILE")
        ->type_name("FILE");
    return command;
  }

  CLI::App& add_list(const std::string& description, const Listing& listing) {
    return add_remote(listing.path, description, [this, listing] {
      Listing filtered = listing;
      filtered.filters = values_;
      return list(remote_, filtered);
    });
  }

  void add_lists() {
    add_list("List the nodes, and what each waits for",
             {"nodes", {"name", "state", "heard", "signature", "waiting_for"}, "name", "No node has enrolled."});
    CLI::App& history = add_list("Show what happened to a node, to a part, or to the whole fleet",
                                 {"history", {"time", "node", "kind", "actor", "text"}, "id", "Nothing has happened."});
    history.add_option("NODE", values_["node"], "Without one, every node");
    history.add_option("--serial", values_["serial"], "Only the part with this serial number, on whatever node");
    for (CLI::App* each :
         {&add_list(
              "List the repairs",
              {"repairs", {"id", "node", "action", "state", "created", "summary"}, "id", "There are no repairs."}),
          &add_list("List the tickets for technicians",
                    {"tickets",
                     {"id", "node", "state", "hall", "rack", "slot", "signature", "instructions"},
                     "id",
                     "There are no tickets."})}) {
      each->add_option("--node", values_["node"], "Only this node's");
      each->add_option("--state", values_["state"], "Only those in this state");
    }
    add_list("List the muted signatures",
             {"mutes", {"signature", "until", "actor", "reason"}, "", "Nothing is muted."});
  }

  // `subject` names the one positional argument.
  CLI::App& add_order(const std::string& name, const std::string& subject, const std::string& description,
                      const Order& given) {
    CLI::App& command = add_remote(name, description, [this, given] {
      Order filled = given;
      filled.subject = subject_;
      if (!contains(given.path, "{}")) filled.body["signature"] = subject_;
      if (flag_) filled.body["force"] = true;
      for (const auto& [key, value] : values_) {
        if (!value.empty()) filled.body[key] = value;
      }
      return order(remote_, filled);
    });
    command.add_option(subject, subject_)->required();
    command.add_option("--reason", values_["reason"], "Goes into the history");
    return command;
  }

  void add_orders() {
    add_order("approve", "ID", "Let a repair go ahead",
              {.path = "repairs/{}/approve", .confirmation = "Approved repair {id}: {action} of {node}."});
    add_order("reject", "ID", "Refuse a repair; a cordoned node stays cordoned",
              {.path = "repairs/{}/reject",
               .confirmation = "Rejected repair {id}. If {node} is cordoned, it stays so until 'gpumend repair {node} "
                               "ACTION' or 'gpumend release {node}'."});
    add_order("repair", "NODE", "Choose the repair for a node that is out of service",
              {.path = "nodes/{}/repair",
               .confirmation = "The repair of {name} is approved, and starts when the node is idle."})
        .add_option("ACTION", values_["action"], "Such as reboot, power-cycle or ticket")
        ->required();
    add_order("release", "NODE", "Validate a node and return it to service, as after a false alarm",
              {.path = "nodes/{}/release", .confirmation = "Releasing {name}, which is now {state}."})
        .add_flag("--force", flag_, "Skip validation; the history records the override");
    add_order("done", "ID", "Report a ticket's work done, which starts validation",
              {.path = "tickets/{}/done",
               .confirmation = "Ticket {id} is {state}. Validation will return {node} or reopen it."});
    add_order("mute", "SIGNATURE", "Record a signature's faults, and act on none, for a while",
              {.path = "mutes", .confirmation = "Muted {signature} until {until}."})
        .add_option("--for", values_["for"], "Such as 2h")
        ->required();
    add_order("unmute", "SIGNATURE", "End a mute early",
              {.path = "mutes", .body = {{"for", "0"}}, .confirmation = "Unmuted {signature}."});
    add_order("reenrol", "NODE", "Let an agent that lost its credential enrol once more",
              {.path = "nodes/{}/reenrol", .confirmation = "{name} may enrol once more within a day."});
  }

  Program program_{"gpumend", "gpumend keeps a GPU fleet in service."};
  Remote remote_;
  std::vector<std::string> words_;
  std::string subject_;
  std::map<std::string, std::string> values_;
  bool flag_ = false;
};

}  // namespace
}  // namespace gpumend

int main(int argc, char** argv) {
  return gpumend::guarded([&] { return gpumend::Gpumend().run(argc, argv); });
}
