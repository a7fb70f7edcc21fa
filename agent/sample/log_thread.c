#include "sample/log_thread.h"

#include "cancel.h"
#include "system/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

/* The thread waits while this much is undelivered. With one more line, it still fits a buffer of 32 KiB. */
#define QUEUE_FULL_BYTES ((size_t)31 << 10)
#define RETRY_USEC (5 * USEC_PER_SEC)
#define STALL_USEC (5 * USEC_PER_SEC)

struct log_thread {
    /* Copies, since a stuck thread can outlive the monitor. */
    struct host host;
    char *path;
    struct kernel_log *log;
    struct cancel cancel;
    int notify_fd;
    struct buf taken; /* the event loop's; in a burst it and `queue` take turns, and so touch no more pages */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t drained;
    struct buf queue; /* for each line, a struct kernel_line and then its text and a NUL */
    bool at_end;
    char *problem;
    usec_t busy_since_usec; /* USEC_NEVER while the thread waits for us or for news */
};

static void thread_free(struct log_thread *thread) {
    kernel_log_close(thread->log);
    cancel_close(&thread->cancel);
    close_at(&thread->notify_fd);
    pthread_cond_destroy(&thread->drained);
    pthread_mutex_destroy(&thread->lock);
    buf_free(&thread->queue);
    buf_free(&thread->taken);
    free(thread->problem);
    free(thread->host.root);
    free(thread->path);
    free(thread);
}

static void enqueue(void *context, const struct kernel_line *line) {
    struct log_thread *thread = context;
    LOCK(&thread->lock);
    while (thread->queue.length >= QUEUE_FULL_BYTES && !cancel_is_requested(&thread->cancel)) {
        thread->busy_since_usec = USEC_NEVER;
        condition_wait(&thread->drained, &thread->lock, USEC_NEVER);
        thread->busy_since_usec = clock_monotonic_usec();
    }
    if (cancel_is_requested(&thread->cancel))
        return;
    if (thread->queue.length == 0)
        eventfd_write(thread->notify_fd, 1);
    thread->at_end = false;
    buf_append(&thread->queue, (const char *)line, sizeof *line);
    buf_append(&thread->queue, line->text, line->length + 1);
}

static void begin_call(struct log_thread *thread) {
    LOCK(&thread->lock);
    thread->busy_since_usec = clock_monotonic_usec();
}

static void end_call(struct log_thread *thread, int status, const char *problem) {
    LOCK(&thread->lock);
    bool at_end = status == 0;
    bool stalled = clock_monotonic_usec() - thread->busy_since_usec >= STALL_USEC;
    if (at_end != thread->at_end || stalled || !streq(problem, thread->problem))
        eventfd_write(thread->notify_fd, 1);
    thread->at_end = at_end;
    text_set(&thread->problem, problem);
    thread->busy_since_usec = USEC_NEVER;
}

/* As kernel_log_read. */
static int open_and_read(struct log_thread *thread, struct error *error) {
    if (!thread->log && kernel_log_open(&thread->host, thread->path, true, &thread->log, error) < 0)
        return -EIO;
    int r = kernel_log_read(thread->log, enqueue, thread);
    return r < 0 ? FAIL(error, r, "cannot read %s: %s", thread->path, strerror(-r)) : r;
}

static void *thread_main(void *context) {
    struct log_thread *thread = context;
    while (!cancel_is_requested(&thread->cancel)) {
        struct error error;
        begin_call(thread);
        int r = open_and_read(thread, &error);
        end_call(thread, r, r < 0 ? error.message : NULL);
        if (r > 0)
            continue;
        struct pollfd source = r == 0 ? (struct pollfd){kernel_log_fd(thread->log), POLLIN} : NO_SOURCE;
        cancel_wait(&thread->cancel, source, clock_monotonic_usec() + RETRY_USEC);
    }
    /* log_thread_stop has let go once the lock is free. */
    pthread_mutex_lock(&thread->lock);
    pthread_mutex_unlock(&thread->lock);
    thread_free(thread);
    return NULL;
}

int log_thread_start(struct kernel_log *log, const struct host *host, const char *path,
                     struct log_thread **out) {
    struct log_thread *thread = xcalloc(1, sizeof *thread);
    thread->host = (struct host){.root = xstrdup(host->root), .live = host->live};
    thread->path = xstrdup(path);
    thread->log = log;
    thread->busy_since_usec = USEC_NEVER;
    pthread_mutex_init(&thread->lock, NULL);
    condition_init(&thread->drained);
    int r = cancel_open(&thread->cancel);
    thread->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (thread->notify_fd < 0)
        r = -errno;
    if (r >= 0)
        r = thread_start(thread_main, thread);
    if (r < 0) {
        thread->log = NULL;
        thread_free(thread);
        return r;
    }
    *out = thread;
    return 0;
}

void log_thread_stop(struct log_thread *thread) {
    LOCK(&thread->lock);
    cancel_request(&thread->cancel);
    pthread_cond_broadcast(&thread->drained);
}

int log_thread_fd(const struct log_thread *thread) {
    return thread->notify_fd;
}

static bool take_queue(struct log_thread *thread, usec_t now_usec, char **problem) {
    LOCK(&thread->lock);
    eventfd_read(thread->notify_fd, &(eventfd_t){0});
    struct buf emptied = thread->taken;
    thread->taken = thread->queue;
    if (thread->at_end)
        buf_free(&emptied);
    thread->queue = emptied;
    pthread_cond_broadcast(&thread->drained);
    text_set(problem, thread->problem);
    if (!*problem && now_usec - thread->busy_since_usec >= STALL_USEC)
        *problem = xasprintf("cannot read %s: its filesystem does not answer", thread->path);
    return thread->at_end;
}

bool log_thread_read(struct log_thread *thread, usec_t now_usec, kernel_line_handler *handler, void *context,
                     char **problem) {
    struct buf *lines = &thread->taken;
    bool at_end = take_queue(thread, now_usec, problem);
    for (size_t offset = 0; offset < lines->length;) {
        struct kernel_line line;
        memcpy(&line, lines->data + offset, sizeof line);
        line.text = lines->data + offset + sizeof line;
        handler(context, &line);
        offset += sizeof line + line.length + 1;
    }
    buf_clear(lines);
    if (at_end)
        buf_free(lines);
    return at_end;
}
