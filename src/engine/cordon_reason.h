#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/component.h"

namespace gpumend {

// What gpumend writes on a cordon: "gpumend: gpu-off-bus on 0000:5d:00.0 (incident 7)". With a ticket it is
// "gpumend: ticket 3 for gpu-off-bus on ...". The ticket comes first, since `sinfo -R` shows only 20 characters.
struct CordonReason {
  std::string signature;
  std::optional<PciAddress> pci;
  std::uint64_t incident = 0;
  std::optional<std::uint64_t> ticket;

  // None unless the text is exactly what `str` would write. A person who adds a word has made the cordon theirs.
  [[nodiscard]] static std::optional<CordonReason> parse(std::string_view text);
  [[nodiscard]] std::string str() const;
};

}  // namespace gpumend
