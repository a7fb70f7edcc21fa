/* The machine's /proc and /sys, or a captured copy of them. Paths are absolute, as on the machine.
 * Everything here is safe from any thread, and never blocks on a FIFO. */
#pragma once

#include "errors.h"
#include "text.h"

enum host_access {
    HOST_READ,
    HOST_LIST,
    HOST_LOOK, /* only whether it exists, and where it leads */
};

/* Hears of everything that probes take from the host. It is called on their threads. */
struct host_observer {
    /* The path is as the probe wrote it. It may hold symlinks, and may not exist. */
    void (*path)(void *context, enum host_access access, const char *path);
    /* A snapshot must hold `text` in the file `path`. */
    void (*fact)(void *context, const char *path, const char *text);
    void *context;
};

struct host {
    char *root; /* "" on the live machine */
    bool live;
    const struct host_observer *observer; /* or NULL; set it before any probe starts */
    struct kept_files *kept;              /* or NULL */
};

/* `root` is NULL for the live machine. */
int host_open(struct host *host, const char *root, struct error *error);
void host_close(struct host *host);

/* A view of `host` for one probe that reads the same few kernel files at every sample. On the live machine
 * they stay open, since finding a file costs several times more than reading it. */
struct host host_keeping_files(const struct host *host);
/* Closes them, for when a path may now mean another file. A file that has gone is closed by itself. */
void host_drop_files(const struct host *view);
void host_view_close(struct host *view);

/* Where a path of the host is in this process's filesystem. Unlike the calls below, which give -EXDEV, this
 * does not keep symlinks from leading out of a captured copy. */
PRINTF(2) char *host_path(const struct host *host, const char *format, ...);
PRINTF(2) bool host_exists(const struct host *host, const char *format, ...);

/* Replaces the contents of `out` with a whole file of at most HOST_FILE_MAX_BYTES. */
#define HOST_FILE_MAX_BYTES ((size_t)64 << 20)
PRINTF(3) int host_read(const struct host *host, struct buf *out, const char *format, ...);
/* A short attribute without its surrounding white space, cut to fit. */
PRINTF(4) int host_read_word(const struct host *host, char *out, size_t size, const char *format, ...);
/* A file holding one decimal or 0x integer. -EBADMSG when it holds anything else. */
PRINTF(3) int host_read_number(const struct host *host, double *out, const char *format, ...);
/* A directory's entries, sorted, without those that start with a dot. */
PRINTF(3) int host_list(const struct host *host, char ***out, const char *format, ...);
/* The host's path with symlinks followed. */
PRINTF(3) int host_resolve(const struct host *host, char **out, const char *format, ...);
/* For a caller that opens host_path itself. */
void host_observe(const struct host *host, enum host_access access, const char *path);

/* A fact is a reading that comes from a system call, such as statvfs. A snapshot keeps each in a file
 * below HOST_FACTS, where probes read it back. A tree with that directory is a snapshot. */
#define HOST_FACTS "/taintd-facts"
#define HOST_HOW_TO_CAPTURE "make the snapshot with `taintd capture`"
/* Tells the observer, if there is one. */
PRINTF(3) void host_record_fact(const struct host *host, const char *name, const char *format, ...);

/* A /proc file that is read on every sample. On the live machine it stays open, which is cheaper and
 * still works when the node has run out of file handles. Initialise with {.path = "/proc/..."}. */
struct host_file {
    const char *path;
    bool open;
    int fd;
};
int host_file_read(const struct host *host, struct host_file *file, struct buf *out);
void host_file_close(struct host_file *file);

/* Parses a whole string as one decimal or 0x integer, allowing white space around it. */
int host_parse_number(const char *text, double *out);
