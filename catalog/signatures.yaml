# What each fault is, and what to do about it. docs/catalog.md describes the keys.
# Actions follow NVIDIA's Xid catalog (October 2025) and the Fabric Manager User Guide.
signatures:
  # ---- The GPU is lost or hung
  gpu-off-bus:
    title: fell off the PCIe bus
    verdict: faulty
    ladder: [reboot, power-cycle, reprovision, migrate, ticket]
    job_lost: true
    explanation: >-
      The driver can no longer reach the GPU over PCIe. A GPU reset cannot reach it either, so the host
      must restart. Its NVLink neighbours often log errors too; they only lost their link to it.
    on_site: Read the BMC's event log for power and PCIe errors. Reseat the GPU or its tray, its riser and its power cables.
  gpu-init-failed:
    title: could not be initialised by the driver
    verdict: faulty
    ladder: [reboot, power-cycle, reprovision, migrate, ticket]
    symptom: true
    explanation: >-
      The driver tried to start the GPU and failed, so programs do not see it, and there is no device for
      a GPU reset to act on.
    on_site: Reseat the GPU or its tray and its power cables, and check its firmware version against its siblings.
  gpu-firmware-boot-failed:
    title: did not finish booting its firmware
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    explanation: The GPU's security processor did not report that it had started. The GPU is unusable until it does.
  gpu-gsp-timeout:
    title: has firmware that stopped answering
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, reprovision, migrate, ticket]
    explanation: >-
      The GPU System Processor (GSP) did not answer the driver in time. The processes named in the lines
      only happened to be calling the driver. After a few lines the driver prints one in thirty, so the
      count understates it. If it persists, suspect the driver's version before the hardware.
  gpu-gsp-error:
    title: reported a firmware error
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, reprovision, migrate, ticket]
    explanation: >-
      The GPU System Processor (GSP) hit an error of its own. If it persists, suspect the driver's version
      before the hardware.
  gpu-hung:
    title: stopped working
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, reprovision, migrate, ticket]
    job_lost: true
    explanation: The GPU, or a microcontroller in it, timed out or halted. It does no more work until it is reset.
  gpu-security-fault:
    title: raised a security fault
    verdict: faulty
    ladder: [gpu-reset, power-cycle, migrate, ticket]
    job_lost: true
    explanation: The GPU locked itself down, usually because of a hardware fault. NVIDIA's notes ask for a cold reset.
    on_site: Undo any recent hardware change, then remove power from the host and start it cold.
  gpu-key-rotation-failed:
    title: failed to rotate its keys
    verdict: faulty
    ladder: [reboot, power-cycle, ticket]
    job_lost: true
    explanation: A confidential-computing key rotation failed. The machine that owns the GPU must restart.
  gpu-aux-power-missing:
    title: has no auxiliary power
    verdict: faulty
    ladder: [ticket]
    explanation: The board's extra power connectors are not delivering. No reset or reboot can fix that.
    on_site: Check that the GPU is seated, and that both ends of each of its power cables are.
  gpu-vgpu-start-failed:
    title: could not start a vGPU
    verdict: degraded
    ladder: [ticket]
    explanation: A virtual GPU would not start. NVIDIA's remedy is to update the software and firmware.
    on_site: Bring the host driver, the guest driver and the GPU's firmware to matching versions.
  gpu-video-encoder-failed:
    title: has a failed video encoder
    verdict: degraded
    ladder: [ticket]
    explanation: One video encoder reported an error, for which NVIDIA's only advice is to contact support.
  gpu-resource-retired:
    title: retired one of its resources
    verdict: faulty
    ladder: [gpu-reset, reboot, ticket]
    explanation: The GPU set a failing unit aside. The change takes effect at a reset.
  gpu-c2c-error:
    title: had an error on its link to the CPU
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    symptom: true
    explanation: >-
      The chip-to-chip link reported an error. A reset is needed where unified memory or vGPU is in use,
      which gpumend assumes. It usually follows another error, which is then the cause.

  # ---- GPU memory
  gpu-ecc-uncorrectable:
    title: had an uncorrectable memory error
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    job_lost: true
    corrupts: true
    explanation: >-
      Two bits flipped in one word, more than ECC can correct, so data was lost. A reset swaps in a spare
      row. One such error often logs Xids 48, 63 and 94 together.
    on_site: Run NVIDIA's field diagnostic, and read the remapping and SRAM flags in nvidia-smi -q.
    rma: Met if nvidia-smi shows a remapping failure or the SRAM threshold exceeded, and the field diagnostic confirms it.
  gpu-ecc-uncontained:
    title: had a memory error that escaped containment
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    job_lost: true
    symptom: true
    corrupts: true
    explanation: >-
      A memory error may have reached every process on the GPU. It must be reset before any work restarts,
      even if its ECC counters now read zero.
    on_site: Run NVIDIA's field diagnostic.
  gpu-ecc-contained-needs-reset:
    title: contained a memory error, and asks for a reset
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    symptom: true
    corrupts: true
    explanation: The error stopped only the process that touched it, but the line's RST or D-RST field says Yes.
  gpu-ecc-contained:
    title: contained a memory error to one process
    verdict: degraded
    ladder: [watch]
    symptom: true
    corrupts: true
    explanation: >-
      The process that touched the bad data was stopped; restart it. Other processes were not affected, and
      the driver asks for no reset. One at a convenient time does no harm.
  gpu-ecc-location:
    title: named where an uncorrectable error was
    verdict: degraded
    ladder: [watch]
    symptom: true
    corrupts: true
    explanation: It accompanies Xid 48, and says whether the error was in DRAM or SRAM. Look for the Xid 48 before it.
  gpu-row-remap-pending:
    title: has a memory row waiting to be remapped
    verdict: degraded
    ladder: [gpu-reset, reboot, ticket]
    symptom: true
    explanation: >-
      This is a self-repair that worked: a weak row was marked, and a spare takes over at the next reset.
      The page is offline until then, so running work is safe and may finish.
  gpu-row-remap-failed:
    title: could not remap a bad memory row
    verdict: faulty
    ladder: [gpu-reset, reboot, migrate, ticket]
    corrupts: true
    explanation: >-
      The GPU failed to record a remapping. If nvidia-smi then shows "Remapping Failure Occurred: Yes", no
      reboot clears it and the GPU is due for replacement.
    on_site: Run NVIDIA's field diagnostic, then replace the GPU if its remapping-failure flag is set.
    rma: A row remapping failed (Xid 64), which is NVIDIA's criterion once the field diagnostic confirms it.
  gpu-memory-wear:
    title: shows wear in its memory or storage
    verdict: degraded
    ladder: [watch]
    explanation: >-
      Errors are being corrected at a high rate, or a spare has been used or has run out. Nothing was lost
      and NVIDIA asks for no immediate action, but report it if it goes on.

  # ---- The driver's own verdict (Xid 154). Only the latest on a GPU counts.
  node-reboot-required:
    title: needs the node rebooted, says the driver
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    symptom: true
    reach: node
    state: recovery-action
    explanation: The driver asks for a reboot. It can set this for the whole system, so healthy GPUs log it too.
  gpu-reset-required:
    title: needs a reset, says the driver
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    symptom: true
    reach: links
    state: recovery-action
    explanation: The driver asks for a reset, now or once the GPU's work has finished. An earlier Xid holds the cause.
  gpu-drain-p2p:
    title: needs its peer-to-peer traffic stopped, says the driver
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    state: recovery-action
    explanation: Stop the work that uses links between GPUs. The driver then logs whether anything more is needed.
  gpu-imex-recovery:
    title: needs its IMEX domain recovered, says the driver
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: node
    state: recovery-action
    explanation: Memory sharing between nodes over NVLink is broken. NVIDIA's Xid catalog gives no action for it.
  gpu-recovery-unknown:
    title: asks for a recovery that gpumend does not know
    verdict: inconclusive
    ladder: [watch]
    symptom: true
    state: recovery-action
    explanation: Read the action's name in the line, and "GPU Recovery Action" in nvidia-smi -q.
  gpu-recovered:
    title: needs no more recovery, says the driver
    verdict: healthy
    state: recovery-action
    explanation: The driver withdrew its earlier request.

  # ---- NVLink
  nvlink-fatal:
    title: had a fatal NVLink error
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    job_lost: true
    reach: links
    explanation: A link failed, and traffic between GPUs with it. A reset retrains it. If it returns, suspect the link's hardware.
    on_site: Reseat the GPU or its tray and its NVLink bridges or cables, then run NVIDIA's field diagnostic.
  nvlink-training-failed:
    title: could not bring up an NVLink
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    reach: links
    explanation: A link did not train. If a reset does not bring it up, suspect its signal quality.
    on_site: Reseat the GPU or its tray and its NVLink bridges or cables.
  nvlink-down:
    title: lost an NVLink
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    job_lost: true
    reach: links
    explanation: A link went down while the GPU was using it. Its peers see lost packets and stop their processes.
    on_site: Check the link's cables or cartridge, their seating and their temperature.
  nvlink-peer-down:
    title: lost an NVLink because of the device at its other end
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, ticket]
    job_lost: true
    symptom: true
    reach: links
    explanation: This GPU needs a reset to get the link back, but the cause is the switch or GPU at the far end.
    on_site: Examine the device at the other end of the link before this GPU.
  nvlink-fabric-reset:
    title: needs its NVLink fabric reset
    verdict: faulty
    ladder: [gpu-reset, reboot, ticket]
    symptom: true
    reach: links
    explanation: Another error, or software, took links down. They come back only after a reset.
  nvlink-down-on-request:
    title: had an NVLink taken down by its host
    verdict: degraded
    ladder: [watch]
    reach: links
    escalates: {with: [nvlink-packet-loss, nvlink-stopped-process], to: nvlink-down}
    explanation: >-
      The reason code says that software or an operator took the link down, which alone needs no action. If
      packets were lost or processes stopped at that moment, the link was in use and is treated as lost.
  nvlink-parity:
    title: had an ECC or parity error on an NVLink
    verdict: degraded
    ladder: [watch]
    reach: links
    escalates: {count: 3, to: nvlink-fatal}
    explanation: One or two on a link are tolerated. A third is treated as a hardware fault.
  nvlink-suspect:
    title: had an NVLink error that matters if it repeats
    verdict: degraded
    ladder: [watch]
    reach: links
    escalates: {count: 2, to: nvlink-fatal}
    explanation: Once is tolerated. A second on the same link is treated as a hardware fault.
  nvlink-degraded:
    title: reported trouble on an NVLink that still works
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: >-
      The error was not fatal, or is an echo of one elsewhere. Work goes on. Report it to the vendor if it
      keeps coming with no other error, and have the cables inspected if it is a bit-error event.
  nvlink-packet-loss:
    title: saw NVLink packets lost or misrouted
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: >-
      This is how a link failure elsewhere shows on a healthy GPU. Restart the job. If this GPU needs more,
      the driver says so with an Xid 154.
  nvlink-harmless:
    title: logged a harmless NVLink event
    verdict: healthy
    explanation: Only status bits that NVIDIA lists as harmless are set.

  # ---- NVSwitch
  nvswitch-fatal:
    component: nvswitch
    title: had a fatal error on a port
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, migrate, ticket]
    job_lost: true
    reach: links
    explanation: >-
      Traffic through the port has stopped until the GPUs and switches are reset together. Just after a GPU
      has failed, it only means that the switch lost its link to that GPU.
    on_site: Reseat the GPU baseboard or tray, then run NVIDIA's field diagnostic.
  nvswitch-fabric-fatal:
    component: nvswitch
    title: had an error that is fatal to the whole fabric
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    job_lost: true
    explanation: No GPU can reach another through the switches until the host restarts.
    on_site: Run NVIDIA's field diagnostic on the GPU baseboard.
  nvswitch-disruptive:
    component: nvswitch
    title: had an error that can stall traffic
    verdict: degraded
    ladder: [gpu-reset, reboot, ticket]
    reach: links
    explanation: The switch survives, but a routing, privilege or heartbeat error can stall jobs, which then end with Xid 45.
  nvswitch-degraded:
    component: nvswitch
    title: reported a non-fatal error
    verdict: degraded
    ladder: [watch]
    symptom: true
    reach: links
    explanation: The switch goes on working. If it keeps coming, have the link's connections inspected.
  nvswitch-hot:
    component: nvswitch
    title: is too hot
    verdict: degraded
    ladder: [watch]
    state: thermal
    explanation: A thermal event began and has not ended. Check the fans and the airflow; a reboot does not help.
  nvswitch-cooled:
    component: nvswitch
    title: has cooled down
    verdict: healthy
    state: thermal
    explanation: The thermal event is over.
  nvswitch-notice:
    component: nvswitch
    title: logged a harmless event
    verdict: healthy
    explanation: A corrected single-bit error, or a message from bringing a link up. It has no effect on work.

  # ---- Software on the node
  driver-version-mismatch:
    component: driver
    title: has libraries that do not match its loaded kernel module
    verdict: faulty
    ladder: [reboot, reprovision, ticket]
    explanation: >-
      The hardware is fine, but no new GPU program can start until the module and the libraries agree.
      Usually the packages were upgraded under a running kernel. A container that brings its own driver
      libraries logs the same line; then fix the container and release the node.
    on_site: Nothing physical. Install one version of every NVIDIA driver package, then reboot.

  # ---- Raised by the controller, not by a log line
  node-unreachable:
    component: host
    title: has stopped answering
    verdict: faulty
    ladder: [reboot, power-cycle, reprovision, migrate, ticket]
    job_lost: true
    explanation: The agent went silent and the scheduler agrees that the node is gone. It has hung, lost power or lost its network.
    on_site: Check the node's power and its management network, and read its console and the BMC's event log.
  node-failed:
    component: host
    title: failed, for a reason that is not known
    verdict: faulty
    ladder: [reboot, power-cycle, reprovision, migrate, ticket]
    job_lost: true
    explanation: The failure is confirmed, and nothing names its cause. A replay takes a trace's unknown errors for this.
    on_site: Read the node's console and the BMC's event log, and run the vendor's field diagnostic.
  manual-repair:
    component: host
    title: is to be repaired at a person's request
    verdict: faulty
    ladder: [ticket]
    explanation: Someone ran 'gpumend repair' on a node that had no fault. If it then fails validation, it gets a ticket.
    on_site: Read the node's history for what was asked and what failed.

  reported-fault:
    component: host
    title: is suspected, on evidence that someone submitted
    verdict: degraded
    ladder: [validate, ticket]
    explanation: Users can write such evidence, so the node's own checks decide. A node that fails them gets a ticket.
    on_site: Read the node's history for the evidence and for the check that failed.
  shared-host:
    component: host
    title: shares a host that is to be restarted
    verdict: degraded
    ladder: [ticket]
    explanation: Another node's repair restarts the machine that this one runs on. It is cordoned before that, and validated after it.
    on_site: Read the node's history for what failed after its host was restarted.

  # ---- What a detector reports when it asks for an action
  requested-validate:
    component: host
    title: needs a test, by a detector's word
    verdict: degraded
    ladder: [validate, ticket]
    explanation: An outside detector asked for a test. The trust in that detector decides whether a person must agree.
    on_site: Read the detector's reason in the ticket's evidence.
  requested-gpu-reset:
    component: gpu
    title: needs a reset, by a detector's word
    verdict: faulty
    ladder: [gpu-reset, reboot, power-cycle, ticket]
    explanation: An outside detector asked for a reset. The trust in that detector decides whether a person must agree.
    on_site: Read the detector's reason in the ticket's evidence.
  requested-reboot:
    component: host
    title: needs a reboot, by a detector's word
    verdict: faulty
    ladder: [reboot, power-cycle, ticket]
    explanation: An outside detector asked for a reboot. The trust in that detector decides whether a person must agree.
    on_site: Read the detector's reason in the ticket's evidence.
  requested-power-cycle:
    component: host
    title: needs a power cycle, by a detector's word
    verdict: faulty
    ladder: [power-cycle, ticket]
    explanation: An outside detector asked for a power cycle. The trust in that detector decides whether a person must agree.
    on_site: Read the detector's reason in the ticket's evidence.
  requested-reprovision:
    component: host
    title: needs a fresh image, by a detector's word
    verdict: faulty
    ladder: [reprovision, ticket]
    explanation: An outside detector asked for a fresh image. The trust in that detector decides whether a person must agree.
    on_site: Read the detector's reason in the ticket's evidence.
  requested-migrate:
    component: host
    title: needs another host, by a detector's word
    verdict: faulty
    ladder: [migrate, ticket]
    explanation: An outside detector asked for another host. The trust in that detector decides whether a person must agree.
    on_site: Read the detector's reason in the ticket's evidence.
  requested-ticket:
    component: host
    title: needs a technician, by a detector's word
    verdict: faulty
    ladder: [ticket]
    explanation: An outside detector asked for a technician. The trust in that detector decides whether a person must agree.
    on_site: Read the detector's reason in the ticket's evidence.

  # ---- The workload's own faults
  gpu-application-fault:
    title: stopped a program that made an illegal access or sent a bad command
    verdict: application
    explanation: >-
      Nearly always a bug in the program, such as a read out of bounds; compute-sanitizer finds it. One bug
      logs many lines, so the count means nothing. Suspect the GPU only if unrelated programs fail on it alone.
  gpu-engine-error:
    title: stopped a program after an error in one of its engines
    verdict: application
    explanation: Restart the program. NVIDIA calls for neither a reset nor a reboot.
  gpu-command-corrupted:
    title: stopped a program whose commands arrived corrupted
    verdict: application
    ladder: [watch]
    explanation: Restart the program. If it keeps happening, suspect the quality of the PCIe link.
  gpu-process-stopped:
    title: cleaned up after a process that was stopped
    verdict: application
    symptom: true
    reach: links
    explanation: >-
      The driver freed the channels of a process that faulted or was killed, one line for each. Cancelling
      a job is enough to cause it. The GPU is healthy.
  nvlink-stopped-process:
    title: stopped a process after an NVLink error
    verdict: application
    symptom: true
    reach: links
    explanation: The process is a victim. The NVLink error that the line names says whether anything needs repair.
  host-out-of-memory:
    component: host
    title: killed a process that used too much memory
    verdict: application
    explanation: The job asked for more host memory than it was given. The node is healthy.

  # ---- Seen, and not a reason to act
  gpu-notice:
    title: logged an event that needs no action
    verdict: healthy
    explanation: NVIDIA's catalog says to ignore it. Report it to the vendor if it comes with failures.
  gpu-advisory:
    title: logged a warning that needs no immediate action
    verdict: degraded
    ladder: [watch]
    explanation: The GPU works. Mention it to the vendor, and reset it at the next maintenance window.

  # ---- Seen, and beyond the catalog. A person decides.
  xid-without-guidance:
    title: logged an Xid for which NVIDIA gives no action
    verdict: inconclusive
    ladder: [watch]
    explanation: Read "GPU Recovery Action" in nvidia-smi -q, and send the output of nvidia-bug-report.sh to the vendor.
  gpu-cause-missing:
    title: stopped a process because of a serious Xid that is not in this log
    verdict: inconclusive
    ladder: [watch]
    symptom: true
    reach: links
    explanation: The line names an earlier Xid that calls for a repair. Collect the log from the start of the boot.
  xid-unknown:
    title: logged an Xid that the catalog does not cover
    verdict: inconclusive
    ladder: [watch]
    explanation: >-
      The code is newer than the catalog, or is not used by the A100, H100, B100 or GB200. Look it up in
      NVIDIA's current Xid catalog, and read "GPU Recovery Action" in nvidia-smi -q.
  sxid-unknown:
    component: nvswitch
    title: logged an SXid that the catalog does not cover
    verdict: inconclusive
    ladder: [watch]
    explanation: The line does not say whether it is fatal. Read Fabric Manager's log.
  hardware-error-unjudged:
    component: host
    title: logged a serious error that gpumend does not judge
    verdict: inconclusive
    ladder: [watch]
    symptom: true
    explanation: The line names no part or fault that the catalog knows, but the log cannot be called healthy. Read it yourself.
