#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/health.h"

// Whether a node could be validated, if it had to be.
namespace gpumend {

// Checks that ended the same way for the same reason. One missing program can be the reason for nine tests.
struct SharedCause {
  std::vector<std::string> names;
  std::string detail;
};

// Of the results with this outcome, in the order in which each reason first appears.
[[nodiscard]] std::vector<SharedCause> group_by_cause(std::span<const CheckResult> results, CheckOutcome outcome);

// "the checks cpu, memory could not run (WHY)", once for each reason.
[[nodiscard]] std::vector<std::string> describe_unknown(std::span<const CheckResult> results);

// Whether a test loaded the node; with `of_gpus`, its GPUs.
[[nodiscard]] bool was_loaded(std::span<const CheckResult> results, bool of_gpus);

// The GPUs that no test loaded. Tests that name their GPUs must name them all. Where none does, `required` asks for
// one that covers GPUs.
[[nodiscard]] std::vector<std::string> untested_gpus(std::span<const KnownPart> known,
                                                     std::span<const CheckResult> results, bool required);

// Names them, with the usual cause.
[[nodiscard]] std::string describe_untested(const std::vector<std::string>& gpus);

// What would keep the node in validation after a repair, and how to fix it. Empty if nothing is known to.
[[nodiscard]] std::vector<std::string> validation_gaps(const HealthRecord& record);

}  // namespace gpumend
