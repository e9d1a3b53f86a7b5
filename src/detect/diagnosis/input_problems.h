#pragma once

#include <span>
#include <string>
#include <vector>

#include "detect/evidence/findings.h"

namespace gpumend {

// What could not be read or understood, which decides whether the answer may be "healthy".
struct InputProblems {
  bool all_understood = false;
  std::vector<std::string> notes;
};

// A file with nothing known in it is no problem if it was only found in a folder. If `job_explained`, the same holds
// for a file that the user named, since it may be the log of a rank that printed nothing of interest.
[[nodiscard]] InputProblems find_input_problems(std::span<const Findings> inputs, bool job_explained);

}  // namespace gpumend
