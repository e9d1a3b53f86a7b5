#include "cli/commands/diagnose.h"
#include "cli/commands/doctor.h"
#include "cli/commands/fabric.h"
#include "cli/commands/health.h"
#include "cli/commands/init.h"
#include "cli/commands/replay.h"
#include "cli/commands/simulate.h"
#include "cli/commands/submit.h"
#include "cli/explain.h"
#include "cli/records.h"
#include "cli/remote.h"
#include "controller/doctor/doctor.h"
#include "controller/serve.h"
#include "controller/storage/archive.h"
#include "terminal/arguments.h"

namespace gpumend {
namespace {

constexpr std::uint64_t highest_id = std::numeric_limits<std::int64_t>::max();

// Only one subcommand runs, so they all share one set of values.
class Gpumend {
 public:
  Gpumend() {
    add_init_command();
    add_local_commands();
    add_planning_commands();
    add_lists();
    add_views();
    add_orders();
    add_fleet_orders();
    add_health_commands();
    add_fabric_commands();
    add_site_commands();
    add_token_commands();
    add_store_commands();
    program_.add_manuals();
  }

  int run(int argc, char** argv) {
    // CLI11's own envname also works for the commands that were not chosen, and so would undo the chosen one's flags.
    for (const auto& [name, setting] : {std::pair{"GPUMEND_SERVER", &remote_.server},
                                        {"GPUMEND_TOKEN_FILE", &remote_.token_file},
                                        {"GPUMEND_CA_FILE", &remote_.ca_file}}) {
      if (const char* value = ::secure_getenv(name); value != nullptr && *value != '\0') *setting = value;
    }
    return program_.run(argc, argv);
  }

 private:
  static int with_catalog(const std::function<int(const Catalog&)>& command) {
    const auto catalog = Catalog::built_in();
    return catalog ? command(*catalog) : complain(catalog.error(), exit_usage);
  }

  void add_init_command() {
    CLI::App& init = program_.add("init", "Set up the controller's host with a certificate and a first configuration",
                                  [this] { return init_controller(init_, remote_.json); });
    init.add_option("--user", init_.user, "Whom the service runs as; by default Slurm's SlurmUser, or else gpumend")
        ->type_name("USER");
    init.add_option("--name", init_.names, "Another host name or IP address at which agents reach it; may be repeated")
        ->type_name("NAME");
    init.add_option("--root", init_.root, "Write the files under this folder, as for a disk image")
        ->type_name("DIR")
        ->check(CLI::ExistingDirectory.description(""));
    init.add_flag("--json", remote_.json, "Print JSON");
    init.footer(
        "It keeps a certificate that is there. If you have edited the configuration, it changes nothing and exits with "
        "3.");
  }

  void add_local_commands() {
    CLI::App& diagnose =
        program_.add("diagnose", "Say what is wrong in logs and tools' output, and what to do next", [this] {
          return with_catalog([this](const Catalog& catalog) {
            return gpumend::diagnose(catalog, {words_, values_["profile"], values_["report"], remote_.json});
          });
        });
    diagnose.add_option("PATH", words_, "Files, archives or folders; - or nothing for standard input");
    diagnose
        .add_option("--profile", values_["profile"], "What a good node has: a100, h100, h200, b200, mi300x or a file")
        ->type_name("NAME|FILE");
    diagnose.add_option("--report", values_["report"], "Also write a redacted report for a vendor")->type_name("FILE");
    diagnose.add_flag("--json", remote_.json, "Print JSON");
    diagnose.footer("Exits with 0 for healthy or application, 1 for degraded, 2 for faulty and 3 for inconclusive.");

    CLI::App& explain = program_.add("explain", "Explain an Xid, an SXid, a signature or a profile", [this] {
      return with_catalog([this](const Catalog& catalog) { return gpumend::explain(catalog, words_, remote_.json); });
    });
    explain.add_option("SUBJECT", words_,
                       "Such as 79, 'sxid 20034', gpu-off-bus, h100 or keywords; nothing lists the signatures");
    explain.add_flag("--json", remote_.json, "Print JSON");

    CLI::App& serve = program_.add("serve", "Run the controller", [this] {
      const auto file = subject_.empty() ? std::nullopt : std::optional<std::filesystem::path>(subject_);
      const auto done = flag_ ? check_config(file) : gpumend::serve(file);
      if (done && flag_) fmt::print("The configuration is valid.\n");
      return done ? 0 : complain(done.error(), exit_usage);
    });
    serve.add_option("--config", subject_, "Without one it only observes, on 127.0.0.1:7740")->type_name("FILE");
    serve.add_flag("--check", flag_, "Check the configuration and exit");

    CLI::App& simulate = program_.add("simulate", "Check the safety rules on simulated fleets", [this] {
      return with_catalog(
          [this](const Catalog& catalog) { return gpumend::simulate(catalog, first_seed_, seeds_, flag_); });
    });
    simulate.add_option("--seeds", seeds_, "How many runs")->transform(decimal(1, highest_id))->capture_default_str();
    simulate.add_option("--first", first_seed_, "The first seed")
        ->transform(decimal(0, highest_id))
        ->capture_default_str();
    simulate.add_flag("--verbose", flag_, "Print each run's history");
  }

  void add_planning_commands() {
    CLI::App& replay =
        program_.add("replay", "Show what each repair policy would have cost on a trace of faults", [this] {
          return with_catalog([this](const Catalog& catalog) { return run_replay(catalog, replay_, remote_.json); });
        });
    const auto add_file = [&](const std::string& name, auto& path, const std::string& description) {
      replay.add_option(name, path, description)->type_name("FILE")->allow_extra_args(false);
    };
    replay.add_option(
        "TRACE", replay_.trace,
        "A table of node, start, end and fault; what 'gpumend history --json' prints; or InfiniteHBD's JSON");
    replay.add_option("--generate", replay_.generate, "In place of a trace, fail this many nodes at Llama 3's rates")
        ->type_name("NODES")
        ->transform(decimal(1, 200'000));
    replay.add_option("--span", replay_.span, "How long the fleet was watched, such as 90d; a year if generated")
        ->type_name("TIME");
    add_file("--world", replay_.world, "What to assume about cures, jobs and repairs");
    add_file("--policy", replay_.policies, "Your own, or a controller's configuration; may be repeated");
    replay.add_option("--only", replay_.only, "Of the shipped policies and the oracle, only these")
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    replay.add_option("--set", replay_.changes, "Such as takes.ticket=72h, or policy.cooldown=1h for every policy")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    replay
        .add_option("--sweep", replay_.sweep,
                    "The same with several values. Also wait-deadline, checkpoint-interval, concurrency and spares")
        ->type_name("KEY=A,B,...");
    add_file("--inventory", replay_.inventory, "For breakers by rack, and a policy's overrides");
    add_file("--descriptions", replay_.descriptions, "Signatures for the trace's own words");
    replay.add_option("--seeds", replay_.seeds, "Runs of each policy")
        ->transform(decimal(1, 1000))
        ->capture_default_str();
    replay.add_option("--first", replay_.first_seed, "The first seed")
        ->transform(decimal(0, 1'000'000'000))
        ->capture_default_str();
    add_file("--html", replay_.html, "Also write a report with charts");
    replay.add_flag("--json", remote_.json, "Print JSON");
    replay.add_flag("--verbose", replay_.verbose, "Print one run's history on standard error");

    CLI::App& risk = add_remote("risk", "Say how likely a job is to fail, and how often it should checkpoint", [this] {
      return with_catalog([this](const Catalog& catalog) { return show_risk(catalog, risk_, remote_); });
    });
    const auto some_gpus = decimal(1, 100'000'000);
    risk.add_option("--gpus", risk_.gpus, "The job's")->transform(some_gpus)->required();
    risk.add_option("--for", risk_.length, "How long it runs, such as 30d")->type_name("TIME")->required();
    CLI::Option* rate = risk.add_option("--rate", risk_.rate, "The GPUs that fail in a year, such as 1%");
    risk.add_option("TRACE", risk_.trace, "What 'gpumend replay' takes")->excludes(rate);
    risk.add_option("--fleet-gpus", risk_.fleet_gpus, "How many the trace covers")
        ->transform(some_gpus)
        ->excludes(rate);
    risk.add_option("--span", risk_.span, "How long they were watched")->type_name("TIME")->excludes(rate);
    risk.add_option("--checkpoint-every", risk_.checkpoint_every, "Yours, to compare with the best")->type_name("TIME");
    risk.add_option("--checkpoint-takes", risk_.checkpoint_takes, "How long one stops the job")
        ->type_name("TIME")
        ->capture_default_str();
    risk.add_option("--restart", risk_.restart, "From a failure until work goes on")
        ->type_name("TIME")
        ->capture_default_str();
    risk.footer("With no rate and no trace, it goes by the controller's history.");
  }

  CLI::App& add_remote(const std::string& name, const std::string& description, std::function<int()> run) {
    CLI::App& command = program_.add(name, description, std::move(run));
    command.add_flag("--json", remote_.json, "Print JSON");
    command.add_option("--server", remote_.server, "The controller, or several with commas between; or GPUMEND_SERVER")
        ->type_name("URL")
        ->capture_default_str();
    command
        .add_option("--token-file", remote_.token_file,
                    "Your token, or the controller's admin.token; or GPUMEND_TOKEN_FILE")
        ->type_name("FILE");
    command
        .add_option("--ca-file", remote_.ca_file,
                    "Who signed its certificate, if the system does not know them; or GPUMEND_CA_FILE")
        ->type_name("FILE");
    return command;
  }

  CLI::App& add_list(const std::string& description, const Listing& listing) {
    std::string name = listing.path;
    std::ranges::replace(name, '/', ' ');
    return add_remote(name, description, [this, listing] {
      Listing filtered = listing;
      filtered.filters = values_;
      for (const auto& [each, on] : switches_) filtered.filters[each] = on ? "true" : "";
      return list(remote_, filtered);
    });
  }

  void add_lists() {
    add_list(
        "List the nodes, and what each waits for",
        {"nodes", {"name", "state", "agent", "heard", "signature", "waiting_for"}, "name", "No node has enrolled."});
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
                     {"id", "state", "node", "host", "hall", "rack", "slot", "summary", "component.serial",
                      "instructions", "runbook", "tried", "rma", "evidence"},
                     "id",
                     "There are no tickets.",
                     true})}) {
      each->add_option("--node", values_["node"], "Only this node's");
      each->add_option("--state", values_["state"], "Only those in this state");
    }
    add_list("List the muted signatures",
             {"mutes", {"signature", "until", "actor", "reason"}, "", "Nothing is muted."});
  }

  void add_views() {
    add_list("List the circuit breakers",
             {"breakers",
              {"id", "scope", "state", "opened", "quiet_at", "canary", "nodes", "cause", "outcome"},
              "id",
              "No breaker has opened."})
        .add_option("--state", values_["state"], "open or closed");
    add_list("List exclusions, maintenance windows and the pause",
             {"suspensions", {"kind", "scope", "from", "until", "actor", "reason"}, "", "Nothing is suspended."});
    add_list("Show how each repair has done, and whether it has earned autonomy",
             {"trust",
              {"signature", "action", "successes", "failures", "lower_bound", "earned"},
              "",
              "No repair has been judged yet."});
    add_list("Show the nodes and parts that keep failing",
             {"lemons", {"kind", "name", "summary", "evidence"}, "", "Nothing keeps failing.", true});
    add_list("List where each node is", {"inventory",
                                         {"node", "hall", "rack", "slot", "switch", "power_feed", "driver", "model",
                                          "gpus", "spare", "partition", "hypervisor", "bmc", "labels"},
                                         "node",
                                         "The inventory is empty."});
    CLI::App& import = add_remote("import", "Add a CSV file's rows to the inventory", [this] {
      return upload(remote_, flag_ ? "inventory?replace=true" : "inventory", subject_,
                    "Imported {nodes} nodes.\n{notes}");
    });
    import.add_option("FILE", subject_)->required();
    import.add_flag("--replace", flag_, "Drop the rows that the file does not have");

    add_remote("why", "Say why a node is where it is, and what happens next",
               [this] {
                 return show(remote_, {"nodes/{}/why",
                                       subject_,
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
               })
        .add_option("NODE", subject_)
        ->required();
  }

  // `subject` names the one positional argument, if there is one. It goes into the path, or under the key `key`.
  CLI::App& add_order(const std::string& name, const std::string& subject, const std::string& description,
                      const Order& given, const std::string& key = "") {
    CLI::App& command = add_remote(name, description, [this, given, key] {
      Order filled = given;
      filled.subject = subject_;
      if (!key.empty()) filled.body[key] = subject_;
      for (const auto& [each, on] : switches_) {
        if (on) filled.body[each] = true;
      }
      for (const auto& [each, value] : values_) {
        if (!value.empty()) filled.body[each] = value;
      }
      return order(remote_, filled);
    });
    if (!subject.empty()) command.add_option(subject, subject_)->required();
    command.add_option("--reason", values_["reason"], "Goes into the history");
    return command;
  }

  void add_orders() {
    CLI::App& submit =
        add_remote("submit", "Hand the controller evidence of a node or a job; it can lead to a check, and no more",
                   [this] { return gpumend::submit(remote_, words_, values_["node"], values_["job"]); });
    submit.add_option("PATH", words_, "What 'gpumend diagnose' takes");
    submit.add_option("--node", values_["node"], "The node, or the job's nodes: gpu[01-04]. No other is touched");
    submit.add_option("--job", values_["job"], "The job's id, for the history");
    submit.footer("The controller's job.token is enough. Exits with 0 once it is accepted, whatever the verdict.");
    CLI::App& approve = add_order(
        "approve", "ID", "Let a repair go ahead",
        {.path = "repairs/{}/approve", .confirmation = "Approved. 'gpumend why {node}' shows how far it is."});
    approve.add_option("--action", values_["action"], "A lighter or heavier action to take in its place");
    approve.add_option("--expect", values_["expect"], "Refuse if the repair is no longer this action");
    add_order("reject", "ID", "Refuse a repair; a cordoned node stays cordoned",
              {.path = "repairs/{}/reject",
               .confirmation = "Rejected repair {id}. A cordoned node stays so until 'gpumend repair {node} ACTION' or "
                               "'gpumend release {node}'. If it was for a link, a ticket follows."})
        .add_option("--expect", values_["expect"],
                    "Refuse if the repair is no longer this action, or someone has answered");
    CLI::App& repair =
        add_order("repair", "NODE", "Have a node repaired, within the usual limits",
                  {.path = "nodes/{}/repair", .confirmation = "Ordered. 'gpumend why {name}' shows how far it is."});
    repair.add_option("ACTION", values_["action"], "Such as validate, reboot, power-cycle or ticket")->required();
    repair.add_flag("--override", switches_["override"], "Pass budgets, breakers and delays; needs --reason");
    for (CLI::App* each : {&approve, &repair}) {
      each->add_option("--confirm", values_["confirm"],
                       "'wipe NODE', for an action that erases its disks; a terminal asks for it")
          ->type_name("PHRASE");
      each->add_option("--cancel-ticket", values_["cancel_ticket"],
                       "The node's open ticket, once you know that nobody is working on it")
          ->type_name("ID");
    }
    add_order("release", "NODE", "Dismiss the fault that a node is held for, validate it and return it to service",
              {.path = "nodes/{}/release",
               .confirmation = "Releasing {name}. 'gpumend why {name}' shows how far it is.",
               .remark = "Dismissed: {dismissed}"})
        .add_flag("--force", switches_["force"],
                  "Dismiss all of its faults, and skip validation; the history records the override");
    add_order("done", "ID", "Report a ticket's work done, which starts validation",
              {.path = "tickets/{}/done",
               .confirmation = "Ticket {id} is {state}. 'gpumend why {node}' shows what follows."});
    add_order("reenrol", "NODE", "Let an agent that lost its credential enrol once more",
              {.path = "nodes/{}/reenrol", .confirmation = "{name} may enrol once more within a day."});
  }

  void add_fleet_orders() {
    add_order("mute", "SIGNATURE", "Record a signature's faults, and act on none, for a while",
              {.path = "mutes", .confirmation = "Muted {signature} until {until}."}, "signature")
        .add_option("--for", values_["for"], "Such as 2h")
        ->type_name("TIME")
        ->required();
    add_order("unmute", "SIGNATURE", "End a mute early",
              {.path = "mutes", .body = {{"for", "0"}}, .confirmation = "Unmuted {signature}."}, "signature");
    const auto suspend = [](const std::string& kind, const std::string& text) {
      return Order{.path = "suspensions", .body = {{"kind", kind}}, .confirmation = text};
    };
    const auto resume = [](const std::string& kind, const std::string& confirmation) {
      return Order{.path = "suspensions/end", .body = {{"kind", kind}}, .confirmation = confirmation};
    };
    add_order("exclude", "NODE", "Keep gpumend from repairing or releasing a node; needs --reason",
              suspend("exclusion", "Excluded {scope}."), "scope")
        .add_option("--for", values_["for"], "Without it, until 'gpumend include'")
        ->type_name("TIME");
    add_order("include", "NODE", "End a node's exclusion", resume("exclusion", "The exclusion is over."), "scope");
    CLI::App& window = add_order(
        "maintenance", "SCOPE", "Book a window in which a node, rack:HALL/RACK, hall:HALL or the fleet is not repaired",
        suspend("maintenance",
                "{scope} is not repaired from {from} until {until}. A node with a fault is still cordoned."),
        "scope");
    window.add_option("--for", values_["for"], "Such as 2h")->type_name("TIME")->required();
    window.add_option("--from", values_["from"], "Such as 2026-03-10T22:00:00Z; by default now")->type_name("TIME");
    add_order("end-maintenance", "SCOPE", "End or cancel a scope's windows",
              resume("maintenance",
                     "The maintenance is over, and any window that was booked for this scope for later is cancelled."),
              "scope");
    add_order("pause", "", "Stop all cordons and repairs; validated nodes still return",
              suspend("pause", "Paused. Actions already issued run on; 'gpumend resume' ends the pause."))
        .add_option("--for", values_["for"], "Without it, until 'gpumend resume'")
        ->type_name("TIME");
    add_order("resume", "", "End the pause", resume("pause", "The pause is over."));
    add_order(
        "close", "BREAKER", "Close a breaker, by its scope or id",
        {.path = "breakers/{}/close", .confirmation = "Closed. Nodes that are still faulty will now be repaired."});
    add_order("reload", "", "Read the configuration and inventory again",
              {.path = "reload", .confirmation = "Reloaded."})
        .add_flag("--force", switches_["force"],
                  "Even if the leader's file has settings that have been replaced since");
  }

  void add_health_commands() {
    add_list("List each node's agent and its failing checks, and the scheduler's nodes that have none",
             {"agents", {"name", "state", "heard", "failing", "unknown"}, "name", "There are no such agents."})
        .add_option("--state", values_["state"], "reporting, stale or missing");
    add_remote("health", "Show a node's checks, its last test and its parts",
               [this] { return show_health(remote_, subject_); })
        .add_option("NODE", subject_)
        ->required();
    CLI::App& burn = add_remote("burn-in", "Keep new nodes from jobs until they pass, and print an acceptance report",
                                [this] { return burn_in(remote_, burn_in_); });
    burn.add_option("NODES", burn_in_.nodes, "Such as gpu[01-16]. They need not have enrolled yet")->required();
    CLI::Option* status = burn.add_flag("--status", burn_in_.only_status, "Start nothing; follow and report");
    burn.add_option("--reason", burn_in_.reason, "Goes into the history")->excludes(status);
    burn.add_flag("--no-wait", burn_in_.no_wait, "Return at once");
    burn.footer("Exits with 0 if all passed, 2 if any failed, and 1 if any has not ended in either.");
    add_order("retire", "NODE", "Cordon a node for good, and keep its history; needs --reason",
              {.path = "nodes/{}/retire", .confirmation = "{name} is retired. Its jobs may end, and it gets no more."});
  }

  void add_fabric_commands() {
    add_remote("fabric", "Show, test and repair the network between the nodes", [this] {
      return show_fabric(remote_);
    }).require_subcommand(0, 1);
    CLI::App& test = add_remote("fabric test", "Sweep idle nodes in pairs, and locate what is slow or broken",
                                [this] { return test_fabric(remote_, fabric_test_); });
    test.add_option("NODES", fabric_test_.nodes,
                    "Such as gpu[01-16]; by default every idle one. Others serve as partners");
    test.add_option("--reason", fabric_test_.reason, "Goes into the history");
    test.add_flag("--no-wait", fabric_test_.no_wait, "Return at once");
    test.footer("Exits with 0 if all passed, 2 if it found a fault, and 1 if it could not tell.");
    add_list("List the tests, and what each found",
             {"fabric/tests",
              {"id", "state", "created", "rounds", "sweeps", "reason", "outcome"},
              "id",
              "There are no tests."})
        .add_option("--state", values_["state"], "Only those in this state");
    add_list("List the sweeps of the last 30 days",
             {"fabric/sweeps", {"id", "test", "round", "nodes", "verdict", "why"}, "id", "There are no sweeps."})
        .add_option("--test", values_["test"], "Only this test's")
        ->type_name("ID");
    add_remote("fabric sweep", "Show one sweep's figures for each payload",
               [this] { return show_sweep(remote_, sweep_); })
        .add_option("ID", sweep_)
        ->transform(decimal(1, highest_id))
        ->required();
    add_list("Show when each node, and each switch's uplinks, were last swept",
             {"fabric/coverage", {"name", "tested", "passed"}, "name", "There is nothing to cover."});
    CLI::App& links = add_list("List the cables, with both ends",
                               {"fabric/links",
                                {"near", "far", "source", "state", "gbits", "tested", "trouble", "counters"},
                                "id",
                                "There are no such links."});
    links.add_option("DEVICE", values_["device"], "Only this node's or this switch's");
    links.add_flag("--troubled", switches_["troubled"], "Only those that are not up, are slow, or have counted errors");
    add_list("List the faults of links and switches",
             {"fabric/faults",
              {"id", "state", "opened", "signature", "summary", "waiting_for", "outcome"},
              "id",
              "There are no faults."})
        .add_option("--state", values_["state"], "Only those in this state");
    add_order("fabric dismiss", "ID",
              "Close a fault that is a false alarm, or of a cable or switch that is meant to be gone",
              {.path = "fabric/faults/{}/dismiss", .confirmation = "Fault {id} is dismissed, and is now {state}."});
    CLI::App& read = program_.add("fabric read", "Read topologies and counters from files, with no server",
                                  [this] { return read_fabric(words_, subject_, remote_.json); });
    read.add_option("FILE", words_,
                    "From ibnetdiscover, iblinkinfo, ibqueryerrors, lldpctl or topology.conf; the oldest first")
        ->required();
    read.add_option("--nodes", subject_, "The fleet's, to have unknown and missing hosts named");
    read.add_flag("--json", remote_.json, "Print JSON");
    read.footer("Exits with 1 if a link is down, slow or has counted errors, and 3 if a file cannot be read.");
  }

  void add_site_commands() {
    CLI::App& doctor = program_.add("doctor", "Try every configured driver and permission, and change nothing", [this] {
      const auto examine = [this](const std::vector<NodeName>& only) { return examine_site(subject_, only); };
      return gpumend::doctor(examine, words_, remote_.json);
    });
    doctor.add_option("--config", subject_, "The controller's. Run this where, and as whom, it runs")
        ->type_name("FILE")
        ->required();
    doctor.add_option("NODES", words_, "Try only the BMCs and hypervisors of these");
    doctor.add_flag("--json", remote_.json, "Print JSON");
    doctor.footer("Exits with 0 if all went well, 1 if anything failed, and 3 if the configuration is wrong.");

    CLI::App& evidence = add_remote("evidence", "List what was saved before each repair, or print one piece", [this] {
      if (!subject_.empty()) return show_text(remote_, "exhibits/" + percent_encoded(subject_), "text");
      return list(
          remote_,
          {"exhibits", {"id", "time", "node", "repair", "name", "bytes"}, "id", "Nothing is saved.", false, values_});
    });
    CLI::Option* node = evidence.add_option("NODE", values_["node"], "Without one, every node's");
    evidence.add_option("--id", subject_, "Print this one, as for 'gpumend diagnose'")->type_name("ID")->excludes(node);
    add_remote("requests", "List what detectors have asked for a node",
               [this] {
                 return list(remote_, {"nodes/" + percent_encoded(subject_) + "/requests",
                                       {"detector", "channel", "asks", "state", "reason", "outcome"},
                                       "",
                                       "There are no requests."});
               })
        .add_option("NODE", subject_)
        ->required();
    add_list("List the messages to webhooks, Slack and trackers",
             {"outbox",
              {"id", "time", "target", "state", "tries", "reference", "problem", "text"},
              "id",
              "There are no messages."})
        .add_option("--state", values_["state"], "pending, sent or failed");
    add_remote("resend", "Try a message that was given up once more",
               [this] {
                 return order(remote_, {.path = "outbox/{}/resend",
                                        .subject = subject_,
                                        .confirmation = "'gpumend outbox' shows how it goes."});
               })
        .add_option("ID", subject_)
        ->required();
  }

  void add_token_commands() {
    add_list("List the tokens, make one, or revoke one",
             {"tokens",
              {"name", "role", "state", "unconfirmed", "expires", "created", "created_by"},
              "id",
              "There are no tokens."})
        .require_subcommand(0, 1);
    CLI::App& create = add_remote("tokens create", "Make a token, and print its secret this once",
                                  [this] { return create_token(remote_, values_); });
    create.add_option("NAME", values_["name"], "The person's or the detector's, which the history shows")->required();
    create.add_option("--role", values_["role"], "viewer, technician, operator, admin, detector, agent or job")
        ->type_name("ROLE")
        ->required();
    create.add_option("--for", values_["for"], "Such as 90d; without it, until it is revoked")->type_name("TIME");
    create.add_option("--reason", values_["reason"], "Goes into the history");
    add_order("tokens revoke", "NAME", "End a token at once",
              {.path = "tokens/{}/revoke", .confirmation = "Revoked the token {name}."});
    add_order("tokens confirm", "NAME", "Let a token from a backup work again",
              {.path = "tokens/{}/confirm", .confirmation = "Confirmed the token {name}."});
    add_remote("whoami", "Show your token's name and role",
               [this] { return show(remote_, {"whoami", "", {{"Name", "{name}"}, {"Role", "{role}"}}}); });
  }

  void add_store_commands() {
    CLI::App& backup = program_.add("backup", "Copy the store to a new file, while controllers run", [this] {
      return show_audit(back_up(values_["config"], subject_), "Wrote " + subject_ + ".\n", remote_.json);
    });
    CLI::App& restore = program_.add("restore", "Fill an empty store, of either kind, from a backup", [this] {
      return show_audit(
          gpumend::restore(values_["config"], subject_, "restore:" + user_name()),
          "Restored, with the fleet paused. Start the controller, look at 'gpumend repairs', and then run "
          "'gpumend resume'.\nA backup has no token's secret. If no admin's is left, first write a new one into "
          "admin.token in the data folder: 'openssl rand -hex 32'.\n"
          "If the data folder is new, look at 'gpumend tokens' too: each is refused until 'gpumend tokens confirm "
          "NAME'.\n",
          remote_.json);
    });
    for (CLI::App* each : {&backup, &restore}) {
      each->add_option("FILE", subject_)->required();
      each->add_option("--config", values_["config"], "The controller's, which names the store")->type_name("FILE");
      each->add_flag("--json", remote_.json, "Print JSON");
      each->footer("Exits with 2 if that was done but the history is not intact, and 3 if it was not done.");
    }
    program_.add("audit", "Check the history", [] { return exit_usage; }).require_subcommand(1);
    CLI::App& verify = add_remote("audit verify", "Check that no entry of the history was changed or removed", [this] {
      if (subject_.empty() && values_["config"].empty()) return audit_remotely(remote_, values_["anchor"]);
      return show_audit(audit_store(values_["config"], subject_, values_["anchor"]), "", remote_.json);
    });
    CLI::Option* file = verify.add_option("FILE", subject_, "A backup, in place of the controller's store");
    verify.add_option("--config", values_["config"], "Read the store that this names, with no controller")
        ->type_name("FILE")
        ->excludes(file);
    verify.add_option("--anchor", values_["anchor"], "What an earlier check printed; it must still be there")
        ->type_name("ENTRY:HASH");
    verify.footer("Exits with 0 if it is intact, and 2 if it is not.");
  }

  Program program_{"gpumend", "gpumend keeps a GPU fleet in service."};
  Remote remote_;
  ReplayOptions replay_;
  InitOptions init_;
  RiskOptions risk_;
  BurnInOptions burn_in_;
  FabricTestOptions fabric_test_;
  std::uint64_t sweep_ = 0;
  std::vector<std::string> words_;
  std::string subject_;
  std::map<std::string, std::string> values_;
  std::map<std::string, bool> switches_;
  bool flag_ = false;
  std::uint64_t first_seed_ = 1;
  std::uint64_t seeds_ = 1000;
};

}  // namespace
}  // namespace gpumend

int main(int argc, char** argv) {
  return gpumend::guarded([&] { return gpumend::Gpumend().run(argc, argv); });
}
