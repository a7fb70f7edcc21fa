#include "kube/pod_watch.h"

#include <stdlib.h>

#define OUR_PODS "/api/v1/pods?fieldSelector=spec.nodeName%%3D%s"
#define LIST_TIMEOUT_USEC USEC_PER_MIN
#define LENGTH_USEC (6 * USEC_PER_MIN)
#define GRACE_USEC (15 * USEC_PER_SEC)
/* A watch that ends sooner has failed, whatever it says. */
#define HEALTHY_USEC (10 * USEC_PER_SEC)
/* A bookmark comes every minute. */
#define SILENCE_USEC (80 * USEC_PER_SEC)

static void on_pod(void *context, enum pod_news news, const struct pod_report *report) {
    struct pod_watch *watch = context;
    breaker_put_pod(watch->breaker, news, report, moment_now());
}

static int on_bytes(void *context, const char *bytes, size_t length) {
    struct pod_watch *watch = context;
    watch->heard_usec = clock_monotonic_usec();
    int r = pod_reader_feed(&watch->reader, bytes, length);
    watch->connected = !watch->listing && r >= 0;
    return r;
}

static void stop(struct pod_watch *watch) {
    if (watch->transfer)
        transfer_cancel(TAKE(watch->transfer));
    pod_reader_clear(&watch->reader);
    watch->connected = watch->ended_well = false;
}

static void fail(struct pod_watch *watch, enum outcome outcome, usec_t retry_after_usec,
                 const char *problem) {
    text_set(&watch->problem, problem);
    log_once_error(
        &watch->errors, "cannot watch the pods of %s; trying again: %s%s", watch->node_name, problem,
        outcome == OUTCOME_REFUSED ? "; set watchPods in the chart too, which grants the right" : "");
    backoff_fail(&watch->backoff, outcome == OUTCOME_REFUSED ? OUTCOME_REFUSED : OUTCOME_UNAVAILABLE,
                 retry_after_usec, watch->rng, clock_monotonic_usec());
}

static void on_listed(void *context, const struct reply *reply) {
    struct pod_watch *watch = context;
    watch->transfer = NULL;
    if (watch->reader.problem || reply->problem) {
        fail(watch, reply->outcome, reply->retry_after_usec,
             watch->reader.problem ? watch->reader.problem : reply->problem);
    } else if (!pod_reader_is_whole(&watch->reader) || !watch->reader.version) {
        fail(watch, OUTCOME_UNAVAILABLE, 0, "the list is garbled");
    } else {
        text_set(&watch->version, watch->reader.version);
        breaker_end_list(watch->breaker);
    }
    stop(watch);
}

static void on_watched(void *context, const struct reply *reply) {
    struct pod_watch *watch = context;
    const char *problem = watch->reader.problem ? watch->reader.problem : reply->problem;
    bool lasted = clock_monotonic_usec() - watch->started_usec >= HEALTHY_USEC;
    watch->transfer = NULL;
    if (watch->reader.problem || reply->status == 410)
        free(TAKE(watch->version));
    else if (watch->reader.version)
        text_set(&watch->version, watch->reader.version);
    if (problem)
        fail(watch, reply->outcome, reply->retry_after_usec, problem);
    else if (!lasted)
        backoff_fail(&watch->backoff, OUTCOME_UNAVAILABLE, 0, watch->rng, clock_monotonic_usec());
    stop(watch);
    watch->ended_well = lasted && !problem;
}

static void start(struct pod_watch *watch, usec_t now_usec) {
    AUTO_BUF struct buf path = {0};
    struct call call = {.stream = on_bytes, .context = watch};
    watch->listing = !watch->version;
    buf_printf(&path, OUR_PODS, watch->node_name);
    if (watch->listing) {
        /* From the server's cache, which has an index by node. Without it, etcd reads every pod. */
        buf_puts(&path, "&resourceVersion=0");
        call.is_list = true;
        call.timeout_usec = LIST_TIMEOUT_USEC;
        call.done = on_listed;
        breaker_begin_list(watch->breaker);
    } else {
        usec_t length_usec = rng_jitter(watch->rng, LENGTH_USEC);
        buf_printf(&path, "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=",
                   (int)(length_usec / USEC_PER_SEC));
        buf_put_url(&path, watch->version);
        call.timeout_usec = length_usec + GRACE_USEC;
        call.renews = watch->ended_well;
        call.done = on_watched;
    }
    call.path = buf_text(&path);
    watch->reader = (struct pod_reader){on_pod, watch};
    watch->started_usec = watch->heard_usec = now_usec;
    watch->transfer = client_send(watch->client, &call);
}

static usec_t give_up_usec(const struct pod_watch *watch) {
    return watch->heard_usec + (watch->connected ? SILENCE_USEC : GRACE_USEC);
}

usec_t pod_watch_run(struct pod_watch *watch, usec_t now_usec) {
    if (watch->transfer && now_usec >= give_up_usec(watch)) {
        if (!watch->connected)
            fail(watch, OUTCOME_UNAVAILABLE, 0, "the API server accepts the connection and says nothing");
        /* After etcd was restored, a watch from a later version stays silent. */
        free(TAKE(watch->version));
        stop(watch);
    }
    if (!watch->transfer && now_usec < watch->backoff.until_usec)
        return watch->backoff.until_usec;
    if (!watch->transfer)
        start(watch, now_usec);
    if (watch->connected && now_usec - watch->started_usec >= HEALTHY_USEC) {
        watch->backoff = (struct backoff){0};
        free(TAKE(watch->problem));
        log_once_reset(&watch->errors, "watching the pods again");
    }
    return give_up_usec(watch);
}

void pod_watch_clear(struct pod_watch *watch) {
    stop(watch);
    free(watch->version);
    free(watch->problem);
    *watch = (struct pod_watch){0};
}
