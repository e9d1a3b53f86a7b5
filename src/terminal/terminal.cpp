#include "terminal/terminal.h"

#include <cerrno>

#include "base/text.h"
#include "model/records.h"
#include "platform/log.h"

namespace gpumend {

int complain(const Error& error, int code) {
  if (log_format() == LogFormat::json) {
    log_error(error.message);
  } else {
    fmt::print(stderr, "{}: {}\n", program_invocation_short_name, printable(error.message, 4000));
  }
  return code;
}

void print_wrapped(std::string_view label, std::string_view text) { fmt::print("{}", wrapped(label, text)); }

std::string describe(const HistoryEntry& entry) {
  return fmt::format("{} {} {} {}: {}", format_time(entry.time), entry.node ? entry.node->str() : "fleet", entry.kind,
                     entry.actor, entry.text);
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += fmt::format("{:{}}  ", printable(row[i], 4000), i + 1 < row.size() ? widths[i] : 1);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace gpumend
