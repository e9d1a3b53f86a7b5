# Faults of the parts around the GPUs, and of AMD GPUs. docs/catalog.md describes the keys.
signatures:
  # ---- AMD GPUs. The driver tries its own reset, so a ladder starts at a reboot.
  amd-fatal-error:
    title: had a fatal hardware error
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    job_lost: true
    corrupts: true
    explanation: The driver answers this with a reset of its own, so another reset adds nothing. The work on the GPU is lost.
    on_site: Collect 'amd-smi metric --ecc-blocks' and 'amd-smi bad-pages' for the vendor.
  amd-ecc-uncorrectable:
    title: had an uncorrectable error
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    job_lost: true
    corrupts: true
    explanation: Data was lost. The block named umc is memory, where the bad page is retired at the next start.
    on_site: Collect 'amd-smi metric --ecc-blocks' and 'amd-smi bad-pages' for the vendor.
  amd-bad-data-found:
    title: found bad data that nothing has used yet
    verdict: degraded
    ladder: [watch]
    symptom: true
    explanation: The page is marked and will be retired. 'amd-smi bad-pages' shows how many there are.
  amd-bad-pages-exhausted:
    title: has retired too many memory pages
    verdict: faulty
    ladder: [ticket]
    explanation: The count is kept on the board, so no reboot clears it.
    on_site: Replace the GPU.
    rma: The driver's threshold of bad pages is reached.
  amd-engine-hung:
    title: has an engine that hung
    verdict: degraded
    ladder: [watch]
    symptom: true
    explanation: A program can cause this. The driver resets the GPU, and how that ends decides what is needed.
  amd-reset-begun:
    title: began a reset that the log does not show ending
    verdict: degraded
    ladder: [watch]
    symptom: true
    state: reset
    step: Read the log again in a few minutes. If no line says that the reset succeeded, reboot the node.
    explanation: The driver resets a hung GPU by itself. "Trying to resume" is not yet the result.
  amd-reset-done:
    title: was reset by its driver
    verdict: degraded
    ladder: [validate, ticket]
    state: reset
    explanation: It recovered, but the work on it was lost. Test it before the next job.
  amd-reset-failed:
    title: could not be reset by its driver
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    job_lost: true
    state: reset
    explanation: The GPU is unusable until the host restarts.
  amd-page-fault:
    title: stopped a program that used a bad address
    verdict: application
    explanation: Nearly always a bug in the program, like NVIDIA's Xid 31.
  amd-throttled:
    title: is being throttled
    verdict: degraded
    ladder: [watch]
    slows: true
    explanation: It is at its power or its temperature limit. 'amd-smi metric' under load shows which.
  amd-link-errors:
    title: counted errors on its XGMI links
    verdict: degraded
    ladder: [validate, ticket]
    explanation: The links between the GPUs had errors since they were last read.

  # ---- PCIe
  pcie-corrected:
    component: pcie
    title: corrected an error on its link
    verdict: healthy
    escalates: {count: 10, within: 1h, to: pcie-link-noisy}
    explanation: The hardware sent the packet again, and nothing was lost.
  pcie-corrected-total:
    component: pcie
    title: has corrected errors on its link since the boot
    verdict: healthy
    explanation: A total says nothing of their rate. The kernel log has their times.
  pcie-link-noisy:
    component: pcie
    title: keeps correcting errors on its link
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    slows: true
    step: Leave the node in service. 'lspci -tv' shows what hangs below this port; have that reseated at the next window.
    explanation: Nothing is lost yet, but a marginal link often fails later. A port counts the errors of the device below it.
  pcie-uncorrectable:
    component: pcie
    title: lost a transaction
    verdict: degraded
    ladder: [validate, ticket]
    symptom: true
    reach: links
    explanation: One transfer failed and the link still works. A port counts the errors of the device below it.
    on_site: Find the device with 'lspci -tv', and reseat it, its riser and its cables.
  pcie-fatal:
    component: pcie
    title: had a fatal error on its link
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    symptom: true
    reach: links
    explanation: The link cannot be trusted, and the kernel reset or contained it. What hangs below it lost its state.
    on_site: Find the device with 'lspci -tv', and reseat it, its riser and its cables.
  pcie-device-removed:
    component: pcie
    title: lost the device in its slot
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    state: slot
    explanation: Unless someone pulled a drive or reset a GPU, the device lost its link or its power.
  pcie-device-added:
    component: pcie
    title: has a device in its slot again
    verdict: healthy
    state: slot
    explanation: The link came up.
  pcie-device-lost:
    component: pcie
    title: does not answer
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    explanation: Its configuration space reads as all ones, so it has dropped off the bus.
    on_site: Reseat it, its riser and its power cables.
  pcie-error-latched:
    component: pcie
    title: has recorded a fatal error
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: The bit stays set until it is cleared, so it may be old. The kernel log has the time.
  pcie-link-degraded:
    component: pcie
    title: has a PCIe link that trained too low
    verdict: degraded
    ladder: [reboot, power-cycle, ticket]
    slows: true
    explanation: It works at a fraction of its bandwidth and logs nothing. A restart trains the link again.
    on_site: Reseat the device, its riser and its cables.
  pcie-link-reduced:
    component: pcie
    title: has a PCIe link below its maximum
    verdict: healthy
    explanation: An idle GPU lowers its link speed to save power, and some slots have fewer lanes by design. A profile settles it.
  pcie-replays:
    component: pcie
    title: has sent PCIe packets again
    verdict: healthy
    explanation: No vendor gives a limit for replays. A count that rises quickly points to a marginal link.

  # ---- Host memory, processors and the kernel
  memory-corrected:
    component: memory
    title: corrected an error
    verdict: healthy
    escalates: {count: 10, within: 24h, to: memory-wearing}
    explanation: ECC repaired it, and nothing was lost.
  memory-corrected-total:
    component: memory
    title: has corrected errors since the boot
    verdict: healthy
    explanation: A total says nothing of their rate. The kernel log has their times.
  memory-wearing:
    component: memory
    title: keeps correcting errors
    verdict: degraded
    ladder: [watch]
    explanation: Nothing is lost yet. Have the DIMM replaced at the next maintenance window.
  memory-uncorrectable:
    component: memory
    title: had an uncorrectable error
    verdict: faulty
    ladder: [ticket]
    corrupts: true
    explanation: The host's memory lost data; the GPUs are not at fault. A reboot does not mend a DIMM.
    on_site: Find the DIMM's slot, as it is printed on the board, in the BMC's event log. Replace the DIMM.
  memory-page-lost:
    component: memory
    title: lost a page to a hardware error
    verdict: faulty
    ladder: [ticket]
    corrupts: true
    symptom: true
    reach: links
    explanation: The kernel took a corrupted page out of use, and killed any process that needed it.
    on_site: Find the DIMM in the BMC's event log, and replace it.
  cpu-corrected:
    component: cpu
    title: logged a machine check that did no harm
    verdict: healthy
    escalates: {count: 10, within: 24h, to: cpu-checks-recurring}
    explanation: The hardware corrected it, or reported it for information.
  cpu-checks-recurring:
    component: cpu
    title: keeps logging machine checks
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: Usually a DIMM that is wearing out. 'ras-mc-ctl --errors' or the BMC's event log names the part.
  cpu-machine-check:
    component: cpu
    title: had a machine check that was not corrected
    verdict: faulty
    ladder: [reboot, migrate, ticket]
    corrupts: true
    symptom: true
    reach: links
    explanation: A processor, its cache or the memory behind it lost data.
    on_site: Read the BMC's event log, which names the processor or the DIMM.
  cpu-throttled:
    component: cpu
    title: was throttled for heat
    verdict: healthy
    escalates: {count: 1000, within: 1h, to: cpu-overheating}
    explanation: Short spells are common under load, and each logs a line for every core.
  cpu-overheating:
    component: cpu
    title: keeps being throttled for heat
    verdict: degraded
    ladder: [watch]
    slows: true
    explanation: Check the fans, the airflow and the heat sink. A reboot does not help.
  kernel-panic:
    component: host
    title: had a kernel panic
    verdict: faulty
    ladder: [reboot, power-cycle, reprovision, migrate, ticket]
    job_lost: true
    symptom: true
    reach: links
    explanation: The kernel stopped, and the log shows no boot after it. The lines before it hold the cause.
  kernel-hard-lockup:
    component: host
    title: has a CPU that stopped answering interrupts
    verdict: faulty
    ladder: [reboot, power-cycle, reprovision, migrate, ticket]
    symptom: true
    reach: links
    explanation: A driver or the hardware has hung a core. The stack trace after the line says which driver.
  kernel-stalled:
    component: host
    title: had a CPU stuck in the kernel
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: It often passes, as on a busy hypervisor. If it goes on, the stack trace names the driver, and a reboot ends it.
  kernel-task-blocked:
    component: host
    title: had a process blocked in the kernel for minutes
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: It waited for a disk, a network file system or a driver. The stack trace after the line says which.
  kernel-oops:
    component: host
    title: hit a bug in the kernel
    verdict: degraded
    ladder: [reboot, reprovision, ticket]
    symptom: true
    reach: links
    explanation: The kernel went on, but may hold locks or memory that it will never free. The stack trace names the module.

  # ---- Network
  network-adapter-failed:
    component: network
    title: has an adapter whose firmware stopped answering
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    job_lost: true
    explanation: The adapter carries no traffic until it is restarted.
    on_site: Reseat the adapter, check its airflow, and compare its firmware version with its siblings'.
  network-link-down:
    component: network
    title: lost its link, and the log does not show it coming back
    verdict: degraded
    ladder: [watch]
    state: link
    outage: true
    at_boot: network-notice
    escalates: {count: 3, within: 12h, to: network-link-flapping}
    step: Run 'ibstat'. If jobs use this port, drain the node and have the cable checked.
    explanation: An unused port logs this too, when it is configured.
  network-link-up:
    component: network
    title: has its link
    verdict: healthy
    state: link
    explanation: The link came up.
  network-carrier-lost:
    component: network
    title: lost its carrier
    verdict: healthy
    state: carrier
    outage: true
    at_boot: network-notice
    escalates: {count: 5, within: 24h, to: network-link-flapping}
    explanation: Reconfiguring an interface logs this too. Azure's health checks fail a node at five in a day.
  network-carrier-gained:
    component: network
    title: has its carrier
    verdict: healthy
    state: carrier
    explanation: The link came up.
  network-link-flapping:
    component: network
    title: keeps losing its link
    verdict: degraded
    ladder: [validate, ticket]
    step: When the node is next idle, run 'perfquery' and 'ib_write_bw' on the port, and have its cable reseated or replaced.
    explanation: It may be up now, but each outage that outlasts NCCL's retries kills a job. A reboot does not mend a cable.
    on_site: Clean and reseat the cable and its transceivers at both ends. Replace them if the port flaps again.
  network-cable-error:
    component: network
    title: reported a bad or overheated cable module
    verdict: degraded
    ladder: [watch]
    symptom: true
    step: Run 'ibstat'. If jobs use this port, have its cable and its airflow checked.
    explanation: The adapter may have shut the module down. The link's own lines say whether it stayed up.
  network-notice:
    component: network
    title: logged an event that needs no action by itself
    verdict: healthy
    explanation: Ports go down and up while they are set up. Messages about power, heat and cables give context to other faults.
  port-down:
    component: network
    title: is down, and should be up
    verdict: degraded
    ladder: [validate, ticket]
    step: When the node is next idle, run 'ibstat' again. If the port is still down, have its cable and its switch port checked.
    explanation: Jobs that span nodes fail on it, or run without one of their rails.
    on_site: Reseat the cable and its transceivers at both ends, and check that the switch port is enabled.
  port-slow:
    component: network
    title: is slower than it should be
    verdict: degraded
    ladder: [validate, ticket]
    slows: true
    explanation: Every collective that crosses it runs at its pace.
    on_site: Clean and reseat the cable and its transceivers at both ends, and check the adapter's PCIe link.
  port-unconfigured:
    component: network
    title: has a link, but no subnet manager has set it up
    verdict: degraded
    ladder: [validate, ticket]
    step: Run 'sminfo' on another node. If many ports are in this state, the subnet manager is at fault and not this node.
    explanation: The cable works, but the port carries no traffic until it is made active.
  ports-missing:
    component: network
    title: has fewer working ports than the profile
    verdict: degraded
    ladder: [validate, ticket]
    explanation: An adapter is missing from the list. 'lspci' and the kernel log show whether it dropped off the bus.
  ports-none-active:
    component: network
    title: has no active port in this output
    verdict: inconclusive
    step: Diagnose the whole of 'ibstat' with --profile, which says how many ports should be up.
    explanation: Nothing shows whether these ports are meant to be in use.
  port-errors-rising:
    component: network
    title: is counting link errors
    verdict: degraded
    ladder: [validate, ticket]
    slows: true
    explanation: A counter that a sound link leaves alone rose between two samples.
    on_site: Clean and reseat the cable and its transceivers at both ends.
  port-errors-counted:
    component: network
    title: has counted link errors
    verdict: degraded
    ladder: [watch]
    step: Run 'perfquery' again in some minutes under load, and diagnose both outputs together. Only a rise shows a current fault.
    explanation: These are totals since the counters were last cleared, so they may be old.
  port-spare:
    component: network
    title: is down or slower, and seems meant to be
    verdict: healthy
    explanation: Nodes have spare and management ports. A profile says how many must be up.
  port-errors-total:
    component: network
    title: has counted errors since its counters were cleared
    verdict: healthy
    explanation: A total may be old. Only a rise shows a current fault.
  port-errors-few:
    component: network
    title: has counted a few errors
    verdict: healthy
    explanation: Each restart of either end takes a link down once.

  # ---- Disks
  disk-failed:
    component: disk
    title: stopped answering and could not be reset
    verdict: faulty
    ladder: [power-cycle, migrate, ticket]
    explanation: The kernel gave the drive up. Jobs that use it fail, though the GPUs are fine.
    on_site: Replace the drive, and rebuild any array or file system that was on it.
  disk-timeout:
    component: disk
    title: did not answer in time
    verdict: degraded
    ladder: [watch]
    symptom: true
    slows: true
    explanation: The kernel cancelled the command or reset the drive. Read 'smartctl -x' for it.
  disk-left-array:
    component: disk
    title: was dropped from its array
    verdict: degraded
    ladder: [ticket]
    symptom: true
    explanation: A mirror now runs with no copy to spare, and a striped array has lost its data.
    on_site: Replace the drive and rebuild the array.
  disk-io-error:
    component: disk
    title: failed a read or a write
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: Read 'smartctl -x' for the drive. A volume that was detached while in use logs this too.
  filesystem-stopped:
    component: disk
    title: has a file system that stopped taking writes
    verdict: faulty
    ladder: [reboot, reprovision, migrate, ticket]
    symptom: true
    reach: links
    explanation: The kernel met errors and protected what was left. Every job that writes there fails.
    on_site: Read 'smartctl -x' for each drive under it, then check the file system.
  filesystem-error:
    component: disk
    title: has a file system with errors
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: It still takes writes. Check it at the next maintenance window, and read 'smartctl -x' for its drives.
  disk-failing:
    component: disk
    title: reports that it is failing
    verdict: faulty
    ladder: [ticket]
    explanation: The drive's own limits are passed. Copy off what matters while it can still be read.
    on_site: Replace the drive.
  disk-wearing:
    component: disk
    title: shows wear or damage
    verdict: degraded
    ladder: [watch]
    explanation: It works, and these counts cover its whole life. Replace it if they rise.

  # ---- Fabric Manager and the driver
  fabric-manager-mismatch:
    component: driver
    part: &manager Fabric Manager
    title: is not the same version as the driver
    verdict: faulty
    ladder: [reprovision, ticket]
    state: service
    step: >-
      Take the node out of service, install the nvidia-fabricmanager package of the driver's exact version, and run
      'systemctl restart nvidia-fabricmanager'. Reprovisioning does the same, and loses local data.
    explanation: It refuses to start, so CUDA cannot either. Restarts and reboots fail the same way until the packages match.
    on_site: Nothing physical. Install one version of the driver and of Fabric Manager.
  fabric-manager-down:
    component: driver
    part: *manager
    title: is not running
    verdict: faulty
    ladder: [restart-service, reboot, reprovision, ticket]
    symptom: true
    state: service
    escalates: {with: [fabric-manager-not-needed], to: fabric-manager-not-needed}
    explanation: On a node with NVSwitches no CUDA program can start without it, while every GPU looks healthy.
  fabric-not-ready:
    component: driver
    part: *manager
    title: has not set up the GPUs' fabric
    verdict: faulty
    ladder: [restart-service, reboot, reprovision, ticket]
    symptom: true
    explanation: CUDA fails with error 802 until it has. Just after a boot, give it a few minutes first.
  fabric-manager-error:
    component: driver
    part: *manager
    title: logged an error
    verdict: degraded
    ladder: [watch]
    symptom: true
    state: service
    explanation: Run 'systemctl status nvidia-fabricmanager', and read the fabric's state in 'nvidia-smi -q'.
  fabric-manager-started:
    component: driver
    part: *manager
    title: started
    verdict: healthy
    state: service
    explanation: Its earlier failures are over.
  fabric-manager-not-needed:
    component: driver
    part: *manager
    title: found no NVSwitch to manage
    verdict: healthy
    explanation: On a node with PCIe cards it has nothing to do, and exits with an error.
  driver-not-loaded:
    component: driver
    title: is not loaded
    verdict: faulty
    ladder: [reboot, reprovision, ticket]
    symptom: true
    explanation: No program can use a GPU. Often the kernel was upgraded and the module was not rebuilt; 'dkms status' shows that.
  gpus-not-visible:
    component: driver
    title: showed nvidia-smi no GPU
    verdict: inconclusive
    symptom: true
    step: Run 'nvidia-smi' and 'sudo dmesg' on the host itself, outside any job or container.
    explanation: A job or a container that was given no GPU sees the same.

  # ---- The BMC
  bmc-critical:
    component: chassis
    title: is in a critical state, says the BMC
    verdict: degraded
    ladder: [ticket]
    explanation: The node may still run, as on one power supply of two, but a reboot does not mend the part.
    on_site: Read the BMC's event log for the part, check its cables and seating, and replace it if it stays critical.
  bmc-warning:
    component: chassis
    title: needs attention, says the BMC
    verdict: degraded
    ladder: [watch]
    explanation: The BMC's event log says why.
  bmc-critical-event:
    component: chassis
    title: has a critical event in the BMC's log
    verdict: degraded
    ladder: [validate, ticket]
    step: Read the BMC's present health and the kernel log. If the event is from before the last repair, clear the BMC's log.
    explanation: Nothing marks it resolved. A BMC keeps its log across boots and its clock is often wrong, so it may be old.
  bmc-event-over:
    component: chassis
    title: has an event in the BMC's log that is resolved or harmless
    verdict: healthy
    explanation: It is marked resolved, a later entry ended it, or it concerns a program or the chassis's lid.
