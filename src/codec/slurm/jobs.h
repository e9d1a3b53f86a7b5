#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/scheduler.h"

// What squeue prints about jobs.
namespace gpumend {

// Every state in which a job has processes on its nodes. No field is one that a job's owner can fill freely.
constexpr std::string_view squeue_states = "--states=RUNNING,SUSPENDED,STOPPED,CONFIGURING,COMPLETING";
constexpr std::string_view squeue_format =
    "--Format=JobArrayID:|,State:|,StartTime:|,UserName:|,NumNodes:|,tres-alloc:|,tres-per-node:|,tres-per-job:|,"
    "NodeList:|,JobID:|,NumTasks:|,tres-per-task:|,tres-per-socket:|,OverSubscribe:|";

// One line of squeue: a job, a task of an array ("123_4"), or a component of a heterogeneous job ("123+1").
struct SlurmJob {
  Job job;
  bool leaving = false;
  std::string nodes;   // as a host list
  std::string record;  // the plain number that is unique to this line
  // Slurm counts a job's GPUs only where AccountingStorageTRES has them. Otherwise `job.gpus` is what it asked for,
  // and this is false if it may have been given more.
  bool gpus_are_known = false;

  // The id under which Slurm requeues it. A heterogeneous job has one for all its components.
  [[nodiscard]] std::string whole_id() const { return job.id.substr(0, job.id.find('+')); }
  [[nodiscard]] bool is_component() const { return whole_id() != job.id; }
};

// From squeue with `squeue_format`, and times in seconds since 1970.
[[nodiscard]] Result<std::vector<SlurmJob>> parse_slurm_jobs(std::string_view text);

// Makes one job of the components of each heterogeneous job.
[[nodiscard]] std::vector<SlurmJob> join_components(std::vector<SlurmJob> lines);

}  // namespace gpumend
