#pragma once

#include <map>
#include <string>
#include <string_view>

// What scontrol shows of slurm.conf. `config` is from `scontrol show config`.
namespace gpumend {

// Whether this release of Slurm knows the key at all.
[[nodiscard]] bool has_slurm_setting(std::string_view config, std::string_view key);

// Empty if the key has no value. A key with several, such as Prolog, gives its first.
[[nodiscard]] std::string slurm_setting(std::string_view config, std::string_view key);

// For a value with commas between its items. Letter case does not matter.
[[nodiscard]] bool slurm_setting_lists(std::string_view config, std::string_view key, std::string_view item);

// The value of one key for each partition that has a value of its own, from `scontrol --oneliner show partitions`.
[[nodiscard]] std::map<std::string, std::string> slurm_partition_setting(std::string_view partitions,
                                                                         std::string_view key);

}  // namespace gpumend
