#pragma once

#include <span>

#include "engine/engine.h"

// The way in for what agents and users say: whether it is taken, and how much of it is stored.
namespace gpumend {

// What became of a report that the engine did not refuse. Unless it was taken, its agent must keep what it said.
enum class Reception : std::uint8_t {
  taken,
  not_believed,  // engine/clones.h
  forgotten,     // the agent must first repeat batches that were once acknowledged, as after a restore
};
// `node` is the record after the step.
[[nodiscard]] Reception reception_of(const NodeRecord& node, const std::string& boot,
                                     std::span<const LogMark> acknowledged);

// ---- Internal to the engine. Each must be the first to add to its step.
[[nodiscard]] bool has_forgotten(const NodeRecord& node, std::span<const LogMark> acknowledged);
[[nodiscard]] tl::expected<void, Refusal> take_report(Fleet& fleet, Step& step, const event::Report& event, Time now);
[[nodiscard]] tl::expected<void, Refusal> take_enrolment(Fleet& fleet, Step& step, const event::Enrol& event, Time now);
void take_refused_enrolment(Fleet& fleet, Step& step, const event::EnrolmentRefused& event, Time now);
[[nodiscard]] tl::expected<void, Refusal> take_submission(Fleet& fleet, Step& step, const event::Submitted& event,
                                                          Time now);

}  // namespace gpumend
