/* What the commands share: options, exit codes and tables. */
#pragma once

#include "cli/shared/output.h"
#include "errors.h"

enum exit_code {
    EXIT_OK = 0,
    EXIT_FAULT = 1, /* it failed; from `check`, it would taint */
    EXIT_USAGE = 2, /* bad usage or input */
};

struct cli_option {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    const char **value;
    char ***values; /* for one that may be repeated */
    bool *on;
    char letter;
    bool *json; /* for --output, which sets cli_output: whether that is a document, in JSON or YAML */
};

struct cli_usage {
    const char *arguments; /* as in "NODE RULE", or NULL */
    size_t min_arguments, max_arguments;
    const char *about;
    const struct cli_option *options; /* ended by a NULL name */
    size_t nodes; /* so many of the first arguments name Nodes, and may be written node/NAME */
};

#define CLI_GO_ON (-1)
/* argv[0] is the command's name. Returns CLI_GO_ON with *arguments NULL-terminated, or else the exit code
 * after printing the help or the mistake. */
int cli_parse(int argc, char **argv, const struct cli_usage *usage, char ***arguments);

#define CLI_OPTION_CONFIG(place)                                                                             \
    { "config", "FILE", "The configuration (default /etc/taintd/config.yaml)", (place) }
#define CLI_OPTION_ROOT(place)                                                                               \
    { "root", "DIR", "Read a captured host, and nothing of this machine", (place) }
#define CLI_OPTION_KERNEL_LOG(place)                                                                         \
    { "kernel-log", "FILE", "Read a file or FIFO in place of the kernel's log", (place) }
#define CLI_OPTION_OUTPUT(place)                                                                             \
    { "output", "FORMAT", "text, wide, name, json or yaml", .json = (place), .letter = 'o' }
#define CLI_OPTION_NO_HEADERS                                                                                \
    { "no-headers", NULL, "Print the rows of tables alone", .on = &cli_output.no_headers }

/* The NAME of node/NAME, as "kubectl get -o name" prints it; else NULL. */
const char *cli_after_node_prefix(const char *argument);

/* --node-name, else $NODE_NAME, else the lower-cased host name. */
int cli_node_name(const char *given, char **out, struct error *error);
/* The value of --for, as a timestamp that is rounded up to a second. */
int cli_expiry(const char *duration, struct buf *out, struct error *error);
/* For 0 or a negative errno, of which -EINVAL is a mistake of usage. */
enum exit_code cli_exit_code(int result);
/* Prints one line of text that may hold anything, cleaned. */
PRINTF(1) void cli_print_line(const char *format, ...);
/* Logs the error and returns the code. */
int cli_fail(const struct error *error, enum exit_code code);

/* Runs a command whose threads may get stuck in D state, as on a dead FUSE mount. A process cannot end while
 * they are, so the command runs in a child, which is left behind if need be. */
int cli_run_detachable(int (*command)(int argc, char **argv), int argc, char **argv);
/* Flushes the output. Output that was cut short, as by a full disk, must not pass for the whole. */
int cli_finish(int code);

/* Columns of cleaned text, aligned. The last is folded to the width of a terminal. */
#define TABLE_COLUMNS_MAX 16
struct table {
    size_t columns;
    bool unfolded; /* the last column is a drawing */
    char **cells;
    size_t cell_count;
    size_t widths[TABLE_COLUMNS_MAX]; /* they only grow, so that rows which are printed later line up */
};
/* Takes one text, or NULL, per column. */
void table_add(struct table *table, const char *const *row);
#define TABLE_ADD(table, ...) table_add((table), (const char *const[]){__VA_ARGS__})
/* The same, unless --no-headers was given. */
void table_add_headings(struct table *table, const char *const *row);
#define TABLE_HEAD(table, ...) table_add_headings((table), (const char *const[]){__VA_ARGS__})
/* Prints it, and empties it. */
void table_print(struct table *table);
