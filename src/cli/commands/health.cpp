#include "cli/commands/health.h"

#include <thread>

#include "cli/connection.h"
#include "codec/health_fields.h"
#include "detect/report/health_text.h"
#include "inventory/csv.h"
#include "platform/clock.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

constexpr Duration between_looks = 1s;
// A burn-in takes hours, and goes on through a restart of the controller.
constexpr Duration patience = 10min;
// So that a request's line stays short.
constexpr std::size_t list_bytes = 2000;
constexpr int exit_failed = 2;

Result<std::vector<BurnInSummary>> look(Connection& connection, const std::vector<NodeName>& nodes) {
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

// Says on standard error what changes, until none is running.
Result<> follow(Connection& connection, const std::vector<NodeName>& nodes) {
  std::map<NodeName, std::string> shown;
  bool warned = false;
  for (Instant heard = steady_clock();; std::this_thread::sleep_for(between_looks)) {
    const auto all = look(connection, nodes);
    if (!all && (shown.empty() || steady_clock() > heard + patience)) return failure(all);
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

int report(Connection& connection, const std::vector<NodeName>& nodes, bool json) {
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

}  // namespace

int show_health(const Remote& remote, const std::string& node) {
  return ask(remote, "nodes/" + percent_encoded(node) + "/health", std::nullopt, [](const codec::Json& answer) {
    const auto record = codec::from_json<HealthRecord>(answer, codec::Trust::peer);
    fmt::print("{}", record ? health_text(*record) : record.error().message + "\n");
  });
}

int burn_in(const Remote& remote, const BurnInOptions& options) {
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
  if (const auto ended = options.no_wait ? Result<>() : follow(*connection, *nodes); !ended)
    return connection->complain_of(ended.error());
  return report(*connection, *nodes, remote.json);
}

}  // namespace gpumend
