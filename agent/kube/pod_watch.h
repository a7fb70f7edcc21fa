/* The watch on the pods of our node. Their list is large, so unlike the Node's watch, each one goes on from
 * the version at which the last one ended. It lists again only when the server cannot go on from there. */
#pragma once

#include "kube/client.h"
#include "kube/pod_json.h"
#include "system/log_once.h"

/* Set the first four fields, and zero the rest. */
struct pod_watch {
    struct client *client;
    struct rng *rng;
    const char *node_name;
    struct breaker *breaker;

    struct transfer *transfer;
    struct pod_reader reader;
    char *version; /* NULL when a list is needed */
    bool listing;
    bool ended_well; /* the latest request was a watch that ran to its end */
    bool connected;  /* the breaker has every pod, and hears of each change */
    char *problem;   /* why the latest try failed, or NULL */
    usec_t started_usec, heard_usec;
    struct backoff backoff;
    struct log_once errors;
};

/* Starts a request when it is due, and returns when to call again. */
usec_t pod_watch_run(struct pod_watch *watch, usec_t now_usec);
void pod_watch_clear(struct pod_watch *watch);
