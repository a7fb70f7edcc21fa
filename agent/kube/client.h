/* Requests to the API server, on an event loop. */
#pragma once

#include "base/json.h"
#include "kube/auth/credentials.h"
#include "reconcile/backoff.h"

#include <systemd/sd-event.h>

/* The most that one reply or one watch event may hold. etcd itself stops at 1.5 MiB an object. */
#define REPLY_MAX_BYTES ((size_t)8 << 20)

/* A command may have this many requests in flight and not pay a TLS handshake for each. */
#define COMMAND_CONNECTIONS 8

#define CONTENT_MERGE_PATCH "application/merge-patch+json"
#define CONTENT_STRATEGIC_PATCH "application/strategic-merge-patch+json"

struct client;
struct transfer;
struct worker;

struct reply {
    long status; /* 0 when there was no whole answer */
    enum outcome outcome;
    json_object *body; /* or NULL; gone when the handler returns */
    usec_t retry_after_usec;
    const char *problem;   /* the server's reason or the transport's, unless the outcome is OUTCOME_OK */
    bool too_large;        /* the reply passed REPLY_MAX_BYTES */
    usec_t date_wall_usec; /* the server's clock, from the Date header; 0 without one */
};

typedef void reply_handler(void *context, const struct reply *reply);

struct call {
    const char *method; /* GET by default */
    const char *path;
    json_object *body;        /* borrowed */
    const char *content_type; /* application/json by default */
    bool as_table;       /* for a list of which only the names matter; add includeObject=None to the path */
    usec_t timeout_usec; /* a little over the server's 10 s for a write, by default */
    /* Gets a 200's body as it comes, in place of the reply, and first a call of no length. It may start
     * no request. A negative result ends the transfer. */
    int (*stream)(void *context, const char *bytes, size_t length);
    reply_handler *done;
    void *context;
    bool is_list; /* `stream` gets a list, and not a watch */
    bool renews;  /* a watch whose predecessor has just ended well, and so may have left a connection */
};

enum verb {
    VERB_GET,
    VERB_WATCH,
    VERB_PATCH,
    VERB_CREATE,
    VERB_DELETE,
    VERB_COUNT
};

struct client_counts {
    uint64_t requests[VERB_COUNT];
    uint64_t errors[OUTCOME_UNAVAILABLE + 1]; /* by outcome */
};

/* The Date header of the latest answer. The server read its clock between the two moments. */
struct server_date {
    usec_t wall_usec; /* in whole seconds; 0 if there was no such header */
    usec_t sent_usec;
    struct moment received; /* zero before the first answer */
};

/* With a NULL `event`, the client has a loop of its own, for the blocking calls of kube/calls.h. With
 * one, it reads its credentials again on a thread, and never waits. The strings in `options` must outlive it.
 */
int client_new(sd_event *event, const struct kube_options *options, struct client **out, struct error *error);
/* Requests in flight are dropped, and their handlers are not called. */
void client_free(struct client *client);
DEFINE_CLEANUP(struct client *, client_free)

/* The handler is called later, from the loop; the transfer is gone by then. */
struct transfer *client_send(struct client *client, const struct call *call);
void transfer_cancel(struct transfer *transfer);

sd_event *client_event(const struct client *client);
/* The thread for the credentials' files. NULL for a client with a loop of its own. */
struct worker *client_worker(const struct client *client);
/* Valid until the event loop runs, or the next request. */
const struct credentials *client_credentials(const struct client *client);
void client_use_token(struct client *client, const char *token);
const struct client_counts *client_counts(const struct client *client);
const struct server_date *client_server_date(const struct client *client);
/* So that requests still find a kept connection while a second watch is open. */
void client_set_second_watch(struct client *client, bool open);

/* Appends text as one path segment or query value. */
void buf_put_url(struct buf *buf, const char *text);
