/* The connection tracking table. When it is full, the kernel drops new connections. */
#include "probes/lib/procfs.h"
#include "probes/probes.h"

#include <errno.h>
#include <stdlib.h>

static const struct signal_def signals[] = {
    {"conntrack.used", UNIT_COUNT, SIGNAL_SHARE | SIGNAL_PACED,
     "Tracked connections, out of nf_conntrack_max."},
};

enum {
    COUNT,
    MAXIMUM
};
static const char *const paths[] = {
    [COUNT] = "/proc/sys/net/netfilter/nf_conntrack_count",
    [MAXIMUM] = "/proc/sys/net/netfilter/nf_conntrack_max",
};

struct conntrack {
    struct procfs_probe *files;
    struct procfs_limit maximum;
};

static void add_unread(const struct host *host, size_t file, int error, struct readings *out) {
    if (error == -ENOENT && host_exists(host, "/proc/sys/net"))
        readings_not_watched(out, 0, NULL, "it is watched as soon as nf_conntrack is loaded",
                             "the kernel tracks no connections");
    else
        procfs_unknown(out, 0, NULL, paths[file], error);
}

static void conntrack_sample(void *state, usec_t now_usec, struct readings *out) {
    struct conntrack *conntrack = state;
    uint64_t count;
    int r = procfs_read_counts(conntrack->files, COUNT, &count, 1);
    if (r < 0) {
        add_unread(conntrack->files->host, COUNT, r, out);
        return;
    }
    r = procfs_update_limit(conntrack->files, MAXIMUM, count, now_usec, &conntrack->maximum);
    if (r < 0) {
        add_unread(conntrack->files->host, MAXIMUM, r, out);
        return;
    }
    uint64_t maximum = conntrack->maximum.value; /* 0 means no limit */
    readings_add(out, 0, NULL, (double)count, maximum == 0 ? INFINITY : (double)maximum, NULL);
}

static void *conntrack_open(const struct probe_env *env, const struct probe_args *args) {
    struct conntrack *conntrack = xcalloc(1, sizeof *conntrack);
    conntrack->files = procfs_probe_open(env->host, paths, ARRAY_LEN(paths));
    return conntrack;
}

static void conntrack_close(void *state) {
    struct conntrack *conntrack = state;
    procfs_probe_close(conntrack->files);
    free(conntrack);
}

const struct probe probe_conntrack = {
    .name = "conntrack",
    .signals = signals,
    .signal_count = ARRAY_LEN(signals),
    .period = 1,
    .open = conntrack_open,
    .sample = conntrack_sample,
    .close = conntrack_close,
};
