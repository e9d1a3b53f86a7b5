#include "drivers/fabric/sweep_output.h"

#include <algorithm>

#include "codec/fabric_fields.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {
namespace {

constexpr std::size_t max_payloads = 256;
constexpr std::size_t max_rails = 64;

// A library may print its own lines around the report.
Result<SweepResult> read_own(std::string_view text) {
  text = text.substr(text.find("{\"gpumend_sweep\""));
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    at += quoted && c == '\\' ? 1 : 0;
    quoted = quoted != (c == '"');
    depth += quoted ? 0 : static_cast<int>(c == '{') - static_cast<int>(c == '}');
    if (depth == 0) return codec::decode<SweepResult>(text.substr(0, at + 1), codec::Trust::peer);
  }
  return fail("its report is cut off");
}

// A launcher gives the reason first, and ends with advice or a count of the dead.
std::string ending_of(const Completion& job) {
  const std::vector<std::string_view> lines = split(trim(job.errors), '\n');
  if (lines.size() < 2) return job.describe();
  return fmt::format("{} (and first said '{}')", job.describe(), printable(lines.front(), 300));
}

Result<SweepResult> read_nccl_tests(std::string_view text) {
  const std::vector<Sweep> sweeps = read_nccl_tests_runs(text);
  if (sweeps.size() != 1 || !sweeps.front().average) return fail("it printed no report, or not one whole run");
  const Sweep& sweep = sweeps.front();
  SweepResult result{.outcome = sweep.wrong ? SweepOutcome::wrong_results : SweepOutcome::measured,
                     .detail = sweep.wrong ? "wrong values: " + sweep.wrong->text : "",
                     .library = "nccl-tests",
                     .model = sweep.model,
                     .ranks = sweep.ranks};
  // It does not name its collective. Only an all-reduce has no less on the bus than it reduces.
  const bool reduces = std::ranges::all_of(sweep.rows, [](const Sweep::Row& row) { return row.bus >= row.algorithm; });
  const Collective other = contains(text, "alltoall") ? Collective::all_to_all : Collective::all_gather;
  for (const Sweep::Row& row : sweep.rows) {
    result.payloads.push_back({reduces ? Collective::all_reduce : other, static_cast<std::uint64_t>(row.bytes),
                               row.microseconds, 0, row.algorithm, row.bus});
  }
  return result;
}

}  // namespace

SweepResult read_sweep(const Completion& job, std::uint64_t ranks) {
  // The ranks that outlive a killed one see a network error.
  const bool ended =
      contains(job.errors, "*** STEP") || contains(job.errors, "*** JOB") || contains(job.errors, "Job step aborted");
  if (!job.exit_code || ended) return {.detail = "its job " + job.describe()};
  const bool own = contains(job.output, "{\"gpumend_sweep\"");
  auto result = own ? read_own(job.output) : read_nccl_tests(job.output);
  if (!result) return {.detail = fmt::format("{}; its job {}", result.error().message, ending_of(job))};
  if (result->outcome == SweepOutcome::no_result) return {.detail = result->detail};
  // nccl-tests may run several GPUs in each process.
  if (own ? result->ranks != ranks : result->ranks == 0 || result->ranks % ranks != 0)
    return {.detail = fmt::format("it ran on {} ranks and not {}; check srun's --mpi", result->ranks, ranks)};
  const auto sane = [](const auto& each) { return each.bus_gbytes >= 0; };
  if (result->payloads.size() > max_payloads || result->rails.size() > max_rails ||
      !std::ranges::all_of(result->rails, sane) || !std::ranges::all_of(result->payloads, sane) ||
      (result->outcome == SweepOutcome::measured && result->payloads.empty()))
    return {.detail = "its report makes no sense"};
  return std::move(*result);
}

}  // namespace gpumend
