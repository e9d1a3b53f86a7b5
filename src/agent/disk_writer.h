#pragma once

#include <functional>
#include <future>

#include "base/result.h"

namespace gpumend {

// Writes on a thread of its own, and waits only briefly for that. A write to a dying disk can hang for ever, which is
// just when the agent must report.
class DiskWriter {
 public:
  // `write` must own all that it uses, since it may outlive the caller. It is not started while an earlier one hangs.
  [[nodiscard]] Result<> run(std::function<Result<>()> write);

 private:
  std::future<Result<>> last_;
};

}  // namespace gpumend
