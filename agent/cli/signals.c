#include "cli/commands.h"
#include "cli/shared/listing.h"
#include "config/load.h"

static void fill(const struct config *config, json_object *rows) {
    static const char *const units[] = {
        [UNIT_COUNT] = "count",     [UNIT_BYTES] = "bytes",     [UNIT_PERCENT] = "%",
        [UNIT_SECONDS] = "seconds", [UNIT_CELSIUS] = "celsius", [UNIT_FLAG] = "flag"};
    for (size_t i = 0; i < config->source_count; i++) {
        const struct source *source = &config->sources[i];
        for (size_t j = 0; !source->of_rule && j < source->probe->signal_count; j++) {
            const struct signal_def *def = &source->probe->signals[j];
            AUTO_FREE char *name = source_signal_name(source, j);
            AUTO_FREE char *unit =
                xasprintf("%s%s", units[def->unit], def->flags & SIGNAL_SHARE ? " or %" : "");
            json_object *row = json_push_object(rows);
            json_set_string(row, "name", name);
            json_set_string(row, "unit", unit);
            json_set_string(row, "scope", def->flags & SIGNAL_INSTANCES ? "device" : "node");
            json_set_string(row, "probe", source->probe->name);
            json_set_string(row, "help", def->help);
        }
    }
}

int command_signals(int argc, char **argv) {
    static const struct listing listing = {
        "signals", {"name", "unit", "scope", "help"}, {"name", "unit", "scope", "probe", "help"}};
    const char *path = NULL;
    bool json = false;
    const struct cli_option options[] = {
        CLI_OPTION_CONFIG(&path), CLI_OPTION_OUTPUT(&json), CLI_OPTION_NO_HEADERS, {0}};
    const struct cli_usage usage = {
        .about = "Lists the signals that a rule's \"when\" and \"clear\" can use.", .options = options};
    int r = cli_parse(argc, argv, &usage, NULL);
    if (r != CLI_GO_ON)
        return r;
    struct error error;
    CLEANUP(config_free_at) struct config *config = NULL;
    if (config_load(path, &config, &error) < 0)
        return cli_fail(&error, EXIT_USAGE);
    json_object *rows = json_object_new_array();
    fill(config, rows);
    listing_print(&listing, rows);
    return EXIT_OK;
}
