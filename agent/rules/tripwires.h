/* What a source's next readings must do before any rule can change. A thread holds its own copy, and so can
 * tell whether a sample is worth waking the event loop for. */
#pragma once

#include "rules/engine.h"

struct tripwire {
    size_t signal;
    double threshold;
    enum relation op;
    bool of_percent;
    bool trips_on_any_change; /* rules see the value less a baseline, or over a window */
    bool hurries;             /* crossing it would add a taint almost at once */
    enum unit unit;
};

struct tripwires {
    bool are_set; /* until they are, every change trips */
    struct tripwire *items;
    size_t count;
};

/* They change only with the engine's generation. */
struct tripwires tripwires_of(const struct engine *engine, size_t source);
void tripwires_clear(struct tripwires *wires);

/* Both readings are sorted. Whether a device came or went, a value became known or unknown, or a comparison
 * changed its truth. */
bool tripwires_are_tripped(const struct tripwires *wires, const struct readings *before,
                           const struct readings *after);
/* Whether a signal that moved so in `step_usec` will reach a threshold within the next few periods. */
bool tripwires_are_near(const struct tripwires *wires, const struct readings *before,
                        const struct readings *after, usec_t step_usec, usec_t period_usec);
/* Whether every such threshold is further off than a second of writing could go. */
bool tripwires_are_far(const struct tripwires *wires, const struct readings *readings);
