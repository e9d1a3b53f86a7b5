# Kernel messages that carry no Xid. docs/catalog.md describes the keys.
messages:
  - match: '^NVRM: GPU (?:at )?(?P<pci>[0-9a-fA-F:.]+?):? (?:GPU )?has fallen off the bus'
    signature: gpu-off-bus
  - match: '^NVRM: The NVIDIA GPU (?P<pci>[0-9a-fA-F:.]+).*fallen off the bus and is not responding to commands'
    signature: gpu-off-bus
  - match: '^NVRM: (?:GPU (?P<pci>[0-9a-fA-F:.]+): )?RmInitAdapter failed!'
    signature: gpu-init-failed
  - match: '^NVRM: Rate limiting GSP RPC error prints for GPU at PCI:(?P<pci>[0-9a-fA-F:.]+)'
    signature: gpu-gsp-timeout
  - match: '^NVRM: API mismatch: the client '
    signature: driver-version-mismatch
  - match: '^(?:(?:Memory cgroup out of|Out of) memory: )?Killed process \d+ \((?P<process>.*?)\)'
    signature: host-out-of-memory

  - match: '^mlx5_core (?P<pci>[0-9a-f:.]+) \S+: Link down'
    signature: network-link-down
  - match: 'PCIe Bus Error: severity=|\[Hardware Error\]|^EDAC MC\d+: \d+ [CU]E '
    signature: hardware-error-unjudged
  - match: '^Kernel panic - |^(?:NMI )?watchdog: .*(?:soft lockup|hard LOCKUP)|^NVRM: .*NV_ERR_GPU_IS_LOST'
    signature: hardware-error-unjudged
  - match: '^amdgpu \S+ .*(?:hardware error|GPU reset|device lost from bus|Fatal error during GPU init|ring \S+ timeout)'
    signature: hardware-error-unjudged
  - match: '^mlx5_core \S+ .*(?:health compromised|unrecoverable hardware error|Will cause a leak of a command resource)'
    signature: hardware-error-unjudged
  - match: '^nvme \S+ .*(?:reset controller|reset failure)|^Buffer I/O error on dev|Remounting filesystem read-only'
    signature: hardware-error-unjudged

# How the kernel's own messages begin. They show that a log with no prefixes is a kernel log.
kernel_openings:
  - 'NVRM: '
  - 'nvidia-nvswitch'
  - 'SXid ('
  - 'Killed process '
  - 'nvidia-nvlink: '
  - 'nvidia-modeset: '
  - 'nvidia-uvm: '
  - 'nvidia-peermem '
  - 'Linux version '
  - 'Kernel panic - '
  - 'Memory cgroup out of memory: '
  - 'Out of memory: Kill'
  - 'IPv6: ADDRCONF('
  - 'EXT4-fs ('
  - 'audit: type='
  - 'mlx5_core 0'
  - 'pcieport 0'
  - 'amdgpu 0'
  - 'EDAC '
