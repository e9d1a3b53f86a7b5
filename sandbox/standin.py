"""A pretend site for gpumend's `command` driver. It works on folders, and touches no real machine.

usage: standin.py status|cordon|evict|release|notify|checkpoint|ACTION NODE [TEXT]

In the current folder, nodes/NODE holds:
  dev/kmsg, proc/sys/kernel/random/boot_id   what the node's agent watches
  cordon      the reason, while the node is cordoned
  jobs.json   its running jobs
  calls       every call but `status`, one a line
  survives    kernel lines that every repair leaves behind
  before-X, after-X   shell commands to run around the call X; a failure of either is the call's
"""

import json
import subprocess
import sys
import uuid
from pathlib import Path

BOOT_ID = "proc/sys/kernel/random/boot_id"


def put(path: Path, text: str) -> None:
    draft = path.with_name(path.name + ".new")
    draft.write_text(text)
    draft.replace(path)


def boot(root: Path) -> None:
    """Empties the kernel log and changes the boot id, as a reboot would."""
    (root / "dev").mkdir(parents=True, exist_ok=True)
    (root / BOOT_ID).parent.mkdir(parents=True, exist_ok=True)
    (root / "dev/kmsg").write_text("")
    put(root / BOOT_ID, f"{uuid.uuid4()}\n")


def log(root: Path, text: str | bytes) -> None:
    with (root / "dev/kmsg").open("ab") as kmsg:
        kmsg.write(text.encode() if isinstance(text, str) else text)


def status(root: Path) -> str:
    try:
        reason = (root / "cordon").read_text()
    except FileNotFoundError:
        reason = None
    jobs = json.loads((root / "jobs.json").read_text()) if (root / "jobs.json").exists() else []
    return json.dumps({"cordoned": reason is not None, "reason": reason or "", "jobs": jobs})


def hook(root: Path, name: str) -> None:
    if (root / name).exists() and (code := subprocess.call(["sh", name], cwd=root)):
        sys.exit(code)


def main(verb: str, node: str, text: str = "") -> None:
    root = Path("nodes") / node
    if verb != "status":
        with (root / "calls").open("a") as calls:
            print(verb, file=calls)
    hook(root, f"before-{verb}")
    if verb == "status":
        print(status(root))
    elif verb == "cordon":
        put(root / "cordon", text)
    elif verb == "release":
        (root / "cordon").unlink(missing_ok=True)
    elif verb == "evict":
        put(root / "jobs.json", "[]")
    elif verb == "notify":
        put(root / "notice", text)
    elif verb != "checkpoint":
        if verb not in ("gpu-reset", "restart-service"):
            boot(root)
        if (root / "survives").exists():
            log(root, (root / "survives").read_bytes())
    hook(root, f"after-{verb}")


if __name__ == "__main__":
    main(*sys.argv[1:])
