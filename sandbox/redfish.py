"""A Redfish BMC on a stand-in chassis, with the ways of three vendors. No emulator is packaged.

dgx         two systems, reset types in ActionInfo and no PowerCycle, ETags that a PATCH must quote, IndicatorLED
dell        one system, reset types inline with PowerCycle, boot settings only in a pending-settings resource
supermicro  one system, reset types in ActionInfo, LocationIndicatorActive

`Quirks` adds the awkward behaviours that other clients have met on real BMCs.
"""

import base64
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qs, urlsplit

from sandbox.certificates import Certificate
from sandbox.chassis import Chassis
from sandbox.web import Reply, Request, Web

PASSWORD = "hunter2:x"
ROOT = "/redfish/v1"
TASK = f"{ROOT}/TaskService/Tasks/1"
PAGE = 20
VENDORS = {
    "dgx": ("DGX", ["ForceOff", "ForceRestart", "GracefulShutdown", "On"]),
    "dell": ("System.Embedded.1", ["On", "ForceOff", "GracefulRestart", "GracefulShutdown", "Nmi", "PowerCycle"]),
    "supermicro": ("1", ["On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "ForceOn"]),
}


def link(path: str) -> dict[str, str]:
    return {"@odata.id": path}


def collection(paths: list[str]) -> dict[str, Any]:
    return {"Members": [link(each) for each in paths], "Members@odata.count": len(paths)}


def refusal(status: int, message: str, code: str = "Base.1.0.GeneralError") -> Reply:
    return Reply(status, {"error": {"code": code, "@Message.ExtendedInfo": [{"MessageId": code, "Message": message}]}})


# The ways to say "not now". Nothing has been done.
BUSY = {
    "openbmc": Reply(503, refusal(503, "The service is temporarily unavailable.").body, {"Retry-After": "1"}),
    "idrac": refusal(500, "The iDRAC is not ready yet.", "IDRAC.2.8.SYS518"),
    "ilo": refusal(400, "Not in this state.", "iLO.2.15.InvalidOperationForSystemState"),
}


@dataclass
class Quirks:
    # By method, the answers to the next requests, which are not carried out.
    turns_away: dict[str, list[Reply]] = field(default_factory=dict)
    # The answer to a reset that is carried out.
    reset_reply: Reply = field(default_factory=lambda: Reply(204))
    # With this status, a path with no slash at its end is redirected to a whole URL that has one.
    slash_redirect: int | None = None
    # A write is answered with 202, and is carried out when its task is read for the second time, unless that fails.
    # A monitor answers as the write would have, and a resource always has a TaskState.
    task: Literal["monitor", "resource"] | None = None
    task_fails: bool = False
    # The tags that it gives are weak, and this is the only If-Match that it takes.
    if_match: Literal["strong", "absent", "star"] | None = None
    # A boot override that is written to the system is accepted, and has no effect.
    ignores_boot_in_system: bool = False
    # It says that its vendor is AMI, and refuses a boot override that lacks one of the three fields.
    wants_every_boot_field: bool = False
    boots_for_ever: bool = False
    has_no_pxe: bool = False


class Redfish:
    via = "redfish"

    def __init__(self, chassis: Chassis, vendor: str = "dgx") -> None:
        self.chassis = chassis
        self.vendor = vendor
        self.id, self.reset_types = VENDORS[vendor]
        self.system = f"{ROOT}/Systems/{self.id}"
        self.delay = 0.4  # after which the power follows
        self.quirks = Quirks()
        self.resets: list[str] = []  # that were carried out
        self.task_replies: list[Callable[[], Reply]] = []
        self.override: Reply | None = None  # the answer to everything
        self.events = [self._event("OK", f"Event {number}") for number in range(7)]
        self.certificate = Certificate(chassis.folder / "bmc")
        (chassis.folder / "password").write_text(PASSWORD)
        self.web = Web(self.answer, self.certificate)
        self.address = self.web.address

    def __enter__(self) -> "Redfish":
        return self

    def __exit__(self, *_: object) -> None:
        self.web.__exit__()

    def settings(self) -> dict[str, Any]:
        password = {"file": str(self.chassis.folder / "password")}
        return {"user": "admin", "password": password, "tls": {"pin": self.certificate.pin}, "poll": "300ms"}

    def log_pci_error(self) -> None:
        self.events.append(self._event("Critical", "A PCI SERR was detected."))

    @staticmethod
    def _event(severity: str, message: str) -> dict[str, str]:
        return {"Created": "2026-03-10T14:02:11+00:00", "Severity": severity, "Message": message, "EntryType": "SEL"}

    def _system(self) -> dict[str, Any]:
        reset: dict[str, Any] = {"target": f"{self.system}/Actions/ComputerSystem.Reset"}
        if self.vendor == "dell":
            reset["ResetType@Redfish.AllowableValues"] = self.reset_types
        else:
            reset["@Redfish.ActionInfo"] = f"{self.system}/ResetActionInfo"
        lit = self.chassis.get("identify") == "1"
        targets = ["None", "Hdd"] if self.quirks.has_no_pxe else ["None", "Hdd", "Pxe"]
        return {
            "Id": self.id,
            "PowerState": "On" if self.chassis.get("power") == "1" else "Off",
            "Bios": link(f"{self.system}/Bios"),
            "Boot": {**self._boot(), "BootSourceOverrideTarget@Redfish.AllowableValues": targets},
            "Actions": {"#ComputerSystem.Reset": reset},
            "IndicatorLED": "Lit" if lit else "Off",
            "LocationIndicatorActive": None if self.vendor == "dgx" else lit,
            "@Redfish.Settings": {"SettingsObject": link(f"{self.system}/Settings")},
        }

    def _boot(self) -> dict[str, str]:
        if self.chassis.get("boot") != "pxe":
            return {"BootSourceOverrideEnabled": "Disabled", "BootSourceOverrideTarget": "None"}
        enabled = "Continuous" if self.quirks.boots_for_ever else "Once"
        return {"BootSourceOverrideEnabled": enabled, "BootSourceOverrideTarget": "Pxe"}

    def _keeps_boot_in_settings(self) -> bool:
        return self.vendor == "dell" or self.quirks.ignores_boot_in_system

    def _resources(self, skip: int) -> dict[str, dict[str, Any]]:
        baseboard = f"{ROOT}/Systems/HGX_Baseboard_0"
        logs = f"{ROOT}/Managers/BMC/LogServices"
        page: dict[str, Any] = {"Members": self.events[skip : skip + PAGE], "Members@odata.count": len(self.events)}
        if skip + PAGE < len(self.events):
            page["Members@odata.nextLink"] = f"{logs}/SEL/Entries?$skip={skip + PAGE}"
        return {
            "/redfish": {"v1": f"{ROOT}/"},
            ROOT: {
                "RedfishVersion": "1.11.0",
                "Vendor": "AMI" if self.quirks.wants_every_boot_field else self.vendor,
                "Systems": link(f"{ROOT}/Systems"),
                "Managers": link(f"{ROOT}/Managers"),
            },
            f"{ROOT}/Systems": collection([baseboard, self.system] if self.vendor == "dgx" else [self.system]),
            baseboard: {
                "Id": "HGX_Baseboard_0",
                "PowerState": "On",
                "Actions": {"#ComputerSystem.Reset": {"target": f"{baseboard}/Actions/ComputerSystem.Reset"}},
            },
            self.system: self._system(),
            f"{self.system}/Settings": {"Boot": self._boot() if self._keeps_boot_in_settings() else {}},
            f"{self.system}/ResetActionInfo": {
                "Parameters": [{"Name": "ResetType", "AllowableValues": self.reset_types}]
            },
            f"{ROOT}/Managers": collection([f"{ROOT}/Managers/BMC"]),
            f"{ROOT}/Managers/BMC": {"Id": "BMC", "LogServices": link(logs)},
            logs: collection([f"{logs}/SEL", f"{logs}/Journal"]),
            f"{logs}/SEL": {"Id": "SEL", "Entries": link(f"{logs}/SEL/Entries")},
            f"{logs}/SEL/Entries": page,
        }

    def answer(self, request: Request) -> Reply:
        if self.override:
            return self.override
        url = urlsplit(request.path)
        path = url.path.rstrip("/")
        expected = "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        if path not in ("/redfish", ROOT) and request.headers.get("authorization") != expected:
            return refusal(401, "There is no valid session.")
        if self.quirks.slash_redirect and path == url.path:
            location = f"{self.web.url}{path}/{'?' if url.query else ''}{url.query}"
            return Reply(self.quirks.slash_redirect, headers={"Location": location})
        if waiting := self.quirks.turns_away.get(request.method):
            return waiting.pop(0)
        if path == TASK and self.task_replies:
            return self.task_replies.pop(0)()
        if request.method == "POST" and path == f"{self.system}/Actions/ComputerSystem.Reset":
            return self._carry_out(lambda: self._reset(request.json()["ResetType"]))
        resource = self._resources(int(parse_qs(url.query).get("$skip", ["0"])[0])).get(path)
        if resource is None:
            return refusal(404, "There is no such resource.")
        tag = f'"{abs(hash(str(resource)))}"'
        if request.method == "GET":
            headers = {"ETag": f"W/{tag}" if self.quirks.if_match else tag, "Content-Type": "application/json"}
            return Reply(200, {**link(path), **resource}, headers)
        given = request.headers.get("if-match")
        if self.quirks.if_match:
            if given != {"strong": tag, "absent": None, "star": "*"}[self.quirks.if_match]:
                return refusal(412, "The ETag does not match.")
        elif self.vendor == "dgx" and given != tag:
            return refusal(428, "If-Match is required.")
        return self._carry_out(lambda: self._patch(path, request.json()))

    def _carry_out(self, write: Callable[[], Reply]) -> Reply:
        if not self.quirks.task:
            return write()

        def end() -> Reply:
            reply = refusal(500, "The power supply did not respond.") if self.quirks.task_fails else write()
            if self.quirks.task == "monitor":
                return reply
            if reply.status < 300:
                return Reply(200, {"TaskState": "Completed", "TaskStatus": "OK"})
            return Reply(200, {"TaskState": "Exception", "Messages": reply.body["error"]["@Message.ExtendedInfo"]})

        running = Reply(202) if self.quirks.task == "monitor" else Reply(200, {"TaskState": "Running"})
        self.task_replies = [lambda: running, end]
        return Reply(202, headers={"Location": TASK})

    def _patch(self, path: str, change: dict[str, Any]) -> Reply:
        if boot := change.get("Boot"):
            if path == self.system and self.quirks.ignores_boot_in_system:
                return Reply(204)
            if (path == self.system) == self._keeps_boot_in_settings():
                return refusal(400, "The property Boot is read only.")
            if self.quirks.wants_every_boot_field and len(boot) < 3:
                return refusal(400, "A required property is missing.")
            self.chassis.set("boot", "pxe" if boot["BootSourceOverrideEnabled"] == "Once" else "default")
        elif change.get("IndicatorLED") == "Blinking":
            return refusal(400, "The value is not in the list of acceptable values.")
        else:
            lit = change.get("LocationIndicatorActive") or change.get("IndicatorLED") == "Lit"
            self.chassis.put("identify", "1" if lit else "0")
        return Reply(204)

    def _reset(self, kind: str) -> Reply:
        if kind not in self.reset_types:
            return refusal(501, f"{kind} is not supported.")
        off, down, on = ("power", "0"), ("shutdown", "1"), ("power", "1")
        steps = {"ForceOff": [off], "GracefulShutdown": [down], "GracefulRestart": [down, on], "PowerCycle": [off, on]}
        for count, step in enumerate(steps.get(kind, [on]), 1):
            threading.Timer(2 * self.delay * count - self.delay, self.chassis.set, step).start()
        self.resets.append(kind)
        return self.quirks.reset_reply
