#include "codec/slurm/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace gpumend {
namespace {

std::optional<std::string_view> find_setting(std::string_view config, std::string_view key) {
  for (const std::string_view line : split(config, '\n')) {
    const std::size_t equals = line.find('=');
    const std::string_view name = trim(line.substr(0, std::min(equals, line.find('['))));
    if (name == key && equals != std::string_view::npos) return trim(line.substr(equals + 1));
  }
  return std::nullopt;
}

}  // namespace

bool has_slurm_setting(std::string_view config, std::string_view key) { return find_setting(config, key).has_value(); }

std::string slurm_setting(std::string_view config, std::string_view key) {
  const std::string_view value = find_setting(config, key).value_or("");
  const bool is_unset = value == "(null)" || (key == "PrivateData" && value == "none");
  return is_unset ? "" : printable(value, config.size());
}

bool slurm_setting_lists(std::string_view config, std::string_view key, std::string_view item) {
  const std::string value = lower(find_setting(config, key).value_or(""));
  return std::ranges::count(split(value, ','), lower(item)) > 0;
}

std::map<std::string, std::string> slurm_partition_setting(std::string_view partitions, std::string_view key) {
  std::map<std::string, std::string> values;
  for (const std::string_view line : split(partitions, '\n')) {
    const std::string fields = fmt::to_string(fmt::join(split_words(line), "\n"));
    const std::string name = slurm_setting(fields, "PartitionName");
    const std::string value = slurm_setting(fields, key);
    if (!name.empty() && !value.empty() && value != "GLOBAL") values[name] = value;
  }
  return values;
}

}  // namespace gpumend
