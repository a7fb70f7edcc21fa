#include "sample/log_feed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define POLL_USEC (5 * USEC_PER_SEC)
/* `check` must end, even if sysfs never answers. */
#define ONCE_PATIENCE_USEC (20 * USEC_PER_SEC)

/* Time that other processes take from the agent is not a pattern's fault. */
static usec_t thread_time_usec(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (usec_t)time.tv_sec * USEC_PER_SEC + time.tv_nsec / 1000;
}

static enum line_origin origin_of(const struct log_feed *feed) {
    if (!feed->once || !feed->path || feed->own_log)
        return LINES_OF_THIS_HOST;
    return feed->env->host->live ? LINES_SAVED : LINES_SAVED_WITH_HOST;
}

static void put_saved(struct log_feed *feed, const struct kernel_line *line) {
    if (line->boot != feed->boot)
        line_judge_end(feed->judge, feed->now);
    feed->boot = line->boot;
    /* Its stamps say nothing about this host's uptime. */
    struct kernel_line saved = *line;
    saved.age_usec = 0;
    line_judge_put(feed->judge, &saved, line->clock_usec, feed->now);
}

static void on_line(void *context, const struct kernel_line *line) {
    struct log_feed *feed = context;
    feed->lines++;
    if (origin_of(feed) != LINES_OF_THIS_HOST) {
        put_saved(feed, line);
        return;
    }
    if (line->stamp_usec != USEC_NEVER) {
        feed->stamp_usec = line->stamp_usec;
        feed->stamp_read_usec = feed->now.usec;
    }
    line_judge_put(feed->judge, line, feed->stamp_usec + feed->now.usec - feed->stamp_read_usec, feed->now);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *context) {
    struct log_feed *feed = context;
    feed->has_more = true;
    return 0;
}

static bool is_open(const struct log_feed *feed) {
    return feed->log || feed->thread;
}

static void close_log(struct log_feed *feed) {
    feed->source = sd_event_source_disable_unref(feed->source);
    feed->earlier_overruns = log_feed_overruns(feed);
    if (feed->log)
        kernel_log_close(TAKE(feed->log));
    if (feed->thread)
        log_thread_stop(TAKE(feed->thread));
    free(TAKE(feed->problem));
}

/* Takes over one of the two. */
static void start_reading(struct log_feed *feed, struct kernel_log *log, struct log_thread *thread) {
    close_log(feed);
    feed->log = log;
    feed->thread = thread;
    feed->has_more = true;
    feed->at_end = feed->reached_end = feed->must_open = false;
    line_judge_rewind(feed->judge);
    /* Without the source, polling still follows the log. */
    if (!feed->once)
        sd_event_add_io(feed->event, &feed->source, thread ? log_thread_fd(thread) : kernel_log_fd(log),
                        EPOLLIN, on_readable, feed);
    engine_put_log_state(feed->engine, LOG_CATCHING_UP, NULL);
}

static bool follows_regular_file(const struct log_feed *feed) {
    struct stat status;
    return feed->path && !feed->once && stat(feed->path, &status) == 0 && S_ISREG(status.st_mode);
}

/* On failure, a log that was open stays open. */
static int open_log(struct log_feed *feed, struct error *error) {
    struct kernel_log *log = NULL;
    struct log_thread *thread = NULL;
    if (!feed->path && !feed->env->host->live) {
        error_set(error, "a captured host has no kernel log; give one with --kernel-log");
        engine_put_log_state(feed->engine, LOG_UNREADABLE, error->message);
        return -1;
    }
    int r = feed->saved_paths ? kernel_log_open_saved(feed->saved_paths, &log, error)
                              : kernel_log_open(feed->env->host, feed->path, !feed->once, &log, error);
    if (r < 0) {
        feed->must_open = !feed->once;
        if (!is_open(feed))
            engine_put_log_state(feed->engine, LOG_UNREADABLE, error->message);
        return r;
    }
    feed->rewinds = !feed->path || follows_regular_file(feed);
    /* On a node that has no thread to give, the loop reads the file itself. */
    if (feed->path && feed->rewinds && log_thread_start(log, feed->env->host, feed->path, &thread) == 0)
        log = NULL;
    start_reading(feed, log, thread);
    return 0;
}

static void open_again(struct log_feed *feed) {
    struct log_thread *thread;
    if (!feed->thread)
        open_log(feed, &(struct error){0});
    else if (log_thread_start(NULL, feed->env->host, feed->path, &thread) == 0)
        start_reading(feed, NULL, thread);
    else
        feed->must_open = true;
}

int log_feed_open(struct log_feed *feed, struct error *error) {
    feed->judge = line_judge_new(feed->engine, feed->env->devices, origin_of(feed));
    feed->judge->scans = !feed->once;
    feed->judge->around.clock = thread_time_usec;
    int r = open_log(feed, error);
    return feed->path ? r : 0;
}

void log_feed_close(struct log_feed *feed) {
    close_log(feed);
    if (feed->judge)
        line_judge_free(TAKE(feed->judge));
}

static void read_some(struct log_feed *feed) {
    if (feed->thread) {
        feed->has_more = false;
        feed->at_end = log_thread_read(feed->thread, feed->now.usec, on_line, feed, &feed->problem);
        feed->reached_end |= feed->at_end;
        return;
    }
    int r = kernel_log_read(feed->log, on_line, feed);
    feed->has_more = r > 0;
    feed->at_end = r == 0;
    feed->reached_end |= feed->at_end;
    free(TAKE(feed->problem));
    if (r < 0 && kernel_log_problem(feed->log))
        feed->problem = xstrdup(kernel_log_problem(feed->log));
    else if (r < 0)
        feed->problem = xasprintf("cannot read %s: %s", kernel_log_name(feed->log), strerror(-r));
    if (log_feed_overruns(feed) > 2 * feed->overruns_told) {
        feed->overruns_told = log_feed_overruns(feed);
        pending_events_add(&feed->engine->pending_events, NULL, true,
                           "the kernel overwrote lines before they were read (%llu times so far)",
                           (unsigned long long)feed->overruns_told);
    }
}

static void tell_state(struct log_feed *feed) {
    enum log_state state = LOG_FOLLOWING;
    if (feed->problem)
        state = LOG_UNREADABLE;
    else if (!feed->reached_end || line_judge_is_behind(feed->judge) || line_judge_is_full(feed->judge))
        state = LOG_CATCHING_UP;
    if (state != feed->engine->log_state || !streq(feed->problem, feed->engine->log_problem))
        engine_put_log_state(feed->engine, state, feed->problem);
}

static void collect_scan(struct log_feed *feed) {
    if (!feed->scanner)
        return;
    /* A reload can replace the sampler, and a ticket is only good with the one that gave it. */
    if (feed->scanner != feed->inventory) {
        feed->scanner = feed->inventory;
        feed->ticket = sampler_request(feed->inventory);
    } else if (sampler_has_answered(feed->scanner, feed->ticket)) {
        feed->scanner = NULL;
        line_judge_finish_scan(feed->judge);
    }
}

static void ask_for_scan(struct log_feed *feed) {
    if (!feed->scanner && line_judge_start_scan(feed->judge)) {
        feed->scanner = feed->inventory;
        feed->ticket = sampler_request(feed->inventory);
    }
}

static void tell_long_wait(struct log_feed *feed) {
    if (feed->wait_told || feed->judge->inventory_known || !line_judge_is_behind(feed->judge) ||
        feed->now.usec - feed->first_run_usec < POLL_USEC)
        return;
    feed->wait_told = true;
    pending_events_add(&feed->engine->pending_events, NULL, true,
                       "kernel lines about devices are waiting until sysfs has been read; the node does not "
                       "count as checked before then");
}

static usec_t follow(struct log_feed *feed) {
    struct line_judge *judge = feed->judge;
    bool due = feed->now.usec >= feed->poll_usec;
    if (due)
        feed->poll_usec = usec_next_tick(feed->now.usec, POLL_USEC);
    if (due && feed->must_open)
        open_again(feed);
    if (!is_open(feed))
        return feed->must_open ? feed->poll_usec : USEC_NEVER;

    collect_scan(feed);
    line_judge_settle(judge, feed->now);
    if ((feed->has_more || due) && !line_judge_is_full(judge))
        read_some(feed);
    /* While lines are unread, one of them may yet take back a line that waits. */
    usec_t deadline_usec = feed->poll_usec;
    if (feed->at_end || feed->problem || line_judge_is_full(judge))
        deadline_usec = usec_min(deadline_usec, line_judge_run(judge, feed->now));
    ask_for_scan(feed);
    tell_long_wait(feed);
    tell_state(feed);

    bool paused = line_judge_is_full(judge), failing = feed->log && feed->problem;
    /* A descriptor that stays readable while it is not read must not spin the loop. */
    if (feed->source)
        sd_event_source_set_enabled(feed->source, paused || failing ? SD_EVENT_OFF : SD_EVENT_ON);
    return feed->has_more && !paused ? feed->now.usec : deadline_usec;
}

static usec_t read_once(struct log_feed *feed) {
    struct line_judge *judge = feed->judge;
    if (!feed->log || feed->engine->log_state != LOG_CATCHING_UP)
        return USEC_NEVER;
    usec_t give_up_usec = feed->first_run_usec + ONCE_PATIENCE_USEC;
    if (!judge->inventory_known && feed->now.usec < give_up_usec && !sampler_has_sampled(feed->inventory))
        return give_up_usec;
    /* A saved log can be judged by what it tells itself. */
    judge->inventory_known |= origin_of(feed) != LINES_OF_THIS_HOST;
    read_some(feed);
    if (feed->has_more && !line_judge_is_full(judge))
        return feed->now.usec;
    line_judge_end(judge, feed->now);
    if (!feed->problem && line_judge_is_behind(judge))
        feed->problem = xstrdup("its lines name devices, and sysfs cannot be read to tell whose they are");
    tell_state(feed);
    return USEC_NEVER;
}

usec_t log_feed_run(struct log_feed *feed, struct moment now) {
    if (!feed->started)
        feed->first_run_usec = feed->stamp_read_usec = now.usec;
    feed->started = true;
    feed->now = now;
    feed->judge->inventory_known = feed->devices_generation > 0;
    return feed->once ? read_once(feed) : follow(feed);
}

void log_feed_rewind(struct log_feed *feed) {
    if (feed->rewinds)
        open_again(feed);
}

uint64_t log_feed_overruns(const struct log_feed *feed) {
    return feed->earlier_overruns + (feed->log ? kernel_log_overruns(feed->log) : 0);
}

uint64_t log_feed_slow_matches(const struct log_feed *feed) {
    return feed->judge->slow_matches;
}
