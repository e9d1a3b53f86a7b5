#include "cli/trace_input.h"

#include "platform/file.h"

namespace gpumend {
namespace {

constexpr std::size_t largest_trace = 512U << 20U;

}  // namespace

Result<TextFile> load_trace(const std::string& path) {
  return read_file(path == "-" ? "/dev/stdin" : path, largest_trace).map([&](std::string text) {
    return TextFile{path == "-" ? "standard input" : path, std::move(text)};
  });
}

Result<std::optional<Duration>> positive_duration(std::string_view option, const std::string& text) {
  if (text.empty()) return std::optional<Duration>();
  const auto duration = parse_duration(text);
  if (!duration) return fail("{}: {}", option, duration.error().message);
  if (*duration == Duration{}) return fail("{}: must be longer than 0", option);
  return std::optional(*duration);
}

}  // namespace gpumend
