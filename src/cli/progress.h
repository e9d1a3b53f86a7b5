#pragma once

#include <chrono>
#include <span>

#include "bundle/files.h"

namespace gpumend {

// One line on standard error, if that is a terminal and the reading takes a while. It is erased at the end.
class Progress {
 public:
  explicit Progress(std::span<const InputFile> files);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance(std::uint64_t bytes);

 private:
  bool wanted_;
  bool shown_ = false;
  std::uint64_t total_ = 0;  // 0 if it is not known
  std::uint64_t done_ = 0;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace gpumend
