#include "detect/diagnosis/job/post_mortem.h"

#include <algorithm>

#include "detect/diagnosis/job/failure.h"

namespace gpumend {
namespace {

constexpr std::size_t max_evidence = 64;
// All ranks of a job report the same loss, so a few hosts are enough.
constexpr std::size_t hosts_examined = 64;
// Bad data takes some steps to reach the loss, and the loss is printed only now and then.
constexpr Duration corruption_window = 30min;

class PostMortem {
 public:
  PostMortem(const Catalog& catalog, std::span<const Findings> inputs, const EvidenceByNode& joined,
             Assessment& assessment)
      : catalog_(&catalog),
        joined_(&joined),
        job_(inputs, joined.input_hosts),
        failure_(catalog, job_),
        assessment_(&assessment),
        node_faults_(assessment.diagnoses.size()),
        has_kernel_logs_(std::ranges::any_of(inputs, [](const Findings& each) { return each.kernel_lines > 0; })) {}

  void run() {
    std::ranges::copy(failure_.ignored, std::back_inserter(assessment_->ignored));
    const bool corrupted = explain_numbers();
    if (failure_.happened()) explain_failure(corrupted);
    for (JobCause report : failure_.hardware_reports(true)) {
      report.ranks.clear();
      report.detail = "the job went on";
      add(report);
    }
    if (const auto slowdown = find_slowdown(job_)) explain_slowdown(*slowdown);
  }

 private:
  [[nodiscard]] std::span<Diagnosis> node_faults() const {
    return std::span(assessment_->diagnoses).first(node_faults_);
  }

  // A node's log that is handed in with a job's log is taken to belong to it, unless the job lists all its nodes.
  [[nodiscard]] bool ran_on(const std::string& host) const {
    const bool all_placed = job_.log.world_size > 0 && job_.log.placement.size() >= job_.log.world_size;
    return host.empty() || !all_placed || job_.ranks_by_host.contains(short_host(host));
  }

  [[nodiscard]] bool any_signal(const Diagnosis& fault, bool Signature::* property) const {
    return catalog_->find(fault.signature)->*property || std::ranges::any_of(fault.evidence, [&](const Signal& each) {
             return catalog_->find(each.signature)->*property;
           });
  }

  Diagnosis& add(const JobCause& cause) {
    const Signature& signature = *catalog_->find(cause.signature);
    Diagnosis diagnosis{.signature = signature.name,
                        .verdict = signature.verdict,
                        .ladder = signature.ladder,
                        .component = {.kind = signature.component}};
    if (!cause.evidence.empty() && cause.hosts.size() < 2 &&
        cause.evidence.front().component.kind == signature.component &&
        (cause.hosts.empty() || cause.hosts.front() == cause.evidence.front().host)) {
      diagnosis.component = cause.evidence.front().component;
    }
    if (const auto place =
            cause.ranks.size() == 1 ? job_.log.placement.find(*cause.ranks.begin()) : job_.log.placement.end();
        place != job_.log.placement.end() && signature.component == ComponentKind::gpu && !diagnosis.component.pci) {
      diagnosis.component.pci = place->second.pci;
    }
    diagnosis.summary = printable(
        describe(diagnosis.component) + " " + signature.title + (cause.detail.empty() ? "" : ": " + cause.detail), 400);
    involve(diagnosis, cause);
    if (diagnosis.hosts.size() == 1) diagnosis.host = diagnosis.hosts.front();
    return assessment_->diagnoses.emplace_back(std::move(diagnosis));
  }

  void involve(Diagnosis& diagnosis, const JobCause& cause) const {
    diagnosis.ranks.assign(cause.ranks.begin(), cause.ranks.end());
    diagnosis.hosts = cause.hosts.empty() ? job_.hosts_of(cause.ranks) : cause.hosts;
    add_victims(diagnosis, cause.waiting, cause.evidence);
  }

  static void add_victims(Diagnosis& diagnosis, std::set<unsigned> ranks, const std::vector<Signal>& lines) {
    ranks.insert(diagnosis.victim_ranks.begin(), diagnosis.victim_ranks.end());
    diagnosis.victim_ranks.clear();
    std::ranges::set_difference(ranks, diagnosis.ranks, std::back_inserter(diagnosis.victim_ranks));
    for (const Signal& line : lines) {
      if (diagnosis.evidence.size() < max_evidence && std::ranges::count(diagnosis.evidence, line) == 0)
        diagnosis.evidence.push_back(line);
    }
  }

  // Makes a node's fault the cause, in place of what the job's own files suggested.
  void blame(Diagnosis& fault, JobCause seen, std::string_view effect) const {
    std::set<unsigned> placed = job_.ranks_on(fault.host, fault.component);
    std::set<unsigned> both;
    std::ranges::set_intersection(placed, seen.ranks, std::inserter(both, both.end()));
    // Ranks that the job's files blame are the culprits, unless they are known to be on other hosts.
    const bool elsewhere = !fault.host.empty() && !job_.hosts_of(seen.ranks).empty();
    if (!both.empty() || !placed.empty() || elsewhere) seen.ranks = both.empty() ? std::move(placed) : std::move(both);
    seen.hosts = fault.host.empty() ? job_.hosts_of(seen.ranks) : std::vector{fault.host};
    involve(fault, seen);
    fault.summary = printable(fmt::format("{}; {}", fault.summary, effect), 600);
  }

  // Returns whether a memory error takes the blame.
  bool explain_numbers() {
    std::vector<Diagnosis*> corrupting;
    for (Diagnosis& fault : node_faults()) {
      if (ran_on(fault.host) && any_signal(fault, &Signature::corrupts)) corrupting.push_back(&fault);
    }
    std::map<std::string, std::size_t> examined;
    for (const JobEvent& event : job_.log.events) {
      if (event.signal.signature != "job-nan" && event.signal.signature != "job-loss-spike") continue;
      if (++examined[event.signal.signature] > hosts_examined) continue;
      for (Diagnosis* candidate : corrupting) {
        Diagnosis& fault = *candidate;
        const Signal& error = fault.evidence.front();
        const auto since_first = time_between(error.first, event.signal.last);
        const auto since_last = time_between(error.last, event.signal.first);
        // Loss spikes are common, so one counts only if the clocks show that it followed the error.
        const bool follows = since_first && since_last ? *since_first >= -1min && *since_last <= corruption_window
                                                       : event.signal.signature == "job-nan";
        if (!follows) continue;
        std::erase_if(assessment_->ignored, [&](const Signal& each) {
          return each.file == event.signal.file && each.line == event.signal.line;
        });
        const JobCause seen{.signature = "job-numbers-corrupted", .evidence = {event.signal}};
        if (!takes_node_out(fault.action())) {
          const Signature& signature = *catalog_->find(seen.signature);
          fault.signature = signature.name;
          fault.ladder = signature.ladder;
        }
        blame(fault, seen, "the job's loss went wrong after it, so restart from a checkpoint older than the error");
        return true;
      }
    }
    return false;
  }

  void explain_failure(bool corrupted) {
    auto reports = failure_.hardware_reports(false);
    auto own = failure_.explanation();
    if (own && own->signature == "job-nan") {
      if (corrupted) return;
      if (has_kernel_logs_) own->signature = "job-diverged";
    }
    // A plain mistake in the program is blamed on a node only if the clocks show a fault there at that time.
    const bool mistake = reports.empty() && own && catalog_->find(own->signature)->verdict == Verdict::application &&
                         own->signature != "job-time-limit";
    const JobCause seen = reports.empty() ? own.value_or(JobCause()) : reports.front();
    std::optional<std::size_t> culprit = blame_node(seen, mistake);
    if (!culprit)
      culprit = blame_outage(seen, mistake, !reports.empty() && reports.front().signature == "job-port-error");
    const bool by_node = culprit.has_value();
    for (std::size_t i = by_node ? 1 : 0; i < reports.size(); ++i) {
      add(reports[i]);
      if (!culprit) culprit = assessment_->diagnoses.size() - 1;
    }
    // The program's own error stands if it came before the first report of faulty hardware.
    const bool stands =
        own &&
        (reports.empty() ? !by_node
                         : catalog_->find(own->signature)->verdict == Verdict::application && !own->evidence.empty() &&
                               began_before(own->evidence.front(), reports.front().evidence.front()));
    if (stands) {
      add(*own);
      culprit = assessment_->diagnoses.size() - 1;
    }
    if (culprit) add_victims(assessment_->diagnoses[*culprit], failure_.victims(), failure_.victims_lines());
  }

  std::optional<std::size_t> blame_node(const JobCause& seen, bool mistake) {
    std::optional<std::size_t> first;
    const auto faults = node_faults();
    for (std::size_t i = 0; i < faults.size(); ++i) {
      const Signal& root = faults[i].evidence.front();
      const bool dated = root.first.uptime || root.first.wall;
      const bool fatal = faults[i].job_lost || (faults[i].verdict == Verdict::faulty && (dated || root.xid)) ||
                         (seen.signature == "job-ecc-error" && any_signal(faults[i], &Signature::corrupts)) ||
                         faults[i].signature == "network-link-down" || faults[i].signature == "port-down";
      if (!ran_on(faults[i].host)) continue;
      const auto together = failure_.coincides(root.first, root.last);
      // These faults stop one process, so they explain only a failure that the job's own log does not. Symptoms are
      // left out, because every killed job logs Xid 45.
      const bool stops_one =
          (faults[i].verdict == Verdict::application && !catalog_->find(faults[i].signature)->symptom) ||
          any_signal(faults[i], &Signature::corrupts);
      const bool vague = seen.signature == "job-cuda-error" || seen.signature == "job-killed";
      const bool unexplained =
          !seen.signature.empty() && catalog_->find(seen.signature)->verdict == Verdict::inconclusive;
      if (!fatal && !(stops_one && unexplained && together.value_or(vague))) continue;
      if (together == false) {
        assessment_->notes.push_back(fmt::format(
            "{}: by the logs' clocks, which may be in different zones, its fault did not come when the job failed",
            root.file));
      } else if (together.value_or(!mistake) && (!first || faults[i].verdict > faults[*first].verdict ||
                                                 (faults[i].verdict == faults[*first].verdict &&
                                                  began_before(root, faults[*first].evidence.front())))) {
        first = i;
      }
    }
    if (!first) return first;
    Diagnosis& fault = faults[*first];
    if (fault.verdict == Verdict::degraded && !takes_node_out(fault.action()))
      fault.ladder = catalog_->find("job-link-outage")->ladder;
    blame(fault, seen, "this is what stopped the job");
    return first;
  }

  std::optional<std::size_t> blame_outage(const JobCause& seen, bool mistake, bool port_reported) {
    const RetryWindow retries = nccl_retry_window(job_.log);
    const LinkOutage* longest = nullptr;
    for (const NodeEvidence& node : joined_->nodes) {
      if (node.outages.empty() || !ran_on(node.host)) continue;
      for (const LinkOutage& each : node.outages) {
        Stamp end = each.start.first;
        if (end.wall) *end.wall += std::chrono::duration_cast<Duration>(each.length);
        if (failure_.coincides(each.start.first, end).value_or(!mistake) &&
            (longest == nullptr || each.length > longest->length))
          longest = &each;
      }
    }
    const bool network = port_reported || failure_.lost_connections();
    if (longest == nullptr) {
      if (network)
        assessment_->notes.push_back("The host's kernel log would show how long the link was down; " + retries.text);
      return std::nullopt;
    }
    const Signal& start = longest->start;
    const std::string lasted =
        fmt::format("down for {:.3g} s, and {}", std::chrono::duration<double>(longest->length).count(), retries.text);
    if (longest->length < (network ? retries.least : retries.most)) {
      assessment_->notes.push_back(fmt::format("{}:{}: {} was {}, so that alone should not have ended the job",
                                               start.file, start.line, describe(start.component), lasted));
      return std::nullopt;
    }
    std::erase_if(assessment_->ignored, [&](const Signal& each) { return same_kind(each, start); });
    auto& all = assessment_->diagnoses;
    auto fault = std::ranges::find_if(all, [&](const Diagnosis& each) {
      return each.host == start.host && same_part(each.component, start.component);
    });
    if (fault == all.end()) {
      add({.signature = "job-link-outage", .evidence = {start}}).host = start.host;
      fault = all.end() - 1;
    }
    blame(*fault, seen, "it was " + lasted);
    return static_cast<std::size_t>(fault - all.begin());
  }

  void explain_slowdown(const JobCause& slowdown) {
    std::set<std::string> hosts;
    for (const std::string& each : job_.hosts_of(slowdown.ranks)) hosts.insert(short_host(each));
    for (Diagnosis& fault : node_faults()) {
      const bool there = hosts.empty() || fault.host.empty() || hosts.contains(short_host(fault.host));
      if (there && takes_node_out(fault.action()) && ran_on(fault.host) && fault.ranks.empty() &&
          any_signal(fault, &Signature::slows)) {
        return blame(fault, slowdown, "this would explain the job's slowdown: " + slowdown.detail);
      }
    }
    add(slowdown);
  }

  const Catalog* catalog_;
  const EvidenceByNode* joined_;
  JobEvidence job_;
  JobFailure failure_;
  Assessment* assessment_;
  std::size_t node_faults_;
  bool has_kernel_logs_;
};

}  // namespace

void add_post_mortem(const Catalog& catalog, std::span<const Findings> inputs, const EvidenceByNode& joined,
                     Assessment& assessment) {
  PostMortem(catalog, inputs, joined, assessment).run();
}

}  // namespace gpumend
