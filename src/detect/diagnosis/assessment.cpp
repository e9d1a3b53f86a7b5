#include "detect/diagnosis/assessment.h"

#include <algorithm>

#include "detect/diagnosis/job/post_mortem.h"
#include "detect/diagnosis/judge.h"
#include "detect/diagnosis/nodes.h"
#include "detect/diagnosis/root_cause.h"
#include "detect/evidence/line_splitter.h"

namespace gpumend {
namespace {

constexpr std::size_t files_named = 3;
constexpr std::size_t max_sweeps_compared = 2048;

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
  if (input.buried_lines > 0) {
    problems.push_back(
        fmt::format("{} with the words of a fault could not be read, behind an unknown prefix or across a line break; "
                    "hand in the log as it was written",
                    counted(input.buried_lines, "line")));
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

// Returns whether all was understood. A file that holds nothing known is passed over if it only lay in a folder, or
// may be the log of a rank that had nothing to say.
bool note_problems(std::span<const Findings> inputs, bool job_explained, std::vector<std::string>& notes) {
  const bool any = std::ranges::any_of(inputs, recognised);
  bool understood = any;
  std::vector<std::string> skipped;
  for (const Findings& input : inputs) {
    if (input.quoted_lines > 0) {
      notes.push_back(
          fmt::format("{}: {} with a GPU error's text came from a program, not the kernel, and did not count",
                      input.file, counted(input.quoted_lines, "line")));
    }
    if (!recognised(input) && input.broken_lines + input.buried_lines == 0 && input.signals.empty() &&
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
  return understood;
}

// Every signal of a node is compared with every other. One node has this many only if many that are unnamed were
// taken for one.
bool keep_most_serious(const Catalog& catalog, std::vector<Signal>& signals) {
  if (signals.size() <= max_signals_per_input) return false;
  std::ranges::stable_sort(signals, std::greater(), [&](const Signal& each) { return catalog.verdict_of(each); });
  signals.resize(max_signals_per_input);
  return true;
}

void diagnose(const Catalog& catalog, const std::vector<Signal>& signals, Assessment& assessment,
              const std::set<std::string>& hosts = {}) {
  std::vector<Diagnosis> diagnoses = find_root_causes(catalog, signals);
  std::multimap<std::uint64_t, const Signal*> quoted;  // by line
  for (const Diagnosis& diagnosis : diagnoses) {
    for (const Signal& each : diagnosis.evidence) quoted.emplace(each.line, &each);
  }
  std::ranges::copy_if(signals, std::back_inserter(assessment.ignored), [&](const Signal& signal) {
    // "Link up" is no oddity.
    const Signature& signature = *catalog.find(signal.signature);
    if (signature.verdict == Verdict::healthy && !signature.state.empty() && !signature.outage &&
        code_of(signal).empty())
      return false;
    const auto [first, end] = quoted.equal_range(signal.line);
    return std::none_of(first, end, [&](const auto& each) { return *each.second == signal; });
  });
  for (Diagnosis& each : diagnoses) {
    if (hosts.size() > 1) each.hosts.assign(hosts.begin(), hosts.end());
    assessment.diagnoses.push_back(std::move(each));
  }
}

void take_stock(const Findings& input, Assessment& assessment) {
  assessment.xids.insert(input.xids.begin(), input.xids.end());
  assessment.sources.insert(input.sources.begin(), input.sources.end());
  if (input.kernel_lines > 0) assessment.sources.emplace("kernel log");
  if (!input.driver_version.empty()) assessment.driver_versions.insert(input.driver_version);
  std::set<std::string>& hosts = assessment.hosts;
  hosts.insert(input.hosts.begin(), input.hosts.end());
  for (const Signal& each : input.signals) hosts.insert(each.host);
  for (const Reading& each : input.readings) hosts.insert(each.host);
  for (const Sweep& each : input.sweeps) hosts.insert(each.hosts.begin(), each.hosts.end());
  for (const JobEvent& each : input.job.events) hosts.insert({each.signal.host, each.peer});
  for (const auto& [rank, place] : input.job.placement) hosts.insert(place.host);
  hosts.erase("");
}

void note_other_model(const Catalog& catalog, const NodeEvidence& node, const Profile& profile,
                      std::vector<std::string>& notes) {
  for (const Reading& each : node.readings) {
    const Profile* own = each.part.kind == ComponentKind::gpu ? profile_for(each.model, catalog.profiles()) : nullptr;
    if (own == nullptr || profile.models.empty() || profile.fits(each.model)) continue;
    const std::string note = fmt::format("The profile is {}, but the evidence shows the {} of the profile {}",
                                         profile.name, each.model, own->name);
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
}

}  // namespace

std::string_view why_ignored(const Catalog& catalog, const Signal& signal) {
  if (signal.earlier_boot) return "from an earlier boot";
  return catalog.verdict_of(signal) == Verdict::healthy ? "harmless" : "withdrawn by a later line";
}

Assessment assess(const Catalog& catalog, std::span<const Findings> inputs, std::vector<std::string> unread,
                  const Profile* profile) {
  Assessment assessment;
  const Joined joined = join_by_node(inputs);
  assessment.ignored = joined.history;
  for (const NodeEvidence& node : joined.nodes) {
    std::vector<Signal> signals = node.signals;
    std::ranges::move(judge_readings(catalog, node.readings, profile), std::back_inserter(signals));
    if (keep_most_serious(catalog, signals)) {
      unread.push_back(fmt::format("{}: only {} kinds of signal were judged; give each node a folder",
                                   node.host.empty() ? "a node with no name" : node.host, max_signals_per_input));
    }
    diagnose(catalog, signals, assessment);
    if (!node.host.empty()) assessment.hosts.insert(node.host);
    if (profile != nullptr) note_other_model(catalog, node, *profile, assessment.notes);
  }
  std::vector<const Sweep*> sweeps;
  for (const Findings& input : inputs) {
    for (const Sweep& sweep : input.sweeps) sweeps.push_back(&sweep);
  }
  sweeps.resize(std::min(sweeps.size(), max_sweeps_compared));
  for (const Signal& each : joined.history) {
    if (first_rung(*catalog.find(each.signature)) != Action::ticket) continue;
    assessment.notes.push_back(
        fmt::format("{}:{}: before the last boot, {} {}. A reboot does not mend that; make sure that someone has",
                    each.file, each.line, describe(each.component), catalog.find(each.signature)->title));
  }
  for (const Findings& input : inputs) {
    take_stock(input, assessment);
    for (const Sweep& sweep : input.sweeps) {
      diagnose(catalog, judge_sweep(catalog, sweep, sweeps, input.file, profile, assessment.notes), assessment,
               sweep.hosts);
    }
  }
  add_post_mortem(catalog, inputs, joined, assessment);
  // Of equally serious ones, that which stopped the job comes first.
  std::ranges::stable_sort(assessment.diagnoses, std::greater(), [](const Diagnosis& each) {
    return std::pair(each.verdict, !each.ranks.empty() || !each.victim_ranks.empty());
  });

  const bool job_explained = std::ranges::any_of(
      assessment.diagnoses, [](const Diagnosis& each) { return each.component.kind == ComponentKind::job; });
  const bool all_read = unread.empty();
  const bool understood = note_problems(inputs, job_explained, unread) && all_read;
  assessment.notes.insert(assessment.notes.begin(), unread.begin(), unread.end());
  assessment.verdict = understood ? Verdict::healthy : Verdict::inconclusive;
  if (!assessment.diagnoses.empty()) {
    assessment.verdict = std::max(assessment.verdict, assessment.diagnoses.front().verdict);
    assessment.action = assessment.diagnoses.front().action();
  }
  if (!understood && assessment.verdict == Verdict::inconclusive) {
    assessment.notes.emplace_back(
        "Collect the node's whole kernel log with 'sudo dmesg' or 'journalctl -k -b', and 'nvidia-smi -q'");
  }
  return assessment;
}

}  // namespace gpumend
