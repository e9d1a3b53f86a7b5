# The signature that a trace's description of a fault stands for. Case, spaces and punctuation do not matter.
# Each is model-labelled, from the words alone. A signature's own name needs no entry.

# Confirmed failures that name no cause
Unknown Error: node-failed
Server down: node-failed
Suspect Machine Offline: node-failed
Temporarily Offline: node-failed
# The controller opens these itself, so no agent could report them
node-unreachable: node-failed
manual-repair: node-failed
reported-fault: node-failed
shared-host: node-failed
burn-in: node-failed
retired: node-failed

# GPUs
GPU DBE(Double Bit ECC) > Threshold: gpu-ecc-uncorrectable
GPU SBE(Single Bit ECC) > Threshold: gpu-ecc-storm
GPU xid Error: gpu-hung
GPU Lost: gpu-off-bus
GPU device not found: gpus-missing
GPU device unknow error: gpu-unreachable
GPU device unknown error: gpu-unreachable
GPU PCI link width low: pcie-link-degraded
GPU P2P Bandwidth Low: gpu-slower-than-expected
GPU Temperature High: gpu-overheating
nvidia-smi Timeout: gpu-query-hung
Silent Data Corruption: gpu-wrong-results

# The network
Link Down: port-down
Y-cables Taken offline: port-down
Remote Optical Module Failure: port-down
NIC Link Speed low: port-slow
NIC PCI link Width low: pcie-link-degraded
NIC Lost: pcie-device-lost
Rnic Gid Error: network-adapter-failed

# What a BMC's sensors report
Power Supply Failure detected: bmc-critical
Speed Critical (Sensor): bmc-critical
Redundancy Lost: bmc-critical
Motherboard Failed: bmc-critical
Motherboard Battery Low: bmc-critical
RiserCard Fault: bmc-critical
CPU Configuration Error: bmc-critical
Bus Correctable error: bmc-critical-event

# The host
Machine Check Exception ( Uncorrectable ): cpu-machine-check
Kernel Panic: kernel-panic
Firmware mismatch: driver-version-mismatch
Kubelet Date Absent: service-down
FS Readonly: filesystem-read-only
"FS: Multiple Disk FS Error": filesystem-stopped
