#include "agent/found_faults.h"

#include <algorithm>

#include "detect/diagnosis/results.h"
#include "detect/diagnosis/root_cause.h"
#include "model/report.h"

namespace gpumend {
namespace {

bool has_finding(std::span<const Signal> all, const Signal& signal) {
  return std::ranges::any_of(all,
                             [&](const Signal& each) { return each.file == signal.file && same_kind(each, signal); });
}

void add_finding(std::vector<Signal>& all, const Signal& signal) {
  if (all.size() < max_signals_per_batch && !has_finding(all, signal)) all.push_back(signal);
}

bool calls_for_repair(const Catalog& catalog, const Signal& signal) {
  return std::ranges::any_of(find_root_causes(catalog, std::span(&signal, 1)),
                             [](const Diagnosis& each) { return takes_node_out(each.action()); });
}

// Some faults stand after their check stops seeing them. An outage still happened, and resetting a counter does not
// repair hardware.
bool outlasts_its_check(const Catalog& catalog, const Signal& signal) {
  const Signature* signature = catalog.find(signal.signature);
  if (signature != nullptr && signature->happened) return true;
  const auto needs_no_hardware = [](Action rung) { return !replaces_hardware(rung) && !on_a_port(rung); };
  return std::ranges::any_of(find_root_causes(catalog, std::span(&signal, 1)), [&](const Diagnosis& each) {
    return each.verdict == Verdict::faulty && std::ranges::none_of(each.ladder, needs_no_hardware);
  });
}

}  // namespace

void FoundFaults::see(const Catalog& catalog, std::span<const CheckResult> results) {
  const std::vector<Signal> current = heeded_signals(results);
  std::erase_if(showing, [&](const Signal& known) {
    const auto check = std::ranges::find(results, known.file, &CheckResult::name);
    const bool blind = check != results.end() && check->outcome == CheckOutcome::unknown && !check->observed;
    return !blind && !has_finding(current, known);
  });
  for (const Signal& signal : current) {
    if (has_finding(showing, signal) || !calls_for_repair(catalog, signal)) continue;
    add_finding(showing, signal);
    add_finding(unacknowledged, signal);
  }
  // A check that a site has since removed, or set to observe, takes no node out.
  std::erase_if(unacknowledged, [&](const Signal& each) {
    const auto check = std::ranges::find(results, each.file, &CheckResult::name);
    return check == results.end() || check->observed;
  });
  std::erase_if(unacknowledged,
                [&](const Signal& each) { return !has_finding(showing, each) && !outlasts_its_check(catalog, each); });
}

void FoundFaults::restate(std::vector<CheckResult>& results) const {
  const std::vector<Signal> current = heeded_signals(results);
  for (const Signal& signal : unacknowledged) {
    const auto check = std::ranges::find(results, signal.file, &CheckResult::name);
    if (check == results.end() || has_finding(current, signal) || check->signals.size() >= max_signals_per_batch)
      continue;
    if (std::exchange(check->outcome, CheckOutcome::fail) != CheckOutcome::fail) check->detail = signal.text;
    check->signals.push_back(signal);
  }
}

void FoundFaults::acknowledge(const Catalog& catalog, std::span<const Signal> heard) {
  for (const Signal& signal : unacknowledged) {
    if (has_finding(heard, signal) && outlasts_its_check(catalog, signal)) add_finding(unsettled, signal);
  }
  std::erase_if(unacknowledged, [&](const Signal& each) { return has_finding(heard, each); });
}

void FoundFaults::send_again() {
  for (const Signal& signal : std::exchange(unsettled, {})) add_finding(unacknowledged, signal);
}

}  // namespace gpumend
