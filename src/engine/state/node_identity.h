#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// What the engine knows of which machine is a node. engine/node/clones.h has the rules.
namespace gpumend {

// Stored with the node.
struct NodeIdentity {
  std::uint64_t run = 0;            // of the agent that was last believed
  std::string machine;              // as its firmware names it
  std::string installation;         // of its operating system
  std::optional<Time> disputed;     // since when no machine is believed
  std::vector<std::string> copies;  // boots that ran at the same time as one that was believed
  std::string refused_boot;         // a boot that tried to enrol while the node's own agent was reporting
  bool vouched = false;             // a person says that the one machine that is left is the node

  // Both are false unless both firmware ids are known.
  [[nodiscard]] bool is_same_machine(const std::string& other) const { return !other.empty() && other == machine; }
  [[nodiscard]] bool is_another_machine(const std::string& other) const {
    return !other.empty() && !machine.empty() && other != machine;
  }
  bool operator==(const NodeIdentity&) const = default;
};

// A boot that reports under the node's name, and is not the node's current one.
struct OtherBoot {
  std::string boot;
  Time first_heard;
  Time last_heard;
  bool spoke_last = false;    // it has reported since the current boot last did
  unsigned alternations = 0;  // how often the current boot has reported after it
};

// Kept only in memory.
struct BootWatch {
  std::optional<Time> current_heard;  // whether or not it was believed
  std::optional<Duration> uptime;     // the uptime in that report
  Time running_at;                    // the latest time at which it was surely running
  std::vector<OtherBoot> others;
};

}  // namespace gpumend
