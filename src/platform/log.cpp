#include "platform/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>

#include "base/text.h"
#include "platform/clock.h"

namespace gpumend {
namespace {

constexpr std::size_t longest_message = 4000;

std::atomic<LogFormat>& format_in_use() {
  static std::atomic<LogFormat> format = LogFormat::text;
  return format;
}

std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (const char c : printable(text, longest_message)) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out + '"';
}

void write(std::string_view level, std::string_view text, LogFields fields) {
  static const auto logger = [] {
    auto made = std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%v");
    return made;
  }();
  const std::string time = format_time(wall_clock());
  if (format_in_use() == LogFormat::text)
    return logger->info("{} {}: {}", time, level, printable(text, longest_message));
  std::string more;
  for (const auto& [key, value] : fields) {
    if (!value.empty()) more += fmt::format(R"(,"{}":{})", key, json_string(value));
  }
  logger->info(R"({{"time":"{}","level":"{}","message":{}{}}})", time, level, json_string(text), more);
}

}  // namespace

void set_log_format(LogFormat format) { format_in_use() = format; }
LogFormat log_format() { return format_in_use(); }

void log_info(std::string_view text, LogFields fields) { write("info", text, fields); }
void log_warning(std::string_view text, LogFields fields) { write("warning", text, fields); }
void log_error(std::string_view text) { write("error", text, {}); }

}  // namespace gpumend
