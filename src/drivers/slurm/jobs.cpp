// The jobs on nodes: what is at stake, and telling and evicting them.

#include "base/text.h"
#include "codec/slurm/job_comments.h"
#include "codec/slurm/settings.h"
#include "drivers/slurm/slurm.h"
#include "model/host_list.h"
#include "platform/log.h"

namespace gpumend {

Result<std::string> Slurm::squeue(std::string_view format, const std::string& filter,
                                  const std::stop_token& stop) const {
  Invocation list = call({options_.squeue, "--noheader", "--all", std::string(squeue_states), std::string(format)});
  if (!filter.empty()) list.arguments.push_back(filter);
  // Users write the comments, and can make them far longer than a job's other fields.
  if (format == squeue_comment_format) {
    list.max_output_bytes *= 64;
  } else if (filter.empty()) {
    list.max_output_bytes *= 16;
  }
  return output_of(list, stop);
}

Result<std::vector<SlurmJob>> Slurm::lines_on(const NodeName& node, const std::stop_token& stop) const {
  return squeue(squeue_format, "--nodelist=" + node.str(), stop).and_then(parse_slurm_jobs);
}

Result<std::vector<SlurmJob>> Slurm::whole_jobs(const std::optional<NodeName>& node,
                                                const std::stop_token& stop) const {
  std::string filter = node ? "--nodelist=" + node->str() : "";
  auto lines = squeue(squeue_format, filter, stop).and_then(parse_slurm_jobs);
  if (!lines || lines->empty()) return lines;

  // A heterogeneous job is evicted whole, so its components on other nodes are at stake too.
  if (node && std::ranges::any_of(*lines, &SlurmJob::is_component)) {
    std::vector<std::string> ids;
    std::ranges::transform(*lines, std::back_inserter(ids), &SlurmJob::whole_id);
    filter = "--jobs=" + join(ids, ",");
    lines = squeue(squeue_format, filter, stop).and_then(parse_slurm_jobs);
    if (!lines) return lines;
  }
  if (const auto counted = count_unknown_gpus(*lines, stop); !counted) return failure(counted);

  // If the comments cannot be read, the jobs count as unsaved. That only makes gpumend more careful.
  const auto saved = squeue(squeue_comment_format, filter, stop).and_then([&](const std::string& text) {
    return take_checkpoints(text, *lines);
  });
  if (!saved && !stop.stop_requested()) log_warning("cannot read the jobs' checkpoints: " + saved.error().message);
  return join_components(std::move(*lines));
}

// Where nothing says how many GPUs a job has, it may have all that its nodes have.
Result<> Slurm::count_unknown_gpus(std::span<SlurmJob> lines, const std::stop_token& stop) const {
  if (std::ranges::all_of(lines, &SlurmJob::gpus_are_known)) return {};
  const auto settings = config(stop);
  if (!settings) return failure(settings);
  if (slurm_setting_lists(*settings, "AccountingStorageTRES", "gres/gpu")) return {};  // so these jobs have none
  const auto all = list_nodes(stop);
  if (!all) return failure(all);
  for (SlurmJob& line : lines) {
    if (line.gpus_are_known) continue;
    const auto names = expand_host_lines(line.nodes);
    if (!names) return fail("the nodes of job {}: {}", line.job.id, names.error().message);
    std::uint64_t gpus = 0;
    for (const NodeName& name : *names) gpus += all->gpus.contains(name) ? all->gpus.at(name) : 0;
    line.job.gpus = std::max(line.job.gpus, gpus);
  }
  return {};
}

Result<std::vector<PlacedJob>> Slurm::jobs(const std::stop_token& stop) const {
  const auto all = whole_jobs(std::nullopt, stop);
  if (!all) return failure(all);
  std::vector<PlacedJob> placed;
  std::size_t names = 0;
  for (const SlurmJob& each : *all) {
    auto nodes = expand_host_lines(each.nodes);
    if (!nodes) return fail("the nodes of job {}: {}", each.job.id, nodes.error().message);
    // Each list has a limit of its own, so the total cannot go far over this one.
    names += nodes->size();
    if (names > 10 * max_hosts) return fail("the jobs' lists of nodes have more than {} names in all", 10 * max_hosts);
    placed.push_back({each.job, std::move(*nodes)});
  }
  return placed;
}

Result<std::string> Slurm::evict(const effect::Evict& evict, const std::stop_token& stop) const {
  const auto jobs = lines_on(evict.node, stop).map(join_components);
  if (!jobs) return failure(jobs);
  std::vector<std::string> problems;
  for (const SlurmJob& each : *jobs) {
    if (each.leaving) continue;
    if (stop.stop_requested()) return fail("the eviction was called off");
    // Cancelling would lose the job for good, which is a person's decision.
    if (const auto requeued = scontrol({"requeue", each.job.id}, stop); !requeued) {
      problems.push_back(fmt::format("job {0} could not be requeued ({1}); let it end, or run 'scancel {0}'",
                                     each.job.id, requeued.error().message));
    }
  }
  if (!problems.empty()) return fail("{}", printable(join(problems, "; ")));
  return "";
}

// `scontrol notify` reads only a plain number, and would take the task 123_4 for the record 123. To scancel, on the
// other hand, a plain number may mean every task of an array.
Result<> Slurm::notify(const effect::Notify& notify, const std::stop_token& stop) const {
  const auto running = lines_on(notify.node, stop).map(join_components);
  if (!running) return failure(running);
  Result<> all;
  for (const SlurmJob& each : *running) {
    if (std::ranges::count(notify.jobs, each.job.id, &Job::id) == 0) continue;
    if (auto told = scontrol({"notify", each.record, notify.text}, stop); !told) all = std::move(told);
    if (!notify.ask_to_checkpoint || options_.checkpoint_signal.empty()) continue;
    const auto asked =
        output_of(call({options_.scancel, "--batch", "--signal=" + options_.checkpoint_signal, each.job.id}), stop);
    if (!asked) all = failure(asked);
  }
  return all;
}

}  // namespace gpumend
