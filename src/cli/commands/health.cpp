// `gpumend agents`, `gpumend health` and `gpumend burn-in`.

#include <thread>

#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/remote_command.h"
#include "codec/health_fields.h"
#include "detect/report/health_text.h"
#include "inventory/csv.h"
#include "platform/clock.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct BurnInOptions {
  std::vector<std::string> nodes;  // host lists
  std::string reason;
  bool only_status = false;  // start nothing
  bool no_wait = false;
};

constexpr Duration poll_interval = 1s;
// A burn-in takes hours, and goes on through a restart of the controller.
constexpr Duration longest_outage = 10min;
// Nodes are asked about in batches of this many bytes, so that the request line stays short.
constexpr std::size_t list_bytes = 2000;
constexpr int exit_failed = 2;

Result<std::vector<BurnInSummary>> fetch_burn_ins(Connection& connection, const std::vector<NodeName>& nodes) {
  std::vector<BurnInSummary> all;
  for (auto next = nodes.begin(); next != nodes.end();) {
    std::string list = (next++)->str();
    while (next != nodes.end() && list.size() < list_bytes) list += "," + (next++)->str();
    auto some = connection.fetch<std::vector<BurnInSummary>>("burn-in?nodes=" + percent_encoded(list));
    if (!some) return some;
    std::ranges::move(*some, std::back_inserter(all));
  }
  return all;
}

// Prints each change on standard error, until no burn-in is running.
Result<> follow_burn_ins(Connection& connection, const std::vector<NodeName>& nodes) {
  std::map<NodeName, std::string> shown;
  bool warned = false;
  for (Instant heard = steady_clock();; std::this_thread::sleep_for(poll_interval)) {
    const auto all = fetch_burn_ins(connection, nodes);
    if (!all && (shown.empty() || steady_clock() > heard + longest_outage)) return failure(all);
    if (!all) {
      if (!std::exchange(warned, true)) fmt::print(stderr, "{}; still trying\n", all.error().message);
      continue;
    }
    heard = steady_clock();
    warned = false;
    const auto running = static_cast<std::size_t>(std::ranges::count(*all, TestState::running, &BurnInSummary::state));
    for (const BurnInSummary& each : *all) {
      const std::string text = each.state == TestState::running
                                   ? "waits for " + each.waiting_for
                                   : std::string(each.state ? name_of(*each.state) : "has had no burn-in");
      if (std::exchange(shown[each.node], text) == text) continue;
      fmt::print(stderr, "{} [{}/{} ended] {} {}\n", format_time(wall_clock()).substr(11, 8), all->size() - running,
                 all->size(), each.node.str(), text);
    }
    if (running == 0) return {};
  }
}

int print_acceptance(Connection& connection, const std::vector<NodeName>& nodes, bool json) {
  std::vector<HealthRecord> records;
  for (const NodeName& node : nodes) {
    auto record = connection.fetch<HealthRecord>("nodes/" + node.str() + "/health");
    if (!record) return connection.complain_of(record.error());
    records.push_back(std::move(*record));
  }
  const auto in = [&](TestState state) {
    return static_cast<std::size_t>(std::ranges::count_if(
        records, [&](const HealthRecord& each) { return each.burn_in && each.burn_in->state == state; }));
  };
  fmt::print("{}", json ? codec::dump(codec::to_json(records), 2) + "\n" : acceptance_text(records));
  if (in(TestState::failed) > 0) return exit_failed;
  return in(TestState::passed) == records.size() ? 0 : exit_refused;
}

int show_health(const Remote& remote, const std::string& node) {
  return call_and_print(remote, "nodes/" + percent_encoded(node) + "/health", std::nullopt,
                        [](const codec::Json& answer) {
                          const auto record = codec::from_json<HealthRecord>(answer, codec::Trust::peer);
                          fmt::print("{}", record ? health_text(*record) : record.error().message + "\n");
                        });
}

int run_burn_in(const Remote& remote, const BurnInOptions& options) {
  const std::string list = join(options.nodes, ",");
  auto nodes = expand_hosts(list);
  if (!nodes) return complain(nodes.error(), exit_usage);
  std::ranges::sort(*nodes);
  nodes->erase(std::unique(nodes->begin(), nodes->end()), nodes->end());
  auto connection = Connection::open(remote);
  if (!connection) return complain(connection.error(), exit_usage);

  if (!options.only_status) {
    codec::Json lists = codec::Json::array();
    for (const NodeName& node : *nodes) lists.push_back(node.str());
    const auto started =
        connection->call("burn-in", codec::dump({{"nodes", lists}, {"by", user_name()}, {"reason", options.reason}}));
    if (!started) return connection->complain_of(started.error());
    if (remote.json && options.no_wait) {
      fmt::print("{}\n", codec::dump(*started, 2));
    } else {
      fmt::print(
          options.no_wait ? stdout : stderr,
          "The burn-in of {} has begun, and goes on without this command. 'gpumend burn-in --status' follows it.\n",
          counted(nodes->size(), "node"));
    }
    if (options.no_wait) return 0;
  }
  if (const auto ended = options.no_wait ? Result<>() : follow_burn_ins(*connection, *nodes); !ended)
    return connection->complain_of(ended.error());
  return print_acceptance(*connection, *nodes, remote.json);
}

}  // namespace

void add_health_commands(Program& program, Remote& remote) {
  ListCommand agents = ListCommand::add(
      program, remote, "List each node's agent and its failing checks, and the scheduler's nodes that have none",
      {"agents", {"name", "state", "heard", "failing", "unknown"}, "name", "There are no such agents."});
  agents.filter("--state", "state", "reporting, stale or missing");

  const auto node = std::make_shared<std::string>();
  Command health = add_remote_command(program, remote, "health", "Show a node's checks, its last test and its parts",
                                      [&remote, node] { return show_health(remote, *node); });
  health.option("NODE", *node).required();

  const auto options = std::make_shared<BurnInOptions>();
  Command burn_in = add_remote_command(program, remote, "burn-in",
                                       "Keep new nodes from jobs until they pass, and print an acceptance report",
                                       [&remote, options] { return run_burn_in(remote, *options); });
  burn_in.option("NODES", options->nodes, "Such as gpu[01-16]. They need not have enrolled yet").required();
  const Option status = burn_in.flag("--status", options->only_status, "Start nothing; follow and report");
  burn_in.option("--reason", options->reason, "Goes into the history").excludes(status);
  burn_in.flag("--no-wait", options->no_wait, "Return at once");
  burn_in.footer("Exits with 0 if all passed, 2 if any failed, and 1 if any has not ended in either.");
}

}  // namespace gpumend
