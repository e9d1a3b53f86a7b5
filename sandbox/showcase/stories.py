"""What happens to the simulated fleet."""

import random
import time
from collections.abc import Callable, Iterator

from sandbox import faults
from sandbox.fleet import PROJECT
from sandbox.showcase.machine import Ailment, Machine
from sandbox.showcase.site import Site

NODES = 192
SECONDS_BETWEEN_FAULTS = 9


def case(name: str) -> str:
    return (PROJECT / "tests/cases" / f"{name}.log").read_text()


OFF_THE_BUS = Ailment(faults.OFF_THE_BUS, "reboot")
# The policy consents to these.
ROUTINE = [
    Ailment(faults.GSP_TIMEOUT, "gpu-reset"),
    Ailment(faults.DOUBLE_BIT_ERROR, "gpu-reset"),
    Ailment(faults.GSP_TIMEOUT, "reboot"),
]


class Stories:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.lemon = self.node(77)
        self.broken = [
            Ailment(case(name), "ticket") for name in ("edac-uncorrectable-dimm", "nvme-dead-raid0-readonly")
        ]

    def node(self, number: int) -> Machine:
        return self.site.machines[number - 1]

    def set_the_scene(self) -> None:
        """One of everything that the console shows. Its tests count on these nodes."""
        site, node = self.site, self.node
        site.run_job(site.machines[:16], "pretraining", 38)
        site.run_job(site.machines[40:44], "finetuning", 12)
        site.run_job(site.machines[168:192], "serving", 900)
        for number in (5, 42, 60, 131, 150):
            node(number).fall_ill(OFF_THE_BUS)
        node(29).fall_ill(Ailment(case("driver-api-mismatch-rsyslog"), "reprovision"))
        node(52).fall_ill(self.broken[0])
        node(52).botched = True
        node(123).fall_ill(self.broken[1])
        for number in range(105, 111):  # most of one rack
            node(number).fall_ill(Ailment(faults.GSP_TIMEOUT, "gpu-reset"))
        node(90).silent = True
        site.run_job([node(90)], "evaluation", 3)
        (site.slurm / "slow" / node(69).name).write_text("3")
        site.order("fabric/tests", reason="a training run has slowed")

    def is_settled(self) -> bool:
        get = self.site.fleet.get
        wipes = any(each["loses_data"] for each in get("approvals"))
        return bool(wipes and get("breakers") and len(get("tickets")) >= 2 and get("fabric/tests/1")["ended"])

    def validate_some(self) -> None:
        """So that there are peers to compare with, and one node that falls short of them."""
        for number in (20, 36, 84, 140):
            self.site.order(f"nodes/{self.node(number).name}/repair", action="validate")

    def _events(self) -> Iterator[tuple[Machine, Ailment]]:
        for ailment in ROUTINE:
            yield self.lemon, ailment
            yield random.choice(self.site.machines[:168]), ROUTINE[0]
        while True:
            fleet = self.site.fleet
            choices = [*ROUTINE, ROUTINE[0]]
            # What waits for a person is topped up, and never piles up.
            if len(fleet.get("approvals")) < 4:
                choices.append(OFF_THE_BUS)
            if len(fleet.get("tickets?state=open")) < 2:
                choices.append(random.choice(self.broken))
            yield random.choice(self.site.machines[:168]), random.choice(choices)

    def lively(self) -> Callable[[], None]:
        """Returns what to call often, to keep new faults coming."""
        events = self._events()
        due = time.monotonic()

        def go_on() -> None:
            nonlocal due
            if time.monotonic() < due:
                return
            due = time.monotonic() + SECONDS_BETWEEN_FAULTS
            machine, ailment = next(events)
            if not self.site.fleet.get(f"nodes/{machine.name}")["signature"]:
                machine.fall_ill(ailment)

        return go_on
