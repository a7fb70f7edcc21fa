#include "cli/commands.h"
#include "cli/shared/cluster.h"
#include "cli/shared/listing.h"
#include "config/effective.h"
#include "log.h"
#include "model/selector.h"
#include "rules/describe.h"
#include "units.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void describe_source(const struct config *config, const struct rule *rule, struct buf *out) {
    switch (rule->kind) {
    case RULE_WHEN:
        describe_expression(&rule->when, out);
        break;
    case RULE_CONDITION:
        buf_printf(out, "condition %s at %s", rule->condition_type, rule->condition_status);
        break;
    case RULE_WARNING_COUNT:
        buf_printf(out, "warning %s", config->rules[rule->counted].name);
        break;
    case RULE_CHECK:
        buf_printf(out, "%s check", config->sources[rule->source].probe->name);
        break;
    case RULE_STANDING:
        buf_puts(out, "labels");
        break;
    case RULE_OCCURRENCES:
        buf_puts(out, "device event");
        break;
    case RULE_KERNEL_LOG:
        buf_puts(out, "kernel line");
        break;
    }
}

static void describe_firing(const struct config *config, const struct rule *rule, struct buf *out) {
    describe_source(config, rule, out);
    if (rule->count > 1)
        buf_printf(out, ", %u times", rule->count);
    if (rule->for_usec > 0 || rule->window_usec != USEC_NEVER) {
        buf_puts(out, rule->for_usec > 0 ? " for " : " within ");
        buf_put_duration(out, rule->for_usec > 0 ? rule->for_usec : rule->window_usec);
    }
}

static void add_remedies(const struct rule *rule, json_object *row) {
    json_set_string(row, "remedy", remedy_name(rule->remedy));
    for (size_t i = 0; i < rule->remedy_pattern_count; i++) {
        const struct remedy_pattern *pattern = &rule->remedy_patterns[i];
        AUTO_FREE char *path = xasprintf("remedyFor.%s", remedy_name(pattern->remedy));
        json_object_array_add(json_list_at(row, path),
                              json_object_new_string_len(pattern->regex.text, pattern->regex.length));
    }
    json_set(row, "repeats", json_object_new_boolean(rule->repeats));
}

static void add_row(const struct config *config, const struct rule *rule, json_object *rows) {
    AUTO_FREE char *taint = rule->taint.key ? taint_text(&rule->taint) : xstrdup("none");
    AUTO_BUF struct buf fires = {0}, clears = {0};
    describe_firing(config, rule, &fires);
    if (rule->taint.key)
        describe_clearing(rule, rule->hold_usec, &clears);
    json_object *row = json_push_object(rows);
    json_set_string(row, "name", rule->name);
    json_set_string(row, "taint", taint);
    json_set_string(row, "fires", fires.data);
    json_set_string(row, "clears", clears.data);
    json_set_string(row, "latch", latch_name(rule->latch));
    json_set_string(row, "budget", rule->taint.key ? budget_name(rule->budget) : NULL);
    add_remedies(rule, row);
    json_set_string(row, "description", rule->description);
    json_set(row, "builtin", json_object_new_boolean(rule->builtin));
    json_set(row, "dryRun", json_object_new_boolean(rule->dry_run));
}

static int print_list(const struct config *config, const char *name, struct error *error) {
    static const struct listing listing = {"rules",
                                           {"name", "taint", "remedy", "fires"},
                                           {"name", "taint", "remedy", "budget", "latch", "fires", "clears"}};
    if (name && !config_find_rule(config, name))
        return config_fail_no_rule(config, name, error);
    json_object *rows = json_object_new_array();
    for (size_t i = 0; i < config->rule_count; i++)
        if (!name || streq(config->rules[i].name, name))
            add_row(config, &config->rules[i], rows);
    listing_print(&listing, rows);
    return 0;
}

static int print_rules(const struct config_files *files, const struct effective_query *query,
                       struct error *error) {
    CLEANUP(config_free_at) struct config *config = NULL;
    if (config_compile(files, &config, error) < 0)
        return -EINVAL;
    if (cli_output.format == OUTPUT_YAML) {
        AUTO_BUF struct buf text = {0};
        if (config_write_effective(files, query, &text, error) < 0)
            return -EINVAL;
        fputs(text.data, stdout);
        return 0;
    }
    if (query->node && config_apply_labels(&config, query->node->labels, query->node->label_count, error) < 0)
        return -EINVAL;
    return print_list(config, query->name, error) < 0 ? -EINVAL : 0;
}

static int read_config_map(struct cluster *cluster, struct config_files *files, struct error *error) {
    AUTO_FREE char *namespace = cluster_agents_namespace(cluster);
    AUTO_FREE char *path = xasprintf("/api/v1/namespaces/%s/configmaps/taintd", namespace);
    AUTO_FREE char *name = xasprintf("ConfigMap %s/taintd", namespace);
    AUTO_JSON json_object *map = NULL;
    int r = client_get(cluster->client, path, &map, error);
    if (r < 0 && r != -ENOENT)
        return FAIL_IN(error, r, "cannot read %s", name);
    const char *text = json_member_string(json_at(map, "data"), "config.yaml");
    if (!text)
        return FAIL(error, -ENOENT,
                    "there is no %s with a config.yaml; give taintd's namespace with -n, or a host's file "
                    "with --config",
                    name);
    const char *version = json_member_string(json_at(map, "metadata.labels"), "app.kubernetes.io/version");
    if (version && !streq(version, TAINTD_VERSION))
        log_warning("the cluster runs taintd %.40s, but the built-in rules here are those of " TAINTD_VERSION,
                    version);
    config_files_add(files, name, text, strlen(text));
    return 0;
}

struct rules_options {
    const char *path, *node_name;
    char **labels;
    bool of_cluster;
    struct cluster cluster;
};

static void rules_options_clear(struct rules_options *options) {
    strv_free(options->labels);
    cluster_close(&options->cluster);
}

static bool needs_cluster(const struct rules_options *options) {
    const struct cluster *cluster = &options->cluster;
    return options->of_cluster || options->node_name || cluster->options.kubeconfig ||
           cluster->options.context || cluster->options.as_user || cluster->given_namespace;
}

static int show(struct rules_options *options, const char *name, struct error *error) {
    if (options->of_cluster && options->path)
        return FAIL(error, -EINVAL, "give --cluster or --config, not both");
    if (options->node_name && options->labels)
        return FAIL(error, -EINVAL, "give --node or --label, not both");
    bool reads_cluster = needs_cluster(options) && !options->path;
    if ((reads_cluster || options->node_name) && cluster_open(&options->cluster, error) < 0)
        return -EINVAL;
    int r = 0;
    CLEANUP(node_free_at) struct node *node = NULL;
    if (options->node_name) {
        const char *bare = cli_after_node_prefix(options->node_name);
        r = cluster_get_node(&options->cluster, bare ? bare : options->node_name, &node, error);
    } else if (options->labels) {
        node = xcalloc(1, sizeof *node);
        r = node_add_labels(node, options->labels, error) < 0 ? -EINVAL : 0;
    }
    CLEANUP(config_files_clear) struct config_files files = {0};
    if (r == 0 && reads_cluster)
        r = read_config_map(&options->cluster, &files, error);
    else if (r == 0 && config_files_read(options->path, &files, error) < 0)
        r = -EINVAL;
    return r < 0 ? r : print_rules(&files, &(struct effective_query){name, node}, error);
}

int command_rules(int argc, char **argv) {
    CLEANUP(rules_options_clear) struct rules_options options = {0};
    bool json = false;
    const struct cli_option list[] = {
        CLI_OPTION_CONFIG(&options.path),
        {"cluster", NULL, "Read the chart's ConfigMap; --node, -n and credentials imply it",
         .on = &options.of_cluster},
        {"node", "NODE", "Show the rules as they are on this Node, by its labels", &options.node_name},
        {"label", "KEY=VALUE", "A label of the Node, for amendments with a nodeSelector; may be repeated",
         .values = &options.labels},
        CLI_OPTION_OUTPUT(&json),
        CLI_OPTION_NO_HEADERS,
        CLI_OPTIONS_CLUSTER(&options.cluster),
        {0},
    };
    const struct cli_usage usage = {
        "[NAME]", 0, 1,
        "Lists the rules that are on, built-in ones included. Those with no taint are warnings.\n"
        "-o yaml prints them in full, with their amendments, as a configuration file.",
        list};
    char **arguments;
    int r = cli_parse(argc, argv, &usage, &arguments);
    if (r != CLI_GO_ON)
        return r;
    struct error error;
    r = show(&options, arguments[0], &error);
    return r < 0 ? cli_fail(&error, cli_exit_code(r)) : EXIT_OK;
}
