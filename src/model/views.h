#pragma once

#include <map>

#include "model/diagnosis.h"
#include "model/inventory.h"
#include "model/records.h"
#include "model/scheduler.h"
#include "model/scope.h"

// How the fleet and its nodes stand at one moment. None of this is stored.
namespace gpumend {

// An action that a person could order now, and how it has done against this fault.
struct Choice {
  Action action = Action::none;
  bool loses_data = false;
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;
};

// Why a node or a switch is where it is, and what comes next.
struct Explanation {
  NodeName node;
  bool is_switch = false;
  NodeState state = NodeState::in_service;
  std::optional<Time> since;
  std::string because;
  std::string waiting_for;
  std::optional<Time> until;
  std::string next;
  std::string policy;
  std::vector<Action> ladder;
  std::vector<Action> tried;
  std::optional<Repair> repair;
  std::optional<std::uint64_t> ticket;
  Placement place;
  std::string signature;
  std::string summary;
  std::string meaning;  // of the signature, from the catalog
  Component component;
  std::vector<Signal> evidence;
  std::vector<Job> jobs;  // at the last look, which is taken only while a node is out
  std::vector<Choice> choices;
  std::vector<Diagnosis> other_faults;  // that are open too, and keep it out after this one
  std::string ticket_notice;            // of its open ticket: whether the machine is free to touch
  std::string revision;                 // changes with the fault, and with every decision about it
};

struct OpenIncident {
  NodeName node;
  NodeState state = NodeState::in_service;
  Time since;
  std::string signature;
  std::string summary;
  std::string waiting_for;
  std::optional<Time> until;
  bool stuck = false;  // it needs a person, and no approval, ticket or breaker says so
};

struct Overview {
  Time time;
  std::string mode;
  std::string layout;  // changes whenever the nodes' places may have
  std::uint64_t nodes = 0;
  std::uint64_t gpus = 0;            // of nodes that are not retired
  std::uint64_t gpus_available = 0;  // of those that gpumend does not hold
  std::vector<OpenIncident> incidents;
  std::vector<NodeName> stale;    // their agents have fallen silent
  std::vector<NodeName> missing;  // theirs have never enrolled
  std::vector<NodeName> blind;    // theirs cannot read the kernel log
  std::vector<Suspension> suspensions;
  std::map<NodeState, std::uint64_t> absent;  // how many nodes are left out of all the above, by why
};

// One part's latest speed in one test, beside its own past and like parts on other nodes.
struct Comparison {
  Component component;
  std::string suite;
  std::string name;
  double value = 0;
  std::optional<double> own_first;
  std::uint64_t peers = 0;
  std::optional<double> peer_median;
  std::string shortfall;  // why it is too slow, or empty
};

}  // namespace gpumend
