#include "sample/runner.h"
#include "sample/schedule.h"
#include "system/thread.h"

#include <stdlib.h>
#include <sys/eventfd.h>

/* With this many not taken the probe is not called, so the rest wait in the kernel or the file. */
#define OCCURRENCES_MAX 1024
#define HURRY_USEC USEC_PER_SEC
#define BUSY_RETRY_USEC (20 * USEC_PER_MSEC)

struct runner {
    const struct source *source;
    struct probe_env env;
    int notify_fd;
    struct cancel cancel;
    atomic_bool subject_has_answered;

    pthread_mutex_t calling; /* held during each call of the probe, and guards this group */
    bool opened;
    int awaited_fd; /* the probe's wake_source, as its own thread last saw it */
    void *state;
    struct readings measured;
    struct occurrences emitted;

    pthread_mutex_t lock; /* guards the rest, and is never held during a call of the probe */
    pthread_cond_t has_ended;
    struct schedule schedule;
    struct runner_status status;
    uint64_t ticket;
    struct tripwires wires;
    struct readings published;
    usec_t published_usec;
    bool changed, must_publish;
    bool paced;
    bool parked; /* the probe has nothing to watch, and its thread has ended */
    struct occurrences occurrences;
};

/* A probe that has answered is not stalled, unless it has said that it cannot tell. */
static void add_no_stall(struct readings *readings, const struct probe *probe) {
    readings_sort(readings);
    for (size_t i = 0; i < probe->signal_count; i++) {
        if ((probe->signals[i].flags & SIGNAL_STALL) && !readings_find(readings, i, NULL)) {
            readings_add(readings, i, NULL, 0, NAN, NULL);
            readings_sort(readings);
        }
    }
}

static void notify(const struct runner *runner) {
    if (runner->source->probe->blocking)
        eventfd_write(runner->notify_fd, 1);
}

/* With the lock held. */
static void end_call(struct runner *runner) {
    runner->status.call_usec = 0;
    runner->subject_has_answered = false;
    if (runner->emitted.count > 0) {
        occurrences_move(&runner->occurrences, &runner->emitted);
        notify(runner);
    }
}

/* Returns the ticket that this sample answers. */
static uint64_t begin_sample(struct runner *runner, usec_t now_usec) {
    LOCK(&runner->lock);
    runner->status.call_usec = now_usec;
    runner->schedule.requested = false;
    return runner->ticket;
}

/* With the lock held. Says whether a rule may change. */
static bool publish(struct runner *runner, usec_t now_usec) {
    struct readings *before = &runner->published, *after = &runner->measured;
    if (!runner->must_publish && readings_equal(before, after))
        return false;
    bool is_news = runner->must_publish || tripwires_are_tripped(&runner->wires, before, after);
    if (tripwires_are_near(&runner->wires, before, after, now_usec - runner->published_usec,
                           runner->schedule.period_usec))
        runner->schedule.hurry_until_usec = now_usec + HURRY_USEC;
    struct readings older = *before;
    *before = *after;
    *after = older;
    runner->published_usec = now_usec;
    runner->changed = runner->status.has_readings = true;
    runner->must_publish = false;
    return is_news;
}

static bool watches_nothing(const struct runner *runner) {
    for (size_t i = 0; i < runner->measured.count; i++)
        if (!runner->measured.items[i].how_to_watch)
            return false;
    return true;
}

static bool end_sample(struct runner *runner, usec_t began_usec, uint64_t ticket) {
    LOCK(&runner->lock);
    end_call(runner);
    runner->schedule.samples++;
    runner->schedule.began_usec = began_usec;
    runner->schedule.ended_usec = runner->status.sampled_usec = clock_monotonic_usec();
    runner->schedule.found_nothing = watches_nothing(runner);
    if (schedule_is_warming_up(&runner->schedule))
        return false;
    bool is_news = publish(runner, began_usec) || ticket > runner->status.answered;
    runner->status.answered = ticket;
    runner->schedule.is_slowed =
        runner->source->probe->may_slow && tripwires_are_far(&runner->wires, &runner->published);
    return is_news;
}

/* With `calling` held. Says whether the event loop has to hear of it. */
static bool sample(struct runner *runner, usec_t now_usec) {
    const struct probe *probe = runner->source->probe;
    uint64_t ticket = begin_sample(runner, now_usec);
    if (!runner->opened)
        runner->state = probe->open(&runner->env, &runner->source->args);
    runner->opened = true;
    readings_clear(&runner->measured);
    probe->sample(runner->state, now_usec, &runner->measured);
    add_no_stall(&runner->measured, probe);
    return end_sample(runner, now_usec, ticket);
}

static bool is_quick(const struct probe *probe) {
    return !probe->blocking || probe->quick;
}

/* Looking for hardware that is not there is quick too. */
static bool may_leave_search_to_pacer(const struct probe *probe) {
    return !is_quick(probe) && !probe->wake_source && !probe->is_idle && !probe->never_rests;
}

/* For the probe's own thread, or the event loop. */
static usec_t next_due_usec(struct runner *runner) {
    LOCK(&runner->lock);
    if (runner->paced && is_quick(runner->source->probe) && schedule_is_regular(&runner->schedule))
        return USEC_NEVER;
    return schedule_due_usec(&runner->schedule);
}

/* With `calling` held, since the pacer may have just taken that sample. */
static void sample_if_due(struct runner *runner) {
    usec_t now_usec = clock_monotonic_usec();
    if (now_usec >= next_due_usec(runner) && sample(runner, now_usec))
        notify(runner);
}

static void sample_on_thread(struct runner *runner) {
    LOCK(&runner->calling);
    sample_if_due(runner);
}

static void begin_wake(struct runner *runner) {
    LOCK(&runner->lock);
    runner->status.call_usec = clock_monotonic_usec();
}

static void end_wake(struct runner *runner, bool wants_sample) {
    LOCK(&runner->lock);
    end_call(runner);
    if (wants_sample)
        runner->schedule.requested = true;
}

/* With `calling` held. */
static struct pollfd wake_source(const struct runner *runner) {
    const struct probe *probe = runner->source->probe;
    return probe->wake_source && runner->opened ? probe->wake_source(runner->state) : NO_SOURCE;
}

static struct pollfd begin_wait(struct runner *runner) {
    LOCK(&runner->calling);
    struct pollfd source = wake_source(runner);
    runner->awaited_fd = source.fd;
    return source;
}

static void wait_until(struct runner *runner, usec_t due_usec) {
    if (cancel_wait(&runner->cancel, begin_wait(runner), due_usec) <= 0)
        return;
    LOCK(&runner->calling);
    begin_wake(runner);
    end_wake(runner, runner->source->probe->woken(runner->state));
}

static bool is_full(struct runner *runner) {
    LOCK(&runner->lock);
    return runner->occurrences.count >= OCCURRENCES_MAX;
}

static void close_state(struct runner *runner) {
    LOCK(&runner->calling);
    if (runner->opened)
        runner->source->probe->close(runner->state);
}

/* Once the lock is released, the event loop may free the runner. */
static void close_probe(struct runner *runner) {
    close_state(runner);
    LOCK(&runner->lock);
    runner->status.ended = true;
    pthread_cond_signal(&runner->has_ended);
    notify(runner);
}

static bool is_idle(struct runner *runner) {
    const struct probe *probe = runner->source->probe;
    LOCK(&runner->calling);
    return runner->opened && probe->is_idle && probe->is_idle(runner->state);
}

/* Once this has said true, the thread must not touch the runner again. */
static bool park(struct runner *runner) {
    bool awaits_uevent = is_idle(runner);
    LOCK(&runner->lock);
    bool is_left_to_pacer =
        runner->paced && runner->schedule.found_nothing && may_leave_search_to_pacer(runner->source->probe);
    runner->parked = (awaits_uevent || is_left_to_pacer) && runner->status.has_readings &&
                     !runner->schedule.requested && !cancel_is_requested(&runner->cancel);
    return runner->parked;
}

static void *thread_main(void *context) {
    struct runner *runner = context;
    while (!cancel_is_requested(&runner->cancel)) {
        if (park(runner))
            return NULL;
        usec_t due_usec = next_due_usec(runner), now_usec = clock_monotonic_usec();
        if (is_full(runner))
            cancel_wait(&runner->cancel, NO_SOURCE, USEC_NEVER);
        else if (now_usec < due_usec)
            wait_until(runner, due_usec);
        else
            sample_on_thread(runner);
    }
    close_probe(runner);
    return NULL;
}

int runner_start(const struct source *source, const struct probe_env *env, usec_t period_usec, int notify_fd,
                 struct runner **out) {
    struct runner *runner = xcalloc(1, sizeof *runner);
    runner->source = source;
    runner->env = *env;
    runner->env.cancel = &runner->cancel;
    runner->env.occurrences = &runner->emitted;
    runner->env.subject_has_answered = &runner->subject_has_answered;
    runner->notify_fd = notify_fd;
    runner->cancel.fd = runner->awaited_fd = -1;
    runner->schedule = (struct schedule){
        .period_usec = period_usec,
        .of_rule = source->of_rule,
        .may_rest = source->probe->blocking && !source->probe->never_rests && env->host->live,
    };
    runner->must_publish = true;
    pthread_mutex_init(&runner->calling, NULL);
    pthread_mutex_init(&runner->lock, NULL);
    condition_init(&runner->has_ended);

    int r = source->probe->blocking ? cancel_open(&runner->cancel) : 0;
    if (r == 0 && source->probe->blocking)
        r = thread_start(thread_main, runner);
    if (r < 0) {
        runner_free(runner);
        return r;
    }
    *out = runner;
    return 0;
}

static bool is_parked(struct runner *runner) {
    LOCK(&runner->lock);
    return runner->parked;
}

void runner_stop(struct runner *runner) {
    if (runner->source->probe->blocking)
        cancel_request(&runner->cancel);
    if (!runner->source->probe->blocking || is_parked(runner))
        close_probe(runner);
}

bool runner_await_end(struct runner *runner, usec_t until_usec) {
    LOCK(&runner->lock);
    while (!runner->status.ended && condition_wait(&runner->has_ended, &runner->lock, until_usec))
        continue;
    return runner->status.ended;
}

void runner_free(struct runner *runner) {
    readings_free(&runner->measured);
    readings_free(&runner->published);
    occurrences_clear(&runner->emitted);
    occurrences_clear(&runner->occurrences);
    tripwires_clear(&runner->wires);
    cancel_close(&runner->cancel);
    pthread_cond_destroy(&runner->has_ended);
    pthread_mutex_destroy(&runner->lock);
    pthread_mutex_destroy(&runner->calling);
    free(runner);
}

usec_t runner_run(struct runner *runner, usec_t now_usec) {
    if (runner->source->probe->blocking)
        return USEC_NEVER;
    if (now_usec >= next_due_usec(runner)) {
        if (pthread_mutex_trylock(&runner->calling) != 0)
            return now_usec + BUSY_RETRY_USEC;
        sample_if_due(runner);
        pthread_mutex_unlock(&runner->calling);
    }
    return next_due_usec(runner);
}

struct runner_status runner_status(struct runner *runner) {
    LOCK(&runner->lock);
    /* An idle probe's readings do not age. */
    if (runner->parked && runner->source->probe->is_idle)
        runner->status.sampled_usec = clock_monotonic_usec();
    runner->status.subject_has_answered = runner->subject_has_answered;
    return runner->status;
}

bool runner_take_readings(struct runner *runner, struct readings *out) {
    LOCK(&runner->lock);
    if (!runner->changed)
        return false;
    runner->changed = false;
    readings_copy(out, &runner->published);
    return true;
}

void runner_take_occurrences(struct runner *runner, struct occurrences *out) {
    LOCK(&runner->lock);
    if (runner->occurrences.count >= OCCURRENCES_MAX)
        cancel_wake(&runner->cancel);
    occurrences_move(out, &runner->occurrences);
}

void runner_repeat(struct runner *runner) {
    LOCK(&runner->lock);
    runner->changed = runner->status.has_readings;
}

/* With the lock held. If no thread can be had, the pacer or the next request tries again. */
static void unpark(struct runner *runner) {
    if (runner->parked)
        runner->parked = thread_start(thread_main, runner) < 0;
}

/* With the lock held. */
static void request_sample(struct runner *runner) {
    if (!runner->schedule.requested)
        cancel_wake(&runner->cancel);
    runner->schedule.requested = true;
    unpark(runner);
}

void runner_refresh(struct runner *runner) {
    LOCK(&runner->lock);
    runner->must_publish = true;
    request_sample(runner);
}

void runner_request(struct runner *runner, uint64_t ticket) {
    LOCK(&runner->lock);
    runner->ticket = ticket;
    request_sample(runner);
}

void runner_set_period(struct runner *runner, usec_t period_usec) {
    LOCK(&runner->lock);
    runner->schedule.period_usec = period_usec;
    cancel_wake(&runner->cancel);
}

void runner_set_tripwires(struct runner *runner, struct tripwires wires) {
    LOCK(&runner->lock);
    tripwires_clear(&runner->wires);
    runner->wires = wires;
}

bool runner_can_be_paced(const struct source *source) {
    return !source->of_rule && (is_quick(source->probe) || may_leave_search_to_pacer(source->probe));
}

void runner_set_paced(struct runner *runner, bool paced) {
    LOCK(&runner->lock);
    if (runner->paced && !paced) {
        cancel_wake(&runner->cancel);
        unpark(runner);
    }
    runner->paced = paced;
}

usec_t runner_next_tick_usec(struct runner *runner, usec_t after_usec) {
    LOCK(&runner->lock);
    usec_t tick_usec = usec_next_tick(after_usec, schedule_period_usec(&runner->schedule));
    /* A sample just before a tick puts the next one a little after it. */
    usec_t due_usec = schedule_due_usec(&runner->schedule);
    bool is_ours = is_quick(runner->source->probe) && schedule_is_regular(&runner->schedule);
    return is_ours && due_usec > after_usec ? usec_min(tick_usec, due_usec) : tick_usec;
}

static bool begin_claim(struct runner *runner, usec_t now_usec) {
    LOCK(&runner->lock);
    if (now_usec < schedule_due_usec(&runner->schedule))
        return false;
    if (is_quick(runner->source->probe))
        return schedule_is_regular(&runner->schedule);
    bool was_parked = runner->parked;
    runner->parked = false;
    return was_parked;
}

bool runner_claim(struct runner *runner, usec_t now_usec) {
    if (pthread_mutex_trylock(&runner->calling) != 0)
        return false;
    if (begin_claim(runner, now_usec))
        return true;
    pthread_mutex_unlock(&runner->calling);
    return false;
}

/* False when it has been stopped, and so has to be closed. */
static bool regain_thread(struct runner *runner) {
    LOCK(&runner->lock);
    if (cancel_is_requested(&runner->cancel))
        return false;
    runner->parked = true;
    unpark(runner);
    return true;
}

void runner_sample_claimed(struct runner *runner) {
    const struct probe *probe = runner->source->probe;
    bool is_news = sample(runner, clock_monotonic_usec());
    /* Whoever takes the other samples may now have one to take, or something else to wait on. */
    bool is_handed_back = is_quick(probe) && (next_due_usec(runner) != USEC_NEVER ||
                                              wake_source(runner).fd != runner->awaited_fd);
    if (is_handed_back)
        cancel_wake(&runner->cancel);
    if (is_news || (is_handed_back && !probe->blocking))
        eventfd_write(runner->notify_fd, 1);
    pthread_mutex_unlock(&runner->calling);
    /* A slow probe was parked, and the pacer has stood in for its thread. So nobody else can end it. */
    if (!is_quick(probe) && !park(runner) && !regain_thread(runner))
        close_probe(runner);
}
