#include "codec/slurm/jobs.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "codec/slurm/output.h"

namespace gpumend {
namespace {

// In the order of `squeue_format`.
enum Column : std::uint8_t {
  job_id,
  job_state,
  start_time,
  user_name,
  node_count,
  allocated,
  per_node,
  per_job,
  node_list,
  record_id,
  task_count,
  per_task,
  per_socket,
  oversubscribe,
  column_count,
};

void count_gpus(std::span<const std::string_view> cells, SlurmJob& line) {
  const auto times = [&](Column count, Column each) {
    return to_number<std::uint32_t>(cells[count]).value_or(1) * slurm_gpus_in(cells[each]);
  };
  const std::uint64_t given = slurm_gpus_in(cells[allocated]);
  const std::uint64_t asked =
      std::max({times(node_count, per_node), times(task_count, per_task), slurm_gpus_in(cells[per_job])});
  line.job.gpus = given > 0 ? given : asked;
  // A job that has its nodes to itself gets all their GPUs, and squeue does not say how many sockets a job has.
  const bool may_have_more = cells[oversubscribe] == "NO" || slurm_gpus_in(cells[per_socket]) > 0;
  line.gpus_are_known = given > 0 || (asked > 0 && !may_have_more);
}

bool is_id(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789_+") == std::string_view::npos;
}

}  // namespace

Result<std::vector<SlurmJob>> parse_slurm_jobs(std::string_view text) {
  std::vector<SlurmJob> jobs;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    std::vector<std::string_view> cells = split(line, '|');
    std::ranges::transform(cells, cells.begin(), trim);
    if (cells.size() < column_count || !is_id(cells[job_id]) || !is_id(cells[record_id]))
      return fail("squeue printed a line that is not a job: '{}'", printable(line, 100));
    const std::chrono::seconds started(to_number<std::uint32_t>(cells[start_time]).value_or(0));
    SlurmJob job{
        .job = {.id = std::string(cells[job_id]), .started = Time(started), .owner = printable(cells[user_name], 64)},
        .leaving = cells[job_state] == "COMPLETING",
        .nodes = std::string(cells[node_list]),
        .record = std::string(cells[record_id])};
    count_gpus(cells, job);
    jobs.push_back(std::move(job));
  }
  return jobs;
}

std::vector<SlurmJob> join_components(std::vector<SlurmJob> lines) {
  std::vector<SlurmJob> jobs;
  std::map<std::string, std::size_t> places;
  for (SlurmJob& line : lines) {
    // The leader's record has the whole job's id.
    if (line.is_component()) line.record = line.job.id = line.whole_id();
    const auto [place, is_first] = places.try_emplace(line.job.id, jobs.size());
    if (is_first) {
      jobs.push_back(std::move(line));
      continue;
    }
    SlurmJob& whole = jobs[place->second];
    whole.job.gpus += line.job.gpus;
    whole.job.started = std::min(whole.job.started, line.job.started);
    whole.leaving = whole.leaving && line.leaving;
    if (!line.nodes.empty()) whole.nodes += (whole.nodes.empty() ? "" : ",") + line.nodes;
    if (line.job.checkpointed <= whole.job.checkpointed) continue;
    whole.job.checkpointed = line.job.checkpointed;
    whole.job.checkpoint_local = line.job.checkpoint_local;
  }
  return jobs;
}

}  // namespace gpumend
