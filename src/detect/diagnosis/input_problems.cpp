#include "detect/diagnosis/input_problems.h"

#include <algorithm>

#include "base/text.h"
#include "detect/evidence/line_splitter.h"

namespace gpumend {
namespace {

constexpr std::size_t files_named = 3;

bool recognised(const Findings& input) {
  // A bug report's heading proves nothing by itself.
  return input.kernel_lines > 0 || input.sources.size() > input.sources.count("nvidia-bug-report");
}

std::vector<std::string> problems_of(const Findings& input) {
  std::vector<std::string> problems = input.problems;
  const bool only_kernel = input.sources.empty();
  if (input.binary) {
    problems.emplace_back("it is binary, not a log");
  } else if (problems.empty() && !recognised(input) && !input.signals.empty()) {
    problems.emplace_back("it holds no kernel messages, so only its network links were judged");
  } else if (problems.empty() && !recognised(input)) {
    problems.emplace_back(input.lines == 0 ? "it is empty"
                                           : "it holds no kernel messages, and nothing else that gpumend can judge");
  } else if (only_kernel && input.prefixed_lines > 0 && input.foreign_lines > input.prefixed_lines) {
    problems.emplace_back("most of it is not a kernel log, and that part was not judged");
  }
  if (input.broken_lines > 0) {
    problems.push_back(fmt::format("{} with an Xid could not be read; it may have been cut off or wrapped",
                                   counted(input.broken_lines, "line")));
  }
  if (input.misplaced_lines > 0) {
    problems.push_back(
        fmt::format("{} with the words of a fault could not be read, behind an unknown prefix or across a line break; "
                    "hand in the log as it was written",
                    counted(input.misplaced_lines, "line")));
  }
  // Jobs print whole configurations on one line.
  if (input.lines_cut > 0 && !input.sources.contains("job log")) {
    problems.push_back(fmt::format("only the start was read of {}; the limit is {} KiB, or {} MiB for JSON and XML",
                                   counted(input.lines_cut, "very long line"), max_line_bytes >> 10U,
                                   max_document_bytes >> 20U));
  }
  if (input.signals_dropped > 0) {
    problems.push_back(fmt::format("only {} kinds of signal were kept; split it by node", max_signals_per_input));
  }
  return problems;
}

}  // namespace

InputProblems find_input_problems(std::span<const Findings> inputs, bool job_explained) {
  bool understood = std::ranges::any_of(inputs, recognised);
  std::vector<std::string> notes;
  std::vector<std::string> skipped;
  for (const Findings& input : inputs) {
    if (input.quoted_lines > 0) {
      notes.push_back(
          fmt::format("{}: {} with a GPU error's text came from a program, not the kernel, and did not count",
                      input.file, counted(input.quoted_lines, "line")));
    }
    if (!recognised(input) && input.broken_lines + input.misplaced_lines == 0 && input.signals.empty() &&
        inputs.size() > 1 && (!input.asked_for || job_explained)) {
      skipped.push_back(input.file);
      continue;
    }
    for (const std::string& problem : problems_of(input)) {
      notes.push_back(fmt::format("{}: {}", input.file, problem));
      understood = false;
    }
    for (const std::string& remark : input.remarks) notes.push_back(fmt::format("{}: {}", input.file, remark));
  }
  if (!skipped.empty()) {
    const std::size_t count = skipped.size();
    skipped.resize(std::min(count, files_named));
    notes.push_back(fmt::format("Nothing that gpumend can judge was in {}: {}{}", counted(count, "file"),
                                join(skipped, ", "), count > files_named ? ", ..." : ""));
  }
  return {understood, std::move(notes)};
}

}  // namespace gpumend
