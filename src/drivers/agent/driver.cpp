#include "drivers/agent/agent.h"

namespace gpumend {
namespace {

class AgentDriver final : public Driver {
 public:
  [[nodiscard]] DriverOffer offer() const override {
    return {.actions = {Action::restart_service, Action::gpu_reset, Action::reboot},
            .works_through = ExecutorKind::agent};
  }
};

}  // namespace

std::unique_ptr<Driver> make_agent_driver() { return std::make_unique<AgentDriver>(); }

}  // namespace gpumend
