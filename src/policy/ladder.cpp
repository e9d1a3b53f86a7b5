#include "policy/ladder.h"

namespace gpumend {

bool recurs(const Diagnosis& fault, std::string_view signature, const Component& component) {
  return fault.signature == signature || same_part(fault.component, component);
}

bool counts_against(const Diagnosis& fault, const Attempt& attempt) {
  if (attempt.part_only) return attempt.component.serial == fault.component.serial;
  return recurs(fault, attempt.signature, attempt.component);
}

std::vector<Action> tried_against(const Diagnosis& fault, std::span<const Attempt> attempts) {
  std::vector<Action> tried;
  for (const Attempt& attempt : attempts) {
    if (counts_against(fault, attempt)) tried.push_back(attempt.action);
  }
  return tried;
}

std::vector<Action> ladder_under(const Policy& policy, const Diagnosis& fault) {
  const bool replaced = !policy.ladder.empty() && !fault.signature.starts_with("requested-");
  std::vector<Action> ladder = replaced ? policy.ladder : fault.ladder;
  // A restart or a technician suits any fault. A narrower repair suits only a fault whose own ladder has it.
  std::erase_if(ladder, [&](Action rung) {
    return !restarts_node(rung) && !replaces_hardware(rung) && std::ranges::count(fault.ladder, rung) == 0;
  });
  if (!policy.validation.enabled) std::erase(ladder, Action::validate);
  return ladder;
}

std::vector<Action> runnable(const std::vector<Action>& ladder, const Executors& executors) {
  std::vector<Action> rungs;
  std::ranges::copy_if(ladder, std::back_inserter(rungs),
                       [&](Action each) { return each == Action::validate || executors.contains(each); });
  rungs.push_back(Action::ticket);
  return rungs;
}

Action next_rung(const std::vector<Action>& ladder, const std::vector<Action>& tried) {
  const Action heaviest = tried.empty() ? Action::none : std::ranges::max(tried);
  if (std::ranges::count(ladder, heaviest) > std::ranges::count(tried, heaviest)) return heaviest;
  const auto rung = std::ranges::upper_bound(ladder, heaviest);
  return rung == ladder.end() ? Action::ticket : *rung;
}

std::optional<Duration> patience(const Diagnosis& fault, const Policy::WaitForIdle& wait) {
  if (!wait.deadline || fault.verdict != Verdict::faulty) return std::nullopt;
  return fault.job_lost ? std::min(wait.grace, *wait.deadline) : *wait.deadline;
}

}  // namespace gpumend
