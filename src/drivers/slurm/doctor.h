#pragma once

#include <string_view>
#include <vector>

#include "codec/slurm/output.h"
#include "drivers/doctor_check.h"

// What `gpumend doctor` makes of Slurm's settings, which `config` has from `scontrol show config`. No I/O.
namespace gpumend {

// `users` is from `scontrol show assoc_mgr flags=users`.
[[nodiscard]] DoctorCheck check_slurm_permission(std::string_view config, std::string_view users, unsigned uid);

// Names each setting that would defeat a repair, with the line to change. `partitions` is from
// `scontrol --oneliner show partitions`.
[[nodiscard]] std::vector<DoctorCheck> check_slurm_settings(std::string_view config, std::string_view partitions,
                                                            const SlurmNodes& nodes, bool reboots);

}  // namespace gpumend
