#include "rules/tripwires.h"
#include "rules/evaluate.h"
#include "rules/findings.h"

#include <stdlib.h>

#define PERIODS_AHEAD 2.5
/* More than the fastest disks take in a second. Only fallocate goes further. */
#define FAR_BYTES (16.0 * (1 << 30))
#define FAR_COUNT 1e6

static void add_wires(struct tripwires *wires, const struct expression *expression, size_t source,
                      bool hurries) {
    for (size_t i = 0; i < expression->count; i++) {
        const struct comparison *comparison = &expression->items[i];
        if (comparison->source != source)
            continue;
        bool is_derived = comparison->signal != comparison->counter;
        *ARRAY_PUSH(wires->items, wires->count) = (struct tripwire){
            .signal = comparison->counter,
            .threshold = comparison->threshold,
            .op = comparison->op,
            .of_percent = comparison->of_percent,
            .trips_on_any_change = is_derived || (comparison->def->flags & SIGNAL_COUNTER),
            .hurries = hurries && !is_derived && (comparison->def->flags & SIGNAL_PACED),
            .unit = comparison->def->unit,
        };
    }
}

struct tripwires tripwires_of(const struct engine *engine, size_t source) {
    const struct config *config = engine->config;
    struct tripwires wires = {.are_set = true};
    for (size_t i = 0; i < config->rule_count; i++) {
        const struct rule *rule = &config->rules[i];
        bool hurries = rule->taint.key && !findings_any_firing(&engine->states[i]) &&
                       rule->for_usec <= 2 * config->sources[source].period_usec;
        add_wires(&wires, &rule->when, source, hurries);
        add_wires(&wires, &rule->clear, source, false);
        add_wires(&wires, &rule->release_when, source, false);
        add_wires(&wires, &rule->release_after, source, false);
    }
    return wires;
}

void tripwires_clear(struct tripwires *wires) {
    free(wires->items);
    *wires = (struct tripwires){0};
}

static enum truth test(const struct tripwire *wire, const struct reading *reading) {
    struct comparison comparison = {
        .op = wire->op, .threshold = wire->threshold, .of_percent = wire->of_percent};
    return comparison_test(&comparison, reading);
}

/* The same signal of the same device, known or unknown for the same reason. */
static bool are_alike(const struct reading *from, const struct reading *to) {
    if (from->signal != to->signal || !streq(from->instance, to->instance) ||
        isnan(from->value) != isnan(to->value))
        return false;
    return !isnan(to->value) ||
           (streq(from->detail, to->detail) && streq(from->how_to_watch, to->how_to_watch));
}

static bool trips(const struct tripwire *wire, const struct reading *from, const struct reading *to) {
    if (wire->signal != to->signal || isnan(to->value))
        return false;
    if (wire->trips_on_any_change && from->value != to->value)
        return true;
    return test(wire, from) != test(wire, to);
}

bool tripwires_are_tripped(const struct tripwires *wires, const struct readings *before,
                           const struct readings *after) {
    if (!wires->are_set || before->count != after->count)
        return !readings_equal(before, after);
    for (size_t i = 0; i < after->count; i++) {
        if (!are_alike(&before->items[i], &after->items[i]))
            return true;
        for (size_t j = 0; j < wires->count; j++)
            if (trips(&wires->items[j], &before->items[i], &after->items[i]))
                return true;
    }
    return false;
}

/* Whether the step from `before` to `after`, taken `steps` more times, crosses the threshold. */
static bool is_heading_over(const struct tripwire *wire, const struct readings *before,
                            const struct readings *after, double steps) {
    const struct reading *from = readings_find(before, wire->signal, NULL);
    const struct reading *to = readings_find(after, wire->signal, NULL);
    if (!from || !to || test(wire, to) != TRUTH_FALSE)
        return false;
    struct reading ahead = {.value = to->value + (to->value - from->value) * steps,
                            .percent = to->percent + (to->percent - from->percent) * steps};
    return test(wire, &ahead) == TRUTH_TRUE;
}

bool tripwires_are_near(const struct tripwires *wires, const struct readings *before,
                        const struct readings *after, usec_t step_usec, usec_t period_usec) {
    double steps =
        PERIODS_AHEAD * (double)period_usec / (double)usec_max(usec_min(step_usec, period_usec), 1);
    for (size_t i = 0; i < wires->count; i++)
        if (wires->items[i].hurries && is_heading_over(&wires->items[i], before, after, steps))
            return true;
    return false;
}

static bool is_far(const struct tripwire *wire, const struct reading *reading) {
    if (!reading || test(wire, reading) != TRUTH_FALSE)
        return false;
    double limit = wire->of_percent ? wire->threshold * reading->value / reading->percent : wire->threshold;
    return fabs(reading->value - limit) > (wire->unit == UNIT_BYTES ? FAR_BYTES : FAR_COUNT);
}

bool tripwires_are_far(const struct tripwires *wires, const struct readings *readings) {
    for (size_t i = 0; i < wires->count; i++) {
        const struct tripwire *wire = &wires->items[i];
        if (wire->hurries && !is_far(wire, readings_find(readings, wire->signal, NULL)))
            return false;
    }
    return wires->are_set;
}
