#include "policy/reader.h"

#include "inventory/checks.h"

namespace gpumend {
namespace {

constexpr auto policy_keys =
    words("mode", "consent", "blast_radius", "approval", "earned", "recurrence_window", "settle", "cooldown",
          "wait_for_idle", "validation", "limits", "breaker", "learning", "lemon", "burn_in", "idle_tests", "ladder");

Budget read_budget(const yaml::Value& value) {
  if (const auto nodes = to_number<std::uint32_t>(value.text())) return {static_cast<double>(*nodes), false};
  return {value.percent("neither a number of nodes nor a share from 0% to 100%"), true};
}

void read_consent(const yaml::Value& all, const Catalog& catalog, Policy& policy) {
  for (const auto& [name, value] : all.entries()) {
    const Signature* signature = name == "default" ? nullptr : value.require(catalog.require(name));
    // An entry whose lines are commented out must not take the place of `default`.
    if (value.is_null()) continue;
    Consent& consent = signature == nullptr ? policy.default_consent : policy.consent[signature->name];
    value.allow({"unattended", "data_loss"});
    if (const auto each = value.find("unattended")) consent.unattended = each->boolean();
    if (const auto each = value.find("data_loss")) consent.data_loss = each->boolean();
  }
}

std::vector<Action> read_ladder(const yaml::Value& value) {
  constexpr std::size_t longest = 20;
  std::vector<Action> ladder;
  if (!value.is_list() && value.text() == "catalog") return ladder;
  for (const yaml::Value& item : value.items()) {
    const auto rung = item.choice<Action>();
    if (!takes_node_out(rung) || on_a_port(rung)) item.reject(fmt::format("{} is not a repair of a node", rung));
    if (!ladder.empty() && ladder.back() == Action::ticket) item.reject("nothing comes after the ticket");
    if (!ladder.empty() && rung < ladder.back())
      item.reject(fmt::format("{} is lighter than {}, and must come before it", rung, ladder.back()));
    ladder.push_back(rung);
  }
  if (ladder.empty() || ladder.back() != Action::ticket) value.reject("every ladder ends in a ticket");
  if (ladder.size() > longest) value.reject(fmt::format("a ladder has at most {} rungs", longest));
  return ladder;
}

void read_wait(const yaml::Value& value, Policy::WaitForIdle& wait) {
  value.allow({"deadline", "grace"});
  if (const auto each = value.find("deadline")) {
    wait.deadline = each->text() == "never" ? std::nullopt : std::optional(each->duration());
  }
  if (const auto each = value.find("grace")) wait.grace = each->duration();
}

// Only an agent knows its own suites, so a wrong name shows when it is first asked for.
std::string read_suite(const yaml::Value& value) {
  if (value.text().empty()) value.reject("a value is missing");
  return printable(value.text(), 60);
}

void read_burn_in(const yaml::Value& value, Policy::BurnIn& burn_in) {
  value.allow({"suite", "at_enrolment"});
  if (const auto each = value.find("suite")) burn_in.suite = read_suite(*each);
  if (const auto each = value.find("at_enrolment")) burn_in.at_enrolment = each->boolean();
}

void read_idle_tests(const yaml::Value& value, bool of_the_fleet, Policy::IdleTests& tests) {
  value.allow({"every", "suite", "at_once"});
  if (const auto each = value.find("every"))
    tests.every = each->text() == "never" ? std::nullopt : std::optional(each->positive_duration());
  if (const auto each = value.find("suite")) tests.suite = read_suite(*each);
  if (const auto each = value.find("at_once")) {
    if (!of_the_fleet) each->reject("this holds for the whole fleet, and cannot be overridden");
    tests.at_once = each->at_least(1);
  }
}

void read_validation(const yaml::Value& value, PolicyUse use, Policy::Validation& validation) {
  value.allow({"soak", "timeout", "checks", "suite", "enabled"});
  if (const auto each = value.find("enabled")) {
    validation.enabled = each->boolean();
    if (!validation.enabled && use != PolicyUse::replay)
      each->reject("a real node returns only after validation; only 'gpumend replay' can do without");
  }
  if (const auto each = value.find("suite")) validation.suite = read_suite(*each);
  if (const auto each = value.find("soak")) validation.soak = each->duration();
  if (const auto each = value.find("timeout")) validation.timeout = each->positive_duration();
  if (const auto each = value.find("checks")) validation.checks = each->texts();
}

void read_budgets(const yaml::Value& value, Policy::Budgets& budgets) {
  if (const auto each = value.find("concurrent_repairs")) budgets.concurrent_repairs = read_budget(*each);
  if (const auto each = value.find("out_of_service")) budgets.out_of_service = read_budget(*each);
}

void read_limits(const yaml::Value& value, Policy::Limits& limits) {
  value.allow({"concurrent_repairs", "out_of_service", "per"});
  read_budgets(value, limits.fleet);
  const auto per = value.find("per");
  if (!per) return;
  per->allow({"rack", "switch", "power-feed", "hall", "driver"});
  for (const auto& [kind, budgets] : per->entries()) {
    budgets.allow({"concurrent_repairs", "out_of_service"});
    read_budgets(budgets, limits.per[budgets.choice<ScopeKind>(kind)]);
  }
}

void read_blast_radius(const yaml::Value& value, Policy& policy) {
  value.allow({"gpu_hours"});
  policy.blast_radius = value.at("gpu_hours").real();
}

enum class AtDeadline : std::uint8_t { page, proceed };
constexpr auto names_of(AtDeadline) { return words("page", "proceed"); }

void read_approval(const yaml::Value& value, Policy::Approval& approval) {
  value.allow({"deadline", "then"});
  if (const auto each = value.find("deadline")) approval.deadline = each->positive_duration();
  if (const auto each = value.find("then")) approval.proceed = each->choice<AtDeadline>() == AtDeadline::proceed;
}

void read_breaker(const yaml::Value& value, Policy::Bursts& breaker) {
  value.allow({"window", "min_nodes", "share", "quiet"});
  if (const auto each = value.find("window")) breaker.window = each->positive_duration();
  if (const auto each = value.find("min_nodes")) breaker.min_nodes = each->at_least(2);
  if (const auto each = value.find("share")) breaker.share = each->percent();
  if (const auto each = value.find("quiet")) breaker.quiet = each->positive_duration();
}

void read_learning(const yaml::Value& value, Policy::Learning& learning) {
  value.allow({"enabled", "explore_every", "ticket", "data_loss", "interruption"});
  if (const auto each = value.find("interruption")) learning.interruption = each->duration();
  if (const auto each = value.find("enabled")) learning.enabled = each->boolean();
  if (const auto each = value.find("explore_every")) learning.explore_every = each->at_least(2);
  if (const auto each = value.find("ticket")) learning.ticket = each->positive_duration();
  if (const auto each = value.find("data_loss")) learning.data_loss = each->duration();
}

// `own_key` is "overrides" at the top, and "match" in an override.
void read_settings(const yaml::Value& value, const Catalog& catalog, PolicyUse use, std::string_view own_key,
                   Policy& policy) {
  std::vector<std::string_view> keys(policy_keys.begin(), policy_keys.end());
  keys.push_back(own_key);
  value.allow(keys);
  if (const auto each = value.find("mode")) policy.mode = each->choice<Mode>();
  if (const auto each = value.find("consent")) read_consent(*each, catalog, policy);
  if (const auto each = value.find("ladder")) policy.ladder = read_ladder(*each);
  if (const auto each = value.find("blast_radius")) read_blast_radius(*each, policy);
  if (const auto each = value.find("approval")) read_approval(*each, policy.approval);
  if (const auto each = value.find("recurrence_window")) policy.recurrence_window = each->duration();
  if (const auto each = value.find("settle")) policy.settle = each->duration();
  if (const auto each = value.find("cooldown")) policy.cooldown = each->duration();
  if (const auto each = value.find("wait_for_idle")) read_wait(*each, policy.wait_for_idle);
  if (const auto each = value.find("validation")) read_validation(*each, use, policy.validation);
  if (const auto each = value.find("burn_in")) read_burn_in(*each, policy.burn_in);
  if (const auto each = value.find("idle_tests")) read_idle_tests(*each, own_key == "overrides", policy.idle_tests);
  if (const auto each = value.find("limits")) read_limits(*each, policy.limits);
  if (const auto each = value.find("breaker")) read_breaker(*each, policy.breaker);
  if (const auto each = value.find("learning")) read_learning(*each, policy.learning);
  if (const auto earned = value.find("earned")) {
    earned->allow({"threshold"});
    policy.earned.threshold = earned->at("threshold").percent();
    if (policy.earned.threshold > 94) earned->at("threshold").reject("50 tries can prove no more than 94%");
  }
  if (const auto lemon = value.find("lemon")) {
    lemon->allow({"faults", "window"});
    if (const auto each = lemon->find("faults")) policy.lemon.faults = each->at_least(2);
    if (const auto each = lemon->find("window")) policy.lemon.window = each->positive_duration();
  }
}

PolicyOverride read_override(const yaml::Value& value, const Catalog& catalog, PolicyUse use, const Policy& base) {
  PolicyOverride group{.policy = base};
  read_settings(value, catalog, use, "match", group.policy);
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

bool is_policy_key(std::string_view key) { return key == "overrides" || std::ranges::count(policy_keys, key) > 0; }

void read_policy(const yaml::Value& section, const Catalog& catalog, PolicyUse use, Policy& policy) {
  read_settings(section, catalog, use, "overrides", policy);
}

std::vector<PolicyOverride> read_overrides(const yaml::Value& section, const Catalog& catalog, PolicyUse use,
                                           const Policy& base, const Inventory* inventory) {
  std::vector<PolicyOverride> groups;
  const auto overrides = section.find("overrides");
  if (!overrides) return groups;
  for (const yaml::Value& item : overrides->items()) {
    const PolicyOverride& group = groups.emplace_back(read_override(item, catalog, use, base));
    // Nodes that were meant to get a gentler policy would silently get the fleet's.
    const auto fits = [&](const auto& row) { return group.fits(row.second); };
    if (inventory != nullptr && std::ranges::none_of(*inventory, fits)) {
      item.at("match").reject(fmt::format("no node in the inventory has {}", group.name));
    }
  }
  if (const auto met = inventory != nullptr ? check_near_misses(groups, *inventory) : Result<>(); !met)
    overrides->reject(met.error().message);
  return groups;
}

}  // namespace gpumend
