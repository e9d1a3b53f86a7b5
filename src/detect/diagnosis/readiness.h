#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/health.h"

// Tells in advance whether a node could be validated after a repair.
namespace gpumend {

// Checks that ended the same way for the same reason. One missing program can be the reason for nine tests.
struct SharedCause {
  std::vector<std::string> names;
  std::string detail;
};

// Groups the results with this outcome, in the order in which each reason first appears.
[[nodiscard]] std::vector<SharedCause> group_by_cause(std::span<const CheckResult> results, CheckOutcome outcome);

// "the checks cpu, memory could not run (WHY)", once for each reason.
[[nodiscard]] std::vector<std::string> describe_unknown(std::span<const CheckResult> results);

// Whether a test put the node under load. With `of_gpus`, the test must have loaded its GPUs.
[[nodiscard]] bool was_loaded(std::span<const CheckResult> results, bool of_gpus);

// The GPUs that no test put under load. If the tests name the GPUs that they ran on, every GPU must be named. If none
// does and `required` is set, at least one test must cover GPUs.
[[nodiscard]] std::vector<std::string> untested_gpus(std::span<const KnownPart> known,
                                                     std::span<const CheckResult> results, bool required);

// Names the untested GPUs, and gives the usual cause.
[[nodiscard]] std::string describe_untested(const std::vector<std::string>& gpus);

// Says what would keep the node in validation after a repair, and how to fix it. It is empty if no problem is known.
[[nodiscard]] std::vector<std::string> validation_gaps(const HealthRecord& record);

}  // namespace gpumend
