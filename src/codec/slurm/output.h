#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/node_name.h"
#include "model/scheduler.h"

// What scontrol and sinfo print about nodes. Times are in seconds since 1970.
namespace gpumend {

// From `scontrol show node NODE`. The reason comes without what Slurm itself appends to it.
[[nodiscard]] Result<NodeStatus> parse_slurm_node(std::string_view text, const NodeName& node);

// Whether that command has answered that there is no such node.
[[nodiscard]] bool slurm_lacks_node(std::string_view text, const NodeName& node);

// From the same. Slurm adds " : reboot issued" to a node's reason, but if the reason has that note from an earlier
// reboot, it replaces the whole of it. Returns the reason without Slurm's notes if that would happen, or else nothing.
[[nodiscard]] std::string reason_lost_by_reboot(std::string_view text);

// From the same. `scontrol reboot` skips a node in some states, and succeeds all the same. Empty if it would not.
[[nodiscard]] std::string why_reboot_is_skipped(std::string_view text);

constexpr std::string_view sinfo_format = "--Format=NodeList:|,PartitionName:|,StateComplete:|,Gres:|";

struct SlurmNodes {
  std::vector<ListedNode> listed;          // in the order of their names
  std::map<NodeName, std::uint64_t> gpus;  // of those that sinfo shows
  bool has_cloud_nodes = false;
};

// From sinfo with `sinfo_format`.
[[nodiscard]] Result<SlurmNodes> parse_slurm_nodes(std::string_view text);

// Each node's partitions, from `scontrol --oneliner show partition`. This has the nodes that Slurm hides elsewhere too:
// those that are FUTURE, and before 23.02 the cloud nodes that are powered down.
[[nodiscard]] Result<std::map<NodeName, std::vector<std::string>>> parse_slurm_partitions(std::string_view text);

// How many GPUs a list such as "cpu=2,gres/gpu=16" or "gpu:h100:8(S:0-1)" names.
[[nodiscard]] std::uint64_t slurm_gpus_in(std::string_view resources);

}  // namespace gpumend
