/* The one watch on our Node. Each starts from a fresh list and not from a remembered version, so there is
 * no history to have expired. A watch that names no version would save the list, but it waits for the
 * API server's cache, and times out when an etcd before 3.4.31 or 3.5.13 leaves that behind. */
#pragma once

#include "kube/client.h"
#include "kube/watch_frames.h"
#include "reconcile/reconciler.h"
#include "system/log_once.h"

struct watch {
    struct client *client;
    struct reconciler *reconciler;
    const char *node_name;
    struct transfer *transfer;
    struct watch_frames frames;
    struct error frame_error;
    bool connected, frame_failed;
    bool ended_well; /* the one before this */
    usec_t started_usec, heard_usec;
    struct backoff backoff;
    struct log_once errors, absence;
};

/* Starts the watch when it is due, and returns when to call again. */
usec_t watch_run(struct watch *watch, usec_t now_usec);
/* Drops the connection; the next watch_run opens another. */
void watch_stop(struct watch *watch);
