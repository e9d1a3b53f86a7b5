#pragma once

#include <string>
#include <vector>

#include "policy/ladder.h"
#include "policy/policy.h"

namespace gpumend {

struct Settings {
  Policy policy;
  Executors executors;
  Duration scheduler_timeout = 30s;
  Duration heartbeat = 15s;
  std::vector<std::string> diskless;  // patterns, with * and ?, for nodes that enrol anew at every boot
};

}  // namespace gpumend
