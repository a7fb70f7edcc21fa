#include "probes/lib/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LIMIT_PERIOD_USEC (5 * USEC_PER_SEC)

static const char *skip_blanks(const char *text) {
    while (*text == ' ' || *text == '\t' || *text == '\r')
        text++;
    return text;
}

static bool number_ends(const char *end) {
    return !*end || *end == '/' || isspace((unsigned char)*end);
}

bool procfs_take_counts(const char **cursor, uint64_t *out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *start = skip_blanks(*cursor);
        char *end;
        errno = 0;
        out[i] = strtoull(start, &end, 10);
        if (!isdigit((unsigned char)*start) || errno != 0 || !number_ends(end))
            return false;
        *cursor = end;
    }
    return true;
}

bool procfs_take_decimal(const char **cursor, double *out) {
    const char *start = skip_blanks(*cursor);
    char *end;
    *out = strtod(start, &end);
    *cursor = end;
    return isdigit((unsigned char)*start) && isfinite(*out) && number_ends(end);
}

const char *procfs_next_line(const char *line) {
    const char *end = strchr(line, '\n');
    return end && end[1] ? end + 1 : NULL;
}

bool procfs_line_ends(const char *cursor) {
    cursor = skip_blanks(cursor);
    return !*cursor || *cursor == '\n';
}

int procfs_find_counts(const char *text, const char *key, uint64_t *out, size_t count) {
    for (const char *line = text; line; line = procfs_next_line(line)) {
        const char *cursor = text_after(line, key);
        if (cursor && isblank((unsigned char)*cursor))
            return procfs_take_counts(&cursor, out, count) ? 0 : -EBADMSG;
    }
    return -ENOENT;
}

int procfs_read_counts(struct procfs_probe *probe, size_t file, uint64_t *out, size_t count) {
    int r = host_file_read(probe->host, &probe->files[file], &probe->text);
    if (r < 0)
        return r;
    const char *cursor = buf_text(&probe->text);
    return procfs_take_counts(&cursor, out, count) && procfs_line_ends(cursor) ? 0 : -EBADMSG;
}

int procfs_update_limit(struct procfs_probe *probe, size_t file, uint64_t used, usec_t now_usec,
                        struct procfs_limit *limit) {
    if (probe->host->live && now_usec < limit->due_usec && used <= limit->value / 2)
        return 0;
    int r = procfs_read_counts(probe, file, &limit->value, 1);
    limit->due_usec = r < 0 ? 0 : usec_next_tick(now_usec, LIMIT_PERIOD_USEC);
    return r;
}

int procfs_read_loadavg(struct procfs_probe *probe, size_t file, struct loadavg *out) {
    int r = host_file_read(probe->host, &probe->files[file], &probe->text);
    if (r < 0)
        return r;
    const char *cursor = buf_text(&probe->text);
    for (size_t i = 0; i < ARRAY_LEN(out->load); i++)
        if (!procfs_take_decimal(&cursor, &out->load[i]))
            return -EBADMSG;
    /* The last PID is of no use, but shows that the total before it was not cut short. */
    uint64_t running, last_pid;
    bool whole = procfs_take_counts(&cursor, &running, 1) && *cursor++ == '/' &&
                 procfs_take_counts(&cursor, &out->threads, 1) && procfs_take_counts(&cursor, &last_pid, 1);
    return whole ? 0 : -EBADMSG;
}

void procfs_unknown(struct readings *out, size_t signal, const char *instance, const char *path, int code) {
    if (code == -EBADMSG)
        readings_unknown(out, signal, instance, "%s is garbled or cut short", path);
    else
        readings_unknown(out, signal, instance, "cannot read %s: %s", path, strerror(-code));
}

struct procfs_probe *procfs_probe_open(const struct host *host, const char *const *paths, size_t count) {
    struct procfs_probe *probe = xcalloc(1, sizeof *probe + count * sizeof *probe->files);
    probe->host = host;
    probe->file_count = count;
    for (size_t i = 0; i < count; i++)
        probe->files[i].path = paths[i];
    return probe;
}

void procfs_probe_close(void *state) {
    struct procfs_probe *probe = state;
    for (size_t i = 0; i < probe->file_count; i++)
        host_file_close(&probe->files[i]);
    buf_free(&probe->text);
    free(probe);
}
