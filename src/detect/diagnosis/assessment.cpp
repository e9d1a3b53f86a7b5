#include "detect/diagnosis/assessment.h"

#include <algorithm>

#include "detect/diagnosis/input_problems.h"
#include "detect/diagnosis/job/post_mortem.h"
#include "detect/diagnosis/nodes.h"
#include "detect/diagnosis/readings.h"
#include "detect/diagnosis/root_cause.h"
#include "detect/diagnosis/sweep_signals.h"

namespace gpumend {
namespace {

// Every signal of a node is compared with every other, so their number is limited. A node has too many only if
// several unnamed nodes were taken for one.
bool keep_most_serious(const Catalog& catalog, std::vector<Signal>& signals) {
  if (signals.size() <= max_signals_per_input) return false;
  std::ranges::stable_sort(signals, std::greater(), [&](const Signal& each) { return catalog.verdict_of(each); });
  signals.resize(max_signals_per_input);
  return true;
}

void add_root_causes(const Catalog& catalog, const std::vector<Signal>& signals, Assessment& assessment,
                     const std::set<std::string>& hosts = {}) {
  std::vector<Diagnosis> diagnoses = find_root_causes(catalog, signals);
  std::multimap<std::uint64_t, const Signal*> quoted;  // by line
  for (const Diagnosis& diagnosis : diagnoses) {
    for (const Signal& each : diagnosis.evidence) quoted.emplace(each.line, &each);
  }
  std::ranges::copy_if(signals, std::back_inserter(assessment.ignored), [&](const Signal& signal) {
    // A message such as "Link up" is normal, so it is not listed among the ignored signals.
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

void note_what_was_read(const Findings& input, Assessment& assessment) {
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

// A boot ends a signal, but does not repair a part that needs a technician.
void note_broken_parts(const Catalog& catalog, const std::vector<Signal>& history, std::vector<std::string>& notes) {
  for (const Signal& each : history) {
    if (first_rung(*catalog.find(each.signature)) != Action::ticket) continue;
    notes.push_back(
        fmt::format("{}:{}: before the last boot, {} {}. A reboot does not mend that; make sure that someone has",
                    each.file, each.line, describe(each.component), catalog.find(each.signature)->title));
  }
}

// Orders the diagnoses and gives the verdict, which is healthy only if every input was understood.
void conclude(std::span<const Findings> inputs, std::vector<std::string> unread, Assessment& assessment) {
  // Among equally serious diagnoses, the one that stopped the job comes first.
  std::ranges::stable_sort(assessment.diagnoses, std::greater(), [](const Diagnosis& each) {
    return std::pair(each.verdict, !each.ranks.empty() || !each.victim_ranks.empty());
  });

  const bool job_explained = std::ranges::any_of(
      assessment.diagnoses, [](const Diagnosis& each) { return each.component.kind == ComponentKind::job; });
  InputProblems problems = find_input_problems(inputs, job_explained);
  const bool understood = problems.all_understood && unread.empty();
  std::ranges::move(problems.notes, std::back_inserter(unread));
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
}

}  // namespace

std::string_view why_ignored(const Catalog& catalog, const Signal& signal) {
  if (signal.earlier_boot) return "from an earlier boot";
  return catalog.verdict_of(signal) == Verdict::healthy ? "harmless" : "withdrawn by a later line";
}

Assessment assess(const Catalog& catalog, std::span<const Findings> inputs, std::vector<std::string> unread,
                  const Profile* profile) {
  Assessment assessment;
  const EvidenceByNode joined = join_by_node(inputs);
  assessment.ignored = joined.history;
  for (const NodeEvidence& node : joined.nodes) {
    std::vector<Signal> signals = node.signals;
    std::ranges::move(judge_readings(catalog, node.readings, profile), std::back_inserter(signals));
    if (keep_most_serious(catalog, signals)) {
      unread.push_back(fmt::format("{}: only {} kinds of signal were judged; give each node a folder",
                                   node.host.empty() ? "a node with no name" : node.host, max_signals_per_input));
    }
    add_root_causes(catalog, signals, assessment);
    if (!node.host.empty()) assessment.hosts.insert(node.host);
    if (profile != nullptr) note_other_model(catalog, node, *profile, assessment.notes);
  }
  note_broken_parts(catalog, joined.history, assessment.notes);
  for (const Findings& input : inputs) note_what_was_read(input, assessment);
  for (const SweepSignals& sweep : signals_of_sweeps(catalog, inputs, profile)) {
    add_root_causes(catalog, sweep.signals, assessment, sweep.hosts);
    std::ranges::copy(sweep.notes, std::back_inserter(assessment.notes));
  }
  add_post_mortem(catalog, inputs, joined, assessment);
  conclude(inputs, std::move(unread), assessment);
  return assessment;
}

}  // namespace gpumend
