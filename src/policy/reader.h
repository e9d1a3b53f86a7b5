#pragma once

#include "catalog/catalog.h"
#include "codec/yaml/document.h"
#include "policy/keys.h"

// The `policy` section, for the controller and for a replay alike.
namespace gpumend {

[[nodiscard]] bool is_policy_key(std::string_view key);

// Settings that the section does not name stay as they are. Its overrides are left to `read_overrides`.
void read_policy(const yaml::Value& section, const Catalog& catalog, PolicyUse use, Policy& policy);

// Fails for a node that no override fits, but one would fit with another spelling, such as "gold" for "Gold".
[[nodiscard]] Result<> check_near_misses(std::span<const PolicyOverride> overrides, const Inventory& inventory);

// If an inventory is given, each override must fit one of its nodes, and none may miss a node only by its spelling.
// If the scheduler gives partitions, a node for which the inventory gives none may be in any.
[[nodiscard]] std::vector<PolicyOverride> read_overrides(const yaml::Value& section, const Catalog& catalog,
                                                         PolicyUse use, const Policy& base, const Inventory* inventory,
                                                         bool scheduler_gives_partitions = false);

}  // namespace gpumend
