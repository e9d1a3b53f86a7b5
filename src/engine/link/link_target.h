#pragma once

#include "engine/link/link_case.h"
#include "engine/link/link_view.h"
#include "engine/repair/target.h"

namespace gpumend {

// The jobs that a survey listed, or why it could not. None if it was not asked to.
using SurveyedJobs = std::optional<Result<std::vector<PlacedJob>>>;

// A link or a switch as the repair workflow sees it. Its facts come from surveys, as a node's come from the scheduler.
class LinkTarget final : public RepairTarget {
 public:
  // `jobs` must outlive it.
  LinkTarget(const Fleet& fleet, const LinkRepairState& state, LinkCase& incident, const SurveyedJobs& jobs,
             Outputs& outputs)
      : fleet_(fleet),
        fabric_(fleet.fabric),
        state_(state),
        policy_(fleet.settings.policy),
        case_(incident),
        fault_(incident.edit()),
        view_(fleet, fault_),
        jobs_(jobs),
        out_(outputs),
        now_(outputs.now()) {}

  [[nodiscard]] const TargetView& view() const override { return view_; }
  [[nodiscard]] std::string_view noun() const override { return fault_.link ? "link" : "switch"; }

  [[nodiscard]] Action next_rung() override;
  [[nodiscard]] std::string reason_to_validate() const override { return ""; }
  [[nodiscard]] std::string reason_to_drop(Action action) override;
  [[nodiscard]] Repair draft_repair() const override;
  [[nodiscard]] std::string describe_choice(Action action) const override;
  [[nodiscard]] bool knows_the_stakes() const override { return jobs_.has_value(); }
  [[nodiscard]] Stakes stakes(Action action) const override;
  void refresh_by(Time time) override { state_.surveys.ask_by(time); }

  // No job is evicted for a link. Those that may cross it are at stake in the approval instead.
  [[nodiscard]] bool isolate() override { return true; }
  [[nodiscard]] bool clear() override { return true; }

  [[nodiscard]] phase::Repairing prepare_action() override;
  [[nodiscard]] std::string describe_action() const override;
  void send_action() override;
  [[nodiscard]] ActionResult watch_action() override;

  [[nodiscard]] bool is_disconnected() const override { return fault_.disabled; }
  void reconnect() override;
  [[nodiscard]] std::string prepare_test() override { return "A test was asked for"; }
  [[nodiscard]] ValidationResult start_validation(const std::string& why, std::string_view actor) override;
  [[nodiscard]] ValidationResult validate() override;
  // The port is enabled again by now, so it may be disabled once more.
  void validation_failed(const std::string&) override { std::erase(fault_.tried, Action::port_disable); }
  void validation_passed() override {}
  [[nodiscard]] bool take_up_next_fault() override { return false; }

  void release() override { case_.close(fault_.outcome); }

  void write_ticket(Ticket& ticket, bool again) override;
  void ticket_opened() override {}
  [[nodiscard]] std::optional<Clearance> tend_ticket(bool held) override;
  void ticket_done() override;

  [[nodiscard]] bool link_is_up() const;

 private:
  [[nodiscard]] bool sound_for_the_soak();
  [[nodiscard]] std::string doubt_about(Action action) const;
  void request(Effect effect) {
    out_.request(std::move(effect), only_observes(policy_, fault_) ? Access::read_only : Access::read_write);
  }

  const Fleet& fleet_;
  const Fabric& fabric_;
  LinkRepairState state_;
  const Policy& policy_;
  LinkCase& case_;
  LinkIncident& fault_;
  LinkView view_;
  const SurveyedJobs& jobs_;
  Outputs& out_;
  Time now_;
  mutable std::vector<Job> crossing_;  // what the last result of `stakes` refers to
};

}  // namespace gpumend
