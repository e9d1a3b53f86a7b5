#include "health/passive.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "evidence/reader.h"
#include "platform/file.h"

namespace gpumend {
namespace {

Findings look_at_kernel_log(const NodeView& node) {
  Skimmer skimmer(*node.catalog);
  EvidenceReader reader(*node.catalog, skimmer, "kernel-log");
  const auto log = open_file(node.root / "dev/kmsg", O_RDONLY | O_NONBLOCK);
  std::string problem = log ? "" : log.error().message;
  for (std::array<char, 16384> record{}; problem.empty();) {
    const ssize_t size = ::read(log->get(), record.data(), record.size());
    if (size > 0) reader.feed({record.data(), static_cast<std::size_t>(size)});
    if (size == 0 || (size < 0 && errno == EAGAIN)) break;
    if (size < 0 && errno != EINTR && errno != EPIPE) problem = "cannot read it: " + last_error();
  }
  // Any program with the right may write to it, and only the kernel's lines count.
  const Findings read = reader.finish();
  Findings findings{.file = read.file, .sources = {"kernel log"}, .xids = read.xids};
  std::ranges::copy_if(read.signals, std::back_inserter(findings.signals), [&](const Signal& each) {
    const auto& rules = node.catalog->messages(Speaker::kernel).entries;
    return each.xid || each.sxid || std::ranges::count(rules, each.signature, &MessageRules::Entry::signature) > 0;
  });
  if (!problem.empty()) findings.problems.push_back(printable(problem));
  return findings;
}

bool applies(const Findings& seen) { return !seen.sources.empty() || !seen.problems.empty(); }

std::vector<double> values_of(const std::vector<Findings>& seen, ComponentKind kind, Measure measure) {
  std::vector<double> values;
  for (const Findings& check : seen) {
    for (const Reading& each : check.readings) {
      const bool counts =
          each.part.kind == kind && (kind != ComponentKind::network || each.value(Measure::port_state) == 4);
      if (counts && each.shows(measure)) values.push_back(each.value(measure).value_or(0));
    }
  }
  return values;
}

}  // namespace

std::vector<Findings> look_at_node(const NodeView& node) {
  std::vector<Findings> seen{look_at_kernel_log(node), look_at_gpus(node)};
  for (const auto& [name, look] :
       {std::pair{"ports", &look_at_ports}, {"pcie", &look_at_pcie}, {"memory", &look_at_memory}}) {
    Recorder recorder(*node.catalog, seen.emplace_back(Findings{.file = name}));
    look(node, recorder);
  }
  return seen;
}

NodeHealth judge_node(const Catalog& catalog, std::vector<Findings> seen, const Profile* profile) {
  NodeHealth health;
  // Nothing else would miss a kind of part of which none is left.
  for (Findings& check : seen) {
    const bool gpus = check.file == "gpus";
    if (profile == nullptr || applies(check) || (!gpus && check.file != "ports") ||
        profile->find(gpus ? Expect::gpus : Expect::ports) == nullptr)
      continue;
    Recorder recorder(catalog, check);
    recorder.understood("sysfs");
    recorder.add(recorder.make(gpus ? "gpus-missing" : "ports-missing", {"none was found"}));
  }
  std::vector<Findings> applicable;
  std::ranges::copy_if(seen, std::back_inserter(applicable), applies);
  // All are of one node.
  for (Findings& each : applicable) each.hosts = {"this node"};
  health.assessment = assess(catalog, applicable, {}, profile);
  std::erase_if(health.assessment.notes, [](const std::string& each) { return each.starts_with("Collect "); });
  for (Diagnosis& each : health.assessment.diagnoses) each.host.clear();
  for (const Findings& check : seen) {
    const bool failed = std::ranges::any_of(health.assessment.diagnoses, [&](const Diagnosis& each) {
      return each.verdict >= Verdict::degraded && std::ranges::count(each.evidence, check.file, &Signal::file) > 0;
    });
    PassiveOutcome outcome = applies(check) ? PassiveOutcome::pass : PassiveOutcome::not_applicable;
    if (!check.problems.empty()) outcome = PassiveOutcome::unknown;
    health.checks.emplace_back(check.file, failed ? PassiveOutcome::fail : outcome);
  }
  return health;
}

Result<std::string> learn_profile(const Catalog& catalog, const std::vector<Findings>& seen) {
  for (const auto& [check, outcome] : judge_node(catalog, seen, nullptr).checks) {
    const bool matters = check == "gpus" || check == "ports";
    if (outcome == PassiveOutcome::fail || (matters && outcome == PassiveOutcome::unknown)) {
      return fail("the check {} gives '{}' here, so this is no node to learn from; see 'gpumend-agent check'", check,
                  outcome);
    }
  }
  std::string text;
  const auto least = [&](Expect what, const std::vector<double>& values) {
    if (!values.empty()) text += fmt::format("{}: {}\n", what, std::ranges::min(values));
  };
  least(Expect::gpus, values_of(seen, ComponentKind::host, Measure::gpus_attached));
  least(Expect::nvlinks, values_of(seen, ComponentKind::gpu, Measure::nvlinks_up));
  least(Expect::pcie_width, values_of(seen, ComponentKind::gpu, Measure::pcie_width));
  least(Expect::pcie_generation, values_of(seen, ComponentKind::gpu, Measure::pcie_generation_max));
  // The fastest ports are the rails.
  if (const auto rates = values_of(seen, ComponentKind::network, Measure::port_rate); !rates.empty()) {
    const double best = std::ranges::max(rates);
    text += fmt::format("{}: {}\n{}: {}\n", Expect::ports, std::ranges::count(rates, best), Expect::port_gbits, best);
  }
  if (text.empty()) return fail("this node has no GPU and no active RDMA port, so there is nothing to learn");
  return text;
}

}  // namespace gpumend
