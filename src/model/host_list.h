#pragma once

#include <string_view>
#include <vector>

#include "model/node_name.h"

// Slurm's host lists: "gpu[01-04,7],login1". A few bytes can name a great many hosts, so every limit is checked
// before any name is made.
namespace gpumend {

constexpr std::size_t max_hosts = 200'000;

struct HostListSize {
  std::size_t hosts = 0;
  std::size_t bytes = 0;  // of all their names, at most
};

// What it would expand to. A reader of many lists adds these up against its own limits, before it expands any.
[[nodiscard]] Result<HostListSize> measure_hosts(std::string_view list, std::size_t most = max_hosts);

[[nodiscard]] Result<std::vector<NodeName>> expand_at_most(std::string_view list, std::size_t most);
[[nodiscard]] inline Result<std::vector<NodeName>> expand_hosts(std::string_view list) {
  return expand_at_most(list, max_hosts);
}

// Such lists, one to a line.
[[nodiscard]] Result<std::vector<NodeName>> expand_host_lines(std::string_view lines);

}  // namespace gpumend
