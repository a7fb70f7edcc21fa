#include "cli/commands.h"
#include "cli/shared/history_list.h"
#include "cli/shared/history_summary.h"
#include "units.h"

#include <errno.h>
#include <string.h>

#define SUMMARY_PERIOD "7d"
#define PERIOD_MAX_USEC (USEC_PER_HOUR * 24 * 366)

static int read_since(const char *given, struct history_filter *filter, struct error *error) {
    usec_t length_usec;
    if (!given)
        return 0;
    if (!strchr(given, ':')) {
        if (duration_parse(given, &length_usec, error) < 0)
            return FAIL_IN(error, -EINVAL, "--since");
        filter->since_wall_usec = usec_max(filter->now_wall_usec - length_usec, 0);
        return 0;
    }
    if (timestamp_parse(given, &filter->since_wall_usec) < 0)
        return FAIL(error, -EINVAL, "--since: \"%.60s\" is not a time; write it like 2026-01-02T15:04:05Z",
                    given);
    length_usec = filter->now_wall_usec - filter->since_wall_usec;
    if (length_usec < 0 || length_usec > PERIOD_MAX_USEC)
        return FAIL(error, -EINVAL, "--since takes a time within the last year");
    return 0;
}

static void add_to_summary(void *context, const char *name, json_object *object) {
    struct history_summary *summary = context;
    CLEANUP(history_clear) struct node_history history;
    history_read(object, &summary->filter, &summary->gaps, &history);
    history_summary_add(summary, name, &history);
}

static int summarise(const struct node_query *query, struct cluster *cluster,
                     const struct history_filter *filter, struct error *error) {
    if (query->watch)
        return FAIL(error, -EINVAL, "give --summary or --watch, not both");
    CLEANUP(history_summary_clear) struct history_summary summary;
    history_summary_init(&summary, filter);
    int r = node_query_list(query, cluster, add_to_summary, &summary, error);
    if (r < 0)
        return r;
    history_summary_finish(&summary);
    if (output_is_document()) {
        AUTO_JSON json_object *report = history_summary_report(&summary);
        output_print(report);
    } else {
        history_summary_print(&summary);
    }
    return 0;
}

int command_history(int argc, char **argv) {
    AUTO_CLUSTER struct cluster cluster = {0};
    AUTO_NODE_QUERY struct node_query query = {0};
    struct history_filter filter = {0};
    const char *since = NULL;
    bool summary = false, json = false;
    const struct cli_option options[] = {
        {"since", "DURATION", "Only this far back, or from a time (default all; with --summary 7d)", &since},
        {"summary", NULL, "Add them up by rule, with the worst nodes and a timeline", .on = &summary},
        {"rule", "NAME", "Only the episodes of this rule", &filter.rule},
        CLI_OPTION_SELECTOR(&query),
        CLI_OPTION_WATCH(&query),
        CLI_OPTION_OUTPUT(&json),
        CLI_OPTION_NO_HEADERS,
        CLI_OPTIONS_CLUSTER(&cluster),
        {0},
    };
    const struct cli_usage usage = {
        "[NODE...]",
        0,
        SIZE_MAX,
        "Lists each time that a rule fired, dry runs included, oldest first, and how it ended.\n"
        "With no NODE it covers the whole cluster.",
        options,
        .nodes = SIZE_MAX};
    char **names;
    int r = cluster_parse_and_open(&cluster, argc, argv, &usage, &names);
    if (r != CLI_GO_ON)
        return r;
    struct error error;
    filter.now_wall_usec = clock_wall_usec() / USEC_PER_SEC * USEC_PER_SEC;
    if (read_since(summary && !since ? SUMMARY_PERIOD : since, &filter, &error) < 0 ||
        node_query_check(&query, names, &error) < 0)
        return cli_fail(&error, EXIT_USAGE);
    r = summary ? summarise(&query, &cluster, &filter, &error)
                : history_list(&query, &cluster, &filter, &error);
    return r < 0 ? cli_fail(&error, cli_exit_code(r)) : EXIT_OK;
}
