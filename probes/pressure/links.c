/* The uplinks: the links that the configuration names, or else those seen with a default route. A link
 * stays an uplink when its route goes, since that is what happens when it fails. */
#include "probe.h"
#include "probes/lib/routes.h"
#include "probes/lib/rtnetlink.h"
#include "probes/pressure/uplink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALL_DOWN,
    UP,
    FLAPS,
    ERRORS,
    ERRORS_PER_SECOND,
    SPEED
};
static const struct signal_def signals[] = {
    [ALL_DOWN] = {"uplinks.allDown", UNIT_FLAG, 0,
                  "Whether every uplink is down; unknown until one is seen."},
    [UP] = {"link.up", UNIT_FLAG, SIGNAL_INSTANCES, "Whether the uplink is up and has a carrier."},
    [FLAPS] = {"link.flaps", UNIT_COUNT, SIGNAL_INSTANCES | SIGNAL_RATE,
               "Carrier changes in the last 5 minutes; down and up again is two."},
    [ERRORS] = {"link.errors", UNIT_PERCENT, SIGNAL_INSTANCES | SIGNAL_RATE,
                "Share of the uplink's packets that had errors."},
    [ERRORS_PER_SECOND] = {"link.errorsPerSecond", UNIT_COUNT, SIGNAL_INSTANCES | SIGNAL_RATE,
                           "Receive and transmit errors per second."},
    [SPEED] = {"link.speed", UNIT_COUNT, SIGNAL_INSTANCES, "Negotiated speed in Mbit/s."},
};

struct links {
    const struct host *host;
    struct host attributes; /* the view through which the uplinks are read */
    char *const *globs;     /* or NULL */
    struct uplink *items;
    size_t count;
    bool searched; /* the list is complete, and no news has come since */
    struct error why_incomplete;
    int socket;
    unsigned filtered[RTNETLINK_LINKS_MAX];
};

static int remember(struct links *links, const char *name) {
    struct uplink *slot = NULL;
    for (size_t i = 0; i < links->count; i++) {
        if (streq(links->items[i].name, name))
            return 0;
        if (links->items[i].gone)
            slot = &links->items[i];
    }
    if (strlen(name) >= sizeof slot->name)
        return 0;
    if (links->count < RTNETLINK_LINKS_MAX)
        slot = ARRAY_PUSH(links->items, links->count);
    if (!slot)
        return FAIL(&links->why_incomplete, -E2BIG, "there are more than %d uplinks; name fewer in `uplinks`",
                    RTNETLINK_LINKS_MAX);
    *slot = (struct uplink){0};
    memcpy(slot->name, name, strlen(name));
    return 0;
}

static int list_candidates(struct links *links, char ***names) {
    if (!links->globs)
        return routes_default_links(links->host, names, &links->why_incomplete);
    int r = host_list(links->host, names, "/sys/class/net");
    return r < 0 ? FAIL(&links->why_incomplete, r, "cannot list /sys/class/net: %s", strerror(-r)) : 0;
}

static void search(struct links *links) {
    AUTO_STRV char **names = NULL;
    links->searched = list_candidates(links, &names) >= 0;
    STRV_FOREACH (name, names) {
        /* bonding_masters is the one entry that is no link. */
        bool wanted = !links->globs || (strv_match(links->globs, *name) && !streq(*name, "bonding_masters"));
        if (wanted && remember(links, *name) < 0)
            links->searched = false;
    }
}

static void update_filter(struct links *links) {
    unsigned indexes[RTNETLINK_LINKS_MAX] = {0};
    for (size_t i = 0; i < links->count; i++)
        indexes[i] = links->items[i].index;
    if (links->socket < 0 || links->globs || memcmp(indexes, links->filtered, sizeof indexes) == 0)
        return;
    if (rtnetlink_filter(links->socket, indexes, links->count) >= 0)
        memcpy(links->filtered, indexes, sizeof indexes);
}

static void add_measure(struct readings *out, size_t signal, const struct uplink *link, double value,
                        const char *why_unknown) {
    readings_add(out, signal, link->name, value, NAN, isnan(value) ? why_unknown : NULL);
}

static void add_link(const struct uplink *link, struct readings *out) {
    if (link->gone) {
        readings_add(out, UP, link->name, 0, NAN, "the link no longer exists");
        return;
    }
    const char *no_counters = "its counters are unreadable, or have only just started";
    add_measure(out, UP, link, link->up, "its state in /sys/class/net is missing or garbled");
    add_measure(out, FLAPS, link, link->flaps, no_counters);
    add_measure(out, ERRORS, link, link->error_percent, no_counters);
    add_measure(out, ERRORS_PER_SECOND, link, link->errors_per_second, no_counters);
    add_measure(out, SPEED, link, link->speed_mbps, "the link reports no speed");
}

static void add_all_down(const struct links *links, struct readings *out) {
    AUTO_BUF struct buf names = {0};
    const struct uplink *unknown = NULL;
    for (const struct uplink *link = links->items; link < links->items + links->count; link++) {
        if (link->up == 1) {
            readings_add(out, ALL_DOWN, NULL, 0, NAN, NULL);
            return;
        }
        if (isnan(link->up))
            unknown = link;
        buf_separate(&names, ", ");
        buf_puts(&names, link->name);
    }
    if (unknown)
        readings_unknown(out, ALL_DOWN, NULL, "the state of %s is missing or garbled", unknown->name);
    else if (!links->searched)
        readings_unknown(out, ALL_DOWN, NULL, "%s", links->why_incomplete.message);
    else
        readings_add(out, ALL_DOWN, NULL, 1, NAN, buf_text(&names));
}

static const char *why_no_uplink(const struct links *links) {
    if (!links->searched)
        return links->why_incomplete.message;
    return links->globs ? "no link matches `uplinks`" : "no link has been seen with a default route";
}

/* No uplink is unknown, never healthy: the agent may have started while the only one was down. */
static void add_no_uplink(const struct links *links, struct readings *out) {
    const char *why = why_no_uplink(links);
    for (size_t signal = 0; signal < ARRAY_LEN(signals); signal++)
        readings_unknown(out, signal, NULL, "%s", why);
}

static void links_sample(void *state, usec_t now_usec, struct readings *out) {
    struct links *links = state;
    if (!links->searched || links->socket < 0)
        search(links);
    if (links->socket < 0)
        host_drop_files(&links->attributes);
    for (size_t i = 0; i < links->count; i++)
        uplink_read(&links->items[i], &links->attributes, now_usec);
    update_filter(links);
    if (links->count == 0) {
        add_no_uplink(links, out);
        return;
    }
    add_all_down(links, out);
    for (size_t i = 0; i < links->count; i++)
        add_link(&links->items[i], out);
}

static struct pollfd links_wake_source(void *state) {
    const struct links *links = state;
    return (struct pollfd){.fd = links->socket, .events = POLLIN};
}

static bool links_woken(void *state) {
    struct links *links = state;
    struct rtnetlink_news news = rtnetlink_drain(links->socket, links->globs);
    /* An open file follows its link to a new name or namespace. */
    host_drop_files(&links->attributes);
    bool list_changed = links->globs ? news.links : news.routes;
    if (list_changed)
        links->searched = false;
    return list_changed || news.links;
}

static void *links_open(const struct probe_env *env, const struct probe_args *args) {
    struct links *links = xcalloc(1, sizeof *links);
    links->host = env->host;
    links->attributes = host_keeping_files(env->host);
    links->globs = options_words(&args->options, "uplinks");
    int fd = env->host->live ? rtnetlink_open() : -1;
    links->socket = fd < 0 ? -1 : fd;
    /* A link that matches a glob may appear under any index. */
    if (fd >= 0)
        rtnetlink_filter(fd, links->globs ? NULL : links->filtered, 0);
    return links;
}

static void links_close(void *state) {
    struct links *links = state;
    close_at(&links->socket);
    host_view_close(&links->attributes);
    free(links->items);
    free(links);
}

const struct probe probe_links = {
    .name = "links",
    .signals = signals,
    .signal_count = ARRAY_LEN(signals),
    .period = 5,
    .blocking = true,
    .quick = true,
    .open = links_open,
    .sample = links_sample,
    .close = links_close,
    .wake_source = links_wake_source,
    .woken = links_woken,
};
