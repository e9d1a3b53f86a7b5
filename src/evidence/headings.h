#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpumend {

[[nodiscard]] std::vector<std::string> heading_keywords();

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
