#include "drivers/slurm/doctor.h"

#include <algorithm>

#include "base/text.h"
#include "codec/slurm/settings.h"

namespace gpumend {
namespace {

// The whole line, since a second line with the same key would replace the first.
std::string line_with(std::string_view config, std::string_view key, std::string_view item) {
  const std::string value = slurm_setting(config, key);
  return fmt::format("'{}={}{}{}'", key, value, value.empty() ? "" : ",", item);
}

DoctorCheck check_power_saving(std::string_view config) {
  const std::string subject = "slurm.conf: power saving";
  if (slurm_setting(config, "SuspendProgram").empty()) return {subject, "it is off"};
  if (slurm_setting_lists(config, "SuspendExcStates", "DRAIN")) return {subject, "it leaves drained nodes on"};

  std::string text = "Slurm powers a drained node down, which stops its repair until a person powers it up";
  if (slurm_setting_lists(config, "SlurmctldParameters", "idle_on_node_suspend"))
    text += ", and idle_on_node_suspend lifts its drain until gpumend drains it again";
  const bool has_the_key = has_slurm_setting(config, "SuspendExcStates");
  text += has_the_key ? ". Set " + line_with(config, "SuspendExcStates", "DRAIN")
                      : ". 'SuspendExcStates=DRAIN' prevents that from Slurm 23.02 on. With this release, set "
                        "'SuspendExcParts=PARTITION,...' to the GPU nodes' partitions";
  // Then it depends on the partitions, which may have a SuspendTime of their own, whether any GPU node is powered down.
  const bool may_be_spared = !leading_number(slurm_setting(config, "SuspendTime")) ||
                             !slurm_setting(config, "SuspendExcNodes").empty() ||
                             !slurm_setting(config, "SuspendExcParts").empty();
  if (may_be_spared) return {subject, "where it applies, " + text, true};
  return {subject, fail("{}", text)};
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
  std::string program = slurm_setting(config, "RebootProgram");
  if (program.empty()) return fail("slurm.conf has no RebootProgram. Set 'RebootProgram=/usr/sbin/reboot'");
  return program;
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

std::vector<DoctorCheck> check_slurm_settings(std::string_view config, bool reboots) {
  std::vector<DoctorCheck> checks{check_power_saving(config), check_prolog(config), check_requeue(config)};
  if (reboots) checks.push_back({"reboot", check_reboot_program(config)});
  return checks;
}

}  // namespace gpumend
