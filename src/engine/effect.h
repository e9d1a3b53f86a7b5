#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "model/action.h"
#include "model/component.h"
#include "model/node_name.h"
#include "model/scheduler.h"

// Everything that the engine can ask for. A node has at most one scheduler call under way.
namespace gpumend::effect {

// Answered by event::Status.
struct Look {
  NodeName node;
  std::uint64_t call = 0;
  bool with_jobs = true;
};

// These three are answered by event::Written. Each follows a successful Look, and may be repeated.
struct Cordon {
  NodeName node;
  std::uint64_t call = 0;
  std::string reason;
};
struct Evict {
  NodeName node;
  std::uint64_t call = 0;
};
struct Uncordon {
  NodeName node;
  std::uint64_t call = 0;
};

// Asks for every node that the scheduler has. Answered by event::Listed.
struct List {};

// A message for the owners of jobs. It has no answer.
struct Notify {
  NodeName node;
  std::vector<Job> jobs;
  std::string text;
  bool ask_to_checkpoint = false;
};

// A disruptive action, answered by event::Acted. It is asked for once and must never be retried.
struct Act {
  NodeName node;
  std::uint64_t repair = 0;
  Action action = Action::none;
  Component component;
  std::string reason;
  Time expires;
  std::optional<NodeName> spare;  // for a migration
};

}  // namespace gpumend::effect

namespace gpumend {

using Effect = std::variant<effect::Look, effect::Cordon, effect::Evict, effect::Uncordon, effect::Notify, effect::Act,
                            effect::List>;

}  // namespace gpumend
