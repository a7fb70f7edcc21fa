#include "cli/commands.h"
#include "cli/shared/agent_report.h"
#include "cli/shared/budget_report.h"
#include "cli/shared/status_table.h"
#include "cli/shared/status_watch.h"
#include "kube/node_json.h"
#include "model/hand_off.h"
#include "model/label_selector.h"

#include <inttypes.h>
#include <stdio.h>

struct survey {
    json_object *report;
    const struct fleet_view *view;
    const char *selector;        /* NULL for every node */
    struct budget_report budget; /* it points into the report */
    usec_t now_wall_usec;
};

enum tally {
    TALLY_TAINTED,
    TALLY_DEVICE_TAINTED,
    TALLY_WAITING,
    TALLY_HANDED_OFF,
    TALLY_WAITING_FOR_HAND_OFF,
    TALLY_PAUSED,
    TALLY_DRILL,
    TALLY_DRY_RUN,
    TALLY_UNKNOWN,
    TALLY_NO_AGENT,
    TALLY_NOT_RUNNING,
    TALLY_CONFIG,
    TALLY_COUNT
};

static const struct {
    const char *path, *words;
} tallies[TALLY_COUNT] = {
    {"summary.tainted", "tainted by taintd"},
    {"summary.deviceTainted", "with a tainted device"},
    {"summary.waitingForBudget", "waiting for a budget slot"},
    {"summary.handedOff", "handed to a repairer"},
    {"summary.waitingForHandOff", "waiting for the hand-off rate"},
    {"summary.paused", "paused"},
    {"summary.drill", "in a drill"},
    {"summary.dryRun", "that a dry run would taint"},
    {"summary.unknown", "with a rule that cannot be judged"},
    {"summary.noAgent", "with no sign of an agent"},
    {"summary.agentNotRunning", "whose agent is not running"},
    {"summary.configRejected", "with a rejected configuration"},
};

static bool has_item(json_object *list, const char *key, const char *value) {
    JSON_FOREACH (item, list)
        if (streq(json_string(item, key), value))
            return true;
    return false;
}

static void tally_node(json_object *node, int64_t *counts) {
    json_object *conditions = json_at(node, "conditions"), *problems = json_at(node, "agentProblems");
    bool is[TALLY_COUNT] = {
        [TALLY_HANDED_OFF] = has_item(conditions, "reason", REASON_HANDED_OFF),
        [TALLY_WAITING_FOR_HAND_OFF] = has_item(conditions, "reason", REASON_WAITING_FOR_HAND_OFF),
        [TALLY_DEVICE_TAINTED] = json_length(json_at(node, "deviceTaints")) > 0,
        [TALLY_PAUSED] = json_at(node, "pause"),
        [TALLY_DRILL] = json_at(node, "drill"),
        [TALLY_DRY_RUN] = has_item(conditions, "reason", REASON_DRY_RUN),
        [TALLY_UNKNOWN] = has_item(conditions, "reason", REASON_UNKNOWN),
        [TALLY_NO_AGENT] = !json_flag(node, "agentSeen"),
        [TALLY_NOT_RUNNING] = has_item(problems, "kind", AGENT_PROBLEM_NOT_RUNNING),
        [TALLY_CONFIG] = has_item(problems, "kind", AGENT_PROBLEM_CONFIG),
    };
    JSON_FOREACH (taint, json_at(node, "taints")) {
        if (streq(json_string(taint, "owner"), "taintd") && !json_flag(taint, "gate"))
            is[TALLY_TAINTED] = true;
        if (json_flag(taint, "waitingForBudget"))
            is[TALLY_WAITING] = true;
    }
    for (size_t i = 0; i < TALLY_COUNT; i++)
        if (is[i])
            counts[i]++;
}

static void summarise(json_object *report) {
    int64_t counts[TALLY_COUNT] = {0};
    JSON_FOREACH (node, json_at(report, "nodes"))
        tally_node(node, counts);
    json_set(report, "summary.nodes", json_object_new_uint64(json_length(json_at(report, "nodes"))));
    for (size_t i = 0; i < TALLY_COUNT; i++)
        json_set(report, tallies[i].path, json_object_new_int64(counts[i]));
}

static void take_node(void *context, const char *name, json_object *object) {
    struct survey *survey = context;
    CLEANUP(node_free_at) struct node *node = node_decode(object);
    if (!node)
        return;
    if (!survey->selector || label_selector_matches(survey->selector, node) > 0)
        json_object_array_add(json_at(survey->report, "nodes"),
                              node_report(node, survey->view, survey->now_wall_usec));
    if (survey->budget.without_slots)
        budget_report_count(&survey->budget, node);
}

static void add_fleet_pauses(struct survey *survey) {
    json_object *list = json_set(survey->report, "fleetPauses", json_object_new_array());
    const struct fleet_pause *pauses = &survey->view->pauses.pause;
    for (size_t i = 0; i < pauses->count; i++) {
        const struct pause_entry *entry = &pauses->entries[i];
        if (entry->node_name || !pause_entry_pauses(entry, survey->now_wall_usec))
            continue;
        struct pause pause = {.until_wall_usec = USEC_NEVER};
        pause_parse(entry->value, &pause, &(struct error){0});
        json_object *item = json_push_object(list);
        json_set_string(item, "selector", entry->selector);
        pause_report_fill(&pause, item);
    }
}

static int survey_all(struct cluster *cluster, struct survey *survey, struct error *error) {
    if (budget_report_load(cluster, &survey->budget.groups, error) < 0)
        json_set_string(survey->report, "budgetError", error->message);
    json_set(survey->report, "budgets", survey->budget.groups);
    survey->budget.without_slots = json_set(survey->report, "withoutSlots", json_object_new_array());
    /* A budget covers nodes that the selector leaves out, so the server cannot do the selecting. */
    int r = node_query_list(&(struct node_query){0}, cluster, take_node, survey, error);
    if (r < 0)
        return r;
    budget_report_size(&survey->budget);
    add_fleet_pauses(survey);
    return 0;
}

static void print_nodes(const struct survey *survey, bool all) {
    struct status_table rows = {.all = all};
    JSON_FOREACH (node, json_at(survey->report, "nodes")) {
        if (cli_output.format != OUTPUT_NAME)
            status_table_add(&rows, node);
        else if (status_table_digest(node, all) != 0)
            output_print_name("node", json_string(node, "name"));
    }
    bool any = rows.table.cell_count > 0;
    table_print(&rows.table);
    if (any && output_is_prose())
        putchar('\n');
}

static void print_fleet(const struct survey *survey, const struct cluster *cluster) {
    json_object *report = survey->report;
    if (json_at(report, "budgetError"))
        cli_print_line("The budget in use is unknown: %s", json_string(report, "budgetError"));
    else if (json_length(survey->budget.groups) == 0 && cluster->given_namespace)
        printf("No budget slot is in use in namespace %s.\n", cluster->namespace);
    else if (json_length(survey->budget.groups) == 0)
        puts("No budget slot is in use.");
    budget_report_print(&survey->budget);
    if (json_length(survey->budget.groups) > 0)
        puts("");
    JSON_FOREACH (pause, json_at(report, "fleetPauses")) {
        AUTO_FREE char *text = pause_report_text(pause);
        cli_print_line("Paused, also for nodes that join later: %s. %s",
                       json_string_or(pause, "selector", "all nodes"), text);
    }
}

static void print_summary(json_object *report) {
    if (json_at(report, "pauseError"))
        cli_print_line("The fleet's pause is unknown: %s", json_string(report, "pauseError"));
    if (json_at(report, "podError"))
        cli_print_line("The agents' pods are unknown: %s", json_string(report, "podError"));
    int64_t nodes = json_int_or(report, "summary.nodes", 0);
    printf("%" PRId64 " node%s", nodes, nodes == 1 ? "" : "s");
    for (size_t i = 0; i < TALLY_COUNT; i++)
        if (i == TALLY_TAINTED || json_int_or(report, tallies[i].path, 0) > 0)
            printf("%c %" PRId64 " %s", i == TALLY_TAINTED ? ':' : ',',
                   json_int_or(report, tallies[i].path, 0), tallies[i].words);
    puts(".");
}

static int show_once(const struct node_query *query, struct cluster *cluster, struct fleet_view *view,
                     bool all, struct error *error) {
    fleet_view_load(view, cluster, strv_length(query->names) == 1 ? query->names[0] : NULL);
    AUTO_JSON json_object *report = json_object_new_object();
    json_set(report, "nodes", json_object_new_array());
    json_set_string(report, "pauseError", view->pause_error);
    json_set_string(report, "podError", view->pod_error);
    struct survey survey = {report, view, query->selector, .now_wall_usec = clock_wall_usec()};
    int r = query->names ? node_query_list(query, cluster, take_node, &survey, error)
                         : survey_all(cluster, &survey, error);
    if (r < 0)
        return r;
    summarise(report);
    if (output_is_document()) {
        output_print(report);
        return 0;
    }
    print_nodes(&survey, all);
    if (!output_is_prose())
        return 0;
    if (!query->names)
        print_fleet(&survey, cluster);
    print_summary(report);
    return 0;
}

int command_status(int argc, char **argv) {
    AUTO_CLUSTER struct cluster cluster = {0};
    AUTO_FLEET_VIEW struct fleet_view view = {0};
    AUTO_NODE_QUERY struct node_query query = {0};
    bool json = false;
    bool all = false;
    const struct cli_option options[] = {
        {"all", NULL, "Also list the nodes that have nothing to show", .on = &all, .letter = 'A'},
        CLI_OPTION_SELECTOR(&query),
        CLI_OPTION_WATCH(&query),
        CLI_OPTION_STARTUP_TAINT(&view),
        CLI_OPTION_OUTPUT(&json),
        CLI_OPTION_NO_HEADERS,
        CLI_OPTIONS_CLUSTER(&cluster),
        {0},
    };
    const struct cli_usage usage = {
        "[NODE...]",
        0,
        SIZE_MAX,
        "Shows the nodes' taints, which of them are taintd's, why and since when.\n"
        "With no NODE it covers the whole cluster, and shows the budget in use.",
        options,
        .nodes = SIZE_MAX};
    char **names;
    int r = cluster_parse_and_open(&cluster, argc, argv, &usage, &names);
    if (r != CLI_GO_ON)
        return r;
    struct error error;
    if (node_query_check(&query, names, &error) < 0)
        return cli_fail(&error, EXIT_USAGE);
    if (query.watch)
        r = status_watch(&query, &cluster, &view, all || query.names, &error);
    else
        r = show_once(&query, &cluster, &view, all || query.names, &error);
    return r < 0 ? cli_fail(&error, cli_exit_code(r)) : EXIT_OK;
}
