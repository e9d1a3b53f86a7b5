#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "detect/diagnosis/assessment.h"

// Formats an assessment for each kind of reader.
namespace gpumend {

// For a terminal: the cause, the part, the next step, and then a few of the lines.
[[nodiscard]] std::string assessment_text(const Catalog& catalog, const Assessment& assessment);

// As docs/diagnosing.md describes it.
[[nodiscard]] nlohmann::ordered_json assessment_json(const Catalog& catalog, const Assessment& assessment);

constexpr std::string_view vendor_report_title = "Hardware report from gpumend";

// For a vendor: the hardware's faults with all their lines, and without what names a site or its users.
[[nodiscard]] std::string vendor_report(const Catalog& catalog, const Assessment& assessment);

// "GPU 0000:5d:00.0 on n1, serial ...".
[[nodiscard]] std::string identify(const Diagnosis& diagnosis);

// "dmesg.txt:3 (5 times)".
[[nodiscard]] std::string place_of(const Signal& signal);

}  // namespace gpumend
