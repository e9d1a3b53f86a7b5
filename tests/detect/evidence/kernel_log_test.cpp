#include "support/support.h"

namespace gpumend {
namespace {

const std::string off_bus = xid(79, "GPU has fallen off the bus.");

Signal only_signal(std::string_view text) {
  const Findings findings = read_log(text);
  if (findings.signals.size() != 1)
    throw std::runtime_error(fmt::format("{} signals in {}", findings.signals.size(), text));
  return findings.signals.front();
}

TEST(KernelLog, KnowsEveryPrefix) {
  for (const std::string prefix : {
           "4,8122,77120455724,-;",
           "4,8122,77120455724,-,caller=T12;",
           "[  212.770412] ",
           "[  212.770412][ T4021] ",
           "<4>[  212.770412] ",
           "[  +0.000153] ",
           "[Mar10 14:02] ",
           "[  212.770412 <    0.000012>] ",
           "[Tue Mar 10 14:02:11 2026] ",
           "[Sun Feb  1 14:02:11 2026] ",
           "2024-11-15T12:02:03,470068+00:00 ",
           "kern  :warn  : 2025-01-21T02:21:33,498559+00:00 ",
           "kern  :notice: [  212.770412] ",
           "Mar 10 14:02:11 n1 kernel: ",
           "Mar  1 14:02:11.123456 n1 kernel: [388120.200008] ",
           "2025-01-02T15:20:12+0800 n1 kernel: ",
           "2025-01-02T15:20:12.123456+08:00 n1 kernel: ",
           "Tue 2026-03-10 14:02:11 UTC n1 kernel: ",
           "[  212.770412] n1 kernel: ",
           "1773151331.000000 n1 kernel: ",
           "[   58.200010] kernel: ",
           "kernel: ",
           "n1: [  212.770412] ",
           "192.0.2.41: kern: warning: [2026-03-10T14:02:11.311402117Z]: ",
       }) {
    const Signal signal = only_signal(prefix + off_bus);
    EXPECT_EQ(signal.text + "\n", off_bus) << prefix;
    EXPECT_EQ(signal.host == "n1", contains(prefix, "n1")) << prefix;
    EXPECT_EQ(read_log(prefix + "docker0: port 1 entered blocking state").kernel_lines, 1U) << prefix;
  }
}

TEST(KernelLog, FindsTheDriverBehindAPrefixThatItDoesNotKnow) {
  EXPECT_EQ(only_signal("10/03/26 14h02 | " + off_bus).xid, 79U);
  EXPECT_EQ(only_signal(off_bus).component.pci->str(), "0000:5d:00.0");
}

TEST(KernelLog, CountsOnlyWhatTheKernelWrote) {
  for (const std::string prefix : {
           "12,900,1000000,-;",
           "12,900,1000000,-;4,901,1000001,-;",
           "6,900,1000000,-;a.out[12]: segfault at 0 ip 0 sp 0 error 4 in ",
           "[  212.770412] a.out[12]: segfault at 0 ip 0 sp 0 error 4 in ",
           "<12>[  212.770412] ",
           "user  :warn  : [  212.770412] ",
           "user  :warn  : [  212.770412] hello\n               ",
           "Mar 10 14:02:11 n1 alice[77]: ",
           "Mar 10 14:02:11 n1 alice: kernel: ",
       }) {
    const Findings findings = read_log(prefix + off_bus);
    EXPECT_THAT(findings.signals, IsEmpty()) << prefix;
    EXPECT_EQ(findings.quoted_lines, 1U) << prefix;
  }
}

TEST(KernelLog, ReadsMigAndOldAddresses) {
  const Signal mig =
      only_signal("NVRM: Xid (PCI:0018:01:00 GPU-I:05 GPU-CI:00): 94, pid=7194, name=a b, Contained: SM");
  EXPECT_EQ(mig.component.pci->str(), "0018:01:00.0");
  EXPECT_EQ(mig.component.mig, "GPU-I:05 GPU-CI:00");
  EXPECT_EQ(mig.process, "a b");
  EXPECT_EQ(only_signal("NVRM: Xid (0000:03:00): 31, pid=12, Ch 00000001").xid, 31U);
}

TEST(KernelLog, TakesTheFirstCodeOfALineAndNoOtherXid) {
  EXPECT_THAT(read_log(xid(45, "pid=1, name=a, Ch 1 caused by previous Xid 79")).xids, ElementsAre(45));
  EXPECT_THAT(read_log("[    1.000000] r8169 0000:02:00.0 eth0: RTL8168h, XID 541, IRQ 130").signals, IsEmpty());
}

TEST(KernelLog, DoesNotGuessTheCodeOfALineThatWasCut) {
  const Findings findings = read_log("NVRM: Xid (PCI:0000:5d:00): 11");
  EXPECT_THAT(findings.signals, IsEmpty());
  EXPECT_EQ(findings.broken_lines, 1U);
}

TEST(KernelLog, JoinsAMessageOfSeveralLinesInEveryForm) {
  for (const std::string_view gap : {"\n               ", "\\x0a", "#012", "\nMar 10 14:02:11 n1 kernel: "}) {
    const Signal signal = only_signal(fmt::format(
        "Mar 10 14:02:11 n1 kernel: NVRM: The NVIDIA GPU 0000:ca:00.0{0}NVRM: (PCI ID: 10de:26b5) installed in this "
        "system has{0}NVRM: fallen off the bus and is not responding to commands.",
        gap));
    EXPECT_EQ(signal.signature, "gpu-off-bus");
    EXPECT_EQ(signal.component.pci->str(), "0000:ca:00.0");
  }
}

TEST(KernelLog, CountsAnSxidAndItsDetailLinesOnce) {
  const std::string start = "nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 20034, ";
  const Signal signal =
      only_signal(start + "Fatal, Link 28 x\n" + start + "Severity 1 Engine\n" + start + "Data {0x1}\n");
  EXPECT_EQ(signal.count, 1U);
  EXPECT_EQ(signal.component.kind, ComponentKind::nvswitch);
}

TEST(KernelLog, AttachesASerialNumberFromBeforeOrAfterTheFault) {
  EXPECT_EQ(
      only_signal("NVRM: GPU at PCI:0000:5d:00: GPU-1\nNVRM: GPU Board Serial Number: 42\n" + off_bus).component.serial,
      "42");
  EXPECT_EQ(only_signal(off_bus + "NVRM: GPU 0000:5d:00.0: GPU serial number is 43.").component.serial, "43");
  EXPECT_EQ(
      only_signal("NVRM: GPU at PCI:0000:1a:00: GPU-1\nNVRM: GPU Board Serial Number: 42\n" + off_bus).component.serial,
      "");
}

TEST(KernelLog, FoldsRepeatsButNotTheSameStretchReadTwice) {
  const std::string stretch = "[500.000001] " + off_bus + "[900.000002] " + off_bus;
  EXPECT_EQ(only_signal(stretch + stretch).count, 2U);
  EXPECT_FALSE(only_signal(stretch + stretch).earlier_boot);
}

TEST(KernelLog, CallsAFaultHistoryOnceTheNodeHasBooted) {
  const std::string dated = "Dec 30 14:02:11 n1 kernel: [9000.000000] " + off_bus;
  for (const std::string& log : {
           off_bus + "[    0.000000] Linux version 6.8.0 (x)\n",
           dated + "-- Boot 5f0c1d2e --\nDec 30 14:17:11 n1 kernel: x\n",
           dated + "-- Reboot --\nDec 30 14:17:11 n1 kernel: x\n",
           dated + "Jan  2 09:00:00 n1 kernel: Linux version 6.8.0 (x)\n",
           dated + "Dec 30 15:00:00 n1 kernel: [   20.000000] eth0: up\n",
           "[9000.000000] " + off_bus + "[   25.000000] NVRM: loading NVIDIA UNIX x86_64 Kernel Module\n",
       }) {
    EXPECT_TRUE(only_signal(log).earlier_boot) << log;
  }
}

TEST(KernelLog, KeepsAFaultCurrentPastWhatOnlyLooksLikeABoot) {
  const std::string dated = "Mar 10 14:02:11 n1 kernel: " + off_bus;
  for (const std::string& log : {
           dated + "Mar 10 14:17:11 n2 kernel: Linux version 6.8.0 (x)\n",
           dated + "Mar  1 09:00:00 n1 kernel: Linux version 6.8.0 (x)\n",
           dated + "Mar 10 14:17:11 n1 alice: Linux version 6.8.0 (x)\n",
           off_bus + "[ 5.000000] Linux version 5[77]: segfault at 0\n",
           "Linux version 6.8.0 (x)\n" + off_bus,
       }) {
    EXPECT_FALSE(only_signal(log).earlier_boot) << log;
  }
}

TEST(KernelLog, ReadsFilesAsOtherSystemsSaveThem) {
  const std::string line = "[    5.000000] NVRM: Xid (PCI:0000:5d:00): 79, gone";
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char c : "x\r\n" + line) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& text : {"x\r\n" + line + "\r\n", "\nx\r" + line + "\r", "\xef\xbb\xbfx\n" + line, little, big,
                                  "x\n\x1b[32m" + line + "\x1b[0m\n", "x\n" + std::string(100, '\0') + line}) {
    EXPECT_EQ(only_signal(text).text, line.substr(15));
    EXPECT_EQ(only_signal(text).line, 2U);
  }
}

TEST(KernelLog, ReadsALinePastedWithNoBreakSpaces) {
  EXPECT_EQ(only_signal("[\u00a0 5.000000]\u00a0NVRM:\u00a0Xid\u00a0(PCI:0000:5d:00):\u00a079,\u00a0gone").xid, 79U);
  EXPECT_EQ(read_log("[5.000000] NVRM:\tXid (PCI:0000:5d:00): 79, gone").broken_lines, 1U);
}

TEST(KernelLog, KeepsASeriousSignalWhenThereAreTooManyKinds) {
  std::string log;
  for (unsigned domain = 0; domain < 5000; ++domain)
    log += fmt::format("NVRM: Xid (PCI:{:04x}:01:00): 13, x\n", domain);
  const Findings findings = read_log(log + off_bus);
  EXPECT_EQ(findings.signals.size(), max_signals_per_input);
  EXPECT_EQ(std::ranges::count(findings.signals, "gpu-off-bus", &Signal::signature), 1);
}

}  // namespace
}  // namespace gpumend
