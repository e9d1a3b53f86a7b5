#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "model/node_name.h"
#include "model/records.h"

namespace gpumend {

// Where a machine is, what it depends on, and what it is for. Anything may be empty.
struct Placement {
  NodeName node;
  Location location;
  std::string network_switch;
  std::string power_feed;
  std::string driver;
  std::string model;
  std::uint64_t gpus = 8;
  bool spare = false;  // a host that a node can be migrated to
  std::string partition;
  std::map<std::string, std::string> labels;

  bool operator==(const Placement&) const = default;
};

using Inventory = std::map<NodeName, Placement>;

}  // namespace gpumend
