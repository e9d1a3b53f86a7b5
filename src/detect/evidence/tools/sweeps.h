#pragma once

#include <string_view>
#include <vector>

#include "detect/evidence/findings.h"
#include "detect/evidence/tree.h"

// The readers of sweeps. `gpumend diagnose` and the controller both use these.
namespace gpumend {

// Reads the report of `gpumend-probe sweep --json`. One that makes no sense has the outcome `no_result`.
[[nodiscard]] Sweep read_probe_sweep(Tree::Value report);

// Reads every run in the output of nccl-tests.
[[nodiscard]] std::vector<Sweep> read_nccl_tests_runs(std::string_view text);

// Reads the output of a job that ran one sweep, with either program. Fails unless it holds one whole report.
[[nodiscard]] Result<SweepResult> read_one_sweep(std::string_view output);

}  // namespace gpumend
