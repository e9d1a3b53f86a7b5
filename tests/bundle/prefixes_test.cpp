// A prefix must not turn a fault into "healthy", or move it to another host.

#include "support/prefixes.h"

#include <random>

#include "bundle/bundle.h"
#include "bundle/files.h"
#include "detect/evidence/wrapping.h"
#include "support/evidence.h"

// NOLINTBEGIN(performance-inefficient-string-concatenation): short logs read best as sums of their lines
namespace gpumend {
namespace {

Assessment handed_in(const std::string& text) {
  Bundle bundle(catalog());
  bundle.add("log", true, bytes_of(text));
  return bundle.assess();
}

// "signature: part on host". `label` is the host of whatever names none itself.
std::vector<std::string> faults_of(const Assessment& assessment, const std::string& label = "") {
  std::vector<std::string> all;
  for (const Diagnosis& each : assessment.diagnoses) {
    // A job's log and a sweep place their ranks themselves.
    const bool of_ranks = each.signature.starts_with("job-") || each.signature.starts_with("collective-");
    const std::string host = each.host.empty() ? label : each.host;
    all.push_back(fmt::format("{}: {} on {}", each.signature, describe(each.component), of_ranks ? "its ranks" : host));
  }
  if (all.empty()) all.emplace_back(name_of(assessment.verdict));
  return all;
}

struct Judged {
  TextFile file;
  Assessment plain;
};

std::vector<Judged> judged_samples() {
  std::vector<Judged> all;
  for (const TextFile& file : all_samples()) {
    if (!file.name.starts_with("dump_")) all.push_back({file, handed_in(file.text)});
  }
  return all;
}

const std::string fell_off = "[ 9000.000001] " + xid(79, "GPU has fallen off the bus.");
const std::string driver_loads = "[   25.000000] NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.54.15\n";
const std::string remap_heading = "index, pci.bus_id, remapped_rows.pending\n";
const std::string edac_line = "EDAC MC2: 1 UE memory read error on CPU_SrcID#1_MC#0_Chan#1_DIMM#0 (channel:1 slot:0)\n";

TEST(EverySample, GivesTheSameAnswerOnTheSameHostBehindAnyKnownPrefix) {
  for (const auto& [file, plain] : judged_samples()) {
    for (const Disguise& disguise : known_disguises()) {
      const Assessment disguised = handed_in(disguise.apply(file.text));
      EXPECT_EQ(faults_of(disguised), faults_of(plain, disguise.host)) << file.name << " after " << disguise.name;
      EXPECT_EQ(disguised.verdict, plain.verdict) << file.name << " after " << disguise.name;
    }
  }
}

// Whatever it still finds must be true, and it may lose a finding only by saying that it cannot tell.
void expect_same_or_inconclusive(const Assessment& plain, const Assessment& disguised, const std::string& label,
                                 const std::string& story) {
  if (disguised.verdict == Verdict::inconclusive) return;
  EXPECT_EQ(disguised.verdict, plain.verdict) << story;
  const auto truth = faults_of(plain, label);
  for (const std::string& fault : faults_of(disguised, label)) EXPECT_THAT(truth, Contains(fault)) << story;
}

TEST(EverySample, GivesTheSameAnswerOrNoneWhenWrappedOrBehindAnUnknownPrefix) {
  for (const auto& [file, plain] : judged_samples()) {
    for (const Disguise& disguise : damaging_disguises()) {
      expect_same_or_inconclusive(plain, handed_in(disguise.apply(file.text)), disguise.host,
                                  file.name + " after " + disguise.name);
    }
  }
}

TEST(EverySample, GivesTheSameAnswerOrNoneAfterSeededStacksOfPrefixes) {
  std::vector<Disguise> disguises = known_disguises();
  std::mt19937 dice(1);
  for (const auto& [file, plain] : judged_samples()) {
    for (int round = 0; round < 6; ++round) {
      std::string text = file.text;
      std::string story = file.name;
      std::string host;
      for (int layer = 0; layer < 2 + (round % 2); ++layer) {
        const Disguise& disguise = disguises[dice() % disguises.size()];
        if (!host.empty() && !disguise.host.empty()) continue;
        text = disguise.apply(text);
        story += ", " + disguise.name;
        host += disguise.host;
      }
      expect_same_or_inconclusive(plain, handed_in(text), host, story);
    }
  }
}

TEST(SeveralHosts, DoNotEndOrTakeEachOthersFaults) {
  for (const auto& [form, faulty, fine] :
       std::vector<std::array<std::string, 3>>{{"{}.dmesg:", "gpu02", "gpu03"},
                                               {"{}.dmesg:", "dgx-alpha", "dgx-beta"},
                                               {"{}:", "gpu02", "gpu03"},
                                               {"/tmp/run7/{}/dmesg.txt:12:", "alpha", "beta"},
                                               {"dmesg-{}.log:", "n12", "n13"},
                                               {"{}: ", "dgx-alpha", "gpu02"},
                                               {"{}: ", "gpu_01", "gpu02"},
                                               {"> {}: ", "gpu02", "dgx-beta"},
                                               {"> {}: ", "10.0.0.1", "10.0.0.2"},
                                               {"{}: /var/log/dmesg:", "n1", "n2"},
                                               {"{}\t", "n1", "n2"},
                                               {"root@{}: ", "gpu01", "gpu02"},
                                               {"{} ", "10.0.0.1", "10.0.0.2"},
                                               {"[{}] ", "10.0.0.1", "10.0.0.2"},
                                               {"{}: ", "fe80::1", "fe80::2"},
                                               {"[{}] out: ", "gpu01", "gpu02"},
                                               {"level=warn host={} ", "gpu01", "gpu02"},
                                               {"{}.dmesg:", "gpu01.dc1", "gpu01.dc2"},
                                               {"job77.{}.log:", "gpu01", "gpu02"},
                                               {"{}.dmesg:", "nvidia-dgx1", "nvidia-dgx2"},
                                               {"{}.dmesg:", "fe80::1", "fe80::2"},
                                               {"{} ", "1a", "1b"},
                                               {"[{}] ", "1a", "1b"},
                                               {"[{}] ", "n1", "n2"}}) {
    const auto of = [&](const std::string& host, const std::string& text) {
      return with_each_line(text, fmt::format(fmt::runtime(form), host) + "{0}");
    };
    for (const std::string& fault : {fell_off, xid(79)}) {
      const std::string log =
          of(fine, driver_loads) + of(faulty, fault) + of(fine, "[    0.000000] Linux version 6.8.0");
      EXPECT_THAT(faults_of(handed_in(log + of(fine, driver_loads))),
                  ElementsAre("gpu-off-bus: GPU 0000:5d:00.0 on " + faulty))
          << log;
    }
  }
}

TEST(SternsPods, DoNotEndOrTakeEachOthersFaults) {
  for (const std::string space : {"", "gpu-checks "}) {
    for (const char* time : {"", "2026-03-10T14:02:11.311402117Z "}) {
      const auto of = [&](const char* pod, const std::string& text) { return space + pod + " main " + time + text; };
      const std::string log = "+ check-a › main\n" + of("check-a", driver_loads) + of("check-a", fell_off);
      EXPECT_THAT(faults_of(handed_in(log + of("check-b", driver_loads))),
                  ElementsAre("gpu-off-bus: GPU 0000:5d:00.0 on pod " + space + "check-a main"))
          << log;
      EXPECT_EQ(handed_in(log + of("check-a", driver_loads)).verdict, Verdict::healthy) << log;
    }
  }
}

TEST(AHostAndAMessagesFirstWord, AreNoPod) {
  const std::string log = "gpu01 nvme nvme2: Disabling device after reset failure: -19\n";
  EXPECT_GE(handed_in(log + log).verdict, Verdict::inconclusive);
}

TEST(ATimeBeforeEachLine, IsNoHost) {
  for (const char* form : {"{}5ms ", "14h0{} ", "1{}-Mar ", "{}.5s "}) {
    const std::string log = fmt::format(fmt::runtime(form), 1) + fell_off;
    EXPECT_EQ(handed_in(log).diagnoses.at(0).host, "") << log;
  }
}

TEST(SeveralHosts, KeepTheirOwnReadings) {
  for (const auto& [faulty, fine, host] :
       std::vector<std::array<std::string, 3>>{{"dgx-alpha: ", "dgx-beta: ", "dgx-alpha"},
                                               {"gpu_01: ", "gpu_02: ", "gpu_01"},
                                               {"alpha.csv:", "beta.csv:", "alpha"},
                                               {"smi.1.csv:", "smi.2.csv:", "file smi.1.csv"},
                                               {"[pod/a/main] ", "[pod/b/main] ", "pod a"}}) {
    const std::string text = "me@login1:~$ collect\n" +
                             with_each_line(remap_heading + "5, 00000000:5D:00.0, Yes", faulty + "{0}") +
                             with_each_line(remap_heading + "5, 00000000:5D:00.0, No", fine + "{0}");
    EXPECT_THAT(faults_of(handed_in(text.substr(text.find('\n') + 1))),
                ElementsAre("gpu-row-remap-pending: GPU 0000:5d:00.0 on " + host));
    EXPECT_EQ(handed_in(text).verdict, Verdict::degraded) << text;
  }
}

TEST(SeveralHosts, ThatClushFoldedEachGetTheFault) {
  const auto on = [](const char* host) { return fmt::format("gpu-off-bus: GPU 0000:5d:00.0 on {}", host); };
  const std::string rule = "---------------\n";
  for (const std::string& log :
       {"gpu01: " + driver_loads + "gpu[02-03],dgx-a: " + fell_off,
        rule + "gpu[02-03],dgx-a (3)\n" + rule + fell_off + rule + "gpu01\n" + rule + driver_loads})
    EXPECT_THAT(faults_of(handed_in(log)), UnorderedElementsAre(on("gpu02"), on("gpu03"), on("dgx-a"))) << log;
  EXPECT_THAT(faults_of(handed_in("gpu[1-199999]: " + fell_off)), ElementsAre(on("gpu[1-199999]")));
}

TEST(SeveralHosts, AreToldApartByTheHeadingsOfTailAnsibleAndPssh) {
  for (const char* form : {"==> {}.dmesg <==\n", "{} | CHANGED | rc=0 >>\n", "[1] 14:02:11 [SUCCESS] {}\n"}) {
    const auto heading = [&](const char* host) { return fmt::format(fmt::runtime(form), host); };
    EXPECT_THAT(faults_of(handed_in(heading("dgx-alpha") + fell_off + heading("gpu_01") + driver_loads)),
                ElementsAre("gpu-off-bus: GPU 0000:5d:00.0 on dgx-alpha"))
        << form;
  }
}

TEST(SeveralHosts, ThatDifferOnlyInTheirDomainsStayApart) {
  EXPECT_THAT(faults_of(handed_in("n1.dc2: " + xid(13) + "n1.dc1: " + fell_off)),
              Contains("gpu-off-bus: GPU 0000:5d:00.0 on n1.dc1"));
}

TEST(ABoot, BehindAPrefixThatMayNameAnotherHostNeverMakesAFaultHealthy) {
  for (const char* form : {"{}a ", "pod-{} main ", "gpu0{}:22: ", "[1,{}]<stdout>:", "(Worker pid=7, ip=10.0.0.{}) ",
                           "14:02:11 rack 4 tray {} ", "#{} ", "[gpu0{}] main: ", "gpu0{}: main: ", "gpu0{} dmesg.txt:",
                           "gpu0{}(1).txt:", "gpu0{}-2026-03-10T14:02.log:"}) {
    const auto prefix = [&](int host) { return fmt::format(fmt::runtime(form), host); };
    const std::string log = prefix(1) + driver_loads + prefix(1) + fell_off + prefix(2) + driver_loads;
    EXPECT_GE(handed_in(log).verdict, Verdict::inconclusive) << log;
  }
  const std::string json = with_each_line(fell_off, R"({{"message":"{0}","host":"n1"}})") +
                           with_each_line(driver_loads, R"({{"message":"{0}","host":"n2"}})");
  EXPECT_GE(handed_in(json).verdict, Verdict::inconclusive);
}

TEST(ABoot, UnderAHeadingThatMayNameAnotherHostNeverMakesAFaultHealthy) {
  std::string chatter;
  while (chatter.size() < 100'000) chatter += "[ 9001.000000] usb 1-1: new high-speed USB device number 2\n";
  for (const std::string& log : {fell_off, fell_off + chatter}) {
    EXPECT_EQ(handed_in("=== n1 ===\n" + log + driver_loads).verdict, Verdict::healthy);
    for (const char* heading : {"=== n2 ===", "--- n2 ---", "# n2", "beta", "n2:", "[n2]", "  n2", "$ ssh n2 dmesg",
                                "me@login1:~$ kubectl exec n2 -- dmesg"}) {
      const Assessment assessment = handed_in("me@login1:~$ collect\n" + log + heading + "\n" + driver_loads);
      EXPECT_EQ(assessment.verdict, Verdict::inconclusive) << heading;
      EXPECT_THAT(notes(assessment), HasSubstr("the fault at line 2 is history only if")) << heading;
    }
  }
}

TEST(ABoot, DoesNotSurelyEndAFaultIfOnlyOneOfThemHasAHostsLabel) {
  for (const std::string& log :
       {"n2: " + fell_off + driver_loads, "n2: " + driver_loads + fell_off + "n2: " + driver_loads})
    EXPECT_EQ(handed_in(log).verdict, Verdict::inconclusive) << log;
}

TEST(ABoot, OfAHostThatTheLinesOrItsOwnPromptNameEndsItsFault) {
  const std::string syslog = "Mar 10 14:02:11 n1 kernel: ";
  EXPECT_EQ(handed_in(syslog + fell_off + "[snip]\n" + syslog + driver_loads).verdict, Verdict::healthy);
  EXPECT_EQ(handed_in("root@n1:~# dmesg\n" + fell_off + "root@n1:~# reboot\nroot@n1:~# dmesg\n" + driver_loads).verdict,
            Verdict::healthy);
}

TEST(RotatedFiles, DoNotEndAFaultInTheOrderThatGrepGivesThem) {
  EXPECT_EQ(handed_in("/var/log/dmesg:" + fell_off + "/var/log/dmesg.0:" + driver_loads).verdict, Verdict::faulty);
}

TEST(AMessagesOwnFirstWord, IsNoHost) {
  for (const char* line : {"nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 20034, Fatal, Link 28 LTSSM Fault Up\n",
                           "watchdog: BUG: soft lockup - CPU#3 stuck for 23s! [a:1]\n",
                           "blk_update_request: I/O error, dev nvme0n1, sector 8\n",
                           "mce: Uncorrected hardware memory error in user-access at 1000\n"}) {
    EXPECT_EQ(handed_in(line).diagnoses.at(0).host, "") << line;
  }
}

TEST(AFaultThatCannotBeRead, NeverLeavesTheRestHealthy) {
  const std::string fine = driver_loads + "[   26.000000] " + std::string(300, 'x') + "\n" + driver_loads;
  ASSERT_EQ(handed_in(fine).verdict, Verdict::healthy);
  for (const std::string& line :
       {"* " + edac_line, std::string("Mar 10 14:02:11 nvme nvme2: Disabling device after reset failure: -19\n"),
        std::string("[  900.000000] nvme nvme2: Disabling device after res\net failure: -19\n")}) {
    const Assessment assessment = handed_in(fine + line);
    EXPECT_EQ(assessment.verdict, Verdict::inconclusive) << line;
    EXPECT_THAT(notes(assessment), HasSubstr("behind an unknown prefix or across a line break")) << line;
  }
}

TEST(AToolsOutput, BehindAnUnknownPrefixNeverLeavesTheRestHealthy) {
  const Assessment assessment =
      handed_in(sample("gpu-burn.txt") + with_each_line(sample("ibstat-compute-port-polling.txt"), "({1}) {0}"));
  EXPECT_EQ(assessment.verdict, Verdict::inconclusive);
  EXPECT_THAT(notes(assessment), HasSubstr("is behind an unknown prefix"));
}

TEST(AToolsOutput, BehindAPrefixThatEndsInAWordIsNeverHealthy) {
  for (const char* form : {"root@gpu01: {0}", "[gpu01] out: {0}", "[gpu01] main: {0}", "pod-gpu01 main {0}"}) {
    const std::string text = with_each_line(sample("gpu-burn.txt") + sample("smi-row-remap-pending.txt"), form);
    EXPECT_GE(handed_in(driver_loads + text).verdict, Verdict::inconclusive) << form;
    EXPECT_GE(handed_in(text).verdict, Verdict::inconclusive) << form;
  }
}

TEST(SeveralHosts, AreNotHealthyIfOneGaveNoLog) {
  for (const char* error : {"dmesg: read kernel buffer failed: Operation not permitted\n",
                            "ssh: connect to host gpu02 port 22: No route to host\n"}) {
    const Assessment assessment = handed_in("gpu01: " + driver_loads + "gpu02: " + error);
    EXPECT_EQ(assessment.verdict, Verdict::inconclusive) << error;
    EXPECT_THAT(notes(assessment), HasSubstr("line 2 says that a host's output could not be collected"));
  }
}

TEST(AProgressBar, KeepsTheHostOfItsLine) {
  EXPECT_THAT(faults_of(handed_in("alpha: Tested 1 GPUs:\nalpha: 50%\r100%\rGPU 0: FAULTY\nbeta: Tested 1 GPUs:\n")),
              ElementsAre(testing::EndsWith("GPU 0 on alpha")));
}

TEST(AUsersWords, StayAUsersBehindAnyPrefix) {
  const std::string forged = "Mar 10 14:02:11 n1 alice[77]: " + xid(79);
  for (const char* prefix : {"> ", "12:", "syslog.1:", "dgx-alpha: ", "10/03/26 | "})
    EXPECT_THAT(handed_in(prefix + forged).diagnoses, IsEmpty()) << prefix;
}

TEST(AWrappedLog, KeepsItsFaultAndSaysThatItWasWrapped) {
  const std::string log = sample("nvme-dead-raid0-readonly.log");
  for (const Disguise& disguise : damaging_disguises()) {
    if (!disguise.name.ends_with(" at 80")) continue;
    const Assessment assessment = handed_in(disguise.apply(log));
    EXPECT_EQ(faults_of(assessment), faults_of(handed_in(log))) << disguise.name;
    EXPECT_THAT(notes(assessment), HasSubstr("were wrapped")) << disguise.name;
  }
}

TEST(AWrappedLog, IsNoticedThoughItsStartDoesNotShowIt) {
  const std::string timed_out =
      "slurmstepd: error: *** JOB 7 ON a-host-with-a-long-name-17 CANCELLED AT 2026-03-10T14:02:11 DUE TO TIME LIMIT "
      "***\n";
  const std::string warning = "loader: " + std::string(130, 'x') + " is missing\n";
  for (const auto& [filler, fault] : std::vector<std::pair<std::string, std::string>>{
           {warning, timed_out},
           {"[   13.000000] usb 1-1: new device\n", sample("fallen-off-bus-at-probe-no-xid.log")},
           {"[   13.000000] usb 1-1: new device\n", sample("smi-csv-pcie-downtrained-under-load.txt")}}) {
    std::string log = "NCCL version 2.21.5\n";
    while (log.size() < 300'000) log += filler;
    log += fault;
    const Assessment plain = handed_in(log);
    ASSERT_NE(plain.verdict, Verdict::healthy);
    for (const Disguise& wrap : wraps_at({72, 100}))
      expect_same_or_inconclusive(plain, handed_in(wrap.apply(log)), "", fault + wrap.name);
  }
}

TEST(AWrappedLog, GetsNoHostOrTaskFromTheRestOfALine) {
  const std::string condition =
      "Conditions:\n  XidSeen   True   " + std::string(110, 'x') + " GPU-0b7a51c2 kernel: [ 9000.000001] " +
      xid(119, "Timeout after 6s of waiting for RPC response from GPU2 GSP! " + std::string(150, 'y')) +
      "  Ready     True\n";
  for (const std::string& log : {condition, sample("fabricmanager-dead-error802.txt")}) {
    for (const Disguise& wrap : wraps_at({69, 70, 84, 90, 132, 135})) {
      // It leaves no sign but the breaks themselves, and a few of those prove nothing.
      if (wrap.name.starts_with("mail")) continue;
      expect_same_or_inconclusive(handed_in(log), handed_in(wrap.apply(log)), "", log + wrap.name);
    }
  }
}

TEST(AWrappedLog, GetsNoTaskFromANumberThatABreakPutFirstOnALine) {
  const std::string log = sample("fabricmanager-dead-error802.txt");
  const auto truth = faults_of(handed_in(log));
  for (const Disguise& wrap : wraps_at({87, 88, 89, 129, 130, 131, 132, 133, 251, 252, 253, 254, 255, 256}))
    EXPECT_EQ(faults_of(handed_in(wrap.apply(log))), truth) << wrap.name;
}

TEST(AWrappedLog, KeepsItsRealTaskWhereABreakMakesAnother) {
  const std::string log =
      "3: RuntimeError: Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions? Error\n"
      "802: system not yet initialized\n";
  EXPECT_THAT(faults_of(handed_in(log)), ElementsAre(testing::EndsWith(" on task 3")));
}

TEST(ATasksLabel, IsNotTakenForTheRestOfALongLineBeforeIt) {
  const std::string longest = "the batch script says at some length that it will now start the step";
  for (const std::vector<std::string>& lines :
       std::vector<std::vector<std::string>>{{longest, "0: loading"},
                                             {longest, "7: loading", "12: loading"},
                                             {"9: " + longest, "10: loading"},
                                             {"  3: " + longest, "802: loading"}})
    EXPECT_FALSE(find_wrapping(catalog(), lines)) << lines.at(1);
}

TEST(AWrappedOutput, IsNotLostBesideALogWithShortLines) {
  std::string log;
  for (int i = 0; i < 50; ++i) log += "[   13.000000] usb 1-1: new device\n";
  for (const std::string& output :
       {std::string("GPU 2: NVIDIA H100 80GB HBM3 (UUID: GPU-0b7a51c2-6f14-4d0e-9a53-2c8e1d7f4b60)\n"
                    "NVML: Unable to retrieve NVLink information as all links are inactive\n"),
        std::string("{\n  \"@odata.id\": \"/redfish/v1/Systems/a-system-with-a-name-as-long-as-this-one\",\n"
                    "  \"@odata.type\": \"#ComputerSystem.v1_20_0.ComputerSystem\",\n"
                    "  \"Status\": {\"Health\": \"Critical\", \"State\": \"Enabled\"}\n}\n"),
        sample("smi-csv-pcie-downtrained-under-load.txt")}) {
    ASSERT_EQ(handed_in(log + output).verdict, Verdict::degraded) << output;
    for (const Disguise& wrap : wraps_at({60, 66, 72})) {
      if (wrap.name.starts_with("mail")) continue;
      EXPECT_GE(handed_in(wrap.apply(log + output)).verdict, Verdict::inconclusive) << output << wrap.name;
    }
  }
}

TEST(JsonThatBreaksItsLinesAtCommas, IsNotTakenForWrapped) {
  const std::vector<std::string> lines{R"({"outcome": "measured", "detail": "", "library": "mpi", "ranks": 4,)",
                                       R"( "hosts": ["n1", "n2", "n3", "n4"])", "}"};
  EXPECT_FALSE(find_wrapping(catalog(), lines));
}

TEST(ATimeLimit, CountsAfterACancellation) {
  EXPECT_THAT(faults_of(handed_in(
                  "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-10T14:02:11\nDUE TO TIME LIMIT ***\n")),
              ElementsAre(testing::StartsWith("job-time-limit")));
}

TEST(AWrappedLog, IsJoinedRightlyThoughOneRepeatedLineBreaksAtTheFullWidth) {
  const std::string log = sample("xid149-netir-with-45-fanout.log");
  for (const Disguise& wrap : wraps_at({99, 100, 101}))
    EXPECT_EQ(faults_of(handed_in(wrap.apply(log))), faults_of(handed_in(log))) << wrap.name;
}

TEST(AWrappedOutput, IsNoticedWhenItBreaksBetweenAFieldAndItsValue) {
  for (const char* name : {"smi-hw-thermal-slowdown.txt", "smi-row-remap-pending.txt"}) {
    const std::string output = sample(name);
    ASSERT_EQ(handed_in(output).verdict, Verdict::degraded) << name;
    for (const Disguise& wrap : wraps_at({44, 45, 46, 47})) {
      EXPECT_THAT(handed_in(wrap.apply(output)).verdict, testing::AnyOf(Verdict::degraded, Verdict::inconclusive))
          << name << " after " << wrap.name;
    }
  }
}

TEST(AWrappedTable, IsNotReadWithItsColumnsShifted) {
  const std::string table = sample("nccl-tests-multinode-collapse.txt");
  for (const Disguise& wrap : wraps_at({100, 104, 105, 106, 110}))
    expect_same_or_inconclusive(handed_in(table), handed_in(wrap.apply(table)), "", wrap.name);
}

TEST(Utf16WithNoMark, IsNeverHealthy) {
  std::string text;
  for (const char c : driver_loads + fell_off) text += {c, '\0'};
  EXPECT_GE(handed_in(text).verdict, Verdict::inconclusive);
}

TEST(NvidiaCsv, IsReadHoweverASpreadsheetSavedIt) {
  const std::string heading = "index, name, pci.bus_id, clocks.current.sm [MHz], remapped_rows.pending\n";
  const std::string fine = "0, NVIDIA H100, 00000000:19:00.0, 1980 MHz, No\n";
  const std::string bad = "1, NVIDIA H100, 00000000:5D:00.0, 1980 MHz, Yes\n";
  const std::string all = heading + fine + bad;
  for (const std::string& text : {
           "INDEX, NAME, PCI.BUS_ID, CLOCKS.CURRENT.SM [MHZ], REMAPPED_ROWS.PENDING\n" + fine + bad,
           "Index,Name,Pci Bus Id,Clocks Current Sm (MHz),Remapped Rows Pending\n" + fine + bad,
           "GPUs of hall B, by pci.bus_id\n\n" + all,
           "sep=;\n" + with(all, ", ", ";"),
           with(all, ", ", "\t"),
           with_each_line(with(all, ", ", " | "), "| {0} |"),
           with_each_line(with(all, ", ", "\",\""), "\"{0}\""),
           with_each_line(all, ",{0},,"),
           with(all, "NVIDIA H100", "\"H100, the left one\""),
           with(all, "NVIDIA H100", "\"H100\nof rack 4\""),
           with(with(all, "pending\n", "pending,Remark (by whom?)\n"), "No\n", "No,fine\n"),
           heading + fine + ",,,,\n" + bad,
           heading + fine + "Second baseboard,,,,\n" + bad,
           heading + fine + "second baseboard\n" + bad,
       }) {
    EXPECT_THAT(found(handed_in(text)), ElementsAre("gpu-row-remap-pending: GPU 0000:5d:00.0")) << text;
  }
}

TEST(NvidiaCsv, DoesNotHideAJobsErrorAfterIt) {
  const std::string error = "RuntimeError: CUDA error: uncorrectable ECC error encountered, giving up\n";
  EXPECT_EQ(handed_in(remap_heading + "5, 00000000:5D:00.0, No\n" + error).verdict, Verdict::degraded);
}

TEST(NvidiaCsv, IsNotMisreadWhereASpreadsheetGroupedItsDigits) {
  const std::string heading = "index;name;utilization.gpu [%];clocks.current.sm [MHz]\n";
  EXPECT_EQ(handed_in(heading + "0;H100;100;990\n1;H100;100;1.980\n2;H100;100;995\n").verdict, Verdict::healthy);
  EXPECT_EQ(handed_in(heading + "0;H100;100;1.980\n1;H100;100;345\n2;H100;100;1.980\n").verdict, Verdict::degraded);
}

}  // namespace
}  // namespace gpumend
// NOLINTEND(performance-inefficient-string-concatenation)
