#pragma once

#include <span>

#include "engine/engine.h"
#include "engine/fleet/outputs.h"

// Agents' reports and users' evidence enter here. This decides whether each is taken, and how much of it is stored.
namespace gpumend {

// What became of a report that the engine did not refuse. Unless it was taken, its agent must keep what it said.
enum class Reception : std::uint8_t {
  taken,
  not_believed,  // engine/node/clones.h has the rules
  forgotten,     // the agent must first repeat batches that were once acknowledged, as after a restore
};
// `node` is the record after the step.
[[nodiscard]] Reception reception_of(const NodeRecord& node, const std::string& boot,
                                     std::span<const LogMark> acknowledged);

// ---- Internal to the engine. Each must be the first to add to its step.
[[nodiscard]] bool has_forgotten(const NodeRecord& node, std::span<const LogMark> acknowledged);
[[nodiscard]] Reply take_report(Fleet& fleet, Outputs& out, const event::Report& event);
[[nodiscard]] Reply take_enrolment(Fleet& fleet, Outputs& out, const event::Enrol& event);
void take_refused_enrolment(Fleet& fleet, Outputs& out, const event::EnrolmentRefused& event);
[[nodiscard]] Reply take_submission(Fleet& fleet, Outputs& out, const event::Submitted& event);

}  // namespace gpumend
