#pragma once

#include "engine/node/node_action.h"
#include "engine/node/node_drain.h"
#include "engine/node/node_release.h"
#include "engine/node/node_tickets.h"
#include "engine/node/node_validation.h"
#include "engine/repair/target.h"

namespace gpumend {

// A node as the repair workflow sees it. Each phase's work is done by the part that is named after it.
class NodeTarget final : NodePart, public RepairTarget {
 public:
  struct Parts {
    NodeCase& incident;
    FaultTracker& faults;
    Attempts& attempts;
    RequestList& requests;
    Learning& learning;
    NodeDrain& drain;
    NodeAction& action;
    NodeValidation& validation;
    NodeRelease& release;
    NodeTickets& tickets;
  };

  NodeTarget(const NodePart& node, Node& whole, const Parts& parts)
      : NodePart(node),
        view_(fleet_, node_, now_),
        scheduler_(whole.live.scheduler),
        signals_(whole.record.signals),
        parts_(parts) {}

  [[nodiscard]] const TargetView& view() const override { return view_; }
  [[nodiscard]] std::string_view noun() const override { return "node"; }

  [[nodiscard]] Action next_rung() override;
  [[nodiscard]] std::string reason_to_validate() const override;
  [[nodiscard]] std::string reason_to_drop(Action action) override;
  [[nodiscard]] Repair draft_repair() const override;
  [[nodiscard]] std::string describe_choice(Action action) const override;
  [[nodiscard]] bool knows_the_stakes() const override;
  [[nodiscard]] Stakes stakes(Action action) const override;
  void refresh_by(Time time) override { scheduler_.read_by(time); }

  [[nodiscard]] bool isolate() override { return parts_.drain.wait_for_jobs(); }
  [[nodiscard]] bool clear() override { return parts_.drain.clear(); }

  [[nodiscard]] phase::Repairing prepare_action() override { return parts_.action.prepare(); }
  [[nodiscard]] std::string describe_action() const override { return std::string(name_of(open_repair().action)); }
  void send_action() override { parts_.action.send(); }
  [[nodiscard]] ActionResult watch_action() override { return parts_.action.watch(); }

  [[nodiscard]] std::string prepare_test() override;
  [[nodiscard]] ValidationResult start_validation(const std::string& why, std::string_view actor) override {
    return parts_.validation.start(why, actor);
  }
  [[nodiscard]] ValidationResult validate() override;
  void validation_failed(const std::string& why) override { parts_.incident.fail_test_run(why); }
  void validation_passed() override;
  [[nodiscard]] bool take_up_next_fault() override;

  void release() override { parts_.release.lift_cordon(); }

  void write_ticket(Ticket& ticket, bool again) override { parts_.tickets.write(ticket, again); }
  void ticket_opened() override { parts_.learning.note_ticket_opened(); }
  [[nodiscard]] std::optional<Clearance> tend_ticket(bool held) override { return parts_.tickets.tend(held); }
  void ticket_done() override;

 private:
  NodeView view_;
  SchedulerExchange& scheduler_;
  SignalSet& signals_;
  Parts parts_;
};

}  // namespace gpumend
