#include "policy/writer.h"

#include "base/text.h"
#include "codec/yaml/node.h"

namespace gpumend {
namespace {

using YamlKind = yaml::Node::Kind;

// A number, a duration or one of gpumend's own words.
yaml::Node bare_scalar(std::string text) { return {.kind = YamlKind::scalar, .text = std::move(text)}; }

// A site's own text, which must not read back as anything else.
yaml::Node scalar(const std::string& text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789-_";
  return {.kind = YamlKind::scalar,
          .text = text,
          .quoted = text.empty() || text == "null" || text.find_first_not_of(plain) != std::string::npos};
}

// The value of `key`, which is added as an empty map if it is not there.
yaml::Node& entry_of(yaml::Node& map, const std::string& key) {
  for (std::size_t i = 0; i < map.children.size(); i += 2) {
    if (map.children[i].text == key) return map.children[i + 1];
  }
  map.children.push_back(scalar(key));
  return map.children.emplace_back(yaml::Node{YamlKind::map});
}

struct NodeSetting {
  std::string key;
  yaml::Node value;

  [[nodiscard]] PolicySetting as_text() const { return {key, std::string(trim(yaml::emit(value)))}; }
};

class SettingList {
 public:
  template <class T>
  void add(std::string key, const T& value) {
    add(std::move(key), bare_scalar(fmt::format("{}", value)));
  }
  template <class T>
  void add(std::string key, const std::vector<T>& values) {
    yaml::Node list{.kind = YamlKind::list, .on_one_line = true};
    for (const T& each : values) list.children.push_back(scalar(fmt::format("{}", each)));
    add(std::move(key), std::move(list));
  }
  void add(std::string key, yaml::Node value) { all.push_back({std::move(key), std::move(value)}); }
  void add(std::string key, Duration value) { add(std::move(key), format_duration(value)); }
  void add(std::string key, std::optional<Duration> value) {
    add(std::move(key), value ? format_duration(*value) : "never");
  }
  void add(const std::string& key, const Consent& consent) {
    if (consent.unattended) add(key + ".unattended", *consent.unattended);
    add(key + ".data_loss", consent.data_loss);
  }
  void add(const std::string& key, const Policy::Budgets& budgets) {
    for (const auto& [name, budget] :
         {std::pair{".out_of_service", budgets.out_of_service}, {".concurrent_repairs", budgets.concurrent_repairs}}) {
      if (budget) add(key + name, fmt::format("{}{}", budget->amount, budget->percent ? "%" : ""));
    }
  }

  [[nodiscard]] std::vector<PolicySetting> as_text() const {
    std::vector<PolicySetting> texts;
    std::ranges::transform(all, std::back_inserter(texts), &NodeSetting::as_text);
    return texts;
  }

  void put_into(yaml::Node& map) const {
    for (const NodeSetting& setting : all) {
      yaml::Node* place = &map;
      for (const std::string_view level : split(setting.key, '.')) place = &entry_of(*place, std::string(level));
      *place = setting.value;
    }
  }

  std::vector<NodeSetting> all;
};

yaml::Node match_of(const PolicyOverride& group) {
  yaml::Node match{.kind = YamlKind::map, .on_one_line = true};
  if (!group.partition.empty()) entry_of(match, "partition") = scalar(group.partition);
  for (const auto& [name, value] : group.labels) entry_of(entry_of(match, "labels"), name) = scalar(value);
  return match;
}

SettingList list_settings(const Policy& policy) {
  SettingList out;
  out.add("mode", policy.mode);
  out.add("consent.default", policy.default_consent);
  for (const auto& [signature, consent] : policy.consent) out.add("consent." + signature, consent);
  if (policy.ladder.empty()) {
    out.add("ladder", std::string_view("catalog"));
  } else {
    out.add("ladder", policy.ladder);
  }
  out.add("blast_radius.gpu_hours", policy.blast_radius);
  out.add("approval.deadline", policy.approval.deadline);
  out.add("approval.then", std::string_view(policy.approval.proceed ? "proceed" : "page"));
  out.add("earned.threshold", fmt::format("{}%", policy.earned.threshold));
  out.add("recurrence_window", policy.recurrence_window);
  out.add("settle", policy.settle);
  out.add("cooldown", policy.cooldown);
  out.add("wait_for_idle.deadline", policy.wait_for_idle.deadline);
  out.add("wait_for_idle.grace", policy.wait_for_idle.grace);
  out.add("validation.suite", scalar(policy.validation.suite));
  out.add("validation.checks", policy.validation.checks);
  out.add("validation.soak", policy.validation.soak);
  out.add("validation.timeout", policy.validation.timeout);
  out.add("validation.enabled", policy.validation.enabled);
  out.add("limits", policy.limits.fleet);
  for (const auto& [kind, budgets] : policy.limits.per) out.add(fmt::format("limits.per.{}", kind), budgets);
  out.add("breaker.window", policy.breaker.window);
  out.add("breaker.min_nodes", policy.breaker.min_nodes);
  out.add("breaker.share", fmt::format("{}%", policy.breaker.share));
  out.add("breaker.quiet", policy.breaker.quiet);
  out.add("learning.enabled", policy.learning.enabled);
  out.add("learning.explore_every", policy.learning.explore_every);
  out.add("learning.ticket", policy.learning.ticket);
  out.add("learning.data_loss", policy.learning.data_loss);
  out.add("learning.interruption", policy.learning.interruption);
  out.add("burn_in.suite", scalar(policy.burn_in.suite));
  out.add("burn_in.at_enrolment", policy.burn_in.at_enrolment);
  out.add("idle_tests.every", policy.idle_tests.every);
  out.add("idle_tests.suite", scalar(policy.idle_tests.suite));
  out.add("idle_tests.at_once", policy.idle_tests.at_once);
  out.add("lemon.faults", policy.lemon.faults);
  out.add("lemon.window", policy.lemon.window);
  return out;
}

SettingList list_changes(const PolicyOverride& group, const Policy& base) {
  // A budget that it names is its group's own, even if it is as large as the fleet's.
  SettingList budgets;
  budgets.add("limits", group.budgets);
  const std::vector<PolicySetting> named = budgets.as_text();
  const std::vector<PolicySetting> inherited = list_settings(base).as_text();
  SettingList own = list_settings(group.policy);
  std::erase_if(own.all, [&](const NodeSetting& each) {
    const PolicySetting setting = each.as_text();
    return std::ranges::count(inherited, setting) > 0 && std::ranges::count(named, setting) == 0;
  });
  return own;
}

}  // namespace

std::vector<PolicySetting> settings_of(const Policy& policy) { return list_settings(policy).as_text(); }

std::vector<PolicySetting> settings_of(const PolicyOverride& group, const Policy& base) {
  return list_changes(group, base).as_text();
}

std::string write_policy(const Policy& policy, std::span<const PolicyOverride> overrides) {
  yaml::Node top{YamlKind::map};
  list_settings(policy).put_into(top);
  yaml::Node groups{YamlKind::list};
  for (const PolicyOverride& group : overrides) {
    yaml::Node& item = groups.children.emplace_back(yaml::Node{YamlKind::map});
    entry_of(item, "match") = match_of(group);
    list_changes(group, policy).put_into(item);
  }
  if (!overrides.empty()) entry_of(top, "overrides") = std::move(groups);
  return yaml::emit(top);
}

}  // namespace gpumend
