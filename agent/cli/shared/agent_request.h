/* Asking a node's agent to do something with a rule, through an annotation, and seeing it through. */
#pragma once

#include "cli/shared/fleet_view.h"
#include "model/requests.h"

/* Zero-initialise it, put CLI_OPTIONS_AGENT_REQUEST among the options, open the cluster, and then call
 * agent_request_open for each node. */
struct agent_request {
    struct cluster cluster;
    struct fleet_view view;
    const char *timeout, *node_name;
    const char *rule; /* for `clear` also a taint key, or NULL for everything */
    bool json;
    bool interrupted;
    usec_t timeout_usec, deadline_usec;
    struct node *node;     /* as last read */
    struct node *before;   /* as it was before the latest write */
    char **known_refusals; /* the Events that were there before */
    char *refusal;         /* the agent's words, once an Event has turned the request down */
    const void *context;   /* for an agent_request_test */
};
#define AUTO_AGENT_REQUEST CLEANUP(agent_request_close)

/* clang-format off */
#define CLI_OPTIONS_AGENT_REQUEST(asking)                                                                           \
    {"timeout", "DURATION", "How long to wait for the agent (default 15s)", &(asking)->timeout},             \
    CLI_OPTION_OUTPUT(&(asking)->json), CLI_OPTIONS_CLUSTER(&(asking)->cluster)
/* clang-format on */

/* Reads the Node and starts the timeout; -EINVAL is a mistake of usage. From here on SIGINT, SIGTERM and
 * SIGHUP only cut the waiting short. */
int agent_request_open(struct agent_request *asking, const char *node_name, struct error *error);
/* Lets those signals end the command again. */
void agent_request_allow_interruption(void);
void agent_request_close(struct agent_request *asking);
int agent_request_check_rule(const char *name, struct error *error);
int agent_request_refresh(struct agent_request *asking, struct error *error);

/* Says whether the Node shows what is being waited for. */
typedef bool agent_request_test(const struct agent_request *asking);

/* Reads the Node until `done`; -ETIMEDOUT when time is up or a signal came. */
int agent_request_wait(struct agent_request *asking, agent_request_test *done, struct error *error);

/* Sets the annotation, or with a NULL value removes it. `note` is NULL, or a clear's note for the same patch.
 * -EEXIST when the annotation is no longer what was last read. */
int agent_request_write(struct agent_request *asking, enum request request, const char *value,
                        const char *note, struct error *error);

/* Writes the request, and waits until `done` or until the agent has taken the request off the Node. A request
 * that got no answer is taken back. */
int agent_request_send(struct agent_request *asking, enum request request, const char *value,
                       const char *note, agent_request_test *done, struct error *error);

/* For a request that was taken off the Node with no answer: gives `done` a moment to come true. -ECANCELED
 * when it does not; `refusal` then says why, if an Event does. */
int agent_request_settle(struct agent_request *asking, agent_request_test *done, struct error *error);

/* Whether `node` has a dry run's condition that `other`, which may be NULL, lacks or words differently. That
 * is all that release 0.1.0 shows of a dry run. */
bool node_has_other_dry_run(const struct node *node, const struct node *other);

/* Prints the message, as a failure when `result` is negative, and returns the report for -o json. A NULL
 * `outcome` is taken from the failure. */
json_object *agent_request_report(const struct agent_request *asking, int result, const char *outcome,
                                  const char *message);
