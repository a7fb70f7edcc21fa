#include "cli/commands.h"
#include "cli/shared/cli.h"
#include "cli/shared/replay_report.h"
#include "config/load.h"
#include "model/selector.h"
#include "offline/known_lines.h"

int command_replay(int argc, char **argv) {
    const char *path = NULL;
    AUTO_STRV char **labels = NULL;
    bool json = false;
    char **logs;
    const struct cli_option list[] = {
        CLI_OPTION_CONFIG(&path),
        {"label", "KEY=VALUE", "A label of the Node, for rules with a nodeSelector; may be repeated",
         .values = &labels},
        CLI_OPTION_OUTPUT(&json),
        {0},
    };
    const struct cli_usage usage = {
        .arguments = "LOG...",
        .min_arguments = 1,
        .max_arguments = SIZE_MAX,
        .about =
            "Shows what would have fired and cleared in a saved kernel log, boot by boot, on its own clock.\n"
            "A LOG may be gzipped, or - for standard input.\n"
            "Exit 0: no taint; 1: would have tainted; 2: bad usage or input.",
        .options = list,
    };
    int r = cli_parse(argc, argv, &usage, &logs);
    if (r != CLI_GO_ON)
        return r;

    struct error error;
    CLEANUP(node_free_at) struct node *node = xcalloc(1, sizeof *node);
    CLEANUP(config_files_clear) struct config_files files = {0};
    CLEANUP(config_free_at) struct config *config = NULL;
    CLEANUP(kernel_log_close_at) struct kernel_log *log = NULL;
    if (node_add_labels(node, labels, &error) < 0 || config_files_read(path, &files, &error) < 0 ||
        config_compile(&files, &config, &error) < 0 || kernel_log_open_saved(logs, &log, &error) < 0)
        return cli_fail(&error, EXIT_USAGE);
    CLEANUP(known_lines_clear) struct known_lines known = {&files};
    known_lines_offer(&known, log);

    CLEANUP(replay_report_clear) struct replay_report report;
    AUTO_STRV char **taints = NULL;
    if (json)
        replay_report_json(&report);
    else if (cli_output.format == OUTPUT_NAME)
        replay_report_names(&report);
    else
        replay_report_text(&report);
    if (replay_run(log, TAKE(config), node, &report.listener, &taints, &error) < 0)
        return cli_fail(&error, EXIT_USAGE);
    if (json)
        replay_finish_json(&report, kernel_log_tally(log), taints);
    else if (cli_output.format == OUTPUT_NAME)
        replay_finish_names(&report);
    else
        replay_finish_text(&report, kernel_log_tally(log), taints);
    return taints ? EXIT_FAULT : EXIT_OK;
}
