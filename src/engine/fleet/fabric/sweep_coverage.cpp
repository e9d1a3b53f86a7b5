#include "engine/fleet/fabric/sweep_coverage.h"

#include "base/time_shift.h"

namespace gpumend {

SweepCoverage::SweepCoverage(std::span<const Coverage> stored) {
  for (const Coverage& each : stored) by_name_.emplace(each.name, each);
}

const Coverage* SweepCoverage::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &found->second;
}

bool SweepCoverage::passed_since(const std::string& name, Time time) const {
  const Coverage* last = find(name);
  return last != nullptr && last->passed && last->tested >= time;
}

Coverage SweepCoverage::note(const std::string& name, Time tested, bool passed) {
  return by_name_[name] = {name, tested, passed};
}

std::vector<Coverage> SweepCoverage::shift_times(Duration by) {
  std::vector<Coverage> all;
  for (auto& [name, coverage] : by_name_) {
    shift(by, coverage.tested);
    all.push_back(coverage);
  }
  return all;
}

}  // namespace gpumend
