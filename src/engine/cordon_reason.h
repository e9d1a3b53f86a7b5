#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/component.h"

namespace gpumend {

// What gpumend writes on a cordon: "gpumend: gpu-off-bus on 0000:5d:00.0 (incident 7)".
struct CordonReason {
  std::string signature;
  std::optional<PciAddress> pci;
  std::uint64_t incident = 0;

  // None unless the text is exactly what `str` would write. A person who adds a word has made the cordon theirs.
  [[nodiscard]] static std::optional<CordonReason> parse(std::string_view text);
  [[nodiscard]] std::string str() const;
};

}  // namespace gpumend
