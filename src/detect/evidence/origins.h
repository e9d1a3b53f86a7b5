#pragma once

#include <map>
#include <string>
#include <string_view>

#include "detect/evidence/findings.h"
#include "detect/evidence/labels.h"

namespace gpumend {

// Keeps the lines of different hosts, files and pods apart while one input is read. It assigns the hosts' names at the
// end of the input, when every clue to them has been seen.
class Origins {
 public:
  // The name to file the line under: its host, or a placeholder such as "task 3". It is empty if the line has no label.
  [[nodiscard]] std::string name_for(const Labels& labels);

  // Notes that a line filed under `name` gave its host in its own prefix.
  void note_host(const std::string& name, std::string_view host);

  // Maps the names that `name_for` gave to hosts, where the two differ. A file with no host maps to an empty name.
  [[nodiscard]] std::map<std::string, std::string> final_names() const;

  // Replaces placeholders with hosts where those are known. Findings under a list of hosts are copied to each of them.
  void rename_in(Findings& findings) const;

 private:
  struct File {
    std::string path;  // empty for a pod
    std::string host;  // from a label
    std::string heading;
  };

  std::map<std::string, File> files_;
  std::map<std::string, std::string> named_in_lines_;  // empty if they name several
};

// Whether this is a placeholder for a host that nothing names.
[[nodiscard]] inline bool is_stand_in(std::string_view host) { return host.find(' ') != std::string_view::npos; }

}  // namespace gpumend
