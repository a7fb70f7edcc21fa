#include "cli/commands.h"
#include "cli/shared/check_report.h"
#include "cli/shared/cli.h"
#include "cli/shared/log_summary.h"
#include "log.h"
#include "offline/sample_once.h"

#include <stdio.h>

static void print_inputs(const struct sample *sample) {
    const struct kernel_log *log = sample->monitor->feed.log;
    const struct log_tally *tally = log ? kernel_log_tally(log) : NULL;
    AUTO_FREE char *time = text_clean(json_string_or(sample->snapshot.manifest, "time", ""), 40);
    if (*time)
        printf("Snapshot of %s.\n", time);
    log_summary_print(tally);
    if (tally && tally->boots > 1 && !sample->own_log)
        puts("A fault in any boot counts here. \"taintd replay\" shows each boot by itself.");
    if (tally || *time)
        putchar('\n');
}

static int check(int argc, char **argv) {
    CLEANUP(sample_options_clear) struct sample_options options = {0};
    bool json = false, all = false;
    char **more_logs;
    const struct cli_option list[] = {
        CLI_OPTION_CONFIG(&options.config),
        {"root", "DIR", "Read a snapshot (a folder or .tar.gz), and nothing of this machine", &options.root},
        {"kernel-log", "FILE", "Read a saved log, or - for standard input; more files may follow",
         .values = &options.logs},
        {"label", "KEY=VALUE", "A label of the Node, for rules with a nodeSelector; may be repeated",
         .values = &options.labels},
        {"all", NULL, "List every signal and rule", .on = &all, .letter = 'a'},
        CLI_OPTION_OUTPUT(&json),
        CLI_OPTION_NO_HEADERS,
        {0},
    };
    const struct cli_usage usage = {
        .max_arguments = SIZE_MAX,
        .about = "Samples once, ignoring \"for\", and shows what \"taintd run\" would do and why.\n"
                 "Exit 0: no taint; 1: would taint; 2: bad usage or input.",
        .options = list,
    };
    int r = cli_parse(argc, argv, &usage, &more_logs);
    if (r != CLI_GO_ON)
        return r;
    if (*more_logs && !options.logs) {
        log_error("too many arguments; a log goes after --kernel-log, and a snapshot after --root");
        return EXIT_USAGE;
    }
    /* As the shell leaves them after "--kernel-log kern.log*". */
    STRV_FOREACH (path, more_logs)
        strv_push(&options.logs, *path);

    struct error error;
    CLEANUP(sample_clear) struct sample sample = {0};
    if (sample_prepare(&sample, &options, &error) < 0 || sample_take(&sample, NULL, &error) < 0)
        return cli_fail(&error, EXIT_USAGE);
    if (json) {
        check_print_json(sample.monitor);
    } else if (cli_output.format == OUTPUT_NAME) {
        check_print_names(sample.monitor->engine);
    } else {
        if (output_is_prose())
            print_inputs(&sample);
        check_print_text(sample.monitor, all || cli_output.format == OUTPUT_WIDE);
    }
    AUTO_FREE const struct rule **tainting = NULL;
    return check_tainting_rules(sample.monitor->engine, &tainting) > 0 ? EXIT_FAULT : EXIT_OK;
}

int command_check(int argc, char **argv) {
    return cli_run_detachable(check, argc, argv);
}
