#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/named.h"
#include "base/result.h"
#include "base/text.h"

namespace gpumend {

namespace yaml {
class Value;
}

enum class Expect : std::uint8_t {
  gpus,
  nvlinks,
  nvlink_gbytes,
  pcie_width,
  pcie_generation,
  ports,
  port_gbits,
  all_reduce_gbytes,
  multi_node_all_reduce_gbytes,
  host_copy_gbytes,
  peer_copy_gbytes,
  rdma_gbits,
  gflops,
  memory_gbytes,
};
constexpr auto names_of(Expect) {
  return words("gpus", "nvlinks", "nvlink_gbytes", "pcie_width", "pcie_generation", "ports", "port_gbits",
               "all_reduce_gbytes", "multi_node_all_reduce_gbytes", "host_copy_gbytes", "peer_copy_gbytes",
               "rdma_gbits", "gflops", "memory_gbytes");
}

struct Figure {
  double value = 0;  // the least that a good node has
  std::string source;
};

// The limits for an all-reduce of one size across nodes. A value of 0 means that there is no limit.
struct PayloadLimit {
  std::uint64_t bytes = 0;
  double p95_us = 0;
  double bus_gbytes = 0;
};

// What a good node has. A figure that is absent is not judged.
struct Profile {
  std::string name;
  std::vector<std::string> models;  // globs for its GPU's product name
  std::map<Expect, Figure> figures;
  std::vector<PayloadLimit> payloads;

  [[nodiscard]] const Figure* find(Expect what) const;
  [[nodiscard]] bool fits(std::string_view model) const;
};
using Profiles = std::map<std::string, Profile, std::less<>>;

// The key `base` may name any profile in `known`.
[[nodiscard]] Profile read_profile(const std::string& name, const yaml::Value& value, const Profiles& known);
[[nodiscard]] Result<Profile> parse_profile(const TextFile& file, const Profiles& known);

[[nodiscard]] Result<Profile> find_profile(std::string_view name, const Profiles& known);
// The share of a profile's all-reduce floor that a payload of this size must reach.
[[nodiscard]] double floor_share_at(double bytes);
// Returns null if no profile is for this GPU model.
[[nodiscard]] const Profile* profile_for(std::string_view model, const Profiles& known);

}  // namespace gpumend
