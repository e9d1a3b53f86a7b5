#include "agent/checks.h"

#include "yaml/document.h"

namespace gpumend {
namespace {

constexpr Duration usual_timeout = 5min;

}  // namespace

Result<std::vector<Check>> parse_checks(const TextFile& file, const std::filesystem::path& folder) {
  std::vector<Check> checks;
  const auto read = yaml::read(file, [&](const yaml::Value& top) {
    top.allow({"checks"});
    const auto all = top.find("checks");
    if (!all) return;
    for (const auto& [name, value] : all->entries()) {
      value.allow({"run", "timeout"});
      const auto timeout = value.find("timeout");
      Invocation invocation{.arguments = value.at("run").texts(),
                            .timeout = timeout ? timeout->positive_duration() : usual_timeout,
                            .folder = folder};
      if (invocation.arguments.empty()) value.at("run").reject("the list must start with a program");
      checks.push_back({name, std::move(invocation)});
    }
  });
  if (!read) return failure(read);
  return checks;
}

CheckResult run_check(const Check& check, const std::stop_token& stop) {
  const auto completion = run_process(check.invocation, stop);
  if (!completion) return {check.name, CheckOutcome::unknown, completion.error().message};
  if (completion->succeeded()) return {check.name, CheckOutcome::pass, ""};
  const bool failed = completion->exit_code == 1 || completion->exit_code == 2;
  return {check.name, failed ? CheckOutcome::fail : CheckOutcome::unknown, completion->describe()};
}

}  // namespace gpumend
