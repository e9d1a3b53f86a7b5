#pragma once

#include "detect/diagnosis/sweep_judge.h"

// The sweeps of one test, cut down to what a person compares.
namespace gpumend {

struct TestResults {
  struct Group {
    std::uint64_t sweep = 0;
    std::uint64_t round = 0;
    std::vector<NodeName> nodes;
    CheckOutcome verdict = CheckOutcome::unknown;
    std::string why;
    std::optional<double> bus_gbytes;  // of its largest all-reduce
    std::vector<double> rails;
  };
  // The all-reduce of one size, in GB/s on the bus.
  struct Size {
    std::uint64_t bytes = 0;
    std::optional<double> usual;  // the median of the sweeps that passed
    std::optional<double> floor;
  };

  std::vector<Group> groups;
  std::vector<Size> sizes;
  // The profile that the floor is from. If it is empty, the floor is the usual value less the tolerance.
  std::string profile;
};

// Takes sweeps one at a time, since those of a large test do not all fit in memory.
class ResultGatherer {
 public:
  void add(const SweepRecord& sweep);
  [[nodiscard]] TestResults finish(const Standards& standards) &&;

 private:
  TestResults results_;
  std::map<std::uint64_t, std::vector<double>> passed_;  // by size
};

}  // namespace gpumend
