// `gpumend risk`, which estimates how likely a job is to fail.

#include "simulation/replay/risk.h"

#include <set>

#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/remote_command.h"
#include "cli/trace_input.h"
#include "cli/with_catalog.h"
#include "codec/model_fields.h"
#include "simulation/replay/trace.h"
#include "terminal/terminal.h"

namespace gpumend {
namespace {

struct RiskOptions {
  std::string trace;
  std::uint64_t gpus = 0;
  std::string length;
  std::string rate;
  std::uint64_t fleet_gpus = 0;
  std::string span;
  std::string checkpoint_every;
  std::string checkpoint_takes = "1m";
  std::string restart = "10m";
};

using replay::FailureRate;

Result<replay::JobPlan> plan_of(const RiskOptions& options) {
  const auto length = positive_duration("--for", options.length);
  const auto every = positive_duration("--checkpoint-every", options.checkpoint_every);
  const auto takes = positive_duration("--checkpoint-takes", options.checkpoint_takes);
  for (const auto* each : {&length, &every, &takes}) {
    if (!*each) return failure(*each);
  }
  if (!*length || !*takes) return fail("--for and --checkpoint-takes each need a time, such as 30d or 1m");
  const auto restart = parse_duration(options.restart);
  if (!restart) return fail("--restart: {}", restart.error().message);
  return replay::JobPlan{options.gpus, length->value_or(0s), takes->value_or(0s), *restart, *every};
}

// `gpus` are the fleet's, or 0 if only the trace can tell.
Result<FailureRate> rate_in(const replay::Trace& trace, std::uint64_t gpus, const RiskOptions& options) {
  const auto given = positive_duration("--span", options.span);
  if (!given) return failure(given);
  const Duration span = given->value_or(trace.span);
  if (options.fleet_gpus > 0) gpus = options.fleet_gpus;
  if (gpus == 0 && trace.fleet > 0) {
    gpus = trace.fleet * Placement().gpus;
    fmt::print(stderr, "Note: Each node is taken to have {} GPUs; --fleet-gpus can say otherwise.\n", Placement().gpus);
  }
  if (gpus == 0) return fail("nothing says how many GPUs were watched; give --fleet-gpus, or a --rate");
  std::set<NodeName> failed;
  for (const replay::TracedFault& fault : trace.faults) failed.insert(fault.node);
  if (options.fleet_gpus > 0 && gpus < failed.size())
    return fail("--fleet-gpus: that is fewer than the {} that had a fault", counted(failed.size(), "node"));
  if (const auto fits = replay::check_span(trace, span); !fits) return failure(fits);
  if (span < 24h && !*given) return fail("that covers less than a day, which is too little to go by; give a --rate");
  for (const std::string& note : trace.notes) fmt::print(stderr, "{}", wrapped("Note: ", note + "."));
  return replay::counted_rate(trace.faults.size(), gpus, span);
}

template <class T>
Result<std::vector<T>> fetch_list(Connection& connection, const Listing& listing) {
  return connection.call_all(listing).and_then(
      [](const codec::Json& all) { return codec::from_json<std::vector<T>>(all, codec::Trust::peer); });
}

struct Record {
  std::vector<HistoryEntry> history;
  std::uint64_t gpus = 0;
};

Result<Record> fetch_record(Connection& connection) {
  auto history = fetch_list<HistoryEntry>(connection, {.path = "history", .cursor = "id"});
  if (!history) return failure(history);
  const auto nodes = connection.call_all({.path = "nodes", .cursor = "name"});
  if (!nodes) return failure(nodes);
  const auto inventory = connection.call_all({.path = "inventory", .cursor = "node"});
  if (!inventory) return failure(inventory);
  std::map<std::string, std::uint64_t> listed;
  for (const codec::Json& row : *inventory) listed[row.value("node", "")] = row.value("gpus", Placement().gpus);
  Record record{std::move(*history)};
  for (const codec::Json& node : *nodes) {
    record.gpus += listed.try_emplace(node.value("name", ""), Placement().gpus).first->second;
  }
  // The fleet has been watched until now, whether or not anything has happened.
  record.history.push_back({.time = std::chrono::floor<Duration>(std::chrono::system_clock::now())});
  return record;
}

int show_risk(const Catalog& catalog, const RiskOptions& options, const Remote& remote) {
  const auto job = plan_of(options);
  if (!job) return complain(job.error(), exit_usage);
  const auto descriptions = replay::Descriptions::read(catalog, std::nullopt);
  if (!descriptions) return complain(descriptions.error(), exit_usage);
  Result<FailureRate> rate;
  if (!options.rate.empty()) {
    rate = replay::parse_rate(options.rate);
  } else if (!options.trace.empty()) {
    rate = load_trace(options.trace)
               .and_then([&](const TextFile& file) { return replay::read_trace(file, *descriptions); })
               .and_then([&](const replay::Trace& trace) { return rate_in(trace, 0, options); });
  } else {
    auto connection = Connection::open(remote);
    if (!connection)
      return complain({"with no --rate and no trace, the controller is asked: " + connection.error().message},
                      exit_usage);
    const auto record = fetch_record(*connection);
    if (!record) return connection->complain_of(record.error());
    rate = replay::trace_of_history(record->history, *descriptions).and_then([&](const replay::Trace& trace) {
      return rate_in(trace, record->gpus, options);
    });
  }
  if (!rate) return complain(rate.error(), exit_usage);
  fmt::print("{}", remote.json ? replay::risk_as_json(*job, *rate) : replay::risk_as_text(*job, *rate));
  return 0;
}

}  // namespace

void add_risk_command(Program& program, Remote& remote) {
  constexpr std::uint64_t most_gpus = 100'000'000;
  const auto options = std::make_shared<RiskOptions>();
  const auto run = [&remote, options] {
    return with_catalog([&](const Catalog& catalog) { return show_risk(catalog, *options, remote); });
  };
  Command command = add_remote_command(program, remote, "risk",
                                       "Say how likely a job is to fail, and how often it should checkpoint", run);
  command.number("--gpus", options->gpus, 1, most_gpus, "The job's").required();
  command.option("--for", options->length, "How long it runs, such as 30d").value_name("TIME").required();
  const Option rate = command.option("--rate", options->rate, "The GPUs that fail in a year, such as 1%");
  command.option("TRACE", options->trace, "What 'gpumend replay' takes").excludes(rate);
  command.number("--fleet-gpus", options->fleet_gpus, 1, most_gpus, "How many the trace covers").excludes(rate);
  command.option("--span", options->span, "How long they were watched").value_name("TIME").excludes(rate);
  command.option("--checkpoint-every", options->checkpoint_every, "Yours, to compare with the best").value_name("TIME");
  command.option("--checkpoint-takes", options->checkpoint_takes, "How long one stops the job")
      .value_name("TIME")
      .show_default();
  command.option("--restart", options->restart, "From a failure until work goes on").value_name("TIME").show_default();
  command.footer("With no rate and no trace, it goes by the controller's history.");
}

}  // namespace gpumend
