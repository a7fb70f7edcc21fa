/* What `pause` and `resume` share: an annotation on each Node, and the fleet's pause for Nodes to come. */
#pragma once

#include "cli/shared/cluster.h"

struct pausing {
    struct cluster *cluster;
    bool json;
    bool all;
    const char *selector;
    const char *value; /* of the annotation; NULL to remove it */
    const char *done;  /* "paused" or "resumed" */
    const char *consequence;
};

/* clang-format off */
#define CLI_OPTIONS_PAUSING(pausing)                                                                         \
    {"all", NULL, "Every node, also those that join later", .on = &(pausing)->all},                          \
    {"selector", "SELECTOR", "The nodes with these labels, also those that join later",                      \
     &(pausing)->selector, .letter = 'l'},                                                                   \
    CLI_OPTION_OUTPUT(&(pausing)->json), CLI_OPTIONS_CLUSTER((pausing)->cluster)
/* clang-format on */

/* Does it, prints the outcome and returns the exit code. One node's failure does not stop the others. */
int pausing_run(struct pausing *pausing, char **names);
