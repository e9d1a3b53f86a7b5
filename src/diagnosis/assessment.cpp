#include "diagnosis/assessment.h"

#include <algorithm>
#include <map>

#include "diagnosis/root_cause.h"
#include "evidence/line_splitter.h"

namespace gpumend {
namespace {

// Rotated logs: the fault is in one file, and the boot that ended it in another.
bool rebooted_elsewhere(const Signal& signal, const Findings& own, std::span<const Findings> inputs) {
  if (signal.host.empty() || !signal.last.wall) return false;
  return std::ranges::any_of(inputs, [&](const Findings& other) {
    const auto boot = other.last_boot.find(signal.host);
    if (&other == &own || other.has_years != own.has_years || boot == other.last_boot.end()) return false;
    // With no years, a December boot may well be before a January fault.
    return boot->second > *signal.last.wall && (own.has_years || boot->second - *signal.last.wall < 24h * 183);
  });
}

void add(std::vector<Signal>& signals, const Signal& signal) {
  const bool dated = signal.first.uptime || signal.first.wall;
  const auto copy = std::ranges::find_if(
      signals, [&](const Signal& each) { return dated && same_kind(each, signal) && each.first == signal.first; });
  if (copy == signals.end()) {
    fold(signals, signal);
  } else if (signal.count > copy->count) {
    *copy = signal;
  }
}

// Returns whether the input was understood in full.
bool note_problems(const Findings& input, std::vector<std::string>& notes) {
  if (input.quoted_lines > 0) {
    notes.push_back(fmt::format("{}: {} with a GPU error's text came from a program, not the kernel, and did not count",
                                input.file, counted(input.quoted_lines, "line")));
  }
  const std::size_t before = notes.size();
  if (input.lines == 0) {
    notes.push_back(fmt::format("{}: it is empty", input.file));
  } else if (input.kernel_lines == 0) {
    notes.push_back(fmt::format("{}: it holds no kernel messages", input.file));
  } else if (input.prefixed_lines > 0 && input.foreign_lines > input.prefixed_lines) {
    notes.push_back(fmt::format("{}: most of it is not a kernel log, and that part was not judged", input.file));
  }
  if (input.broken_lines > 0) {
    notes.push_back(fmt::format("{}: {} with an Xid could not be read; it may have been cut off or wrapped", input.file,
                                counted(input.broken_lines, "line")));
  }
  if (input.lines_cut > 0) {
    notes.push_back(fmt::format("{}: only the first {} bytes were read of {}", input.file, max_line_bytes,
                                counted(input.lines_cut, "very long line")));
  }
  if (input.signals_dropped > 0) {
    notes.push_back(fmt::format("{}: only its {} most serious kinds of signal were kept; split it by node", input.file,
                                max_signals_per_input));
  }
  return notes.size() == before;
}

}  // namespace

std::string_view why_ignored(const Catalog& catalog, const Signal& signal) {
  if (signal.earlier_boot) return "from an earlier boot";
  return catalog.verdict_of(signal) == Verdict::healthy ? "harmless" : "withdrawn by a later line";
}

Assessment assess(const Catalog& catalog, std::span<const Findings> inputs, std::vector<std::string> unread) {
  bool understood = unread.empty() && !inputs.empty();
  Assessment assessment{.notes = std::move(unread)};
  // A file that names no host stands for a node of its own.
  std::map<std::pair<std::string, std::string>, std::vector<Signal>> nodes;
  for (const Findings& input : inputs) {
    understood = note_problems(input, assessment.notes) && understood;
    assessment.kernel_lines += input.kernel_lines;
    assessment.xids.insert(input.xids.begin(), input.xids.end());
    for (Signal signal : input.signals) {
      signal.earlier_boot = signal.earlier_boot || rebooted_elsewhere(signal, input, inputs);
      add(signal.earlier_boot ? assessment.ignored : nodes[{signal.host, signal.host.empty() ? input.file : ""}],
          signal);
    }
  }

  for (const auto& [node, signals] : nodes) {
    const std::vector<Diagnosis> diagnoses = find_root_causes(catalog, signals);
    std::ranges::copy_if(signals, std::back_inserter(assessment.ignored), [&](const Signal& signal) {
      return std::ranges::none_of(diagnoses,
                                  [&](const auto& each) { return std::ranges::count(each.evidence, signal); });
    });
    std::ranges::copy(diagnoses, std::back_inserter(assessment.diagnoses));
  }
  std::ranges::stable_sort(assessment.diagnoses, std::greater(), &Diagnosis::verdict);

  assessment.verdict = understood ? Verdict::healthy : Verdict::inconclusive;
  if (!assessment.diagnoses.empty()) {
    assessment.verdict = std::max(assessment.verdict, assessment.diagnoses.front().verdict);
    assessment.action = assessment.diagnoses.front().action();
  }
  if (!understood && assessment.verdict == Verdict::inconclusive) {
    assessment.notes.emplace_back("Collect the node's whole kernel log with 'sudo dmesg' or 'journalctl -k -b'");
  }
  return assessment;
}

}  // namespace gpumend
