#include "cli/progress.h"

#include <unistd.h>

#include <filesystem>

#include "model/time.h"

namespace gpumend {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

Progress::Progress(std::span<const InputFile> files)
    : wanted_(::isatty(STDERR_FILENO) == 1), next_(std::chrono::steady_clock::now() + 500ms) {
  for (const InputFile& file : wanted_ ? files : files.first(0)) {
    std::error_code error;
    const auto size = std::filesystem::file_size(file.path, error);
    total_ = error ? 0 : total_ + size;
    if (error) break;
  }
}

Progress::~Progress() {
  if (shown_) std::fputs(erase_line, stderr);
}

void Progress::advance(std::uint64_t bytes) {
  done_ += bytes;
  if (!wanted_ || std::chrono::steady_clock::now() < next_) return;
  next_ = std::chrono::steady_clock::now() + 200ms;
  shown_ = true;
  fmt::print(
      stderr, "{}Read {} MB{}", erase_line, done_ / 1'000'000,
      total_ < done_ || total_ == 0 ? "" : fmt::format(" of {} ({}%)", total_ / 1'000'000, done_ * 100 / total_));
}

}  // namespace gpumend
