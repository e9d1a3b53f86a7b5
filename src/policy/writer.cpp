#include "policy/writer.h"

#include "base/text.h"
#include "policy/keys.h"

namespace gpumend {
namespace {

using YamlKind = yaml::Node::Kind;

// The value of `key`, which is added as an empty map if it is not there.
yaml::Node& entry_of(yaml::Node& map, const std::string& key) {
  for (std::size_t i = 0; i < map.children.size(); i += 2) {
    if (map.children[i].text == key) return map.children[i + 1];
  }
  map.children.push_back(text_node(key));
  return map.children.emplace_back(yaml::Node{YamlKind::map});
}

PolicySetting setting_as_text(const WrittenSetting& setting) {
  return {setting.path, std::string(trim(yaml::emit(setting.value)))};
}

std::vector<PolicySetting> settings_as_text(const WrittenSettings& settings) {
  std::vector<PolicySetting> texts;
  std::ranges::transform(settings, std::back_inserter(texts), setting_as_text);
  return texts;
}

void put_into(yaml::Node& map, const WrittenSettings& settings) {
  for (const WrittenSetting& setting : settings) {
    yaml::Node* place = &map;
    for (const std::string_view level : split(setting.path, '.')) place = &entry_of(*place, std::string(level));
    *place = setting.value;
  }
}

yaml::Node match_of(const PolicyOverride& group) {
  yaml::Node match{.kind = YamlKind::map, .on_one_line = true};
  if (!group.partition.empty()) entry_of(match, "partition") = text_node(group.partition);
  for (const auto& [name, value] : group.labels) entry_of(entry_of(match, "labels"), name) = text_node(value);
  return match;
}

WrittenSettings list_settings(const Policy& policy) {
  WrittenSettings out;
  for (const PolicyKey& key : policy_keys()) key.write(policy, std::string(key.path), out);
  return out;
}

WrittenSettings list_changes(const PolicyOverride& group, const Policy& base) {
  // A budget that the override names is its group's own, even if it is as large as the fleet's.
  WrittenSettings budgets;
  write_budgets(group.budgets, "limits", budgets);
  const std::vector<PolicySetting> named = settings_as_text(budgets);
  const std::vector<PolicySetting> inherited = settings_as_text(list_settings(base));
  WrittenSettings own = list_settings(group.policy);
  std::erase_if(own, [&](const WrittenSetting& each) {
    const PolicySetting setting = setting_as_text(each);
    return std::ranges::count(inherited, setting) > 0 && std::ranges::count(named, setting) == 0;
  });
  return own;
}

}  // namespace

std::vector<PolicySetting> settings_of(const Policy& policy) { return settings_as_text(list_settings(policy)); }

std::vector<PolicySetting> settings_of(const PolicyOverride& group, const Policy& base) {
  return settings_as_text(list_changes(group, base));
}

std::string write_policy(const Policy& policy, std::span<const PolicyOverride> overrides) {
  yaml::Node top{YamlKind::map};
  put_into(top, list_settings(policy));
  yaml::Node groups{YamlKind::list};
  for (const PolicyOverride& group : overrides) {
    yaml::Node& item = groups.children.emplace_back(yaml::Node{YamlKind::map});
    entry_of(item, "match") = match_of(group);
    put_into(item, list_changes(group, policy));
  }
  if (!overrides.empty()) entry_of(top, "overrides") = std::move(groups);
  return yaml::emit(top);
}

}  // namespace gpumend
