#include "cli/commands.h"
#include "cli/shared/cluster.h"
#include "cli/shared/explain_report.h"
#include "cli/shared/node_report.h"
#include "explain/manifest.h"
#include "kube/node_json.h"
#include "model/label_selector.h"

#include <errno.h>
#include <string.h>

struct question {
    char **pods, **files, **taints;
    const char *selector; /* of pods */
    struct fleet_view view;
};

static void question_clear(struct question *question) {
    strv_free(question->pods);
    strv_free(question->files);
    strv_free(question->taints);
    fleet_view_clear(&question->view);
}

static void add_object(struct explanation *explanation, json_object *object) {
    CLEANUP(pod_clear) struct pod pod;
    pod_decode(object, &pod);
    explanation_add_pod(explanation, &pod);
}

/* NULL when neither -n nor the kubeconfig's context gives one. */
static const char *pod_namespace(const struct cluster *cluster) {
    return cluster->given_namespace ? cluster->namespace
                                    : client_credentials(cluster->client)->context_namespace;
}

/* `typed` is NAME or NAMESPACE/NAME. */
static int add_pod(struct cluster *cluster, const char *typed, struct explanation *explanation,
                   struct error *error) {
    const char *slash = strchr(typed, '/'), *name = slash ? slash + 1 : typed;
    const char *fallback = pod_namespace(cluster) ? pod_namespace(cluster) : "default";
    AUTO_FREE char *namespace = slash ? xstrndup(typed, (size_t)(slash - typed)) : xstrdup(fallback);
    if (object_name_check("namespace", namespace, error) < 0 || object_name_check("pod", name, error) < 0)
        return -EINVAL;
    AUTO_FREE char *path = xasprintf("/api/v1/namespaces/%s/pods/%s", namespace, name);
    AUTO_JSON json_object *object = NULL;
    int r = client_get(cluster->client, path, &object, error);
    if (r == -ENOENT)
        return FAIL(error, r, "there is no pod \"%s\" in namespace %s; write --pod NAMESPACE/NAME", name,
                    namespace);
    if (r < 0)
        return FAIL_IN(error, r, "cannot read pod %s/%s", namespace, name);
    add_object(explanation, object);
    return 0;
}

/* pod/NAME is what "kubectl get -o name" prints, unless a namespace that is called pod has that pod. */
static int add_named(struct cluster *cluster, const char *given, struct explanation *explanation,
                     struct error *error) {
    const char *bare = text_after(given, "pod/");
    if (bare && !cluster->given_namespace && add_pod(cluster, given, explanation, error) == 0)
        return 0;
    return add_pod(cluster, bare ? bare : given, explanation, error);
}

static int take_listed(void *explanation, json_object *item, struct error *error) {
    if (!json_at(item, "metadata.deletionTimestamp"))
        add_object(explanation, item);
    return 0;
}

/* An empty name gives the pods that have no node yet. */
static int add_listed(struct cluster *cluster, const char *namespace, const char *node_name,
                      const char *labels, struct explanation *explanation, struct error *error) {
    AUTO_FREE char *selector =
        xasprintf("spec.nodeName=%s,status.phase!=Succeeded,status.phase!=Failed", node_name);
    AUTO_BUF struct buf path = {0};
    buf_puts(&path, "/api/v1");
    if (namespace)
        buf_printf(&path, "/namespaces/%s", namespace);
    buf_puts(&path, "/pods?fieldSelector=");
    buf_put_url(&path, selector);
    if (labels) {
        buf_puts(&path, "&labelSelector=");
        buf_put_url(&path, labels);
    }
    return client_list(cluster->client, path.data, take_listed, explanation, error);
}

static int add_pods(struct cluster *cluster, const char *node_name, const struct question *question,
                    struct explanation *explanation, struct error *error) {
    int r = 0;
    AUTO_STRV char **skipped = NULL;
    STRV_FOREACH (file, question->files)
        if (manifest_read(*file, explanation_add_pod, explanation, &skipped, error) < 0)
            return -EINVAL;
    if (question->files)
        json_set(explanation->report, "skipped", json_from_strv(skipped));
    STRV_FOREACH (pod, question->pods)
        if ((r = add_named(cluster, *pod, explanation, error)) < 0)
            return r;
    if (question->files || question->pods)
        return 0;
    /* A taint hits every namespace, so --namespace narrows the list only for someone who may see no more. */
    AUTO_FREE char *namespace = NULL, *labels = NULL;
    if (question->selector && label_selector_normalize(question->selector, &labels, error) < 0)
        return -EINVAL;
    r = add_listed(cluster, NULL, node_name, labels, explanation, error);
    if (r == -EACCES && pod_namespace(cluster)) {
        namespace = xstrdup(pod_namespace(cluster));
        if (object_name_check("namespace", namespace, error) < 0)
            return -EINVAL;
        json_set_string(explanation->report, "podsOnlyIn", namespace);
        r = add_listed(cluster, namespace, node_name, labels, explanation, error);
    }
    r = r < 0 ? r : add_listed(cluster, namespace, "", labels, explanation, error);
    /* The taints are still worth explaining to someone who may not list every pod. */
    if (r == -EACCES)
        json_set_string(explanation->report, "podError", error->message);
    return r < 0 && r != -EACCES ? FAIL_IN(error, r, "cannot list the pods") : 0;
}

/* Here --namespace is that of a pod, and says nothing of where taintd is installed. */
static void load_view(const struct cluster *cluster, const char *node_name, struct fleet_view *view) {
    struct cluster agents = *cluster;
    agents.given_namespace = NULL;
    if (cluster->given_namespace)
        agents.namespace = "taintd-system";
    fleet_view_load(view, &agents, node_name);
}

static int explain(struct cluster *cluster, const char *node_name, struct question *question,
                   struct explanation *explanation, struct error *error) {
    if (question->selector && (question->pods || question->files))
        return FAIL(error, -EINVAL, "give --selector without --pod and --filename");
    CLEANUP(node_free_at) struct node *node = NULL;
    int r = cluster_get_node(cluster, node_name, &node, error);
    if (r < 0)
        return r;
    load_view(cluster, node_name, &question->view);
    explanation_init(explanation, node, &question->view, clock_wall_usec());
    STRV_FOREACH (spec, question->taints) {
        CLEANUP(taint_clear) struct taint taint = {0};
        if (taint_parse(*spec, &taint, error) < 0)
            return -EINVAL;
        explanation_propose(explanation, &taint);
    }
    return add_pods(cluster, node_name, question, explanation, error);
}

int command_explain(int argc, char **argv) {
    AUTO_CLUSTER struct cluster cluster = {0};
    CLEANUP(question_clear) struct question question = {0};
    bool json = false;
    const struct cli_option options[] = {
        {"pod", "NS/NAME", "Go through this pod; may be repeated", .values = &question.pods},
        {"filename", "FILE", "Go through the Pods and workloads in a manifest; - is standard input",
         .values = &question.files, .letter = 'f'},
        {"selector", "LABELS", "Only the pods with these labels, as in kubectl", &question.selector,
         .letter = 'l'},
        {"taint", "SPEC", "Show the effect of KEY[=VALUE]:EFFECT without adding it; may be repeated",
         .values = &question.taints},
        CLI_OPTION_STARTUP_TAINT(&question.view),
        CLI_OPTION_OUTPUT(&json),
        CLI_OPTION_NO_HEADERS,
        CLI_OPTIONS_CREDENTIALS(&cluster),
        {"namespace", "NAME", "For --pod NAME (default the context's), and if you may not list all pods",
         &cluster.given_namespace, .letter = 'n'},
        {0},
    };
    const struct cli_usage usage = {
        "NODE",
        1,
        1,
        "Shows why a node is tainted, what will clear each taint, and which pods are kept off or evicted.\n"
        "With no pod given, it covers those on the node and those that are pending. It changes nothing.\n"
        "It ends with what to do about the node. For a pod that is given, it prints the toleration to add.",
        options,
        .nodes = 1};
    char **arguments;
    int r = cluster_parse_and_open(&cluster, argc, argv, &usage, &arguments);
    if (r != CLI_GO_ON)
        return r;
    struct error error;
    CLEANUP(explanation_clear) struct explanation explanation = {0};
    r = explain(&cluster, arguments[0], &question, &explanation, &error);
    if (r < 0)
        return cli_fail(&error, cli_exit_code(r));
    if (json)
        output_print(explanation.report);
    else if (cli_output.format == OUTPUT_NAME)
        explanation_print_names(&explanation);
    else
        explanation_print(&explanation, question.pods || question.files || cli_output.format == OUTPUT_WIDE);
    return EXIT_OK;
}
