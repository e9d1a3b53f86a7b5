#pragma once

#include <set>

#include "sim/scenario.h"
#include "sim/simulation.h"

namespace gpumend::sim {

// Holds the engine to the safety rules. It sees what went in and what came out, as operators and drivers do, and
// keeps its own records. It never reads the engine's state or calls its policy code.
class Checker {
 public:
  explicit Checker(const Scenario& scenario) : scenario_(&scenario), policy_(&scenario.settings.policy) {}

  // For every event that the engine accepted.
  void check(const Event& event, const Step& step, Time now);
  void fail(int rule, std::string what);

  [[nodiscard]] const std::optional<Violation>& violation() const { return violation_; }

 private:
  struct Watch {
    std::uint64_t boot = 0;  // the latest that was reported
    std::uint64_t position = 0;
    std::set<std::string> reasons;  // of the cordons that the engine wrote
    bool out = false;
    bool overridden = false;
    bool burning_in = false;
    bool forced = false;
    bool evictable = false;  // it has had something worse than a degradation
    bool job_lost = false;
    std::optional<Time> checks_passed;
    std::optional<Time> acting_until;
    std::uint64_t repair = 0;  // the latest
    std::map<std::pair<std::string, Action>, int> tried;
    std::set<std::pair<std::string, Action>> unproven;  // tried perhaps; it may be again once a person has stepped in
  };
  struct Proposed {
    Repair repair;
    std::uint64_t boot = 0;
    std::optional<Action> approved;
    bool issued = false;
  };

  // ---- checker_notes.cpp
  void note_event(const Event& event, const Step& step);
  void note_report(const event::Report& event);
  void note_step(const Step& step);

  // ---- checker.cpp
  void check_effect(const Effect& effect, const Step& step);
  [[nodiscard]] const NodeStatus* fresh_status(const NodeName& node, int rule);
  void check_cordon(const effect::Cordon& cordon);
  void check_uncordon(const NodeName& node);
  void check_evict(const NodeName& node);
  void check_act(const effect::Act& act, const Step& step);
  void check_disruption(const Proposed& proposed, Action action, double gpu_hours);
  [[nodiscard]] bool policy_allows(const Repair& repair, Action action, double gpu_hours) const;
  void check_budget(const NodeName& node, std::optional<Budget> Policy::Budgets::* which,
                    const std::function<bool(const Watch&)>& counts);
  [[nodiscard]] std::string rack_of(const NodeName& node) const;

  const Scenario* scenario_;
  const Policy* policy_;
  const Event* event_ = nullptr;
  Time now_;
  std::optional<Violation> violation_;
  std::map<NodeName, Watch> nodes_;
  std::map<NodeName, std::string> moved_to_rack_;
  std::map<std::uint64_t, Proposed> repairs_;
  std::map<std::string, Breaker> breakers_;  // the open ones, as operators see them
  std::map<std::pair<SuspensionKind, std::string>, Time> suspended_until_;
  std::map<std::string, Time> checkpoints_;
  std::map<std::pair<std::string, Action>, int> successes_;
  Time muted_until_;
};

}  // namespace gpumend::sim
