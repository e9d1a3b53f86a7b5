#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/time.h"

namespace gpumend {

struct Job {
  std::string id;
  std::uint64_t gpus = 0;  // of the whole job, on all its nodes
  Time started;
  std::string owner;
  std::optional<Time> checkpointed;
};

// A node as its scheduler sees it.
struct NodeStatus {
  bool scheduled = true;  // false where there is no scheduler, and so nothing to cordon or wait for
  bool cordoned = false;
  std::string reason;     // as whoever cordoned it gave it
  bool reachable = true;  // the scheduler could start a job there, were it not cordoned
  std::vector<Job> jobs;
};

}  // namespace gpumend
