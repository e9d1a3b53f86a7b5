#pragma once

#include <chrono>
#include <span>

#include "base/time.h"
#include "bundle/files.h"

namespace gpumend {

// Says on standard error how far something has come, once it has taken a while. On a terminal that is one line, which
// is erased at the end. Elsewhere it is a line at each `in_a_log`, or nothing.
class StatusLine {
 public:
  explicit StatusLine(std::optional<Duration> in_a_log = std::nullopt);
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine();

  [[nodiscard]] bool wanted() const { return between_.has_value(); }
  [[nodiscard]] bool due() const { return wanted() && std::chrono::steady_clock::now() >= next_; }
  void show(const std::string& text);

 private:
  bool terminal_;
  bool shown_ = false;
  std::optional<Duration> between_;
  std::chrono::steady_clock::time_point next_;
};

// Shows how many bytes of the files have been read.
class Progress {
 public:
  explicit Progress(std::span<const InputFile> files);

  void advance(std::uint64_t bytes);

 private:
  StatusLine line_;
  std::uint64_t total_ = 0;  // 0 if it is not known
  std::uint64_t done_ = 0;
};

}  // namespace gpumend
