#include "probes/pressure/superblock.h"

#include "probes/lib/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* After reading the whole table, wait this long per mount, so that a storm of mounts costs about 1% of a
 * core however long the table is. */
#define SEARCH_PAUSE_USEC 200
/* Room for the options of the lines up to ours to grow. */
#define PREFIX_SLACK_BYTES 512

/* NAN unless it is ext4. */
static double read_ext4_error_seconds(const struct superblock *superblock) {
    double seconds;
    if (!superblock->device_path ||
        host_read_number(&superblock->host, &seconds, "/sys/fs/ext4/%s/last_error_time",
                         basename(superblock->device_path)) < 0)
        return NAN;
    return seconds;
}

/* Between the kernels that turn "ro" and those that add "emergency_ro", Debian 12's among them, an error
 * changes nothing in the mount table. The filesystem still records when it met one. */
static bool ext4_has_stopped(struct superblock *superblock, const struct mount *mount) {
    const struct host *host = &superblock->host;
    if (!superblock->device_path)
        host_resolve(host, &superblock->device_path, "/sys/dev/block/%u:%u", mount->major, mount->minor);
    if (!superblock->device_path)
        return false;
    const char *device = basename(superblock->device_path);
    double error_seconds = read_ext4_error_seconds(superblock);
    AUTO_BUF struct buf text = {0};
    if (!(error_seconds > 0) || host_read(host, &text, "/proc/fs/ext4/%s/options", device) < 0 ||
        !strstr(buf_text(&text), "errors=remount-ro") || host_read(host, &text, "/proc/stat") < 0)
        return false;
    const char *boot = strstr(buf_text(&text), "btime ");
    return boot && error_seconds >= strtod(boot + strlen("btime "), NULL);
}

static enum superblock_state state_of(struct superblock *superblock, const struct mount *mount) {
    static char *const images[] = {"composefs", "erofs", "squashfs", "cramfs", "iso9660", NULL};
    const char *options = mount->super_options;
    bool read_only = mount_options_have(options, "ro");
    if (strv_contains(images, mount->fstype))
        return SUPERBLOCK_IMAGE;
    /* composefs is an overlay with no upper layer. Any other is a container's root, whose flags say
     * nothing of the disk. */
    if (streq(mount->fstype, "overlay"))
        return read_only && !strstr(options, "upperdir=") ? SUPERBLOCK_IMAGE : SUPERBLOCK_HIDDEN;
    /* Newer ext4 keeps "rw" after an error, and adds one of these. */
    bool stopped = mount_options_have(options, "emergency_ro") || mount_options_have(options, "shutdown") ||
                   (streq(mount->fstype, "ext4") && ext4_has_stopped(superblock, mount));
    return read_only || stopped ? SUPERBLOCK_READ_ONLY : SUPERBLOCK_WRITABLE;
}

/* The whole lines within about `limit_bytes` of the table's start. */
static int read_prefix(int fd, size_t limit_bytes, struct mounts *mounts) {
    int r = lseek(fd, 0, SEEK_SET) < 0 ? -errno : buf_read_fd(&mounts->text, fd, limit_bytes);
    if (r < 0 && r != -EFBIG)
        return r;
    char *last = memrchr(buf_text(&mounts->text), '\n', mounts->text.length);
    if (last)
        *last = '\0';
    return mounts_parse(mounts);
}

/* What changes only with the mount table or the path. */
static void forget_place(struct superblock *superblock) {
    free(TAKE(superblock->real_path));
    free(TAKE(superblock->device_path));
    host_drop_files(&superblock->host);
}

static int look(struct superblock *superblock, const struct probe_env *env, const char *path,
                usec_t now_usec) {
    const struct host *host = env->host;
    if (superblock->stale || !host->live)
        forget_place(superblock);
    int r = superblock->real_path ? 0 : host_resolve(host, &superblock->real_path, "%s", path);
    if (r < 0)
        return r;
    /* A table of 100,000 mounts can take seconds to read, and waits for every mount on the node. */
    if (env->subject_has_answered)
        *env->subject_has_answered = true;
    CLEANUP(mounts_free) struct mounts mounts = {0};
    size_t limit_bytes = superblock->stale ? HOST_FILE_MAX_BYTES : superblock->prefix_bytes;
    r = superblock->fd >= 0 ? read_prefix(superblock->fd, limit_bytes, &mounts) : mounts_read(host, &mounts);
    if (r < 0 && (r != -ENOENT || host->live))
        return r;
    if (superblock->stale && host->live)
        superblock->search_allowed_usec = now_usec + (usec_t)mounts.count * SEARCH_PAUSE_USEC;
    superblock->stale = false;

    /* A capture need not list its mounts, and a chroot does not list the one that it is in. */
    const struct mount *mount = mounts_find(&mounts, superblock->real_path);
    superblock->state = mount ? state_of(superblock, mount) : SUPERBLOCK_UNLISTED;
    superblock->prefix_bytes = PREFIX_SLACK_BYTES;
    if (mount)
        superblock->prefix_bytes += (size_t)(strchr(mount->super_options, '\0') - mounts.text.data);
    return 0;
}

bool superblock_has_had_error(const struct superblock *superblock) {
    return read_ext4_error_seconds(superblock) > 0;
}

void superblock_update(struct superblock *superblock, const struct probe_env *env, const char *path,
                       usec_t now_usec, bool recheck) {
    if (superblock->stale ? now_usec < superblock->search_allowed_usec : !recheck)
        return;
    superblock->error = look(superblock, env, path, now_usec);
    if (superblock->error < 0)
        superblock->stale = true;
}

void superblock_open(struct superblock *superblock, const struct host *host) {
    host_observe(host, HOST_READ, MOUNTINFO_PATH);
    *superblock = (struct superblock){
        .host = host_keeping_files(host),
        .fd = host->live ? open(MOUNTINFO_PATH, O_RDONLY | O_CLOEXEC) : -1,
        .stale = true,
    };
}

void superblock_close(struct superblock *superblock) {
    forget_place(superblock);
    host_view_close(&superblock->host);
    close_at(&superblock->fd);
}
