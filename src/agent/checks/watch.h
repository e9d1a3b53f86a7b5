#pragma once

#include <map>
#include <memory>

#include "agent/checks/inspection.h"

namespace gpumend {

using TrendStates = std::map<std::string, TrendState>;  // by check

// Runs each check at its own interval on its own thread, so that one that hangs delays no other. It is thread-safe.
class Watch {
 public:
  // `saved` must be of this boot.
  Watch(std::shared_ptr<const NodeView> node, TrendStates saved);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  // A thread that is stuck in the kernel is left behind.
  ~Watch();

  // The descriptor becomes readable when `news` has something to return.
  [[nodiscard]] int descriptor() const;

  struct News {
    std::optional<std::vector<CheckResult>> results;
    std::optional<TrendStates> states;
  };
  // What has changed since the last call.
  [[nodiscard]] News news();

  // Runs every check now, and again while it sees a possible fault. Returns nothing if it was stopped.
  [[nodiscard]] std::optional<std::vector<CheckResult>> inspect(const std::stop_token& stop);

  // Says how much `forget` drops. After a repair it drops counters and faults. After work on the cables it also drops
  // the ports' outages, and after a boot also the list of parts.
  enum class Since : std::uint8_t { repair, cables, boot };
  void forget(Since what);

  void spare_gpus(bool spare);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace gpumend
