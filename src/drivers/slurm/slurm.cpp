#include "drivers/slurm/slurm.h"

#include "base/text.h"
#include "codec/slurm/output.h"
#include "platform/clock.h"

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

Result<NodeStatus> Slurm::status(const effect::ReadNodeStatus& query, const std::stop_token& stop) const {
  // To scontrol these are keywords, and one of them means every node.
  if (const std::string name = lower(query.node.str()); name == "all" || name == "asap") {
    return fail("Slurm cannot have a node named {}", query.node.str());
  }
  const Invocation show = call({options_.scontrol, "--all", "show", "node", query.node.str()});
  auto shown = run_process(show, stop);
  if (!shown) return failure(shown);
  if (slurm_lacks_node(shown->output, query.node)) return status_of_unlisted(query.node, stop);
  auto status = whole_output(show, std::move(*shown)).and_then([&](const std::string& text) {
    return parse_slurm_node(text, query.node);
  });
  if (!status || !query.with_jobs) return status;
  const auto jobs = whole_jobs(query.node, stop);
  if (!jobs) return failure(jobs);
  for (const SlurmJob& each : *jobs) status->jobs.push_back(each.job);
  return status;
}

Result<SlurmNodes> Slurm::list_nodes(const std::stop_token& stop) const {
  Invocation list = call({options_.sinfo, "--noheader", "--all", std::string(sinfo_format)});
  list.max_output_bytes *= 16;
  return output_of(list, stop).and_then(parse_slurm_nodes);
}

Result<std::vector<ListedNode>> Slurm::nodes(const std::stop_token& stop) const {
  return list_with_hidden_nodes(stop).map([](SlurmNodes all) { return std::move(all.listed); });
}

Result<SlurmNodes> Slurm::list_with_hidden_nodes(const std::stop_token& stop) const {
  auto shown = list_nodes(stop);
  if (!shown) return failure(shown);
  auto all = partitions(stop);
  if (!all) return failure(all);
  for (auto& [name, own] : *all) {
    if (!shown->gpus.contains(name)) shown->listed.push_back({name, Membership::powered_down, "", std::move(own)});
  }
  return shown;
}

Result<std::map<NodeName, std::vector<std::string>>> Slurm::partitions(const std::stop_token& stop) const {
  return partition_settings(stop).and_then(parse_slurm_partitions);
}

Result<NodeStatus> Slurm::status_of_unlisted(const NodeName& node, const std::stop_token& stop) const {
  return partitions(stop).map([&](const auto& all) {
    return all.contains(node) ? status_of_hidden_node() : NodeStatus{.membership = Membership::deleted};
  });
}

Result<> Slurm::cordon(const effect::Cordon& cordon, const std::stop_token& stop) const {
  return scontrol({"update", "nodename=" + cordon.node.str(), "state=drain", "reason=" + cordon.reason}, stop);
}

Result<> Slurm::uncordon(const effect::Uncordon& uncordon, const std::stop_token& stop) const {
  return scontrol({"update", "nodename=" + uncordon.node.str(), "state=resume"}, stop);
}

Result<std::string> Slurm::config(const std::stop_token& stop) const {
  return output_of(call({options_.scontrol, "show", "config"}), stop);
}

Result<std::string> Slurm::partition_settings(const std::stop_token& stop) const {
  return output_of(call({options_.scontrol, "--all", "--oneliner", "show", "partition"}), stop);
}

Result<std::string> Slurm::users() const {
  return output_of(call({options_.scontrol, "show", "assoc_mgr", "flags=users"}));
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
  if (std::string skipped = why_reboot_is_skipped(*shown); !skipped.empty())
    return {act.node, act.repair, ActionOutcome::not_issued, std::move(skipped)};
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
