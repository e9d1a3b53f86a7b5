#pragma once

#include "drivers/driver.h"

namespace gpumend {

// For a site with no scheduler. Every node counts as idle, and none can be cordoned.
class NoScheduler final : public Scheduler {
 public:
  [[nodiscard]] Result<NodeStatus> status(const effect::ReadNodeStatus&, const std::stop_token&) const override {
    return NodeStatus{.scheduled = false};
  }
  [[nodiscard]] Result<> cordon(const effect::Cordon&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<std::string> evict(const effect::Evict&, const std::stop_token&) const override {
    return failure(absent());
  }
  [[nodiscard]] Result<> uncordon(const effect::Uncordon&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<> notify(const effect::Notify&, const std::stop_token&) const override { return absent(); }
  [[nodiscard]] Result<std::vector<ListedNode>> nodes(const std::stop_token&) const override {
    return failure(absent());
  }
  [[nodiscard]] Result<std::vector<PlacedJob>> jobs(const std::stop_token&) const override { return {}; }

 private:
  static Result<> absent() { return fail("no scheduler is configured"); }
};

[[nodiscard]] std::unique_ptr<Driver> make_no_scheduler_driver();

}  // namespace gpumend
