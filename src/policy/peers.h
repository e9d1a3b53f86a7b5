#pragma once

#include <deque>
#include <map>
#include <string>
#include <tuple>

#include "model/views.h"

namespace gpumend {

// The latest speeds of like parts across the fleet. It keeps a bounded sample of each kind, so that judging one node
// costs the same in any fleet.
class Peers {
 public:
  void record(const NodeName& node, const std::string& suite, const Speed& speed);

  // Says why the speed is too low compared with other nodes, or returns an empty string. It must be an outlier by the
  // median and the median absolute deviation, and low enough to matter.
  [[nodiscard]] std::string shortfall(const NodeName& node, const std::string& suite, const Speed& speed) const;

  [[nodiscard]] std::vector<Comparison> compare(const HealthRecord& health) const;

 private:
  [[nodiscard]] std::vector<double> of_others(const NodeName& node, const std::string& suite, const Speed& speed) const;

  struct Entry {
    NodeName node;
    std::string part;
    double value = 0;
  };

  std::map<std::tuple<std::string, std::string, std::string>, std::deque<Entry>> samples_;
};

// Says why the speed is too low compared with the part's own first results, or returns an empty string.
[[nodiscard]] std::string decline(const SpeedRecord& past, const Speed& speed);

void remember(SpeedRecord& past, double value, bool passed);

}  // namespace gpumend
