/* Reading the numbers in /proc's tables. A file that is not as the kernel writes it gives -EBADMSG. */
#pragma once

#include "host.h"
#include "signals.h"

/* Each skips blanks, takes what it names and moves *cursor past it. A number must end at white space, a
 * slash or the end of the text. */
bool procfs_take_counts(const char **cursor, uint64_t *out, size_t count);
bool procfs_take_decimal(const char **cursor, double *out);

/* The start of the line after this one, or NULL. */
const char *procfs_next_line(const char *line);
bool procfs_line_ends(const char *cursor);

/* The numbers that follow `key` at the start of a line. -ENOENT when no line has that key. */
int procfs_find_counts(const char *text, const char *key, uint64_t *out, size_t count);

/* The state of a probe that only reads a few fixed files, which stay open. */
struct procfs_probe {
    const struct host *host;
    struct buf text;
    size_t file_count;
    struct host_file files[];
};
struct procfs_probe *procfs_probe_open(const struct host *host, const char *const *paths, size_t count);
void procfs_probe_close(void *state);

/* A file of exactly `count` whole numbers. */
int procfs_read_counts(struct procfs_probe *probe, size_t file, uint64_t *out, size_t count);

#define LOADAVG_PATH "/proc/loadavg"
struct loadavg {
    double load[3];
    uint64_t threads;
};
int procfs_read_loadavg(struct procfs_probe *probe, size_t file, struct loadavg *out);

/* Adds an unknown reading that says what is wrong with the file. `code` is a negative errno. */
void procfs_unknown(struct readings *out, size_t signal, const char *instance, const char *path, int code);

/* A sysctl that only an administrator changes. Zero-initialise it. */
struct procfs_limit {
    uint64_t value;
    usec_t due_usec;
};
/* Reads it every few seconds, and each time while `used` is over half of it, so that no stale limit taints.
 */
int procfs_update_limit(struct procfs_probe *probe, size_t file, uint64_t used, usec_t now_usec,
                        struct procfs_limit *limit);
