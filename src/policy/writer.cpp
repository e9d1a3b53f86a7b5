#include "policy/writer.h"

#include "model/text.h"

namespace gpumend {
namespace {

std::string scalar(std::string_view text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789-_";
  if (!text.empty() && text.front() != '-' && text != "null" && text.find_first_not_of(plain) == std::string_view::npos)
    return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + "'";
}

class SettingList {
 public:
  template <class T>
  void add(std::string key, const T& value) {
    all.push_back({std::move(key), fmt::format("{}", value)});
  }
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

  std::vector<PolicySetting> all;
};

// Settings of one mapping must follow each other.
std::string nested(std::span<const PolicySetting> settings, std::size_t indent) {
  std::string text;
  std::vector<std::string_view> before;
  for (const PolicySetting& setting : settings) {
    const std::vector<std::string_view> path = split(setting.key, '.');
    for (auto level = std::ranges::mismatch(path, before).in1; level != path.end(); ++level) {
      text += fmt::format("{:{}}{}:{}\n", "", indent + (2 * static_cast<std::size_t>(level - path.begin())), *level,
                          std::next(level) == path.end() ? " " + setting.value : "");
    }
    before = path;
  }
  return text;
}

std::string match_of(const PolicyOverride& group) {
  std::vector<std::string> labels;
  labels.reserve(group.labels.size());
  for (const auto& [name, value] : group.labels) labels.push_back(scalar(name) + ": " + scalar(value));
  std::vector<std::string> terms;
  if (!group.partition.empty()) terms.push_back("partition: " + scalar(group.partition));
  if (!labels.empty()) terms.push_back("labels: {" + join(labels, ", ") + "}");
  return "{" + join(terms, ", ") + "}";
}

}  // namespace

std::vector<PolicySetting> settings_of(const Policy& policy) {
  std::vector<std::string> checks;
  std::ranges::transform(policy.validation.checks, std::back_inserter(checks), scalar);
  SettingList out;
  out.add("mode", policy.mode);
  out.add("consent.default", policy.default_consent);
  for (const auto& [signature, consent] : policy.consent) out.add("consent." + signature, consent);
  out.add("ladder", policy.ladder.empty() ? "catalog" : fmt::format("[{}]", fmt::join(policy.ladder, ", ")));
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
  out.add("validation.checks", "[" + join(checks, ", ") + "]");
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
  return std::move(out.all);
}

std::vector<PolicySetting> settings_of(const PolicyOverride& group, const Policy& base) {
  // A budget that it names is its group's own, even if it is as large as the fleet's.
  SettingList budgets;
  budgets.add("limits", group.budgets);
  const std::vector<PolicySetting> inherited = settings_of(base);
  std::vector<PolicySetting> own = settings_of(group.policy);
  std::erase_if(own, [&](const PolicySetting& each) {
    return std::ranges::count(inherited, each) > 0 && std::ranges::count(budgets.all, each) == 0;
  });
  return own;
}

std::string write_policy(const Policy& policy, std::span<const PolicyOverride> overrides) {
  std::string text = nested(settings_of(policy), 0);
  if (!overrides.empty()) text += "overrides:\n";
  for (const PolicyOverride& group : overrides)
    text += fmt::format("  - match: {}\n{}", match_of(group), nested(settings_of(group, policy), 4));
  return text;
}

}  // namespace gpumend
