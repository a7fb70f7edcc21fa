#include "cli/shared/doctor.h"
#include "cli/commands.h"
#include "cli/shared/check_report.h"
#include "cli/shared/service.h"
#include "config/load.h"
#include "kernel_log.h"
#include "offline/sample_once.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DETAIL_MAX_BYTES 2000

void doctor_note(struct doctor *doctor, const char *check, enum doctor_verdict verdict, const char *remedy,
                 const char *format, ...) {
    static const char *const names[] = {"ok", "skipped", "warning", "failed"};
    char detail[DETAIL_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    AUTO_FREE char *clean = text_clean(detail, DETAIL_MAX_BYTES);
    json_object *finding = json_push_object(doctor->findings);
    json_set_string(finding, "name", check);
    json_set_string(finding, "status", names[verdict]);
    json_set_string(finding, "detail", clean);
    json_set_string(finding, "remedy", remedy);
    doctor->failed |= verdict == VERDICT_FAILED;
}

static struct config *check_config(struct doctor *doctor, const char *path) {
    struct error error;
    struct config *config = NULL;
    if (config_load(path, &config, &error) < 0)
        doctor_note(doctor, "config", VERDICT_FAILED, "Fix the file; the agent cannot use it.", "%s",
                    error.message);
    else
        doctor_note(doctor, "config", VERDICT_OK, NULL, "valid, with %zu rules", config->rule_count);
    return config;
}

static void check_kernel_log(struct doctor *doctor, const struct host *host, const char *path) {
    struct error error;
    CLEANUP(kernel_log_close_at) struct kernel_log *log = NULL;
    if (!host->live && !path)
        doctor_note(doctor, "kernel-log", VERDICT_SKIPPED, NULL, "a captured host has none");
    else if (kernel_log_open(host, path, true, &log, &error) < 0)
        doctor_note(doctor, "kernel-log", VERDICT_FAILED,
                    "Run as root, or give the container CAP_SYSLOG; most hardware faults show only there.",
                    "%s", error.message);
    else
        doctor_note(doctor, "kernel-log", VERDICT_OK, NULL, "readable through %s", kernel_log_name(log));
}

static void check_psi(struct doctor *doctor, const struct host *host) {
    AUTO_BUF struct buf text = {0};
    int r = host_read(host, &text, "/proc/pressure/memory");
    if (r < 0 || !text_after(buf_text(&text), "some avg10="))
        doctor_note(doctor, "psi", VERDICT_WARNING,
                    "Boot with psi=1; until then, the rules on memory and I/O stalls stay unknown.",
                    "cannot read /proc/pressure/memory: %s", r < 0 ? strerror(-r) : "it is garbled");
    else
        doctor_note(doctor, "psi", VERDICT_OK, NULL, "the kernel reports pressure stalls");
}

/* Takes over the config. Returns NULL after a failure. */
static struct monitor *sample_host(struct doctor *doctor, struct config *config, const char *root,
                                   const char *kernel_log) {
    /* The doctor changes nothing, and a check script might. */
    snapshot_disarm(config);
    CLEANUP(monitor_free_at) struct monitor *monitor = NULL;
    struct error error;
    if (monitor_new(config, &(struct monitor_options){root, kernel_log, .once = true}, &monitor, &error) >=
            0 &&
        sample_until_complete(monitor, false, &error) >= 0)
        return TAKE(monitor);
    doctor_note(doctor, "sources", VERDICT_SKIPPED, NULL, "cannot tell what is watched: %s", error.message);
    return NULL;
}

static void print_text(json_object *findings) {
    struct table table = {.columns = 3};
    TABLE_HEAD(&table, "CHECK", "STATUS", "DETAIL");
    JSON_FOREACH (finding, findings) {
        TABLE_ADD(&table, json_string(finding, "name"), json_string(finding, "status"),
                  json_string(finding, "detail"));
        if (json_string(finding, "remedy") && !cli_output.no_headers)
            TABLE_ADD(&table, "", "remedy:", json_string(finding, "remedy"));
    }
    table_print(&table);
}

static void print_names(json_object *findings) {
    JSON_FOREACH (finding, findings)
        if (streq(json_string(finding, "status"), "failed"))
            output_print_name(NULL, json_string(finding, "name"));
}

static int run_doctor(int argc, char **argv) {
    AUTO_CLUSTER struct cluster cluster = {0};
    const char *path = NULL, *given_name = NULL, *root = NULL, *kernel_log = NULL;
    bool json = false;
    const struct cli_option list[] = {
        CLI_OPTION_CONFIG(&path),
        {"kubeconfig", "FILE", "The agent's credentials (default the service's, else as for run)",
         &cluster.options.kubeconfig},
        CLI_OPTIONS_REQUESTS(&cluster),
        {"node-name", "NAME", "This Node (default the service's, else as for run)", &given_name},
        {"namespace", "NAME", "Where the budget's Leases are", &cluster.given_namespace, .letter = 'n'},
        CLI_OPTION_ROOT(&root),
        CLI_OPTION_KERNEL_LOG(&kernel_log),
        CLI_OPTION_OUTPUT(&json),
        CLI_OPTION_NO_HEADERS,
        {0},
    };
    const struct cli_usage usage = {
        .about =
            "Checks that the agent can do its work on this machine, and gives a remedy where it cannot.\n"
            "It changes nothing. Exit 0: no check failed; 1: some did; 2: bad usage.",
        .options = list,
    };
    int r = cli_parse(argc, argv, &usage, NULL);
    if (r != CLI_GO_ON)
        return r;
    struct error error;
    AUTO_FREE char *node_name = NULL;
    CLEANUP(host_close) struct host host = {0};
    if (cluster_read_timeout(&cluster, &error) < 0 ||
        (service_is_installed() && service_adopt_environment(&error) < 0) ||
        cli_node_name(given_name, &node_name, &error) < 0 || host_open(&host, root, &error) < 0)
        return cli_fail(&error, EXIT_USAGE);

    AUTO_JSON json_object *report = json_object_new_object();
    json_set_string(report, "node", node_name);
    struct doctor doctor = {&cluster, node_name,
                            .findings = json_set(report, "checks", json_object_new_array())};
    CLEANUP(config_free_at) struct config *config = check_config(&doctor, path);
    doctor.config = config;
    check_kernel_log(&doctor, &host, kernel_log);
    check_psi(&doctor, &host);
    doctor_check_cluster(&doctor, doctor_check_credential(&doctor));
    doctor.config = NULL;
    CLEANUP(monitor_free_at) struct monitor *monitor = NULL;
    if (config)
        monitor = sample_host(&doctor, TAKE(config), root, kernel_log);
    if (monitor)
        check_add_not_watched(monitor->engine, report);
    json_set(report, "ok", json_object_new_boolean(!doctor.failed));
    if (json) {
        output_print(report);
    } else if (cli_output.format == OUTPUT_NAME) {
        print_names(doctor.findings);
    } else {
        print_text(doctor.findings);
        if (monitor && output_is_prose())
            check_print_not_watched(monitor->engine);
    }
    return doctor.failed ? EXIT_FAULT : EXIT_OK;
}

int command_doctor(int argc, char **argv) {
    return cli_run_detachable(run_doctor, argc, argv);
}
