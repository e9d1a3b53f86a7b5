# NVSwitch SXids, for Hopper and earlier. The lists follow gpud's transcription of NVIDIA's Fabric Manager
# User Guide (v1.3). docs/catalog.md describes the keys.
unknown_sxid:
  signature: sxid-unknown
  rules:
    - &fatal {when: the line says Fatal, match: '^Fatal,', signature: nvswitch-fatal}
    - {when: the line says Non-fatal, match: '^Non-fatal,', signature: nvswitch-degraded}
sxids:
  - signature: nvswitch-notice
    codes:
      11012 11021-11023 12021 12023 15008 15011 19049 19055 19057 19059 19062 19065 19068 19071 24001-24003:
        corrected single-bit ECC error
      22013: link request interrupt
    rules: [*fatal]
  - signature: nvswitch-degraded
    codes:
      10001 10002: host access error
      20001: link replay
      20009: high receive error rate
      20012: bad link connection
    rules: [*fatal]
  - signature: nvswitch-disruptive
    codes: {11004: bad partition routing, 12028: privilege error, 19084: heartbeat timeout}
    rules: [*fatal]
  - signature: nvswitch-fatal
    codes:
      11001 11009 11013 11018-11020 12001 12002 12022 12024-12027 12030-12032 14017: fatal to a port or partition
      15001 15006 15009 15010 15012 15013 24004-24007: fatal to a port or partition
      19047 19048 19054 19056 19058 19060 19061 19063 19064 19066 19067 19069 19070: fatal to a port or partition
      20034: link went down
  - signature: nvswitch-fabric-fatal
    codes:
      10003: unhandled interrupt
      12020 22003 22011 23001-23017: fatal to the fabric
  - signature: nvswitch-hot
    codes: {10004: thermal event began}
  - signature: nvswitch-cooled
    codes: {10005: thermal event ended}
