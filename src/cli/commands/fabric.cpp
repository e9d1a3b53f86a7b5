#include "cli/commands/fabric.h"

#include <thread>

#include "catalog/catalog.h"
#include "cli/connection.h"
#include "cli/items.h"
#include "codec/fabric_fields.h"
#include "drivers/fabric/fabric.h"
#include "fabric/link_watch.h"
#include "fabric/merge.h"
#include "fabric/readers.h"
#include "inventory/csv.h"
#include "platform/file.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

constexpr int exit_found = 2;
constexpr std::size_t max_input_bytes = 256U << 20U;

void line(std::string_view label, const std::string& text) { print_wrapped(fmt::format("{:10}", label), text); }

void print_test(const FabricTest& test) {
  fmt::print("Test {} of the fabric: {}, after {} in {}\n", test.id, test.state, counted(test.sweeps, "sweep"),
             counted(test.rounds, "round"));
  print_wrapped("  ", test.outcome);
  for (const Finding& finding : test.findings) {
    fmt::print("\n");
    line("Evidence", "against " + join(finding.candidates, " or "));
    for (const std::string& each : finding.evidence) line("", each);
  }
  if (!test.findings.empty())
    fmt::print(
        "\n'gpumend nodes' and 'gpumend fabric faults' show what gpumend does about it. A node with no agent is only "
        "paged.\n");
}

// Unlike a file, it has no name that could be its host's.
Survey survey_of_standard_input() {
  Survey survey;
  const auto read = read_file("/dev/stdin", max_input_bytes).and_then([&](const std::string& text) {
    return read_survey(text, "", survey);
  });
  if (!read) survey.failures.push_back("standard input: " + read.error().message);
  return survey;
}

// What no link is known for still has a state and counters.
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

}  // namespace

int show_fabric(const Remote& remote) {
  return ask(remote, "fabric", std::nullopt, [](const codec::Json& answer) {
    for (const auto& [label, text] :
         {std::pair{"Surveyed", "{surveyed}"},
          {"Topology", "{switches} switches and {links} links"},
          {"Faults", "{open_faults} open; links in trouble: {troubled_links}"},
          {"Swept", "{nodes_covered} of {nodes} nodes, and {uplinks_covered} of {uplinks} uplinks"},
          {"Testing", "test {running_test} is running"},
          {"Notes", "{problems}"}}) {
      if (const std::string filled = fill_in(text, answer, true); !filled.empty()) line(label, filled);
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

int read_fabric(const std::vector<std::string>& paths, const std::string& nodes, bool json) {
  const auto catalog = Catalog::built_in();
  const auto expected = nodes.empty() ? std::vector<NodeName>() : expand_hosts(nodes);
  if (!catalog || !expected) return complain(catalog ? expected.error() : catalog.error(), exit_usage);
  // Each picture of InfiniBand after the first is a later one, so what it lacks is down.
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
    for (const auto& [tier, count] : tiers) line("Switches", fmt::format("{} in tier {}", count, tier));
    for (const auto& [rails, names] : by_rails)
      line("Hosts", fmt::format("{} with {}", names.size(), counted(rails, "link")));
    line("Links", std::to_string(merged.links.size()));
    for (const std::string& each : troubles) line("Trouble", each);
    for (const std::string& each : merged.problems) line("Note", each);
  }
  if (!troubles.empty()) return 1;
  return merged.links.empty() ? exit_usage : 0;
}

}  // namespace gpumend
