/* The metrics of signals. */
#include "daemon/metrics.h"
#include "rules/evaluate.h"

/* Of each signal, so that a host with thousands of disks cannot swamp a Prometheus. */
#define INSTANCES_EXPORTED 64

enum facet {
    FACET_VALUE,
    FACET_RATIO,
    FACET_UNKNOWN
};

static char *const dashboard_ratios[] = {"memory.available", "nodefs.available", "pid.available", NULL};

/* The `when` of each rule that is firing. */
struct firing {
    const struct expression **items;
    size_t count;
};

/* Whether it meets a comparison of such a rule. */
static bool is_unhealthy(const struct engine *engine, const struct firing *firing, size_t source,
                         const struct reading *reading) {
    for (size_t i = 0; i < firing->count; i++) {
        const struct expression *when = firing->items[i];
        for (size_t j = 0; j < when->count; j++) {
            const struct comparison *comparison = &when->items[j];
            if (comparison->source != source || comparison->counter != reading->signal)
                continue;
            const struct reading *judged =
                readings_find(&engine->rule_store[source], comparison->signal, reading->instance);
            if (comparison_test(comparison, judged) == TRUTH_TRUE)
                return true;
        }
    }
    return false;
}

/* Returns how many readings were left out. */
static size_t write_signal(struct writer *writer, const struct engine *engine, const struct firing *firing,
                           size_t source, size_t signal, enum facet facet) {
    AUTO_FREE char *name = source_signal_name(&engine->config->sources[source], signal);
    bool wants_all = !writer->is_brief || (facet == FACET_RATIO && strv_contains(dashboard_ratios, name));
    size_t count, unknown = 0, wanted = 0;
    const struct reading *all = readings_of(&engine->store[source], signal, &count);
    for (size_t i = 0; i < count; i++) {
        double value = facet == FACET_RATIO ? all[i].percent / 100 : all[i].value;
        bool repeated = i > 0 && streq(all[i].instance, all[i - 1].instance);
        /* What is not watched is not unhealthy. */
        unknown += isnan(value) && !(writer->is_brief && all[i].how_to_watch);
        if (!wants_all && !is_unhealthy(engine, firing, source, &all[i]))
            continue;
        if (wanted++ < INSTANCES_EXPORTED && facet != FACET_UNKNOWN && !isnan(value) && !repeated)
            metric_series(writer, value, "signal", name, "device", all[i].instance, NULL);
    }
    if (facet == FACET_UNKNOWN)
        metric_series(writer, (double)unknown, "signal", name, NULL);
    return wanted > INSTANCES_EXPORTED ? wanted - INSTANCES_EXPORTED : 0;
}

void metrics_write_signals(struct writer *writer, const struct engine *engine) {
    static const char *const families[][2] = {
        {"signal", "A signal's value, in bytes or seconds where it has a unit. Absent while unknown."},
        {"signal_ratio", "A signal's share of its total."},
        {"signal_unknown", "How many of a signal's readings are unknown."},
    };
    struct firing firing = {0};
    for (size_t i = 0; i < engine->config->rule_count; i++)
        if (engine_rule_is_active(engine, i))
            *ARRAY_PUSH(firing.items, firing.count) = &engine->config->rules[i].when;
    size_t dropped = 0;
    for (enum facet facet = 0; facet < ARRAY_LEN(families); facet++) {
        metric_family(writer, families[facet][0], families[facet][1]);
        dropped = 0;
        for (size_t i = 0; i < engine->config->source_count; i++)
            for (size_t j = 0;
                 !engine->config->sources[i].of_rule && j < engine->config->sources[i].probe->signal_count;
                 j++)
                dropped += write_signal(writer, engine, &firing, i, j, facet);
    }
    free(firing.items);
    metric_single(writer, "signal_readings_dropped",
                  "Readings left out because a signal has over 64 instances.", (double)dropped);
}
