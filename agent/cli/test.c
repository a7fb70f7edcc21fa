#include "cli/commands.h"
#include "cli/shared/cli.h"
#include "offline/policy_test.h"
#include "units.h"

#include <stdio.h>

static const char *or_dash(const char *text) {
    return *text ? text : "-";
}

static void print_failure(const struct policy_result *result, const struct policy_failure *failure) {
    AUTO_BUF struct buf at = {0};
    buf_put_duration(&at, failure->at_usec);
    printf("  %s:%zu: wrong %s at %s\n", result->file, failure->line, failure->subject, at.data);
    struct table table = {.columns = 3};
    TABLE_ADD(&table, "  ", "EXPECTED", "GOT");
    for (size_t i = 0; failure->expected[i]; i++)
        TABLE_ADD(&table, "", or_dash(failure->expected[i]), or_dash(failure->got[i]));
    table_print(&table);
    STRV_FOREACH (note, failure->notes)
        printf("    %s\n", *note);
}

static void print_text(const struct policy_results *results, size_t failed) {
    for (size_t i = 0; i < results->count; i++) {
        const struct policy_result *result = &results->items[i];
        printf("%-4s  %s: %s\n", result->failure_count > 0 ? "FAIL" : "ok", result->file, result->name);
        for (size_t j = 0; j < result->failure_count; j++)
            print_failure(result, &result->failures[j]);
    }
    printf("\n%zu passed, %zu failed.\n", results->count - failed, failed);
}

static void print_names(const struct policy_results *results) {
    for (size_t i = 0; i < results->count; i++)
        if (results->items[i].failure_count > 0)
            output_print_name(NULL, results->items[i].name);
}

/* Leaves out the gaps, and the repeats, that pairing put in. */
static void set_texts(json_object *object, const char *key, char *const *texts) {
    json_object *list = json_set(object, key, json_object_new_array());
    STRV_FOREACH (text, texts)
        if (**text && (text == texts || !streq(*text, text[-1])))
            json_object_array_add(list, json_object_new_string(*text));
}

static void print_json(const struct policy_results *results) {
    AUTO_JSON json_object *report = json_object_new_object();
    json_object *tests = json_set(report, "tests", json_object_new_array());
    for (size_t i = 0; i < results->count; i++) {
        const struct policy_result *result = &results->items[i];
        json_object *test = json_push_object(tests);
        json_set_string(test, "file", result->file);
        json_set_string(test, "name", result->name);
        json_set(test, "passed", json_object_new_boolean(result->failure_count == 0));
        json_object *failures = json_set(test, "failures", json_object_new_array());
        for (size_t j = 0; j < result->failure_count; j++) {
            const struct policy_failure *failure = &result->failures[j];
            json_object *item = json_push_object(failures);
            json_set(item, "line", json_object_new_uint64(failure->line));
            json_set(item, "seconds", json_object_new_double((double)failure->at_usec / USEC_PER_SEC));
            json_set_string(item, "subject", failure->subject);
            set_texts(item, "expected", failure->expected);
            set_texts(item, "got", failure->got);
            set_texts(item, "notes", failure->notes);
        }
    }
    output_print(report);
}

int command_test(int argc, char **argv) {
    bool json = false;
    char **paths;
    const struct cli_option list[] = {CLI_OPTION_OUTPUT(&json), {0}};
    const struct cli_usage usage = {
        .arguments = "FILE...",
        .min_arguments = 1,
        .max_arguments = SIZE_MAX,
        .about =
            "Runs the tests of a configuration on simulated time. It needs no cluster, and runs no check.\n"
            "Exit 0: all passed; 1: some failed; 2: bad usage or input.",
        .options = list,
    };
    int r = cli_parse(argc, argv, &usage, &paths);
    if (r != CLI_GO_ON)
        return r;

    struct error error;
    CLEANUP(policy_results_clear) struct policy_results results = {0};
    STRV_FOREACH (path, paths)
        if (policy_test_file(*path, &results, &error) < 0)
            return cli_fail(&error, EXIT_USAGE);
    size_t failed = 0;
    for (size_t i = 0; i < results.count; i++)
        if (results.items[i].failure_count > 0)
            failed++;
    if (json)
        print_json(&results);
    else if (cli_output.format == OUTPUT_NAME)
        print_names(&results);
    else
        print_text(&results, failed);
    return failed > 0 ? EXIT_FAULT : EXIT_OK;
}
