"""Kernel lines in the NVIDIA driver's formats. The addresses and serial numbers are made up."""

OFF_THE_BUS = """\
NVRM: GPU at PCI:0000:5d:00: GPU-0b7a51c2-6f14-4d0e-9a53-2c8e1d7f4b60
NVRM: GPU Board Serial Number: 1650000000079
NVRM: Xid (PCI:0000:5d:00): 79, GPU has fallen off the bus.
"""

GSP_TIMEOUT = (
    "NVRM: Xid (PCI:0000:9b:00): 119, pid=4021, name=nvidia-smi, Timeout after 6s of waiting for RPC response "
    "from GPU4 GSP! Expected function 76 (GSP_RM_CONTROL) (0x20801813 0x4c).\n"
)

DOUBLE_BIT_ERROR = (
    "NVRM: Xid (PCI:0000:19:00): 48, pid='<unknown>', name=<unknown>, An uncorrectable double bit error (DBE) has "
    "been detected on GPU in the framebuffer at physAddr 0x1c3e0 partition 2, subpartition 1.\n"
    "NVRM: Xid (PCI:0000:19:00): 63, pid='<unknown>', name=<unknown>, Row Remapper: New row (0x000000000001c3e0) "
    "marked for remapping, reset gpu to activate.\n"
    "NVRM: Xid (PCI:0000:19:00): 94, pid='<unknown>', name=<unknown>, Contained: SM (0x1). RST: No, D-RST: No\n"
)

OUT_OF_BOUNDS = (
    "NVRM: Xid (PCI:0000:3b:00): 13, pid=27311, name=train.py, Graphics SM Warp Exception on (GPC 0, TPC 1, SM 0): "
    "Out Of Range Address\n"
)
