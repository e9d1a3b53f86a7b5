#include "policy/lemons.h"

namespace gpumend {

std::vector<Lemon> find_lemons(std::span<const Fault> faults, std::span<const Breaker> breakers,
                               const std::function<const Policy&(const NodeName&)>& policy_of, Time now) {
  const auto shared = [&](const Fault& fault) {
    return std::ranges::any_of(breakers, [&](const Breaker& each) {
      return fault.time >= each.opened - policy_of(fault.node).breaker.window && fault.time <= each.last_fault &&
             each.nodes.contains(fault.node);
    });
  };
  std::map<std::pair<std::string, std::string>, std::vector<Fault>> records;
  for (const Fault& fault : faults) {
    if (fault.time < now - policy_of(fault.node).lemon.window || shared(fault)) continue;
    records[{"node", fault.node.str()}].push_back(fault);
    if (!fault.serial.empty()) records[{"part", fault.serial}].push_back(fault);
  }

  std::vector<Lemon> lemons;
  for (auto& [key, evidence] : records) {
    const Policy& policy = policy_of(evidence.back().node);
    if (evidence.size() < policy.lemon.faults) continue;
    std::set<std::string> kinds;
    std::set<std::string> nodes;
    for (const Fault& fault : evidence) {
      kinds.insert(fault.signature);
      nodes.insert(fault.node.str());
    }
    std::string summary = fmt::format("{} faults within {}: {}", evidence.size(), format_duration(policy.lemon.window),
                                      fmt::join(kinds, ", "));
    if (key.first == "part") summary += fmt::format("; on {}", fmt::join(nodes, ", "));
    lemons.push_back({key.first, key.second, std::move(summary), std::move(evidence)});
  }
  std::ranges::stable_sort(lemons, std::greater(), [](const Lemon& each) { return each.evidence.size(); });
  return lemons;
}

}  // namespace gpumend
