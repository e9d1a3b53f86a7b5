#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "model/topology.h"

namespace gpumend {

// Turns the switches that Slurm declares into links, for topology.conf and topology.yaml. A block is taken for a
// switch.
class SlurmSwitches {
 public:
  // `children` and `nodes` are host lists, and may be empty. A switch that has children gets no nodes of its own.
  [[nodiscard]] Result<> add(const std::string& name, std::string_view children, std::string_view nodes);
  // Returns what was added since the last call. The limits on size hold for all calls together.
  [[nodiscard]] Result<Survey> take_survey();

 private:
  std::vector<Link> links_;
  std::set<std::string> names_;
  std::size_t link_count_ = 0;
  std::size_t bytes_of_names_ = 0;
};

}  // namespace gpumend
