# Every Xid of NVIDIA's catalog (October 2025) and the 595 driver. docs/catalog.md describes the keys.
unknown_xid: {signature: xid-unknown}
xids:
  - signature: gpu-off-bus
    codes: {79: GPU unreachable over PCIe}
  - signature: gpu-hung
    codes:
      46: GPU timed out and stopped working
      62: internal microcontroller (PMU) halted
      109: context switch timed out
      158: fatal GPU timeout
  - signature: gpu-gsp-timeout
    codes: {119: GSP firmware did not answer}
  - signature: gpu-gsp-error
    codes: {120: GSP firmware error}
  - signature: gpu-firmware-boot-failed
    codes: {143: GPU failed to initialise}
  - signature: gpu-security-fault
    codes: {110: security fault}
  - signature: gpu-key-rotation-failed
    codes: {151: key rotation failed}
  - signature: gpu-aux-power-missing
    codes: {54: auxiliary power missing}
  - signature: gpu-vgpu-start-failed
    codes: {78: vGPU would not start}
  - signature: gpu-video-encoder-failed
    codes: {142: video encoder 3 error}
  - signature: gpu-resource-retired
    codes: {156: a resource was retired}
  - signature: gpu-c2c-error
    codes: {159: error on the CPU-GPU link}

  - signature: gpu-ecc-uncorrectable
    codes:
      48: double-bit ECC error
      140: ECC error that the driver could not offline or remap
  - signature: gpu-ecc-location
    codes: {171: uncorrectable error in DRAM, 172: uncorrectable error in SRAM}
  - signature: gpu-row-remap-pending
    codes: {63: a row was marked for remapping}
  - signature: gpu-row-remap-failed
    codes: {64: a remapping could not be recorded}
  - signature: gpu-ecc-contained
    codes: {94: contained memory error}
    rules:
      - {when: RST or D-RST is Yes, match: 'Contained: .*RST: Yes', signature: gpu-ecc-contained-needs-reset}
  - signature: gpu-ecc-uncontained
    codes: {95: uncontained memory error}
  - signature: gpu-memory-wear
    codes:
      92: high rate of single-bit ECC errors
      93: InfoROM wear limit reached
      157: retirement failed for lack of spares
      160: memory channel retired
      161: memory channel could not be retired

  - signature: gpu-recovery-unknown
    codes: {154: the driver's recovery action changed}
    fields: 'changed from .* to (?P<new>0x[0-9a-fA-F]+)'
    rules:
      - {when: the new action is None, where: {new: {in: [0]}}, signature: gpu-recovered}
      - {when: it is GPU Reset Required or Drain and Reset, where: {new: {in: [1, 4]}}, signature: gpu-reset-required}
      - {when: it is Node Reboot Required, where: {new: {in: [2]}}, signature: node-reboot-required}
      - {when: it is Drain P2P, where: {new: {in: [3]}}, signature: gpu-drain-p2p}
      - {when: it is Recover IMEX Domain, where: {new: {in: [5]}}, signature: gpu-imex-recovery}

  # Registers count from one. The first rule that fits decides, so the most serious stand first.
  - signature: nvlink-fatal
    codes: {74: NVLink error}
    fields: 'link (?P<link>\d+) ?\((?P<r1>\w+), *(?P<r2>\w+), *(?P<r3>\w+), *(?P<r4>\w+), *(?P<r5>\w+)'
    rules:
      - {when: the link failed to train, match: '[Ff]ailed to train link', signature: nvlink-training-failed}
      - when: register 1 points at hardware or a marginal signal
        where: {r1: {bits: [8, 9, 12, 16, 17, 21, 22, 24, 28]}}
        signature: nvlink-fatal
      - {when: register 4 asks for a fabric reset, where: {r4: {bits: [18]}}, signature: nvlink-fabric-reset}
      - {when: register 1 has a bit to report if repeated, where: {r1: {bits: [27, 29]}}, signature: nvlink-suspect}
      - {when: register 3 has a bit to report if repeated, where: {r3: {bits: [16, 17, 18, 19]}}, signature: nvlink-suspect}
      - {when: register 1 shows ECC or parity, where: {r1: {bits: [4, 5]}}, signature: nvlink-parity}
      - {when: register 3 shows ECC or parity, where: {r3: {bits: [0, 1, 2, 6]}}, signature: nvlink-parity}
      - when: register 5 shows ECC or parity
        where: {r5: {bits: [18, 19, 21, 22, 24, 25, 27, 28]}}
        signature: nvlink-parity
      - when: only harmless bits are set
        where:
          r1: {bits: [0, 23, 30], only_bits: [0, 23, 30]}
          r3: {in: [0]}
          r4: {in: [0]}
          r5: {in: [0]}
        signature: nvlink-harmless
      - {when: only secondary or unlisted bits are set, where: {r1: {}}, signature: nvlink-degraded}
  - signature: nvlink-training-failed
    codes: {136: NVLink training failed}
  - signature: nvlink-fabric-reset
    codes: {155: NVLink taken down by software}

  # NVLink 5. The unit's name stands for the key in intrInfo, whose layout changed at driver R575. Rows that
  # the catalog says to ignore stand last, so that a line with several status bits gets the most serious.
  - signature: nvlink-degraded
    codes: {144: NVLink 5 SAW error}
    fields: &nvlink5 'Link +(?P<link>-?\d+) *\((?P<info>0x[0-9a-fA-F]+),? +(?P<status>0x[0-9a-fA-F]+)'
    rules:
      - {when: SAW_MVB has status 0x2 or 0x10, match: '\bSAW_MVB\b', where: {status: {bits: [1, 4]}}, signature: nvlink-fatal}
      - when: SAW_MVB has a status to ignore
        match: '\bSAW_MVB\b'
        where: {status: {bits: [0, 2, 3, 5], only_bits: [0, 2, 3, 5]}}
        signature: nvlink-degraded
      - &fatal {when: no row fits and the line says Fatal, match: '\bFatal +XC', signature: nvlink-fatal}
  - signature: nvlink-degraded
    codes: {145: NVLink 5 RLW error}
    fields: *nvlink5
    rules:
      - {when: RLW_REMAP has status 0x40 or 0x80, match: '\bRLW_REMAP\b', where: {status: {bits: [6, 7]}}, signature: nvlink-fatal}
      - when: RLW_REMAP has status 0x1 to 0x20
        match: '\bRLW_REMAP\b'
        where: {status: {bits: [0, 1, 2, 3, 4, 5]}}
        signature: nvlink-packet-loss
      - {when: RLW_RSPCOL has status 0x2, match: '\bRLW_RSPCOL\b', where: {status: {bits: [1]}}, signature: nvlink-fatal}
      - when: RLW_RXPIPE has status 0x1, 0x2 or 0x4 with intrInfo bit 10, before R575
        match: '\bRLW_RXPIPE\b'
        where: {info: {mask: 0x7ff, in: [0x4c2]}, status: {bits: [0, 1, 2]}}
        signature: nvlink-fatal
      - when: RLW_RXPIPE has status 0x1, 0x2 or 0x4 with intrInfo bit 7, from R575
        match: '\bRLW_RXPIPE\b'
        where: {info: {mask: 0xff, in: [0x86]}, status: {bits: [0, 1, 2]}}
        signature: nvlink-fatal
      - when: RLW_SRC_TRACK has status 0x1, 0x10 or 0x20
        match: '\bRLW_SRC_TRACK\b'
        where: {status: {bits: [0, 4, 5]}}
        signature: nvlink-fatal
      - when: RLW_SRC_TRACK has status 0x4 or 0x8
        match: '\bRLW_SRC_TRACK\b'
        where: {status: {bits: [2, 3]}}
        signature: nvlink-packet-loss
      - when: RLW_TAGSTATE has status 0x2, 0x20000 or 0x100000
        match: '\bRLW_TAGSTATE\b'
        where: {status: {bits: [1, 17, 20]}}
        signature: nvlink-fatal
      - &injected {when: the status is 0x80000000, where: {status: {in: [0x80000000]}}, signature: nvlink-degraded}
      - {when: RLW_REMAP has a status to ignore, match: '\bRLW_REMAP\b', where: {status: {in: [0x100, 0x200]}}, signature: nvlink-degraded}
      - {when: RLW_RSPCOL has a status to ignore, match: '\bRLW_RSPCOL\b', where: {status: {in: [0x1]}}, signature: nvlink-degraded}
      - {when: RLW_RXPIPE has a status to ignore, match: '\bRLW_RXPIPE\b', where: {status: {in: [0x1, 0x2, 0x4, 0x8]}}, signature: nvlink-degraded}
      - {when: RLW_SRC_TRACK has a status to ignore, match: '\bRLW_SRC_TRACK\b', where: {status: {in: [0x2]}}, signature: nvlink-degraded}
      - {when: RLW_TAGSTATE has a status to ignore, match: '\bRLW_TAGSTATE\b', where: {status: {in: [0x1, 0x10000]}}, signature: nvlink-degraded}
      - *fatal
  - signature: nvlink-degraded
    codes: {146: NVLink 5 TLW error}
    fields: *nvlink5
    rules:
      - {when: the status is 0x4, where: {status: {bits: [2]}}, signature: nvlink-fatal}
      - {when: the status is one to ignore, where: {status: {in: [0x1, 0x2, 0x80000000]}}, signature: nvlink-degraded}
      - *fatal
  - signature: nvlink-degraded
    codes: {147: NVLink 5 TREX error}
    fields: *nvlink5
    rules:
      - {when: the status is one to ignore, where: {status: {in: [0x1, 0x80000000]}}, signature: nvlink-degraded}
      - *fatal
  - signature: nvlink-degraded
    codes: {148: NVLink 5 NVLPW error}
    fields: *nvlink5
    rules: [*injected, *fatal]
  - signature: nvlink-degraded
    codes: {149: NVLink 5 NETIR event}
    fields: *nvlink5
    rules:
      - when: a link went down for reason 0x26 or 0x28
        match: &link-down '\bNETIR_LINK_(EVT|DOWN)\b'
        where: {info: {shift: 20, mask: 0x3f, in: [0x26, 0x28]}}
        signature: nvlink-down-on-request
      - when: a link went down for reason 0x15, or 0x20 to 0x25
        match: *link-down
        where: {info: {shift: 20, mask: 0x3f, in: [0x15, 0x20, 0x21, 0x22, 0x23, 0x24, 0x25]}}
        signature: nvlink-peer-down
      - when: a link went down for another reason in the catalog
        match: *link-down
        where: {info: {shift: 20, mask: 0x3f, in: [0x0, 0x1, 0x2, 0x4, 0xa, 0xf, 0x10, 0x11, 0x12, 0x16, 0x2a, 0x2b]}}
        signature: nvlink-down
      - {when: a link went down for an unlisted reason and the line says Fatal, match: '\bNETIR_LINK_(EVT|DOWN) +Fatal', signature: nvlink-down}
      - {when: the unit is NETIR or NETIR_INT, match: '\bNETIR(_INT)? ', signature: nvlink-fatal}
      - when: NETIR_MFDE_EVENT has status 0x1, 0x4, 0x5 or 0x7
        match: '\bNETIR_MFDE_EVENT\b'
        where: {status: {in: [0x1, 0x4, 0x5, 0x7]}}
        signature: nvlink-fatal
      - {when: NETIR_MFDE_EVENT has status 0x3, match: '\bNETIR_MFDE_EVENT\b', where: {status: {in: [0x3]}}, signature: nvlink-degraded}
      - {when: it is a bit-error event, match: '\bNETIR_BER_EVENT\b', where: {status: {in: [0, 1, 2, 3]}}, signature: nvlink-degraded}
      - *fatal
  - signature: nvlink-degraded
    codes: {150: NVLink 5 MSE error}
    fields: *nvlink5
    rules:
      - {when: the unit is MSE_WATCHDOG or MSE Degraded, match: '\bMSE(_WATCHDOG| Degraded)\b', signature: nvlink-fatal}
      - *fatal

  - signature: gpu-application-fault
    codes:
      11: bad command stream
      13: graphics engine exception
      25: bad command stream
      31: memory page fault
      37: firmware method error
      69: graphics class error
      80: command data failed its CRC
      108: illegal NVLink peer access
      137: illegal NVLink peer access
  - signature: gpu-command-corrupted
    codes: {32: corrupt command stream at the DMA engine}
  - signature: gpu-engine-error
    codes:
      8: a channel stopped making progress
      60: SEC2 engine exception
      39-41 70-72 75-77 85 126-135: copy engine error
      68 82-84 86 88 89 96-105 139: video decode, JPEG or optical-flow engine error
  - signature: gpu-process-stopped
    codes: {43: a process faulted and was stopped}
  - signature: gpu-process-stopped
    codes: {45: cleanup after an aborted process}
    rules:
      - {when: an NVLink 5 error caused it, match: 'caused by previous Xid 1(4[4-9]|50)\b', signature: nvlink-stopped-process}
      - when: an Xid that needs a repair caused it
        match: 'caused by previous Xid (46|48|62|64|74|79|95|109|110|119|120|136|140|143|151|155|156|158|159)\b'
        signature: gpu-cause-missing

  - signature: gpu-notice
    codes:
      14: injected from user space
      38: firmware watchdog
      44: fault during a context switch
      66 67: illegal access by the driver
      106 107: management bus test message
      141: CUDA fast-path error
      162: power smoothing is back on
      163: power smoothing is off
  - signature: gpu-advisory
    codes:
      121: corrected errors on the CPU-GPU link
      164: power smoothing is nearly worn out
      165: power smoothing is worn out
      168: usable memory was reduced, which is expected only with ECC off
  - signature: xid-without-guidance
    codes:
      166 170: NVLink error in confidential-computing mode
      167: fatal PCIe timeout
      169: SEC2 microcontroller halted
      173: fatal failure of the CPU-GPU link
      174: a process was killed silently
      175: memory subsystem error
      176: PCIe correctable-error fault
  - signature: xid-unknown
    codes:
      1-7 9 10 12 15-24 26-30 33-36 42 47 49-53 55-59 61 65 73 81 87 90 91 111-118 122-125 138 152 153:
        not used by the A100, H100, B100 or GB200
