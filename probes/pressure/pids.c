/* The two tables whose exhaustion stops every program: process IDs and file handles. */
#include "probes/lib/procfs.h"
#include "probes/probes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    PIDS_AVAILABLE,
    PID_LIMIT,
    HANDLES_USED
};
static const struct signal_def signals[] = {
    [PIDS_AVAILABLE] = {"pid.available", UNIT_COUNT, SIGNAL_SHARE | SIGNAL_PACED,
                        "Threads that can still start, out of the smaller of pid_max and threads-max."},
    [PID_LIMIT] = {"pid.max", UNIT_COUNT, 0,
                   "The host's pid_max. From Linux 6.14, a container cannot see it."},
    [HANDLES_USED] = {"fileHandles.used", UNIT_COUNT, SIGNAL_SHARE, "Open file handles, out of file-max."},
};

enum {
    LOADAVG,
    PID_MAX,
    THREADS_MAX,
    FILE_NR
};
static const char *const paths[] = {
    [LOADAVG] = LOADAVG_PATH,
    [PID_MAX] = "/proc/sys/kernel/pid_max",
    [THREADS_MAX] = "/proc/sys/kernel/threads-max",
    [FILE_NR] = "/proc/sys/fs/file-nr",
};

struct pids {
    struct procfs_probe *files;
    bool pid_max_is_hidden;
    struct procfs_limit pid_max, threads_max;
};

/* From Linux 6.14 each PID namespace has its own pid_max, which starts at the largest value. The host's
 * still limits every namespace. */
static bool pid_max_is_hidden(const struct host *host) {
    char release[64];
    host_read_word(host, release, sizeof release, "/proc/sys/kernel/osrelease");
    return host_is_container(host) && strverscmp(release, "6.14") >= 0;
}

static int update_limit(struct pids *pids, size_t file, uint64_t threads, usec_t now_usec,
                        struct procfs_limit *limit) {
    int r = procfs_update_limit(pids->files, file, threads, now_usec, limit);
    return r == 0 && limit->value == 0 ? -EBADMSG : r;
}

static void add_available(struct pids *pids, uint64_t threads, usec_t now_usec, struct readings *out) {
    int r = update_limit(pids, THREADS_MAX, threads, now_usec, &pids->threads_max);
    if (r < 0) {
        procfs_unknown(out, PIDS_AVAILABLE, NULL, paths[THREADS_MAX], r);
        return;
    }
    double total = fmin((double)pids->pid_max.value, (double)pids->threads_max.value);
    readings_add(out, PIDS_AVAILABLE, NULL, fmax(total - (double)threads, 0), total,
                 pids->pid_max_is_hidden ? "the host's pid_max may be lower" : NULL);
}

static void add_pids(struct pids *pids, usec_t now_usec, struct readings *out) {
    struct loadavg loadavg = {0};
    int counted = procfs_read_loadavg(pids->files, LOADAVG, &loadavg);
    int r = update_limit(pids, PID_MAX, loadavg.threads, now_usec, &pids->pid_max);
    if (r < 0) {
        procfs_unknown(out, PIDS_AVAILABLE, NULL, paths[PID_MAX], r);
        procfs_unknown(out, PID_LIMIT, NULL, paths[PID_MAX], r);
        return;
    }
    if (counted < 0)
        procfs_unknown(out, PIDS_AVAILABLE, NULL, paths[LOADAVG], counted);
    else
        add_available(pids, loadavg.threads, now_usec, out);
    if (pids->pid_max_is_hidden)
        readings_not_watched(out, PID_LIMIT, NULL, "set hostPID in the chart",
                             "a container has its own pid_max, so pid.available may be too high");
    else
        readings_add(out, PID_LIMIT, NULL, (double)pids->pid_max.value, NAN, NULL);
}

static void add_handles(struct procfs_probe *probe, struct readings *out) {
    enum {
        ALLOCATED,
        UNUSED,
        MAXIMUM,
        COLUMNS
    };
    uint64_t handles[COLUMNS];
    int r = procfs_read_counts(probe, FILE_NR, handles, COLUMNS);
    if (r < 0)
        procfs_unknown(out, HANDLES_USED, NULL, paths[FILE_NR], r);
    else
        readings_add(out, HANDLES_USED, NULL, (double)handles[ALLOCATED], (double)handles[MAXIMUM], NULL);
}

static void pids_sample(void *state, usec_t now_usec, struct readings *out) {
    struct pids *pids = state;
    add_pids(pids, now_usec, out);
    add_handles(pids->files, out);
}

static void *pids_open(const struct probe_env *env, const struct probe_args *args) {
    struct pids *pids = xcalloc(1, sizeof *pids);
    pids->files = procfs_probe_open(env->host, paths, ARRAY_LEN(paths));
    pids->pid_max_is_hidden = pid_max_is_hidden(env->host);
    return pids;
}

static void pids_close(void *state) {
    struct pids *pids = state;
    procfs_probe_close(pids->files);
    free(pids);
}

const struct probe probe_pids = {
    .name = "pids",
    .signals = signals,
    .signal_count = ARRAY_LEN(signals),
    .period = 1,
    .open = pids_open,
    .sample = pids_sample,
    .close = pids_close,
};
