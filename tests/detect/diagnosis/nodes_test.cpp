#include "bundle/bundle.h"
#include "bundle/files.h"
#include "detect/report/report.h"
#include "support/evidence.h"

namespace gpumend {
namespace {

const std::string lost_gpu = "[410022.600100] " + xid(79);
const std::string pending = "index, pci.bus_id, remapped_rows.pending\n5, 00000000:5D:00.0, Yes\n";

TEST(Join, MakesOneDiagnosisOfWhatSeveralToolsSayOfOneGpu) {
  const Assessment assessment = assessed(
      {{"n/dmesg", "[9.000000] " + xid(48)}, {"n/smi", pending}, {"n/dcgm", sample("dcgmi-diag-thermal-fail.txt")}});
  EXPECT_THAT(found(assessment), ElementsAre("gpu-ecc-uncorrectable: GPU 0000:5d:00.0"));
  EXPECT_EQ(assessment.diagnoses[0].evidence.size(), 3U);
}

TEST(Join, CountsAnEventOnceInHowEverManyFilesAndSections) {
  const std::string syslog = "Mar 10 14:02:11 n1 kernel: " + xid(79);
  for (const auto& files : std::vector<std::vector<TextFile>>{
           {{"dmesg", lost_gpu}, {"kern.log", "Mar 10 14:02:11 n1 kernel: " + lost_gpu}},
           {{"dmesg", lost_gpu}, {"journal", syslog}},
           {{"a", lost_gpu}, {"b", lost_gpu}},
           {{"report", fmt::format("{0}____________________\n{0}{1}", syslog, lost_gpu)}}}) {
    const Assessment assessment = assessed(files);
    ASSERT_EQ(assessment.diagnoses.size(), 1U);
    EXPECT_EQ(assessment.diagnoses[0].evidence.at(0).count, 1U);
  }
}

TEST(Join, AddsUpRotatedFiles) {
  const auto flap = [](int hour) {
    return fmt::format("Mar 10 {0}:02:11 n1 kernel: {1} down\nMar 10 {0}:02:20 n1 kernel: {1} up\n", hour,
                       "mlx5_core 0000:5e:00.0 eth2: Link");
  };
  EXPECT_EQ(assessed({{"kern.log", flap(15)}, {"kern.log.1", flap(13) + flap(14)}}).action, Action::validate);
}

TEST(Join, NeverLetsAnotherNodesHealthHideAFault) {
  const std::string fine = with(pending, "Yes", "No");
  EXPECT_EQ(assessed({{"smi-n1.csv", pending}, {"smi-n2.csv", fine}}).verdict, Verdict::degraded);
  EXPECT_EQ(assessed({{"a/smi.csv", pending}, {"b/smi.csv", fine}}).verdict, Verdict::degraded);
  EXPECT_EQ(assessed({{"a.log", lost_gpu}, {"b.log", "[5.000000] " + xid(79)}}).diagnoses.size(), 2U);
}

TEST(Join, FollowsEachHostThroughAParallelShellsOutput) {
  const Assessment assessment = assessed(
      "n1: GPU 00000000:19:00.0\nn2: GPU 00000000:3B:00.0\nn1: Remapped Rows\nn2: Link Width\nn1: Pending : Yes\nn2: "
      "Current : 16x\n");
  EXPECT_THAT(found(assessment), ElementsAre("gpu-row-remap-pending: GPU 0000:19:00.0"));
  EXPECT_EQ(assessment.diagnoses[0].host, "n1");
}

TEST(Join, StartsANewNodeAtAHeadingOrAPrompt) {
  for (const char* form : {"==> {}/dmesg <==\n", "root@{}:~# dmesg\n", "[me@login1 ~]$ ssh {} dmesg\n",
                           "----------------\n{}\n----------------\n"}) {
    const auto heading = [&](const char* host) { return fmt::format(fmt::runtime(form), host); };
    const Assessment assessment =
        assessed(heading("gpu-04") + lost_gpu + heading("gpu-05") + "[0.000000] Linux version 6.8.0 (x)\n");
    EXPECT_EQ(assessment.diagnoses.at(0).host, "gpu-04") << form;
  }
}

TEST(Join, TakesAHostFromAPathOrALongName) {
  const Assessment assessment = assessed(
      {{"syslog", "Mar 10 14:02:11 gpu-7.example.org kernel: " + xid(48) + "Mar 10 14:02:11 gpu-8 kernel: eth0: up\n"},
       {"out/gpu-7_smi.txt", pending}});
  EXPECT_THAT(found(assessment), ElementsAre("gpu-ecc-uncorrectable: GPU 0000:5d:00.0"));
}

TEST(BugReport, LeavesTheJournalsOfEarlierBootsAsHistory) {
  const std::string report =
      "journalctl -b -0:\nMar 11 08:00:00 n1 kernel: NVRM: loading NVIDIA UNIX x86_64 Kernel Module  550.54.15\n"
      "journalctl -b -1:\nMar 10 14:02:11 n1 kernel: " +
      xid(79) + "____________________\n";
  EXPECT_EQ(assessed(report).verdict, Verdict::healthy);
  EXPECT_THAT(assessed(report).driver_versions, ElementsAre("550.54.15"));
  EXPECT_EQ(assessed(report + lost_gpu).verdict, Verdict::faulty);
}

TEST(Syslog, CarriesAToolsOutputInOneRecordButNoKernelMessage) {
  const std::string tag = "Mar 10 14:02:11 n1 check[5]: ";
  EXPECT_EQ(assessed(tag + with(pending, "\n", "#012")).diagnoses.at(0).host, "n1");
  EXPECT_THAT(assessed(tag + "x#012" + lost_gpu).diagnoses, IsEmpty());
}

TEST(Bundle, StopsAtItsLimitAndSaysSo) {
  Bundle bundle(catalog(), {}, 1);
  for (const char* name : {"a/dmesg", "b/dmesg", "c/dmesg"}) bundle.add(name, true, bytes_of(lost_gpu));
  EXPECT_EQ(notes(bundle.assess()), "c/dmesg: it was not read, since the files before it gave over 1 findings");
}

TEST(VendorReport, KeepsThePartAndDropsTheSiteAndItsUsers) {
  const std::string line = "Mar 10 14:02:11 gpu-7.corp.example kernel: ";
  const std::string report = vendor_report(
      catalog(),
      assessed(
          {{"/home/alice/kern.log",
            line + "NVRM: GPU at PCI:0000:5d:00: GPU-1234\n" + line + "NVRM: GPU Board Serial Number: 16500079\n" +
                line +
                xid(79, "pid=4711, name=secret_model, on gpu-7 at 10.1.2.3 in /data/bob/run, by carol@corp.example") +
                line + xid(13, "pid=4712, name=other_model, x", "19") + line +
                "MCE: Killing other_model:44 due to hardware memory corruption\n" + line +
                "INFO: task other_model:12 blocked for more than 120 seconds.\n"},
           {"job.out", "[rank0]: ValueError: hunter2\n"}}));
  for (const char* kept : {"16500079", "GPU-1234", "0000:5d:00", "node-1", "79"}) EXPECT_THAT(report, HasSubstr(kept));
  for (const char* gone :
       {"gpu-7", "corp", "alice", "bob", "carol", "4711", "secret_model", "other_model", "10.1.2.3", "hunter2"}) {
    EXPECT_THAT(report, Not(HasSubstr(gone)));
  }
}

}  // namespace
}  // namespace gpumend
