#pragma once

#include <span>

#include "policy/policy.h"

// A policy in the words of the configuration. What this writes, policy/reader.h reads back.
namespace gpumend {

struct PolicySetting {
  std::string key;    // under `policy`, with dots between the levels
  std::string value;  // as YAML

  bool operator==(const PolicySetting&) const = default;
};

// Lists every setting, defaults included.
[[nodiscard]] std::vector<PolicySetting> settings_of(const Policy& policy);

// Lists the settings that an override changes.
[[nodiscard]] std::vector<PolicySetting> settings_of(const PolicyOverride& group, const Policy& base);

// The whole `policy` section, without its heading.
[[nodiscard]] std::string write_policy(const Policy& policy, std::span<const PolicyOverride> overrides);

}  // namespace gpumend
