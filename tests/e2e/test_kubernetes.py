"""On a real API server, etcd, scheduler and controller manager, under the shipped RBAC rules."""

import http.client
import json
import os
import ssl
import time

import pytest
from conftest import QUICK, outcomes, write_inventory

from sandbox import faults
from sandbox.chassis import Chassis
from sandbox.daemon import until
from sandbox.fleet import site_action
from sandbox.ipmi import Ipmi
from sandbox.kubernetes import DEPLOY
from sandbox.proxy import Proxy
from sandbox.web import Reply, Web

THEIRS = {"key": "example.com/theirs", "effect": "PreferNoSchedule"}


def begin(fleet, scheduler, policy=None, names=("n1",), **more):
    config = {"scheduler": scheduler, "actions": {"reboot": site_action("reboot")}, "agents": {"heartbeat": "300ms"}}
    fleet.configure({**config, "policy": {**QUICK, **(policy or {})}, **more})
    fleet.start()
    return next(iter([(fleet.nodes.get(name) or fleet.add_node(name)).start() for name in names]))


def marks(cluster, name="n1"):
    metadata = cluster.node(name)["metadata"]
    both = {**metadata.get("labels", {}), **metadata.get("annotations", {})}
    return {key.removeprefix("gpumend.io/"): value for key, value in both.items() if key.startswith("gpumend.io/")}


def ask(cluster, action, name="n1", **notes):
    metadata = {
        "labels": {"gpumend.io/repair": action},
        "annotations": {f"gpumend.io/repair-{k}": v for k, v in notes.items()},
    }
    cluster.must("PATCH", f"/api/v1/nodes/{name}", {"metadata": metadata})


def answer(cluster, count=1, name="n1"):
    until(lambda: marks(cluster, name).get("repairs-answered") == str(count), f"answer {count}")
    return marks(cluster, name)


def taints(cluster):
    return [each["key"] for each in cluster.node("n1")["spec"].get("taints", [])]


def shipped_job(fleet, name, old, new):
    text = (DEPLOY / name).read_text()
    assert old in text
    (fleet.folder / name).write_text(text.replace(old, new))
    return name


def validation(fleet, command):
    return {
        "job": shipped_job(
            fleet, "validation-job.yaml", "[gpumend-probe, gpu-compute, gpu-memory]", json.dumps(command)
        )
    }


def test_a_label_leads_to_a_cordon_a_budget_a_power_cycle_validation_and_release(fleet, cluster, kubelet):
    cluster.must("PATCH", "/api/v1/nodes/n1", {"spec": {"taints": [THEIRS]}})
    cluster.add_pod("train", "n1", labels={"app": "train"})
    cluster.add_pod("web", "n1", gpus=0)
    cluster.add_pod("static", "n1", gpus=0, annotations={"kubernetes.io/config.mirror": "x"})
    cluster.kubectl("create", "pdb", "keep", "--selector=app=train", "--min-available=1")
    cluster.kubectl("wait", "pdb/keep", "--for=jsonpath={.status.currentHealthy}=1", "--timeout=60s")

    with Ipmi(Chassis(fleet.folder / "chassis").create([fleet.add_node("n1").root])) as bmc:
        node = begin(
            fleet,
            cluster.scheduler(validation=validation(fleet, ["gpumend-probe", "cpu", "--seconds", "0.1"])),
            {"wait_for_idle": {"deadline": "1s"}},
            inventory=write_inventory(fleet, "node,bmc", f"n1,{bmc.address}"),
            ipmi={**bmc.settings(), "timeout": "5s"},
            actions={"power-cycle": {"via": "ipmi"}},
            detectors={"watchdog": {"trust": "full", "labels": True}},
        )
        assert (done := fleet.run("doctor", "--config", str(fleet.folder / "gpumend.yaml"), "n1")).returncode == 0, (
            done.stdout
        )
        ask(cluster, "power-cycle", detector="watchdog", reason='a "hung" <GPU>')
        until(lambda: "disruption budget keep needs 1" in marks(cluster).get("repair-message", ""), "the budget")
        assert "the pod default/train" in fleet.run("why", "n1").stdout.replace("\n" + " " * 10, " ")
        assert (marks(cluster)["repair-state"], marks(cluster)["state"]) == ("accepted", "draining")
        assert taints(cluster) == ["example.com/theirs", "gpumend.io/out-of-service"]
        assert "gpumend.io/checkpoint-requested" in cluster.pods()["train"]["metadata"]["annotations"]
        assert bmc.chassis.log() == []

        cluster.kubectl("delete", "pdb", "keep")
        result = answer(cluster)
        assert bmc.chassis.log() == ["off", "on"]
    assert result["repair-state"] == "succeeded" and not {"repair", "repair-reason", "cordon"} & result.keys()
    assert cluster.node("n1")["spec"] == {"taints": [THEIRS]}
    assert [name for name in cluster.pods() if not name.startswith("gpumend-")] == ["static"]
    assert [
        (pod["spec"]["nodeName"], pod["spec"]["containers"][0]["resources"]["limits"]) for pod in kubelet.started
    ] == [("n1", {"nvidia.com/gpu": "8"})]
    assert node.said("Passed its validation job") and node.said('a "hung" <GPU>')

    def conditions():
        return {each["type"]: each["status"] for each in cluster.node("n1")["status"]["conditions"]}

    until(lambda: conditions() == {"Ready": "True", "GpumendFault": "False"}, "the condition")
    until(lambda: "GpumendRelease" in cluster.kubectl("describe", "node", "n1"), "the events")
    assert cluster.must("GET", "/apis/batch/v1/jobs")["items"] == []


def test_a_request_is_served_once_through_crashes_and_the_same_label_again_is_a_new_one(fleet, cluster):
    node = begin(fleet, cluster.scheduler())
    for count in (1, 2):
        ask(cluster, "reboot" if count == 1 else "power-cycle")
        until(lambda count=count: len(outcomes(fleet)) == count or node.said("Opened ticket"), "a question")
        fleet.controller.kill()
        fleet.start()
        fleet.json(*(("approve", "1") if count == 1 else ("release", "n1", "--force")))
        assert answer(cluster, count)["repair-state"] == ("succeeded" if count == 1 else "dismissed")
    assert node.said("the detector label, which is not fully trusted") and node.calls() == ["reboot"]


@pytest.mark.parametrize(
    ("action", "notes", "reason"),
    [
        ("rebot", {}, "did you mean 'reboot'"),
        ("reboot", {"detector": "nobody"}, "no detector named 'nobody'"),
        ("gpu-reset", {"gpu": "seven"}, "gpumend.io/repair-gpu"),
    ],
)
def test_a_wrong_request_is_refused_on_the_node(fleet, cluster, action, notes, reason):
    node = begin(fleet, cluster.scheduler())
    ask(cluster, action, **notes)
    result = answer(cluster)
    assert result["repair-state"] == "refused" and reason in result["repair-message"]
    assert node.summary()["state"] == "in-service"


def test_a_request_waits_for_an_agent_and_can_be_withdrawn(fleet, cluster):
    begin(fleet, cluster.scheduler())
    ask(cluster, "reboot", "n2", reason="stale")
    until(lambda: marks(cluster, "n2").get("repair-state") == "pending", "the acknowledgement")
    node = fleet.add_node("n2").start()
    node.wait_until_said("needs approval")
    cluster.kubectl("label", "node", "n2", "gpumend.io/repair-")
    node.wait_until_said("Returned to service")
    assert (marks(cluster, "n2")["repair-state"], node.calls()) == ("withdrawn", [])
    assert "repair-reason" not in marks(cluster, "n2")


def test_a_node_that_registers_anew_is_cordoned_again(fleet, cluster):
    node = begin(fleet, cluster.scheduler(), {"mode": "approve"})
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    cluster.must("DELETE", "/api/v1/nodes/n1")
    cluster.add_node("n1")
    until(lambda: cluster.node("n1")["spec"].get("unschedulable"), "the cordon")
    assert node.said("has registered anew") and not node.said("Someone lifted")


def test_a_labels_request_outlasts_a_node_that_registers_anew(fleet, cluster):
    node = begin(fleet, cluster.scheduler(), {"mode": "approve"})
    ask(cluster, "reboot")
    node.wait_until_said("needs approval")
    cluster.must("DELETE", "/api/v1/nodes/n1")
    cluster.add_node("n1")
    until(lambda: "gpumend.io/out-of-service" in taints(cluster), "the new Node's marks")
    fleet.json("approve", "1")
    node.wait_until_said("ended as succeeded")
    assert "reboot" in node.calls()


def test_what_holds_one_pod_is_named_and_one_that_ignores_the_cordon_holds_nothing(fleet, cluster):
    cluster.add_pod("held", "n1", gpus=0, finalizers=["example.com/mine"])
    cluster.kubectl("delete", "pod", "held", "--grace-period=1", "--wait=false")
    cluster.add_pod("twice", "n1", gpus=0, labels={"app": "twice"})
    cluster.kubectl("wait", "pod/twice", "--for=condition=Ready")
    for budget in ("a", "b"):
        cluster.kubectl("create", "pdb", budget, "--selector=app=twice", "--min-available=1")
    labels = {"app": "pinned"}
    pinned = {"metadata": {"labels": labels}, "spec": {"nodeName": "n1", "containers": [{"name": "c", "image": "x"}]}}
    replicas = {"metadata": {"name": "pinned"}, "spec": {"selector": {"matchLabels": labels}, "template": pinned}}
    cluster.must("POST", "/apis/apps/v1/namespaces/default/replicasets", replicas)
    node = begin(fleet, cluster.scheduler())
    node.log(faults.OFF_THE_BUS)
    try:
        wanted = ("default/held: its finalizer example.com/mine", "default/twice: This pod has more than one")
        until(lambda: all(each in node.summary()["waiting_for"] for each in wanted), "both reasons")
    finally:
        cluster.must("PATCH", "/api/v1/namespaces/default/pods/held", {"metadata": {"finalizers": None}})
    cluster.kubectl("delete", "pdb", "a", "b")
    node.wait_until_said("Returned to service")
    assert [name.split("-")[0] for name in cluster.pods()] == ["pinned"]


def test_a_persons_uncordon_takes_the_taint_with_it_and_their_next_cordon_is_theirs(fleet, cluster):
    node = begin(fleet, cluster.scheduler(), {"mode": "approve"})
    node.log(faults.OFF_THE_BUS)
    until(lambda: taints(cluster), "the taint")
    fleet.controller.stop()
    cluster.kubectl("uncordon", "n1")
    cluster.kubectl("cordon", "n1")
    fleet.start()
    node.wait_until_said("Someone else has the node cordoned ('cordoned by kubectl')")
    until(lambda: not taints(cluster) and "cordon" not in marks(cluster), "the marks to go")
    assert cluster.node("n1")["spec"]["unschedulable"]


def test_observing_writes_nothing(fleet, cluster):
    ask(cluster, "reboot")
    before = cluster.node("n1")
    node = begin(fleet, cluster.scheduler(), {"mode": "observe"})
    node.wait_until_said("It is ignored, since the mode is observe")
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("Only observing")
    assert cluster.node("n1") == before


def test_a_condition_of_node_problem_detector_must_clear_before_the_node_returns(fleet, cluster):
    node = begin(
        fleet, cluster.scheduler(), detectors={"npd": {"trust": "full", "conditions": {"KernelDeadlock": "reboot"}}}
    )
    cluster.set_condition("n1", type="KernelDeadlock", status="True", reason="DockerHung", message="blocked")
    until(lambda: "npd to withdraw" in node.summary()["waiting_for"], "the wait")
    cluster.set_condition("n1", type="KernelDeadlock", status="Unknown")
    ask(cluster, "rebot")  # its answer shows that the change has been read
    assert answer(cluster)["repair-state"] == "refused" and not node.said("No longer asks for reboot")
    cluster.set_condition("n1", type="KernelDeadlock", status="False")
    node.wait_until_said("Returned to service")
    assert outcomes(fleet) == ["reboot succeeded"]


def test_a_whole_job_is_at_stake_until_its_annotation_says_that_it_has_saved(fleet, cluster):
    for name in ("n1", "n2", "n3"):
        cluster.add_pod(f"rank-{name}", name, labels={"training.kubeflow.org/job-name": "llm"})
        started = {"status": {"startTime": time.strftime("%FT%TZ", time.gmtime(time.time() - 20 * 3600))}}
        cluster.must("PATCH", f"/api/v1/namespaces/default/pods/rank-{name}/status", started)
    node = begin(fleet, cluster.scheduler(), {"wait_for_idle": {"grace": "1s"}})
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    assert 480 < fleet.json("repairs")[0]["gpu_hours"] < 482
    cluster.kubectl("annotate", "pod", "rank-n3", f"gpumend.io/checkpointed={int(time.time())}")
    node.wait_until_said("Returned to service")
    assert sorted(cluster.pods()) == ["rank-n2", "rank-n3"]
    assert "may be wrong" in cluster.pods()["rank-n2"]["metadata"]["annotations"]["gpumend.io/notice"]


def test_daemon_sets_are_not_waited_for_and_a_last_replica_needs_a_person(fleet, cluster):
    container = {"name": "c", "image": "none", "resources": {"limits": {"nvidia.com/gpu": "1"}}}
    for kind in ("DaemonSet", "ReplicaSet"):
        labels = {"app": kind.lower()}
        spec = {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"nodeName": "n1", "containers": [container]}},
        }
        made = cluster.must(
            "POST",
            f"/apis/apps/v1/namespaces/default/{kind.lower()}s",
            {"metadata": {"name": kind.lower()}, "spec": spec},
        )
        if kind == "DaemonSet":
            owner = {"apiVersion": "apps/v1", "kind": kind, "name": "daemonset", "uid": made["metadata"]["uid"]}
            cluster.add_pod("exporter", "n1", ownerReferences=[owner])
    until(lambda: [pod["status"]["phase"] for pod in cluster.pods().values()] == ["Running"] * 2, "the pods")
    node = begin(fleet, cluster.scheduler())
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("the last healthy replica of default/replicaset")
    cluster.kubectl("delete", "replicaset", "replicaset")
    node.wait_until_said("Returned to service")
    assert list(cluster.pods()) == ["exporter"]


def controllers_on(fleet, cluster, *nodes):
    """Makes a controller's pod on each Node. Returns settings with the token that a kubelet would give the first."""
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "gpumend", "controller": True}
    pod = {"serviceAccountName": "gpumend", "containers": [{"name": "c", "image": "none"}]}
    labels = {"app": "gpumend"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    sets = "/apis/apps/v1/namespaces/gpumend/statefulsets"
    owner["uid"] = cluster.must("POST", sets, {"metadata": {"name": "gpumend"}, "spec": spec})["metadata"]["uid"]
    for number, node in enumerate(nodes):
        metadata = {"name": f"gpumend-{number}", "labels": labels, "ownerReferences": [owner]}
        cluster.must(
            "POST", "/api/v1/namespaces/gpumend/pods", {"metadata": metadata, "spec": {**pod, "nodeName": node}}
        )
    cluster.kubectl("wait", "-n", "gpumend", "pods", "--all", "--for=condition=Ready")
    bound = ["--bound-object-kind=Pod", "--bound-object-name=gpumend-0"]
    (fleet.folder / "token").write_text(cluster.kubectl("create", "token", "-n", "gpumend", "gpumend", *bound))
    kubeconfig = cluster.write_kubeconfig(fleet.folder / "kubeconfig", {"tokenFile": str(fleet.folder / "token")})
    return {"kind": "kubernetes", "kubeconfig": str(kubeconfig)}


@pytest.mark.parametrize("nodes", [["n1"], ["n1", "n1"]], ids=["alone", "beside-its-standby"])
def test_the_only_controller_is_never_evicted_and_its_node_restarts_on_a_persons_word(fleet, cluster, nodes):
    cluster.add_pod("web", "n1", gpus=0)
    node = begin(fleet, controllers_on(fleet, cluster, *nodes))
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval, because gpumend's only controller runs on n1")
    assert "web" in cluster.pods() and node.calls() == []
    fleet.json("approve", "1")
    node.wait_until_said("Returned to service")
    assert sorted(cluster.pods()) == [f"gpumend-{number}" for number in range(len(nodes))]
    assert node.calls() == ["reboot"]


def test_a_controller_with_a_standby_elsewhere_is_evicted_like_any_pod(fleet, cluster):
    node = begin(fleet, controllers_on(fleet, cluster, "n1", "n2"))
    node.log(faults.OFF_THE_BUS)
    until(lambda: list(cluster.pods()) == ["gpumend-1"], "the eviction")
    assert not node.said("needs approval")


@pytest.mark.parametrize(("host", "cordoned"), [("host1", ["n1", "n2"]), ("n3", ["n1", "n2", "n3"])])
def test_a_ticket_clears_a_hypervisor_whether_or_not_it_is_in_the_cluster(fleet, cluster, host, cordoned):
    inventory = write_inventory(fleet, "node,hypervisor", f"n1,{host}", f"n2,{host}", f"{host},-")
    node = begin(fleet, cluster.scheduler(), names=("n1", "n2", host), inventory=inventory, actions={})
    node.log(faults.OFF_THE_BUS)
    until(lambda: any(each["free_to_touch"] for each in fleet.get("tickets")), "the host to be free")
    assert [name for name in ("n1", "n2", "n3", "n4") if "cordon" in marks(cluster, name)] == cordoned
    assert "scheduler failed" not in str(fleet.get("history"))


def test_the_pods_of_a_dead_node_do_not_hold_its_repair(fleet, cluster):
    cluster.add_pod("train", "n1")
    cluster.kubectl("wait", "pod/train", "--for=condition=Ready")
    node = begin(fleet, cluster.scheduler(), {"wait_for_idle": {"grace": "0"}})
    (fleet.folder / "n1.dead").touch()
    cluster.kubectl("delete", "pod", "train", "--grace-period=2", "--wait=false")
    cluster.set_condition("n1", type="Ready", status="Unknown")
    node.log(faults.OFF_THE_BUS)
    until(lambda: "to reach it again" in node.summary()["waiting_for"], "the repair")
    cluster.set_condition("n1", type="Ready", status="True")
    node.wait_until_said("Returned to service")


@pytest.mark.parametrize(
    ("code", "said"), [(2, "its validation job failed: it exited with 2: bad sums"), (127, "gave no result")]
)
def test_a_validation_job_that_does_not_pass_keeps_the_node_out(fleet, cluster, code, said):
    node = begin(fleet, cluster.scheduler(validation=validation(fleet, ["sh", "-c", f"echo bad sums; exit {code}"])))
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said(said)
    node.wait_for("awaiting-technician" if code == 2 else "validating")


@pytest.mark.parametrize(
    ("capacity", "said"), [({"nvidia.com/gpu": "0"}, "its Node shows no GPUs"), ({"pods": "0"}, "Too many pods")]
)
def test_a_validation_job_that_cannot_start_says_why(fleet, cluster, capacity, said):
    cluster.must("PATCH", "/api/v1/nodes/n1/status", {"status": {"capacity": capacity, "allocatable": capacity}})
    node = begin(fleet, cluster.scheduler(validation={**validation(fleet, ["true"]), "timeout": "8s"}))
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said(said)
    assert node.summary()["state"] == "validating"


def test_a_validation_job_that_a_crash_left_makes_way(fleet, cluster, kubelet):
    command = ["sh", "-c", "test -e ran && exit; touch ran; exec sleep 300"]
    node = begin(fleet, cluster.scheduler(validation=validation(fleet, command)))
    node.log(faults.OFF_THE_BUS)
    until(lambda: (kubelet.folder / "ran").exists(), "the first job")
    fleet.controller.kill()
    fleet.start()
    node.wait_until_said("Returned to service")
    assert len(kubelet.started) == 2


def test_sweeps_run_as_jobs_with_real_mpi(fleet, cluster, kubelet):
    job = shipped_job(fleet, "sweep-job.yaml", "sweep --json", "sweep --json --library=mpi --min-size=2M --max-size=8M")
    sweep = {"job": job, "ranks_per_node": 1, "at_once": 1, "every": "never", "tolerance": "70%", "timeout": "2m"}
    cluster.add_node("n5", kubelet_port=kubelet.web.port)
    cluster.add_pod("train", "n5")
    begin(fleet, cluster.scheduler(), fabric={"every": "2s", "sweep": sweep})
    fleet.json("fabric", "test", "--no-wait")
    sweeps = until(lambda: (found := fleet.json("fabric", "sweeps"))[1:] and found, "two sweeps", 180)
    assert [(each["result"]["outcome"], each["result"]["ranks"]) for each in sweeps[:2]] == [("measured", 2)] * 2, (
        sweeps
    )
    assert sorted(pod["spec"]["nodeName"] for pod in kubelet.started[:4]) == ["n1", "n2", "n3", "n4"]
    envs = [pod["spec"]["containers"][0]["env"] for pod in kubelet.started[:4]]
    secrets = [each["value"] for env in envs for each in env if each["name"] == "GPUMEND_SECRET"]
    assert secrets[0] == secrets[1] != secrets[2] == secrets[3]


def test_topology_labels_are_failure_domains(fleet, cluster):
    policy = {
        "mode": "approve",
        "breaker": {"min_nodes": 4},
        "limits": {"out_of_service": "100%", "per": {"rack": {"out_of_service": 1}}},
    }
    begin(fleet, cluster.scheduler(topology={"rack": "example.com/rack"}), policy, ("n1", "n2", "n3"))
    until(lambda: fleet.run("maintenance", "rack:B", "--for", "1ms").returncode == 0, "the racks")
    for name in ("n1", "n3", "n2"):
        fleet.nodes[name].log(faults.OFF_THE_BUS)
        fleet.nodes[name].wait_until_said("allows 1 node in rack:A" if name == "n2" else "needs approval")


def test_in_a_pod_it_outlasts_a_rotated_token_and_a_restarted_api_server(fleet, cluster):
    fleet.controller.env = {
        **os.environ,
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(cluster.port),
    }
    begin(fleet, {"kind": "kubernetes", "service_account": str(cluster.account)})
    until(lambda: marks(cluster).get("state") == "in-service", "the label")
    cluster.rotate_token()
    cluster.restart_api_server()
    ask(cluster, "rebot")
    assert answer(cluster)["repair-state"] == "refused"


def test_it_pages_waits_out_throttling_and_lists_again_when_its_watch_is_too_old(fleet, cluster):
    """Through a go-between that asks for pages of one, and spoils some answers."""
    spoilt = {"throttle": 2, "bookmark": 1, "expire": 1}

    def relay(request):
        if spoilt["throttle"] > 0:
            spoilt["throttle"] -= 1
            return Reply(429, {"kind": "Status"}, {"Retry-After": "1"})
        if "allowWatchBookmarks=true" in request.path and spoilt["bookmark"] > 0:
            spoilt["bookmark"] -= 1
            bookmark = {"type": "BOOKMARK", "object": {"kind": "Node", "metadata": {"resourceVersion": "987654321"}}}
            return Reply(200, iter([json.dumps(bookmark).encode() + b"\n"]))
        if "watch=1" in request.path and spoilt["expire"] > 0:
            spoilt["expire"] -= 1
            ask(cluster, "rebot", "n4")
            return Reply(200, iter([b'{"type":"ERROR","obj', b'ect":{"kind":"Status","code":410}}\n']))
        context = ssl.create_default_context(cafile=cluster.authority)
        upstream = http.client.HTTPSConnection("127.0.0.1", cluster.port, context=context)
        path = request.path.replace("limit=250", "limit=1").replace("timeoutSeconds=120", "timeoutSeconds=3")
        upstream.request(request.method, path, request.body, request.headers)
        response = upstream.getresponse()
        return Reply(response.status, iter(response.readline, b""))

    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh"}
    plugin["args"] = ["-c", f"""printf '{{"status": {{"token": "%s"}}}}' $(cat {cluster.account}/token)"""]
    with Web(relay) as between:
        kubeconfig = cluster.write_kubeconfig(fleet.folder / "kubeconfig", {"exec": plugin}, between.url)
        begin(fleet, {"kind": "kubernetes", "kubeconfig": str(kubeconfig)}, names=("n4",))
        assert answer(cluster, name="n4")["repair-state"] == "refused"
        assert [each["name"] for each in fleet.json("agents")] == ["n1", "n2", "n3", "n4"]
    watches = [each.path for each in between.requests if "watch=1" in each.path]
    assert watches[1].endswith("resourceVersion=987654321")
    assert "cannot" not in fleet.controller.log.read_text()


@pytest.mark.parametrize("given_as", ["proxy-url", "variable", "exempt"])
def test_the_api_server_is_reached_through_a_proxy_that_wants_a_password(fleet, cluster, monkeypatch, given_as):
    user = {"tokenFile": str(cluster.account / "token")}
    kubeconfig = cluster.write_kubeconfig(fleet.folder / "kubeconfig", user)
    with Proxy(cluster.port, "ops:p@ss") as proxy:
        url = f"http://ops:p%40ss@{proxy.address}"
        for name in ("no_proxy", "NO_PROXY", "https_proxy"):
            monkeypatch.delenv(name, raising=False)
        if given_as == "proxy-url":
            settings = json.loads(kubeconfig.read_text())
            settings["clusters"][0]["cluster"]["proxy-url"] = url
            kubeconfig.write_text(json.dumps(settings))
        else:
            monkeypatch.setenv("HTTPS_PROXY", url)
        if given_as == "exempt":
            monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        node = begin(fleet, {"kind": "kubernetes", "kubeconfig": str(kubeconfig)})
        node.log(faults.OFF_THE_BUS)
        node.wait_until_said("Cordoned, with the reason")
    assert set(proxy.asked) == (set() if given_as == "exempt" else {f"127.0.0.1:{cluster.port}"})


def test_the_doctor_names_a_missing_permission(fleet, cluster):
    token = cluster.kubectl("create", "token", "-n", "gpumend", "gpumend")
    cluster.kubectl("delete", "rolebinding", "gpumend-events")
    try:
        kubeconfig = cluster.write_kubeconfig(fleet.folder / "kubeconfig", {"token": token})
        fleet.configure({"scheduler": {"kind": "kubernetes", "kubeconfig": str(kubeconfig)}})
        done = fleet.run("doctor", "--json", "--config", str(fleet.folder / "gpumend.yaml"))
    finally:
        cluster.kubectl("apply", "-f", str(DEPLOY / "rbac.yaml"))
    assert [each["subject"] for each in json.loads(done.stdout) if not each["ok"]] == [
        "scheduler: create events in default"
    ]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"gpu_resources": ["nvidia.com/gpus"]}, "no Node has any of nvidia.com/gpus"),
        ({"selector": "pool=none"}, "no Node matches 'pool=none'"),
        ({"topology": {"rack": "example.com/rak"}}, "no Node has the label example.com/rak"),
    ],
)
def test_the_doctor_names_a_setting_that_fits_no_node(fleet, cluster, settings, said):
    fleet.configure({"scheduler": cluster.scheduler(**settings)})
    done = fleet.run("doctor", "--json", "--config", str(fleet.folder / "gpumend.yaml"))
    assert [said in json.dumps(each) for each in json.loads(done.stdout) if not each["ok"]] == [True]
