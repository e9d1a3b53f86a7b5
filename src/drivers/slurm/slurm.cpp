#include "drivers/slurm/slurm.h"

#include "base/text.h"
#include "codec/slurm/job_comments.h"
#include "codec/slurm/output.h"
#include "inventory/csv.h"
#include "model/host_list.h"
#include "platform/clock.h"
#include "platform/log.h"

namespace gpumend {

Invocation Slurm::call(std::vector<std::string> arguments) const {
  // A user's own settings would change the format, or hide other people's jobs.
  Invocation invocation{.arguments = std::move(arguments),
                        .timeout = options_.timeout,
                        .environment = {"SQUEUE_*", "SINFO_*", "SCONTROL_*", "SCANCEL_*", "SLURM_TIME_FORMAT=%s"}};
  if (!options_.conf.empty()) invocation.environment.push_back("SLURM_CONF=" + options_.conf.string());
  return invocation;
}

Result<> Slurm::scontrol(std::vector<std::string> arguments, const std::stop_token& stop) const {
  arguments.insert(arguments.begin(), options_.scontrol);
  Invocation write = call(std::move(arguments));
  write.supervised = true;
  return output_of(write, stop).map(discard);
}

Result<std::string> Slurm::queue(const NodeName& node, const std::stop_token& stop) const {
  return output_of(call({options_.squeue, "--noheader", "--all", "--nodelist=" + node.str(), std::string(squeue_states),
                         std::string(squeue_format)}),
                   stop);
}

// If the comments cannot be read, the jobs count as unsaved. That only makes gpumend more careful.
std::vector<SlurmJob> Slurm::with_checkpoints(std::vector<SlurmJob> jobs, const std::optional<NodeName>& node,
                                              const std::stop_token& stop) const {
  if (jobs.empty()) return jobs;
  Invocation list =
      call({options_.squeue, "--noheader", "--all", std::string(squeue_states), std::string(squeue_comment_format)});
  if (node) list.arguments.push_back("--nodelist=" + node->str());
  list.max_output_bytes *= 64;
  const auto read =
      output_of(list, stop).and_then([&](const std::string& text) { return take_checkpoints(text, jobs); });
  if (!read && !stop.stop_requested()) log_warning("cannot read the jobs' checkpoints: " + read.error().message);
  return jobs;
}

Result<NodeStatus> Slurm::status(const effect::ReadNodeStatus& query, const std::stop_token& stop) const {
  // To scontrol these are keywords, and one of them means every node.
  if (const std::string name = lower(query.node.str()); name == "all" || name == "asap") {
    return fail("Slurm cannot have a node named {}", query.node.str());
  }
  auto status = output_of(call({options_.scontrol, "--all", "show", "node", query.node.str()}), stop)
                    .and_then([&](const std::string& text) { return parse_slurm_node(text, query.node); });
  if (!status || !query.with_jobs) return status;
  const auto jobs = queue(query.node, stop).and_then(parse_slurm_jobs).map([&](std::vector<SlurmJob> listed) {
    return with_checkpoints(std::move(listed), query.node, stop);
  });
  if (!jobs) return failure(jobs);
  for (const SlurmJob& each : *jobs) status->jobs.push_back(each.job);
  return status;
}

Result<std::vector<ListedNode>> Slurm::nodes(const std::stop_token& stop) const {
  return output_of(call({options_.sinfo, "--noheader", "--all", "--format=%N"}), stop)
      .and_then(expand_host_lines)
      .map(as_listed);
}

Result<std::vector<PlacedJob>> Slurm::jobs(const std::stop_token& stop) const {
  Invocation list =
      call({options_.squeue, "--noheader", "--all", std::string(squeue_states), std::string(squeue_format)});
  list.max_output_bytes *= 16;
  return output_of(list, stop)
      .and_then(parse_slurm_jobs)
      .map([&](std::vector<SlurmJob> listed) { return with_checkpoints(std::move(listed), std::nullopt, stop); })
      .and_then([](const std::vector<SlurmJob>& jobs) -> Result<std::vector<PlacedJob>> {
        std::vector<PlacedJob> placed;
        std::size_t names = 0;
        for (const SlurmJob& each : jobs) {
          auto nodes = expand_host_lines(each.nodes);
          if (!nodes) return fail("the nodes of job {}: {}", each.job.id, nodes.error().message);
          // Each list has a limit of its own, so the total cannot go far over this one.
          names += nodes->size();
          if (names > 10 * max_hosts)
            return fail("the jobs' lists of nodes have more than {} names in all", 10 * max_hosts);
          placed.push_back({each.job, std::move(*nodes)});
        }
        return placed;
      });
}

Result<> Slurm::cordon(const effect::Cordon& cordon, const std::stop_token& stop) const {
  return scontrol({"update", "nodename=" + cordon.node.str(), "state=drain", "reason=" + cordon.reason}, stop);
}

Result<std::string> Slurm::evict(const effect::Evict& evict, const std::stop_token& stop) const {
  const auto jobs = queue(evict.node, stop).and_then(parse_slurm_jobs);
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

Result<> Slurm::uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const {
  return scontrol({"update", "nodename=" + uncordon.node.str(), "state=resume"}, stop);
}

Result<> Slurm::notify(const effect::Notify& notify, const std::stop_token& stop) const {
  Result<> all;
  for (const Job& job : notify.jobs) {
    if (auto told = scontrol({"notify", job.id, notify.text}, stop); !told) all = std::move(told);
    if (!notify.ask_to_checkpoint || options_.checkpoint_signal.empty()) continue;
    const auto asked =
        output_of(call({options_.scancel, "--batch", "--signal=" + options_.checkpoint_signal, job.id}), stop);
    if (!asked) all = failure(asked);
  }
  return all;
}

Result<std::string> Slurm::setting(std::string_view key) const {
  return output_of(call({options_.scontrol, "show", "config"})).map([&](const std::string& text) {
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view value = trim(line.substr(line.find('=') + 1));
      if (trim(line.substr(0, line.find('='))) == key && value != "(null)") return printable(value);
    }
    return std::string();
  });
}

// With no nextstate and no ASAP, Slurm leaves the drain as it is. Either would lift or overwrite a drain that may be
// someone else's, and return the node unvalidated. The only reason that is ever given is the one that the node has.
event::Acted Slurm::perform(const effect::Act& act, Duration time_left, const LastCheck& last_check,
                            const std::stop_token& stop) const {
  const Instant deadline = steady_clock() + time_left;
  Invocation show = call({options_.scontrol, "--all", "show", "node", act.node.str()});
  show.timeout = std::min(show.timeout, time_left);
  const auto shown = output_of(show, stop);
  if (!shown) return {act.node, act.repair, ActionOutcome::not_issued, shown.error().message};
  if (const auto checked = last_check(); !checked)
    return {act.node, act.repair, ActionOutcome::not_issued, checked.error().message};

  Invocation reboot = call({options_.scontrol, "reboot"});
  if (const std::string reason = reason_lost_by_reboot(*shown); !reason.empty())
    reboot.arguments.push_back("reason=" + reason);
  reboot.arguments.push_back(act.node.str());
  reboot.timeout = std::min(reboot.timeout, std::chrono::floor<Duration>(deadline - steady_clock()));
  if (reboot.timeout <= 0s) return {act.node, act.repair, ActionOutcome::not_issued, "scontrol answered too late"};
  reboot.supervised = reboot.may_outlive_us = true;
  const auto completion = run_process(reboot, stop);
  if (!completion) return {act.node, act.repair, ActionOutcome::not_issued, completion.error().message};
  if (completion->succeeded()) return {act.node, act.repair, ActionOutcome::done, ""};
  const bool refused = contains(completion->errors, "RebootProgram isn't defined") ||
                       contains(completion->errors, "Access/permission denied") ||
                       contains(completion->errors, "Unable to contact slurm controller (connect failure)");
  return {act.node, act.repair, refused ? ActionOutcome::not_issued : ActionOutcome::failed,
          "scontrol " + completion->describe()};
}

}  // namespace gpumend
