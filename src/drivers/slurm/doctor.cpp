#include "drivers/slurm/doctor.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "codec/slurm/settings.h"
#include "model/host_list.h"

namespace gpumend {
namespace {

// The whole line, since a second line with the same key would replace the first.
std::string line_with(std::string_view config, std::string_view key, std::string_view item) {
  const std::string value = slurm_setting(config, key);
  return fmt::format("'{}={}{}{}'", key, value, value.empty() ? "" : ",", item);
}

using SuspendTimes = std::map<std::string, std::string>;  // of the partitions that have their own

bool is_finite(const std::string& suspend_time) { return leading_number(suspend_time).has_value(); }

// Slurm takes the longest SuspendTime of a node's partitions, and the global one only if none has its own.
bool suspends_when_idle(const ListedNode& node, const SuspendTimes& own_times, bool suspends_globally) {
  std::vector<std::string> times;
  for (const std::string& partition : node.partitions) {
    if (own_times.contains(partition)) times.push_back(own_times.at(partition));
  }
  return times.empty() ? suspends_globally : std::ranges::all_of(times, is_finite);
}

// The partitions of the nodes that may have GPUs, and that no setting exempts from power saving.
std::set<std::string> partitions_at_risk(std::string_view config, const SuspendTimes& own_times,
                                         const SlurmNodes& nodes) {
  const bool suspends_globally = is_finite(slurm_setting(config, "SuspendTime"));
  // An entry such as "gpu[1-8]:4" exempts only some of its nodes. It is no host list, and so counts for none.
  const std::vector<NodeName> named =
      expand_hosts(slurm_setting(config, "SuspendExcNodes")).value_or(std::vector<NodeName>());
  const std::set<NodeName> exempt_nodes(named.begin(), named.end());
  const std::string exempt_partitions = slurm_setting(config, "SuspendExcParts");
  const std::vector<std::string_view> exempt = split(exempt_partitions, ',');
  // Where slurm.conf counts no GPUs at all, any node may have some.
  const bool counts_gpus = std::ranges::any_of(nodes.gpus, [](const auto& each) { return each.second > 0; });

  std::set<std::string> partitions;
  for (const ListedNode& node : nodes.listed) {
    const auto gpus = nodes.gpus.find(node.name);
    const bool has_no_gpus = counts_gpus && gpus != nodes.gpus.end() && gpus->second == 0;
    const bool is_exempt = exempt_nodes.contains(node.name) ||
                           std::ranges::find_first_of(node.partitions, exempt) != node.partitions.end();
    if (!has_no_gpus && !is_exempt && suspends_when_idle(node, own_times, suspends_globally))
      partitions.insert(node.partitions.begin(), node.partitions.end());
  }
  return partitions;
}

bool saves_power(std::string_view config) { return !slurm_setting(config, "SuspendProgram").empty(); }

bool is_before_23_02(std::string_view config) { return !has_slurm_setting(config, "SuspendExcStates"); }

DoctorCheck check_power_saving(std::string_view config, const SuspendTimes& own_times, const SlurmNodes& nodes) {
  const std::string subject = "slurm.conf: power saving";
  if (!saves_power(config)) return {subject, "it is off"};
  if (slurm_setting_lists(config, "SuspendExcStates", "DRAIN")) return {subject, "it leaves drained nodes on"};
  const std::set<std::string> partitions = partitions_at_risk(config, own_times, nodes);
  const bool nodes_have_own_times = leading_number(slurm_setting(config, "SLURM_VERSION")) >= 26;
  if (partitions.empty() && nodes_have_own_times) {
    return {subject,
            "a SuspendTime on a NodeName line, which is not checked, would power a drained node down. Set " +
                line_with(config, "SuspendExcStates", "DRAIN"),
            true};
  }
  if (partitions.empty()) return {subject, "it leaves the GPU nodes on"};

  std::string text = "Slurm powers a drained node down, which stops its repair until a person powers it up";
  if (slurm_setting_lists(config, "SlurmctldParameters", "idle_on_node_suspend"))
    text += ", and idle_on_node_suspend lifts its drain until gpumend drains it again";
  if (is_before_23_02(config)) {
    text += ". 'SuspendExcStates=DRAIN' prevents that from Slurm 23.02 on. With this release, set " +
            line_with(config, "SuspendExcParts", fmt::format("{}", fmt::join(partitions, ","))) +
            ", which keeps every node of those partitions on";
  } else {
    text += ". Set " + line_with(config, "SuspendExcStates", "DRAIN");
  }
  return {subject, fail("{}", text)};
}

bool hides_cloud_nodes(std::string_view config, const SlurmNodes& nodes) {
  const bool has_hidden_nodes = nodes.listed.size() > nodes.gpus.size();
  return saves_power(config) && is_before_23_02(config) && (nodes.has_cloud_nodes || has_hidden_nodes) &&
         !slurm_setting_lists(config, "PrivateData", "cloud");
}

DoctorCheck check_prolog(std::string_view config) {
  const std::string subject = "slurm.conf: Prolog";
  if (slurm_setting(config, "Prolog").empty()) return {subject, "there is none"};
  if (slurm_setting_lists(config, "SchedulerParameters", "nohold_on_prolog_fail"))
    return {subject, "a job that it turns away is requeued"};
  return {subject,
          "a job that it turns away, as gpumend's hook does on a faulty node, is held until someone releases it. Set " +
              line_with(config, "SchedulerParameters", "nohold_on_prolog_fail"),
          true};
}

DoctorCheck check_requeue(std::string_view config) {
  const std::string subject = "slurm.conf: JobRequeue";
  if (slurm_setting(config, "JobRequeue") != "0") return {subject, "batch jobs can be requeued"};
  return {subject,
          "only a job that was submitted with --requeue can be evicted, and a repair waits for any other. Set "
          "'JobRequeue=1'",
          true};
}

Result<std::string> check_reboot_program(std::string_view config) {
  const std::string program = slurm_setting(config, "RebootProgram");
  if (program.empty()) return fail("slurm.conf has no RebootProgram. Set 'RebootProgram=/usr/sbin/reboot'");
  return "Slurm runs " + program + " on the node. Whether it is there was not tried";
}

}  // namespace

DoctorCheck check_slurm_permission(std::string_view config, std::string_view users, unsigned uid) {
  const std::string subject = "scheduler: permission";
  const std::string slurm_user = slurm_setting(config, "SlurmUser");
  const std::string own_id = fmt::format("({})", uid);
  if (uid == 0 || slurm_user.ends_with(own_id)) return {subject, "this user may drain and resume"};
  const auto is_own_admin = [&](std::string_view line) {
    const std::vector<std::string_view> fields = split_words(line);
    return fields.size() > 1 && fields.front().starts_with("UserName=") && fields.front().ends_with(own_id) &&
           fields.back() == "AdminLevel=Administrator";
  };
  if (std::ranges::none_of(split(users, '\n'), is_own_admin))
    return {subject, fail("this user is neither root nor SlurmUser, which is {}", slurm_user)};
  return {subject,
          fmt::format("this user is an administrator, and may drain and resume. But Slurm lets only root and SlurmUser "
                      "notify other people's jobs, so jobs are requeued without warning. Run the controller as {}",
                      slurm_user),
          true};
}

std::vector<DoctorCheck> check_slurm_settings(std::string_view config, std::string_view partitions,
                                              const SlurmNodes& nodes, bool reboots) {
  const SuspendTimes own_times = slurm_partition_setting(partitions, "SuspendTime");
  std::vector<DoctorCheck> checks{check_power_saving(config, own_times, nodes), check_prolog(config),
                                  check_requeue(config)};
  if (hides_cloud_nodes(config, nodes)) {
    checks.push_back(
        {"slurm.conf: PrivateData",
         "Slurm hides a cloud node that is powered down, so neither gpumend nor 'sinfo -R' can see its drain. Set " +
             line_with(config, "PrivateData", "cloud"),
         true});
  }
  if (reboots) checks.push_back({"reboot", check_reboot_program(config)});
  return checks;
}

}  // namespace gpumend
