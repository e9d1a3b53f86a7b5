// The kernel's messages about everything but NVIDIA's Xids.

#include "detect/evidence/kernel_log.h"
#include "support/evidence.h"

namespace gpumend {
namespace {

std::string line_at(int seconds, std::string_view message) { return fmt::format("[{}.000000] {}\n", seconds, message); }

std::string repeated(std::string_view message, int times, int apart, int from = 1000) {
  std::string log;
  for (int i = 0; i < times; ++i) log += line_at(from + (i * apart), message);
  return log;
}

TEST(KernelMessage, NamesItsFaultAndItsPart) {
  const std::vector<std::pair<std::string, std::string>> lines{
      {"pcieport 0000:40:03.0: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Transaction Layer",
       "pcie-fatal: PCIe device 0000:40:03.0"},
      {"nvme 0000:41:00.0: AER: PCIe Bus Error: severity=Uncorrected (Non-Fatal), type=Transaction Layer",
       "pcie-uncorrectable: PCIe device 0000:41:00.0"},
      {"pcieport 0000:40:03.0: AER: Uncorrected (Fatal) error received: 0000:41:00.0",
       "pcie-fatal: PCIe device 0000:41:00.0"},
      {"pcieport 0000:40:03.0: DPC: containment event, status:0x1f01 source:0x0000",
       "pcie-fatal: PCIe device 0000:40:03.0"},
      {"pcieport 0000:40:03.0: pciehp: Slot(4): Link Down", "pcie-device-removed: PCIe device 0000:40:03.0"},
      {"EDAC MC0: 1 UE on DIMM_A1 (channel:0 slot:0)", "memory-uncorrectable: DIMM DIMM_A1"},
      {"EDAC MC0: 1 UE memory read error on unknown memory (node:0)", "memory-uncorrectable: host memory"},
      {"Memory failure: 0x4a10c21: recovery action for dirty LRU page: Recovered", "memory-page-lost: host memory"},
      {"mce: [Hardware Error]: CPU 12: Machine Check: 0 Bank 7: be00000000800400", "cpu-machine-check: CPU 12"},
      {"mce: [Hardware Error]: CPU 12: Machine Check: 0 Bank 7: 9c00004001010092", "healthy"},
      {"Kernel panic - not syncing: Fatal exception", "kernel-panic: the host"},
      {"NMI watchdog: Watchdog detected hard LOCKUP on cpu 3", "kernel-hard-lockup: the host"},
      {"watchdog: BUG: soft lockup - CPU#3 stuck for 23s! [python:12]", "kernel-stalled: the host"},
      {"INFO: task python:12 blocked for more than 120 seconds.", "kernel-task-blocked: the host"},
      {"BUG: kernel NULL pointer dereference, address: 0000000000000008", "kernel-oops: the host"},
      {"traps: python[12] general protection fault ip:7f sp:7f error:0 in libc.so.6", "healthy"},
      {"mlx5_core 0000:5e:00.0: poll_health:825:(pid 0): device's health compromised - reached miss count",
       "network-adapter-failed: port 0000:5e:00.0"},
      {"mlx5_core 0000:5e:00.0: Port module event: module 0, Cable unplugged", "healthy"},
      {"mlx5_core 0000:5e:00.0: print_health_info:423:(pid 0): PCI slot is unavailable",
       "network-adapter-failed: port 0000:5e:00.0"},
      {"mlx5_core 0000:5e:00.0 mlx5_3: Port: 1 Link DOWN", "network-link-down: port mlx5_3 (0000:5e:00.0)"},
      {"nvidia: probe of 0000:41:00.0 failed with error -1", "gpu-init-failed: GPU 0000:41:00.0"},
      {"amdgpu 0000:41:00.0: probe with driver amdgpu failed with error -22", "gpu-init-failed: GPU 0000:41:00.0"},
      {"amdgpu 0000:41:00.0: amdgpu: ERROR: GPU over temperature range(SW CTF) detected!",
       "gpu-overheating: GPU 0000:41:00.0"},
      {"nvidia-uvm: uvm encountered global fatal error 0x60, requiring os reboot to recover.",
       "node-reboot-required: a GPU"},
      {"Aborting journal on device nvme0n1p2-8.", "filesystem-stopped: disk nvme0"},
      {"EDAC MC2: 4812 CE memory read error on DIMM_A1 (channel:1 slot:0)", "memory-wearing: DIMM DIMM_A1"},
      {"nvme nvme1: I/O 12 QID 3 timeout, aborting", "disk-timeout: disk nvme1"},
      {"critical medium error, dev nvme1n1, sector 8 op 0x0:(READ)", "disk-io-error: disk nvme1"},
      {"I/O error, dev loop3, sector 8 op 0x0:(READ)", "healthy"},
      {"XFS (md0): Corruption of in-memory data detected.  Shutting down filesystem", "filesystem-stopped: disk md0"},
      {"EXT4-fs (loop3): Remounting filesystem read-only", "healthy"},
      {"EXT4-fs error (device sda1): ext4_lookup:1785: inode #2", "filesystem-error: disk sda"},
      {"amdgpu 0000:0c:00.0: amdgpu: {1}socket: 0, die: 1, 2 new uncorrectable hardware errors detected in umc block",
       "amd-ecc-uncorrectable: GPU 0000:0c:00.0"},
      {"amdgpu 0000:0c:00.0: amdgpu: 0 uncorrectable hardware errors detected in total in umc block", "healthy"},
      {"amdgpu 0000:0c:00.0: amdgpu: 5 correctable hardware errors detected in umc block", "healthy"},
      {"amdgpu 0000:0c:00.0: amdgpu: [gfxhub0] no-retry page fault (src_id:0 ring:0)",
       "amd-page-fault: GPU 0000:0c:00.0"},
      {"amdgpu 0000:0c:00.0: amdgpu: device lost from bus!", "gpu-off-bus: GPU 0000:0c:00.0"},
      {"amdgpu 0000:0c:00.0: amdgpu: RAS records:130 exceed threshold:128",
       "amd-bad-pages-exhausted: GPU 0000:0c:00.0"},
      {"x[1]: segfault at 0 ip 1 sp 2 error 4 in Kernel panic - not syncing", "healthy"},
  };
  for (const auto& [line, expected] : lines)
    EXPECT_THAT(found(assessed(line_at(5000, line))), ElementsAre(expected)) << line;
}

TEST(AmdReset, IsJudgedByHowItEnds) {
  const std::string gpu = "amdgpu 0000:0c:00.0: amdgpu: ";
  const std::string begun = line_at(1, gpu + "ring gfx timeout, signaled seq=1, emitted seq=2") +
                            line_at(2, gpu + "GPU reset begin!") +
                            line_at(3, gpu + "GPU reset succeeded, trying to resume");
  EXPECT_EQ(assessed(begun).action, Action::watch);
  EXPECT_EQ(assessed(begun + line_at(4, gpu + "GPU reset(2) succeeded!")).action, Action::validate);
  EXPECT_EQ(assessed(begun + line_at(4, gpu + "GPU reset(2) failed")).action, Action::reboot);
}

TEST(FirmwareReport, IsReadAcrossItsLinesAndNotIfItIsOfTheLastBoot) {
  const auto report = [](std::string_view number, std::string_view severity) {
    return line_at(9, fmt::format("{}[Hardware Error]: event severity: {}", number, severity)) +
           line_at(9, fmt::format("{}[Hardware Error]:   section_type: PCIe error", number)) +
           line_at(9, fmt::format("{}[Hardware Error]:   device_id: 0000:11:01.0", number));
  };
  EXPECT_THAT(found(assessed(report("{1}", "fatal"))), ElementsAre("pcie-fatal: PCIe device 0000:11:01.0"));
  EXPECT_THAT(oddities(assessed(report("{1}", "corrected"))), ElementsAre("pcie-corrected"));
  EXPECT_EQ(assessed(report("", "fatal")).verdict, Verdict::healthy);
}

TEST(CorrectedErrors, MatterOnlyWhenTheyComeTogether) {
  const std::string error = "pcieport 0000:40:03.0: PCIe Bus Error: severity=Correctable, type=Physical Layer";
  EXPECT_EQ(assessed(repeated(error, 9, 1)).verdict, Verdict::healthy);
  EXPECT_EQ(assessed(repeated(error, 10, 1)).verdict, Verdict::degraded);
  EXPECT_EQ(assessed(repeated(error, 50, 86400)).verdict, Verdict::healthy);
}

TEST(CorrectedErrors, OneMachineCheckCountsOnceWhicheverLinesTheKernelPrints) {
  const std::string summary = "mce: [Hardware Error]: Machine check events logged";
  const std::string detail = "mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 1: 9c00000000010090";
  // The summary is rate-limited, and the detail is left out where a daemon takes the event.
  for (const std::vector<std::string>& lines : {std::vector{summary, detail}, {summary}, {detail}}) {
    const auto verdict_after = [&](int events) {
      std::string log;
      for (int i = 0; i < events; ++i) {
        for (const std::string& line : lines) log += line_at(1000 + (100 * i), line);
      }
      return assessed(log).verdict;
    };
    EXPECT_EQ(verdict_after(9), Verdict::healthy);
    EXPECT_EQ(verdict_after(10), Verdict::degraded);
  }
}

TEST(LinkFlaps, CountChangesAndNotTheSettingUpOfPorts) {
  const std::string port = "mlx5_core 0000:5e:00.0 eth2: Link ";
  const auto flaps = [&](int times, int from, int apart) {
    std::string log;
    for (int i = 0; i < times; ++i)
      log += line_at(from + (i * apart), port + "down") + line_at(from + (i * apart) + 5, port + "up");
    return found(assessed(log)).front();
  };
  EXPECT_EQ(flaps(2, 1000, 60), "healthy");
  EXPECT_EQ(flaps(3, 1000, 60), "network-link-flapping: port eth2 (0000:5e:00.0)");
  EXPECT_EQ(flaps(5, 20, 10), "healthy");
  EXPECT_EQ(flaps(5, 1000, 7 * 86400), "healthy");
  EXPECT_THAT(found(assessed(repeated(port + "down", 4, 60))),
              ElementsAre("network-link-down: port eth2 (0000:5e:00.0)"));
}

TEST(Cascade, CrossesKindsOfPartOnlyWhereOneCanCauseTheOther) {
  const std::string fatal =
      line_at(99, "pcieport 0000:5c:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer");
  EXPECT_THAT(found(assessed(fatal + "[100.000000] " + xid(79) + line_at(101, "watchdog: BUG: soft lockup - CPU#3"))),
              ElementsAre("gpu-off-bus: GPU 0000:5d:00.0"));
  EXPECT_EQ(assessed("[100.000000] " + xid(79) + line_at(101, "XFS (md0): Shutting down filesystem")).diagnoses.size(),
            2U);
}

TEST(FabricManager, IsNoFaultOnceItHasStartedOrTheNodeHasRebooted) {
  const std::string failed =
      "Mar 10 14:02:11 n1 systemd[1]: nvidia-fabricmanager.service: Failed with result 'exit-code'.\n";
  EXPECT_EQ(assessed(failed).action, Action::restart_service);
  EXPECT_EQ(assessed(failed + "Mar 10 14:09:00 n1 systemd[1]: Started NVIDIA fabric manager service.\n").verdict,
            Verdict::healthy);
  EXPECT_EQ(assessed(failed + "Mar 10 14:09:00 n1 kernel: Linux version 6.8.0 (x)\n").verdict, Verdict::healthy);
  EXPECT_THAT(found(assessed("[Feb 27 2026 15:10:02] [ERROR] [tid 1] detected NVSwitch fatal error 20034 on fid 0 on "
                             "NVSwitch pci bus id 00000000:86:00.0 physical id 3\n")),
              ElementsAre("nvswitch-fatal: NVSwitch 0000:86:00.0"));
}

TEST(KernelMessage, IsReadBehindRfc5424AndGrepAndWithItsRepeats) {
  const std::string error = "EDAC MC2: 1 UE memory read error on DIMM_A1 (channel:1)\n";
  for (const char* prefix :
       {"<3>1 2026-03-10T14:00:01.123+00:00 n1 kernel - - - ", "/var/log/kern.log:12:Mar 10 14:00:01 n1 kernel: "}) {
    EXPECT_EQ(assessed(prefix + error).diagnoses.at(0).host, "n1") << prefix;
  }
  const std::string corrected = with(error, "UE", "CE");
  EXPECT_EQ(assessed("Mar 10 14:00:01 n1 kernel: " + corrected +
                     "Mar 10 14:00:31 n1 kernel: message repeated 900 times: [ " + corrected)
                .diagnoses.at(0)
                .evidence.at(0)
                .count,
            901U);
}

TEST(LiveLog, HearsNoProgramsMessage) {
  KernelLogReader reader(catalog(), KernelLogReader::Source::live);
  reader.read("6,1,1,-;NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver", 1);
  reader.read("14,2,2,-;EDAC MC0: 1 UE on DIMM_A1 (channel:0 slot:0)", 2);
  EXPECT_THAT(reader.take().signals, IsEmpty());
}

}  // namespace
}  // namespace gpumend
