#pragma once

#include "agent/background_task.h"
#include "agent/checks/inspection.h"
#include "agent/state.h"
#include "platform/controllers.h"

namespace gpumend {

// Carries out the controller's orders to save evidence and to repair. Only the session's thread may call it.
class RepairOrders {
 public:
  struct Setup {
    std::shared_ptr<const NodeView> node;
    Controllers controllers;
    std::string credential;
    std::filesystem::path undo_file;
  };
  explicit RepairOrders(Setup setup);
  void use_credential(const std::string& credential) { setup_.credential = credential; }

  // Readable when `advance` has work.
  [[nodiscard]] std::array<int, 2> descriptors() const { return {collecting_.descriptor(), repairing_.descriptor()}; }
  void advance();

  [[nodiscard]] bool has_news() const { return news_; }
  void add_to(AgentReport& report);
  // A repair is recorded in `state` and saved before it starts, so that none runs twice.
  void apply_orders(const AgentOrders& orders, const std::string& boot, AgentState& state,
                    const std::function<void()>& save);

 private:
  Setup setup_;
  std::optional<std::uint64_t> collected_;
  std::optional<LocalOutcome> outcome_;
  bool news_ = false;
  BackgroundTask<std::uint64_t> collecting_;
  BackgroundTask<LocalOutcome> repairing_;
};

}  // namespace gpumend
