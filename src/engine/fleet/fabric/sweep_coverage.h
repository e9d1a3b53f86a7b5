#pragma once

#include <map>
#include <span>

#include "model/fabric.h"

namespace gpumend {

// The names under which coverage is kept.
[[nodiscard]] inline std::string node_coverage(const NodeName& node) { return "node:" + node.str(); }
[[nodiscard]] inline std::string uplink_coverage(const std::string& name) { return "uplinks:" + name; }

// When sweeps last tested each node and each switch's uplinks, and whether they passed.
class SweepCoverage {
 public:
  explicit SweepCoverage(std::span<const Coverage> stored = {});

  // Null for what no sweep has tested.
  [[nodiscard]] const Coverage* find(const std::string& name) const;
  [[nodiscard]] bool passed_since(const std::string& name, Time time) const;

  // Both return what is to be stored.
  [[nodiscard]] Coverage note(const std::string& name, Time tested, bool passed);
  [[nodiscard]] std::vector<Coverage> shift_times(Duration by);

 private:
  std::map<std::string, Coverage> by_name_;
};

}  // namespace gpumend
