#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detect/evidence/headings.h"
#include "detect/evidence/job/job_reader.h"
#include "detect/evidence/kernel_log.h"
#include "detect/evidence/origins.h"
#include "detect/evidence/tool_outputs.h"

namespace gpumend {

// The keywords of the lines that `LineRouter` reads itself.
[[nodiscard]] std::vector<std::string> router_keywords();

// Offers each line of one input to the readers in turn, until one takes it: headings, the kernel log, tools' output,
// a bug report's sections, programs' messages, and last a job's log.
class LineRouter {
 public:
  LineRouter(const Catalog& catalog, std::string_view file);
  LineRouter(const LineRouter&) = delete;
  LineRouter& operator=(const LineRouter&) = delete;
  ~LineRouter() = default;

  // `line` still has its labels, and `labels` is the result of taking them off.
  void read(const Line& line, const Labels& labels);

  // Whether a tool's output is under way, so that no line may be skipped.
  [[nodiscard]] bool needs_every_line() const { return tools_.active(); }
  // `lines` are whole lines with no keyword. Returns how many of their first bytes may be skipped.
  [[nodiscard]] std::size_t skippable(std::string_view lines) const;
  [[nodiscard]] bool tool_read_last_line() const { return tool_read_last_line_; }

  // For what the caller finds out about the input as a whole.
  [[nodiscard]] Recorder recorder() { return {*catalog_, findings_}; }
  // Returns all that the readers found. Call it once.
  [[nodiscard]] Findings finish();

 private:
  void read_record(Labels labels);
  void read_output(Labels labels, const LogLine& prefix);
  bool read_bug_report(std::string_view text);
  bool read_program_message(Labels labels, const LogLine& prefix, const Line& line);
  void note_problems();

  const Catalog* catalog_;
  std::uint64_t line_number_ = 0;
  std::string line_start_;         // the first characters of this line
  std::string kernel_line_start_;  // the first characters of the kernel's last line
  bool tool_read_last_line_ = false;
  std::optional<unsigned> last_rank_;
  std::string last_sender_;
  std::uint64_t failed_fetch_ = 0;  // the line where dmesg or ssh says that it could not get a host's log
  unsigned bug_reports_ = 0;
  Headings headings_;
  Origins origins_;
  KernelLogReader kernel_;  // it keeps its own findings
  Findings findings_;       // of the other readers
  ToolOutputs tools_;
  JobReader job_;
};

}  // namespace gpumend
