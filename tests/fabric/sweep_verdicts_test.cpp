// `gpumend diagnose` and the controller are given the same output, and must agree.

#include <random>

#include "drivers/fabric/sweep_output.h"
#include "fabric/locator.h"
#include "probe/sweep.h"
#include "simulation/safety/fabric_model.h"
#include "support/evidence.h"

namespace gpumend {
namespace {

// How one pair differs from a healthy one.
struct PairSpeed {
  double bandwidth = 1;
  double large_sizes = 1;  // on top of `bandwidth`, from 256 MiB up
  double latency = 1;
  double second_rail = 1;
};

Pair pair_number(std::size_t index) {
  return {node_named(fmt::format("n{:05}", (2 * index) + 1)), node_named(fmt::format("n{:05}", (2 * index) + 2))};
}

probe::SweepReport report_of(const Pair& pair, const PairSpeed& speed) {
  probe::SweepReport report{.outcome = probe::Outcome::pass, .library = "nccl", .model = "NVIDIA H100 80GB HBM3"};
  for (std::size_t rank = 0; rank < 16; ++rank) report.hosts.push_back(pair.at(rank / 8).str());
  for (const unsigned shift : {10U, 20U, 26U, 29U, 30U, 31U}) {
    const auto bytes = static_cast<double>(1ULL << shift);
    const double rate = 230e3 * speed.bandwidth * (shift >= 28 ? speed.large_sizes : 1);
    const double time = (100 * speed.latency) + (bytes / rate);
    report.rows.push_back(
        {probe::Collective::all_reduce, 1ULL << shift, time, time, bytes / time / 1e3, 1.875 * bytes / time / 1e3});
  }
  report.rails = {{.bus_gbytes = 48}, {.bus_gbytes = 48 * speed.second_rail}};
  return report;
}

std::string as_nccl_tests(const probe::SweepReport& report) {
  std::string text = "# nThread 1 nGpus 1\n";
  for (std::size_t rank = 0; rank < report.hosts.size(); ++rank)
    text += fmt::format("#  Rank {} Group 0 Pid 1 on {} device 0 [0x19] {}\n", rank, report.hosts[rank], report.model);
  text += "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
  for (const auto& row : report.rows) {
    text += fmt::format("{0} 1 float sum -1 {1:.1f} {2:.2f} {3:.2f} 0 {1:.1f} {2:.2f} {3:.2f} 0\n", row.bytes,
                        row.p50_us, row.algorithm_gbytes, row.bus_gbytes);
  }
  return text + "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 250\n";
}

// Returns one letter for each pair: p for a pass and F for a failure. The test fails where the two programs differ.
std::string agreed_verdicts(const std::vector<PairSpeed>& speeds, bool of_probe, std::string_view profile = "") {
  Standards standards;
  if (!profile.empty()) standards.profile = must(find_profile(profile, catalog().profiles()));
  const Links links = sim::build({.nodes = 2 * speeds.size()});
  const sim::FabricModel model(links, 1);
  Locator locator(Graph(links), model.names(), {}, standards, 1);
  std::ignore = locator.plan(model.nodes());
  std::vector<TextFile> files;
  for (std::size_t i = 0; i < speeds.size(); ++i) {
    const probe::SweepReport report = report_of(pair_number(i), speeds[i]);
    files.push_back({fmt::format("pair{}", i), of_probe ? probe::as_json(report) : as_nccl_tests(report)});
    locator.take(pair_number(i), read_sweep({.exit_code = 0, .output = files.back().text}, 16));
  }
  locator.weigh();

  const Assessment assessment = assessed(files, profile);
  std::string letters;
  for (std::size_t i = 0; i < speeds.size(); ++i) {
    const SweepVerdict verdict = locator.verdict(i);
    const auto slow = std::ranges::find(assessment.diagnoses, files[i].name,
                                        [](const Diagnosis& each) { return each.evidence.front().file; });
    const bool failed = slow != assessment.diagnoses.end();
    EXPECT_EQ(verdict.verdict, failed ? CheckOutcome::fail : CheckOutcome::pass) << i << ": " << verdict.why;
    if (failed) {
      EXPECT_EQ(slow->evidence.front().detail, verdict.why);
    }
    letters += failed ? 'F' : 'p';
  }
  return letters;
}

TEST(DiagnoseAndTheController, FailTheSameSweepsForTheSameReasons) {
  for (const bool of_probe : {true, false}) {
    EXPECT_EQ(agreed_verdicts({{}, {}, {.bandwidth = 0.95}, {.bandwidth = 0.85}}, of_probe), "pppF");
    EXPECT_EQ(agreed_verdicts({{}, {}, {.latency = 1.5}, {.latency = 3}}, of_probe), "pppF");
    EXPECT_EQ(agreed_verdicts({{.large_sizes = 0.2}}, of_probe), "F");
    EXPECT_EQ(agreed_verdicts({{.large_sizes = 0.2}, {.large_sizes = 0.2}}, of_probe), "FF");
    EXPECT_EQ(agreed_verdicts({{.bandwidth = 0.5}, {.bandwidth = 0.5}}, of_probe), "pp");
    EXPECT_EQ(agreed_verdicts({{.bandwidth = 0.5}, {.bandwidth = 0.5}}, of_probe, "h100"), "FF");
    EXPECT_EQ(agreed_verdicts({{}}, of_probe, "h100"), "p");
  }
  EXPECT_EQ(agreed_verdicts({{}, {}, {.second_rail = 0.8}}, true), "ppF");
}

TEST(DiagnoseAndTheController, AgreeOnSeededSweeps) {
  std::mt19937 dice(1);
  const auto factor = [&] { return dice() % 3 == 0 ? static_cast<double>(5 + (dice() % 95)) / 100 : 1.0; };
  std::string letters;
  for (int round = 0; round < 24; ++round) {
    std::vector<PairSpeed> speeds(2 + (dice() % 4));
    for (PairSpeed& each : speeds) each = {factor(), factor(), 1 / factor(), factor()};
    letters += agreed_verdicts(speeds, round % 2 == 0, round % 3 == 0 ? "h100" : "");
  }
  EXPECT_THAT(letters, testing::AllOf(HasSubstr("p"), HasSubstr("F")));
}

std::string nccl_run(std::size_t pair, const PairSpeed& speed) {
  return as_nccl_tests(report_of(pair_number(pair), speed));
}

TEST(Diagnose, FailsRunsThatAreAllFarTooSlowForTheirGpus) {
  const Assessment assessment =
      assessed({{"one", nccl_run(0, {.bandwidth = 0.02})}, {"other", nccl_run(1, {.bandwidth = 0.02})}});
  EXPECT_THAT(assessment.diagnoses, testing::SizeIs(2));
}

TEST(Diagnose, FailsARepeatOnTheSameHostsOnlyAtHalfTheSpeed) {
  EXPECT_THAT(assessed(nccl_run(0, {}) + nccl_run(0, {.bandwidth = 0.75})).diagnoses, IsEmpty());
  EXPECT_THAT(assessed(nccl_run(0, {}) + nccl_run(0, {.bandwidth = 0.4})).diagnoses, testing::SizeIs(1));
}

TEST(Diagnose, ComparesUnnamedCollectivesOnlyWithThoseAtTheSamePlaceInOtherFiles) {
  const auto unnamed = [](std::size_t pair, double bandwidth) {
    probe::SweepReport report = report_of(pair_number(pair), {.bandwidth = bandwidth});
    for (auto& row : report.rows) row.bus_gbytes = row.algorithm_gbytes * 15 / 16;
    return as_nccl_tests(report);
  };
  const TextFile first{"pair1", unnamed(0, 1) + unnamed(0, 0.3)};
  EXPECT_THAT(assessed({first, {"pair2", unnamed(1, 1) + unnamed(1, 0.3)}}).diagnoses, IsEmpty());
  EXPECT_THAT(assessed({first, {"pair2", unnamed(1, 1) + unnamed(1, 0.2)}}).diagnoses, testing::SizeIs(1));
}

TEST(AProfile, HoldsForEverySweepOfTheControllerButInDiagnoseOnlyForWholeNodes) {
  probe::SweepReport report = report_of(pair_number(0), {.bandwidth = 0.1});
  report.hosts = {report.hosts.front(), report.hosts.back()};
  const std::string output = probe::as_json(report);
  const Standards standards{.profile = must(find_profile("h100", catalog().profiles()))};
  EXPECT_NE(Trial(read_sweep({.exit_code = 0, .output = output}, 2), {}, "", 0, standards).failure, "");
  EXPECT_THAT(assessed({TextFile{"run", output}}, "h100").diagnoses, IsEmpty());
}

TEST(AProbesReport, IsNoResultForEitherIfAFigureIsMissingOrNegative) {
  const std::string report = probe::as_json(report_of(pair_number(0), {}));
  for (const std::string& broken :
       {with(report, "\"bus_gbytes\": ", "\"bus_gbytes\": -", true), with(report, "\"bytes\"", "\"size\"", true),
        with(report, "\"measured\"", "\"fine\""), with(report, "all-reduce", "all-sorts", true)}) {
    EXPECT_EQ(read_sweep({.exit_code = 0, .output = broken}, 16).detail, "its report makes no sense");
    EXPECT_THAT(found(assessed(broken)), ElementsAre("inconclusive"));
  }
}

}  // namespace
}  // namespace gpumend
