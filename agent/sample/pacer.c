#include "sample/pacer.h"
#include "system/thread.h"

#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define LATE_USEC (100 * USEC_PER_MSEC)

struct paced {
    struct runner *runner;
    usec_t tick_usec; /* it is not touched before then, since a cache miss costs as much as a read */
};

struct pacer {
    struct cancel cancel;
    int late_fd; /* a timer that the thread puts off after each round */
    sd_event_source *late_source;

    pthread_mutex_t lock; /* guards the rest, and is never held during a call of a probe */
    pthread_cond_t has_ended;
    struct paced *runners;
    size_t runner_count;
    bool is_late, ended;
};

/* With the lock held. */
static void set_late(struct pacer *pacer, bool is_late) {
    pacer->is_late = is_late;
    for (size_t i = 0; i < pacer->runner_count; i++)
        runner_set_paced(pacer->runners[i].runner, !is_late);
}

static int on_late(sd_event_source *source, int fd, uint32_t events, void *context) {
    struct pacer *pacer = context;
    LOCK(&pacer->lock);
    /* There is nothing to read if the round has ended meanwhile. */
    if (read(fd, &(uint64_t){0}, sizeof(uint64_t)) > 0)
        set_late(pacer, true);
    return 0;
}

static struct runner *claim_next(struct pacer *pacer, size_t *index, usec_t now_usec) {
    LOCK(&pacer->lock);
    while (*index < pacer->runner_count) {
        const struct paced *paced = &pacer->runners[(*index)++];
        if (now_usec >= paced->tick_usec && runner_claim(paced->runner, now_usec))
            return paced->runner;
    }
    return NULL;
}

/* With the lock held. */
static void expect_round(struct pacer *pacer, usec_t at_usec) {
    usec_t late_usec = at_usec == USEC_NEVER ? 0 : at_usec + LATE_USEC;
    struct itimerspec timer = {.it_value = {late_usec / USEC_PER_SEC, late_usec % USEC_PER_SEC * 1000}};
    timerfd_settime(pacer->late_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

/* Returns when the next round begins. */
static usec_t end_round(struct pacer *pacer, usec_t began_usec) {
    LOCK(&pacer->lock);
    if (pacer->is_late)
        set_late(pacer, false);
    usec_t next_usec = USEC_NEVER;
    for (size_t i = 0; i < pacer->runner_count; i++) {
        struct paced *paced = &pacer->runners[i];
        if (began_usec >= paced->tick_usec)
            paced->tick_usec = runner_next_tick_usec(paced->runner, began_usec);
        next_usec = usec_min(next_usec, paced->tick_usec);
    }
    expect_round(pacer, next_usec);
    return next_usec;
}

static void *thread_main(void *context) {
    struct pacer *pacer = context;
    usec_t now_usec;
    do {
        now_usec = clock_monotonic_usec();
        size_t index = 0;
        for (struct runner *runner; (runner = claim_next(pacer, &index, now_usec));)
            runner_sample_claimed(runner);
    } while (cancel_wait(&pacer->cancel, NO_SOURCE, end_round(pacer, now_usec)) >= 0);
    LOCK(&pacer->lock);
    pacer->ended = true;
    pthread_cond_signal(&pacer->has_ended);
    return NULL;
}

struct pacer *pacer_new(sd_event *event) {
    struct pacer *pacer = xcalloc(1, sizeof *pacer);
    pthread_mutex_init(&pacer->lock, NULL);
    condition_init(&pacer->has_ended);
    pacer->late_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (cancel_open(&pacer->cancel) == 0 && pacer->late_fd >= 0 &&
        sd_event_add_io(event, &pacer->late_source, pacer->late_fd, EPOLLIN, on_late, pacer) >= 0 &&
        thread_start(thread_main, pacer) == 0)
        return pacer;
    pacer->ended = true;
    pacer_free(pacer, 0);
    return NULL;
}

static bool await_end(struct pacer *pacer, usec_t until_usec) {
    LOCK(&pacer->lock);
    while (!pacer->ended && condition_wait(&pacer->has_ended, &pacer->lock, until_usec))
        continue;
    return pacer->ended;
}

void pacer_free(struct pacer *pacer, usec_t patience_usec) {
    sd_event_source_disable_unref(pacer->late_source);
    cancel_request(&pacer->cancel);
    if (!await_end(pacer, clock_monotonic_usec() + patience_usec))
        return;
    close_at(&pacer->late_fd);
    cancel_close(&pacer->cancel);
    pthread_cond_destroy(&pacer->has_ended);
    pthread_mutex_destroy(&pacer->lock);
    free(pacer->runners);
    free(pacer);
}

/* With the lock held. The count when it is not there. */
static size_t index_of(const struct pacer *pacer, const struct runner *runner) {
    size_t index = 0;
    while (index < pacer->runner_count && pacer->runners[index].runner != runner)
        index++;
    return index;
}

void pacer_add(struct pacer *pacer, struct runner *runner) {
    LOCK(&pacer->lock);
    size_t index = index_of(pacer, runner);
    if (index == pacer->runner_count)
        ARRAY_PUSH(pacer->runners, pacer->runner_count)->runner = runner;
    pacer->runners[index].tick_usec = 0;
    runner_set_paced(runner, !pacer->is_late);
    expect_round(pacer, clock_monotonic_usec());
    cancel_wake(&pacer->cancel);
}

void pacer_remove(struct pacer *pacer, struct runner *runner) {
    LOCK(&pacer->lock);
    size_t index = index_of(pacer, runner);
    if (index < pacer->runner_count)
        pacer->runners[index] = pacer->runners[--pacer->runner_count];
}
