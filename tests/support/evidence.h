#pragma once

#include "detect/diagnosis/assessment.h"
#include "support/support.h"

namespace gpumend {

using testing::Contains;
using testing::UnorderedElementsAre;

Assessment assessed(const std::vector<TextFile>& files, std::string_view profile = "");
Assessment assessed(const std::string& text, std::string_view profile = "");

// "signature: part" for each diagnosis; without any, the verdict.
std::vector<std::string> found(const Assessment& assessment);
std::vector<std::string> oddities(const Assessment& assessment);
std::string notes(const Assessment& assessment);

// From tests/samples or tests/cases.
std::string sample(const std::string& name);
std::vector<TextFile> all_samples();

// Every `from` must be there to replace.
std::string with(std::string text, const std::string& from, const std::string& to, bool first_only = false);

}  // namespace gpumend
