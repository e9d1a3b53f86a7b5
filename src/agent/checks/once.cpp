#include "agent/checks/once.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>

#include "agent/checks/checks.h"
#include "detect/evidence/reader.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace gpumend {
namespace {

Findings inspect_kernel_log(const NodeView& node) {
  LineFilter filter(node.catalog);
  EvidenceReader reader(node.catalog, filter, "kernel-log");
  const auto log = open_file(node.root / "dev/kmsg", O_RDONLY | O_NONBLOCK);
  std::string problem = log ? "" : log.error().message;
  for (std::array<char, 16384> record{}; problem.empty();) {
    const ssize_t size = ::read(log->get(), record.data(), record.size());
    if (size > 0) reader.feed({record.data(), static_cast<std::size_t>(size)});
    if (size == 0 || (size < 0 && errno == EAGAIN)) break;
    if (size < 0 && errno != EINTR && errno != EPIPE) problem = "cannot read it: " + last_error();
  }
  // Privileged programs can write to this log too, and only the kernel's own lines count.
  const Findings read = reader.finish();
  Findings findings{.file = read.file, .sources = {"kernel log"}, .xids = read.xids};
  std::ranges::copy_if(read.signals, std::back_inserter(findings.signals), [&](const Signal& each) {
    const auto& rules = node.catalog.messages(LogOrigin::kernel).entries;
    return each.xid || each.sxid || std::ranges::count(rules, each.signature, &MessageRules::Entry::signature) > 0;
  });
  if (!problem.empty()) findings.problems.push_back(printable(problem));
  return findings;
}

bool applies(const Findings& seen) { return !seen.sources.empty() || !seen.problems.empty(); }

// Whether both checks could not run for the same reason, so that it is reported only once.
bool failed_alike(const Findings& one, const Findings& other) {
  return one.sources.empty() && other.sources.empty() && one.signals.empty() && other.signals.empty() &&
         one.problems == other.problems;
}

std::vector<double> values_of(const std::vector<Sample>& seen, ComponentKind kind, Measure measure) {
  std::vector<double> values;
  for (const Sample& check : seen) {
    for (const Reading& each : check.findings.readings) {
      const bool counts = each.part.kind == kind && (kind != ComponentKind::network || is_active_port(each));
      if (counts && each.shows(measure)) values.push_back(each.value(measure).value_or(0));
    }
  }
  return values;
}

}  // namespace

std::vector<Sample> inspect_node(const NodeView& node) {
  std::vector<std::future<Sample>> pending;
  const auto own = std::make_shared<const NodeView>(node);
  for (const CheckSettings& check : node.settings.checks) {
    std::packaged_task<Sample()> inspection([own, check] {
      StuckProcesses stuck_processes;
      return take_sample(*own, check, stuck_processes);
    });
    pending.push_back(inspection.get_future());
    std::thread(std::move(inspection)).detach();  // a read of sysfs may never return
  }
  const Instant started = steady_clock();
  std::vector<Sample> samples{{inspect_kernel_log(node)}};
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const CheckSettings& check = node.settings.checks[i];
    const bool answered = pending[i].wait_until(started + longest_run(check)) == std::future_status::ready;
    samples.push_back(answered ? pending[i].get() : Sample{{.file = check.name, .problems = {no_answer(check)}}});
  }
  return samples;
}

NodeHealth judge_node(const NodeView& node, const std::vector<Sample>& samples) {
  const auto judge = [&](const std::vector<Findings>& seen) { return assess(node.catalog, seen, {}, node.profile()); };
  NodeHealth health;
  std::vector<Findings> enforced;
  std::vector<std::string> observed;
  for (const Sample& sample : samples) {
    Findings seen = sample.findings;
    std::ranges::move(over_level(node.settings.thresholds, sample), std::back_inserter(seen.signals));
    // If a counter's total is within the limit, so is any rise of it.
    std::erase_if(seen.signals, [&](const Signal& signal) {
      return std::ranges::any_of(sample.gauges, [&](const Gauge& gauge) {
        const Limit& limit = node.settings.thresholds.limits.at(gauge.limit);
        return limit.within && limit.signature == signal.signature && same_part(gauge.part, signal.component) &&
               gauge.value <= limit.more_than;
      });
    });
    seen.hosts = {"this node"};
    const Assessment alone = judge({seen});
    const bool failed = alone.verdict >= Verdict::degraded;
    CheckOutcome outcome = alone.verdict == Verdict::inconclusive ? CheckOutcome::unknown : CheckOutcome::pass;
    if (failed || !applies(seen)) outcome = failed ? CheckOutcome::fail : CheckOutcome::not_applicable;
    // A test may have run in several rounds.
    const auto known = std::ranges::find(health.checks, seen.file, &std::pair<std::string, CheckOutcome>::first);
    if (known == health.checks.end()) {
      health.checks.emplace_back(seen.file, outcome);
    } else if (known->second != CheckOutcome::fail && outcome != CheckOutcome::pass) {
      known->second = outcome;
    }
    const auto check = std::ranges::find(node.settings.checks, seen.file, &CheckSettings::name);
    if (check == node.settings.checks.end() || check->mode != CheckMode::observe) {
      if (!enforced.empty() && failed_alike(enforced.back(), seen)) {
        enforced.back().file += ", " + seen.file;
      } else if (applies(seen)) {
        enforced.push_back(std::move(seen));
      }
    } else if (failed || !seen.problems.empty()) {
      observed.push_back(fmt::format("{} only observes, and gives {}: {}", seen.file, outcome,
                                     failed ? alone.diagnoses.front().summary : seen.problems.front()));
    }
  }
  health.assessment = judge(enforced);
  std::erase_if(health.assessment.notes, [](const std::string& each) { return each.starts_with("Collect "); });
  std::ranges::move(observed, std::back_inserter(health.assessment.notes));
  for (Diagnosis& each : health.assessment.diagnoses) each.host.clear();
  return health;
}

Result<std::string> learn_profile(const NodeView& node, const std::vector<Sample>& seen) {
  for (const auto& [check, outcome] : judge_node(node, seen).checks) {
    const bool matters = check == "gpus" || check == "ports";
    const bool of_hardware = matters || check == "kernel-log" || check == "pcie" || check == "dimms" ||
                             node.settings.thresholds.tests.contains(check) || check == "nvme";
    if ((of_hardware && outcome == CheckOutcome::fail) || (matters && outcome == CheckOutcome::unknown)) {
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
  // These shares leave the same margins that a GPU is allowed against its own earlier results.
  for (const auto& [what, measure, share] : {std::tuple{Expect::gflops, Measure::multiply_rate, 0.9},
                                             {Expect::memory_gbytes, Measure::memory_bandwidth, 0.9},
                                             {Expect::host_copy_gbytes, Measure::copy_from_gpu, 0.75},
                                             {Expect::peer_copy_gbytes, Measure::copy_to_peers, 0.75}}) {
    if (const auto speeds = values_of(seen, ComponentKind::gpu, measure); !speeds.empty())
      least(what, {std::ceil(share * std::ranges::min(speeds))});
  }
  // The fastest ports are the rails.
  if (const auto rates = values_of(seen, ComponentKind::network, Measure::port_rate); !rates.empty()) {
    const double best = std::ranges::max(rates);
    text += fmt::format("{}: {}\n{}: {}\n", Expect::ports, std::ranges::count(rates, best), Expect::port_gbits, best);
  }
  if (text.empty()) return fail("this node has no GPU and no active RDMA port, so there is nothing to learn");
  return text;
}

}  // namespace gpumend
