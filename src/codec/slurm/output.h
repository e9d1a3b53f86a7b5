#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/node_name.h"
#include "model/scheduler.h"

namespace gpumend {

// From `scontrol show node NODE`. The reason comes without what Slurm itself appends to it.
[[nodiscard]] Result<NodeStatus> parse_slurm_node(std::string_view text, const NodeName& node);

// From the same. Slurm adds " : reboot issued" to a node's reason, but if the reason has that note from an earlier
// reboot, it replaces the whole of it. Returns the reason without Slurm's notes if that would happen, or else nothing.
[[nodiscard]] std::string reason_lost_by_reboot(std::string_view text);

// Every state in which a job has processes on its nodes. No field is one that a job's owner can fill freely.
constexpr std::string_view squeue_states = "--states=RUNNING,SUSPENDED,STOPPED,CONFIGURING,COMPLETING";
constexpr std::string_view squeue_format =
    "--Format=JobArrayID:|,State:|,StartTime:|,UserName:|,NumNodes:|,tres-alloc:|,tres-per-node:|,tres-per-job:|,"
    "NodeList:|";

struct SlurmJob {
  Job job;
  bool leaving = false;
  std::string nodes;  // as a host list
};

// From squeue with `squeue_format`, and times in seconds since 1970.
[[nodiscard]] Result<std::vector<SlurmJob>> parse_slurm_jobs(std::string_view text);

}  // namespace gpumend
