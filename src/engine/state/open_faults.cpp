#include "engine/state/open_faults.h"

#include <algorithm>
#include <tuple>

#include "policy/ladder.h"

namespace gpumend {
namespace {

using Progress = OpenFault::Progress;

// If a node has more faults, the most serious are kept, and those send it to a technician.
constexpr std::size_t max_open_faults = 64;

// A node's own link is not repaired at its switch.
Action lightest_cure(const std::vector<Action>& ladder) {
  const auto rung = std::ranges::find_if_not(ladder, on_a_port);
  return rung == ladder.end() ? Action::ticket : *rung;
}

auto urgency(const OpenFault& fault) { return std::tuple(fault.stands(), fault.diagnosis.verdict, fault.needs); }

// More of a cascade has arrived, and what seemed a fault of its own is part of it.
bool is_part_of(const OpenFault& earlier, const OpenFault& now) {
  const std::vector<Signal>& evidence = earlier.diagnosis.evidence;
  return !evidence.empty() && !earlier.is(now.diagnosis) &&
         std::ranges::any_of(now.diagnosis.evidence,
                             [&](const Signal& each) { return same_kind(each, evidence.front()); });
}

}  // namespace

OpenFault open_fault(Diagnosis diagnosis, const Policy& policy, std::string boot, Time now) {
  const Action by_catalog = lightest_cure(diagnosis.ladder);
  diagnosis.ladder = ladder_under(policy, diagnosis);
  const Action needs = std::min(by_catalog, lightest_cure(diagnosis.ladder));
  return {.diagnosis = std::move(diagnosis), .needs = needs, .since = now, .boot = std::move(boot)};
}

OpenFault* find_fault(OpenFaults& faults, const Diagnosis& diagnosis) {
  const auto found = std::ranges::find_if(faults, [&](const OpenFault& each) { return each.is(diagnosis); });
  return found == faults.end() ? nullptr : &*found;
}

void add_fault(OpenFaults& faults, OpenFault fault) {
  if (find_fault(faults, fault.diagnosis) != nullptr) return;
  std::erase_if(faults, [&](const OpenFault& each) {
    return each.diagnosis.evidence.empty() && each.diagnosis.signature == fault.diagnosis.signature;
  });
  faults.push_back(std::move(fault));
  if (faults.size() <= max_open_faults) return;
  const auto worth_keeping = [](const OpenFault& each) {
    return std::tuple(each.stands(), each.needs, each.diagnosis.verdict);
  };
  faults.erase(std::ranges::min_element(faults, {}, worth_keeping));
}

void update_faults(OpenFaults& faults, std::span<const OpenFault> showing, const Catalog& catalog, bool withdrawn) {
  std::erase_if(faults, [&](const OpenFault& known) {
    const auto replaces_it = [&](const OpenFault& each) {
      return is_part_of(known, each) && each.needs >= known.needs;
    };
    return known.progress == Progress::showing && std::ranges::any_of(showing, replaces_it);
  });
  for (OpenFault& known : faults) {
    if (known.progress == Progress::showing)
      known.progress = withdrawn && can_clear(known, catalog) ? Progress::cleared : Progress::unseen;
  }
  for (const OpenFault& seen : showing) {
    OpenFault* known = find_fault(faults, seen.diagnosis);
    if (known == nullptr) {
      add_fault(faults, seen);
      continue;
    }
    if (!known->stands()) known->since = seen.since;
    // An earlier boot may have shown the fault as more serious, and that diagnosis then stays.
    if (!known->stands() || seen.needs >= known->needs) {
      known->diagnosis = seen.diagnosis;
      known->needs = seen.needs;
    }
    known->progress = Progress::showing;
    known->boot = seen.boot;
  }
}

bool found_by_check(const Diagnosis& diagnosis) {
  return !diagnosis.evidence.empty() && !diagnosis.evidence.front().file.empty();
}

bool can_clear(const OpenFault& fault, const Catalog& catalog) {
  const Signature* signature = catalog.find(fault.diagnosis.signature);
  if (signature != nullptr && signature->happened) return false;
  return !fault.needs_hardware() || fault.diagnosis.verdict != Verdict::faulty;
}

const OpenFault* next_fault(const OpenFaults& faults) {
  return faults.empty() ? nullptr : &*std::ranges::max_element(faults, {}, urgency);
}

}  // namespace gpumend
