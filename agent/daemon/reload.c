#include "daemon/reload.h"
#include "daemon/config_look.h"
#include "log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* An editor saves in several steps. */
#define SETTLE_USEC (100 * USEC_PER_MSEC)
/* For what inotify misses: a folder that did not exist, or a node out of watches. */
#define POLL_USEC (10 * USEC_PER_SEC)
#define STUCK_USEC (10 * USEC_PER_SEC)
/* An agent that will exit over it waits longer. */
#define START_STUCK_USEC USEC_PER_MIN
#define EXIT_PATIENCE_USEC (200 * USEC_PER_MSEC)

static void on_looked(struct job *job) {
    struct config_look *look = (struct config_look *)job;
    struct reload *reload = look->context;
    reload->looking = false;
    reload->fingerprint = look->fingerprint;
    if (look->result == CONFIG_LOOK_LOADED || !reload->has_looked)
        reload->had_file = look->has_file;
    reload->has_looked = true;
    if (look->result == CONFIG_LOOK_UNCHANGED) {
        /* The files were reported as not answering, and only loading them takes that back. */
        if (reload->stuck_usec == USEC_NEVER)
            reload_force(reload);
        return;
    }
    config_free_at(&reload->config);
    reload->config = TAKE(look->config);
    text_set(&reload->problem, look->result == CONFIG_LOOK_REJECTED ? look->error.message : NULL);
}

static void start_look(struct reload *reload, usec_t now_usec) {
    struct config_look *look = config_look_new(reload->path);
    look->job.done = on_looked;
    look->context = reload;
    look->inotify_fd = reload->inotify_fd;
    look->forced = reload->forced;
    look->touched = reload->touched;
    look->needs_file = reload->had_file;
    look->salvages = !reload->has_rules;
    look->fingerprint = reload->fingerprint;
    reload->forced = reload->touched = false;
    reload->looking = true;
    reload->stuck_usec = now_usec + STUCK_USEC;
    reload->look_usec = usec_next_tick(now_usec, POLL_USEC);
    worker_submit(reload->worker, &look->job);
}

static void give_up_waiting(struct reload *reload) {
    reload->stuck_usec = USEC_NEVER;
    free(reload->problem);
    reload->problem = xasprintf("%s or its config.d is not answering; check the filesystem that holds them",
                                reload->path ? reload->path : CONFIG_DEFAULT_PATH);
}

static int on_change(sd_event_source *source, int fd, uint32_t events, void *context) {
    struct reload *reload = context;
    char drained[4096];
    if (read(fd, drained, sizeof drained) > 0)
        reload->look_usec = usec_min(reload->look_usec, clock_monotonic_usec() + SETTLE_USEC);
    reload->touched = true;
    return 0;
}

int reload_start(struct reload *reload, sd_event *event, const char *path, bool stay_up, struct config **out,
                 struct error *error) {
    *reload = (struct reload){.path = path, .forced = true};
    int r = worker_new(event, &reload->worker);
    if (r < 0)
        return FAIL(error, -EIO, "cannot set up the event loop: %s", strerror(-r));
    reload->inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (reload->inotify_fd >= 0)
        sd_event_add_io(event, &reload->source, reload->inotify_fd, EPOLLIN, on_change, reload);

    usec_t now_usec = clock_monotonic_usec();
    start_look(reload, now_usec);
    worker_await(reload->worker, now_usec + (stay_up ? STUCK_USEC : START_STUCK_USEC));
    if (reload->looking) {
        give_up_waiting(reload);
        reload->config = config_salvage(&(struct config_files){0});
    }
    if (reload->problem && !stay_up)
        return FAIL(error, reload->looking ? -ETIMEDOUT : -EINVAL, "%s", reload->problem);
    reload->has_rules = !reload->problem;
    *out = TAKE(reload->config);
    return 0;
}

void reload_clear(struct reload *reload) {
    if (!reload->worker)
        return;
    worker_free(reload->worker, EXIT_PATIENCE_USEC);
    sd_event_source_disable_unref(reload->source);
    close_at(&reload->inotify_fd);
    config_free_at(&reload->config);
    free(reload->problem);
}

void reload_force(struct reload *reload) {
    reload->forced = true;
    reload->look_usec = 0;
}

static void reject(struct reload *reload, struct engine *engine, const char *problem) {
    reload->failures++;
    engine_put_config_state(engine, reload->has_rules ? CONFIG_STALE : CONFIG_MISSING, problem);
    pending_events_add(&engine->pending_events, "ConfigRejected", true, "%s: %s",
                       reload->has_rules ? "Cannot reload, keeping the old rules"
                                         : "Running with no rules, and changing no health taint",
                       problem);
}

static void take_files(struct reload *reload, struct monitor *monitor) {
    CLEANUP(config_free_at) struct config *config = TAKE(reload->config);
    AUTO_FREE char *problem = TAKE(reload->problem);
    const struct node *node = monitor->engine->node;
    struct error error;
    /* What could be salvaged, so that a startupTaint that is only now readable still opens the gate. */
    if (problem && config && !reload->has_rules)
        monitor_reconfigure(monitor, TAKE(config));
    if (!problem && config_check_successor(monitor->engine->config, config, &error) < 0)
        problem = xstrdup(error.message);
    if (!problem && node && config_apply_labels(&config, node->labels, node->label_count, &error) < 0)
        problem = xstrdup(error.message);
    if (problem) {
        reject(reload, monitor->engine, problem);
        return;
    }
    reload->successes++;
    reload->has_rules = true;
    log_info("reloaded the configuration: %zu rules", config->rule_count);
    monitor_reconfigure(monitor, TAKE(config));
    engine_put_config_state(monitor->engine, CONFIG_LOADED, NULL);
}

/* This compiles on the event loop, since no request may be planned meanwhile. It reads no file, and happens
 * only when the labels select other amendments. */
static void take_labels(struct reload *reload, struct monitor *monitor) {
    struct engine *engine = monitor->engine;
    struct config *config;
    struct error error;
    int r =
        config_for_labels(engine->config, engine->node->labels, engine->node->label_count, &config, &error);
    if (r < 0 && !streq(error.message, engine->config_problem))
        reject(reload, engine, error.message);
    if (r > 0) {
        log_info("applied the amendments that the Node's labels select: %zu rules", config->rule_count);
        monitor_reconfigure(monitor, config);
    }
    reload->labelled_generation = engine->generation;
}

usec_t reload_run(struct reload *reload, struct monitor *monitor, usec_t now_usec) {
    worker_dispatch(reload->worker);
    if (reload->looking && now_usec >= reload->stuck_usec)
        give_up_waiting(reload);
    if (reload->config || reload->problem)
        take_files(reload, monitor);
    if (monitor->engine->node && monitor->engine->generation != reload->labelled_generation)
        take_labels(reload, monitor);
    if (!reload->looking && now_usec >= reload->look_usec)
        start_look(reload, now_usec);
    if (!reload->looking)
        return reload->look_usec;
    /* A look that finds nothing new does not wake the event loop, so a change behind it is asked after. */
    if ((reload->forced || reload->touched) && reload->stuck_usec != USEC_NEVER)
        return now_usec + SETTLE_USEC;
    return reload->stuck_usec;
}
