/* Follows the state of the filesystem under one path, at a cost that thousands of mounts do not raise. */
#pragma once

#include "probe.h"

enum superblock_state {
    SUPERBLOCK_WRITABLE, /* whatever the flags of this process's own mount of it */
    SUPERBLOCK_READ_ONLY,
    SUPERBLOCK_IMAGE,    /* full and read-only by design */
    SUPERBLOCK_UNLISTED, /* no mount in the table holds it */
    SUPERBLOCK_HIDDEN,   /* below an overlay, such as a container's root */
};

struct superblock {
    enum superblock_state state; /* the last that was known */
    int error;                   /* why the latest look failed, or 0 */

    int fd;     /* POLLPRI on a mount change; -1 in a captured host */
    bool stale; /* set it when the mount table, or the path, has changed */
    usec_t search_allowed_usec;
    size_t prefix_bytes;           /* how much of the table reaches past our line */
    char *real_path, *device_path; /* or NULL; they are found again when it is stale */
    struct host host;
};

void superblock_open(struct superblock *superblock, const struct host *host);
void superblock_close(struct superblock *superblock);

/* Looks again if `stale` is set or the caller asks. An error makes a filesystem read-only with no mount
 * event, so ask every few seconds. Call it last: from here on, a slow sample is no stall. */
void superblock_update(struct superblock *superblock, const struct probe_env *env, const char *path,
                       usec_t now_usec, bool recheck);
/* Whether it is an ext4 that has ever met an error. This costs much less than a look. */
bool superblock_has_had_error(const struct superblock *superblock);
