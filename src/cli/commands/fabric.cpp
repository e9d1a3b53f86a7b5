// `gpumend fabric` and its subcommands.

#include "drivers/fabric/fabric.h"

#include <thread>

#include "catalog/catalog.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/items.h"
#include "cli/remote_command.h"
#include "codec/fabric_fields.h"
#include "fabric/link_watch.h"
#include "fabric/merge.h"
#include "fabric/readers.h"
#include "inventory/csv.h"
#include "platform/file.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct FabricTestOptions {
  std::vector<std::string> nodes;
  std::string reason;
  bool no_wait = false;
};

struct FabricReadOptions {
  std::vector<std::string> files;
  std::string nodes;
};

constexpr int exit_found = 2;
constexpr std::size_t max_input_bytes = 256U << 20U;

void print_fact(std::string_view label, const std::string& text) { print_wrapped(fmt::format("{:10}", label), text); }

void print_test(const FabricTest& test) {
  fmt::print("Test {} of the fabric: {}, after {} in {}\n", test.id, test.state, counted(test.sweeps, "sweep"),
             counted(test.rounds, "round"));
  print_wrapped("  ", test.outcome);
  for (const Finding& finding : test.findings) {
    fmt::print("\n");
    print_fact("Evidence", "against " + join(finding.candidates, " or "));
    for (const std::string& each : finding.evidence) print_fact("", each);
  }
  if (!test.findings.empty())
    fmt::print(
        "\n'gpumend nodes' and 'gpumend fabric faults' show what gpumend does about it. A node with no agent is only "
        "paged.\n");
}

// A file's name can say which host it came from, but standard input has no name.
Survey survey_of_standard_input() {
  Survey survey;
  const auto read = read_file("/dev/stdin", max_input_bytes).and_then([&](const std::string& text) {
    return read_survey(text, "", survey);
  });
  if (!read) survey.failures.push_back("standard input: " + read.error().message);
  return survey;
}

// Also lists the counters of ports that belong to no known link.
std::vector<std::string> troubles_in(const Links& links, const Survey& survey, const LinkWatch& watch) {
  std::vector<std::string> lines;
  std::set<const PortReport*> of_links;
  for (const auto& [id, link] : links) {
    std::vector<std::string> facts = watch.totals(link);
    if (const Trouble* trouble = watch.trouble(id); trouble != nullptr && !trouble->detail.empty())
      facts.push_back(trouble->detail);
    if (link.state != LinkState::up) facts.emplace_back(name_of(link.state));
    if (!facts.empty()) lines.push_back(fmt::format("{}: {}", link.str(), join(facts, ", ")));
    for (const PortReport* report : reports_of(link, survey)) of_links.insert(report);
  }
  for (const auto& [port, report] : survey.ports) {
    std::vector<std::string> facts;
    facts.reserve(report.counters.size());
    for (const auto& [name, value] : report.counters) facts.push_back(fmt::format("{}={:.0f}", name, value));
    if (!facts.empty() && !of_links.contains(&report)) lines.push_back(fmt::format("{}: {}", port, join(facts, ", ")));
  }
  return lines;
}

int show_fabric(const Remote& remote) {
  return call_and_print(remote, "fabric", std::nullopt, [](const codec::Json& answer) {
    for (const auto& [label, text] :
         {std::pair{"Surveyed", "{surveyed}"},
          {"Topology", "{switches} switches and {links} links"},
          {"Faults", "{open_faults} open; links in trouble: {troubled_links}"},
          {"Swept", "{nodes_covered} of {nodes} nodes, and {uplinks_covered} of {uplinks} uplinks"},
          {"Testing", "test {running_test} is running"},
          {"Notes", "{problems}"}}) {
      if (const std::string filled = fill_in(text, answer, true); !filled.empty()) print_fact(label, filled);
    }
  });
}

int test_fabric(const Remote& remote, const FabricTestOptions& options) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  auto test = connection->fetch<FabricTest>(
      "fabric/tests", codec::dump({{"nodes", options.nodes}, {"by", user_name()}, {"reason", options.reason}}));
  if (test && !(options.no_wait && remote.json)) {
    fmt::print(options.no_wait ? stdout : stderr, "Test {} is queued{}. 'gpumend fabric tests' shows it.\n", test->id,
               options.no_wait ? "" : "; Ctrl-C ends only the wait for it");
  }
  for (std::uint64_t sweeps = 0, rounds = 0; test && !test->ended && !options.no_wait;) {
    if (std::exchange(rounds, test->rounds) != test->rounds)
      fmt::print(stderr, "Round {}: {}\n", rounds,
                 counted(test->sweeps - std::exchange(sweeps, test->sweeps), "sweep"));
    std::this_thread::sleep_for(500ms);
    test = connection->fetch<FabricTest>(fmt::format("fabric/tests/{}", test->id));
  }
  if (!test) return connection->complain_of(test.error());
  if (remote.json) fmt::print("{}\n", codec::dump(codec::to_json(*test), 2));
  if (options.no_wait) return 0;
  if (!remote.json) print_test(*test);
  if (test->state == FabricTestState::failed) return exit_found;
  return test->state == FabricTestState::passed ? 0 : exit_refused;
}

int show_sweep(const Remote& remote, std::uint64_t id) {
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);
  const auto page = connection->call(fmt::format("fabric/sweeps?after={}&limit=1", id - 1));
  if (!page) return connection->complain_of(page.error());
  if (!page->is_array() || page->empty() || cell(page->front(), "id") != std::to_string(id))
    return complain({fmt::format("there is no sweep {}", id)}, exit_refused);
  codec::Json sweep = page->front();
  if (remote.json) {
    fmt::print("{}\n", codec::dump(sweep, 2));
    return 0;
  }
  print_wrapped("", fill_in("Sweep {id} of {nodes}: {verdict}; {why}", sweep, false));
  for (const auto& [key, columns] :
       {std::pair<const char*, std::vector<std::string>>{
            "payloads", {"collective", "bytes", "p50_us", "p95_us", "algorithm_gbytes", "bus_gbytes"}},
        {"rails", {"bus_gbytes", "ports"}}}) {
    if (!sweep["result"][key].empty()) print_rows(sweep["result"][key], columns);
  }
  return 0;
}

// `nodes` is a host list of the nodes that should be there, or empty.
int read_fabric(const std::vector<std::string>& paths, const std::string& nodes, bool json) {
  const auto catalog = Catalog::built_in();
  const auto expected = nodes.empty() ? std::vector<NodeName>() : expand_hosts(nodes);
  if (!catalog || !expected) return complain(catalog ? expected.error() : catalog.error(), exit_usage);
  // Each InfiniBand topology is newer than the one before it, so a link that it lacks is down.
  Merged merged;
  Survey survey;
  for (const std::string& path : paths) {
    Survey one = path == "-" ? survey_of_standard_input() : Surveyor{.files = {path}}.survey({}, {});
    if (!one.failures.empty()) return complain({one.failures.front()}, exit_usage);
    if (one.sources.contains(LinkSource::infiniband)) {
      std::erase_if(survey.links, [](const Link& each) { return each.source == LinkSource::infiniband; });
      survey.seen.clear();
    }
    add_to(survey, std::move(one));
    merged = merge(merged.links, survey, {expected->begin(), expected->end()}, {});
  }
  if (merged.links.empty())
    merged.problems.emplace_back("no link is known; add what ibnetdiscover or lldpctl prints, or topology.conf");
  std::ranges::copy(survey.problems, std::back_inserter(merged.problems));
  const Graph graph(merged.links);
  LinkWatch watch;
  watch.take(graph, survey, catalog->thresholds(), {});
  const std::vector<std::string> troubles = troubles_in(merged.links, survey, watch);

  std::map<unsigned, std::size_t> tiers;
  for (const Graph::Layer& layer : graph.layers()) tiers[layer.tier] += layer.switches.size();
  std::map<std::size_t, std::set<NodeName>> by_rails;
  for (const Link& link : graph.links()) {
    if (link.node) by_rails[graph.links_of(*link.node).size()].insert(*link.node);
  }
  if (json) {
    fmt::print(
        "{}\n",
        codec::dump({{"links", codec::to_json(graph.links())}, {"troubles", troubles}, {"problems", merged.problems}},
                    2));
  } else {
    for (const auto& [tier, count] : tiers) print_fact("Switches", fmt::format("{} in tier {}", count, tier));
    for (const auto& [rails, names] : by_rails)
      print_fact("Hosts", fmt::format("{} with {}", names.size(), counted(rails, "link")));
    print_fact("Links", std::to_string(merged.links.size()));
    for (const std::string& each : troubles) print_fact("Trouble", each);
    for (const std::string& each : merged.problems) print_fact("Note", each);
  }
  if (!troubles.empty()) return 1;
  return merged.links.empty() ? exit_usage : 0;
}

void add_fabric_test_commands(Program& program, Remote& remote) {
  const auto options = std::make_shared<FabricTestOptions>();
  Command test =
      add_remote_command(program, remote, "fabric test", "Sweep idle nodes in pairs, and locate what is slow or broken",
                         [&remote, options] { return test_fabric(remote, *options); });
  test.option("NODES", options->nodes, "Such as gpu[01-16]; by default every idle one. Others serve as partners");
  test.option("--reason", options->reason, "Goes into the history");
  test.flag("--no-wait", options->no_wait, "Return at once");
  test.footer("Exits with 0 if all passed, 2 if it found a fault, and 1 if it could not tell.");

  ListCommand tests = ListCommand::add(program, remote, "List the tests, and what each found",
                                       {"fabric/tests",
                                        {"id", "state", "created", "rounds", "sweeps", "reason", "outcome"},
                                        "id",
                                        "There are no tests."});
  tests.filter("--state", "state", "Only those in this state");

  ListCommand sweeps = ListCommand::add(
      program, remote, "List the sweeps of the last 30 days",
      {"fabric/sweeps", {"id", "test", "round", "nodes", "verdict", "why"}, "id", "There are no sweeps."});
  sweeps.filter("--test", "test", "Only this test's").value_name("ID");

  const auto id = std::make_shared<std::uint64_t>();
  Command sweep = add_remote_command(program, remote, "fabric sweep", "Show one sweep's figures for each payload",
                                     [&remote, id] { return show_sweep(remote, *id); });
  sweep.number("ID", *id, 1, highest_id).required();

  ListCommand::add(program, remote, "Show when each node, and each switch's uplinks, were last swept",
                   {"fabric/coverage", {"name", "tested", "passed"}, "name", "There is nothing to cover."});
}

void add_fabric_link_commands(Program& program, Remote& remote) {
  ListCommand links = ListCommand::add(program, remote, "List the cables, with both ends",
                                       {"fabric/links",
                                        {"near", "far", "source", "state", "gbits", "tested", "trouble", "counters"},
                                        "id",
                                        "There are no such links."});
  links.filter("DEVICE", "device", "Only this node's or this switch's");
  links.filter_flag("--troubled", "troubled", "Only those that are not up, are slow, or have counted errors");

  ListCommand faults = ListCommand::add(program, remote, "List the faults of links and switches",
                                        {"fabric/faults",
                                         {"id", "state", "opened", "signature", "summary", "waiting_for", "outcome"},
                                         "id",
                                         "There are no faults."});
  faults.filter("--state", "state", "Only those in this state");

  PostCommand::add(
      program, remote, "fabric dismiss", {"ID"},
      "Close a fault that is a false alarm, or of a cable or switch that is meant to be gone",
      {.path = "fabric/faults/{}/dismiss",
       .confirmation = "Fault {id} is dismissed. If gpumend disabled its port, it closes once that is enabled."});

  const auto options = std::make_shared<FabricReadOptions>();
  Command read = program.add("fabric read", "Read topologies and counters from files, with no server",
                             [&remote, options] { return read_fabric(options->files, options->nodes, remote.json); });
  read.option("FILE", options->files,
              "From ibnetdiscover, iblinkinfo, ibqueryerrors, lldpctl or Slurm's topology; the oldest first")
      .required();
  read.option("--nodes", options->nodes, "The fleet's, to have unknown and missing hosts named");
  read.flag("--json", remote.json, "Print JSON");
  read.footer("Exits with 1 if a link is down, slow or has counted errors, and 3 if a file cannot be read.");
}

}  // namespace

void add_fabric_commands(Program& program, Remote& remote) {
  Command fabric = add_remote_command(program, remote, "fabric", "Show, test and repair the network between the nodes",
                                      [&remote] { return show_fabric(remote); });
  fabric.allow_subcommand();
  add_fabric_test_commands(program, remote);
  add_fabric_link_commands(program, remote);
}

}  // namespace gpumend
