#pragma once

#include <deque>

#include "engine/event.h"
#include "engine/state/link_incident.h"
#include "fabric/link_watch.h"
#include "fabric/locator.h"

namespace gpumend {

// The `file` of a signal that a survey or a sweep, and not its agent, raised on a node.
constexpr std::string_view from_fabric = "fabric";

struct PendingCall {
  std::uint64_t id = 0;
  Time made;
  Time expires;
};

struct RunningTest {
  FabricTest test;
  Locator locator;
  bool routine = false;  // a periodic test, of which only failures go into the history
  Time began;
  Time round_ended;
  std::map<NodeName, IdleNode> idle;  // at the start of this round
  std::deque<Pair> waiting;
  std::map<std::uint64_t, std::pair<Pair, Time>> out;  // the sweeps under way, each with its deadline
  std::vector<SweepVerdict> verdicts;                  // as stored, in the locator's order
  std::string last_blank;                              // why a sweep had no result
};

// Links, faults, tests and coverage are stored. The rest is learnt again after a restart.
struct Fabric {
  Links links;
  Graph graph;
  std::string origin;
  LinkWatch watch;
  std::vector<std::string> problems;
  std::map<std::string, std::string> optics;  // by port

  std::optional<PendingCall> survey;
  std::optional<Time> surveyed_from;  // the start of the last survey that has ended
  Time next_survey;
  Time earliest_survey;
  std::set<NodeName> optics_wanted;             // nodes whose optical modules the next survey reads
  std::map<std::string, std::string> reported;  // nodes' troubled links, each with the boot in which its node was told
  // Switches that are dark or failing, or have an open fault. The network faults of nodes under them wait.
  std::map<std::string, std::string> suspects;

  std::map<std::uint64_t, LinkIncident> faults;         // the open ones
  std::map<std::string, FabricFaultFacts> lately;       // the last to close, by subject
  std::map<std::uint64_t, event::PortChanged> answers;  // by repair
  std::set<std::uint64_t> enabling;                     // faults whose port is being enabled
  Time ports_changed;
  bool surveyed_whole = false;  // a survey since the controller's start has had no failing source

  std::map<std::string, Coverage> coverage;
  std::map<NodeName, std::string> wanted;  // and why
  std::map<NodeName, Time> attempted;
  std::set<NodeName> unknown_reservations;  // nodes that carry gpumend's reservation, of which it has no record
  std::deque<FabricTest> queue;
  std::optional<RunningTest> running;
  std::optional<PendingCall> idle_look;
  Time next_idle_look;

  std::map<std::string, Time> paged;
  std::optional<Time> wake;

  void forget_optics(const Link& link) {
    optics.erase(link.near.str());
    optics.erase(link.far.str());
  }
  void wake_by(Time time) { wake = std::min(time, wake.value_or(time)); }
  void hurry_survey() {
    next_survey = std::min(next_survey, earliest_survey);
    wake_by(next_survey);
  }
  // A hold has ended or a budget has room again. A link that waited for that goes on only at a survey.
  void wake_waiting_links() {
    const auto waits = [](const auto& each) {
      const LinkIncident& fault = each.second;
      return fault.in<phase::Held, phase::Draining>() || (fault.disabled && fault.validation() != nullptr);
    };
    if (std::ranges::any_of(faults, waits)) hurry_survey();
  }
  // The node is swept when it is next idle.
  void want(const NodeName& node, const std::string& why, Time now) {
    if (!wanted.try_emplace(node, why).second) return;
    attempted.erase(node);
    next_idle_look = now;
    wake_by(now);
  }
  [[nodiscard]] bool passed_since(const std::string& name, Time time) const {
    const auto found = coverage.find(name);
    return found != coverage.end() && found->second.passed && found->second.tested >= time;
  }
};

[[nodiscard]] inline std::string node_coverage(const NodeName& node) { return "node:" + node.str(); }
[[nodiscard]] inline std::string uplink_coverage(const std::string& name) { return "uplinks:" + name; }

// The link or the switch that has the fault. A later fault with the same subject counts as its return.
[[nodiscard]] inline std::string subject_of(const FabricFaultFacts& fault) {
  return fault.link ? fault.link->id() : fault.device.str();
}

}  // namespace gpumend
