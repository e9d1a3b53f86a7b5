#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/action.h"
#include "model/node_name.h"
#include "model/signal.h"
#include "model/stage.h"

// The phases of the repair workflow, and the moves between them. Nodes and links go through the same phases. Each phase
// holds only the data that it needs, so nothing from one phase can be mistaken for the state of the next.
namespace gpumend {

// How far the fabric has come in testing a node, after the node's own checks have passed.
enum class FabricValidation : std::uint8_t {
  none,
  survey,   // a fresh survey must show that the node's links are sound
  reserve,  // the scheduler runs no job on a cordoned node, so the node is first reserved for sweeps
  lift,     // then its cordon is lifted
  sweep,
};
constexpr auto names_of(FabricValidation) { return words("none", "survey", "reserve", "lift", "sweep"); }

namespace phase {

// The target is in service. A fault that may be old or untrue is being checked, or a person is asked about it.
struct Confirming {
  std::optional<std::uint64_t> task;  // set while the agent's checks are awaited
  bool operator==(const Confirming&) const = default;
};

// The target is in service, and is not yet allowed to leave.
struct Queued {
  bool operator==(const Queued&) const = default;
};

// The next repair is chosen as soon as there are fresh facts. A node is cordoned first.
struct Planning {
  bool operator==(const Planning&) const = default;
};

// A breaker or a person's order holds the target, so no repair is proposed.
struct Held {
  bool operator==(const Held&) const = default;
};

struct AwaitingApproval {
  bool operator==(const AwaitingApproval&) const = default;
};

// The repair has its authority. It waits for jobs to leave, and for its turn.
struct Draining {
  bool operator==(const Draining&) const = default;
};

// The action has been issued. It is never issued again.
struct Repairing {
  Time deadline;
  std::optional<ActionOutcome> outcome;  // the executor's answer, once it has given one
  std::string detail;
  std::vector<Signal> set_aside;  // the fault's signals, which are put back if the action fails
  std::optional<NodeName> spare;  // for a migration
  bool by_agent = false;
  bool switches_power = false;  // the executor turns the machine off and on
  bool old_system = false;      // the node has come back with the operating system that it had before
  bool operator==(const Repairing&) const = default;
};

struct Validating {
  bool action_done = false;  // the executor of the action that is being judged reported success
  bool requested = false;    // a person asked for it, because they hold the fault to be a false alarm
  bool needs_proof = false;  // nothing has restarted the node since the fault, so a quiet log proves nothing
  bool awaits_idle = false;  // the agent gets its task once the scheduler has shown whether the node is idle
  bool under_load = false;
  std::optional<std::uint64_t> task;  // set while the agent's checks are awaited
  std::uint64_t step = 0;             // the furthest test that the agent has begun
  std::string obstacle;               // why the checks cannot give a result
  std::optional<Time> retry_at;       // when checks that could not run are tried again
  std::optional<Time> soak_until;     // set once the checks have passed
  bool load_tested = false;           // by the agent's tests, and on the GPUs if the fault needs that
  bool job_passed = false;            // the scheduler's validation job
  FabricValidation fabric = FabricValidation::none;
  Time fabric_since;
  bool operator==(const Validating&) const = default;
};

// gpumend undoes what it did to take the target out of service.
struct Releasing {
  Validating validation;    // as far as it came
  bool forced = false;      // a person released the target without validation
  bool makes_room = false;  // the node gives its place to a faulty one, and then waits for its turn again
  bool operator==(const Releasing&) const = default;
};

// A person rejected the repair.
struct Rejected {
  bool operator==(const Rejected&) const = default;
};

struct Ticketed {
  bool operator==(const Ticketed&) const = default;
};

// The target stays out until a person says otherwise.
struct Retired {
  bool operator==(const Retired&) const = default;
};

}  // namespace phase

// In the order of `Stage`, which names them.
using Phase = std::variant<phase::Confirming, phase::Queued, phase::Planning, phase::Held, phase::AwaitingApproval,
                           phase::Draining, phase::Repairing, phase::Validating, phase::Releasing, phase::Rejected,
                           phase::Ticketed, phase::Retired>;
static_assert(std::variant_size_v<Phase> == names_of(Stage{}).size());

[[nodiscard]] constexpr Stage stage_of(const Phase& phase) { return static_cast<Stage>(phase.index()); }

// The phase of that name, with none of its data filled in.
[[nodiscard]] Phase phase_named(Stage stage);

struct Move {
  Stage from = Stage::queued;
  Stage to = Stage::queued;
  auto operator<=>(const Move&) const = default;
};

// Every move that an incident may make. A move from a phase to itself starts the phase's deadline again.
// docs/architecture.md has the same table, with the reason for each move.
inline constexpr auto allowed_moves = [] {
  using enum Stage;
  // clang-format off
  return std::to_array<Move>({
      {confirming, queued},
      {queued, queued}, {queued, planning},
      {planning, queued}, {planning, planning}, {planning, held}, {planning, awaiting_approval}, {planning, draining},
          {planning, validating}, {planning, releasing}, {planning, rejected}, {planning, ticketed}, {planning, retired},
      {held, planning}, {held, awaiting_approval}, {held, draining}, {held, validating}, {held, releasing},
          {held, ticketed}, {held, retired},
      {awaiting_approval, planning}, {awaiting_approval, held}, {awaiting_approval, awaiting_approval},
          {awaiting_approval, draining}, {awaiting_approval, validating}, {awaiting_approval, releasing},
          {awaiting_approval, rejected}, {awaiting_approval, retired},
      {draining, planning}, {draining, held}, {draining, awaiting_approval}, {draining, repairing},
          {draining, validating}, {draining, releasing}, {draining, rejected}, {draining, retired},
      {repairing, planning}, {repairing, validating},
      {validating, planning}, {validating, validating}, {validating, releasing}, {validating, retired},
      {releasing, planning}, {releasing, validating}, {releasing, releasing}, {releasing, retired},
      {rejected, planning}, {rejected, validating}, {rejected, releasing}, {rejected, ticketed}, {rejected, retired},
      {ticketed, planning}, {ticketed, validating}, {ticketed, releasing}, {ticketed, ticketed}, {ticketed, retired},
      {retired, planning},
  });
  // clang-format on
}();

[[nodiscard]] constexpr bool is_allowed(Move move) { return std::ranges::count(allowed_moves, move) > 0; }

}  // namespace gpumend
