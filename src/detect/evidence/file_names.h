#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Reads the file names that grep and tail put into their output.
namespace gpumend {

// Whether it is named as logs and saved outputs are: "n1.dmesg", "logs/n1/smi.txt", "/var/log/syslog.1".
[[nodiscard]] bool names_a_log(std::string_view path);

// The length of a log's name at the front of `word`, if a dash follows it as in grep's context lines. Otherwise 0.
[[nodiscard]] std::size_t end_of_log_name(std::string_view word);

// Returns the host that each path names, or an empty string. The host is a word that does not just describe the kind of
// log, and that differs between the paths. If no word differs, as with a single path, it must contain a number.
[[nodiscard]] std::vector<std::string> hosts_in_paths(std::span<const std::string> paths);

}  // namespace gpumend
