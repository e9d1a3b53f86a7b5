#include "controller/doctor/validation_check.h"

#include "base/text.h"
#include "detect/diagnosis/readiness.h"

namespace gpumend {

std::vector<DoctorCheck> check_validation(const std::vector<PackedHealth>& records) {
  constexpr std::size_t nodes_named = 5;
  std::vector<DoctorCheck> checks;
  std::map<std::string, std::vector<std::string>> gaps;  // each cause, with the nodes that have it
  std::vector<std::string> not_load_tested;
  std::size_t ready = 0;
  for (const PackedHealth& packed : records) {
    const HealthRecord record = packed.unpack();
    if (record.checks.empty()) continue;
    const std::vector<std::string> own = validation_gaps(record);
    for (const std::string& gap : own) gaps[gap].push_back(record.node.str());
    if (own.empty() && record.testable_since) ++ready;
    if (own.empty() && !record.testable_since) not_load_tested.push_back(record.node.str());
  }
  checks.reserve(checks.size() + gaps.size());
  for (const auto& [gap, nodes] : gaps)
    checks.push_back(
        {"validation", fail("{} could not be validated after a repair, because {}", some_of(nodes, nodes_named), gap)});
  if (!not_load_tested.empty())
    checks.push_back({"validation", some_of(not_load_tested, nodes_named) +
                                        " would return not load-tested, because of 'probe: none'"});
  if (ready > 0) checks.push_back({"validation", counted(ready, "node") + " can be tested after a repair"});
  return checks;
}

}  // namespace gpumend
