#pragma once

#include <random>

#include "agent/background_task.h"
#include "agent/controller_client.h"
#include "agent/disk_writer.h"
#include "agent/health_check_runner.h"
#include "agent/orders.h"
#include "agent/report_sections.h"
#include "agent/state.h"
#include "platform/clock.h"

namespace gpumend {

// The agent's loop. One thread owns all state and sleeps until the kernel, the controller or a check has
// something for it.
class Session {
 public:
  struct Setup {
    std::shared_ptr<const NodeView> node;
    std::filesystem::path folder;
    std::filesystem::path token_file;
    bool credential_is_new = false;
  };
  Session(Setup setup, AgentState state, Follower follower, ControllerClient client);

  void run(const Descriptor& signals);

 private:
  // Returns false when asked to stop.
  bool wait(const Descriptor& signals);
  void enrol();
  [[nodiscard]] ControllerResult<LogMark> ask_to_enrol(const LogMark& log_end);
  [[nodiscard]] ControllerResult<LogMark> ask_with_former_credential(const LogMark& log_end,
                                                                     const ControllerError& refusal);
  void read_log();
  void spool_found_faults();
  void advance_checks();
  [[nodiscard]] Instant next_report() const;
  void send();
  void answered(const ControllerResult<AgentOrders>& answer);
  void handle_error(const ControllerError& error);
  void back_off(const std::string& why);
  void sync_soon();
  void save(Durability durability);

  Setup setup_;
  AgentState state_;
  Follower follower_;
  ControllerClient client_;
  HealthCheckRunner health_checks_;
  RepairOrders repairs_;
  ReportSections sections_;
  DiskWriter disk_;
  std::optional<LogMark> sent_through_;  // of the batch in the report under way
  std::uint64_t run_ = std::random_device()() + std::uint64_t{1};
  std::string machine_;
  std::string installation_;

  Instant heartbeat_at_;
  Instant retry_at_;
  Instant allowance_full_at_;  // when the full allowance of quick reports is back
  Instant sync_at_;
  bool unsynced_ = false;
  bool known_ = false;  // the controller accepts the credential, as far as is known
  unsigned failures_ = 0;
  std::string last_failure_;
  std::string save_failure_;
  std::string reported_boot_;
  std::string reported_problem_;
  std::minstd_rand jitter_{std::random_device()()};

  BackgroundTask<ControllerResult<AgentOrders>> sending_;
};

}  // namespace gpumend
