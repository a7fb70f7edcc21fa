/* When a probe is sampled next. Time is an argument. */
#pragma once

#include "base.h"

struct schedule {
    usec_t period_usec; /* USEC_NEVER: only on request */
    bool of_rule;       /* it keeps its own rhythm, and its first sample counts */
    bool may_rest;      /* while it finds no device, it is sampled seldom */

    uint64_t samples;
    usec_t began_usec, ended_usec; /* of the latest sample */
    bool found_nothing;
    bool is_slowed; /* a period of up to half a second is doubled */

    bool requested; /* since the latest sample began */
    usec_t hurry_until_usec;
};

/* A rate needs two samples, so the first of a built-in probe is not shown. True between the two. */
bool schedule_is_warming_up(const struct schedule *schedule);
/* Whether nothing but its period asks for the next sample. */
bool schedule_is_regular(const struct schedule *schedule);
/* The time between regular samples, as things stand. */
usec_t schedule_period_usec(const struct schedule *schedule);
/* May be in the past, or USEC_NEVER. */
usec_t schedule_due_usec(const struct schedule *schedule);
