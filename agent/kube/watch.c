#include "kube/watch.h"
#include "kube/node_json.h"

#define OUR_NODE "/api/v1/nodes?fieldSelector=metadata.name%%3D%s"
#define LENGTH_USEC (6 * USEC_PER_MIN)
#define GRACE_USEC (15 * USEC_PER_SEC)
/* A watch that ends sooner has failed, whatever it says. */
#define HEALTHY_USEC (10 * USEC_PER_SEC)
#define SETTLE_USEC (2 * USEC_PER_SEC)
/* A bookmark comes every minute. TCP's keepalive is not enough: a load balancer on the way answers it. */
#define SILENCE_USEC (80 * USEC_PER_SEC)

static void on_node(void *context, struct node *node) {
    struct watch *watch = context;
    reconciler_watch_event(watch->reconciler, node, moment_now());
    if (node)
        log_once_reset(&watch->absence, "the Node is registered");
}

static int on_bytes(void *context, const char *bytes, size_t length) {
    struct watch *watch = context;
    watch->heard_usec = clock_monotonic_usec();
    if (!watch->connected)
        watch->started_usec = watch->heard_usec;
    watch->connected = true;
    watch->frame_failed = watch_frames_feed(&watch->frames, bytes, length, &watch->frame_error) < 0;
    return watch->frame_failed ? -1 : 0;
}

static void on_end(void *context, const struct reply *reply) {
    struct watch *watch = context;
    usec_t now_usec = clock_monotonic_usec();
    bool lasted = watch->connected && now_usec - watch->started_usec >= HEALTHY_USEC;
    if (reply->problem)
        log_once_error(&watch->errors, "cannot watch %s; trying again: %s", watch->node_name,
                       watch->frame_failed ? watch->frame_error.message : reply->problem);
    if (lasted)
        watch->backoff = (struct backoff){0};
    if (!lasted || reply->problem)
        backoff_fail(&watch->backoff,
                     reply->outcome == OUTCOME_REFUSED ? OUTCOME_REFUSED : OUTCOME_UNAVAILABLE,
                     reply->retry_after_usec, &watch->reconciler->rng, now_usec);
    watch->transfer = NULL;
    watch_stop(watch);
    watch->ended_well = lasted && !reply->problem;
}

static void on_listed(void *context, const struct reply *reply) {
    struct watch *watch = context;
    const char *version = json_string(reply->body, "metadata.resourceVersion");
    json_object *found = json_item(json_at(reply->body, "items"), 0);
    CLEANUP(node_free_at) struct node *node = found ? node_decode(found) : NULL;
    if (reply->problem || !version || (found && !node)) {
        struct reply garbled = {.outcome = OUTCOME_UNAVAILABLE, .problem = "the list of Nodes is garbled"};
        on_end(watch, reply->problem ? reply : &garbled);
        return;
    }
    usec_t length_usec = rng_jitter(&watch->reconciler->rng, LENGTH_USEC);
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, OUR_NODE "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=",
               watch->node_name, (int)(length_usec / USEC_PER_SEC));
    buf_put_url(&path, version);
    watch->frames = (struct watch_frames){.seen = on_node, .context = watch};
    watch->transfer = client_send(watch->client, &(struct call){.path = buf_text(&path),
                                                                .timeout_usec = length_usec + GRACE_USEC,
                                                                .renews = watch->ended_well,
                                                                .stream = on_bytes,
                                                                .done = on_end,
                                                                .context = watch});
    on_node(watch, TAKE(node));
}

static void start(struct watch *watch, usec_t now_usec) {
    AUTO_FREE char *path = xasprintf(OUR_NODE, watch->node_name);
    watch->started_usec = now_usec;
    reconciler_watch_started(watch->reconciler);
    watch->transfer =
        client_send(watch->client, &(struct call){.path = path, .done = on_listed, .context = watch});
}

usec_t watch_run(struct watch *watch, usec_t now_usec) {
    if (watch->transfer && !watch->connected && now_usec >= watch->started_usec + GRACE_USEC) {
        log_once_error(&watch->errors,
                       "cannot watch %s: the API server accepts the connection and says nothing",
                       watch->node_name);
        watch_stop(watch);
    }
    /* Nothing is logged, since a server is free to send no bookmarks. */
    if (watch->connected && now_usec >= watch->heard_usec + SILENCE_USEC)
        watch_stop(watch);
    if (!watch->transfer && now_usec < watch->backoff.until_usec)
        return watch->backoff.until_usec;
    if (!watch->transfer)
        start(watch, now_usec);
    if (!watch->connected)
        return watch->started_usec + GRACE_USEC;
    /* An error, or the Node, often comes right after the start. */
    if (now_usec < watch->started_usec + SETTLE_USEC)
        return watch->started_usec + SETTLE_USEC;
    log_once_reset(&watch->errors, "watching the Node again");
    if (!watch->reconciler->node && watch->absence.count == 0)
        log_once_error(&watch->absence,
                       "there is no Node named %s; waiting for it to register (--node-name sets the name)",
                       watch->node_name);
    return watch->heard_usec + SILENCE_USEC;
}

void watch_stop(struct watch *watch) {
    if (watch->transfer)
        transfer_cancel(TAKE(watch->transfer));
    buf_free(&watch->frames.partial);
    watch->connected = watch->frame_failed = watch->ended_well = false;
}
