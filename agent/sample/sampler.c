#include "sample/sampler.h"
#include "sample/runner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define RETRY_USEC USEC_PER_SEC
/* How long a source may be silent before its readings are unknown. */
#define STALL_USEC (4500 * USEC_PER_MSEC)
#define STALL_GRID_USEC (500 * USEC_PER_MSEC)
#define STALL_REPORT_USEC USEC_PER_SEC

enum sampler_state {
    SAMPLER_OFF,
    SAMPLER_WAITING,
    SAMPLER_RUNNING,
    SAMPLER_STOPPING,
};

struct sampler {
    struct source source;
    const struct probe_env *env;
    int notify_fd;
    struct pacer *pacer;    /* or NULL */
    struct tripwires wires; /* until there is a runner to take them */

    enum sampler_state state;
    struct runner *runner; /* while RUNNING or STOPPING */
    bool wanted, has_predecessor, withheld;
    usec_t period_usec;
    usec_t wanted_usec, withheld_usec; /* since when */
    int start_error;                   /* of the latest try, or 0 */
    usec_t retry_usec;
    usec_t next_report_usec; /* of unknown readings */
    uint64_t requested, answered;
};

static void try_start(struct sampler *sampler, usec_t now_usec) {
    if (sampler->has_predecessor || now_usec < sampler->retry_usec)
        return;
    sampler->start_error = runner_start(&sampler->source, sampler->env, sampler->period_usec,
                                        sampler->notify_fd, &sampler->runner);
    if (sampler->start_error < 0) {
        sampler->retry_usec = now_usec + RETRY_USEC;
        return;
    }
    sampler->state = SAMPLER_RUNNING;
    runner_set_tripwires(sampler->runner, sampler->wires);
    sampler->wires = (struct tripwires){0};
    if (sampler->pacer)
        pacer_add(sampler->pacer, sampler->runner);
    if (sampler->requested > sampler->answered)
        runner_request(sampler->runner, sampler->requested);
}

/* Makes every change of state that is due, in the order of the diagram. */
static void advance(struct sampler *sampler, usec_t now_usec) {
    if (sampler->state == SAMPLER_RUNNING && !sampler->wanted) {
        sampler->answered = MAX(sampler->answered, runner_status(sampler->runner).answered);
        if (sampler->pacer)
            pacer_remove(sampler->pacer, sampler->runner);
        runner_stop(sampler->runner);
        sampler->state = SAMPLER_STOPPING;
    }
    if (sampler->state == SAMPLER_STOPPING && runner_status(sampler->runner).ended) {
        runner_free(TAKE(sampler->runner));
        sampler->state = SAMPLER_OFF;
    }
    if (sampler->state == SAMPLER_OFF || sampler->state == SAMPLER_WAITING)
        sampler->state = sampler->wanted ? SAMPLER_WAITING : SAMPLER_OFF;
    if (sampler->state == SAMPLER_WAITING)
        try_start(sampler, now_usec);
}

struct sampler *sampler_new(const struct source *source, const struct probe_env *env, int notify_fd) {
    struct sampler *sampler = xcalloc(1, sizeof *sampler);
    sampler->source = source_copy(source);
    sampler->env = env;
    sampler->notify_fd = notify_fd;
    sampler->period_usec = source->period_usec;
    sampler->wanted_usec = clock_monotonic_usec();
    return sampler;
}

bool sampler_free(struct sampler *sampler, usec_t patience_usec) {
    sampler_configure(sampler, false, sampler->period_usec);
    if (sampler->state == SAMPLER_STOPPING)
        runner_await_end(sampler->runner, clock_monotonic_usec() + patience_usec);
    if (!sampler_is_off(sampler))
        return false;
    tripwires_clear(&sampler->wires);
    source_clear(&sampler->source);
    free(sampler);
    return true;
}

const struct source *sampler_source(const struct sampler *sampler) {
    return &sampler->source;
}

void sampler_configure(struct sampler *sampler, bool wanted, usec_t period_usec) {
    usec_t now_usec = clock_monotonic_usec();
    if (wanted && !sampler->wanted)
        sampler->wanted_usec = now_usec;
    if (sampler->state == SAMPLER_RUNNING && period_usec != sampler->period_usec) {
        runner_set_period(sampler->runner, period_usec);
        if (sampler->pacer)
            pacer_add(sampler->pacer, sampler->runner);
    }
    sampler->wanted = wanted;
    sampler->period_usec = period_usec;
    advance(sampler, now_usec);
}

void sampler_set_pacer(struct sampler *sampler, struct pacer *pacer) {
    if (runner_can_be_paced(&sampler->source))
        sampler->pacer = pacer;
}

void sampler_set_tripwires(struct sampler *sampler, struct tripwires wires) {
    tripwires_clear(&sampler->wires);
    if (sampler->state == SAMPLER_RUNNING)
        runner_set_tripwires(sampler->runner, wires);
    else
        sampler->wires = wires;
}

void sampler_set_predecessor(struct sampler *sampler, bool has_predecessor) {
    sampler->has_predecessor = has_predecessor;
}

void sampler_set_withheld(struct sampler *sampler, bool withheld) {
    if (withheld && !sampler->withheld)
        sampler->withheld_usec = clock_monotonic_usec();
    if (!withheld && sampler->withheld && sampler->state == SAMPLER_RUNNING)
        runner_repeat(sampler->runner);
    sampler->withheld = withheld;
}

bool sampler_is_off(struct sampler *sampler) {
    advance(sampler, clock_monotonic_usec());
    return sampler->state == SAMPLER_OFF;
}

bool sampler_has_sampled(struct sampler *sampler) {
    return sampler->state == SAMPLER_RUNNING && runner_status(sampler->runner).has_readings;
}

/* Why a wanted source gives no readings. */
struct silence {
    const char *why;
    int error;
    usec_t unknown_usec;    /* from when its readings are unknown, or USEC_NEVER */
    double stalled_seconds; /* NAN unless the probe's own call is what is stuck */
};

static struct silence find_silence(const struct sampler *sampler, usec_t now_usec) {
    if (sampler->state == SAMPLER_WAITING && sampler->start_error < 0)
        return (struct silence){"cannot start", sampler->start_error, 0, NAN};
    if (sampler->state != SAMPLER_RUNNING)
        return (struct silence){"waits for an earlier run that is stuck", 0,
                                sampler->wanted_usec + STALL_USEC, NAN};
    if (sampler->withheld)
        return (struct silence){"waits for the list of devices, which ignoreDevices needs", 0,
                                sampler->withheld_usec + STALL_USEC, NAN};
    struct runner_status status = runner_status(sampler->runner);
    if (status.call_usec == 0)
        return (struct silence){.unknown_usec = USEC_NEVER};
    usec_t timeout_usec = options_usec(&sampler->source.args.options, "timeout");
    double seconds = (double)(now_usec - status.call_usec) / USEC_PER_SEC;
    usec_t unknown_usec = status.call_usec + timeout_usec + STALL_USEC;
    /* The event loop often wakes during a slow probe's regular call. This way it need not wake again. */
    if (!sampler->source.probe->quick && !sampler->source.of_rule)
        unknown_usec = usec_next_tick(unknown_usec, STALL_GRID_USEC);
    return (struct silence){"is not answering", 0, unknown_usec, status.subject_has_answered ? NAN : seconds};
}

static void put_unknown(const struct source *source, const struct silence *silence, struct readings *out) {
    AUTO_BUF struct buf why = {0};
    buf_printf(&why, "%s %s", source->name, silence->why);
    if (silence->error < 0)
        buf_printf(&why, ": %s", strerror(-silence->error));
    readings_clear(out);
    for (size_t i = 0; i < source->probe->signal_count; i++) {
        if (source->probe->signals[i].flags & SIGNAL_STALL && !isnan(silence->stalled_seconds))
            readings_add(out, i, NULL, silence->stalled_seconds, NAN, NULL);
        else
            readings_unknown(out, i, NULL, "%s", why.data);
    }
}

static bool collect_unknown(struct sampler *sampler, usec_t now_usec, struct readings *out,
                            usec_t *deadline_usec) {
    struct silence silence = find_silence(sampler, now_usec);
    usec_t due_usec = usec_max(silence.unknown_usec, sampler->next_report_usec);
    if (now_usec < due_usec) {
        *deadline_usec = usec_min(*deadline_usec, due_usec);
        return false;
    }
    sampler->next_report_usec = now_usec + STALL_REPORT_USEC;
    *deadline_usec = usec_min(*deadline_usec, sampler->next_report_usec);
    put_unknown(&sampler->source, &silence, out);
    if (sampler->state == SAMPLER_RUNNING && !sampler->withheld)
        runner_refresh(sampler->runner);
    return true;
}

bool sampler_collect(struct sampler *sampler, usec_t now_usec, struct readings *out, usec_t *deadline_usec) {
    advance(sampler, now_usec);
    if (!sampler->wanted)
        return false;
    if (sampler->state == SAMPLER_RUNNING) {
        *deadline_usec = usec_min(*deadline_usec, runner_run(sampler->runner, now_usec));
        if (!sampler->withheld && runner_take_readings(sampler->runner, out)) {
            /* They may have waited, and a later call may be stuck by now. */
            *deadline_usec = usec_min(*deadline_usec, find_silence(sampler, now_usec).unknown_usec);
            return true;
        }
    }
    return collect_unknown(sampler, now_usec, out, deadline_usec);
}

void sampler_collect_occurrences(struct sampler *sampler, struct occurrences *out) {
    if (sampler->state == SAMPLER_RUNNING && !sampler->withheld)
        runner_take_occurrences(sampler->runner, out);
}

uint64_t sampler_request(struct sampler *sampler) {
    advance(sampler, clock_monotonic_usec());
    sampler->requested++;
    if (sampler->state == SAMPLER_RUNNING)
        runner_request(sampler->runner, sampler->requested);
    return sampler->requested;
}

bool sampler_has_answered(struct sampler *sampler, uint64_t ticket) {
    if (sampler->answered >= ticket)
        return true;
    return sampler->state == SAMPLER_RUNNING && runner_status(sampler->runner).answered >= ticket;
}

void sampler_note_fed(struct sampler *sampler, usec_t now_usec) {
    sampler->wanted_usec = now_usec;
}

usec_t sampler_sampled_usec(struct sampler *sampler) {
    usec_t sampled_usec = sampler->state == SAMPLER_RUNNING ? runner_status(sampler->runner).sampled_usec : 0;
    return usec_max(sampled_usec, sampler->wanted_usec);
}
