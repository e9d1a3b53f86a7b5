#pragma once

#include "engine/fleet/budgets.h"
#include "engine/fleet/holds.h"

// The one place where holds, breakers and budgets are checked, for every kind of target. The workflow obeys its answer,
// each write is checked against it again just before it goes out, and `gpumend why` prints it.
namespace gpumend {

// A reason to wait.
struct Blocker {
  enum class Kind : std::uint8_t { other, observe, hold, breaker, budget };

  std::string what;  // completes "it waits for ..."
  std::optional<Time> until;
  Kind kind = Kind::other;
};

// "the fault to settle, until 2026-03-10T14:03:11.000Z".
[[nodiscard]] std::string describe(const Blocker& blocker);

// What gpumend wants to do to a target.
enum class Intent : std::uint8_t {
  leave_service,  // count it as out of service
  cordon,
  plan,         // propose a repair, open a ticket or run a test
  act,          // evict jobs, or issue a disruptive action
  keep_acting,  // send such a write, which was allowed when it was decided on
  reconnect,    // enable a port that gpumend has disabled
  release,
  make_room,     // return a degraded node with its fault still open, to give its place to a faulty one
  sweep,         // run a test of the fabric on it
  share_repair,  // stop its jobs or turn it off, for the repair of a neighbour on its host
  share_ticket,  // leave it idle and cordoned, while a technician works on its host for a neighbour
  take_guest,    // migrate a node to this spare
};

// What an intent would disturb.
struct Footprint {
  std::span<const Domain* const> domains;   // of the nodes that are disturbed
  const NodeName* node = nullptr;           // if the target is a node
  std::span<const std::string> devices;     // the scopes of what is disturbed and is in no domain, such as a switch
  std::span<const PolicyInForce> policies;  // the strictest of them decides
  std::string_view signature;               // of the fault, if there is one

  // A person has allowed this intent to pass windows, breakers, budgets and delays. It never passes a pause.
  bool overridden = false;
  bool release_requested = false;  // a person has asked for its return, which goes on even in the mode observe
  bool faulty = false;             // it should get no new jobs, even during a maintenance window
  bool counted = false;            // it already has its place among the concurrent repairs
  std::size_t out_on_host = 0;     // nodes that are out for the same host's repair, and so do not count against it
  bool ignores_breakers = false;   // it may be the very cause of the burst that opened them
  bool held_by_mute = false;       // a mute holds even its planning back, since no mute has dismissed its fault
};

// What `blocker` asks of a target. A target only describes itself, and checks no hold, breaker or budget.
class TargetView {
 public:
  TargetView() = default;
  TargetView(const TargetView&) = delete;
  TargetView& operator=(const TargetView&) = delete;
  virtual ~TargetView() = default;

  // It is valid for as long as this view.
  [[nodiscard]] virtual Footprint footprint(Intent intent) const = 0;
  // A reason of the target's own that not even an override passes, such as a technician at work.
  [[nodiscard]] virtual std::optional<Blocker> veto(Intent intent) const = 0;
  // A reason of the target's own that an override passes, such as a cooldown.
  [[nodiscard]] virtual std::optional<Blocker> delay(Intent intent) const = 0;
};

// The fleet's state that `blocker` reads.
struct Safeguards {
  const Holds& holds;
  const Budgets& budgets;
  const Breakers& breakers;
  const Policy& fleet_policy;
  bool domains_known = true;  // false until the scheduler has given the failure domains that it is to give
  Time now;
};

// The first reason why the intent must wait, or none.
[[nodiscard]] std::optional<Blocker> blocker(Intent intent, const TargetView& target, const Safeguards& safeguards);

// The same for what has no reasons of its own to wait, such as a node that has not enrolled.
[[nodiscard]] std::optional<Blocker> blocker(Intent intent, const Footprint& footprint, const Safeguards& safeguards);

// The suspension of this kind that covers the footprint at `time`, or null.
[[nodiscard]] const Suspension* suspension_over(const Footprint& footprint, SuspensionKind kind, const Holds& holds,
                                                Time time);

}  // namespace gpumend
