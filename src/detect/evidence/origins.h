#pragma once

#include <map>
#include <string>
#include <string_view>

#include "detect/evidence/findings.h"
#include "detect/evidence/labels.h"

namespace gpumend {

// Keeps the lines of different hosts, files and pods apart while one input is read, and gives them their hosts'
// names at its end, when all that can tell has been seen.
class Origins {
 public:
  // What to read the line under: its host, or a stand-in such as "task 3" or "file kern.log". Empty if it has no label.
  [[nodiscard]] std::string name_for(const Labels& labels);

  // A line that was read under `name` says itself which host it is of.
  void note_host(const std::string& name, std::string_view host);

  // The hosts of the names that `name_for` gave, where they are known to differ. Empty for a file with no host.
  [[nodiscard]] std::map<std::string, std::string> final_names() const;

  // Replaces stand-ins with hosts where those are known, and gives each host of a list the list's findings.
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

// Whether it stands in for a host that nothing names.
[[nodiscard]] inline bool is_stand_in(std::string_view host) { return host.find(' ') != std::string_view::npos; }

}  // namespace gpumend
