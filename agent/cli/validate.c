#include "cli/commands.h"
#include "cli/shared/cli.h"
#include "config/chart_values.h"
#include "config/warnings.h"
#include "log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define FILES_MAX 1024

/* Returns 1 for the chart's values. They have no drop-ins, so a config.d beside them does not count. */
static int read_input(const char *path, struct config_files *files, struct error *error) {
    int r = config_files_add_path(files, path, error);
    if (r == 0)
        r = config_files_from_values(files, error);
    if (r != 0)
        return r;
    return config_files_add_drop_ins(files, path, error);
}

static void print_verdict(json_object *verdict) {
    uint64_t own = json_unsigned(verdict, "rules");
    const char *read_as = json_is_true(verdict, "chartValues") ? " as the chart's values" : "";
    printf("%s is valid%s: %" PRIu64 " rule%s of its own and %" PRIu64 " built in\n",
           json_string(verdict, "file"), read_as, own, own == 1 ? "" : "s",
           json_unsigned(verdict, "builtinRules"));
}

static void count_rules(const struct config *config, json_object *verdict) {
    size_t builtin = 0;
    for (size_t i = 0; i < config->rule_count; i++)
        if (config->rules[i].builtin)
            builtin++;
    json_set(verdict, "rules", json_object_new_uint64(config->rule_count - builtin));
    json_set(verdict, "builtinRules", json_object_new_uint64(builtin));
}

static int validate(const char *path, bool strict, json_object *verdict) {
    struct error error;
    CLEANUP(config_files_clear) struct config_files files = {0};
    CLEANUP(config_free_at) struct config *config = NULL;
    AUTO_STRV char **warnings = NULL;
    int is_values = read_input(path, &files, &error);
    bool valid = is_values >= 0 && config_compile(&files, &config, &error) >= 0 &&
                 config_find_warnings(&files, &warnings, &error) >= 0;
    AUTO_FREE char *name = text_clean(streq(path, "-") ? "stdin" : path, 4096);
    json_set_string(verdict, "file", name);
    json_set(verdict, "valid", json_object_new_boolean(valid));
    if (!valid) {
        AUTO_FREE char *message = text_clean(error.message, 4 * sizeof error);
        json_set_string(verdict, "error", message);
        return cli_fail(&error, EXIT_USAGE);
    }
    json_set(verdict, "chartValues", json_object_new_boolean(is_values > 0));
    count_rules(config, verdict);
    json_object *list = json_list_at(verdict, "warnings");
    STRV_FOREACH (warning, warnings) {
        log_warning("%s", *warning);
        AUTO_FREE char *clean = text_clean(*warning, 4096);
        json_object_array_add(list, json_object_new_string(clean));
    }
    if (cli_output.format == OUTPUT_NAME)
        output_print_name(NULL, name);
    else if (!output_is_document())
        print_verdict(verdict);
    return strict && warnings ? EXIT_FAULT : EXIT_OK;
}

int command_validate(int argc, char **argv) {
    bool strict = false, json = false;
    const struct cli_option options[] = {
        {"strict", NULL, "Exit with 1 when there is a warning", .on = &strict},
        CLI_OPTION_OUTPUT(&json),
        {0},
    };
    const struct cli_usage usage = {"FILE...", 1, FILES_MAX,
                                    "Checks each configuration file, with the drop-ins in config.d beside "
                                    "it, and warns of dangerous rules.\n"
                                    "A file may also hold the Helm chart's values. - is standard input.",
                                    options};
    char **paths;
    int r = cli_parse(argc, argv, &usage, &paths);
    if (r != CLI_GO_ON)
        return r;
    AUTO_JSON json_object *report = json_object_new_object();
    int worst = EXIT_OK;
    bool read_stdin = false;
    STRV_FOREACH (path, paths) {
        if (streq(*path, "-") && read_stdin)
            continue;
        read_stdin = read_stdin || streq(*path, "-");
        int code = validate(*path, strict, json_push_object(json_list_at(report, "files")));
        if (code > worst)
            worst = code;
    }
    if (json)
        output_print(report);
    return worst;
}
