"""Beside NVIDIA's GPU Operator, its device plugin and DRA, and with pods that a drain would destroy.

The DaemonSet and ResourceClaim controllers and the scheduler are real. NVIDIA's programs do not run, and
the tests make their objects.
"""

import json

import pytest
from conftest import outcomes, write_inventory
from test_kubernetes import begin, marks, validation

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import site_action
from sandbox.kubernetes import DEPLOY, SAFE_TO_EVICT, Kubernetes

DRA = "/apis/resource.k8s.io/v1"
LABEL = "nvidia.com/gpu.deploy."
RESET = {"gpu-reset": site_action("gpu-reset"), "reboot": site_action("reboot")}


class WithMoreControllers(Kubernetes):
    controllers = f"{Kubernetes.controllers},daemonset,resource-claim-controller"


CONTROL_PLANE = WithMoreControllers


def doctor(fleet, scheduler):
    """What it has to complain of, by subject."""
    fleet.configure({"scheduler": scheduler})
    done = fleet.run("doctor", "--json", "--config", str(fleet.folder / "gpumend.yaml"))
    return {each["subject"]: each for each in json.loads(done.stdout) if each["warning"] or not each["ok"]}


def create_pod(cluster, name, metadata=None, **spec):
    pod = {
        "metadata": {"name": name, **(metadata or {})},
        "spec": {"containers": [{"name": "c", "image": "x"}], **spec},
    }
    cluster.must("POST", "/api/v1/namespaces/default/pods", pod)


def running(cluster):
    """Pods by their label `app`, or else by name."""
    return {pod["metadata"].get("labels", {}).get("app", name): pod for name, pod in cluster.pods().items()}


def deploy(cluster, *components):
    """Runs DaemonSets on n1 as the GPU Operator does."""
    for name in components:
        labels = {"app": name}
        pod = {"nodeSelector": {LABEL + name: "true"}, "containers": [{"name": f"nvidia-{name}", "image": "x"}]}
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
        cluster.must("POST", "/apis/apps/v1/namespaces/default/daemonsets", {"metadata": {"name": name}, "spec": spec})
    cluster.must("PATCH", "/api/v1/nodes/n1", {"metadata": {"labels": {LABEL + name: "true" for name in components}}})
    until(lambda: all(running(cluster).get(each, {}).get("status", {}).get("podIP") for each in components), "the pods")


def deploy_labels(cluster):
    labels = cluster.node("n1")["metadata"]["labels"]
    return {key.removeprefix(LABEL): value for key, value in labels.items() if key.startswith(LABEL)}


def set_finalizers(cluster, pod, finalizers):
    cluster.must(
        "PATCH", f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}", {"metadata": {"finalizers": finalizers}}
    )


def test_the_operators_pods_go_after_the_jobs_and_before_a_reset_and_come_back_whatever_happens(fleet, cluster):
    deploy(cluster, "device-plugin", "dcgm-exporter", "driver")
    cluster.kubectl("label", "node", "n1", f"{LABEL}dcgm=false")
    before = deploy_labels(cluster)
    paused = {**before, "device-plugin": "paused-by-gpumend", "dcgm-exporter": "paused-by-gpumend"}
    slow = running(cluster)["dcgm-exporter"]
    set_finalizers(cluster, slow, ["example.com/slow"])
    cluster.add_pod("train", "n1")
    node = begin(fleet, cluster.scheduler(), {"mode": "approve", "wait_for_idle": {"deadline": "never"}}, actions=RESET)
    try:
        node.log(faults.GSP_TIMEOUT)
        node.wait_until_said("needs approval")
        fleet.json("approve", "1")
        node.wait_until_said("Waiting for job default/train")
        assert deploy_labels(cluster) == before

        cluster.kubectl("delete", "pod", "train")
        until(lambda: f"{slow['metadata']['name']} to leave" in node.summary()["waiting_for"], "the wait for the pod")
        until(lambda: deploy_labels(cluster) == paused, "the labels to be paused")
        fleet.json("pause")
        until(lambda: deploy_labels(cluster) == before, "the pause to restore the labels")
        fleet.json("resume")
        until(lambda: deploy_labels(cluster) == paused, "the labels to be paused again")
        fleet.controller.kill()
        fleet.start()
        assert node.calls() == []
    finally:
        set_finalizers(cluster, slow, None)
    node.wait_until_said("Returned to service")
    assert outcomes(fleet) == ["gpu-reset succeeded"] and deploy_labels(cluster) == before
    until(lambda: sorted(running(cluster)) == ["dcgm-exporter", "device-plugin", "driver"], "the pods to be back")


def test_the_labels_are_restored_on_a_node_that_left_the_selector_when_they_were_paused(fleet, cluster):
    deploy(cluster, "gpu-feature-discovery")
    node = begin(fleet, cluster.scheduler(selector=f"{LABEL}gpu-feature-discovery=true"), actions=RESET)
    node.log(faults.GSP_TIMEOUT)
    node.wait_until_said("Returned to service")
    assert node.said("Evicting the pod default/gpu-feature-discovery-") and node.calls() == ["gpu-reset"]
    until(lambda: "gpu-feature-discovery" in running(cluster), "its pod to be back")


def test_a_machine_known_in_capitals_is_not_taken_for_a_deleted_node(fleet, cluster):
    node = begin(fleet, cluster.scheduler(), names=("N1",), inventory=write_inventory(fleet, "node", "N1"))
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("start its agent with --node n1")


def test_the_device_plugin_is_restarted_twice_at_most_and_the_job_waits_for_every_gpu(fleet, cluster, kubelet):
    def age_the_plugin():
        """Returns its pod's name."""
        until(lambda: running(cluster).get("device-plugin", {}).get("status", {}).get("podIP"), "the plugin")
        name = running(cluster)["device-plugin"]["metadata"]["name"]
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}
        cluster.must("PATCH", f"/api/v1/namespaces/default/pods/{name}/status", {"status": {"conditions": [ready]}})
        return name

    def allow(gpus):
        cluster.must("PATCH", "/api/v1/nodes/n1/status", {"status": {"allocatable": {"nvidia.com/gpu": gpus}}})

    deploy(cluster, "device-plugin")
    allow("7")
    scheduler = cluster.scheduler(validation=validation(fleet, ["true"]))
    assert "only 7 of its 8 GPUs" in doctor(fleet, scheduler)["scheduler: allocatable GPUs"]["detail"]
    node = begin(fleet, scheduler)
    node.log(faults.OFF_THE_BUS)
    for _ in range(2):
        old = age_the_plugin()
        until(lambda old=old: old not in cluster.pods(), "a restart")
    last = age_the_plugin()
    assert marks(cluster)["plugin-restarts"] == "2"
    # Each of these takes the mirror through the Node again.
    for _ in range(2):
        cluster.kubectl("label", "node", "n1", "gpumend.io/state-")
        until(lambda: marks(cluster).get("state") == "validating", "the label")
    assert list(cluster.pods()) == [last]

    allow("8")
    node.wait_until_said("Returned to service")
    assert len(kubelet.started) == 1
    until(lambda: "plugin-restarts" not in marks(cluster), "the count to go")


def test_a_person_is_asked_before_a_drain_destroys_a_pod_or_its_files(fleet, cluster):
    def of_a_controller(name, volume):
        anchor = cluster.node("n2")["metadata"]
        owner = {"apiVersion": "v1", "kind": "Node", "name": "n2", "uid": anchor["uid"], "controller": True}
        create_pod(cluster, name, {"ownerReferences": [owner]}, nodeName="n1", volumes=[volume])

    create_pod(cluster, "notebook", nodeName="n1")
    of_a_controller("cache", {"name": "scratch", "emptyDir": {}})
    of_a_controller("train", {"name": "shm", "emptyDir": {"medium": "Memory"}})
    assert "default/notebook" in doctor(fleet, cluster.scheduler())["scheduler: evictions"]["detail"]
    assert "scheduler: evictions" not in doctor(
        fleet, cluster.scheduler(protect={"bare_pods": False, "empty_dirs": False})
    )
    node = begin(fleet, cluster.scheduler())
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said(
        "would destroy the files of the pod default/cache (in its emptyDir scratch), "
        "and the pod default/notebook (which nothing would start again). Run"
    )
    create_pod(cluster, "late", nodeName="n1")
    fleet.json("approve", "1")
    node.wait_until_said("the pod default/late (which")
    assert sorted(cluster.pods()) == ["cache", "late", "notebook", "train"]
    fleet.json("approve", "1")
    node.wait_until_said("Returned to service")
    assert cluster.pods() == {}


def test_autoscalers_are_kept_off_a_cordoned_node_and_the_sites_own_annotation_stays(fleet, cluster):
    def theirs():
        return {
            key: value for key, value in cluster.node("n1")["metadata"]["annotations"].items() if "gpumend" not in key
        }

    sites = {"karpenter.sh/do-not-disrupt": "true"}
    metadata = {"annotations": sites, "labels": {"karpenter.sh/nodepool": "gpus"}}
    cluster.must("PATCH", "/api/v1/nodes/n1", {"metadata": metadata})
    assert "prevent_scale_down: true" in doctor(fleet, cluster.scheduler())["scheduler: autoscaler"]["detail"]
    node = begin(fleet, cluster.scheduler(prevent_scale_down=True), {"mode": "approve"})
    node.log(faults.OFF_THE_BUS)
    until(lambda: theirs() == {**sites, "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}, "the note")
    node.wait_until_said("needs approval")
    fleet.json("approve", "1")
    node.wait_until_said("Returned to service")
    until(lambda: cluster.node("n1")["metadata"]["annotations"] == sites, "the notes to go")


def test_the_doctor_warns_of_an_operator_that_uncordons_and_of_plugins_that_it_cannot_reach(fleet, cluster):
    deploy(cluster, "driver", "device-plugin", "own-plugin")
    found = doctor(fleet, cluster.scheduler(device_plugin_containers=["nvidia-own-plugin"]))
    assert "driver.upgradePolicy.autoUpgrade=true" in found["scheduler: GPU Operator"]["detail"]
    assert "cannot stop the device plugin on n1," in found["scheduler: gpu-reset"]["detail"]
    assert "none on n2, n3, n4," in found["scheduler: device plugin"]["detail"]
    cluster.kubectl("annotate", "node", "n1", "nvidia.com/gpu-driver-upgrade-enabled=true")
    assert doctor(fleet, cluster.scheduler(selector=f"{LABEL}driver")) == {}


@pytest.fixture
def dra(cluster):
    """n1 and n2 have four GPUs and a channel each, as NVIDIA's DRA driver publishes them. The others have nothing."""
    for number in range(1, 5):
        none = {"nvidia.com/gpu": None}
        cluster.must("PATCH", f"/api/v1/nodes/n{number}/status", {"status": {"capacity": none, "allocatable": none}})
    for driver, kind, count in (("gpu.nvidia.com", "gpu", 4), ("compute-domain.nvidia.com", "channel", 1)):
        selectors = [{"cel": {"expression": f"device.driver == '{driver}'"}}]
        cluster.must("POST", f"{DRA}/deviceclasses", {"metadata": {"name": driver}, "spec": {"selectors": selectors}})
        devices = [{"name": f"{kind}-{each}", "attributes": {"type": {"string": kind}}} for each in range(count)]
        for node in ("n1", "n2"):
            pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
            spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": devices}
            cluster.must("POST", f"{DRA}/resourceslices", {"metadata": {"name": f"{node}-{kind}"}, "spec": spec})
    yield cluster
    for kind in ("deviceclasses", "resourceslices"):
        cluster.must("DELETE", f"{DRA}/{kind}")
    for space in ("default", "gpumend"):
        cluster.must("DELETE", f"{DRA}/namespaces/{space}/resourceclaimtemplates")


def claim(cluster, name, device_class, count):
    """Makes a pod, which the scheduler must place on n1 and give these devices."""
    request = {"name": "r", "exactly": {"deviceClassName": device_class, "count": count}}
    template = {"metadata": {"name": name}, "spec": {"spec": {"devices": {"requests": [request]}}}}
    cluster.must("POST", f"{DRA}/namespaces/default/resourceclaimtemplates", template)
    cluster.kubectl("label", "--overwrite", "node", "n1", "here=yes")
    claims = [{"name": "mine", "resourceClaimTemplateName": name}]
    create_pod(cluster, name, {"annotations": SAFE_TO_EVICT}, nodeSelector={"here": "yes"}, resourceClaims=claims)
    until(lambda: cluster.pods()[name]["status"]["phase"] == "Running", f"the pod {name}")


def test_with_dra_the_fleet_its_jobs_and_the_validation_job_go_by_slices_and_claims(fleet, dra, kubelet):
    claim(dra, "train", "gpu.nvidia.com", 3)
    claim(dra, "channel", "compute-domain.nvidia.com", 1)
    scheduler = dra.scheduler(validation=validation(fleet, ["sh", "-c", "until test -e go; do sleep 0.1; done"]))
    assert "gpu-claim.yaml" in doctor(fleet, scheduler)["scheduler.validation: claim"]["detail"]
    dra.kubectl("apply", "-n", "gpumend", "-f", str(DEPLOY / "gpu-claim.yaml"))
    assert doctor(fleet, scheduler) == {}

    node = begin(fleet, scheduler, {"mode": "approve", "wait_for_idle": {"grace": "0"}})
    assert [each["name"] for each in fleet.json("agents")] == ["n1", "n2"]
    node.log(faults.OFF_THE_BUS)
    node.wait_until_said("needs approval")
    assert [(job["id"], job["gpus"]) for job in fleet.json("why", "n1")["jobs"]] == [("default/train", 3)]
    fleet.json("approve", "1")
    until(lambda: kubelet.started, "the validation job")
    (given,) = dra.must("GET", f"{DRA}/namespaces/gpumend/resourceclaims")["items"]
    assert [each["pool"] for each in given["status"]["allocation"]["devices"]["results"]] == ["n1"] * 4
    assert kubelet.started[0]["spec"]["containers"][0]["resources"] == {"claims": [{"name": "gpus"}]}
    (kubelet.folder / "go").touch()
    node.wait_until_said("Returned to service")
    until(lambda: "gpumend_gpus 8\n" in fleet.request("GET", "/metrics")[1], "four GPUs on each of two nodes")


def test_a_node_with_dra_is_idle_for_a_sweep_unless_a_claim_has_one_of_its_gpus(fleet, dra):
    def idle():
        done = fleet.run("doctor", "--json", "--config", str(fleet.folder / "gpumend.yaml"))
        return next(each["detail"] for each in json.loads(done.stdout) if each["subject"].endswith("idle nodes"))

    fleet.configure({"scheduler": dra.scheduler(), "fabric": {"sweep": {"job": str(DEPLOY / "sweep-job.yaml")}}})
    claim(dra, "channel", "compute-domain.nvidia.com", 1)
    assert idle() == "2 nodes"
    claim(dra, "train", "gpu.nvidia.com", 1)
    assert idle() == "1 node"


def test_without_the_rules_for_dra_each_claim_is_waited_for_and_the_doctor_warns(fleet, dra):
    claim(dra, "channel", "compute-domain.nvidia.com", 1)
    dra.must("PATCH", "/api/v1/nodes/n3/status", {"status": {"capacity": {"nvidia.com/gpu": "8"}}})
    role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/gpumend"
    rules = dra.must("GET", role)["rules"]
    dra.must("PATCH", role, {"rules": [each for each in rules if each["apiGroups"] != ["resource.k8s.io"]]})
    try:
        scheduler = dra.scheduler(selector="example.com/rack")
        found = doctor(fleet, scheduler)
        assert {"scheduler: list resourceslices", "scheduler: list resourceclaims"} <= found.keys()
        assert all(each["ok"] for each in found.values())
        node = begin(fleet, scheduler, {"wait_for_idle": {"grace": "0"}})
        node.log(faults.OFF_THE_BUS)
        node.wait_until_said("Returned to service")
        assert node.said("Evicting job default/channel")
    finally:
        dra.must("PATCH", role, {"rules": rules})
