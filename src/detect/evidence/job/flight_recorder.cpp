#include "detect/evidence/job/flight_recorder.h"

#include <algorithm>

#include "detect/evidence/labels.h"

namespace gpumend {
namespace {

constexpr std::size_t max_entries = 100'000;
constexpr std::size_t max_groups = 256;
constexpr std::size_t max_members = 131'072;
// This limit is for all groups together, because a pickle can refer to one long list any number of times.
constexpr std::size_t max_bytes_of_members = 4U << 20U;

using Ranges = std::vector<std::pair<unsigned, unsigned>>;

std::optional<unsigned> rank_in(std::string_view file) {
  static const Pattern last_number = pattern(R"((\d+)(?:\.[a-z]\w*)*$)");
  const auto parts = last_number.capture(file);
  return parts.empty() ? std::nullopt : to_rank(parts[1]);
}

// The value is a list, or the text that Python prints for one.
Ranges read_members(Tree::Value ranks) {
  Ranges ranges;
  std::size_t count = 0;
  const auto add = [&](std::optional<unsigned> rank) {
    if (!rank || ++count > max_members) return;
    if (ranges.empty() || ranges.back().second + 1 != *rank) ranges.emplace_back(*rank, *rank);
    ranges.back().second = *rank;
  };
  for (const Tree::Value each : ranks.items(max_members)) add(to_rank(each.str()));
  if (std::string_view text = ranks.text(); consume(text, "[")) {
    for (const std::string_view each : split(text.substr(0, std::min(text.find(']'), max_members * 8)), ','))
      add(to_rank(trim(each)));
  }
  return ranges;
}

std::string shape(Tree::Value sizes) {
  std::string text;
  for (const Tree::Value tensor : sizes.items(4)) {
    for (const Tree::Value each : tensor.items(8)) text += (text.empty() ? "" : "x") + each.str();
  }
  return printable(text, 80);
}

void read_entry(Tree::Value entry, bool tracks_state, FlightDump& dump) {
  const auto names = entry["process_group"].items(1);
  const std::string name = printable(names.empty() ? entry["pg_id"].str() : names.front().str(), 64);
  std::string_view operation = entry["profiling_name"].text().substr(0, 80);
  operation.remove_prefix(operation.find(':') + 1);
  const bool pending = tracks_state ? entry["state"].text() != "completed" : !(entry["retired"].number() > 0);
  if (entry["is_p2p"].number() > 0 || operation.starts_with("send") || operation.starts_with("recv")) {
    dump.waits_point_to_point = dump.waits_point_to_point || pending;
    return;
  }
  const double number = entry["collective_seq_id"].number().value_or(entry["seq_id"].number().value_or(-1));
  if (number < 0 || number > 1e15 || (dump.groups.size() >= max_groups && !dump.groups.contains(name))) return;
  const auto sequence = static_cast<std::int64_t>(number);
  FlightDump::Group& group = dump.groups[name];
  group.last_enqueued = std::max(group.last_enqueued, sequence);
  if (pending && sequence < group.first_pending.value_or(sequence + 1)) {
    group.first_pending = sequence;
    group.operation = printable(operation, 40);
    group.sizes = shape(entry["input_sizes"]);
  }
}

}  // namespace

bool read_flight_dump(Tree::Value top, Recorder& recorder) {
  if (!top["version"] || (!top["pg_config"] && top["entries"].kind() != Tree::Kind::list)) return false;
  const auto entries = top["entries"].items(max_entries);
  if (!top["pg_config"] && (entries.empty() || !entries.front()["profiling_name"])) return false;
  recorder.understood(flight_recorder);
  JobLog& job = recorder.findings().job;
  const auto rank = rank_in(recorder.findings().file);
  if (!rank || !job.dumps.empty()) {
    recorder.problem("a flight-recorder dump needs a file of its own, whose name ends in its rank");
    return true;
  }
  FlightDump dump{.rank = *rank};
  // Some dumps never mark an entry as completed. There, an entry is complete once the watchdog has retired it.
  const bool tracks_state =
      std::ranges::any_of(entries, [](Tree::Value each) { return each["state"].text() == "completed"; });
  for (const Tree::Value entry : entries) read_entry(entry, tracks_state, dump);
  std::size_t groups = 0;
  std::size_t bytes = 0;
  for (const auto& [key, config] : top["pg_config"].entries()) {
    bytes += config["ranks"].text().size() + (8 * config["ranks"].items(max_members).size());
    if (++groups > max_groups || bytes > max_bytes_of_members) break;
    Ranges members = read_members(config["ranks"]);
    if (!members.empty()) job.world_size = std::max(job.world_size, members.back().second + 1);
    const auto group = dump.groups.find(printable(key, 64));
    if (group != dump.groups.end() && group->second.first_pending) dump.members[group->first] = std::move(members);
  }
  job.dumps.push_back(std::move(dump));
  const auto version = split(top["nccl_version"].text().substr(0, 20), '.');
  if (version.size() > 1) job.nccl_version = {to_rank(version[0]).value_or(0), to_rank(version[1]).value_or(0)};
  return true;
}

}  // namespace gpumend
