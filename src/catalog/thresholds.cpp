#include "catalog/thresholds.h"

#include <algorithm>

#include "catalog/catalog.h"
#include "codec/yaml/document.h"

namespace gpumend {
namespace {

constexpr std::uint64_t max_rounds = 10'000;
constexpr Duration longest_load = 7 * 24h;

template <class Map>
auto& known(Map& all, const std::string& name, const yaml::Value& place, std::string_view noun) {
  if (const auto found = all.find(name); found != all.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(all.size());
  for (const auto& each : all) names.emplace_back(each.first);
  place.reject(fmt::format("'{}' is not a {}; {}", printable(name, 60), noun, suggestion(name, names)));
}

std::vector<std::pair<std::string, yaml::Value>> section(const yaml::Value& top, std::string_view key) {
  const auto found = top.find(key);
  return found ? found->entries() : std::vector<std::pair<std::string, yaml::Value>>();
}

void read_limit(const yaml::Value& value, const Catalog& catalog, ThresholdsSource source, Limit& limit) {
  value.allow({"more_than", "within", "signature", "saturates"});
  if (const auto each = value.find("more_than")) limit.more_than = static_cast<double>(each->number());
  if (const auto each = value.find("within")) {
    if (source == ThresholdsSource::site && !limit.within) each->reject("this limit is on a level, not on a counter");
    limit.within = each->positive_duration();
  }
  if (const auto each = value.find("signature")) limit.signature = each->require(catalog.require(each->text()))->name;
  if (const auto each = value.find("saturates")) limit.saturates = each->positive_real();
  if (limit.signature.empty()) value.reject("a limit needs a signature");
}

void read_persistence(const yaml::Value& value, Persistence& persistence) {
  value.allow({"after", "clears", "starts_late"});
  if (const auto each = value.find("after")) persistence.after = each->duration();
  if (const auto each = value.find("clears")) persistence.clears = each->duration();
  if (const auto each = value.find("starts_late")) persistence.starts_late = each->boolean();
}

void read_suite(const yaml::Value& value, Thresholds& thresholds, Suite& suite) {
  value.allow({"tests", "rounds", "load", "memory"});
  if (const auto tests = value.find("tests")) {
    suite.tests.clear();
    for (const yaml::Value& item : tests->items()) {
      known(thresholds.tests, item.text(), item, "test");
      if (std::ranges::count(suite.tests, item.text()) > 0) item.reject("it is listed twice; use 'rounds'");
      suite.tests.push_back(item.text());
    }
  }
  if (const auto each = value.find("rounds")) {
    suite.rounds = each->number();
    if (suite.rounds == 0 || suite.rounds > max_rounds) each->reject(fmt::format("must be from 1 to {}", max_rounds));
  }
  if (const auto each = value.find("load")) {
    suite.load = each->positive_duration();
    if (suite.load > longest_load) each->reject("must be at most 7d");
  }
  if (const auto each = value.find("memory")) {
    const std::string text = each->text();
    suite.memory = text.ends_with('%') ? leading_number(text).value_or(0) : 0;
    if (suite.memory <= 0 || suite.memory > 95) each->reject("must be a share above 0% and up to 95%");
  }
}

enum class Judged : std::uint8_t { output, exit_code };
constexpr auto names_of(Judged) { return words("output", "exit-code"); }

Test read_test(const yaml::Value& value, ThresholdsSource source) {
  value.allow({"run", "covers", "judge", "timeout", "suites"});
  Test test;
  if (source == ThresholdsSource::site) test.run = value.at("run").command();
  if (const auto covers = value.find("covers")) {
    for (const yaml::Value& item : covers->items()) test.covers.push_back(item.choice<ComponentKind>());
  }
  if (const auto each = value.find("judge")) test.by_exit_code = each->choice<Judged>() == Judged::exit_code;
  if (const auto each = value.find("timeout")) test.timeout = each->positive_duration();
  return test;
}

}  // namespace

void read_thresholds(const yaml::Value& top, const Catalog& catalog, ThresholdsSource source, Thresholds& thresholds) {
  for (const auto& [name, value] : section(top, "limits")) {
    read_limit(
        value, catalog, source,
        source == ThresholdsSource::site ? known(thresholds.limits, name, value, "limit") : thresholds.limits[name]);
  }
  for (const auto& [name, value] : section(top, "conditions"))
    read_persistence(value, thresholds.conditions[value.require(catalog.require(name))->name]);
  const auto tests = section(top, "tests");
  for (const auto& [name, value] : tests) thresholds.tests[name] = read_test(value, source);
  for (const auto& [name, value] : section(top, "suites")) read_suite(value, thresholds, thresholds.suites[name]);
  for (const auto& [name, value] : tests) {
    if (const auto suites = value.find("suites")) {
      for (const yaml::Value& item : suites->items()) {
        std::vector<std::string>& members = known(thresholds.suites, item.text(), item, "suite").tests;
        if (std::ranges::count(members, name) == 0) members.push_back(name);
      }
    }
    const auto holds = [&test = name](const auto& suite) { return std::ranges::count(suite.second.tests, test) > 0; };
    if (std::ranges::none_of(thresholds.suites, holds))
      value.reject("it is in no suite; add 'suites: [standard, burn-in]'");
  }
}

}  // namespace gpumend
