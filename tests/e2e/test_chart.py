"""The Helm chart, on a real API server."""

import base64
import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from sandbox import faults
from sandbox.daemon import until
from sandbox.fleet import PROJECT
from sandbox.kubernetes import DEPLOY, TOOLS

CHART = PROJECT / "deploy/helm/gpumend"
PODS = "/api/v1/namespaces/charted/pods"


@pytest.fixture
def helm(cluster):
    def helm(*words):
        command = [TOOLS / "helm", *words, "--kubeconfig", cluster.admin, "--namespace", "charted"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    # The chart has its own.
    cluster.kubectl("delete", "priorityclass", "gpumend-probe")
    yield helm
    helm("uninstall", "site", "--ignore-not-found")
    cluster.must("DELETE", f"{PODS}?gracePeriodSeconds=0")
    cluster.kubectl("apply", "-f", str(PROJECT / "deploy/kubernetes/rbac.yaml"))


def test_the_api_server_takes_the_chart_and_its_controller_runs_with_what_it_is_given(cluster, helm, postgres, fleet):
    def get(*words):
        return json.loads(cluster.kubectl("get", "-o", "json", *words))

    values = ["--set", "image=gpumend,controller.postgresSecret=pg,controller.replicas=3,config.policy.mode=approve"]
    helm("install", "site", CHART, "--create-namespace", *values)
    assert get("-n", "charted", "pdb", "site")["spec"]["minAvailable"] == 1
    secrets = [get("-n", "charted", "secret", name)["data"] for name in ("site-tls", "site-tokens")]
    helm("upgrade", "site", CHART, *values)
    assert [get("-n", "charted", "secret", name)["data"] for name in ("site-tls", "site-tokens")] == secrets
    for kind, suffix, ours, theirs in (
        ("clusterrole", "", "default", "default"),
        ("role", "-events", "default", "default"),
        ("role", "-jobs", "charted", "gpumend"),
    ):
        assert get("-n", ours, kind, f"site{suffix}")["rules"] == get("-n", theirs, kind, f"gpumend{suffix}")["rules"]
    claim = get("-n", "charted", "resourceclaimtemplate", "gpumend-all-gpus")
    assert claim["spec"]["spec"] == yaml.safe_load((DEPLOY / "gpu-claim.yaml").read_text())["spec"]["spec"]
    pod = get("-n", "charted", "statefulset", "site")["spec"]["template"]
    spared = pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"]
    assert spared.split(",") == [each["name"] for each in pod["spec"]["volumes"] if "emptyDir" in each]

    # No kubelet runs the pod, so its files are laid out here, and its paths and its port are moved.
    data = fleet.folder / "data"
    data.mkdir()
    for name, text in (secrets[0] | secrets[1]).items():
        (data / name).write_bytes(base64.b64decode(text))
    shutil.copytree(cluster.account, data / "account")
    (data / "account/token").write_text(cluster.kubectl("create", "token", "-n", "charted", "site"))
    config = get("-n", "charted", "configmap", "site")["data"]["gpumend.yaml"]
    assert "[::]:7740" in config
    config = re.sub("/etc/gpumend-tls|/var/lib/gpumend", str(data), config)
    config = config.replace("[::]:7740", f"127.0.0.1:{fleet.port}")
    fleet.config.write_text(config.replace("kind: kubernetes", "kind: kubernetes\n  service_account: data/account"))
    fleet.servers = f"https://127.0.0.1:{fleet.port}"
    fleet.controller.env = os.environ | {
        "GPUMEND_POSTGRES": postgres.url(postgres.new_database()),
        "GPUMEND_ADVERTISE": fleet.servers,
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(cluster.port),
    }
    fleet.controller.start()
    node = fleet.add_node("n1")
    node.agent.start("--ca-file", str(data / "ca.crt"), "--server-name", "site.charted.svc")
    until(lambda: "reporting" in fleet.run("agents", "--ca-file", str(data / "ca.crt")).stdout, "the agent", every=0.3)
    node.log(faults.OFF_THE_BUS)
    until(lambda: cluster.node("n1")["spec"].get("unschedulable"), "the cordon")


def test_the_chart_also_installs_on_sqlite_but_with_one_controller_only(cluster, helm):
    with pytest.raises(AssertionError, match="several controllers need"):
        helm("install", "site", CHART, "--set", "image=gpumend,controller.replicas=2")
    helm("install", "site", CHART, "--create-namespace", "--set", "image=gpumend")
    assert "10Gi" in cluster.kubectl("get", "-n", "charted", "statefulset", "site", "-o", "json")
    assert cluster.kubectl("get", "-n", "charted", "pdb") == ""


def install(helm, *more):
    return helm("install", "site", CHART, "--create-namespace", "--set", "image=gpumend", *more)


def pod_of(cluster, kind, name):
    """As the workload's controller would make it, but with no command for the stand-in kubelet to run."""
    template = cluster.must("GET", f"/apis/apps/v1/namespaces/charted/{kind}/{name}")["spec"]["template"]
    del template["spec"]["containers"][0]["command"]
    if kind == "statefulsets":
        template["spec"]["volumes"].append({"name": "data", "emptyDir": {}})
    return {"metadata": {**template["metadata"], "generateName": f"{name}-"}, "spec": template["spec"]}


def placed(cluster, pod):
    """The Node that the scheduler gives it, or "" if it finds none."""
    path = f"{PODS}/{cluster.must('POST', PODS, pod)['metadata']['name']}"
    until(lambda: cluster.must("GET", path)["status"].get("conditions"), "the scheduler")
    return cluster.must("DELETE", f"{path}?gracePeriodSeconds=0")["spec"].get("nodeName", "")


def change_node(cluster, name, labels, taints=(), **spec):
    spec["taints"] = [{"key": key, "effect": "NoSchedule"} for key in taints]
    cluster.must("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"labels": labels}, "spec": spec})


def admit_agents(cluster):
    cluster.kubectl("label", "--overwrite", "namespace", "charted", "pod-security.kubernetes.io/enforce=privileged")
    cluster.kubectl("wait", "-n", "charted", "quota/site-agent", "--for=jsonpath={.status.used.pods}=0")


def test_the_controller_avoids_gpu_nodes_but_comes_back_even_on_one_that_it_has_cordoned(cluster, helm):
    install(helm)
    pod = pod_of(cluster, "statefulsets", "site")
    change_node(cluster, "n1", {"nvidia.com/gpu.present": "true", "gpumend.io/state": "repairing"}, ["nvidia.com/gpu"])
    change_node(cluster, "n2", {"nvidia.com/gpu.present": "true"})
    change_node(cluster, "n3", {"cloud.google.com/gke-accelerator": "nvidia-h100-80gb"})
    assert {placed(cluster, pod) for _ in range(8)} == {"n4"}

    cluster.kubectl("delete", "node", "n3", "n4")
    change_node(cluster, "n2", {}, ["nvidia.com/gpu"])
    until(lambda: placed(cluster, pod) == "n2", "the scheduler to see the change")
    assert {placed(cluster, pod) for _ in range(8)} == {"n2"}

    cluster.kubectl("delete", "node", "n2")
    ours = ["node.kubernetes.io/unschedulable", "gpumend.io/out-of-service", "gpumend.io/reserved"]
    change_node(cluster, "n1", {}, ["nvidia.com/gpu", *ours], unschedulable=True)
    helm("upgrade", "site", CHART, "--reuse-values", "--set", "controller.tolerateCordon=false")
    assert placed(cluster, pod_of(cluster, "statefulsets", "site")) == ""
    assert placed(cluster, pod) == "n1"


def test_where_pod_security_is_enforced_the_notes_give_the_command_that_admits_the_agent(cluster, helm):
    install(helm)
    cluster.kubectl("label", "namespace", "charted", "pod-security.kubernetes.io/enforce-")
    notes = helm("upgrade", "site", CHART, "--reuse-values")
    pod = pod_of(cluster, "daemonsets", "site-agent")

    def refusal():
        return cluster.request("POST", f"{PODS}?dryRun=All", pod)[1].get("message", "")

    until(lambda: 'violates PodSecurity "baseline' in refusal(), "the refusal")
    [command] = re.findall(r"kubectl (label .*)", notes)
    cluster.kubectl(*command.split())
    until(lambda: not refusal(), "the pod to be admitted")
    assert "kubectl label" not in helm("upgrade", "site", CHART, "--reuse-values")

    cluster.kubectl("delete", "-n", "charted", "quota", "site-agent")
    until(lambda: "insufficient quota to match these scopes" in refusal(), "the refusal that GKE gives")


def test_with_the_values_for_gke_the_agent_runs_on_its_gpu_nodes_from_a_folder_that_allows_it(cluster, helm):
    install(helm, "--values", CHART / "values-gke.yaml")
    for mode in ("approve", "earned"):  # the label that was dropped must stay dropped
        helm("upgrade", "site", CHART, "--reuse-values", "--set", f"config.policy.mode={mode}")
    admit_agents(cluster)
    pod = pod_of(cluster, "daemonsets", "site-agent")
    assert placed(cluster, pod) == ""
    change_node(cluster, "n3", {"cloud.google.com/gke-accelerator": "nvidia-h100-80gb"}, ["nvidia.com/gpu"])
    until(lambda: placed(cluster, pod) == "n3", "the scheduler to see the label")
    folder = "/home/kubernetes/bin/gpumend"
    assert {"name": "GPUMEND_PROGRAMS", "value": folder} in pod["spec"]["containers"][0]["env"]
    assert folder in [each["hostPath"]["path"] for each in pod["spec"]["volumes"] if "hostPath" in each]


def rendered(helm, *values):
    text = helm("template", "site", CHART, "--set", ",".join(["image=IMAGE", *values]))
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text) if each}


def test_the_charts_validation_job_is_the_shipped_one_with_its_image(helm):
    job = rendered(helm)["ConfigMap", "site"]["data"]["validation-job.yaml"]
    assert yaml.safe_load(job) == yaml.safe_load((DEPLOY / "validation-job.yaml").read_text())
    assert (
        rendered(helm, r"files.validation-job\.yaml=mine")["ConfigMap", "site"]["data"]["validation-job.yaml"] == "mine"
    )


def test_the_values_of_the_first_release_still_give_the_defaults(helm):
    """`helm upgrade --reuse-values` leaves out the defaults that were added since."""
    newer = ["agent.programFolder", "agent.affinity", "controller.affinity", "controller.tolerateCordon"]
    old, new = rendered(helm, *(f"{each}=null" for each in newer)), rendered(helm)
    for workload in (("StatefulSet", "site"), ("DaemonSet", "site-agent")):
        assert old[workload] == new[workload]
