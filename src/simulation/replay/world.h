#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "model/action.h"

namespace gpumend::replay {

// The names of the actions that may cure a fault of a node, from the lightest up.
[[nodiscard]] std::vector<std::string_view> names_of_cures();

// Everything that a trace does not say. docs/replay.md explains each setting.
struct World {
  std::size_t nodes = 0;  // 0 for as many as the trace has
  std::uint64_t gpus_per_node = 0;
  std::optional<std::size_t> spares;  // with none, jobs make do with the nodes that are left

  struct Jobs {
    std::uint64_t nodes_per_job = 0;
    Duration checkpoint_every{};
    Duration checkpoint_takes{};
    Duration restart{};
  } jobs;

  // Of a job whose fault, by the catalog, does not ruin it. With none, every fault interrupts its job.
  struct Survival {
    Duration lasts = 12h;  // on average
    double slowed_by = 0;  // a share
  };
  std::optional<Survival> survival;

  struct Cure {
    std::optional<Duration> open_under;
    Action action = Action::ticket;
  };
  std::vector<Cure> cures;
  std::map<Action, Duration> takes;
  double data_loss = 0;  // GPU-hours
  Duration validation_takes{};
  double validation_catches = 0;
  Duration relapse{};   // on average
  Duration approval{};  // on average

  // The lightest, for a fault that stayed open so long, or for a time that is not known.
  [[nodiscard]] Action cure_for(std::optional<Duration> open) const;
};

// The built-in world, as changed by `file` and then by each of `changes`. A file's `takes` names every action that
// there is; a change's adds to them. `gpus_per_node` takes the place of the built-in number.
[[nodiscard]] Result<World> read_world(const std::optional<TextFile>& file, std::span<const TextFile> changes,
                                       std::optional<std::uint64_t> gpus_per_node = std::nullopt);

// In sentences, for a report.
[[nodiscard]] std::vector<std::string> describe(const World& world);

}  // namespace gpumend::replay
