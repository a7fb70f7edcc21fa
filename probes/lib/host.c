#include "host.h"
#include "probes/lib/kept_files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

/* Declares `path` from the calling function's format arguments. On the stack, it would cost each thread a
 * page. */
#define FORMAT_PATH(format)                                                                                  \
    va_list args;                                                                                            \
    va_start(args, format);                                                                                  \
    AUTO_FREE char *path = xvasprintf((format), args);                                                       \
    va_end(args)

int host_open(struct host *host, const char *root, struct error *error) {
    AUTO_FREE char *real = realpath(root ? root : "/", NULL);
    struct stat status;
    if (!real || stat(real, &status) < 0)
        return FAIL(error, -ENOENT, "cannot use %s as the root: %s", root, strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return FAIL(error, -ENOTDIR, "cannot use %s as the root: it is not a directory", root);
    bool live = streq(real, "/");
    *host = (struct host){.root = xstrdup(live ? "" : real), .live = live};
    return 0;
}

void host_close(struct host *host) {
    free(TAKE(host->root));
}

struct host host_keeping_files(const struct host *host) {
    struct host view = *host;
    view.kept = host->live && !host->observer ? xcalloc(1, sizeof *view.kept) : NULL;
    return view;
}

void host_drop_files(const struct host *view) {
    if (view->kept)
        kept_files_clear(view->kept);
}

void host_view_close(struct host *view) {
    host_drop_files(view);
    free(TAKE(view->kept));
}

void host_observe(const struct host *host, enum host_access access, const char *path) {
    if (host->observer)
        host->observer->path(host->observer->context, access, path);
}

void host_record_fact(const struct host *host, const char *name, const char *format, ...) {
    if (!host->observer)
        return;
    AUTO_FREE char *path = xasprintf(HOST_FACTS "/%s", name);
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    host->observer->fact(host->observer->context, path, text);
}

char *host_path(const struct host *host, const char *format, ...) {
    FORMAT_PATH(format);
    host_observe(host, HOST_LOOK, path);
    return xasprintf("%s%s", host->root, path);
}

/* Where the path is in this process's filesystem, with symlinks followed. NULL with errno on failure. */
static char *follow(const struct host *host, const char *path) {
    AUTO_FREE char *local = xasprintf("%s%s", host->root, path);
    /* Most paths that are tried are not there, and realpath takes a system call for each part to say so. */
    AUTO_CLOSE int fd = open(local, O_PATH | O_CLOEXEC);
    char *real = fd < 0 && errno == ENOENT ? NULL : realpath(local, NULL);
    if (!real)
        return NULL;
    const char *inside = text_after(real, host->root);
    if (inside && (!*inside || *inside == '/'))
        return real;
    free(real);
    errno = EXDEV;
    return NULL;
}

/* What to open for a path. A symlink in a captured copy must not bring in the machine that reads it. */
static char *locate(const struct host *host, enum host_access access, const char *path) {
    host_observe(host, access, path);
    return host->live ? xstrdup(path) : follow(host, path);
}

/* A descriptor or a negative errno. */
static int open_file(const struct host *host, const char *path) {
    AUTO_FREE char *local = locate(host, HOST_READ, path);
    int fd = local ? open(local, READ_FLAGS) : -1;
    return fd < 0 ? -errno : fd;
}

bool host_exists(const struct host *host, const char *format, ...) {
    FORMAT_PATH(format);
    AUTO_FREE char *local = locate(host, HOST_LOOK, path);
    return local && access(local, F_OK) == 0;
}

/* procfs hands over whole lines up to a page, so a read that leaves much of one free was the last. */
static int read_kernel_file(int fd, struct buf *out) {
    char chunk[4096];
    ssize_t got;
    buf_clear(out);
    do {
        got = pread(fd, chunk, sizeof chunk, (off_t)out->length);
        if (got < 0)
            return -errno;
        buf_append(out, chunk, (size_t)got);
    } while ((size_t)got > sizeof chunk / 2 && out->length <= HOST_FILE_MAX_BYTES);
    return out->length > HOST_FILE_MAX_BYTES ? -EFBIG : 0;
}

int host_read(const struct host *host, struct buf *out, const char *format, ...) {
    FORMAT_PATH(format);
    int kept_fd = kept_files_find(host->kept, path);
    if (kept_fd >= 0 && read_kernel_file(kept_fd, out) == 0)
        return 0;
    kept_files_remove(host->kept, path);
    buf_clear(out);
    AUTO_CLOSE int fd = open_file(host, path);
    int r = fd < 0 ? fd : buf_read_fd(out, fd, HOST_FILE_MAX_BYTES);
    if (r >= 0)
        kept_files_offer(host->kept, path, &fd);
    return r;
}

/* How many bytes, or a negative errno. */
static ssize_t read_start(const struct host *host, const char *path, char *out, size_t size) {
    int kept_fd = kept_files_find(host->kept, path);
    ssize_t got = kept_fd < 0 ? -1 : pread(kept_fd, out, size, 0);
    if (got >= 0)
        return got;
    kept_files_remove(host->kept, path);
    AUTO_CLOSE int fd = open_file(host, path);
    if (fd < 0)
        return fd;
    got = read(fd, out, size);
    if (got < 0)
        return -errno;
    kept_files_offer(host->kept, path, &fd);
    return got;
}

static int read_word(const struct host *host, const char *path, char *out, size_t size) {
    *out = '\0';
    ssize_t got = read_start(host, path, out, size - 1);
    if (got < 0)
        return (int)got;
    out[got] = '\0';
    const char *word = text_trim(out);
    memmove(out, word, strlen(word) + 1);
    return 0;
}

int host_read_word(const struct host *host, char *out, size_t size, const char *format, ...) {
    FORMAT_PATH(format);
    return read_word(host, path, out, size);
}

int host_parse_number(const char *text, double *out) {
    text += strspn(text, " \t\r\n");
    const char *digits = text + (*text == '-');
    if (!isdigit((unsigned char)*digits))
        return -EBADMSG;
    char *end;
    errno = 0;
    double magnitude = (double)strtoull(digits, &end, text_after(digits, "0x") ? 16 : 10);
    if (errno != 0 || end[strspn(end, " \t\r\n")] != '\0')
        return -EBADMSG;
    *out = digits == text ? magnitude : -magnitude;
    return 0;
}

int host_read_number(const struct host *host, double *out, const char *format, ...) {
    FORMAT_PATH(format);
    char word[128];
    int r = read_word(host, path, word, sizeof word);
    return r < 0 ? r : host_parse_number(word, out);
}

static int visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

int host_list(const struct host *host, char ***out, const char *format, ...) {
    FORMAT_PATH(format);
    AUTO_FREE char *local = locate(host, HOST_LIST, path);
    if (!local)
        return -errno;
    struct dirent **entries;
    int count = scandir(local, &entries, visible, alphasort);
    if (count < 0)
        return -errno;
    *out = xcalloc((size_t)count + 1, sizeof **out);
    for (int i = 0; i < count; i++) {
        (*out)[i] = xstrdup(entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

int host_resolve(const struct host *host, char **out, const char *format, ...) {
    FORMAT_PATH(format);
    host_observe(host, HOST_LOOK, path);
    AUTO_FREE char *real = follow(host, path);
    if (!real)
        return -errno;
    const char *inside = real + strlen(host->root);
    *out = xstrdup(*inside ? inside : "/");
    return 0;
}

int host_file_read(const struct host *host, struct host_file *file, struct buf *out) {
    if (!host->live)
        return host_read(host, out, "%s", file->path);
    buf_clear(out);
    if (!file->open) {
        file->fd = open_file(host, file->path);
        if (file->fd < 0)
            return file->fd;
        file->open = true;
    }
    int r = read_kernel_file(file->fd, out);
    if (r < 0)
        host_file_close(file);
    return r;
}

void host_file_close(struct host_file *file) {
    if (file->open)
        close(file->fd);
    file->open = false;
}
