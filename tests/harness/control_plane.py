"""A real etcd, API server, controller manager and scheduler on loopback."""
import functools
import http.client
import json
import secrets
import subprocess
from pathlib import Path
from typing import Any, Optional

import yaml

from . import programs
from .api import Api, ApiError, Json
from .pki import Authority
from .process import Arg, free_port, run, spawn, stop
from .wait import wait_for

PARTS = ("etcd", "apiserver", "controller-manager", "scheduler")
WRITE_VERBS = ("create", "update", "patch", "delete", "deletecollection")

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "users": ["harness", "system:apiserver", "system:control-plane"]},
              {"level": "None", "userGroups": ["system:nodes"]},
              {"level": "Metadata"}],
}


@functools.cache
def _minor_version() -> int:
    return int(run(programs.kubernetes("kube-apiserver"), "--version").stdout.split(".")[1])


def _device_taint_flags(part: str) -> list[str]:
    """In these versions dynamic resource allocation is on, and its taints are alpha."""
    if _minor_version() not in (34, 35):
        return []
    api = ["--runtime-config=resource.k8s.io/v1alpha3=true"] if part == "apiserver" else []
    return ["--feature-gates=DRADeviceTaints=true", *api]


class ControlPlane:
    """`api` is the tests' own all-powerful client, whose requests stay out of the audit log."""

    def __init__(self, folder: Path, port: int = 0):
        self.folder = folder
        self.authority = Authority(folder / "pki")
        self.ca = self.authority.certificate
        self.port = port or free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self._etcd_url, self._peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._serving = self.authority.issue("apiserver", alt_names="IP:127.0.0.1,DNS:localhost")
        self._own = self.authority.issue("harness", "system:masters")
        self._parts_kubeconfig = self.kubeconfig("system:control-plane")
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self.api = Api(self.port, self.ca, self._own)
        self.admin_kubeconfig = self.kubeconfig("admin")
        run("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out", folder / "accounts.key")
        (folder / "audit.yaml").write_text(yaml.safe_dump(_AUDIT_POLICY))

    def _command(self, part: str) -> list[Arg]:
        if part == "etcd":
            # Progress is reported as kubeadm has it. Without that, a quiet cluster sends no bookmarks.
            return [programs.etcd(), "--data-dir=etcd", f"--listen-peer-urls={self._peer_url}",
                    "--experimental-watch-progress-notify-interval=5s",
                    f"--listen-client-urls={self._etcd_url}", f"--advertise-client-urls={self._etcd_url}"]
        client = [f"--kubeconfig={self._parts_kubeconfig}", "--leader-elect=false", "--secure-port=0",
                  "--kube-api-qps=500", "--kube-api-burst=1000"]
        flags = {
            "apiserver": [
                f"--etcd-servers={self._etcd_url}", f"--secure-port={self.port}", "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                # This puts the "kubernetes" Service at 127.0.0.1:443.
                "--service-cluster-ip-range=127.0.0.0/24", f"--client-ca-file={self.ca}",
                f"--tls-cert-file={self._serving}", f"--tls-private-key-file={self._serving}",
                "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
                "--service-account-issuer=https://kubernetes.default.svc", "--authorization-mode=Node,RBAC",
                "--enable-admission-plugins=NodeRestriction", "--allow-privileged",
                f"--kubelet-client-certificate={self._own}", f"--kubelet-client-key={self._own}",
                "--kubelet-preferred-address-types=InternalIP", "--audit-policy-file=audit.yaml",
                "--audit-log-path=audit.log", "--audit-log-maxsize=10000"],
            # Most test nodes have no kubelet, and must not be declared dead for want of heartbeats.
            "controller-manager": [
                *client, f"--root-ca-file={self.ca}", "--service-account-private-key-file=accounts.key",
                "--node-monitor-grace-period=24h", "--node-startup-grace-period=24h"],
            "scheduler": client,
        }
        return [programs.kubernetes(f"kube-{part}"), *flags[part], *_device_taint_flags(part)]

    def start(self, *parts: str) -> None:
        """Starts those of PARTS that are named, or all, unless they are running."""
        for part in parts or PARTS:
            if part in self._running:
                continue
            self._running[part] = spawn(self._command(part), self.folder / f"{part}.log", cwd=self.folder)
            if part == "apiserver":
                wait_for(self._is_ready, f"the API server; see {self.folder}/apiserver.log", 180, 0.2)

    def stop(self, *parts: str) -> None:
        """Kills those of PARTS that are named, or all."""
        for part in parts or PARTS[::-1]:
            if part in self._running:
                stop(self._running.pop(part))

    def pid(self, part: str) -> int:
        return self._running[part].pid

    def _is_ready(self) -> bool:
        for part, process in self._running.items():
            if process.poll() is not None:
                log = (self.folder / f"{part}.log").read_text(errors="replace")
                raise RuntimeError(f"{part} exited with {process.returncode}:\n{log[-2000:]}")
        try:
            return bool(self.api.get("/readyz"))
        except (OSError, ApiError, http.client.HTTPException):
            return False

    def kubeconfig(self, user: str = "admin", group: str = "system:masters", token: str = "",
                   server: str = "") -> Path:
        """Writes a new kubeconfig: with `token`, or else with a certificate for `user` in `group`."""
        credential = {"token": token}
        if not token:
            both = self.authority.issue(user, group)
            credential = {"client-certificate": str(both.with_suffix(".crt")),
                          "client-key": str(both.with_suffix(".key"))}
        path = self.folder / f"{secrets.token_hex(6)}.kubeconfig"
        path.touch(0o600)
        path.write_text(yaml.safe_dump({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test",
                          "cluster": {"server": server or self.url, "certificate-authority": str(self.ca)}}],
            "users": [{"name": "test", "user": credential}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }))
        return path

    def client(self, token: str) -> Api:
        return Api(self.port, self.ca, token=token)

    def kubectl(self, *args: Arg, **options: Any) -> str:
        return run(programs.kubernetes("kubectl"), "--kubeconfig", self.admin_kubeconfig,
                   "--cache-dir", self.folder / "kubectl-cache", *args, **options).stdout

    def requests(self, user: Optional[str] = None) -> list[Json]:
        """One audit record per request so far, open watches included.

        The useful fields are verb, requestURI, objectRef, user, responseStatus and requestReceivedTimestamp.
        """
        lines = (self.folder / "audit.log").read_text().split("\n")[:-1]
        records = {record["auditID"]: record for record in map(json.loads, lines)}
        return [record for record in records.values() if user in (None, record["user"].get("username"))]

    def writes(self, user: Optional[str] = None) -> list[Json]:
        return [record for record in self.requests(user) if record["verb"] in WRITE_VERBS]
