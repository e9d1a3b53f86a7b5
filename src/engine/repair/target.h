#pragma once

#include "engine/fleet/blockers.h"
#include "policy/authority.h"

namespace gpumend {

// How a validation stands.
struct ValidationResult {
  enum class Kind : std::uint8_t {
    pending,
    passed,
    failed,
    interrupted,  // by another fault; the target has already ended the repair
  };
  Kind kind = Kind::pending;
  std::string why;

  [[nodiscard]] static ValidationResult passed(std::string how) { return {Kind::passed, std::move(how)}; }
  [[nodiscard]] static ValidationResult failed(std::string reason) { return {Kind::failed, std::move(reason)}; }
  [[nodiscard]] bool pending() const { return kind == Kind::pending; }
  [[nodiscard]] bool has_passed() const { return kind == Kind::passed; }
};

// How an action that was issued stands.
struct ActionResult {
  enum class Kind : std::uint8_t {
    pending,
    ran,         // so validation follows
    contained,   // it did what it was for, but cures nothing, so the next rung follows
    failed,      // so the next rung follows
    not_issued,  // it teaches nothing
  };
  Kind kind = Kind::pending;
  std::string why;
  bool propose_again = false;  // for one that was not issued, and that the ladder would not choose again
};

// What a person or the policy is asked to accept.
struct Stakes {
  Proposal proposal;
  std::vector<PolicyInForce> policies;
  bool takes_new_jobs = false;  // so more can come to be at stake after an approval
};

// Whether the target is ready for a technician.
struct Clearance {
  bool free_to_touch = false;
  bool can_evict = false;  // it has work that an eviction would remove
};

// A thing that gpumend repairs: a node or a link. It knows how to isolate, repair, test and return itself. It knows
// nothing of approvals, holds, budgets or breakers, and the workflow decides when each of these is called.
class RepairTarget {
 public:
  RepairTarget() = default;
  RepairTarget(const RepairTarget&) = delete;
  RepairTarget& operator=(const RepairTarget&) = delete;
  virtual ~RepairTarget() = default;

  [[nodiscard]] virtual const TargetView& view() const = 0;
  // What messages call it, such as "node".
  [[nodiscard]] virtual std::string_view noun() const = 0;

  // ---- Planning
  [[nodiscard]] virtual Action next_rung() = 0;
  // Why its fault may be over without a repair, or empty.
  [[nodiscard]] virtual std::string reason_to_validate() const = 0;
  // Why a repair with this action, which has not been issued, no longer makes sense. Empty if it still does.
  [[nodiscard]] virtual std::string reason_to_drop(Action action) = 0;
  // A new repair with the members that describe the target and its fault.
  [[nodiscard]] virtual Repair draft_repair() const = 0;
  // Completes "Repair 12: ...".
  [[nodiscard]] virtual std::string describe_choice(Action action) const = 0;
  // Whether the latest facts cover everything that its repair would disturb.
  [[nodiscard]] virtual bool knows_the_stakes() const = 0;
  // The result is valid until the target is next changed.
  [[nodiscard]] virtual Stakes stakes(Action action) const = 0;
  // Asks for fresh facts no later than this.
  virtual void refresh_by(Time time) = 0;

  // ---- Draining
  // Keeps new work away, and gives running work its time. Returns whether that time is over.
  [[nodiscard]] virtual bool isolate() = 0;
  // Removes the work that is left, and saves evidence. Returns whether the action can go out.
  [[nodiscard]] virtual bool clear() = 0;

  // ---- Repairing
  // Records that the repair is being issued. `send_action` follows once the incident is in the phase that this returns.
  [[nodiscard]] virtual phase::Repairing prepare_action() = 0;
  // Completes "Issuing ...".
  [[nodiscard]] virtual std::string describe_action() const = 0;
  virtual void send_action() = 0;
  [[nodiscard]] virtual ActionResult watch_action() = 0;

  // ---- Validating
  // Whether an action has cut it off, as a disabled port is. It is then connected again before it is tested or
  // released.
  [[nodiscard]] virtual bool is_disconnected() const { return false; }
  virtual void reconnect() {}
  // For a repair whose action is `validate`. Returns why the validation begins.
  [[nodiscard]] virtual std::string prepare_test() = 0;
  [[nodiscard]] virtual ValidationResult start_validation(const std::string& why, std::string_view actor) = 0;
  [[nodiscard]] virtual ValidationResult validate() = 0;
  virtual void validation_failed(const std::string& why) = 0;
  // The repair has been concluded, and the ticket has yet to be judged.
  virtual void validation_passed() = 0;
  // Makes another open fault the incident's. Returns whether there was one.
  [[nodiscard]] virtual bool take_up_next_fault() = 0;

  // ---- Releasing
  // Undoes what gpumend did to isolate it, and closes the incident once that is done.
  virtual void release() = 0;

  // ---- Ticketed
  // Fills in what a technician needs to know. `again` is true for a ticket that is being reopened.
  virtual void write_ticket(Ticket& ticket, bool again) = 0;
  virtual void ticket_opened() = 0;
  // Keeps the open ticket true. While it is `held`, it disturbs nothing more. None if there is nothing to clear.
  [[nodiscard]] virtual std::optional<Clearance> tend_ticket(bool held) = 0;
  virtual void ticket_done() = 0;
};

}  // namespace gpumend
