#pragma once

#include <map>
#include <memory>

#include "agent/checks/inspection.h"

namespace gpumend {

using TrendStates = std::map<std::string, TrendState>;  // by check

// Runs each check at its own pace on a thread of its own, so that one that hangs holds up no other. Thread-safe.
class Watch {
 public:
  // `saved` must be of this boot.
  Watch(std::shared_ptr<const NodeView> node, TrendStates saved);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  // A thread that is stuck in the kernel is left behind.
  ~Watch();

  // Readable when `news` has some.
  [[nodiscard]] int descriptor() const;

  struct News {
    std::optional<std::vector<CheckResult>> results;
    std::optional<TrendStates> states;
  };
  // What has changed since the last call.
  [[nodiscard]] News news();

  // Has every check look now, and again while it is unsettled. None if it was stopped.
  [[nodiscard]] std::optional<std::vector<CheckResult>> inspect(const std::stop_token& stop);

  // Forgets what was counted, as after a repair. Work on the cables also forgets the ports' outages, and a new boot
  // also which parts there were.
  enum class Since : std::uint8_t { repair, cables, boot };
  void forget(Since what);

  void spare_gpus(bool spare);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace gpumend
