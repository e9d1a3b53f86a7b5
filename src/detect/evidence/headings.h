#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpumend {

[[nodiscard]] std::vector<std::string> heading_keywords();

// Whether the heading is a shell prompt whose command may print another host's log.
[[nodiscard]] bool may_reach_another_host(std::string_view heading);

// Returns the size of the first whole lines of `lines` that start much as `usual` does, and so cannot be headings.
[[nodiscard]] std::size_t lines_like(std::string_view usual, std::string_view lines);

// Tracks which host wrote each line of a paste from several nodes. It reads shell prompts, and the headings of tail,
// dshbak, clush -b, Ansible and pssh.
class Headings {
 public:
  // Whether the line is a heading.
  bool read(std::string_view line);
  // It is empty until a heading has named a host.
  [[nodiscard]] const std::string& host() const { return host_; }
  // The file that the last heading of tail named.
  [[nodiscard]] const std::string& file() const { return file_; }

 private:
  std::string host_;
  std::string file_;
  unsigned rules_ = 0;  // lines of dashes, of which each heading has two
  bool after_rule_ = false;
};

}  // namespace gpumend
