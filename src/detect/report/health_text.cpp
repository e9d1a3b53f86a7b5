#include "detect/report/health_text.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "detect/diagnosis/readiness.h"

namespace gpumend {
namespace {

std::string to_the_second(Time time) { return format_time(time).substr(0, 19) + "Z"; }

std::string line(std::string_view label, std::string_view text) { return wrapped(fmt::format("  {:16}", label), text); }

// A line for each outcome and reason.
std::string results_text(std::vector<CheckResult> results, bool passed = false) {
  for (CheckResult& each : results) {
    if (each.observed) each.name += " (only observes)";
    if (each.outcome == CheckOutcome::unknown && each.detail.empty()) each.detail = "it has not looked yet";
    if (each.starting) each.detail += " (the node is still starting)";
  }
  std::string text;
  for (const CheckOutcome outcome :
       {CheckOutcome::fail, CheckOutcome::unknown, CheckOutcome::pass, CheckOutcome::not_applicable}) {
    const std::string_view label = passed && outcome == CheckOutcome::fail ? "warning" : name_of(outcome);
    for (const SharedCause& each : group_by_cause(results, outcome))
      text += line(label, join(each.names, ", ") + (each.detail.empty() ? "" : ": " + each.detail));
  }
  return text;
}

std::string readiness_text(const HealthRecord& record) {
  const std::vector<std::string> gaps = validation_gaps(record);
  std::string text = gaps.empty() ? "" : "\nAfter a repair, this node could not be validated\n";
  for (const std::string& gap : gaps) text += line("because", gap);
  if (!record.testable_since) text += "\nIts agent has 'probe: none', so after a repair it returns not load-tested.\n";
  return text;
}

std::string run_text(std::string_view title, const TestRun& run) {
  const std::string time =
      run.ended ? fmt::format("at {}, after {}", to_the_second(*run.ended),
                              format_duration(std::chrono::round<std::chrono::seconds>(*run.ended - run.started)))
                : "since " + to_the_second(run.started);
  return fmt::format("{}: {} (suite {}, {})\n", title, run.state, run.suite, time) +
         (run.outcome.empty() ? "" : line("because", run.outcome)) +
         results_text(run.results, run.state == TestState::passed);
}

std::string parts_text(const std::vector<KnownPart>& parts) {
  std::string text;
  std::uint64_t dimms = 0;
  for (const KnownPart& known : parts) {
    const Component& part = known.part.component;
    if (part.kind == ComponentKind::memory && !known.missing) {
      ++dimms;
      continue;
    }
    std::vector<std::string> facts{known.missing ? "MISSING" : "", known.part.model,
                                   part.serial.empty() ? part.uuid : "serial " + part.serial,
                                   known.part.version.empty() ? "" : "version " + known.part.version};
    std::erase(facts, "");
    text += wrapped("  ", fmt::format("{}: {}", describe(part), join(facts, ", ")));
    std::map<std::string, std::vector<std::string>> speeds;
    for (const SpeedRecord& each : known.speeds)
      speeds[each.suite].push_back(fmt::format("{}={:.1f}", each.name, each.latest));
    for (const auto& [suite, figures] : speeds) text += wrapped(fmt::format("      {}: ", suite), join(figures, " "));
  }
  return dimms == 0 ? text : text + wrapped("  ", counted(dimms, "DIMM"));
}

}  // namespace

std::string health_text(const HealthRecord& record) {
  if (record.checks.empty() && record.parts.empty())
    return fmt::format("The agent of {} has reported no check.\n", record.node.str());
  std::string text =
      fmt::format("Checks of {}\n", record.node.str()) + results_text(record.checks) + readiness_text(record);
  if (record.last_test) text += "\n" + run_text("Last test", *record.last_test);
  if (!record.parts.empty()) text += "\nParts\n" + parts_text(record.parts);
  return text;
}

std::string acceptance_text(std::span<const HealthRecord> records) {
  std::vector<const HealthRecord*> ordered;
  std::map<std::string_view, std::size_t> totals;
  for (const HealthRecord& each : records) {
    ordered.push_back(&each);
    ++totals[each.burn_in ? name_of(each.burn_in->state) : "never tested"];
  }
  std::ranges::stable_partition(
      ordered, [](const HealthRecord* each) { return each->burn_in && each->burn_in->state == TestState::failed; });
  std::string text = "Acceptance report\n";
  for (const HealthRecord* each : ordered) {
    const std::string& name = each->node.str();
    text += "\n" + (each->burn_in ? run_text(name, *each->burn_in) : name + ": has had no burn-in\n");
    if (each->burn_in && each->burn_in->state == TestState::failed)
      text += line("next", fmt::format("'gpumend why {}' shows where it is now, and its repair.", name));
    text += parts_text(each->parts);
  }
  std::vector<std::string> counts;
  counts.reserve(totals.size());
  for (const auto& [state, count] : totals) counts.push_back(fmt::format("{} {}", count, state));
  return text + fmt::format("\nOf {}: {}.\n", counted(records.size(), "node"), join(counts, ", "));
}

}  // namespace gpumend
