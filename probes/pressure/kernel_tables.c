/* Kernel tables and limits that stop new pods when they are full, while the node stays Ready. Several of
 * these calls take a lock that a sick kernel may hold for long. They share one probe, and so one thread. */
#include "probes/pressure/kernel_tables.h"
#include "probes/lib/host_folders.h"
#include "probes/lib/procfs.h"
#include "probes/probes.h"

#include <errno.h>
#include <stdlib.h>

/* Compiling a filter costs more than all the rest, so a healthy kernel is asked at every third sample. */
#define BPF_PAUSE_USEC (25 * USEC_PER_SEC)

static const struct signal_def signals[] = {
    [INOTIFY_EXHAUSTED] = {"inotify.exhausted", UNIT_FLAG, 0,
                           "Root can create no more inotify instances: it has max_user_instances."},
    [BPF_JIT_EXHAUSTED] = {"bpfJit.exhausted", UNIT_FLAG, 0,
                           "The kernel refuses a filter as large as a seccomp profile, for bpf_jit_limit."},
    [BPF_JIT_USED] = {"bpfJit.used", UNIT_BYTES, SIGNAL_SHARE,
                      "Memory that holds compiled BPF, out of bpf_jit_limit; read up to 10 minutes apart."},
    [MEMORY_CGROUPS_USED] = {"memoryCgroups.used", UNIT_COUNT, SIGNAL_SHARE,
                             "Memory cgroups that count against the kernel's limit of 65,535."},
    [MEMORY_CGROUPS_TOTAL] = {"memoryCgroups.total", UNIT_COUNT, SIGNAL_SHARE,
                              "Memory cgroups, with those that are deleted and not freed, out of 65,535."},
    [MOUNTS_USED] = {"mounts.used", UNIT_COUNT, SIGNAL_SHARE, "The host's mounts, out of mount-max."},
    [NEIGHBORS_USED] = {"neighbors.used", UNIT_COUNT, SIGNAL_SHARE,
                        "Entries in the fuller of the IPv4 and IPv6 neighbor tables, out of gc_thresh3."},
    [TCP_MEMORY_USED] = {"tcpMemory.used", UNIT_COUNT, SIGNAL_SHARE,
                         "Pages in TCP buffers, out of the last figure of tcp_mem."},
    [RUN_FREE] = {"run.free", UNIT_BYTES, SIGNAL_SHARE, "Free space in the host's /run."},
    [RUN_FREE_INODES] = {"run.freeInodes", UNIT_COUNT, SIGNAL_SHARE, "Free inodes in the host's /run."},
    [RUNTIME_TASKS_USED] = {"runtimeTasks.used", UNIT_COUNT, SIGNAL_SHARE,
                            "Tasks of the runtime's or the kubelet's service, out of its pids.max."},
};

struct kernel_tables {
    struct host host;
    bool root_is_hidden;
    char *cgroups;
    usec_t bpf_fits_until_usec;
    struct bpf_memory bpf_memory;
    struct mount_count mounts;
};

void table_unreadable(struct readings *out, enum table_signal signal, const char *path, int code,
                      const char *how) {
    if (code == -ENOENT)
        readings_not_watched(out, signal, NULL, how, "there is no %s", path);
    else
        procfs_unknown(out, signal, NULL, path, code);
}

static void add_bpf_trial(struct kernel_tables *tables, usec_t now_usec, struct readings *out) {
    if (now_usec < tables->bpf_fits_until_usec) {
        readings_add(out, BPF_JIT_EXHAUSTED, NULL, 0, NAN, NULL);
        return;
    }
    bpf_jit_add_readings(&tables->host, out);
    if (tables->host.live && out->items[out->count - 1].value == 0)
        tables->bpf_fits_until_usec = now_usec + BPF_PAUSE_USEC;
}

static void kernel_tables_sample(void *state, usec_t now_usec, struct readings *out) {
    struct kernel_tables *tables = state;
    const struct host *host = &tables->host;
    inotify_add_readings(host, out);
    add_bpf_trial(tables, now_usec, out);
    bpf_memory_add_readings(&tables->bpf_memory, host, now_usec, out);
    memory_cgroups_add_readings(host, tables->cgroups, out);
    mount_count_add_readings(&tables->mounts, host, now_usec, out);
    neighbors_add_readings(host, out);
    tcp_memory_add_readings(host, out);
    run_space_add_readings(host, tables->root_is_hidden, out);
    runtime_tasks_add_readings(host, tables->cgroups, out);
}

static void *kernel_tables_open(const struct probe_env *env, const struct probe_args *args) {
    struct kernel_tables *tables = xcalloc(1, sizeof *tables);
    tables->host = host_keeping_files(env->host);
    tables->root_is_hidden = host_root_is_hidden(env->host);
    tables->cgroups = host_seen_at(env->host, "/sys/fs/cgroup");
    mount_count_open(&tables->mounts, env->host, tables->root_is_hidden);
    return tables;
}

static void kernel_tables_close(void *state) {
    struct kernel_tables *tables = state;
    mount_count_close(&tables->mounts);
    host_view_close(&tables->host);
    free(tables->cgroups);
    free(tables);
}

const struct probe probe_kernel_tables = {
    .name = "kernel-tables",
    .signals = signals,
    .signal_count = ARRAY_LEN(signals),
    .period = 10,
    .blocking = true,
    .open = kernel_tables_open,
    .sample = kernel_tables_sample,
    .close = kernel_tables_close,
};
