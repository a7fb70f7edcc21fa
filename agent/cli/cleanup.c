#include "cli/shared/cleanup.h"
#include "cli/commands.h"
#include "cli/shared/pause_store.h"
#include "cli/shared/service.h"
#include "kube/leases.h"
#include "kube/pause_lease.h"
#include "kube/tickets.h"
#include "log.h"
#include "units.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Under the five minutes that Helm gives a hook. */
#define WAIT_MAX_USEC (4 * USEC_PER_MIN)
#define KILL_MARGIN_USEC (10 * USEC_PER_SEC)

static void cleanup_clear(struct cleanup *cleanup) {
    node_query_clear(&cleanup->query);
    strv_free(cleanup->selected);
    strv_free(cleanup->gone);
    strv_free(cleanup->failed);
    json_object_put(cleanup->touched);
    json_object_put(cleanup->report);
}

/* NULL for every Node. */
static char **chosen_nodes(const struct cleanup *cleanup) {
    return cleanup->query.names ? cleanup->query.names : cleanup->selected;
}

static int clean_lease(void *context, json_object *item, struct error *error) {
    struct cleanup *cleanup = context;
    const char *name = json_string_or(item, "metadata.name", ""),
               *holder = json_string_or(item, "spec.holderIdentity", "");
    if (!text_after(name, "taintd-") ||
        (chosen_nodes(cleanup) && !strv_contains(chosen_nodes(cleanup), holder)) ||
        strv_contains(cleanup->failed, holder))
        return 0;
    AUTO_FREE char *path = leases_path(
                       json_string_or(item, "metadata.namespace", cleanup->cluster->namespace), name),
                   *thing = xasprintf("Lease %s", name);
    AUTO_JSON json_object *body = lease_delete_body(json_string(item, "metadata.uid"));
    struct call call = {"DELETE", path, body};
    int r = cleanup->dry_run ? 0 : client_call(cleanup->cluster->client, &call, NULL, error);
    if (r >= 0) {
        cleanup_report(cleanup, holder, thing);
    } else if (r != -ENOENT && r != -EEXIST) {
        log_error("cannot delete %s: %s", thing, error->message);
        cleanup->failures++;
    }
    return 0;
}

/* A pod on a dead node stays Terminating for ever, so one that is past its time to die does not count. */
static int refuse_live_pod(void *context, json_object *pod, struct error *error) {
    const char *phase = json_string(pod, "status.phase"),
               *deletion = json_string(pod, "metadata.deletionTimestamp");
    usec_t kill_wall_usec;
    if (streq(phase, "Succeeded") || streq(phase, "Failed") ||
        (deletion && timestamp_parse(deletion, &kill_wall_usec) == 0 &&
         clock_wall_usec() > kill_wall_usec + KILL_MARGIN_USEC))
        return 0;
    return FAIL(error, -EBUSY, "pod %s is still running", json_string_or(pod, "metadata.name", ""));
}

static int wait_for_agents(struct cluster *cluster, struct error *error) {
    AUTO_FREE char *path = xasprintf(
        "/api/v1/namespaces/%s/pods?labelSelector=app.kubernetes.io%%2Fname%%3Dtaintd", cluster->namespace);
    usec_t deadline_usec = clock_monotonic_usec() + WAIT_MAX_USEC;
    for (bool first = true;; first = false) {
        int r = client_list(cluster->client, path, refuse_live_pod, NULL, error);
        if (r >= 0)
            return 0;
        if ((r != -EBUSY && r != -EAGAIN) || clock_monotonic_usec() > deadline_usec)
            return FAIL_IN(error, r, "nothing was removed, as taintd's pods in %s may not have stopped",
                           cluster->namespace);
        if (first)
            log_info("waiting for the agents to stop: %s", error->message);
        sleep(1);
    }
}

static int clean_leases_in(struct cleanup *cleanup, const char *namespace, const char *label,
                           struct error *error) {
    AUTO_FREE char *base = leases_path(namespace, NULL);
    AUTO_FREE char *path = xasprintf("%s?labelSelector=%s", base, label);
    int r = client_list(cleanup->cluster->client, path, clean_lease, cleanup, error);
    if (r < 0)
        return FAIL_IN(error, r, "cannot list the Leases in %s", namespace ? namespace : "the cluster");
    return 0;
}

/* Unless told where taintd is installed, it looks wherever it may. */
static int clean_leases(struct cleanup *cleanup, const char *label, struct error *error) {
    const struct cluster *cluster = cleanup->cluster;
    int r = cluster->given_namespace ? -EACCES : clean_leases_in(cleanup, NULL, label, error);
    return r == -EACCES ? clean_leases_in(cleanup, cluster->namespace, label, error) : r;
}

static int clean_pause(struct cleanup *cleanup, struct error *error) {
    AUTO_PAUSE_STORE struct pause_store store = {0};
    int r = pause_store_load(cleanup->cluster, &store, error);
    if (r < 0 || !store.uid)
        return r;
    if (!cleanup->dry_run && (r = pause_store_delete(cleanup->cluster, &store, error)) < 0)
        return FAIL_IN(error, r, "cannot delete Lease " PAUSE_LEASE_NAME);
    cleanup_report_shared(cleanup, "every node", "Lease " PAUSE_LEASE_NAME);
    return 0;
}

/* Slots follow the Nodes, so that no hard taint is ever without one. */
static int clean_cluster(struct cleanup *cleanup, struct error *error) {
    int r = cleanup_nodes(cleanup, error);
    if (r < 0 || (cleanup->failed && strv_length(cleanup->failed) == strv_length(chosen_nodes(cleanup))))
        return r;
    if ((r = clean_leases(cleanup, LEASE_LABEL_BUDGET, error)) < 0)
        return r;
    STRV_FOREACH (name, cleanup->gone)
        if (cleanup->failures == 0 && !json_object_object_get_ex(cleanup->touched, *name, NULL))
            return FAIL(error, -ENOENT, "there is no Node \"%s\"; \"kubectl get nodes\" lists them", *name);
    /* A node's hand-off tickets limit the whole fleet, and must outlive that node. */
    if (!cleanup_is_for_all(cleanup))
        return 0;
    if ((r = clean_leases(cleanup, LEASE_LABEL_HAND_OFF, error)) < 0 || (r = clean_pause(cleanup, error)) < 0)
        return r;
    /* After a failure, the Job needs its account to try again. */
    return cleanup->failures > 0 ? 0 : cleanup_account(cleanup, error);
}

static void print_document(const struct cleanup *cleanup) {
    json_set(cleanup->report, "dryRun", json_object_new_boolean(cleanup->dry_run));
    json_list_at(cleanup->report, "removed");
    json_object *failed = json_list_at(cleanup->report, "failed");
    STRV_FOREACH (name, cleanup->failed)
        json_object_array_add(failed, json_object_new_string(*name));
    output_print(cleanup->report);
}

int command_cleanup(int argc, char **argv) {
    AUTO_CLUSTER struct cluster cluster = {0};
    CLEANUP(cleanup_clear)
    struct cleanup cleanup = {&cluster, .touched = json_object_new_object(),
                              .report = json_object_new_object()};
    bool all = false, this_host = false, wait = false, json = false;
    const struct cli_option list[] = {
        {"all", NULL, "Clean every Node, dead ones included", .on = &all},
        {"this-host", NULL, "Clean this machine's Node, with the systemd service's settings",
         .on = &this_host},
        {"dry-run", NULL, "Say what would be removed, and remove nothing", .on = &cleanup.dry_run},
        {"wait", NULL, "First wait up to four minutes for taintd's pods to stop", .on = &wait},
        CLI_OPTION_SELECTOR(&cleanup.query),
        CLI_OPTION_OUTPUT(&json),
        CLI_OPTIONS_CLUSTER(&cluster),
        {0},
    };
    const struct cli_usage usage = {
        .arguments = "NODE... | -l LABELS | --all | --this-host",
        .max_arguments = SIZE_MAX,
        .nodes = SIZE_MAX,
        .about =
            "Removes the taints, annotations, conditions and Leases that taintd wrote, and nothing else.\n"
            "With --all, it also removes the account of the chart's uninstall Job.\n"
            "Stop the agent first, or it puts them back.",
        .options = list,
    };
    char **arguments;
    int r = cli_parse(argc, argv, &usage, &arguments);
    if (r != CLI_GO_ON)
        return r;
    if ((*arguments != NULL) + (cleanup.query.given_selector != NULL) + all + this_host != 1) {
        log_error("give one of a Node's name, --all, --selector and --this-host");
        return EXIT_USAGE;
    }
    struct error error;
    AUTO_FREE char *own_name = NULL;
    if (this_host) {
        if (service_adopt_environment(&error) < 0 || cli_node_name(NULL, &own_name, &error) < 0)
            return cli_fail(&error, EXIT_USAGE);
        if (!cluster.options.kubeconfig && !service_is_enrolled()) {
            if (json)
                print_document(&cleanup);
            else if (output_is_prose())
                puts("This machine is not enrolled, so there is nothing to remove.");
            return EXIT_OK;
        }
    }
    if (node_query_check(&cleanup.query, this_host ? (char *[]){own_name, NULL} : arguments, &error) < 0 ||
        cluster_open(&cluster, &error) < 0)
        return cli_fail(&error, EXIT_USAGE);
    if (wait && !cleanup.dry_run && wait_for_agents(&cluster, &error) < 0)
        return cli_fail(&error, EXIT_FAULT);
    r = clean_cluster(&cleanup, &error);
    if (json)
        print_document(&cleanup);
    if (r < 0)
        return cli_fail(&error, EXIT_FAULT);
    if (cleanup.removals + cleanup.failures == 0 && output_is_prose())
        puts("Nothing to remove.");
    return cleanup.failures > 0 ? EXIT_FAULT : EXIT_OK;
}
