#pragma once

#include <map>
#include <memory>
#include <string>

#include "detect/evidence/documents.h"
#include "detect/evidence/tools/tool.h"

namespace gpumend {

// Hands lines to the readers of tools and of documents. Each host has readers of its own, because a parallel shell
// interleaves the output of several. A reader is started by one of its keywords, and ends when its output does.
class ToolOutputs {
 public:
  // The readers record into `findings`, which must outlive this.
  ToolOutputs(const Catalog& catalog, Findings& findings) : catalog_(&catalog), findings_(&findings) {}

  // Whether a tool's output is under way, so that even a line with no keyword may matter.
  [[nodiscard]] bool active() const { return !hosts_.empty(); }

  // Call it for each line while `active`. It ends the readers of hosts that have fallen silent.
  void count_line();
  // Call it for each line that is not the kernel's, before `read`.
  void check_prefix(const Line& line);
  // Returns whether a reader took the line.
  bool read(const std::string& host, const Line& line);
  void finish();

  // The number of the first line where a tool's output was seen behind an unknown prefix, or 0.
  [[nodiscard]] std::uint64_t unread_line() const { return unread_line_; }

 private:
  struct RunningTool {
    std::unique_ptr<Tool> tool;
    unsigned misses = 0;
  };
  struct HostOutput {
    DocumentCollector documents;
    std::map<std::size_t, RunningTool> tools;  // by index in `tool_kinds`
    std::uint64_t last_line = 0;
  };
  using Hosts = std::map<std::string, HostOutput, std::less<>>;

  void look_behind_prefix(const Line& line);
  void close(Hosts::iterator host);

  const Catalog* catalog_;
  Findings* findings_;
  Hosts hosts_;
  std::uint64_t lines_counted_ = 0;
  // The words before a tool's output on the last line. They are a prefix if the next line has them too.
  std::string possible_prefix_;
  unsigned prefixes_sought_ = 0;
  std::uint64_t unread_line_ = 0;
};

}  // namespace gpumend
