/* The services that start a pod: the kubelet, the container runtime, systemd and the CNI plugin. They share
 * one thread. */
#include "cluster_facts.h"
#include "probes/lib/host_folders.h"
#include "probes/lib/sockets.h"
#include "probes/probes.h"
#include "probes/services/endpoint.h"
#include "probes/services/pod_addresses.h"

#include <stdlib.h>
#include <string.h>

/* The sampler takes a longer sample for a stuck one. */
#define SAMPLE_MAX_USEC (3500 * USEC_PER_MSEC)
/* An agent that died in an outage of the API server waits this long at most for the kubelet to restart it. */
#define CRASH_LOOP_BACKOFF_USEC (5 * USEC_PER_MIN)
/* A port that has refused this often in a row, and whose plugin is not known to be in use, is then asked only
 * once in as many samples. */
#define UNLIKELY_PORT_SAMPLES 6
#define HOW_TO_WATCH_PORT "if it has another address, add an http check"
#define HOW_TO_WATCH_LIVE "run this on the node itself"

enum {
    KUBELET_HEALTHY,
    RUNTIME_RESPONDING,
    SYSTEMD_RESPONDING,
    CNI_HEALTHY,
    CNI_ADDRESSES_FREE,
};

static const struct signal_def signals[] = {
    [KUBELET_HEALTHY] = {"kubelet.healthy", UNIT_FLAG, 0, "The kubelet's healthz port gives a good answer."},
    [RUNTIME_RESPONDING] = {"runtime.responding", UNIT_FLAG, SIGNAL_INSTANCES,
                            "The container runtime answers on its socket."},
    [SYSTEMD_RESPONDING] = {"systemd.responding", UNIT_FLAG, SIGNAL_INSTANCES,
                            "systemd answers on its own socket, or through the system bus."},
    [CNI_HEALTHY] = {"cni.healthy", UNIT_FLAG, SIGNAL_INSTANCES,
                     "The CNI agent's health port gives a good answer."},
    [CNI_ADDRESSES_FREE] = {"cni.addressesFree", UNIT_COUNT, SIGNAL_INSTANCES | SIGNAL_SHARE,
                            "Pod addresses that host-local has not reserved."},
};

static const struct endpoint_def kubelet_def = {"kubelet", PROTOCOL_HTTP, "http://127.0.0.1:10248/healthz"};

/* The first that listens is the kubelet's. Docker has a containerd too, so that comes last. Docker's own
 * socket is left alone, since a connection would start Docker. */
static const struct endpoint_def runtime_defs[] = {
    {"containerd", PROTOCOL_CRI, "/run/k3s/containerd/containerd.sock"},
    {"containerd", PROTOCOL_CRI, "/run/k0s/containerd.sock"},
    {"containerd", PROTOCOL_CRI, "/var/snap/microk8s/common/run/containerd.sock"},
    {"cri-o", PROTOCOL_CRI, "/run/crio/crio.sock"},
    {"containerd", PROTOCOL_CRI, "/run/containerd/containerd.sock"},
};

static const struct endpoint_def systemd_defs[] = {
    {"systemd", PROTOCOL_SYSTEMD, SYSTEMD_PRIVATE_SOCKET},
    {"dbus", PROTOCOL_SYSTEM_BUS, SYSTEMD_BUS_SOCKET},
};

static char *const cilium_headers[] = {"require-k8s-connectivity", "false", NULL};

/* These are the liveness endpoints. Readiness also depends on the API server and on other nodes. */
static const struct cni_agent {
    struct endpoint_def def;
    const char *plugin;
    bool has_common_port; /* so it is asked only where its plugin is in use */
    const char *socket;   /* on which it listens whatever its port is, or NULL */
} cni_agents[] = {
    {{"cilium", PROTOCOL_HTTP, "http://127.0.0.1:9879/healthz", cilium_headers},
     "cilium-cni",
     .socket = "/run/cilium/cilium.sock"},
    {{"calico", PROTOCOL_HTTP, "http://127.0.0.1:9099/liveness"}, "calico"},
    {{"aws-node", PROTOCOL_GRPC_HEALTH, "http://127.0.0.1:50051" GRPC_HEALTH_METHOD}, "aws-cni", true},
};

struct services {
    const struct probe_env *env;
    char *prefix; /* where the host's root is seen */
    usec_t now_usec, until_usec;
    struct endpoint kubelet;
    struct endpoint runtimes[ARRAY_LEN(runtime_defs)];
    struct endpoint systemd[ARRAY_LEN(systemd_defs)];
    struct endpoint cni[ARRAY_LEN(cni_agents)];
    uint64_t cni_closed_samples[ARRAY_LEN(cni_agents)];
};

static void ask(struct services *services, struct endpoint *endpoint, enum endpoint_owner owner) {
    endpoint_poll(endpoint, services->env, services->prefix, owner, services->now_usec, services->until_usec);
}

/* Adds nothing for an endpoint that is unheard, and then returns false. */
static bool add_reading(struct readings *out, size_t signal, const struct endpoint *endpoint) {
    const char *instance = signals[signal].flags & SIGNAL_INSTANCES ? endpoint->def->name : NULL;
    if (endpoint->state == ENDPOINT_UNHEARD)
        return false;
    if (endpoint->own_error < 0)
        readings_unknown(out, signal, instance, "cannot ask %s: %s", endpoint->def->address,
                         strerror(-endpoint->own_error));
    else if (endpoint->state == ENDPOINT_FAILING)
        readings_add(out, signal, instance, 0, NAN, endpoint->why);
    else
        readings_add(out, signal, instance, 1, NAN, NULL);
    return true;
}

/* Beside the readings of others, no reading would mean that it is gone, and end its finding. */
static void say_unheard(struct readings *out, size_t signal, const struct endpoint *endpoint) {
    if (endpoint->state == ENDPOINT_UNHEARD)
        readings_not_watched(out, signal, endpoint->def->name, "it is watched as soon as it answers",
                             "%s has not answered", endpoint->def->address);
}

static void say_no_socket(const struct services *services, size_t signal, const char *service,
                          struct readings *out) {
    if (*services->prefix)
        readings_not_watched(out, signal, NULL, HOST_HOW_TO_SEE_SOCKETS,
                             "no socket of the host has answered in this container");
    else
        readings_not_watched(out, signal, NULL, "run this on the node as root, or add a check for its socket",
                             "no socket of %s has answered", service);
}

static void sample_kubelet(struct services *services, struct readings *out) {
    ask(services, &services->kubelet, OWNER_CERTAIN);
    if (!add_reading(out, KUBELET_HEALTHY, &services->kubelet))
        readings_not_watched(out, KUBELET_HEALTHY, NULL, HOW_TO_WATCH_PORT,
                             "the kubelet has not answered on port 10248");
}

static void sample_runtime(struct services *services, struct readings *out) {
    const struct endpoint *found = NULL;
    for (size_t i = 0; i < ARRAY_LEN(services->runtimes); i++) {
        struct endpoint *runtime = &services->runtimes[i];
        if (found)
            endpoint_reset(runtime);
        else
            ask(services, runtime, OWNER_CERTAIN);
        if (runtime->is_listening)
            found = runtime;
    }
    if (!found || !add_reading(out, RUNTIME_RESPONDING, found))
        say_no_socket(services, RUNTIME_RESPONDING, "a container runtime", out);
}

static void sample_systemd(struct services *services, struct readings *out) {
    bool any = false;
    for (size_t i = 0; i < ARRAY_LEN(services->systemd); i++) {
        /* After a crash, systemd closes its socket and stays frozen. The bus may be restarted or removed. */
        bool is_own_socket = systemd_defs[i].protocol == PROTOCOL_SYSTEMD;
        ask(services, &services->systemd[i], is_own_socket ? OWNER_REQUIRED : OWNER_CERTAIN);
        if (add_reading(out, SYSTEMD_RESPONDING, &services->systemd[i]))
            any = true;
    }
    if (!any)
        say_no_socket(services, SYSTEMD_RESPONDING, "systemd", out);
    for (size_t i = 0; any && i < ARRAY_LEN(services->systemd); i++)
        if (services->systemd[i].is_listening)
            say_unheard(out, SYSTEMD_RESPONDING, &services->systemd[i]);
}

static bool is_listening(const struct services *services, const char *socket) {
    AUTO_FREE char *path = xasprintf("%s%s", services->prefix, socket);
    AUTO_CLOSE int file = unix_open(services->env->host, path);
    AUTO_CLOSE int fd = file < 0 ? file : unix_connect(file, services->env->cancel, 0);
    return fd >= 0;
}

static enum endpoint_owner owner_of(const struct services *services, size_t index,
                                    const struct pod_network *network) {
    const struct cni_agent *agent = &cni_agents[index];
    if (!streq(agent->plugin, network->plugin))
        return OWNER_UNSURE;
    if (network->origin != POD_NETWORK_CONFIGURED)
        return OWNER_CERTAIN;
    /* If it runs and its port still refuses, the port has been moved. */
    bool runs = services->cni[index].state == ENDPOINT_FAILING && agent->socket &&
                is_listening(services, agent->socket);
    return runs ? OWNER_CERTAIN : OWNER_REQUIRED;
}

static bool add_cni_reading(const struct services *services, const struct endpoint *endpoint,
                            struct readings *out) {
    if (endpoint->state != ENDPOINT_FAILING ||
        !cluster_facts_had_outage(services->env->cluster, services->now_usec - CRASH_LOOP_BACKOFF_USEC))
        return add_reading(out, CNI_HEALTHY, endpoint);
    readings_unknown(out, CNI_HEALTHY, endpoint->def->name,
                     "%s, but the API server has been out of reach too", endpoint->why);
    return true;
}

static void ask_cni(struct services *services, size_t index, enum endpoint_owner owner) {
    struct endpoint *endpoint = &services->cni[index];
    uint64_t *closed = &services->cni_closed_samples[index];
    if (owner != OWNER_UNSURE || *closed < UNLIKELY_PORT_SAMPLES || *closed % UNLIKELY_PORT_SAMPLES == 0)
        ask(services, endpoint, owner);
    *closed = endpoint->is_listening ? 0 : *closed + 1;
}

static void sample_cni(struct services *services, const struct pod_network *network, struct readings *out) {
    bool any = false, has_known_agent = false;
    for (size_t i = 0; i < ARRAY_LEN(cni_agents); i++) {
        enum endpoint_owner owner = owner_of(services, i, network);
        if (owner != OWNER_UNSURE)
            has_known_agent = true;
        if (owner == OWNER_UNSURE && cni_agents[i].has_common_port)
            endpoint_reset(&services->cni[i]);
        else
            ask_cni(services, i, owner);
        if (add_cni_reading(services, &services->cni[i], out))
            any = true;
    }
    /* An agent that only enforces policy may run beside the one that gives pods their network. */
    for (size_t i = 0; any && i < ARRAY_LEN(cni_agents); i++)
        if (streq(cni_agents[i].plugin, network->plugin) || services->cni[i].is_silent)
            say_unheard(out, CNI_HEALTHY, &services->cni[i]);
    if (any)
        return;
    /* With an instance, the reading also says that the known agents are gone, which ends their findings. */
    bool is_other_plugin = network->origin != POD_NETWORK_UNSEEN && !has_known_agent;
    readings_not_watched(out, CNI_HEALTHY, is_other_plugin ? network->plugin : NULL, HOW_TO_WATCH_PORT,
                         "no CNI agent has answered on a known port");
}

static void services_sample(void *state, usec_t now_usec, struct readings *out) {
    struct services *services = state;
    const struct host *host = services->env->host;
    services->now_usec = now_usec;
    services->until_usec = clock_monotonic_usec() + SAMPLE_MAX_USEC;
    CLEANUP(pod_network_clear) struct pod_network network = pod_network_read(host, services->prefix);
    pod_addresses_sample(services->env, services->prefix, &network, CNI_ADDRESSES_FREE, out);
    sample_runtime(services, out);
    sample_systemd(services, out);
    if (host->live) {
        sample_kubelet(services, out);
        sample_cni(services, &network, out);
        return;
    }
    readings_not_watched(out, KUBELET_HEALTHY, NULL, HOW_TO_WATCH_LIVE, "this copy of the host has no ports");
    readings_not_watched(out, CNI_HEALTHY, NULL, HOW_TO_WATCH_LIVE, "this copy of the host has no ports");
}

static void *services_open(const struct probe_env *env, const struct probe_args *args) {
    struct services *services = xcalloc(1, sizeof *services);
    services->env = env;
    services->prefix = host_seen_at(env->host, "");
    services->kubelet.def = &kubelet_def;
    for (size_t i = 0; i < ARRAY_LEN(runtime_defs); i++)
        services->runtimes[i].def = &runtime_defs[i];
    for (size_t i = 0; i < ARRAY_LEN(systemd_defs); i++)
        services->systemd[i].def = &systemd_defs[i];
    for (size_t i = 0; i < ARRAY_LEN(cni_agents); i++)
        services->cni[i].def = &cni_agents[i].def;
    return services;
}

static void reset_all(struct endpoint *endpoints, size_t count) {
    for (size_t i = 0; i < count; i++)
        endpoint_reset(&endpoints[i]);
}

static void services_close(void *state) {
    struct services *services = state;
    endpoint_reset(&services->kubelet);
    reset_all(services->runtimes, ARRAY_LEN(services->runtimes));
    reset_all(services->systemd, ARRAY_LEN(services->systemd));
    reset_all(services->cni, ARRAY_LEN(services->cni));
    free(services->prefix);
    free(services);
}

const struct probe probe_runtime = {
    .name = "runtime",
    .signals = signals,
    .signal_count = ARRAY_LEN(signals),
    .period = 10,
    .blocking = true,
    .never_rests = true,
    .open = services_open,
    .sample = services_sample,
    .close = services_close,
};
