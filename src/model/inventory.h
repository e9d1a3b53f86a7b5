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
  std::optional<NodeName> hypervisor;  // of a virtual machine
  std::string bmc;
  std::string bmc_pin;
  std::string provider;     // from whom the machine is rented; empty if the site's own technicians repair it
  std::string instance_id;  // the provider's name for it

  bool operator==(const Placement&) const = default;
};

// The physical machine under a node, and the way to its BMC.
struct HostAccess {
  NodeName host;
  std::string bmc;  // a host name or an IP address, with an optional port; empty if there is none
  std::string pin;  // of the BMC's certificate
};

constexpr std::string_view host_mark = "{host}";

// With its first mark, if it has one, filled in.
[[nodiscard]] inline std::string with_host(std::string pattern, std::string_view host) {
  if (const auto at = pattern.find(host_mark); at != std::string::npos) pattern.replace(at, host_mark.size(), host);
  return pattern;
}

// `pattern` has {host} in it, for a host whose row names no BMC; or it is empty.
[[nodiscard]] inline HostAccess access_of(const NodeName& host, const Placement& place, const std::string& pattern) {
  return {host, place.bmc.empty() ? with_host(pattern, host.str()) : place.bmc, place.bmc_pin};
}

// Whether it is a name or an address with an optional port, and so is neither an option nor part of a path.
[[nodiscard]] inline bool is_address(std::string_view text) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]";
  return !text.empty() && text.front() != '-' && text.find_first_not_of(allowed) == std::string_view::npos;
}

using Inventory = std::map<NodeName, Placement>;

}  // namespace gpumend
