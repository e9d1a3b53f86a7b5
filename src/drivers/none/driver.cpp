#include "drivers/none/none.h"

namespace gpumend {
namespace {

// It has nothing to read, because NoScheduler is the default.
class NoSchedulerDriver final : public Driver {
 public:
  [[nodiscard]] DriverOffer offer() const override { return {.scheduler_keys = {"kind"}}; }
};

}  // namespace

std::unique_ptr<Driver> make_no_scheduler_driver() { return std::make_unique<NoSchedulerDriver>(); }

}  // namespace gpumend
