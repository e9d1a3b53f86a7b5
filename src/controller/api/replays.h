#pragma once

#include <filesystem>
#include <stop_token>

#include "controller/http/http_server.h"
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
  std::vector<Placement> nodes;  // by name
  std::shared_ptr<const Inventory> inventory;
  std::filesystem::path folder;  // its own, while it runs
  std::function<Result<Store>()> open_store;
};

// Runs `gpumend replay` as a child, so that neither its memory nor its failure is the controller's.
[[nodiscard]] Response run_replay(const ReplayOrder& order, const std::stop_token& stop);

}  // namespace gpumend
