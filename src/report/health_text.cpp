#include "report/health_text.h"

#include <algorithm>
#include <map>

#include "model/text.h"

namespace gpumend {
namespace {

std::string to_the_second(Time time) { return format_time(time).substr(0, 19) + "Z"; }

std::string line(std::string_view label, std::string_view text) { return wrapped(fmt::format("  {:16}", label), text); }

// A line for each that has something to say, and one for the rest of each outcome.
std::string results_text(const std::vector<CheckResult>& results, bool passed = false) {
  std::string text;
  for (const CheckOutcome outcome :
       {CheckOutcome::fail, CheckOutcome::unknown, CheckOutcome::pass, CheckOutcome::not_applicable}) {
    const std::string_view label = passed && outcome == CheckOutcome::fail ? "warning" : name_of(outcome);
    std::vector<std::string> plain;
    for (const CheckResult& each : results) {
      if (each.outcome != outcome) continue;
      const std::string name = each.name + (each.observed ? " (only observes)" : "");
      if (each.detail.empty()) {
        if (std::ranges::count(plain, name) == 0) plain.push_back(name);
      } else {
        text += line(label, name + ": " + each.detail);
      }
    }
    if (!plain.empty()) text += line(label, join(plain, ", "));
  }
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
  for (const KnownPart& known : parts) {
    const Component& part = known.part.component;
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
  return text;
}

}  // namespace

std::string health_text(const HealthRecord& record) {
  if (record.checks.empty() && record.parts.empty())
    return fmt::format("The agent of {} has reported no check.\n", record.node.str());
  std::string text = fmt::format("Checks of {}\n", record.node.str()) + results_text(record.checks);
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
