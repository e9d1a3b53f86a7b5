# What training jobs, their libraries and their launchers write, and what it means. docs/catalog.md describes the keys.
# Users write these logs, so no ladder here starts with more than a validation.
job_messages:
  # ---- The hardware, as the job saw it
  - {keys: [uncorrectable ECC error encountered, cudaErrorECCUncorrectable, CUDA_ERROR_ECC_UNCORRECTABLE], signature: job-ecc-error}
  - {keys: [uncorrectable NVLink error, cudaErrorNvlinkUncorrectable, over nvlink or a hardware error], signature: job-nvlink-error}
  - keys: ['NET/IB']
    match: 'NET/IB ?: (?:(?P<device>\w+):\d+ )?(?:Got (?:non-fatal )?async (?:error )?event.*: (?:port error|.*fatal|.*catastrophic)|async fatal event)'
    signature: job-port-error
  - {keys: [GPU is lost, HW Exception by GPU], signature: job-gpu-lost}
  - {keys: [its node has died], signature: job-node-failed}
  - keys: [DUE TO NODE FAILURE]
    match: '^(?:slurmstepd\S*|srun): '
    signature: job-node-failed
    part: ending
  - {keys: ['Node failure on '], match: 'Node failure on (?P<host>[\w.-]+)', signature: job-node-failed}

  # ---- Ranks that only saw another fail. They come before the general rules, which their text would fit too.
  - keys: [Got completion]
    match: 'Got completion (?:from peer (?P<peer>[^<\s]+)\S* )?with (?:error |status=(?:\w+\()?)12\b(?:.* hca (?P<device>\w+))?'
    signature: job-path-lost
    part: peer
  - keys: [Connection closed by remote peer, Connection closed by peer, Connection reset by peer]
    match: 'Connection (?:closed|reset) by (?:remote )?peer(?: \[?(?P<peer>[\w.-]+)[<\]])?'
    signature: job-peer-lost
    part: peer
  - keys: [remote process exited or there was a network error, 'ncclRemoteError', Got completion, DistNetworkError, DistStoreError, RendezvousConnectionError,
           BrokenPipeError, ConnectionRefusedError, ActorDiedError]
    signature: job-peer-lost
    part: peer
  - keys: [Watchdog caught collective operation timeout, detected by watchdog at work, Timeout at NCCL work, watchdog got stuck for]
    signature: job-timeout
    part: waiting
  - keys: [Received a dump signal, Observed flight recorder dump signal, Received a global dump signal, NCCL communicator was aborted]
    signature: job-timeout
    part: waiting
  - keys: [failed to pass monitoredBarrier]
    match: 'Ranks? (?P<rank>\d[\d, ]*) failed to pass'
    signature: job-rank-stuck
  - keys: [Timed out waiting, Timed out initializing process group, Socket Timeout, 'DEADLINE_EXCEEDED: ', 'TimeoutError: ']
    match: 'Error: '
    signature: job-timeout
    part: waiting
  - keys: [ChildFailedError, SignalException, KeyboardInterrupt, ProcessExitedException, ProcessRaisedException, CalledProcessError]
    signature: job-failed
    part: ending

  # ---- The program's own faults
  - keys: [out of memory, OutOfMemoryError, CUDA_ERROR_OUT_OF_MEMORY, cudaErrorMemoryAllocation, CUBLAS_STATUS_ALLOC_FAILED, 'RESOURCE_EXHAUSTED: ']
    match: '(?i)(?:cuda|hip|gpu).*out.of.memory|OutOfMemoryError|cudaErrorMemoryAllocation|ALLOC_FAILED|RESOURCE_EXHAUSTED: '
    signature: job-gpu-out-of-memory
  - keys: [oom-kill event, oom_kill event, ': Out Of Memory', OOMKilled, 'std::bad_alloc', "DefaultCPUAllocator: can't allocate", Exceeded job memory limit]
    signature: job-host-out-of-memory
  - keys: [an illegal memory access was, device-side assert triggered, an illegal instruction was, 'error: misaligned address', cudaErrorIllegalAddress, Memory access fault by GPU]
    signature: job-gpu-bug
  - keys: [Duplicate GPU detected]
    match: '(?P<detail>Duplicate GPU detected : rank (?P<rank>\d+) .*)'
    signature: job-launched-wrongly
  - keys: [invalid device ordinal, 'ncclInvalidArgument', no kernel image is available, CUDA driver version is insufficient, ddress already in use]
    match: '(?P<detail>invalid device ordinal|ncclInvalidArgument|no kernel image is available|CUDA driver version is insufficient|[Aa]ddress already in use)'
    signature: job-launched-wrongly
  - keys: [insufficient shared memory, shared memory segment, failed to extend /dev/shm, No space left on device, Disk quota exceeded]
    match: '(?P<detail>insufficient shared memory|(?:creating|allocate) shared memory segment|failed to extend /dev/shm|No space left on device|Disk quota exceeded)'
    signature: job-out-of-space
  - {keys: [Detected mismatch between collectives], signature: job-collectives-differ}
  - keys: [found NaN, NaN detected, Loss is NaN, loss is NaN, loss is nan, Loss is nan, returned nan values, 'number of nan iterations:']
    match: 'found NaN|NaN detected|oss is (?:NaN|nan)|returned nan values|number of nan iterations: +[1-9]'
    signature: job-nan

  # ---- Failures that do not say whose fault they are
  - keys: ['CUDA error: ', 'Cuda failure', unhandled cuda error, 'HIP error: ', No CUDA GPUs are available, 'CUDA failure']
    match: '(?P<detail>(?:(?:CUDA|HIP) error: |C(?:uda|UDA) failure|unhandled cuda error|No CUDA GPUs)[^,(]*)'
    signature: job-cuda-error
    part: crash
  - keys: [CUDA unknown error, CUDA driver initialization failed, no GPUs found, from cudaGetDeviceCount, 'Error [CUDA]: ', _STATUS_EXECUTION_FAILED,
           _STATUS_INTERNAL_ERROR, _STATUS_NOT_INITIALIZED, 'NVMLError', ': CUDA_ERROR_']
    match: '(?:Error|Exception)\w*: (?P<detail>[^.]*)'
    signature: job-cuda-error
    part: crash
  - keys: ['[Errno 5] ', '[Errno 30] ', '[Errno 116] ', '[Errno 107] ', '[Errno 108] ']
    match: '(?P<detail>\[Errno \d+\].*)'
    signature: job-storage-error
    part: crash
  - keys: [NCCL WARN Call to ibv_, ': Bus error', SIGBUS, ': Illegal instruction (core']
    match: '(?P<detail>Call to ibv_.* failed.*|Bus error|SIGBUS|Illegal instruction)'
    signature: job-failed
    part: crash
  - keys: [invalid usage, 'ncclInvalidUsage']
    match: 'NCCL|nccl'
    signature: job-launched-wrongly
    part: crash
  - {keys: [DistBackendError, NCCL error, ncclSystemError, ncclInternalError, NCCL failure], signature: job-peer-lost, part: peer}
  - keys: [Segmentation fault, SIGSEGV, Floating point exception]
    match: '(?:task (?:\d+): |Signal: |Fatal Python error: |Signal 11 \(|\d )(?P<detail>Segmentation fault|SIGSEGV|Floating point exception)|^Segmentation fault'
    signature: job-crashed
    part: crash
  - keys: ['Error: ', 'Exception: ', AssertionError, StopIteration]
    match: '(?:^|[\]\d] |ERROR:? )(?P<detail>(?:[a-z_]\w*\.)*(?:[A-Z]\w*(?:Error|Exception)|Exception|StopIteration)(?:: .*)?)$'
    signature: job-exception
    part: crash
  - keys: [terminate called after throwing]
    match: "instance of '(?P<detail>[^']*)'"
    signature: job-failed
    part: ending
  - {keys: ['Signal 9 (SIGKILL)', ': Killed', exited on signal 9], match: 'SIGKILL|task \d+: Killed|signal 9 ', signature: job-killed, part: crash}

  # ---- How it ended
  - {keys: [DUE TO TIME LIMIT], signature: job-time-limit, part: ending}
  - {keys: [' CANCELLED AT '], signature: job-cancelled, part: ending}
  - keys: [Exited with exit code, 'failed (exitcode: ', Process received signal, exited on signal, 'Traceback (most recent call last)', Aborted (core dumped)]
    signature: job-failed
    part: ending

signatures:
  job-ecc-error:
    title: gave the job an uncorrectable memory error
    verdict: degraded
    ladder: [validate, ticket]
    corrupts: true
    step: Read the node's kernel log for Xid 48, 94 or 95, which names the GPU and the repair, and run 'nvidia-smi -q'.
    explanation: >-
      No program can cause an ECC error, though it is often mistaken for running out of memory. A job's log is no
      proof, so the node is tested before it is repaired.
  job-nvlink-error:
    title: gave the job an NVLink error
    verdict: degraded
    ladder: [validate, ticket]
    step: Read the node's kernel log for Xids and SXids, and run 'nvidia-smi nvlink -s'.
    explanation: CUDA reported a failed access to another GPU. That is a link's fault more often than a program's.
  job-gpu-lost:
    title: was lost or hung under the job
    verdict: degraded
    ladder: [validate, ticket]
    step: Read the node's kernel log, which names the GPU and the repair.
    explanation: The GPU's own library said so. A job's log is no proof, so the node is tested before it is repaired.
  job-port-error:
    component: network
    title: had a link go down under the job
    verdict: degraded
    ladder: [validate, ticket]
    step: Run 'ibstat' and 'perfquery' on that host, and read its kernel log for "Link down".
    explanation: NCCL reports this event for its own adapter only, so the port is on the host that logged it.
    on_site: Reseat or replace the port's cable and its transceivers, at both ends.
  job-link-outage:
    component: network
    title: was down for longer than the job could bear
    verdict: degraded
    ladder: [validate, ticket]
    step: Run 'perfquery' and 'ib_write_bw' on the port, and have its cable checked. A higher NCCL_IB_TIMEOUT rides out more.
    explanation: Once NCCL's retries run out the connection is gone, and a longer watchdog timeout does not bring it back.
    on_site: Clean and reseat the cable and its transceivers at both ends.
  job-node-failed:
    component: job
    title: lost one of its nodes
    verdict: degraded
    ladder: [validate, ticket]
    step: Read the node's BMC event log and 'journalctl -k -b -1', then test it before its next job.
    explanation: The scheduler stopped hearing from a node. It crashed, hung, or lost its power or its network.
  job-path-lost:
    component: network
    title: dropped the job's traffic until NCCL ran out of retries
    verdict: degraded
    ladder: [validate, ticket]
    step: >-
      Collect 'ibstat' and the kernel log of the hosts named. Run all_reduce_perf between each of them and a node that
      is known to be good.
    explanation: >-
      Status 12 means that the path or the peer was gone. A host that many such lines share is the suspect. One pair
      implicates both ends and the switches between them.
  job-slowed:
    component: job
    title: slowed down and stayed slow
    verdict: degraded
    ladder: [validate, ticket]
    step: >-
      Unless the job changed its work at that step, run 'nvidia-smi -q' on all its nodes while it runs, and diagnose
      the outputs together. Then run all_reduce_perf on pairs of them.
    explanation: Every rank waits for the slowest, so one hot GPU or one weak link slows all of them and logs no error.
  job-rank-lags:
    component: job
    title: has a rank that is slower than the others
    verdict: degraded
    ladder: [validate, ticket]
    step: Unless that rank is given more work, run 'nvidia-smi -q' on its host under load, and then gpu-burn.
    explanation: The other ranks wait for it at every step. Heat, a power limit or a narrow PCIe link can cause that.
  job-numbers-corrupted:
    title: had a memory error just before the job's loss went wrong
    verdict: degraded
    ladder: [validate, ticket]
    step: Restart the job from a checkpoint older than the error, on other nodes, and test this GPU.
    explanation: The bad data may have reached the model, so checkpoints written since then cannot be trusted.

  job-gpu-out-of-memory:
    component: job
    title: ran out of GPU memory
    verdict: application
    step: Nothing for the nodes. Tell the job's owner to use a smaller batch or more GPUs.
    explanation: The program asked for more than the GPU has. Timeouts on other ranks are those ranks waiting for this one.
  job-host-out-of-memory:
    component: job
    title: ran out of host memory
    verdict: application
    step: Nothing for the nodes. Tell the job's owner to ask for more memory or to use less.
    explanation: The job used more than it was given, and a process was killed for it.
  job-gpu-bug:
    component: job
    title: made an illegal access or failed an assertion on a GPU
    verdict: application
    step: Nothing for the nodes. Tell the job's owner; CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer finds the place.
    explanation: Nearly always a bug in the program. Suspect the GPU only if unrelated programs fail on it alone.
  job-launched-wrongly:
    component: job
    title: was started with settings that cannot work
    verdict: application
    explanation: The launcher's ranks, devices or ports, or the program's build, do not fit the nodes that it was given.
  job-out-of-space:
    component: job
    title: ran out of shared memory or disk space
    verdict: application
    explanation: A container's /dev/shm is small unless it asks for more. If a local disk was full before the job began, clean it.
  job-collectives-differ:
    component: job
    title: has ranks that called different collectives at the same step
    verdict: application
    explanation: Every rank of a group must call the same operations in the same order. A branch that only some take is the usual bug.
  job-exception:
    component: job
    title: stopped at an exception
    verdict: application
    explanation: The program raised it before any rank had timed out, and it is none that gpumend knows as a node's.
  job-crashed:
    component: job
    title: crashed
    verdict: application
    explanation: A process made an invalid access on the host. Suspect the node only if unrelated programs crash on it alone.
  job-diverged:
    component: job
    title: produced NaNs, with no memory error on its nodes
    verdict: application
    explanation: >-
      The kernel logs show no ECC event before it, so suspect the learning rate, the data or the precision. If a rerun
      from the same checkpoint does not repeat it, run gpu-burn: wrong arithmetic logs nothing.
  job-time-limit:
    component: job
    title: reached its time limit
    verdict: application
    explanation: The scheduler ended it. If it had stopped making progress before that, collect flight-recorder dumps next time.

  job-nan:
    component: job
    title: produced NaNs
    verdict: inconclusive
    step: Add the kernel logs of the job's nodes. An ECC event just before would put the blame on a GPU.
    explanation: The program is the usual cause, and a memory error the rare one. The job's log cannot tell them apart.
  job-cuda-error:
    component: job
    title: got a CUDA error that does not say whose fault it is
    verdict: inconclusive
    step: Add that host's kernel log. Xid 13, 31 or 43 at that time means the program, and most others the GPU.
    explanation: A failing GPU and a program's bug can both show this way.
  job-storage-error:
    component: job
    title: could not use its storage
    verdict: inconclusive
    step: Add that host's kernel log. If the path is on a shared file system, ask whoever runs that.
    explanation: A failed disk, a file system that turned read-only, or a server that went away gives these errors.
  job-killed:
    component: job
    title: had a process killed from outside
    verdict: inconclusive
    step: Add that host's kernel log, which records a kill for want of memory.
    explanation: SIGKILL comes from the kernel when memory runs out, from the scheduler, or from a person.
  job-peer-lost:
    component: job
    title: lost contact with one of its ranks
    verdict: inconclusive
    step: Add the logs of all ranks, and the kernel log of any host named. The rank that left first holds the cause.
    explanation: The ranks that report this are victims. Their peer had already exited, or could not be reached.
  job-rank-stuck:
    component: job
    title: hung waiting for ranks that fell behind
    verdict: inconclusive
    step: >-
      Add the kernel logs of those ranks' hosts. If they are clean, the program is the likelier cause: 'py-spy dump'
      on a hung rank shows where it is.
    explanation: >-
      The other ranks had entered a collective that these never entered, or never finished. A stuck data loader and a
      hung GPU look the same from here, so no node is taken out on this alone.
  job-timeout:
    component: job
    title: timed out in a collective, and nothing here says why
    verdict: inconclusive
    step: >-
      Collect the logs of all ranks, the kernel logs of all nodes, and flight-recorder dumps (set
      TORCH_NCCL_TRACE_BUFFER_SIZE=2000 and TORCH_NCCL_DUMP_ON_TIMEOUT=1), and diagnose them together. If they show
      nothing, run all_reduce_perf on pairs of its nodes.
    explanation: A rank that prints a watchdog timeout was usually waiting for another. It is no reason to drain a node.
  job-failed:
    component: job
    title: failed, and its log does not say whose fault that is
    verdict: inconclusive
    step: Add the logs of all ranks and the kernel logs of the job's nodes. NCCL_DEBUG=WARN makes NCCL say more.
    explanation: A process ended, but no line names an error that gpumend can put down to the program or to a node.

  job-cancelled:
    component: job
    title: was cancelled or preempted
    verdict: healthy
    explanation: A person or the scheduler ended it.
  job-loss-spike:
    component: job
    title: had a spike in its loss
    verdict: healthy
    explanation: Training does that. It matters here only just after a memory error.
  job-error-survived:
    component: job
    title: logged an error and went on training
    verdict: healthy
    explanation: Steps follow it, so the program caught it or was restarted.
