#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "detect/evidence/log_line.h"

namespace gpumend {

// Finds the kernel's messages where the rules, which read from a line's start, would pass over them: behind a prefix
// that labels.h does not know, or across a line break. So that no such thing can make a faulty node look healthy.
class BuriedMessages {
 public:
  explicit BuriedMessages(const Catalog& catalog);

  struct Found {
    LogLine line;  // with a host, if the unknown prefix plainly names one
    // If not, nothing shows that the kernel wrote it, and it only casts doubt on a healthy answer.
    bool certain = false;
  };
  // For a line whose prefix does not show it to be the kernel's.
  [[nodiscard]] std::optional<Found> behind_prefix(const LogLine& line) const;

  // Whether the two lines are the halves of a message about a fault.
  [[nodiscard]] bool across_break(std::string_view first, std::string_view second) const;

  // Whether the text holds a key word of one of the kernel's messages.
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
