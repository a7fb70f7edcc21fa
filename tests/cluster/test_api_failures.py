"""The node converges whatever the way to the API server does. The cases mostly wait, so all run at once."""
import contextlib
import itertools
import json
import math
import re
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

import harness
from harness import Agent, FakeHost
from harness.cluster import taints_of, unique_name
from harness.pki import Authority
from harness.process import write_atomically
from harness.proxy import Exchange, FaultProxy

TAINT = "example.com/low:NoSchedule"
FOREIGN = "dedicated=theirs:NoSchedule"
CONFIG = {"defaultRules": False, "interval": "200ms",
          "rules": [{"name": "low", "when": "memory.available < 10%", "clearFor": "0s", "taint": TAINT}]}
CASES = {}


def wait_for(probe, what):
    """Seldom, since every case and its proxy share this interpreter."""
    return harness.wait_for(probe, what, 180, 0.5)


def case(function):
    CASES[function.__name__] = function
    return function


class Rig:
    """An agent with a node, a proxy and a namespace for Leases of its own."""

    def __init__(self, cluster, folder, stack):
        self.cluster, self.folder = cluster, folder
        self.node = cluster.add_node(taints=(FOREIGN,))
        self.history = stack.enter_context(self.node.watch())
        self.host = stack.enter_context(FakeHost())
        self.proxy = stack.enter_context(FaultProxy(cluster))
        self.namespace = unique_name("slots")
        cluster.api.create("/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        shutil.copy(cluster.ca, folder / "ca.crt")
        write_atomically(folder / "token", "first")
        self.rotate_certificate("first")
        self.write_kubeconfig("ca.crt")
        self.agent = Agent(folder, self.node.name, folder / "kubeconfig", self.host, CONFIG,
                           ["--namespace", self.namespace]).start()
        stack.callback(self.agent.kill)
        self.wait_until_ready()
        wait_for(lambda: "example.com/low" in self.node.conditions(), "the first condition")

    def write_kubeconfig(self, ca):
        write_atomically(self.folder / "kubeconfig", yaml.safe_dump({
            "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": self.proxy.url, "certificate-authority": ca}}],
            "users": [{"name": "a", "user": {"tokenFile": "token", "client-certificate": "client.pem",
                                             "client-key": "client.pem"}}]}))

    def rotate_certificate(self, name):
        write_atomically(self.folder / "client.pem", self.cluster.authority.issue(name).read_bytes())

    def change_authority(self):
        authority = Authority(self.folder / "other")
        self.proxy.present(authority.issue("proxy", alt_names="IP:127.0.0.1"))
        self.proxy.hang_up()
        return authority.certificate.read_bytes()

    def set_sick(self, sick):
        self.host.set_memory_available(1 if sick else 75)

    def leases(self):
        return self.cluster.api.items(f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases")

    def converge(self, sick):
        self.set_sick(sick)
        wanted = {FOREIGN, TAINT} if sick else {FOREIGN}
        wait_for(lambda: self.node.taints() == wanted, f"the taints {wanted}")
        wait_for(lambda: len(self.leases()) == sick, f"{sick:d} Leases")

    def cycle(self):
        self.converge(True)
        self.converge(False)

    def changes(self):
        sets = (taints_of(node) - {FOREIGN} for node in self.history.objects())
        return [taints for taints, _ in itertools.groupby(sets)][1:]

    def events(self):
        return [event for event in self.node.events()
                if event["reason"] in ("TaintAdded", "TaintRemoved", "WaitingForBudget")]

    def wait_until_ready(self):
        wait_for(lambda: self.agent.http_get("/readyz")[0] == 200, "the agent to be ready")

    def wait_for_log(self, text):
        wait_for(lambda: text in self.agent.log(), text)

    def settle(self):
        wait_for(self.proxy.is_quiet, "the requests to stop")

    def new_watches(self):
        return len(self.proxy.seen("WATCH")) - self.first_watches

    def new_log(self):
        return self.agent.log()[self.first_log_length:]

    def check_the_end(self, foreign_changes):
        wait_for(lambda: len(self.events()) >= len(self.changes()) - foreign_changes, "the Events")
        self.settle()
        assert len(self.events()) == len(self.changes()) - foreign_changes
        assert all(FOREIGN in taints_of(node) for node in self.history.objects())
        assert self.node.conditions()["example.com/low"]["reason"] == "TaintdHealthy"
        assert len(self.proxy.requests) < 120 and self.proxy.connection_count < 80
        assert self.agent.stop() == 0


@case
def an_outage_ends_with_the_present_verdict(rig):
    rig.proxy.is_down = True
    rig.proxy.hang_up()
    wait_for(lambda: rig.agent.http_get("/readyz")[0] == 503, "the agent to say that it is not ready")
    rig.set_sick(True)
    time.sleep(8)
    assert rig.agent.http_get("/healthz")[0] == 200
    rig.set_sick(False)
    time.sleep(3)
    rig.proxy.is_down = False
    rig.wait_until_ready()
    time.sleep(12)
    assert not rig.changes(), "no queued verdict is written"
    assert rig.new_log().count("cannot watch") <= 4
    rig.cycle()


@case
def a_fault_that_began_in_an_outage_is_tainted_after_it(rig):
    rig.proxy.is_down = True
    rig.proxy.hang_up()
    rig.set_sick(True)
    time.sleep(5)
    rig.proxy.is_down = False
    rig.cycle()


@case
def a_node_deleted_in_an_outage_is_missed(rig):
    rig.proxy.is_down = True
    rig.proxy.hang_up()
    rig.node.delete()
    rig.proxy.is_down = False
    wait_for(lambda: "not registered" in rig.agent.http_get("/readyz")[1], "the agent to notice")
    rig.node.register(taints=(FOREIGN,))
    rig.node.wait_until_schedulable()
    rig.history.events.clear()
    rig.node.label("history", "starts-here")
    rig.cycle()


@case
def writes_leave_a_silent_connection(rig):
    rig.proxy.go_silent()
    rig.cycle()


@case
def a_silent_watch_is_replaced_though_there_is_nothing_to_write(rig):
    rig.converge(True)
    rig.settle()
    rig.proxy.go_silent()
    rig.node.label("unseen", "yes")
    wait_for(lambda: rig.new_watches() >= 1, "a new watch")
    rig.converge(False)


@case
def a_quiet_watch_is_kept(rig):
    time.sleep(85)
    assert rig.new_watches() == 0, "the watch goes on"
    assert "cannot watch" not in rig.new_log()


@case
def a_watch_that_gets_no_answer_is_tried_again(rig):
    rig.proxy.on("WATCH", "", lambda exchange: None)
    rig.proxy.hang_up()
    wait_for(lambda: rig.new_watches() >= 2, "two more watches")
    rig.cycle()


@case
def a_storm_of_conflicts_passes(rig):
    def lose_the_race(exchange):
        rig.node.label("rival", unique_name("write"))
        exchange.relay()

    rig.proxy.on("PATCH", f"{rig.node.name}?", lose_the_race, 15)
    rig.cycle()
    assert [request.status for request in rig.proxy.seen("PATCH")].count(409) >= 15


@case
def a_watch_that_is_gone_starts_afresh(rig):
    rig.proxy.on("WATCH", "", lambda exchange: exchange.answer(410), 2)
    status = {"kind": "Status", "code": 410, "message": "too old resource version"}
    rig.proxy.send_to_watches(json.dumps({"type": "ERROR", "object": status}).encode() + b"\n")
    wait_for(lambda: rig.new_watches() >= 3, "three more watches")
    rig.converge(True)
    rig.settle()
    rig.node.change_taints(remove=(TAINT,))
    rig.cycle()
    return 1


@case
def retry_after_is_honoured_for_every_kind_of_request(rig):
    kinds = [("WATCH", ""), ("POST", "/leases"), ("PATCH", f"{rig.node.name}?"), ("PATCH", "/status"),
             ("POST", "/events"), ("DELETE", "/leases")]
    for kind in kinds:
        rig.proxy.on(*kind, lambda exchange: exchange.answer(429, Retry_After="4"))
    rig.proxy.hang_up()
    wait_for(lambda: rig.new_watches() >= 2, "two more watches")
    rig.converge(True)
    wait_for(lambda: rig.node.condition("example.com/low")["status"] == "True", "the condition")
    rig.converge(False)
    wait_for(lambda: len(rig.events()) > 0, "an Event")
    for kind in kinds:
        requests = rig.proxy.seen(*kind)
        refused = [request.status for request in requests].index(429)
        assert requests[refused + 1].at - requests[refused].at >= 4, kind


@case
def server_errors_and_nonsense_pass(rig):
    for method in ("WATCH", "GET", "PATCH", "POST", "DELETE"):
        rig.proxy.on(method, "", lambda exchange: exchange.answer(500))
        rig.proxy.on(method, "", lambda exchange: exchange.answer(502, b"<html>\x1b[2J\xff</html>"))
        rig.proxy.on(method, "", lambda exchange: exchange.answer(200, b"<html>a portal</html>"))
    rig.proxy.hang_up()
    rig.cycle()
    assert not rig.proxy.has_faults_left() and "\x1b" not in rig.agent.log()


def lose_one_reply(rig, method, path_part):
    """The write goes on a kept connection, where libcurl is apt to repeat it."""
    rig.proxy.on(method, path_part, Exchange.lose_reply)
    rig.cycle()
    wait_for(lambda: any(-300 < request.status < 0 for request in rig.proxy.requests), "a write to succeed")


@case
def a_lost_reply_to_the_node_patch_changes_nothing_twice(rig):
    lose_one_reply(rig, "PATCH", f"{rig.node.name}?")
    assert rig.changes().count({TAINT}) == 1


@case
def a_lost_reply_to_the_lease_create_leaks_no_slot(rig):
    lose_one_reply(rig, "POST", "/leases")
    assert 409 not in [request.status for request in rig.proxy.seen("POST", "/leases")]


@case
def a_lost_reply_to_the_lease_delete_is_harmless(rig):
    lose_one_reply(rig, "DELETE", "/leases")


@case
def a_lost_reply_to_an_event_does_not_double_it(rig):
    lose_one_reply(rig, "POST", "/events")


@case
def watch_events_may_be_split_anywhere(rig):
    rig.proxy.reframe = lambda line: [line[start:start + 7] for start in range(0, len(line), 7)]
    rig.converge(True)
    rig.settle()
    rig.node.change_taints(remove=(TAINT,))
    rig.cycle()
    assert "an event is" not in rig.agent.log()
    return 1


@case
def a_large_node_is_read_and_an_endless_event_is_not(rig):
    rig.node.annotate("example.com/ballast", "\x01" * 250_000)
    rig.converge(True)
    assert "an event is" not in rig.agent.log()
    rig.settle()
    rig.proxy.send_to_watches(b'{"type":"MODIFIED","object":"' + b"x" * (9 << 20))
    rig.wait_for_log("larger than the limit of 8 MiB")
    rig.converge(False)


@case
def a_rotated_token_and_certificate_are_used_at_once(rig):
    write_atomically(rig.folder / "token", "second\n")
    rig.rotate_certificate("second")
    before = len(rig.proxy.requests)
    rig.cycle()
    used = [(request.headers["Authorization"], request.client_name) for request in rig.proxy.requests]
    assert (set(used[:before]), set(used[before:])) == ({("Bearer first", "first")},
                                                        {("Bearer second", "second")})


@case
def a_rejected_token_is_reported_once_and_its_successor_found(rig):
    def authenticate(exchange):
        return exchange.relay() if exchange.headers["Authorization"] == "Bearer new" else exchange.answer(401)

    rig.proxy.on("", "", authenticate, math.inf)
    rig.proxy.hang_up()
    wait_for(lambda: [request.status for request in rig.proxy.requests].count(401) >= 4, "several tries")
    assert sum("cannot watch" in line and "401" in line for line in rig.agent.log().splitlines()) == 1
    write_atomically(rig.folder / "token", "new")
    rig.cycle()


@case
def a_wrong_authority_gets_no_request_until_the_ca_rotates(rig):
    before = len(rig.proxy.requests)
    ca = rig.change_authority()
    rig.set_sick(True)
    rig.wait_for_log("certificate")
    time.sleep(3)
    assert len(rig.proxy.requests) == before, "nothing is sent"
    write_atomically(rig.folder / "ca.crt", ca)
    rig.cycle()


@case
def a_ca_file_that_comes_after_its_kubeconfig_is_found(rig):
    rig.write_kubeconfig("late.crt")
    ca = rig.change_authority()
    rig.wait_for_log("keeping the old credentials")
    write_atomically(rig.folder / "late.crt", ca)
    rig.cycle()


@case
def a_watch_that_runs_to_its_end_is_renewed_on_a_kept_connection(rig):
    earlier, was_kept = [], []

    def shorten(exchange):
        exchange.path = re.sub(r"timeoutSeconds=\d+", "timeoutSeconds=15", exchange.path)
        earlier.extend(rig.proxy.exchanges)
        exchange.relay()

    def note(exchange):
        was_kept.append(exchange in earlier)
        exchange.relay()

    rig.proxy.on("WATCH", "/nodes", shorten)
    rig.proxy.on("WATCH", "/nodes", note)
    rig.proxy.hang_up()
    assert wait_for(lambda: was_kept, "the next watch") == [True]
    rig.cycle()


@case
def a_token_dies_with_a_node_that_is_being_deleted_and_the_taint_stays(rig):
    cluster, account, node = rig.cluster, unique_name("host"), rig.cluster.add_node()
    cluster.kubectl("create", "serviceaccount", account, "--namespace", harness.NAMESPACE)
    cluster.kubectl("create", "clusterrolebinding", account, "--clusterrole=cluster-admin",
                    f"--serviceaccount={harness.NAMESPACE}:{account}")
    token = cluster.token(account, node.get())

    def is_dead():
        try:
            cluster.client(token).get(node.path)
        except harness.ApiError as error:
            return error.status == 401

    with FakeHost() as host, contextlib.ExitStack() as stack:
        host.set_memory_available(1)
        agent = Agent(rig.folder / account, node.name, cluster.kubeconfig(token=token), host, CONFIG,
                      ["--namespace", "default"]).start()
        stack.callback(agent.kill)
        wait_for(lambda: TAINT in node.taints(), "the taint")
        cluster.api.patch(node.path, {"metadata": {"finalizers": ["example.com/drain"]}})
        stack.callback(cluster.api.patch, node.path, {"metadata": {"finalizers": None}})
        cluster.api.delete(node.path)
        wait_for(is_dead, "the token to die")
        host.set_memory_available(75)
        wait_for(lambda: "401" in agent.log(), "the refusal")
        assert TAINT in node.taints() and agent.is_running()


def run_case(function, cluster, folder, starting):
    """A case returns how many of the changes to the taint were its own doing."""
    with contextlib.ExitStack() as stack:
        with starting:
            rig = Rig(cluster, folder, stack)
        try:
            rig.settle()
            rig.first_watches, rig.first_log_length = len(rig.proxy.seen("WATCH")), len(rig.agent.log())
            rig.check_the_end(function(rig) or 0)
        except AssertionError as error:
            requests = "\n".join(f"{r.at:.2f} {r.method} {r.path} {r.status}" for r in rig.proxy.requests)
            raise AssertionError(f"{rig.changes()}\n{requests}\n{rig.agent.log()[-8000:]}") from error


@pytest.fixture(scope="module")
def outcomes(request, control_plane, tmp_path_factory):
    names = [item.callspec.params["name"] for item in request.session.items if item.module is request.module]
    # Starting all at once could make a small machine time out for real.
    starting = threading.Semaphore(4)
    with ThreadPoolExecutor(len(names)) as pool:
        yield {name: pool.submit(run_case, CASES[name], control_plane, tmp_path_factory.mktemp("case"),
                                 starting) for name in names}
    control_plane.reset()


@pytest.mark.parametrize("name", CASES)
def test_the_node_converges(outcomes, name):
    outcomes[name].result()
