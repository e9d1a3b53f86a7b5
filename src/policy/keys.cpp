#include "policy/keys.h"

#include <array>

namespace gpumend {
// A form says how one type of value is read and written.
namespace setting_form {
namespace {

// A number, a duration or one of gpumend's own words, which needs no quotes.
template <class T>
yaml::Node bare(const T& value) {
  return {.kind = yaml::Node::Kind::scalar, .text = fmt::format("{}", value)};
}

template <class T>
yaml::Node list_of(const std::vector<T>& values) {
  yaml::Node list{.kind = yaml::Node::Kind::list, .on_one_line = true};
  for (const T& each : values) list.children.push_back(text_node(fmt::format("{}", each)));
  return list;
}

struct Boolean {
  static bool read(const yaml::Value& value, const PolicyContext&) { return value.boolean(); }
  static yaml::Node write(bool value) { return bare(value); }
};

struct Real {
  static double read(const yaml::Value& value, const PolicyContext&) { return value.real(); }
  static yaml::Node write(double value) { return bare(value); }
};

template <std::uint64_t Least>
struct AtLeast {
  static std::uint64_t read(const yaml::Value& value, const PolicyContext&) { return value.at_least(Least); }
  static yaml::Node write(std::uint64_t value) { return bare(value); }
};

struct Percent {
  static double read(const yaml::Value& value, const PolicyContext&) { return value.percent(); }
  static yaml::Node write(double value) { return bare(fmt::format("{}%", value)); }
};

struct Length {
  static Duration read(const yaml::Value& value, const PolicyContext&) { return value.duration(); }
  static yaml::Node write(Duration value) { return bare(format_duration(value)); }
};

struct PositiveLength {
  static Duration read(const yaml::Value& value, const PolicyContext&) { return value.positive_duration(); }
  static yaml::Node write(Duration value) { return Length::write(value); }
};

template <class Form>
struct OrNever {
  static std::optional<Duration> read(const yaml::Value& value, const PolicyContext& context) {
    return value.text() == "never" ? std::nullopt : std::optional(Form::read(value, context));
  }
  static yaml::Node write(std::optional<Duration> value) { return value ? Form::write(*value) : bare("never"); }
};

template <class Form>
struct FleetWide {
  static auto read(const yaml::Value& value, const PolicyContext& context) {
    if (context.in_override) value.reject("this holds for the whole fleet, and cannot be overridden");
    return Form::read(value, context);
  }
  static yaml::Node write(const auto& value) { return Form::write(value); }
};

struct Texts {
  static std::vector<std::string> read(const yaml::Value& value, const PolicyContext&) { return value.texts(); }
  static yaml::Node write(const std::vector<std::string>& values) { return list_of(values); }
};

// Only an agent knows its own suites, so a wrong name shows when the suite is first asked for.
struct SuiteName {
  static std::string read(const yaml::Value& value, const PolicyContext&) {
    if (value.text().empty()) value.reject("a value is missing");
    return printable(value.text(), 60);
  }
  static yaml::Node write(const std::string& value) { return text_node(value); }
};

struct ModeName {
  static Mode read(const yaml::Value& value, const PolicyContext&) { return value.choice<Mode>(); }
  static yaml::Node write(Mode value) { return bare(value); }
};

enum class DeadlineStep : std::uint8_t { page, proceed };
constexpr auto names_of(DeadlineStep) { return words("page", "proceed"); }

struct AtDeadline {
  static bool read(const yaml::Value& value, const PolicyContext&) {
    return value.choice<DeadlineStep>() == DeadlineStep::proceed;
  }
  static yaml::Node write(bool proceed) { return bare(name_of(proceed ? DeadlineStep::proceed : DeadlineStep::page)); }
};

struct Threshold {
  static double read(const yaml::Value& value, const PolicyContext&) {
    if (value.percent() > 94) value.reject("50 tries can prove no more than 94%");
    return value.percent();
  }
  static yaml::Node write(double value) { return Percent::write(value); }
};

struct OffOnlyInReplay {
  static bool read(const yaml::Value& value, const PolicyContext& context) {
    if (!value.boolean() && context.use != PolicyUse::replay)
      value.reject("a real node returns only after validation; only 'gpumend replay' can do without");
    return value.boolean();
  }
  static yaml::Node write(bool value) { return bare(value); }
};

struct Ladder {
  static std::vector<Action> read(const yaml::Value& value, const PolicyContext&) {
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
  static yaml::Node write(const std::vector<Action>& ladder) {
    return ladder.empty() ? bare("catalog") : list_of(ladder);
  }
};

// ---- Keys with levels of their own

void read_consent(const yaml::Value& all, const PolicyContext& context, Policy& policy) {
  for (const auto& [name, value] : all.entries()) {
    const Signature* signature = name == "default" ? nullptr : value.require(context.catalog->require(name));
    // An entry whose lines are commented out must not take the place of `default`.
    if (value.is_null()) continue;
    Consent& consent = signature == nullptr ? policy.default_consent : policy.consent[signature->name];
    value.allow({"unattended", "data_loss"});
    if (const auto each = value.find("unattended")) consent.unattended = each->boolean();
    if (const auto each = value.find("data_loss")) consent.data_loss = each->boolean();
  }
}

void write_consent(const Policy& policy, const std::string& path, WrittenSettings& out) {
  const auto write = [&](std::string_view name, const Consent& consent) {
    if (consent.unattended) out.push_back({fmt::format("{}.{}.unattended", path, name), bare(*consent.unattended)});
    out.push_back({fmt::format("{}.{}.data_loss", path, name), bare(consent.data_loss)});
  };
  write("default", policy.default_consent);
  for (const auto& [signature, consent] : policy.consent) write(signature, consent);
}

constexpr std::string_view out_of_service_key = "out_of_service";
constexpr std::string_view concurrent_repairs_key = "concurrent_repairs";
constexpr std::array budget_keys{std::pair{out_of_service_key, &Policy::Budgets::out_of_service},
                                 std::pair{concurrent_repairs_key, &Policy::Budgets::concurrent_repairs}};

Budget read_budget(const yaml::Value& value) {
  if (const auto nodes = to_number<std::uint32_t>(value.text())) return {static_cast<double>(*nodes), false};
  return {value.percent("neither a number of nodes nor a share from 0% to 100%"), true};
}

void read_limits(const yaml::Value& value, const PolicyContext&, Policy& policy) {
  value.allow({concurrent_repairs_key, out_of_service_key, "per"});
  read_budgets(value, policy.limits.fleet);
  const auto per = value.find("per");
  if (!per) return;
  per->allow({"rack", "switch", "power-feed", "hall", "driver"});
  for (const auto& [kind, budgets] : per->entries()) {
    budgets.allow({concurrent_repairs_key, out_of_service_key});
    read_budgets(budgets, policy.limits.per[budgets.choice<ScopeKind>(kind)]);
  }
}

void write_limits(const Policy& policy, const std::string& path, WrittenSettings& out) {
  write_budgets(policy.limits.fleet, path, out);
  for (const auto& [kind, budgets] : policy.limits.per)
    write_budgets(budgets, fmt::format("{}.per.{}", path, kind), out);
}

// ---- The list

// `Members` lead from the policy to the setting, through its section if it has one.
template <class Form, auto... Members>
constexpr PolicyKey key(std::string_view path, bool is_required = false) {
  return {path,
          [](const yaml::Value& value, const PolicyContext& context, Policy& policy) {
            (policy.*....*Members) = Form::read(value, context);
          },
          [](const Policy& policy, const std::string& own_path, WrittenSettings& out) {
            out.push_back({own_path, Form::write((policy.*....*Members))});
          },
          is_required};
}

using P = Policy;
constexpr bool required = true;

constexpr std::array all_keys{
    key<ModeName, &P::mode>("mode"),
    PolicyKey{"consent", read_consent, write_consent},
    key<Ladder, &P::ladder>("ladder"),
    key<Real, &P::blast_radius>("blast_radius.gpu_hours", required),
    key<PositiveLength, &P::approval, &P::Approval::deadline>("approval.deadline"),
    key<AtDeadline, &P::approval, &P::Approval::proceed>("approval.then"),
    key<Threshold, &P::earned, &P::Earned::threshold>("earned.threshold", required),
    key<Length, &P::recurrence_window>("recurrence_window"),
    key<Length, &P::settle>("settle"),
    key<Length, &P::cooldown>("cooldown"),
    key<OrNever<Length>, &P::wait_for_idle, &P::WaitForIdle::deadline>("wait_for_idle.deadline"),
    key<Length, &P::wait_for_idle, &P::WaitForIdle::grace>("wait_for_idle.grace"),
    key<SuiteName, &P::validation, &P::Validation::suite>("validation.suite"),
    key<Texts, &P::validation, &P::Validation::checks>("validation.checks"),
    key<Length, &P::validation, &P::Validation::soak>("validation.soak"),
    key<PositiveLength, &P::validation, &P::Validation::timeout>("validation.timeout"),
    key<OffOnlyInReplay, &P::validation, &P::Validation::enabled>("validation.enabled"),
    PolicyKey{"limits", read_limits, write_limits},
    key<PositiveLength, &P::breaker, &P::Bursts::window>("breaker.window"),
    key<AtLeast<2>, &P::breaker, &P::Bursts::min_nodes>("breaker.min_nodes"),
    key<Percent, &P::breaker, &P::Bursts::share>("breaker.share"),
    key<PositiveLength, &P::breaker, &P::Bursts::quiet>("breaker.quiet"),
    key<Boolean, &P::learning, &P::Learning::enabled>("learning.enabled"),
    key<AtLeast<2>, &P::learning, &P::Learning::explore_every>("learning.explore_every"),
    key<PositiveLength, &P::learning, &P::Learning::ticket>("learning.ticket"),
    key<Length, &P::learning, &P::Learning::data_loss>("learning.data_loss"),
    key<Length, &P::learning, &P::Learning::interruption>("learning.interruption"),
    key<SuiteName, &P::burn_in, &P::BurnIn::suite>("burn_in.suite"),
    key<Boolean, &P::burn_in, &P::BurnIn::at_enrolment>("burn_in.at_enrolment"),
    key<OrNever<PositiveLength>, &P::idle_tests, &P::IdleTests::every>("idle_tests.every"),
    key<SuiteName, &P::idle_tests, &P::IdleTests::suite>("idle_tests.suite"),
    key<FleetWide<AtLeast<1>>, &P::idle_tests, &P::IdleTests::at_once>("idle_tests.at_once"),
    key<AtLeast<2>, &P::lemon, &P::Lemons::faults>("lemon.faults"),
    key<PositiveLength, &P::lemon, &P::Lemons::window>("lemon.window"),
};

}  // namespace
}  // namespace setting_form

std::span<const PolicyKey> policy_keys() { return setting_form::all_keys; }

void read_budgets(const yaml::Value& limits, Policy::Budgets& budgets) {
  for (const auto& [name, member] : setting_form::budget_keys) {
    if (const auto value = limits.find(name)) budgets.*member = setting_form::read_budget(*value);
  }
}

void write_budgets(const Policy::Budgets& budgets, const std::string& path, WrittenSettings& out) {
  for (const auto& [name, member] : setting_form::budget_keys) {
    if (const std::optional<Budget>& budget = budgets.*member) {
      out.push_back({fmt::format("{}.{}", path, name),
                     setting_form::bare(fmt::format("{}{}", budget->amount, budget->percent ? "%" : ""))});
    }
  }
}

yaml::Node text_node(const std::string& text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789-_";
  return {.kind = yaml::Node::Kind::scalar,
          .text = text,
          .quoted = text.empty() || text == "null" || text.find_first_not_of(plain) != std::string::npos};
}

}  // namespace gpumend
