#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpumend {

[[nodiscard]] std::vector<std::string> heading_keywords();

// Whether it is a prompt whose command may show the log of some other host than its own.
[[nodiscard]] bool may_reach_another_host(std::string_view heading);

// How many of the first bytes of `lines` are whole lines that start much as `usual` does, and so are no heading.
[[nodiscard]] std::size_t lines_like(std::string_view usual, std::string_view lines);

// Follows whose output it is, in a paste from several nodes: by shell prompts, and by the headings of tail,
// dshbak, clush -b, Ansible and pssh.
class Headings {
 public:
  // Whether the line is a heading.
  bool read(std::string_view line);
  // Empty before the first heading that names one.
  [[nodiscard]] const std::string& host() const { return host_; }
  // Under a heading of tail's.
  [[nodiscard]] const std::string& file() const { return file_; }

 private:
  std::string host_;
  std::string file_;
  unsigned rules_ = 0;  // lines of dashes, of which each heading has two
  bool after_rule_ = false;
};

}  // namespace gpumend
