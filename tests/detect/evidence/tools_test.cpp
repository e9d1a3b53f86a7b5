#include "support/evidence.h"

namespace gpumend {
namespace {

struct Change {
  std::string file;
  std::string from;
  std::string to;
  std::string expected;
  std::string profile;
};

TEST(Tool, FindsNothingWrongInAHealthyOutput) {
  for (const char* name :
       {"h200-q.txt", "h200-q.xml", "h200-gpu.csv", "h200-table.txt", "gpu-burn.txt", "nvbandwidth.txt", "perftest.txt",
        "perfquery.txt", "lspci.txt", "smartctl.txt", "smartctl.json", "redfish-log.json", "redfish-power.json",
        "amd-smi.txt", "amd-smi.json", "rocm-smi.txt", "job.log"}) {
    const Assessment assessment = assessed(sample(name));
    EXPECT_THAT(found(assessment), ElementsAre("healthy")) << name;
    EXPECT_EQ(notes(assessment), "") << name;
  }
}

TEST(Tool, SeesOneChangedValue) {
  const std::string gpu = "GPU 0000:00:06.0";
  const std::vector<Change> changes{
      {"h200-q.xml", "<sram_threshold_exceeded>No", "<sram_threshold_exceeded>Yes", "gpu-sram-threshold: " + gpu},
      {"h200-q.xml", "<channel_repair_pending>No", "<channel_repair_pending>Yes", "gpu-row-remap-pending: " + gpu},
      {"h200-q.xml", "<gpu_recovery_action>None", "<gpu_recovery_action>Reboot", "node-reboot-required: " + gpu},
      {"h200-q.xml", "<gpu_recovery_action>None", "<gpu_recovery_action>Drain and Reset", "gpu-reset-required: " + gpu},
      {"h200-q.xml", "hw_power_brake_slowdown>Not Active", "hw_power_brake_slowdown>Active", "gpu-power-brake: " + gpu},
      {"h200-q.xml", "<dram_uncorrectable>0", "<dram_uncorrectable>2", "gpu-ecc-counted: " + gpu},
      {"h200-q.xml", "<gpu_temp>34 C", "<gpu_temp>89 C", "gpu-running-hot: " + gpu},
      {"h200-q.xml", "<gpu_temp>34 C", "<gpu_temp>Unknown Error", "gpu-unreadable: " + gpu},
      {"h200-q.xml", "<gpu_temp>34 C", "<gpu_temp>GPU is lost", "gpu-unreachable: " + gpu},
      {"h200-q.xml", "<current_link_width>16x", "<current_link_width>8x", "pcie-link-degraded: " + gpu},
      {"smi-idle-pcie-gen1.txt", "Current                   : 16x", "Current : 8x", "healthy"},
      {"h200-q.xml", "<memory_temp>34", "<memory_temp>99", "gpu-running-hot: " + gpu},
      {"h200-q.xml", "<attached_gpus>1", "<attached_gpus>7", "gpus-seem-missing: the host"},
      {"h200-q.xml", "<attached_gpus>1", "<attached_gpus>6", "gpus-missing: the host", "h200"},
      {"h200-q.xml", "<attached_gpus>1", "<attached_gpus>8", "healthy", "h200"},
      {"h200-gpu.csv", "0x0000000000000001, Not Active", "0x0000000000000048, Active", "gpu-overheating: " + gpu},
      {"h200-gpu.csv", "0x0000000000000001", "0x0000000000000004", "healthy"},
      {"h200-gpu.csv", "5, 5, 0, 0,", "5, 5, 0, 9,", "healthy"},
      {"h200-gpu.csv", "5, 5, 0, 0,", "5, 5, 1, 9,", "gpu-ecc-counted: " + gpu},
      {"h200-gpu.csv", "16, 16, 5", "8, 16, 5", "pcie-link-degraded: " + gpu, "h200"},
      {"h200-gpu.csv", "16, 16, 5", "16, 16, 1", "healthy", "h200"},
      {"h200-table.txt", "  34C", " ERR!", "gpu-unreadable: " + gpu},
      {"h200-table.txt", "                    0 |", "                    3 |", "gpu-ecc-counted: " + gpu},
      {"dcgm4.txt", "Pass ", "Pass ", "gpu-wrong-results: GPU 1"},
      {"dcgm3.json", "Pass", "Pass", "gpu-test-failed: GPU 3"},
      {"dcgm3.json", "had too many PCIe replays", "has persistence mode off", "gpu-test-could-not-run: GPU 3"},
      {"dcgm3.json", "Fail", "Warn", "gpu-test-warning: GPU 3"},
      {"gpu-burn.txt", "GPU 1: OK", "GPU 1: FAULTY", "gpu-wrong-results: GPU 1"},
      {"gpu-burn.txt", "errors: 0 - 0 - 0", "errors: 0 - 0 - 42  (WARNING!)", "gpu-wrong-results: GPU 2"},
      {"gpu-burn.txt", "errors: 0 - 0", "errors: 0  (DIED!) - 0", "gpu-test-failed: GPU 0"},
      {"gpu-burn.txt", "16940", "12000", "gpu-slower-than-expected: GPU 1"},
      {"gpu-burn.txt", "\tGPU 2: OK\n", "", "inconclusive"},
      {"nvbandwidth.txt", "55.30", "27.00", "gpu-slower-than-expected: GPU 0000:4c:00.0"},
      {"nvbandwidth.txt", "55.30", "46.00", "healthy"},
      {"nvbandwidth.txt", "55.30", "46.00", "gpu-slower-than-expected: GPU 0000:4c:00.0", "h100"},
      {"perftest.txt", "391.20", "191.20", "healthy"},
      {"perftest.txt", "391.20", "191.20", "port-slow: port mlx5_3", "h100"},
      {"perfquery.txt", "Errors:........0", "Errors:........2", "port-errors-counted: port 2 of LID 4"},
      {"lspci.txt", "32GT/s, Width x16\n", "32GT/s, Width x4 (downgraded)\n", "pcie-link-degraded: GPU 0000:4c:00.0"},
      {"lspci.txt", "(rev a1)", "(rev ff)", "gpu-unreachable: GPU 0000:19:00.0"},
      {"smartctl.txt", "PASSED", "FAILED!", "disk-failing: disk EX0001"},
      {"smartctl.txt", "Errors:    0", "Errors:    1,024", "disk-wearing: disk EX0001"},
      {"smartctl.txt", "0x00", "0x02", "disk-wearing: disk EX0001"},
      {"smartctl.json", "\"available_spare\": 100", "\"available_spare\": 0", "disk-failing: disk nvme2"},
      {"smartctl.json", "\"critical_warning\": 0", "\"critical_warning\": 8", "disk-failing: disk nvme2"},
      {"redfish-log.json", "14:09:00", "13:09:00", "bmc-critical-event: Fan sensor 4"},
      {"redfish-power.json", "Absent", "Enabled", "bmc-critical: PSU2"},
      {"redfish-power.json", "Rollup\": \"OK", "Rollup\": \"Warning", "bmc-warning: the chassis"},
      {"amd-smi.txt", "COUNT: 00", "COUNT: 2", "amd-ecc-uncorrectable: GPU 1"},
      {"amd-smi.txt", "NO_ERRORS", "MULTIPLE_ERRORS", "amd-link-errors: GPU 0"},
      {"amd-smi.json", "{\"value\": 16}", "{\"value\": 8}", "pcie-link-degraded: GPU 2"},
      {"rocm-smi.txt", "2                    0", "2                    1", "amd-ecc-uncorrectable: GPU 0000:22:00.0"},
      {"nccl-tests-h100-healthy-low-average.txt", "469.18      0", "469.18     16",
       "collective-wrong-results: the host"},
      {"ibstat-compute-port-polling.txt", "Base lid: 212", "Base lid: 65535", "healthy"},
  };
  for (const Change& each : changes) {
    EXPECT_THAT(found(assessed(with(sample(each.file), each.from, each.to, true), each.profile)),
                ElementsAre(each.expected))
        << each.file << " with " << each.to;
  }
}

TEST(NvidiaQuery, TellsVolatileCountersFromLifetimeOnesWithOrWithoutIndentation) {
  const auto counters = [](int now, int ever) {
    return fmt::format(
        "GPU 00000000:19:00.0\nECC Errors\nVolatile\nSingle Bit\nTotal : 7\nDouble Bit\nTotal : {}\nAggregate\nDouble "
        "Bit\nTotal : {}\n",
        now, ever);
  };
  EXPECT_THAT(found(assessed(counters(1, 1))), ElementsAre("gpu-ecc-counted: GPU 0000:19:00.0"));
  EXPECT_THAT(oddities(assessed(counters(0, 4))), Contains("gpu-ecc-history"));
  EXPECT_EQ(assessed(counters(0, 4)).verdict, Verdict::healthy);
}

TEST(NvidiaQuery, KeepsTheWorstOfLinesThatGrepLeftWithoutTheirGpus) {
  EXPECT_EQ(assessed("Remapping Failure Occurred : Yes\nRemapping Failure Occurred : No\n").action, Action::ticket);
}

TEST(NvidiaCsv, CountsAThrottleInAnySampleAndOtherwiseTheLatest) {
  const std::string heading = "index, clocks_event_reasons.hw_thermal_slowdown, remapped_rows.pending\n";
  EXPECT_THAT(found(assessed(heading + "0, Active, No\n0, Not Active, No\n")), ElementsAre("gpu-overheating: GPU 0"));
  EXPECT_THAT(found(assessed(heading + "0, Not Active, Yes\n0, Not Active, No\n")), ElementsAre("healthy"));
  EXPECT_THAT(notes(assessed(heading + "0, Not Active, No\n1, Not A")), HasSubstr("does not fit its CSV heading"));
}

TEST(NvLinks, ThatAreDownAreAFaultOnlyWhereTheyShouldBeUp) {
  const auto gpu = [](int index, std::string_view model, int up, int down) {
    std::string text = fmt::format("GPU {0}: {1} (UUID: GPU-{0}1)\n", index, model);
    for (int link = 0; link < up + down; ++link)
      text += fmt::format("\t Link {}: {}\n", link, link < up ? "26.562 GB/s" : "<inactive>");
    return text;
  };
  const std::string sxm = "NVIDIA H100 80GB HBM3";
  EXPECT_THAT(found(assessed(gpu(0, sxm, 18, 0) + gpu(1, sxm, 17, 1))), ElementsAre("nvlink-inactive: GPU 1"));
  EXPECT_THAT(found(assessed(gpu(0, sxm, 0, 18))), ElementsAre("healthy"));
  EXPECT_THAT(oddities(assessed(gpu(0, "NVIDIA A100 80GB PCIe", 0, 12) + gpu(1, "NVIDIA A100 80GB PCIe", 0, 12))),
              ElementsAre("nvlink-unused"));
  EXPECT_THAT(found(assessed(gpu(0, sxm, 0, 0) + "Link 0: Recovery Errors: 2\nLink 1: Recovery Errors: 0\n")),
              ElementsAre("nvlink-degraded: GPU 0"));
}

std::string ports(int good, std::string_view odd_state, int odd_rate) {
  std::string text;
  for (int i = 0; i <= good; ++i) {
    text += fmt::format(
        "Infiniband device 'mlx5_{}' port 1 status:\n\tbase lid:\t 0x0\n\tstate:\t\t {}\n\trate:\t\t {} Gb/sec (4X "
        "NDR)\n\tlink_layer:\t Ethernet\n\n",
        i, i < good ? "4: ACTIVE\n\tphys state:\t 5: LinkUp" : odd_state, i < good ? 400 : odd_rate);
  }
  return text;
}

TEST(Port, IsComparedWithItsSiblingsOrTheProfile) {
  const std::string polling = "1: DOWN\n\tphys state:\t 2: Polling";
  const std::string disabled = "1: DOWN\n\tphys state:\t 3: Disabled";
  const std::string active = "4: ACTIVE\n\tphys state:\t 5: LinkUp";
  EXPECT_THAT(found(assessed(ports(7, polling, 10))), ElementsAre("port-down: port mlx5_7"));
  EXPECT_THAT(found(assessed(ports(8, polling, 10))), ElementsAre("healthy"));
  EXPECT_THAT(found(assessed(with(ports(7, disabled, 10), "Ethernet", "InfiniBand"))), ElementsAre("healthy"));
  EXPECT_THAT(found(assessed(ports(7, disabled, 10))), ElementsAre("port-down: port mlx5_7"));
  EXPECT_THAT(found(assessed(ports(7, disabled, 10), "h100")), ElementsAre("port-down: port mlx5_7"));
  EXPECT_THAT(found(assessed(ports(7, active, 200))), ElementsAre("port-slow: port mlx5_7"));
  EXPECT_THAT(found(assessed(ports(8, active, 200), "h100")), ElementsAre("healthy"));
  EXPECT_THAT(found(assessed(ports(5, active, 400), "h100")), ElementsAre("ports-missing: the network"));
  EXPECT_THAT(found(assessed(ports(8, "2: INIT\n\tphys state:\t 5: LinkUp", 400))),
              ElementsAre("port-unconfigured: port mlx5_8"));
  EXPECT_EQ(assessed(ports(0, polling, 10)).verdict, Verdict::inconclusive);
}

TEST(PortCounters, ShowACurrentFaultOnlyByRising) {
  const std::string before = sample("perfquery.txt");
  EXPECT_THAT(found(assessed({{"before", before}, {"then", with(before, "...1\n", "...2\n")}})),
              ElementsAre("port-errors-rising: port 2 of LID 4"));
  EXPECT_THAT(found(assessed(before + before)), ElementsAre("healthy"));
}

std::string sweep(int hosts, double gibibytes, double bus, double factor) {
  std::string text = "# nThread 1 nGpus 1\n";
  for (int rank = 0; rank < 8 * hosts; ++rank)
    text += fmt::format("#  Rank {} Group 0 Pid 1 on n{} device 0 [0x19] NVIDIA H100 80GB HBM3\n", rank, rank / 8);
  return text + fmt::format(
                    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
                    "{0:.0f} 1 float sum -1 9.0 {1:.2f} {2} 0 9.0 {1:.2f} {2} 0\n# Out of bounds values : 0 OK\n",
                    gibibytes * (1U << 30U), bus / factor, bus);
}

TEST(Collective, IsHeldToAFloorForItsSizeItsKindAndItsNodes) {
  EXPECT_EQ(assessed(sweep(1, 8, 365, 1.75)).verdict, Verdict::healthy);
  EXPECT_EQ(assessed(sweep(1, 8, 365, 1.75), "h100").verdict, Verdict::degraded);
  EXPECT_EQ(assessed(sweep(1, 8, 120, 1.75)).verdict, Verdict::degraded);
  EXPECT_EQ(assessed(sweep(1, 0.125, 365, 1.75), "h100").verdict, Verdict::healthy);
  EXPECT_EQ(assessed(sweep(1, 8, 330, 0.875), "h100").verdict, Verdict::healthy);
  EXPECT_EQ(assessed(sweep(2, 8, 45, 1.875)).verdict, Verdict::healthy);
  EXPECT_EQ(assessed(sweep(2, 8, 3, 1.875)).verdict, Verdict::degraded);
  EXPECT_EQ(assessed(sweep(2, 8, 380, 1.875) + sweep(2, 8, 45, 1.875) + sweep(2, 8, 380, 1.875)).diagnoses.size(), 1U);
  EXPECT_THAT(notes(assessed(sweep(2, 8, 45, 1.875))), HasSubstr("expects 330 GB/s"));
  EXPECT_THAT(assessed(sweep(2, 8, 45, 1.875), "h100").diagnoses.at(0).hosts, ElementsAre("n0", "n1"));
  EXPECT_EQ(assessed(with(sweep(1, 8, 470, 1.75), "# Out of bounds values : 0 OK\n", "")).verdict,
            Verdict::inconclusive);
}

TEST(Json, QuotesTheLineOfTheValue) {
  EXPECT_EQ(
      assessed("\n" + with(sample("smartctl.json"), "errors\": 0", "errors\": 4")).diagnoses.at(0).evidence.at(0).line,
      11U);
}

TEST(Document, ThatIsCutOffOrTooDeepSaysSoAndHidesNoFault) {
  const std::string json = sample("smartctl.json");
  EXPECT_THAT(notes(assessed(json.substr(0, json.size() - 20))), HasSubstr("JSON is cut off"));
  EXPECT_EQ(assessed(json.substr(0, 90) + "\n[1.000000] " + xid(79)).verdict, Verdict::faulty);
  EXPECT_THAT(notes(assessed("{\"a\":" + std::string(5000, '['))), HasSubstr("nested deeper than 64"));
  const std::string xml = sample("smi-row-remap-failure.xml");
  EXPECT_EQ(assessed(xml.substr(0, xml.find("</remapped_rows>"))).verdict, Verdict::faulty);
  EXPECT_EQ(assessed(xml.substr(0, xml.find("<remapped_rows>"))).verdict, Verdict::inconclusive);
}

TEST(Profile, OfASiteBuildsOnAShippedOneAndRefusesWhatItDoesNotKnow) {
  const auto parse = [](const std::string& text) { return parse_profile({"site.yaml", text}, catalog().profiles()); };
  const Profile profile = must(parse("base: h100\ngpus: 4\nports: none\n"));
  EXPECT_EQ(profile.find(Expect::gpus)->value, 4);
  EXPECT_EQ(profile.find(Expect::nvlinks)->value, 18);
  EXPECT_EQ(profile.find(Expect::ports), nullptr);
  EXPECT_THAT(error_of(parse("gpu: 8")), HasSubstr("did you mean 'gpus'"));
  EXPECT_THAT(error_of(parse("port_gbits: 400G")), HasSubstr("site.yaml:1: port_gbits: '400G' is not a plain number"));
  EXPECT_THAT(error_of(parse("{gpus: 8},")), HasSubstr("site.yaml:1: not valid YAML"));
  EXPECT_THAT(error_of(parse("")), HasSubstr("it is empty"));
  EXPECT_THAT(error_of(parse("{}")), HasSubstr("needs a figure"));
  EXPECT_THAT(error_of(parse("gpus: &a [*a]")), HasSubstr("no &a comes before this"));
}

}  // namespace
}  // namespace gpumend
