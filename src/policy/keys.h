#pragma once

#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "codec/yaml/document.h"
#include "codec/yaml/node.h"
#include "policy/policy.h"

// The keys of the `policy` section. The reader and the writer both go through this one list, so a new setting is a
// member of `Policy` and a row in keys.cpp.
namespace gpumend {

enum class PolicyUse : std::uint8_t { fleet, replay };

struct PolicyContext {
  const Catalog* catalog = nullptr;
  PolicyUse use = PolicyUse::fleet;
  bool in_override = false;
};

struct WrittenSetting {
  std::string path;  // under `policy`, with dots between the levels
  yaml::Node value;
};
using WrittenSettings = std::vector<WrittenSetting>;

struct PolicyKey {
  std::string_view path;  // "settle", or "approval.deadline" for a key in a section
  void (*read)(const yaml::Value& value, const PolicyContext& context, Policy& policy);
  // Appends the setting, or for a key with levels of its own, each setting below it.
  void (*write)(const Policy& policy, const std::string& path, WrittenSettings& out);
  bool required = false;  // its section may not be given without it
};

// In the order in which they are written. The keys of a section stand together.
[[nodiscard]] std::span<const PolicyKey> policy_keys();

// The budgets directly under `limits`, which an override also keeps as its group's own.
void read_budgets(const yaml::Value& limits, Policy::Budgets& budgets);
void write_budgets(const Policy::Budgets& budgets, const std::string& path, WrittenSettings& out);

// A site's own text, quoted wherever it could read back as anything else.
[[nodiscard]] yaml::Node text_node(const std::string& text);

}  // namespace gpumend
