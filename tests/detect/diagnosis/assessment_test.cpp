#include "detect/diagnosis/assessment.h"

#include "support/evidence.h"

namespace gpumend {
namespace {

// "signature@bus+victims" for each diagnosis.
std::vector<std::string> causes(const std::string& log) {
  std::vector<std::string> found;
  for (const Diagnosis& each : assessed(log).diagnoses) {
    found.push_back(fmt::format("{}@{:02x}+{}", each.signature, each.component.pci.value_or(PciAddress()).bus,
                                each.victims.size()));
  }
  return found;
}

std::string at(int seconds, const std::string& line) { return fmt::format("[{}.000000] {}", seconds, line); }

std::string recovery(int to, std::string_view bus = "5d") {
  return xid(154, fmt::format("GPU recovery action changed from 0x0 (None) to {:#x} (x)", to), bus);
}

std::string link_error(std::string_view bus, int link = 6, unsigned bits = 0x10000) {
  return xid(
      74, fmt::format("NVLink: fatal error detected on link {}({:#x}, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)", link, bits), bus);
}

const std::string switch_error = "nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 20034, Fatal, Link 28 LTSSM Fault Up\n";

TEST(Cascade, OfOneMemoryErrorIsOneDiagnosisInAnyOrder) {
  EXPECT_THAT(causes(xid(94) + xid(63) + xid(48) + xid(45)), ElementsAre("gpu-ecc-uncorrectable@5d+0"));
}

TEST(Cascade, BlamesTheDeadGpuAndNotItsNeighboursOrTheSwitch) {
  EXPECT_THAT(causes(at(99, link_error("1a")) + at(100, xid(79)) + at(112, switch_error) + at(113, xid(45, "x", "3c"))),
              ElementsAre("gpu-off-bus@5d+3"));
}

TEST(Cascade, DoesNotSwallowALinkFaultFromAnotherHour) {
  EXPECT_THAT(causes(at(100, xid(79)) + at(4000, link_error("1a"))),
              ElementsAre("gpu-off-bus@5d+0", "nvlink-fatal@1a+0"));
}

TEST(Cascade, LeavesTwoBrokenGpusAsTwoDiagnoses) {
  EXPECT_THAT(causes(xid(48, "x", "1a") + xid(79) + recovery(1, "1a")),
              ElementsAre("gpu-off-bus@5d+0", "gpu-ecc-uncorrectable@1a+0"));
}

TEST(Cascade, OfAKilledJobIsOneApplicationFault) {
  EXPECT_THAT(causes(xid(45, "x", "1a") + xid(45, "x", "3c") + xid(45)), ElementsAre("gpu-process-stopped@1a+2"));
}

TEST(Cascade, KeepsAProgramsBugOfLastWeekApart) {
  EXPECT_THAT(causes(at(1, xid(13)) + at(600000, xid(48))),
              ElementsAre("gpu-ecc-uncorrectable@5d+0", "gpu-application-fault@5d+0"));
}

TEST(DriversVerdict, RaisesTheFirstRung) {
  EXPECT_EQ(assessed(xid(119)).action, Action::gpu_reset);
  EXPECT_EQ(assessed(xid(119) + recovery(2, "1a")).action, Action::reboot);
  EXPECT_THAT(causes(xid(119) + recovery(2, "1a")), ElementsAre("gpu-gsp-timeout@5d+1"));
}

TEST(DriversVerdict, CountsOnlyAtItsLatestOnEachGpu) {
  EXPECT_EQ(assessed(recovery(1) + recovery(0)).verdict, Verdict::healthy);
  EXPECT_EQ(assessed(recovery(1) + recovery(0) + recovery(1)).verdict, Verdict::faulty);
  EXPECT_EQ(assessed(recovery(1) + recovery(0, "1a")).verdict, Verdict::faulty);
}

TEST(Escalation, CountsParityErrorsByLink) {
  EXPECT_EQ(assessed(link_error("5d", 1, 0x10) + link_error("5d", 1, 0x10) + link_error("5d", 2, 0x10)).verdict,
            Verdict::degraded);
  EXPECT_EQ(assessed(link_error("5d", 1, 0x10) + link_error("5d", 1, 0x10) + link_error("5d", 1, 0x10)).verdict,
            Verdict::faulty);
}

TEST(Escalation, TreatsALinkTakenDownUnderLoadAsLost) {
  const std::string down = xid(149, "NETIR_LINK_EVT Fatal XC0 i0 Link 04 (0x026001c6 0x00000000)");
  EXPECT_EQ(assessed(down).action, Action::watch);
  EXPECT_THAT(causes(down + xid(45, "Ch 1 caused by previous Xid 145", "1a")), ElementsAre("nvlink-down@5d+1"));
}

TEST(Repetition, DoesNotTurnAProgramsFaultIntoAHardwareFault) {
  std::string log;
  for (int hour = 0; hour < 700; ++hour) log += at(hour * 3600, xid(13)) + at(hour * 3600, xid(45));
  EXPECT_EQ(assessed(log).verdict, Verdict::application);
  EXPECT_EQ(assessed(log).action, Action::none);
}

TEST(Assessment, IsNeverHealthyForWhatItCouldNotJudge) {
  for (const char* log : {
           "",
           "\n \n",
           "hello world\n",
           "Aug 17 06:18:01 n1 systemd[1]: Started\n",
           "2026-03-10 14:02:11,123 INFO step 5\n",
           "[2026-03-10 14:02:11] step 5\n",
           "[    1.000000] NVRM: Xid (PCI:0000:5d\n",
           "NVRM: Xid (PCI:0000:5d:00): 45, Ch 1 caused by previous Xid 79\n",
           "[    1.000000] eth0: up\nGPU 0\nTemp: 99 C\n",
       }) {
    EXPECT_EQ(assessed(log).verdict, Verdict::inconclusive) << log;
  }
  const Findings good = read_log("[    1.000000] eth0: up\n");
  EXPECT_EQ(assess(catalog(), {&good, 1}).verdict, Verdict::healthy);
  EXPECT_EQ(assess(catalog(), {&good, 1}, {"cannot open other.log"}).verdict, Verdict::inconclusive);
}

TEST(Assessment, KeepsHostsApart) {
  const auto diagnoses =
      assessed("Mar 10 14:02:11 n1 kernel: " + xid(79) + "Mar 10 14:02:12 n2 kernel: " + link_error("1a")).diagnoses;
  ASSERT_EQ(diagnoses.size(), 2U);
  EXPECT_EQ(diagnoses[1].host, "n2");
}

TEST(Assessment, FollowsABootAcrossRotatedFilesInEitherOrder) {
  const Findings old = read_log("Mar 10 14:02:11 n1 kernel: " + xid(79), "kern.log.1");
  const Findings later = read_log("Mar 11 08:00:00 n1 kernel: Linux version 6.8.0 (x)", "kern.log");
  const Findings earlier = read_log("Mar  9 08:00:00 n1 kernel: Linux version 6.8.0 (x)", "kern.log.2");
  EXPECT_EQ(assess(catalog(), std::vector{later, old}).verdict, Verdict::healthy);
  EXPECT_EQ(assess(catalog(), std::vector{old, earlier}).verdict, Verdict::faulty);
}

}  // namespace
}  // namespace gpumend
