#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// What a file's name tells, where grep or tail has put it into the evidence.
namespace gpumend {

// Whether it is named as logs and saved outputs are: "n1.dmesg", "logs/n1/smi.txt", "/var/log/syslog.1".
[[nodiscard]] bool names_a_log(std::string_view path);

// The length of such a name at the front of `word`, if a dash follows it as in grep's lines of context. Else 0.
[[nodiscard]] std::size_t end_of_log_name(std::string_view word);

// For each path, the host that it names, or nothing. That is a word which says more than what kind of log it is, and
// which tells the path from the others. Where no word does, as in a path alone, it must have a number in it.
[[nodiscard]] std::vector<std::string> hosts_in_paths(std::span<const std::string> paths);

}  // namespace gpumend
