#pragma once

#include <deque>

#include "detect/evidence/recorder.h"

namespace gpumend {

[[nodiscard]] std::vector<std::string_view> step_keywords();

// Reads the line that a training loop prints for each step: its time and its loss.
class StepReader {
 public:
  struct Seen {
    bool step = false;
    std::string_view signature;  // if the loss is NaN, or a spike
  };

  explicit StepReader(JobLog& job) : job_(&job) {}

  [[nodiscard]] static bool concerns(std::string_view text);
  Seen read(const Line& line, std::optional<unsigned> rank);

  // The steps of the first rank that printed any.
  [[nodiscard]] std::uint64_t count() const { return count_; }

 private:
  bool read_time(const Line& line, std::optional<unsigned> rank);

  JobLog* job_;
  std::optional<unsigned> counted_rank_;
  std::uint64_t count_ = 0;
  std::deque<double> losses_;
};

}  // namespace gpumend
