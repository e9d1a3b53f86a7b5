#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/named.h"
#include "model/time.h"

namespace gpumend {

enum class Mode : std::uint8_t { observe, approve, automatic };
constexpr auto names_of(Mode) { return words("observe", "approve", "automatic"); }

// A site's standing answer for one signature.
struct Consent {
  std::optional<bool> unattended;  // unset leaves it to the mode
  bool data_loss = false;
};

// A number of nodes, or a share of them.
struct Budget {
  double amount = 0;
  bool percent = false;

  // A share above nothing always allows one node, or a small fleet could never be repaired.
  [[nodiscard]] std::size_t of(std::size_t nodes) const {
    if (!percent || amount == 0) return static_cast<std::size_t>(amount);
    return std::max<std::size_t>(1, static_cast<std::size_t>(amount * static_cast<double>(nodes) / 100));
  }
};

// The `policy` section of the configuration; docs/configuration.md explains each setting.
struct Policy {
  Mode mode = Mode::approve;
  std::map<std::string, Consent, std::less<>> consent;
  Duration recurrence_window = 7 * 24h;
  Duration settle = 60s;
  Duration cooldown = 30min;

  struct WaitForIdle {
    std::optional<Duration> deadline = 2h;  // none for "never"
    Duration grace = 5min;
  } wait_for_idle;

  struct Validation {
    Duration soak = 5min;
    Duration timeout = 30min;
    std::vector<std::string> checks;
  } validation;

  struct Limits {
    Budget concurrent_repairs{4, false};
    Budget out_of_service{10, true};
  } limits;
};

}  // namespace gpumend
