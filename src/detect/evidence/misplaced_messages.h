#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/log_line.h"

namespace gpumend {

// The catalog's rules match from the start of a line. This finds the kernel messages that they would miss, because they
// are behind an unknown prefix or split across two lines. Otherwise a faulty node could look healthy.
class MisplacedMessages {
 public:
  explicit MisplacedMessages(const Catalog& catalog);

  struct Found {
    LogLine line;  // with a host, if the unknown prefix plainly names one
    // Whether the kernel surely wrote it. If not, the message only keeps the verdict from being healthy.
    bool certain = false;
  };
  // For a line whose prefix does not show it to be the kernel's.
  [[nodiscard]] std::optional<Found> behind_prefix(const LogLine& line) const;

  // Whether the two lines are the halves of a message about a fault.
  [[nodiscard]] bool across_break(std::string_view first, std::string_view second) const;

  // Whether the text holds a keyword of one of the kernel's messages.
  [[nodiscard]] bool has_key(std::string_view text) const;

 private:
  static constexpr unsigned hash_bits = 14;
  static std::size_t hash_of_start(std::string_view text);
  [[nodiscard]] bool is_known(std::string_view message) const;
  [[nodiscard]] bool tells_of_fault(std::string_view message) const;

  const Catalog* catalog_;
  std::vector<std::string_view> keys_;
  std::bitset<1U << hash_bits> key_starts_;
};

// The host of a syslog record that starts somewhere behind an unknown prefix. Empty if there is none.
[[nodiscard]] std::string_view syslog_host_within(std::string_view text);

}  // namespace gpumend
