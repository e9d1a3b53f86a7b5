#include "policy/reader.h"

#include "inventory/checks.h"

namespace gpumend {
namespace {

// "approval" for both "approval" and "approval.deadline".
std::string_view top_of(const PolicyKey& key) { return key.path.substr(0, key.path.find('.')); }

// "deadline" for "approval.deadline". Empty for a key that is in no section.
std::string_view name_in_section(const PolicyKey& key) {
  return key.path.substr(std::min(key.path.size(), top_of(key).size() + 1));
}

void read_section(const yaml::Value& section, std::string_view top, const PolicyContext& context, Policy& policy) {
  std::vector<std::string_view> names;
  for (const PolicyKey& key : policy_keys()) {
    if (key.path == top) return key.read(section, context, policy);
    if (top_of(key) == top) names.push_back(name_in_section(key));
  }
  section.allow(names);
  for (const PolicyKey& key : policy_keys()) {
    if (top_of(key) != top) continue;
    if (const auto value = key.required ? section.at(name_in_section(key)) : section.find(name_in_section(key)))
      key.read(*value, context, policy);
  }
}

void read_settings(const yaml::Value& value, const PolicyContext& context, Policy& policy) {
  std::vector<std::string_view> tops;
  for (const PolicyKey& key : policy_keys()) {
    if (tops.empty() || tops.back() != top_of(key)) tops.push_back(top_of(key));
  }
  std::vector<std::string_view> allowed = tops;
  allowed.emplace_back(context.in_override ? "match" : "overrides");
  value.allow(allowed);
  for (const std::string_view top : tops) {
    if (const auto section = value.find(top)) read_section(*section, top, context, policy);
  }
}

PolicyOverride read_override(const yaml::Value& value, const Catalog& catalog, PolicyUse use, const Policy& base) {
  PolicyOverride group{.policy = base};
  read_settings(value, {&catalog, use, true}, group.policy);
  if (const auto limits = value.find("limits")) read_budgets(*limits, group.budgets);
  std::vector<std::string> terms;
  const yaml::Value match = value.at("match");
  match.allow({"partition", "labels"});
  if (const auto partition = match.find("partition")) {
    group.partition = partition->text();
    if (group.partition.empty()) partition->reject("a value is missing");
    terms.push_back("partition=" + group.partition);
  }
  if (const auto labels = match.find("labels")) {
    for (const auto& [label, wanted] : labels->entries()) {
      if (!group.labels.emplace(column_name(label), wanted.text()).second)
        wanted.reject("this label is given twice, in two spellings");
      terms.push_back(label + "=" + wanted.text());
    }
  }
  if (terms.empty()) match.reject("name a partition, or labels");
  group.name = printable(join(terms, ","));
  return group;
}

bool nearly_fits(const PolicyOverride& group, const Placement& place) {
  const auto has_label = [&](const auto& wanted) {
    const auto own = place.labels.find(wanted.first);
    return own != place.labels.end() && loose_spelling(own->second) == loose_spelling(wanted.second);
  };
  return std::ranges::all_of(group.labels, has_label) &&
         (group.partition.empty() || loose_spelling(group.partition) == loose_spelling(place.partition));
}

}  // namespace

Result<> check_near_misses(std::span<const PolicyOverride> overrides, const Inventory& inventory) {
  for (const auto& row : inventory) {
    if (std::ranges::any_of(overrides, [&](const PolicyOverride& each) { return each.fits(row.second); })) continue;
    for (const PolicyOverride& group : overrides) {
      if (nearly_fits(group, row.second))
        return fail("the override for {} misses {}, whose row spells that another way; use one spelling", group.name,
                    row.first.str());
    }
  }
  return {};
}

bool is_policy_key(std::string_view key) {
  return key == "overrides" || std::ranges::count(policy_keys(), key, top_of) > 0;
}

void read_policy(const yaml::Value& section, const Catalog& catalog, PolicyUse use, Policy& policy) {
  read_settings(section, {&catalog, use, false}, policy);
}

std::vector<PolicyOverride> read_overrides(const yaml::Value& section, const Catalog& catalog, PolicyUse use,
                                           const Policy& base, const Inventory* inventory,
                                           bool scheduler_gives_partitions) {
  std::vector<PolicyOverride> groups;
  const auto overrides = section.find("overrides");
  if (!overrides) return groups;
  for (const yaml::Value& item : overrides->items()) {
    const PolicyOverride& group = groups.emplace_back(read_override(item, catalog, use, base));
    // Nodes that were meant to get a gentler policy would silently get the fleet's.
    const auto fits = [&](const auto& row) {
      const Placement& place = row.second;
      const bool may_be_in_it = scheduler_gives_partitions && place.partition.empty();
      return may_be_in_it ? std::ranges::includes(place.labels, group.labels) : group.fits(place);
    };
    if (inventory != nullptr && std::ranges::none_of(*inventory, fits)) {
      item.at("match").reject(fmt::format("no node in the inventory has {}", group.name));
    }
  }
  if (const auto met = inventory != nullptr ? check_near_misses(groups, *inventory) : Result<>(); !met)
    overrides->reject(met.error().message);
  return groups;
}

}  // namespace gpumend
