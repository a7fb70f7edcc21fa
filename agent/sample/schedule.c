#include "sample/schedule.h"

#define WARM_UP_USEC (100 * USEC_PER_MSEC)
#define GAP_MIN_USEC (10 * USEC_PER_MSEC)
#define GAP_MAX_USEC USEC_PER_SEC
#define HURRY_PERIOD_USEC (20 * USEC_PER_MSEC)
/* Room is judged by what a second can change. */
#define SLOWED_MAX_USEC USEC_PER_SEC
#define REST_PERIOD_USEC (30 * USEC_PER_SEC)

bool schedule_is_warming_up(const struct schedule *schedule) {
    return schedule->samples == 1 && !schedule->of_rule && schedule->period_usec != USEC_NEVER;
}

bool schedule_is_regular(const struct schedule *schedule) {
    return schedule->samples > 0 && !schedule_is_warming_up(schedule) && !schedule->requested &&
           schedule->began_usec >= schedule->hurry_until_usec;
}

/* However often it is asked, a probe gets about a fifth of a core at most. */
static usec_t soonest_usec(const struct schedule *schedule) {
    usec_t took_usec = schedule->ended_usec - schedule->began_usec;
    return schedule->ended_usec + usec_max(GAP_MIN_USEC, usec_min(4 * took_usec, GAP_MAX_USEC));
}

/* Waking costs more than reading, so hardware that is not there is seldom looked for. */
usec_t schedule_period_usec(const struct schedule *schedule) {
    if (schedule->may_rest && schedule->found_nothing && !schedule->of_rule)
        return usec_max(schedule->period_usec, REST_PERIOD_USEC);
    bool is_doubled = schedule->is_slowed && schedule->period_usec <= SLOWED_MAX_USEC / 2;
    return is_doubled ? 2 * schedule->period_usec : schedule->period_usec;
}

static usec_t periodic_usec(const struct schedule *schedule) {
    usec_t period_usec = schedule_period_usec(schedule);
    if (schedule->began_usec < schedule->hurry_until_usec)
        period_usec = usec_min(period_usec, HURRY_PERIOD_USEC);
    return schedule->of_rule ? schedule->began_usec + period_usec
                             : usec_next_tick(schedule->began_usec, period_usec);
}

usec_t schedule_due_usec(const struct schedule *schedule) {
    if (schedule_is_warming_up(schedule))
        return schedule->ended_usec + WARM_UP_USEC;
    if (schedule->requested)
        return soonest_usec(schedule);
    if (schedule->period_usec == USEC_NEVER)
        return USEC_NEVER;
    if (schedule->samples == 0)
        return 0;
    return usec_max(soonest_usec(schedule), periodic_usec(schedule));
}
