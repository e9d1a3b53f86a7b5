#include "controller/api/replays.h"

#include <unistd.h>

#include <fstream>
#include <set>

#include "codec/model_fields.h"
#include "inventory/csv.h"
#include "platform/file.h"
#include "platform/process.h"

namespace gpumend {
namespace {

constexpr Duration longest_replay = 10min;
// Generated faults cover a year, or less for a large fleet, so that the answer comes within a minute or so.
constexpr std::size_t most_node_days = std::size_t{1000} * 365;
constexpr int usage_error = 3;

bool bears_on_faults(const HistoryEntry& entry) {
  return !entry.signature.empty() || entry.action || entry.kind == HistoryKind::cordon ||
         entry.kind == HistoryKind::boot || entry.kind == HistoryKind::release;
}

// Returns whether the history has any fault. The first and last entries are kept, since they give the span.
Result<bool> write_history(const ReplayOrder& order, const std::set<NodeName>& fleet, const std::stop_token& stop) {
  auto store = order.open_store();
  if (!store) return failure(store);
  std::ofstream file(order.folder / "history");
  bool faults = false;
  for (Query query; !stop.stop_requested();) {
    auto page = store->history(query);
    if (!page) return failure(page);
    if (page->empty()) break;
    for (HistoryEntry& entry : *page) {
      if (entry.node && !fleet.contains(*entry.node)) entry.node.reset();
      const bool first = std::exchange(query.after, entry.id) == 0;
      if (!first && &entry != &page->back() && !(entry.node && bears_on_faults(entry))) continue;
      faults = faults || (entry.node && !entry.signature.empty());
      entry.text.clear();
      file << (first ? "[" : ",\n") << codec::encode(entry);
    }
  }
  if (!(file << "]\n").flush()) return fail("cannot write in {}: {}", order.folder.string(), last_error());
  return faults;
}

ApiReply<ReplayJson> replay_in_folder(const ReplayOrder& order, const std::stop_token& stop) {
  // An override may be for nodes that have yet to enrol.
  std::vector<Placement> rows = order.nodes;
  for (const auto& [name, place] : *order.inventory) {
    if (!std::ranges::binary_search(order.nodes, name, {}, &Placement::node)) rows.push_back(place);
  }
  std::set<NodeName> fleet;
  for (const Placement& row : rows) {
    if (!row.spare && row.gpus > 0) fleet.insert(row.node);
  }
  if (fleet.empty()) return api_error(409, "there is no node yet to replay a policy on");

  // Once an upgrade has replaced the program, only this path still leads to it.
  Invocation run{.arguments = {"nice", fmt::format("/proc/{}/exe", ::getpid()), "replay", "--json", "--only=oracle",
                               fmt::format("--seeds={}", order.seeds)},
                 .timeout = longest_replay,
                 .folder = order.folder};
  Result<> ready;
  const auto give = [&](std::string_view option, const char* name, const std::string& text) {
    if (ready) ready = replace_file(order.folder / name, text, Durability::survives_the_process);
    run.arguments.push_back(fmt::format("{}={}", option, name));
  };
  give("--inventory", "inventory", write_inventory(rows));
  if (!order.current.empty()) give("--policy", "current", order.current);
  give("--policy", "proposed", order.proposed);
  if (!trim(order.world).empty()) give("--world", "world", order.world);
  if (order.faults == Faults::generated) {
    run.arguments.push_back(fmt::format("--generate={}", fleet.size()));
    run.arguments.push_back(fmt::format("--span={}d", std::clamp<std::size_t>(most_node_days / fleet.size(), 1, 365)));
  } else if (const auto faults = write_history(order, fleet, stop); !faults) {
    ready = failure(faults);
  } else if (!*faults) {
    return api_error(409, "the history has no fault to replay yet; use generated faults");
  } else {
    run.arguments.emplace_back("history");
  }

  const auto done = ready.and_then([&] { return run_process(run, stop); });
  if (!done) return api_error(503, done.error().message);
  if (done->succeeded()) return ReplayJson{std::string(trim(done->output))};
  if (done->exit_code != usage_error) return api_error(500, "the replay " + done->describe());
  std::string_view reason = trim(done->errors);
  consume(reason, "exe: ");  // the name that it was started by
  return api_error(400, reason);
}

}  // namespace

ApiReply<ReplayJson> run_replay(const ReplayOrder& order, const std::stop_token& stop) {
  std::error_code error;
  std::filesystem::create_directories(order.folder, error);
  if (error) return api_error(503, fmt::format("cannot make {}: {}", order.folder.string(), error.message()));
  ApiReply<ReplayJson> reply = replay_in_folder(order, stop);
  std::filesystem::remove_all(order.folder, error);
  return reply;
}

}  // namespace gpumend
