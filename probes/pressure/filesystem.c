/* One filesystem's space, inodes and health. */
#include "probe.h"
#include "probes/lib/mounts.h"
#include "probes/lib/node_paths.h"
#include "probes/lib/procfs.h"
#include "probes/pressure/fill_trend.h"
#include "probes/pressure/fs_figures.h"
#include "probes/pressure/superblock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define RECHECK_USEC (4 * USEC_PER_SEC)
/* For a folder that is made later with no mount, and a filesystem that is shut down with no error. */
#define SELDOM_USEC (20 * USEC_PER_SEC)
/* A smaller change, such as a log line, waits for the end of the trend's step and wakes nobody. */
#define NOTABLE_CHANGE 1e-4

enum {
    AVAILABLE,
    INODES_FREE,
    TIME_UNTIL_FULL,
    READ_ONLY,
    STALLED
};
static const struct signal_def signals[] = {
    [AVAILABLE] = {".available", UNIT_BYTES, SIGNAL_SHARE | SIGNAL_PACED,
                   "Space that an unprivileged process can still use."},
    [INODES_FREE] = {".inodesFree", UNIT_COUNT, SIGNAL_SHARE | SIGNAL_PACED,
                     "Free inodes; unknown where there is no fixed number, as on btrfs."},
    [TIME_UNTIL_FULL] = {".timeUntilFull", UNIT_SECONDS, SIGNAL_RATE,
                         "Time left at the rate kept up over the last 30 s; at most a day."},
    [READ_ONLY] = {".readOnly", UNIT_FLAG, 0,
                   "Whether the filesystem itself, not just a mount of it, refuses writes."},
    [STALLED] = {".stalled", UNIT_SECONDS, SIGNAL_STALL,
                 "How long the filesystem has left a question unanswered."},
};

struct filesystem {
    const struct probe_env *env;
    const struct host *host;
    const struct probe_args *args;
    const char *path;
    usec_t recheck_usec, look_usec, choose_usec;
    struct superblock superblock;
    unsigned long mount_flags, filesystem_id;
    double total_bytes, available_bytes, free_inodes;
    struct fill_trend trend;
};

static const char *first_present(const struct host *host, const char *const *paths) {
    for (const char *const *path = paths; *path; path++) {
        AUTO_FREE char *real = NULL;
        int r = host_resolve(host, &real, "%s", *path);
        /* A directory that gives errors is the right one, and must not hide behind a healthy root. */
        if (r != -ENOENT && r != -ENOTDIR)
            return *path;
    }
    return NULL;
}

static const char *choose_path(const struct filesystem *filesystem) {
    const char *path = options_text(&filesystem->args->options, "path");
    if (!path && streq(filesystem->args->name, "imagefs"))
        path = first_present(filesystem->host, node_paths_images);
    if (!path)
        path = first_present(filesystem->host, node_paths_kubelet);
    return path ? path : "/";
}

/* A damaged superblock, or a filesystem that was resized badly, can count more free than there is. */
static bool space_is_possible(const struct statvfs *status) {
    return status->f_bavail <= status->f_blocks && status->f_bfree <= status->f_blocks;
}

static void follow(double *shown, double actual, bool always) {
    if (always || fabs(actual - *shown) > actual * NOTABLE_CHANGE)
        *shown = actual;
}

static void track_space(struct filesystem *filesystem, const struct statvfs *status, usec_t now_usec) {
    double total_bytes = (double)status->f_blocks * (double)status->f_frsize;
    double available_bytes = (double)status->f_bavail * (double)status->f_frsize;
    filesystem->total_bytes = total_bytes;
    /* The way back from an impossible value would look like a disk that fills fast. */
    bool stepped = true;
    if (!space_is_possible(status))
        filesystem->trend = (struct fill_trend){0};
    else
        stepped = fill_trend_update(&filesystem->trend, now_usec, available_bytes);
    follow(&filesystem->available_bytes, available_bytes, stepped);
    follow(&filesystem->free_inodes, (double)status->f_ffree, stepped);
}

static void add_space(const struct filesystem *filesystem, const struct statvfs *status,
                      struct readings *out) {
    const char *path = filesystem->path;
    if (status->f_blocks == 0) {
        readings_unknown(out, AVAILABLE, NULL, "%s reports no size", path);
        readings_unknown(out, TIME_UNTIL_FULL, NULL, "%s reports no size", path);
    } else if (!space_is_possible(status)) {
        readings_unknown(out, AVAILABLE, NULL, "%s reports more free space than its size", path);
        readings_unknown(out, TIME_UNTIL_FULL, NULL, "%s reports more free space than its size", path);
    } else {
        double seconds_left = fill_trend_seconds_left(&filesystem->trend, filesystem->available_bytes);
        readings_add(out, AVAILABLE, NULL, filesystem->available_bytes, filesystem->total_bytes, path);
        readings_add(out, TIME_UNTIL_FULL, NULL, seconds_left, NAN, path);
    }
    if (status->f_files == 0)
        readings_unknown(out, INODES_FREE, NULL, "%s has no fixed number of inodes", path);
    else if (status->f_ffree > status->f_files)
        readings_unknown(out, INODES_FREE, NULL, "%s reports more free inodes than it has", path);
    else
        readings_add(out, INODES_FREE, NULL, filesystem->free_inodes, (double)status->f_files, path);
}

static void add_image_space(const struct filesystem *filesystem, const struct statvfs *status,
                            struct readings *out) {
    AUTO_FREE char *detail = xasprintf("%s is a read-only image, which counts as empty", filesystem->path);
    double bytes = fmax(filesystem->total_bytes, 1), inodes = fmax((double)status->f_files, 1);
    readings_add(out, AVAILABLE, NULL, bytes, bytes, detail);
    readings_add(out, INODES_FREE, NULL, inodes, inodes, detail);
    readings_add(out, TIME_UNTIL_FULL, NULL, FILL_TREND_CAP_SECONDS, NAN, detail);
}

/* Whether a job with this period is due. Filesystems do theirs in the same round, when it costs least. */
static bool is_due(const struct host *host, usec_t *due_usec, usec_t period_usec, usec_t now_usec) {
    if (host->live && now_usec < *due_usec)
        return false;
    *due_usec = usec_next_tick(now_usec, period_usec);
    return true;
}

static void update_path(struct filesystem *filesystem, usec_t now_usec) {
    if (!is_due(filesystem->host, &filesystem->choose_usec, SELDOM_USEC, now_usec))
        return;
    const char *path = choose_path(filesystem);
    /* Without an ID, only a new look shows where a symlink leads now. */
    filesystem->superblock.stale |= path != filesystem->path || filesystem->filesystem_id == 0;
    filesystem->path = path;
}

/* An error makes a filesystem read-only with no event. The flags show that, unless this mount of it was
 * read-only anyway, or it is ext4. */
static bool needs_look(struct filesystem *filesystem, unsigned long flags, usec_t now_usec) {
    const struct host *host = filesystem->host;
    if (flags != filesystem->mount_flags || is_due(host, &filesystem->look_usec, SELDOM_USEC, now_usec))
        return true;
    return is_due(host, &filesystem->recheck_usec, RECHECK_USEC, now_usec) &&
           ((flags & ST_RDONLY) || superblock_has_had_error(&filesystem->superblock));
}

static void add_unmeasured(const char *path, int error, struct readings *out) {
    for (size_t signal = 0; signal < STALLED; signal++)
        readings_unknown(out, signal, NULL, "cannot measure %s: %s", path,
                         error == -EXDEV ? "it leads out of the captured host" : strerror(-error));
}

static void add_read_only(const struct filesystem *filesystem, struct readings *out) {
    const struct superblock *superblock = &filesystem->superblock;
    if (superblock->error < 0)
        procfs_unknown(out, READ_ONLY, NULL, MOUNTINFO_PATH, superblock->error);
    else if (superblock->state == SUPERBLOCK_HIDDEN)
        readings_not_watched(out, READ_ONLY, NULL, "name a directory on it in the chart's hostFilesystems",
                             "%s is an overlay, which hides the state of the disk below", filesystem->path);
    else
        readings_add(out, READ_ONLY, NULL, superblock->state == SUPERBLOCK_READ_ONLY, NAN, filesystem->path);
}

static void add_without_figures(const struct filesystem *filesystem, struct readings *out) {
    for (size_t signal = 0; signal < ARRAY_LEN(signals); signal++) {
        if (signal == READ_ONLY && filesystem->superblock.state != SUPERBLOCK_UNLISTED)
            add_read_only(filesystem, out);
        else
            readings_not_watched(out, signal, NULL, HOST_HOW_TO_CAPTURE,
                                 "this copy of the host has no figures for %s", filesystem->path);
    }
}

static void filesystem_sample(void *state, usec_t now_usec, struct readings *out) {
    struct filesystem *filesystem = state;
    struct superblock *superblock = &filesystem->superblock;
    update_path(filesystem, now_usec);
    struct statvfs status = {0};
    int r = fs_figures_read(filesystem->host, filesystem->path, &status);
    /* A copy without figures may still hold the mount table. */
    if (r < 0 && r != -ENODATA) {
        superblock->stale = true;
        filesystem->choose_usec = 0;
        filesystem->trend = (struct fill_trend){0};
        add_unmeasured(filesystem->path, r, out);
        return;
    }
    bool recheck = needs_look(filesystem, status.f_flag, now_usec);
    /* A symlink can be turned to another filesystem. */
    superblock->stale |= status.f_fsid != filesystem->filesystem_id;
    filesystem->mount_flags = status.f_flag;
    filesystem->filesystem_id = status.f_fsid;
    superblock_update(superblock, filesystem->env, filesystem->path, now_usec, recheck);
    if (r < 0) {
        add_without_figures(filesystem, out);
        return;
    }
    track_space(filesystem, &status, now_usec);
    if (superblock->state == SUPERBLOCK_IMAGE)
        add_image_space(filesystem, &status, out);
    else
        add_space(filesystem, &status, out);
    add_read_only(filesystem, out);
}

static struct pollfd filesystem_wake_source(void *state) {
    const struct filesystem *filesystem = state;
    /* While a look is owed, more changes add nothing. */
    return (struct pollfd){.fd = filesystem->superblock.stale ? -1 : filesystem->superblock.fd,
                           .events = POLLPRI};
}

/* poll itself takes the event. */
static bool filesystem_woken(void *state) {
    struct filesystem *filesystem = state;
    filesystem->superblock.stale = true;
    filesystem->choose_usec = 0;
    return true;
}

static void *filesystem_open(const struct probe_env *env, const struct probe_args *args) {
    struct filesystem *filesystem = xcalloc(1, sizeof *filesystem);
    filesystem->env = env;
    filesystem->host = env->host;
    filesystem->args = args;
    superblock_open(&filesystem->superblock, env->host);
    return filesystem;
}

static void filesystem_close(void *state) {
    struct filesystem *filesystem = state;
    superblock_close(&filesystem->superblock);
    free(filesystem);
}

const struct probe probe_filesystem = {
    .name = "filesystem",
    .signals = signals,
    .signal_count = ARRAY_LEN(signals),
    .period = 0.5,
    .may_slow = true,
    .blocking = true,
    .quick = true,
    .open = filesystem_open,
    .sample = filesystem_sample,
    .close = filesystem_close,
    .wake_source = filesystem_wake_source,
    .woken = filesystem_woken,
};
