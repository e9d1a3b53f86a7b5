#include <charconv>

#include "server/config_sections.h"

namespace gpumend {
namespace {

Budget read_budget(const yaml::Value& value) {
  const std::string text = value.text();
  if (const auto nodes = to_number<std::uint32_t>(text)) return {static_cast<double>(*nodes), false};
  Budget share{.percent = true};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), share.amount);
  if (error != std::errc{} || trim(end) != "%" || !(share.amount >= 0 && share.amount <= 100)) {
    value.reject(fmt::format("'{}' is neither a number of nodes nor a share from 0% to 100%", printable(text, 60)));
  }
  return share;
}

void read_consent(const yaml::Value& all, const Catalog& catalog, Policy& policy) {
  for (const auto& [name, value] : all.entries()) {
    Consent& consent = policy.consent[value.require(catalog.require(name))->name];
    value.allow({"unattended", "data_loss"});
    if (const auto each = value.find("unattended")) consent.unattended = each->boolean();
    if (const auto each = value.find("data_loss")) consent.data_loss = each->boolean();
  }
}

void read_wait(const yaml::Value& value, Policy::WaitForIdle& wait) {
  value.allow({"deadline", "grace"});
  if (const auto each = value.find("deadline")) {
    wait.deadline = each->text() == "never" ? std::nullopt : std::optional(each->duration());
  }
  if (const auto each = value.find("grace")) wait.grace = each->duration();
}

void read_validation(const yaml::Value& value, Policy::Validation& validation) {
  value.allow({"soak", "timeout", "checks"});
  if (const auto each = value.find("soak")) validation.soak = each->duration();
  if (const auto each = value.find("timeout")) validation.timeout = each->positive_duration();
  if (const auto each = value.find("checks")) validation.checks = each->texts();
}

void read_limits(const yaml::Value& value, Policy::Limits& limits) {
  value.allow({"concurrent_repairs", "out_of_service"});
  if (const auto each = value.find("concurrent_repairs")) limits.concurrent_repairs = read_budget(*each);
  if (const auto each = value.find("out_of_service")) limits.out_of_service = read_budget(*each);
}

}  // namespace

void read_policy(const yaml::Value& value, const Catalog& catalog, Policy& policy) {
  value.allow({"mode", "consent", "recurrence_window", "settle", "cooldown", "wait_for_idle", "validation", "limits"});
  if (const auto each = value.find("mode")) policy.mode = each->choice<Mode>();
  if (const auto each = value.find("consent")) read_consent(*each, catalog, policy);
  if (const auto each = value.find("recurrence_window")) policy.recurrence_window = each->duration();
  if (const auto each = value.find("settle")) policy.settle = each->duration();
  if (const auto each = value.find("cooldown")) policy.cooldown = each->duration();
  if (const auto each = value.find("wait_for_idle")) read_wait(*each, policy.wait_for_idle);
  if (const auto each = value.find("validation")) read_validation(*each, policy.validation);
  if (const auto each = value.find("limits")) read_limits(*each, policy.limits);
}

}  // namespace gpumend
