#include "cli/progress.h"

#include <unistd.h>

#include <filesystem>

namespace gpumend {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

StatusLine::StatusLine(std::optional<Duration> in_a_log)
    : terminal_(::isatty(STDERR_FILENO) == 1),
      between_(terminal_ ? 200ms : in_a_log),
      next_(std::chrono::steady_clock::now() + (terminal_ ? 500ms : in_a_log.value_or(0s))) {}

StatusLine::~StatusLine() {
  if (shown_ && terminal_) std::fputs(erase_line, stderr);
}

void StatusLine::show(const std::string& text) {
  next_ = std::chrono::steady_clock::now() + between_.value_or(0s);
  shown_ = true;
  fmt::print(stderr, "{}{}{}", terminal_ ? erase_line : "", text, terminal_ ? "" : "\n");
}

Progress::Progress(std::span<const InputFile> files) {
  for (const InputFile& file : line_.wanted() ? files : files.first(0)) {
    std::error_code error;
    const auto size = std::filesystem::file_size(file.path, error);
    total_ = error ? 0 : total_ + size;
    if (error) break;
  }
}

void Progress::advance(std::uint64_t bytes) {
  done_ += bytes;
  if (!line_.due()) return;
  line_.show(fmt::format(
      "Read {} MB{}", done_ / 1'000'000,
      total_ < done_ || total_ == 0 ? "" : fmt::format(" of {} ({}%)", total_ / 1'000'000, done_ * 100 / total_)));
}

}  // namespace gpumend
