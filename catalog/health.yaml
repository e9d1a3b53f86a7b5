# The quality bar: what the agent's checks hold a node to. docs/node-health.md describes the keys, and an agent's
# configuration can change all but the signatures.
signatures:
  gpu-ecc-storm:
    title: is correcting memory errors at a high rate
    verdict: degraded
    ladder: [validate, ticket]
    slows: true
    explanation: Nothing is lost yet, but the rate stalls the driver and its monitors. It shows only under load.
    on_site: Run NVIDIA's field diagnostic, then replace the GPU.
  part-missing:
    component: host
    title: was there before, and is gone
    verdict: faulty
    ladder: [power-cycle, migrate, ticket]
    explanation: >-
      The node came back from a repair with fewer parts, or from any restart with fewer GPUs. If the part was removed
      on purpose, 'gpumend release --force' accepts the node as it is.
    on_site: Reseat the part, its riser and its cables. Replace it if it still does not show.
  gpus-vanished:
    component: host
    title: has fewer GPUs than earlier in this boot
    verdict: faulty
    ladder: [reboot, power-cycle, migrate, ticket]
    symptom: true
    reach: node
    explanation: A GPU fell off the bus. Where GPUs are handed to virtual machines, set 'gpus' in a profile.
    on_site: Find the missing GPU with 'lspci', and reseat it or its tray and its power cables.
  gpu-temperature-gap:
    title: has memory that is much hotter than its core
    verdict: degraded
    ladder: [watch]
    symptom: true
    explanation: Its siblings under the same load do not, which points to its heat sink or cold plate.
  port-outage:
    component: network
    title: was down for longer than NCCL retries
    verdict: degraded
    ladder: [ticket]
    happened: true
    explanation: A job that used it has lost its connections, though the port is up again. A reboot does not mend a cable.
    on_site: &cable Clean and reseat the cable and its transceivers at both ends. Replace them if the port drops again.
  port-downtime:
    component: network
    title: keeps going down
    verdict: degraded
    ladder: [ticket]
    happened: true
    slows: true
    explanation: No one outage outlasted NCCL's retries, but together they did, and each stalled every job that used it.
    on_site: *cable
  port-flapped:
    component: network
    title: has lost its link several times
    verdict: degraded
    ladder: [watch]
    symptom: true
    explanation: A job survives short outages. Their length is judged by itself.
  port-noisy:
    component: network
    title: is dropping or resending many packets
    verdict: degraded
    ladder: [watch]
    symptom: true
    slows: true
    explanation: Congestion, a bad link elsewhere or a program can cause this, so it is no reason to take the node out.
  filesystem-read-only:
    component: disk
    title: has gone read-only
    verdict: faulty
    ladder: [reboot, reprovision, migrate, ticket]
    symptom: true
    reach: node
    explanation: The kernel does this after errors. Every job that writes there fails.
    on_site: Read 'smartctl -x' for each drive under it, then check the file system.
  filesystem-missing:
    component: disk
    title: is not mounted
    verdict: degraded
    ladder: [reboot, ticket]
    remote: true
    symptom: true
    reach: node
    explanation: Jobs that use it fail, or fill the disk under its mount point. If many nodes lack it, its server is at fault.
    on_site: Check its server and the node's link to it, or the drives under it.
  filesystem-hung:
    component: disk
    title: does not answer
    verdict: degraded
    ladder: [reboot, ticket]
    remote: true
    symptom: true
    reach: node
    explanation: Every job that touches it hangs or fails. If many nodes show this, its server is at fault.
    on_site: Check its server and the node's link to it, or the drives under it.
  filesystem-full:
    component: disk
    title: is full
    verdict: degraded
    ladder: [validate, ticket]
    remote: true
    step: Free some room. 'df' and 'df -i' show whether bytes or inodes ran out.
    explanation: The next job that writes there fails. Once there is room, the node is validated and returns.
    on_site: Free some room.
  filesystem-filling:
    component: disk
    title: is nearly full
    verdict: degraded
    ladder: [watch]
    symptom: true
    step: Free some room before jobs fail.
    explanation: It still takes writes.
  memory-pressure:
    component: host
    title: is short of memory
    verdict: degraded
    ladder: [watch]
    slows: true
    explanation: A job is the usual cause, so the node stays in service. On an idle node, look for what a job left behind.
  pid-pressure:
    component: host
    title: is running out of process ids
    verdict: degraded
    ladder: [watch]
    explanation: A job is the usual cause, so the node stays in service. Once none is left, no program can start.
  service-down:
    component: service
    title: is not running
    verdict: faulty
    ladder: [restart-service, reboot, reprovision, ticket]
    remote: true
    explanation: The agent's configuration names it as one that the node needs. 'systemctl status' says why it stopped.
    on_site: Read the service's log.
  service-restarting:
    component: service
    title: keeps restarting
    verdict: degraded
    ladder: [reboot, reprovision, ticket]
    remote: true
    symptom: true
    explanation: systemd restarts it already, so another restart adds nothing. Its log says why it stops.
    on_site: Read the service's log.
  clock-unsynchronised:
    component: host
    title: has a clock that is not synchronised
    verdict: degraded
    ladder: [watch]
    step: Check that its time service reaches its servers.
    explanation: Logs of different nodes cannot be ordered, and credentials fail once the clock has drifted far.
  site-check-warning:
    component: host
    title: has a warning from a site's check
    verdict: degraded
    ladder: [watch]
    explanation: The check exited with 1.
  site-check-failed:
    component: host
    title: failed a site's check
    verdict: faulty
    ladder: [validate, ticket]
    remote: true
    explanation: The check exited with 2. Its 'signature' in the agent's configuration can choose another ladder.
    on_site: Read what the check said.
  burn-in:
    component: host
    title: has to pass its burn-in
    verdict: degraded
    ladder: [validate, ticket]
    explanation: It was declared new, and takes no job until it has passed.
    on_site: Run 'gpumend burn-in --status' for the node, which names what failed.
  retired:
    component: host
    title: is retired
    verdict: degraded
    ladder: [ticket]
    explanation: Someone ran 'gpumend retire'. Its history is kept.

limits:
  # NVSentinel's, but for link_downed, which is gpud's. Counters that stick at their maximum are only noted.
  link_downed: {more_than: 2, within: 12h, signature: port-flapped, saturates: 255}
  local_link_integrity_errors: {more_than: 0, within: 1h, signature: port-errors-rising, saturates: 15}
  excessive_buffer_overrun_errors: {more_than: 0, within: 1h, signature: port-errors-rising, saturates: 15}
  symbol_error: {more_than: 120, within: 1h, signature: port-errors-rising, saturates: 65535}
  link_error_recovery: {more_than: 5, within: 1m, signature: port-noisy, saturates: 255}
  port_rcv_errors: {more_than: 600, within: 1m, signature: port-noisy, saturates: 65535}
  port_xmit_discards: {more_than: 6000, within: 1m, signature: port-noisy, saturates: 65535}
  rnr_nak_retry_err: {more_than: 0, within: 1h, signature: port-noisy}
  local_ack_timeout_err: {more_than: 60, within: 1m, signature: port-noisy}
  roce_slow_restart: {more_than: 600, within: 1m, signature: port-noisy}
  # DCGM's
  gpu_pcie_replays: {more_than: 8, within: 1m, signature: pcie-link-noisy}
  nvlink_errors: {more_than: 6000, within: 1m, signature: nvlink-degraded}
  nvlink_recoveries: {more_than: 0, within: 1h, signature: nvlink-degraded}
  # Azure fails a GPU at this total. Taking it for an hour is ours.
  gpu_corrected_errors: {more_than: 10000, within: 1h, signature: gpu-ecc-storm}
  # The kubelet's, systemd-oomd's and node-problem-detector's
  space_used_percent: {more_than: 90, signature: filesystem-filling}
  inodes_used_percent: {more_than: 95, signature: filesystem-filling}
  memory_stalled_percent: {more_than: 60, signature: memory-pressure}
  service_restarts: {more_than: 4, within: 20m, signature: service-restarting}
  # Ours, for want of a published one. The first three are as for the kernel's lines; the others take no node out.
  aer_nonfatal: {more_than: 0, within: 1h, signature: pcie-uncorrectable}
  aer_correctable: {more_than: 9, within: 1h, signature: pcie-link-noisy}
  dimm_corrected_errors: {more_than: 9, within: 24h, signature: memory-wearing}
  temperature_gap: {more_than: 15, signature: gpu-temperature-gap}
  memory_used_percent: {more_than: 99, signature: memory-pressure}
  pids_used_percent: {more_than: 90, signature: pid-pressure}

# Any other counts at once, and clears at the first look without it. port-down waits for NCCL's timeout.
conditions:
  # gpud wants a slowdown in six minutes of ten.
  gpu-overheating: &throttled {after: 6m, clears: 10m}
  gpu-power-brake: *throttled
  gpu-slowed: *throttled
  gpu-running-hot: *throttled
  gpu-slower-than-expected: *throttled
  gpu-temperature-gap: *throttled
  # A link retrains as load arrives, and a busy driver can be slow to answer.
  pcie-link-degraded: {after: 1m, clears: 10m}
  gpu-query-hung: &lasting {after: 1m, starts_late: true}
  gpu-unreadable: *lasting
  nvlink-inactive: *lasting
  fabric-not-ready: *lasting
  fabric-manager-down: *lasting
  driver-not-loaded: *lasting
  service-down: *lasting
  filesystem-missing: *lasting
  filesystem-hung: *lasting
  port-unconfigured: *lasting
  port-slow: *lasting
  ports-missing: *lasting
  gpus-missing: &late {starts_late: true}
  gpus-seem-missing: *late
  port-down: *late
  site-check-failed: *late
  filesystem-full: {after: 1m}
  filesystem-filling: &passing {after: 1m, clears: 10m}
  memory-pressure: *passing
  pid-pressure: *passing
  clock-unsynchronised: {after: 10m, starts_late: true}

tests:
  gpu-compute: {covers: [gpu, driver]}
  gpu-memory: {covers: [gpu]}
  gpu-transfer: {covers: [gpu, pcie]}
  gpu-peers: {covers: [gpu, nvswitch]}
  gpu-all-reduce: {covers: [gpu, nvswitch, driver]}
  cpu: {covers: [cpu]}
  memory: {covers: [memory]}
  storage: {covers: [disk]}
  loopback: {covers: [host]}

suites:
  quick:
    tests: &all [gpu-compute, gpu-memory, gpu-transfer, gpu-peers, gpu-all-reduce, cpu, memory, storage, loopback]
    load: 3s
    memory: 2%
  standard: {tests: *all, load: 60s, memory: 50%}
  burn-in: {tests: *all, rounds: 6, load: 10m, memory: 90%}
