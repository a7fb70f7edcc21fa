/* A probe turns one source of facts into readings. It knows no thresholds, taints or Kubernetes. */
#pragma once

#include "cancel.h"
#include "host.h"
#include "occurrences.h"
#include "options.h"
#include "signals.h"

struct cluster_facts;
struct devices;

/* What a probe works with. It outlives the probe's state. */
struct probe_env {
    const struct host *host;
    struct devices *devices;
    /* A blocking probe passes this to whatever it waits on. What it reports once cancelled is dropped. */
    const struct cancel *cancel;
    /* A probe that `emits` adds to this, in `sample` or `woken`. */
    struct occurrences *occurrences;
    struct cluster_facts *cluster; /* or NULL */
    /* Or NULL. A probe with a SIGNAL_STALL sets it when its subject has answered. If the rest of that sample
     * is slow, the signal is unknown. */
    atomic_bool *subject_has_answered;
};

/* What the configuration says to one copy of a probe. It outlives the probe's state. */
struct probe_args {
    const char *name; /* the probe's, the filesystem's or the rule's */
    struct options options;
};

/* The callbacks of one probe never run at the same time, but may run on different threads. */
struct probe {
    const char *name;
    const struct signal_def *signals;
    size_t signal_count;

    /* For a member of rule_probe_table, whose name is its key in a rule. */
    const char *help;
    const struct option_def *options;
    size_t option_count;
    /* Optional: refuses what the types of the options let through. It may set *key to the option at fault. */
    int (*check)(const struct options *options, const char **key, struct error *error);
    /* Its rule counts its occurrences, and its one signal is only unknown or not. Without this, its one
     * signal is a flag that is 1 on a fault, and whose detail is the evidence. */
    bool emits;

    /* The time between samples, as a multiple of the configured interval (1 s by default). In a captured
     * host nothing can wake a probe, so there it is at most 1. */
    double period;
    /* While every reading is far from its thresholds, a period under a second is doubled. */
    bool may_slow;
    /* Its calls may hang, so it runs on a thread of its own. */
    bool blocking;
    /* For a blocking probe: unless it hangs, a sample takes only microseconds. So it shares a wake-up with
     * the probes that do not block. It must not wait on `cancel`. */
    bool quick;
    /* For a blocking probe. Without this, one that finds nothing to watch is sampled seldom, and by the
     * pacer. */
    bool never_rests;
    /* The running agent makes its readings from what the API server says. `sample` is for other commands. */
    bool from_api;
    /* It asks `devices`, so the inventory runs whenever it does. */
    bool uses_inventory;
    /* A uevent in one of these subsystems brings a sample at once. NULL-terminated, or NULL. Events of
     * virtual network links are left out, so that pods coming and going cost nothing. */
    const char *const *subsystems;

    /* Cannot fail: what is missing shows as unknown readings. `args` is never NULL. */
    void *(*open)(const struct probe_env *env, const struct probe_args *args);
    /* Samples come at uneven times, at least 10 ms apart. The first two come 100 ms apart and `check`
     * shows the second, so a rate must be known by then. A sample wakes the event loop only when it
     * could change a rule. */
    void (*sample)(void *state, usec_t now_usec, struct readings *out);
    /* Leaves nothing running. A blocking probe may wait for that: its successor then waits too. */
    void (*close)(void *state);

    /* Optional, for blocking probes: a descriptor to wait on (fd -1 for none), asked for before each
     * wait; and a call that drains it when it is ready and says whether to sample now. */
    struct pollfd (*wake_source)(void *state);
    bool (*woken)(void *state);
    /* Optional, for blocking probes: whether the last sample found nothing to watch. The thread then ends,
     * and a new one takes over at the next uevent in `subsystems`. `close` must not wait in that state. */
    bool (*is_idle)(void *state);
};

/* The probes of which a node has one copy. NULL-terminated. */
extern const struct probe *const probe_table[];
/* The probes of which a rule has its own copy. NULL-terminated. */
extern const struct probe *const rule_probe_table[];

/* One copy per filesystem. Its option "path" is a path on it; nodefs and imagefs have defaults. */
extern const struct probe probe_filesystem;
/* Members of probe_table that have an option: "uplinks", globs that name them; and "paths", those of the
 * filesystems. */
extern const struct probe probe_links, probe_inventory;

enum consumer_kind {
    CONSUMERS_OF_MEMORY,
    CONSUMERS_OF_PIDS,
};

/* Appends the largest few, as in "java (41 GiB), postgres (3.2 GiB)", or nothing when the host's
 * processes cannot be seen. It walks /proc and may hang: keep it off the event loop. */
void consumers_describe(const struct host *host, enum consumer_kind kind, struct buf *out);

/* Whether this process sees only a container's processes and mounts. */
bool host_is_container(const struct host *host);
