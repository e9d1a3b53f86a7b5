"""A real Kubernetes control plane, with the RBAC rules that gpumend ships."""

import http.client
import json
import os
import ssl
import subprocess
from pathlib import Path
from typing import Any

from sandbox.daemon import Daemon, free_port, until
from sandbox.fleet import PROJECT

TOOLS = PROJECT / "build/kubernetes/bin"
DEPLOY = PROJECT / "deploy/kubernetes"
SAFE_TO_EVICT = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}

# As strict as hosted clusters are: Pod Security at "baseline", and, as on GKE, no critical pods without a quota.
ADMISSION = """
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: baseline}
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
"""


class Kubernetes:
    # For Nodes that are only records: they send no heartbeats, and no pod of theirs looks for the API server.
    server_flags = (
        "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none "
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"
    )
    controllers = "disruption,replicaset,job,garbagecollector,resourcequota"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = folder / "certs/apiserver.crt"
        self.admin = folder / "admin.kubeconfig"
        self.account = folder / "account"  # as a pod of gpumend's would have it
        self.daemons: list[Daemon] = []

    def _start(self, program: str, flags: str) -> None:
        self.daemons.append(Daemon([TOOLS / program, *flags.split()], self.folder / f"{program}.out"))
        self.daemons[-1].start()

    def __enter__(self) -> "Kubernetes":
        folder = self.folder
        self.account.mkdir(parents=True)
        subprocess.run(["openssl", "genrsa", "-out", folder / "sa.key", "2048"], check=True, capture_output=True)
        (folder / "tokens.csv").write_text("admin-token,admin,1,system:masters\n")
        (folder / "admission.yaml").write_text(ADMISSION)
        store = f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            f"--data-dir={folder}/etcd --unsafe-no-fsync --listen-peer-urls=http://127.0.0.1:{free_port()} "
            f"--listen-client-urls={store} --advertise-client-urls={store}",
        )
        self._start(
            "kube-apiserver",
            f"--etcd-servers={store} --cert-dir={folder}/certs --bind-address=127.0.0.1 --secure-port={self.port} "
            f"--service-cluster-ip-range=10.96.0.0/24 {self.server_flags} "
            f"--token-auth-file={folder}/tokens.csv --authorization-mode=RBAC --allow-privileged "
            f"--admission-control-config-file={folder}/admission.yaml --service-account-issuer=https://localhost "
            f"--service-account-key-file={folder}/sa.key --service-account-signing-key-file={folder}/sa.key",
        )
        until(self._ready, "the API server", 180)
        self.write_kubeconfig(self.admin, {"token": "admin-token"})
        common = f"--kubeconfig={self.admin} --secure-port=0 --leader-elect=false"
        self._start(
            "kube-controller-manager", f"{common} --controllers={self.controllers} --root-ca-file={self.authority}"
        )
        self._start("kube-scheduler", common)
        self.prepare()
        return self

    def prepare(self) -> None:
        """What an operator does for a controller outside the cluster."""
        self.kubectl("apply", "-f", str(DEPLOY / "rbac.yaml"))
        (self.account / "ca.crt").write_text(self.authority.read_text())
        (self.account / "namespace").write_text("gpumend")
        self.rotate_token()

    def __exit__(self, *_: object) -> None:
        for daemon in reversed(self.daemons):
            daemon.kill()

    def _ready(self) -> bool:
        try:
            return self.request("GET", "/api/v1/namespaces/default")[0] == 200
        except OSError:
            return False

    def restart_api_server(self) -> None:
        self.daemons[1].kill()
        self.daemons[1].start()
        until(self._ready, "the API server", 180)

    def rotate_token(self) -> None:
        """The old one stops working."""
        self.kubectl("delete", "secret", "-n", "gpumend", "anchor", "--ignore-not-found")
        self.kubectl("create", "secret", "generic", "-n", "gpumend", "anchor")
        bound = ["--bound-object-kind=Secret", "--bound-object-name=anchor"]
        (self.account / "token.new").write_text(self.kubectl("create", "token", "-n", "gpumend", "gpumend", *bound))
        (self.account / "token.new").replace(self.account / "token")

    def write_kubeconfig(self, path: Path, user: dict[str, Any], server: str = "") -> Path:
        cluster = {"server": server or self.url, "certificate-authority": str(self.authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        path.write_text(json.dumps(config))
        return path

    def scheduler(self, **more: Any) -> dict[str, Any]:
        """gpumend's settings."""
        kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig", {"tokenFile": str(self.account / "token")})
        return {"kind": "kubernetes", "kubeconfig": str(kubeconfig), **more}

    def kubectl(self, *words: str) -> str:
        env = {**os.environ, "KUBECONFIG": str(self.admin), "HOME": str(self.folder)}
        done = subprocess.run([TOOLS / "kubectl", *words], env=env, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout

    def request(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        context = ssl.create_default_context(cafile=self.authority)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=30, context=context)
        kind = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        try:
            headers = {"Authorization": "Bearer admin-token", "Content-Type": kind}
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
        finally:
            connection.close()

    def must(self, method: str, path: str, body: Any = None) -> Any:
        status, answer = self.request(method, path, body)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {answer}")
        return answer

    def add_node(self, name: str, labels: dict[str, str] | None = None, kubelet_port: int = 1) -> None:
        status = {
            "capacity": {"cpu": "64", "memory": "512Gi", "pods": "110", "nvidia.com/gpu": "8"},
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
        }
        self.must("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels or {}}, "status": status})

    def node(self, name: str) -> Any:
        return self.must("GET", f"/api/v1/nodes/{name}")

    def set_condition(self, name: str, **condition: str) -> None:
        self.must("PATCH", f"/api/v1/nodes/{name}/status", {"status": {"conditions": [condition]}})

    def add_pod(self, name: str, node: str, gpus: int = 8, **metadata: Any) -> None:
        """It has no controller, so it is marked as one that a drain may destroy unasked."""
        metadata["annotations"] = {**SAFE_TO_EVICT, **metadata.get("annotations", {})}
        limits = {"nvidia.com/gpu": str(gpus)} if gpus else {}
        spec = {"nodeName": node, "containers": [{"name": "c", "image": "none", "resources": {"limits": limits}}]}
        self.must("POST", "/api/v1/namespaces/default/pods", {"metadata": {"name": name, **metadata}, "spec": spec})

    def pods(self) -> dict[str, Any]:
        return {each["metadata"]["name"]: each for each in self.must("GET", "/api/v1/pods")["items"]}

    def clear(self) -> None:
        for space in ("default", "gpumend"):
            for group, kind in (
                ("apis/batch/v1", "jobs"),
                ("apis/apps/v1", "replicasets"),
                ("apis/apps/v1", "daemonsets"),
                ("apis/apps/v1", "statefulsets"),
            ):
                self.must("DELETE", f"/{group}/namespaces/{space}/{kind}?propagationPolicy=Background")
            self.must("DELETE", f"/apis/policy/v1/namespaces/{space}/poddisruptionbudgets")
            self.must("DELETE", f"/api/v1/namespaces/{space}/pods?gracePeriodSeconds=0")
            self.must("DELETE", f"/api/v1/namespaces/{space}/events")
        self.must("DELETE", "/api/v1/nodes")
