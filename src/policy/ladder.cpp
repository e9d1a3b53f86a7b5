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

Action next_rung(const std::vector<Action>& ladder, const std::vector<Action>& tried) {
  const auto rung = std::ranges::upper_bound(ladder, tried.empty() ? Action::none : std::ranges::max(tried));
  return rung == ladder.end() ? Action::ticket : *rung;
}

std::optional<Duration> patience(const Diagnosis& fault, const Policy::WaitForIdle& wait) {
  if (!wait.deadline || fault.verdict != Verdict::faulty) return std::nullopt;
  return fault.job_lost ? std::min(wait.grace, *wait.deadline) : *wait.deadline;
}

}  // namespace gpumend
