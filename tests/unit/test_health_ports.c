/* The built-in checks of loopback ports, on simulated time, in namespaces that hold only the test's servers.
 */
#include "cluster_facts.h"
#include "probe_rig.h"
#include "probes/lib/sockets.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <unistd.h>

#define KUBELET "127.0.0.1:10248"
#define CILIUM "127.0.0.1:9879"
#define CALICO "127.0.0.1:9099"
#define AWS_NODE "127.0.0.1:50051"
#define SILENT 0
#define GRPC_SERVING 1
#define GRPC_NOT_SERVING 2

struct server {
    int fd;
    atomic_int status;
    atomic_bool loses_next; /* it keeps that connection open, and goes on to the others */
    atomic_int connections;
    pthread_t thread;
};

static void await_grpc_request(int fd) {
    static const char last_frame[] = "\0\0\5\0\1";
    AUTO_BUF struct buf request = {0};
    char chunk[1024];
    for (ssize_t got; !memmem(buf_text(&request), request.length, last_frame, sizeof last_frame - 1) &&
                      (got = read(fd, chunk, sizeof chunk)) > 0;)
        buf_append(&request, chunk, (size_t)got);
}

/* HTTP/2 frames: the settings, status 200, a message whose one field is `status`, and grpc-status 0. */
static void answer_grpc(int fd, int status) {
    AUTO_BUF struct buf frames = {0};
    static const char start[] = "\0\0\0\4\0\0\0\0\0"
                                "\0\0\1\1\4\0\0\0\1\x88"
                                "\0\0\7\0\0\0\0\0\1\0\0\0\0\2\10";
    static const char end[] = "\0\0\17\1\5\0\0\0\1\0\13grpc-status\0010";
    buf_append(&frames, start, sizeof start - 1);
    buf_printf(&frames, "%c", status);
    buf_append(&frames, end, sizeof end - 1);
    send(fd, frames.data, frames.length, MSG_NOSIGNAL);
    for (char rest[256]; read(fd, rest, sizeof rest) > 0;)
        continue;
}

static void *serve(void *context) {
    struct server *server = context;
    AUTO_CLOSE int lost = -1;
    for (int fd; (fd = accept(server->fd, NULL, NULL)) >= 0; close(fd)) {
        char request[1024];
        server->connections++;
        if (server->status == GRPC_SERVING || server->status == GRPC_NOT_SERVING) {
            await_grpc_request(fd);
            answer_grpc(fd, server->status);
            continue;
        }
        ssize_t got = read(fd, request, sizeof request);
        if (atomic_exchange(&server->loses_next, false)) {
            lost = dup(fd);
            continue;
        }
        while (server->status == SILENT)
            usleep(1000);
        AUTO_FREE char *reply = xasprintf("HTTP/1.0 %d X\r\n\r\nsyncloop failed\n", server->status);
        if (got > 0)
            send(fd, reply, strlen(reply), MSG_NOSIGNAL);
    }
    return NULL;
}

static void server_start(struct server *server, const char *address, int status) {
    struct peer peer;
    assert_int_equal(peer_parse(address, NULL, &peer), 0);
    server->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    server->status = status;
    setsockopt(server->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_int_equal(bind(server->fd, (struct sockaddr *)&peer.address, peer.length), 0);
    assert_int_equal(listen(server->fd, 8), 0);
    assert_int_equal(pthread_create(&server->thread, NULL, serve, server), 0);
}

static void server_stop(struct server *server) {
    server->status = 200;
    shutdown(server->fd, SHUT_RDWR);
    pthread_join(server->thread, NULL);
    close(server->fd);
}

static struct rig *isolate(void **state) {
    struct rig *rig = *state;
    if (unshare(CLONE_NEWNS | CLONE_NEWNET) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        skip();
    rig_shell(rig, "ip link set lo up; mount -t tmpfs none /run; mount -t tmpfs none /var; "
                   "mkdir -p /run/systemd/system /var/lib/rancher/k3s/agent/etc/cni/net.d");
    rig_go_live(rig);
    const struct probe *const *probe = probe_table;
    while (!streq((*probe)->name, "runtime"))
        probe++;
    rig_start(rig, *probe);
    return rig;
}

static void install_cni(struct rig *rig, const char *plugin) {
    AUTO_FREE char *config = xasprintf("{\"name\": \"pods\", \"type\": \"%s\"}", plugin);
    rig_write(rig, "/var/lib/rancher/k3s/agent/etc/cni/net.d/10-pods.conf", config);
}

/* An answer that is late on a busy machine shows in the next sample. */
static const struct reading *settle(struct rig *rig, const char *name, const char *instance) {
    for (int i = 0; i < 3; i++)
        rig_sample(rig, 1);
    return rig_find(rig, name, instance);
}

static void assert_not_watched(struct rig *rig, const char *name, const char *instance) {
    const struct reading *reading = settle(rig, name, instance);
    assert_true(reading && reading->how_to_watch);
}

static void assert_healthy(struct rig *rig, const char *name, const char *instance) {
    settle(rig, name, instance);
    assert_reading(rig, name, instance, 1);
}

static void assert_failing(struct rig *rig, const char *name, const char *instance, const char *why) {
    const struct reading *reading = settle(rig, name, instance);
    assert_reading(rig, name, instance, 0);
    assert_contains(reading->detail, why);
}

static void the_kubelet_fails_by_answer_or_silence_and_not_by_a_restart(void **state) {
    struct rig *rig = isolate(state);
    static struct server kubelet;
    assert_not_watched(rig, "kubelet.healthy", NULL);
    server_start(&kubelet, KUBELET, 200);
    assert_healthy(rig, "kubelet.healthy", NULL);
    kubelet.status = 500;
    assert_failing(rig, "kubelet.healthy", NULL, "status 500: syncloop failed");
    kubelet.status = SILENT;
    rig_sample(rig, 10);
    assert_failing(rig, "kubelet.healthy", NULL, "does not answer");
    kubelet.status = 200;
    assert_healthy(rig, "kubelet.healthy", NULL);
    server_stop(&kubelet);
    assert_not_watched(rig, "kubelet.healthy", NULL);
    server_start(&kubelet, KUBELET, SILENT);
    rig_sample(rig, 10);
    assert_not_watched(rig, "kubelet.healthy", NULL);
    server_stop(&kubelet);
}

static void one_lost_request_does_not_last_and_the_agents_own_trouble_is_unknown(void **state) {
    struct rig *rig = isolate(state);
    static struct server kubelet;
    server_start(&kubelet, KUBELET, 200);
    assert_healthy(rig, "kubelet.healthy", NULL);
    kubelet.loses_next = true;
    settle(rig, "kubelet.healthy", NULL);
    rig_sample(rig, 20);
    assert_healthy(rig, "kubelet.healthy", NULL);

    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    settle(rig, "kubelet.healthy", NULL);
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_reading(rig, "kubelet.healthy", NULL, NAN);
    server_stop(&kubelet);
}

static void the_grpc_port_is_asked_only_where_the_aws_plugin_is_in_use(void **state) {
    struct rig *rig = isolate(state);
    static struct server aws;
    server_start(&aws, AWS_NODE, GRPC_SERVING);
    assert_not_watched(rig, "cni.healthy", NULL);
    assert_int_equal(aws.connections, 0);
    install_cni(rig, "aws-cni");
    assert_healthy(rig, "cni.healthy", "aws-node");
    aws.status = GRPC_NOT_SERVING;
    assert_failing(rig, "cni.healthy", "aws-node", "is not SERVING");
    /* This ends any request that the server still waits on. */
    install_cni(rig, "bridge");
    rig_sample(rig, 1);
    server_stop(&aws);
}

static void another_program_on_a_cni_port_is_no_fault(void **state) {
    struct rig *rig = isolate(state);
    static struct server other;
    server_start(&other, CALICO, 503);
    assert_not_watched(rig, "cni.healthy", NULL);
    install_cni(rig, "calico");
    assert_failing(rig, "cni.healthy", "calico", "status 503");
    other.status = 404;
    assert_not_watched(rig, "cni.healthy", NULL);
    server_stop(&other);
}

static void a_cni_agent_that_is_gone_is_a_fault_only_while_its_plugin_is_configured(void **state) {
    struct rig *rig = isolate(state);
    static struct server cilium;
    server_start(&cilium, CILIUM, 200);
    assert_healthy(rig, "cni.healthy", "cilium");
    server_stop(&cilium);
    assert_not_watched(rig, "cni.healthy", NULL);
    install_cni(rig, "cilium-cni");
    assert_not_watched(rig, "cni.healthy", NULL);
    server_start(&cilium, CILIUM, 200);
    assert_healthy(rig, "cni.healthy", "cilium");
    server_stop(&cilium);
    assert_failing(rig, "cni.healthy", "cilium", "refuses connections");
    install_cni(rig, "bridge");
    assert_not_watched(rig, "cni.healthy", "bridge");
    assert_null(rig_find(rig, "cni.healthy", "cilium"));
}

static void a_cni_agent_that_has_moved_its_port_is_no_fault(void **state) {
    struct rig *rig = isolate(state);
    static struct server cilium;
    install_cni(rig, "cilium-cni");
    rig_shell(rig, "mkdir /run/cilium");
    server_start(&cilium, CILIUM, 200);
    assert_healthy(rig, "cni.healthy", "cilium");
    server_stop(&cilium);
    assert_failing(rig, "cni.healthy", "cilium", "refuses connections");

    const struct sockaddr_un address = {AF_UNIX, "/run/cilium/cilium.sock"};
    AUTO_CLOSE int api = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(api, (const struct sockaddr *)&address, sizeof address), 0);
    assert_failing(rig, "cni.healthy", "cilium", "refuses connections");
    assert_int_equal(listen(api, 64), 0);
    assert_not_watched(rig, "cni.healthy", NULL);
}

static void a_healthy_policy_agent_does_not_stand_in_for_the_networks_own(void **state) {
    struct rig *rig = isolate(state);
    static struct server calico;
    install_cni(rig, "aws-cni");
    server_start(&calico, CALICO, 200);
    assert_healthy(rig, "cni.healthy", "calico");
    assert_not_watched(rig, "cni.healthy", "aws-node");
    assert_null(rig_find(rig, "cni.healthy", "cilium"));
    server_stop(&calico);
}

static void a_cni_agent_is_not_blamed_during_or_soon_after_an_api_outage(void **state) {
    struct rig *rig = isolate(state);
    struct cluster_facts *cluster = rig->env.cluster = cluster_facts_new();
    static struct server cilium;
    server_start(&cilium, CILIUM, 200);
    assert_healthy(rig, "cni.healthy", "cilium");
    cilium.status = 500;
    cluster_facts_put(cluster, false, NULL, rig->now_usec - USEC_PER_SEC);
    cluster_facts_put(cluster, true, NULL, rig->now_usec);
    assert_failing(rig, "cni.healthy", "cilium", "status 500");
    cluster_facts_put(cluster, false, NULL, rig->now_usec);
    rig_sample(rig, 3600);
    assert_reading(rig, "cni.healthy", "cilium", NAN);
    cluster_facts_put(cluster, true, NULL, rig->now_usec);
    rig_sample(rig, 290);
    assert_reading(rig, "cni.healthy", "cilium", NAN);
    rig_sample(rig, 10);
    assert_failing(rig, "cni.healthy", "cilium", "status 500");
    server_stop(&cilium);
    cluster_facts_free(cluster);
}

static void a_cni_port_that_stays_closed_is_asked_once_a_minute(void **state) {
    struct rig *rig = isolate(state);
    for (int i = 0; i < 5; i++)
        rig_sample(rig, 10);
    struct server cilium = {0};
    server_start(&cilium, CILIUM, 200);
    int samples = 0;
    for (; samples < 10 && !rig_find(rig, "cni.healthy", "cilium"); samples++)
        rig_sample(rig, 10);
    server_stop(&cilium);
    assert_int_equal(samples, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_kubelet_fails_by_answer_or_silence_and_not_by_a_restart),
        RIG_TEST(one_lost_request_does_not_last_and_the_agents_own_trouble_is_unknown),
        RIG_TEST(the_grpc_port_is_asked_only_where_the_aws_plugin_is_in_use),
        RIG_TEST(another_program_on_a_cni_port_is_no_fault),
        RIG_TEST(a_cni_agent_that_is_gone_is_a_fault_only_while_its_plugin_is_configured),
        RIG_TEST(a_cni_agent_that_has_moved_its_port_is_no_fault),
        RIG_TEST(a_healthy_policy_agent_does_not_stand_in_for_the_networks_own),
        RIG_TEST(a_cni_agent_is_not_blamed_during_or_soon_after_an_api_outage),
        RIG_TEST(a_cni_port_that_stays_closed_is_asked_once_a_minute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
