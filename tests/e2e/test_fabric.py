"""The controller on a simulated InfiniBand fabric, with the real opensm and the real tools; and real LLDP."""

import json
import os
import shutil
import subprocess

import pytest
from conftest import QUICK, REFERENCE, SITE_SCHEDULER

from sandbox.daemon import until
from sandbox.fleet import BIN, PROJECT
from sandbox.infiniband import Infiniband


@pytest.fixture
def ib(folder):
    with Infiniband(folder / "ib") as running:
        yield running


@pytest.fixture
def watch(fleet, ib):
    def watching(mode="automatic", scheduler=None, **fabric):
        optics = ["echo", "Rx Power Current [dBm] : -{port}.5"]
        fleet.configure(
            {
                **({"scheduler": scheduler} if scheduler else {}),
                "agents": {"heartbeat": "200ms"},
                "fabric": {"infiniband": {"prefix": ib.prefix}, "every": "300ms", "optics": optics, **fabric},
                "actions": {"port-reset": {"via": "infiniband"}, "port-disable": {"via": "infiniband"}},
                "policy": {**QUICK, "mode": mode, "settle": "1s"},
            }
        )
        fleet.start()
        until(lambda: fleet.get("fabric")["links"] == 12, "the first survey")

    return watching


def tickets(fleet, count):
    return until(lambda: len(found := fleet.get("tickets")) >= count and found, f"{count} tickets")


def surveys(fleet, count=4):
    seen = set()
    until(lambda: seen.add(fleet.get("fabric")["surveyed"]) or len(seen) > count, "more surveys")


def test_a_pulled_link_gives_one_ticket_that_names_both_ends(fleet, ib, watch):
    watch()
    fleet.controller.kill()
    ib.tell('Unlink "leaf1"[3]')
    fleet.start()
    [ticket] = tickets(fleet, 1)
    assert "between port 3 of leaf1 and port 1 of spine1" in ticket["instructions"]
    assert any(each.startswith("Optics of spine1:1: receives -1.5 dBm") for each in ticket["evidence"])
    assert "leaf1:3  spine1:1  infiniband  down" in fleet.run("fabric", "links", "--troubled").stdout
    assert "Opened ticket 1" in fleet.run("history", ticket["node"]).stdout
    surveys(fleet)
    ib.tell('ReLink "leaf1"[3]')
    until(lambda: fleet.json("fabric", "faults")[0]["state"] == "closed", "the fault to close")
    assert len(fleet.get("tickets")) == 1


def test_an_uplink_that_counts_errors_is_disabled_and_the_last_never_is(fleet, ib, watch):
    watch(min_capacity="0%")
    for count, port in enumerate((3, 5, 4), 1):
        ib.tell(f'Unlink "leaf1"[{port}]') if port != 4 else ib.count_errors("leaf1", port)
        tickets(fleet, count)
    assert [(each["action"], each["state"]) for each in fleet.json("repairs")] == [("port-disable", "succeeded")]
    assert ib.disabled_ports() == 1
    ib.count_errors("leaf1", 6)
    assert "it is the last uplink of leaf1" in tickets(fleet, 4)[3]["instructions"]
    assert (len(fleet.json("repairs")), ib.disabled_ports()) == (1, 1)

    fleet.json("done", "3")
    until(lambda: ib.disabled_ports() == 0, "the port to be enabled")
    # ibsim trains a link only when it is plugged in.
    ib.tell('Unlink "leaf1"[4]')
    ib.tell('ReLink "leaf1"[4]')
    until(lambda: fleet.json("fabric", "faults")[2]["state"] != "validating", "validation")


def test_a_person_approves_with_the_jobs_in_view(fleet, ib, watch):
    jobs = json.dumps([{"id": 7, "gpus": 16, "started": 1, "nodes": ["n1", "n3"]}])
    (fleet.folder / "jobs.json").write_text(jobs)
    watch(scheduler={**SITE_SCHEDULER, "jobs": ["cat", "jobs.json"]})
    ib.count_errors("spine2", 3)
    until(lambda: fleet.get("repairs"), "the question")
    assert "FAILED blast-radius" in fleet.run("why", "leaf2").stdout
    assert ib.disabled_ports() == 0
    fleet.json("approve", "1")
    assert "gpumend has disabled spine2:3" in tickets(fleet, 1)[0]["instructions"]
    fleet.json("fabric", "dismiss", "1")
    until(lambda: ib.disabled_ports() == 0, "the port to be enabled")


def test_a_switch_that_dies_is_one_ticket(fleet, ib, watch):
    watch()
    ib.tell('Unlink "leaf2"')
    tickets(fleet, 1)
    surveys(fleet)
    assert [each["summary"] for each in fleet.get("tickets")] == ["the switch leaf2 cannot be reached"]


def test_a_nodes_cable_takes_the_node_out(fleet, ib, watch):
    watch(scheduler=SITE_SCHEDULER)
    node = fleet.add_node("n3").start()
    ib.tell('Unlink "leaf2"[1]')
    node.wait_for("awaiting-technician")
    [ticket] = fleet.get("tickets")
    assert "between port 1 of leaf2 and port mlx5_0 of n3" in ticket["instructions"]
    assert "these hosts are no nodes of the fleet: n1, n2, n4" in fleet.run("fabric").stdout
    ib.tell('ReLink "leaf2"[1]')
    until(lambda: not fleet.json("fabric", "links", "n3")[0]["trouble"], "the link")
    fleet.json("done", "1")
    node.wait_for("in-service")


def test_tools_that_fail_page_and_make_no_ticket(fleet, ib, watch):
    watch()
    ib.manager.kill()
    until(lambda: "ibqueryerrors" in fleet.run("fabric").stdout, "the failure")
    assert "A source of the fabric failed" in fleet.run("history").stdout
    assert fleet.get("tickets") == []


def read(*arguments):
    done = subprocess.run([BIN / "gpumend", "fabric", "read", "--json", *arguments], capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)


def test_an_ethernet_uplink_is_watched_through_lldp(fleet):
    source = fleet.folder / "lldp.txt"
    shutil.copy(PROJECT / "tests/samples/lldp.txt", source)
    fleet.configure({"fabric": {"sources": [{"run": ["cat", "lldp.txt"]}], "every": "200ms"}, "policy": QUICK})
    (fleet.folder / "inventory.csv").write_text("node\nn[1-2]\n")
    fleet.start().json("import", str(fleet.folder / "inventory.csv"))
    until(lambda: [each["to_host"] for each in fleet.get("fabric/links")] == [True, True, False], "the topology")
    subprocess.run(["sed", "-i", r"/1\/49/d", source], check=True)
    assert "between port Ethernet1/49 of leaf1 and port swp1 of spine1" in tickets(fleet, 1)[0]["instructions"]


@pytest.mark.skipif(os.geteuid() != 0, reason="lldpd and lldpctl need root")
def test_both_forms_of_a_real_lldpctl(folder):
    script = """
        PATH=$PATH:/usr/sbin
        unshare --net --uts sh -c 'hostname leaf1.example; until ip link set swp1 up; do sleep 0.1; done
            exec timeout 20 lldpd -d -u "$PWD/switch.sock"' 2>/dev/null & switch=$!
        until [ "$(readlink /proc/$switch/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.05; done
        ip link add eth2 up type veth peer name swp1 netns $switch
        timeout 20 lldpd -d -u "$PWD/host.sock" 2>/dev/null & host=$!
        for try in $(seq 150); do lldpctl -u host.sock 2>/dev/null | grep -q SysName && break; sleep 0.1; done
        for form in plain keyvalue; do lldpctl -u host.sock -f $form >n1.$form; done
        kill $switch $host; wait"""
    if subprocess.run(["unshare", "--net", "--uts", "true"]).returncode != 0:
        pytest.skip("no namespace can be made here")
    folder.chmod(0o755)
    subprocess.run(["unshare", "--net", "sh", "-c", script], cwd=folder, check=True, timeout=60)
    for form in ("plain", "keyvalue"):
        [link] = read("--nodes", "n1", folder / f"n1.{form}")[1]["links"]
        assert (link["near"]["device"], link["near"]["name"], link["node"], link["far"]["name"]) == (
            "leaf1",
            "swp1",
            "n1",
            "eth2",
        )


def test_captured_fabrics(folder):
    corpus = REFERENCE / "corpus"
    if not corpus.exists():
        pytest.skip("the reference captures are not beside the checkout")
    code, fabric = read(corpus / "infiniband/ibnetdiscover-ndr-fabric.txt")
    assert (code, len(fabric["links"])) == (0, 2228 // 2 - 40)
    named = read("--nodes", "a08-p1-dgx-04-c[01-19]", corpus / "infiniband/ibnetdiscover-ndr-fabric.txt")[1]
    assert named["problems"][-1].startswith("these nodes are on no known switch: ")
    assert "a08-p1-dgx-04-c19" in named["problems"][-1] and "B11-P1-CUFM-02" in named["problems"][0]
    # This one is an excerpt, which lacks the far switch of a link.
    excerpt = (corpus / "infiniband/ibnetdiscover-ports.txt").read_text()
    (folder / "ports.txt").write_text(excerpt)
    refused = subprocess.run([BIN / "gpumend", "fabric", "read", folder / "ports.txt"], capture_output=True, text=True)
    assert "does not describe port 1 of 0x7cfe900300b07320" in refused.stderr
    far = "SW 1516 1 0x7cfe900300b07320 4x EDR - SW 1719 1 0x7cfe9003009ce5b0 ( 'ib-i1l2s01' - 'ib-i1l1s01' )"
    (folder / "ports.txt").write_text(f"{excerpt}{far}\n")
    assert len(read(folder / "ports.txt")[1]["links"]) == 4
    assert len(read(corpus / "slurm/topology-tree.conf")[1]["links"]) == 96 + 18
    for picture, states in (("ibnetdiscover", "iblinkinfo"), ("ibnetdiscover-ports", "iblinkinfo-line")):
        names = ["healthy.ibnetdiscover", f"faulty.{picture}", f"faulty.{states}", "faulty.ibqueryerrors"]
        code, fabric = read(*(corpus / f"infiniband/ibsim/{name}.txt" for name in names))
        assert code == 1
        assert [each.split(": ")[0] for each in fabric["troubles"]] == ["leaf1:2 - n2:mlx5_0", "leaf1:3 - spine1:1"]
