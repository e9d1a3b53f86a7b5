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

// A file that holds nothing known is passed over if it only lay in a folder. If `job_explained`, one that was named is
// passed over too, since it may be the log of a rank that had nothing to say.
[[nodiscard]] InputProblems find_input_problems(std::span<const Findings> inputs, bool job_explained);

}  // namespace gpumend
