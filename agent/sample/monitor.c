#include "sample/monitor.h"
#include "cluster_facts.h"
#include "devices.h"
#include "log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#define UEVENTS_PER_WAKE 256
/* However long the interval, a stuck probe is noticed this soon. */
#define SLEEP_MAX_USEC (5 * USEC_PER_SEC)
#define PACER_PATIENCE_USEC (100 * USEC_PER_MSEC)

static int on_notify(sd_event_source *source, int fd, uint32_t events, void *context) {
    eventfd_read(fd, &(eventfd_t){0});
    return 0;
}

/* With no subsystem, all that listen to any. */
static void request_samples(struct monitor *monitor, const char *subsystem) {
    const struct config *config = monitor->engine->config;
    for (size_t i = 0; i < config->source_count; i++) {
        char *const *subsystems = (char *const *)config->sources[i].probe->subsystems;
        if (subsystems && (!subsystem || strv_contains(subsystems, subsystem)))
            sampler_request(monitor->samplers[i]);
    }
}

static int on_uevent(sd_event_source *source, int fd, uint32_t events, void *context) {
    struct monitor *monitor = context;
    for (unsigned i = 0; i < UEVENTS_PER_WAKE; i++) {
        struct uevent *event;
        int r = uevents_next(monitor->uevents, &event);
        if (r == -ENOBUFS)
            request_samples(monitor, NULL);
        if (r <= 0)
            break;
        if (!text_after(uevent_property(event, "DEVPATH"), UEVENT_VIRTUAL_LINKS))
            request_samples(monitor, uevent_property(event, "SUBSYSTEM"));
        uevent_free(event);
    }
    return 0;
}

static void listen_to_uevents(struct monitor *monitor) {
    struct error error;
    if (uevents_open(&monitor->uevents, &error) < 0) {
        log_warning("device changes are seen only by polling: %s", error.message);
        return;
    }
    uevents_skip_virtual_links(monitor->uevents);
    sd_event_add_io(monitor->event, &monitor->uevent_source, uevents_fd(monitor->uevents), EPOLLIN, on_uevent,
                    monitor);
}

/* Takes over the array, which may have gaps. */
static void retire_samplers(struct monitor *monitor, struct sampler **samplers, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (samplers[i])
            retired_add(&monitor->retired, samplers[i]);
    free(samplers);
}

/* A source that has not changed keeps its sampler, and so what it has learnt. */
static void assign_samplers(struct monitor *monitor, size_t old_count) {
    const struct config *config = monitor->engine->config;
    struct sampler **old = monitor->samplers;
    monitor->samplers = xcalloc(config->source_count, sizeof *monitor->samplers);
    for (size_t i = 0; i < config->source_count; i++) {
        for (size_t j = 0; j < old_count && !monitor->samplers[i]; j++)
            if (old[j] && source_equal(sampler_source(old[j]), &config->sources[i]))
                monitor->samplers[i] = TAKE(old[j]);
        if (!monitor->samplers[i])
            monitor->samplers[i] = sampler_new(&config->sources[i], &monitor->env, monitor->notify_fd);
        sampler_set_pacer(monitor->samplers[i], monitor->pacer);
        if (config->sources[i].probe == &probe_inventory)
            monitor->inventory = i;
    }
    monitor->feed.inventory = monitor->samplers[monitor->inventory];
    retire_samplers(monitor, old, old_count);
}

int monitor_new(struct config *config, const struct monitor_options *options, struct monitor **out,
                struct error *error) {
    CLEANUP(monitor_free_at) struct monitor *monitor = xcalloc(1, sizeof *monitor);
    monitor->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    monitor->engine = engine_new(config, NULL);
    monitor->engine->ignore_for = options->once;
    monitor->pods = options->pods;
    monitor->all_signals = options->all_signals || options->once;
    if (host_open(&monitor->host, options->root, error) < 0)
        return -EINVAL;
    monitor->host.observer = options->observer;
    char boot_id[64];
    if (host_read_word(&monitor->host, boot_id, sizeof boot_id, "/proc/sys/kernel/random/boot_id") >= 0 &&
        *boot_id)
        monitor->engine->boot_id = text_clean(boot_id, sizeof boot_id);
    monitor->event = sd_event_ref(options->event);
    int r = options->event ? 0 : sd_event_new(&monitor->event);
    if (r >= 0)
        r = sd_event_add_io(monitor->event, &monitor->notify_source, monitor->notify_fd, EPOLLIN, on_notify,
                            NULL);
    if (r < 0)
        return FAIL(error, r, "cannot set up the event loop: %s", strerror(-r));
    monitor->env = (struct probe_env){&monitor->host, devices_new(), .cluster = cluster_facts_new()};
    monitor->feed = (struct log_feed){
        .engine = monitor->engine,
        .env = &monitor->env,
        .event = monitor->event,
        .path = options->kernel_log,
        .once = options->once,
        .saved_paths = options->saved_paths,
        .own_log = options->own_log,
    };
    if (log_feed_open(&monitor->feed, error) < 0)
        return -EINVAL;
    /* Before the first sample, so that no change falls between the two. */
    if (monitor->host.live && !options->once)
        listen_to_uevents(monitor);
    if (!options->once)
        monitor->pacer = pacer_new(monitor->event);
    assign_samplers(monitor, 0);
    *out = TAKE(monitor);
    return 0;
}

void monitor_free(struct monitor *monitor) {
    if (monitor->samplers)
        retire_samplers(monitor, monitor->samplers, monitor->engine->config->source_count);
    if (!retired_clear(&monitor->retired))
        monitor->some_sampler_is_stuck = true;
    if (monitor->pacer)
        pacer_free(monitor->pacer, PACER_PATIENCE_USEC);
    log_feed_close(&monitor->feed);
    sd_event_source_disable_unref(monitor->notify_source);
    sd_event_source_disable_unref(monitor->uevent_source);
    sd_event_unref(monitor->event);
    if (monitor->uevents)
        uevents_close(monitor->uevents);
    readings_free(&monitor->collected);
    strv_free(monitor->remembered);
    engine_free(monitor->engine);
    /* A stuck thread may yet come back and use these. */
    if (monitor->some_sampler_is_stuck)
        return;
    close_at(&monitor->notify_fd);
    if (monitor->env.devices)
        devices_free(monitor->env.devices);
    if (monitor->env.cluster)
        cluster_facts_free(monitor->env.cluster);
    host_close(&monitor->host);
    free(monitor);
}

static bool has_kernel_log_rules(const struct config *config) {
    for (size_t i = 0; i < config->rule_count; i++)
        if (rule_reads_kernel_log(&config->rules[i]))
            return true;
    return false;
}

static bool needs_inventory(const struct engine *engine) {
    const struct config *config = engine->config;
    for (size_t i = 0; i < config->source_count; i++)
        if (config->sources[i].probe->uses_inventory && engine_wants_source(engine, i))
            return true;
    return config->ignored.globs || has_kernel_log_rules(config);
}

static void request_sources(struct monitor *monitor) {
    struct engine *engine = monitor->engine;
    for (size_t i = 0; i < engine->config->source_count; i++)
        if (i != monitor->inventory)
            engine_request_source(engine, i, monitor->all_signals && !engine->config->sources[i].of_rule);
    engine_request_source(engine, monitor->inventory, monitor->all_signals || needs_inventory(engine));
}

/* Only the inventory can tell which devices ignoreDevices means. Readings that name no device
 * cannot be among them, and go on: a stuck scan must not hide that memory is running out. */
static void withhold_devices(struct monitor *monitor) {
    const struct config *config = monitor->engine->config;
    bool unresolved = config->ignored.globs && monitor->resolved_generation == 0;
    for (size_t i = 0; i < config->source_count; i++)
        sampler_set_withheld(monitor->samplers[i], unresolved && i != monitor->inventory &&
                                                       source_has_devices(&config->sources[i]));
}

static void resolve_ignored_devices(struct monitor *monitor) {
    char *const *globs = monitor->engine->config->ignored.globs;
    AUTO_STRV char **names = globs ? devices_matching(monitor->env.devices, globs) : NULL;
    engine_put_ignored_devices(monitor->engine, names);
}

static void mark_predecessors(struct monitor *monitor) {
    const struct config *config = monitor->engine->config;
    retired_sweep(&monitor->retired);
    for (size_t i = 0; i < config->source_count; i++)
        sampler_set_predecessor(monitor->samplers[i],
                                retired_has_predecessor(&monitor->retired, &config->sources[i]));
}

static usec_t period_of(const struct monitor *monitor, const struct source *source) {
    /* Nothing can wake a probe in a captured host. */
    if (!monitor->host.live && !source->of_rule)
        return usec_min(source->period_usec, monitor->engine->config->interval_usec);
    return source->period_usec;
}

/* After a reboot the kernel no longer shows that a port which is down was once in service. A finding does. */
static void remember_devices(struct monitor *monitor) {
    const struct config *config = monitor->engine->config;
    AUTO_STRV char **names = engine_finding_devices(monitor->engine);
    if (strv_equal(names, monitor->remembered))
        return;
    devices_remember(monitor->env.devices, names);
    strv_free(monitor->remembered);
    monitor->remembered = TAKE(names);
    for (size_t i = 0; i < config->source_count; i++)
        if (config->sources[i].probe->uses_inventory)
            sampler_request(monitor->samplers[i]);
}

static bool is_fed(const struct monitor *monitor, size_t index) {
    return monitor->pods && monitor->engine->config->sources[index].probe->from_api;
}

static size_t source_of(const struct config *config, const struct probe *probe) {
    size_t index = 0;
    while (index < config->source_count && config->sources[index].probe != probe)
        index++;
    return index;
}

enum feed_need monitor_feed_need(const struct monitor *monitor, const struct probe *probe) {
    const struct engine *engine = monitor->engine;
    size_t index = source_of(engine->config, probe);
    if (monitor->stopped || index == engine->config->source_count || !engine_wants_source(engine, index))
        return FEED_NOTHING;
    return engine->sources[index].sampled ? FEED_CHANGES : FEED_ALL;
}

void monitor_feed(struct monitor *monitor, const struct probe *probe, struct readings *readings,
                  struct moment now) {
    readings_sort(readings);
    engine_put_readings(monitor->engine, source_of(monitor->engine->config, probe), readings, now);
}

static void configure_samplers(struct monitor *monitor) {
    struct engine *engine = monitor->engine;
    request_sources(monitor);
    if (!engine_wants_source(engine, monitor->inventory)) {
        monitor->resolved_generation = 0;
        monitor->inventory_is_stale = true;
    }
    withhold_devices(monitor);
    for (size_t i = 0; i < engine->config->source_count; i++) {
        bool wanted = engine_wants_source(engine, i);
        if (!wanted && engine->sources[i].sampled)
            engine_forget_source(engine, i);
        if (wanted && i != monitor->inventory && !engine->config->sources[i].of_rule)
            sampler_set_tripwires(monitor->samplers[i], tripwires_of(engine, i));
        sampler_configure(monitor->samplers[i], wanted && !monitor->stopped && !is_fed(monitor, i),
                          period_of(monitor, &engine->config->sources[i]));
    }
    remember_devices(monitor);
    monitor->configured_generation = engine->generation;
}

void monitor_stop(struct monitor *monitor) {
    monitor->stopped = true;
    configure_samplers(monitor);
}

/* Readings that were carried over may be of a device that the new ignoreDevices means. */
static void apply_ignored_devices(struct monitor *monitor) {
    const struct config *config = monitor->engine->config;
    if (monitor->resolved_generation > 0) {
        resolve_ignored_devices(monitor);
        return;
    }
    for (size_t i = 0; config->ignored.globs && i < config->source_count; i++)
        if (i != monitor->inventory && source_has_devices(&config->sources[i]))
            engine_forget_source(monitor->engine, i);
}

void monitor_reconfigure(struct monitor *monitor, struct config *config) {
    size_t old_count = monitor->engine->config->source_count;
    bool needs_backlog = engine_reconfigure(monitor->engine, config);
    assign_samplers(monitor, old_count);
    apply_ignored_devices(monitor);
    mark_predecessors(monitor);
    configure_samplers(monitor);
    if (needs_backlog)
        log_feed_rewind(&monitor->feed);
}

static void put_occurrences(struct monitor *monitor, size_t index, struct moment now) {
    const struct config *config = monitor->engine->config;
    size_t rule = config->sources[index].rule;
    CLEANUP(occurrences_clear) struct occurrences seen = {0};
    sampler_collect_occurrences(monitor->samplers[index], &seen);
    for (size_t i = 0; i < seen.count; i++) {
        const struct probe_occurrence *item = &seen.items[i];
        struct occurrence occurrence = {
            .at_usec = item->at_usec,
            .age_usec = usec_max(now.usec - item->at_usec, 0),
            .text = item->text,
            .length = strlen(item->text),
            .device_name = item->device,
        };
        if (rule_picks_device(&config->rules[rule], item->device))
            engine_put_occurrence(monitor->engine, rule, &occurrence, now);
    }
}

static void put_readings(struct monitor *monitor, size_t index, struct moment now) {
    engine_put_readings(monitor->engine, index, &monitor->collected, now);
    readings_clear(&monitor->collected);
}

/* Its readings are fetched first, so that what is ignored is resolved from a scan that is no older. */
static void run_inventory(struct monitor *monitor, struct moment now, usec_t *deadline_usec) {
    struct sampler *sampler = monitor->samplers[monitor->inventory];
    bool has_readings = sampler_collect(sampler, now.usec, &monitor->collected, deadline_usec);
    if (monitor->inventory_is_stale && sampler_has_sampled(sampler))
        monitor->inventory_is_stale = false;
    uint64_t generation = monitor->inventory_is_stale ? 0 : devices_generation(monitor->env.devices);
    if (generation != monitor->resolved_generation) {
        monitor->resolved_generation = generation;
        resolve_ignored_devices(monitor);
        withhold_devices(monitor);
    }
    if (has_readings)
        put_readings(monitor, monitor->inventory, now);
}

static void run_source(struct monitor *monitor, size_t index, struct moment now, usec_t *deadline_usec) {
    if (is_fed(monitor, index))
        sampler_note_fed(monitor->samplers[index], now.usec);
    else if (sampler_collect(monitor->samplers[index], now.usec, &monitor->collected, deadline_usec))
        put_readings(monitor, index, now);
    if (monitor->engine->config->sources[index].probe->emits)
        put_occurrences(monitor, index, now);
}

usec_t monitor_run(struct monitor *monitor, struct moment now) {
    struct engine *engine = monitor->engine;
    usec_t deadline_usec = usec_next_tick(now.usec, SLEEP_MAX_USEC);
    if (monitor->retired.count > 0)
        mark_predecessors(monitor);
    if (monitor->configured_generation != engine->generation)
        configure_samplers(monitor);
    run_inventory(monitor, now, &deadline_usec);
    for (size_t i = 0; i < engine->config->source_count; i++)
        if (i != monitor->inventory)
            run_source(monitor, i, now, &deadline_usec);
    monitor->feed.devices_generation = monitor->resolved_generation;
    return usec_min(deadline_usec, log_feed_run(&monitor->feed, now));
}

int monitor_wait(struct monitor *monitor, usec_t deadline_usec) {
    return sd_event_run(monitor->event, (uint64_t)usec_max(deadline_usec - clock_monotonic_usec(), 0));
}
