#pragma once

#include <filesystem>
#include <stop_token>

#include "controller/api/forwarded_shapes.h"
#include "controller/api/reply.h"
#include "store/store.h"

namespace gpumend {

enum class Faults : std::uint8_t { history, generated };
constexpr auto names_of(Faults) { return words("history", "generated"); }

struct ReplayOrder {
  std::string current;  // empty if the policy in force only observes
  std::string proposed;
  std::string world;
  Faults faults = Faults::history;
  std::uint64_t seeds = 1;
  std::vector<Placement> nodes;  // sorted by name
  std::shared_ptr<const Inventory> inventory;
  std::filesystem::path folder;  // for its files; removed when it ends
  std::function<Result<Store>()> open_store;
};

using ReplayJson = ForwardedJson<ReplayShape>;

// Runs `gpumend replay` as a child process, so that it cannot use up the controller's memory or crash it.
[[nodiscard]] ApiReply<ReplayJson> run_replay(const ReplayOrder& order, const std::stop_token& stop);

}  // namespace gpumend
