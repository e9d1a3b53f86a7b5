#include "policy/ladder.h"

namespace gpumend {

bool recurs(const Diagnosis& fault, std::string_view signature, const Component& component) {
  return fault.signature == signature || same_part(fault.component, component);
}

std::vector<Action> tried_against(const Diagnosis& fault, std::span<const Attempt> attempts) {
  std::vector<Action> tried;
  for (const Attempt& attempt : attempts) {
    if (recurs(fault, attempt.signature, attempt.component)) tried.push_back(attempt.action);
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
