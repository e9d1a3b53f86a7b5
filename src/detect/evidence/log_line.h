#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/signal.h"

namespace gpumend {

enum class Origin : std::uint8_t {
  unknown,     // the prefix does not say
  kernel,      // the prefix is one that only kernel messages get
  user_space,  // a program wrote it, to syslog or to /dev/kmsg
};

// A log line with its prefix taken apart. The views point into the line.
struct LogLine {
  Origin origin = Origin::unknown;
  std::string_view host;
  Stamp stamp;
  bool has_year = true;                   // if not, `stamp.wall` lies in `placeholder_year`
  std::optional<std::uint64_t> sequence;  // of a /dev/kmsg record
  std::string_view message;
};

// A leap year, so that every date exists in it.
constexpr int placeholder_year = 2000;

// Some kernel messages quote file names, which any user can choose.
[[nodiscard]] bool quotes_users(std::string_view message);

// Knows /dev/kmsg records; dmesg plain, -r, -T, -d, -e, ISO and --decode; journalctl's short forms; syslog
// with and without a year; and Talos. These may be stacked, as syslog stacks its own on dmesg's.
[[nodiscard]] LogLine parse_log_line(std::string_view line);

}  // namespace gpumend
