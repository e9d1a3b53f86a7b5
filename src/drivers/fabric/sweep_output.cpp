#include "drivers/fabric/sweep_output.h"

#include "base/text.h"
#include "detect/evidence/tools/sweeps.h"

namespace gpumend {
namespace {

// A launcher gives the reason first, and ends with advice or a count of the dead.
std::string ending_of(const Completion& job) {
  const std::vector<std::string_view> lines = split(trim(job.errors), '\n');
  if (lines.size() < 2) return job.describe();
  return fmt::format("{} (and first said '{}')", job.describe(), printable(lines.front(), 300));
}

}  // namespace

SweepResult read_sweep(const Completion& job, std::uint64_t ranks) {
  // The ranks that outlive a killed one see a network error.
  const bool ended =
      contains(job.errors, "*** STEP") || contains(job.errors, "*** JOB") || contains(job.errors, "Job step aborted");
  if (!job.exit_code || ended) return {.detail = "its job " + job.describe()};
  auto result = read_one_sweep(job.output);
  if (!result) return {.detail = fmt::format("{}; its job {}", result.error().message, ending_of(job))};
  if (result->outcome == SweepOutcome::no_result) return {.detail = result->detail};
  // nccl-tests may run several GPUs in each process.
  const bool of_probe = result->library != "nccl-tests";
  if (of_probe ? result->ranks != ranks : result->ranks == 0 || result->ranks % ranks != 0)
    return {.detail = fmt::format("it ran on {} ranks and not {}; check srun's --mpi", result->ranks, ranks)};
  return std::move(*result);
}

}  // namespace gpumend
