#include "kube/client.h"
#include "kube/endpoint.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define DEFAULT_TIMEOUT_USEC (12 * USEC_PER_SEC)
#define CONNECT_TIMEOUT_SEC 10L
/* The watch's and one more. Each costs memory, and an idle one may have died unseen. */
#define CONNECTIONS_KEPT 2L
/* How long into a look at the credentials requests wait for it, before they go with the present ones. */
#define LOOK_PATIENCE_USEC (200 * USEC_PER_MSEC)
#define UNUSABLE_PATIENCE_USEC (5 * USEC_PER_SEC)
/* For a plugin to be killed, or a renewed token to be stored. */
#define EXIT_PATIENCE_USEC (2 * USEC_PER_SEC)

enum transfer_state {
    TRANSFER_WAITING, /* for a look at the credentials */
    TRANSFER_DUE,
    TRANSFER_RUNNING,
};

struct transfer {
    TAILQ_ENTRY(transfer) link;
    enum transfer_state state;
    struct client *client;
    struct call call;
    char *path;
    CURL *easy;
    struct curl_slist *headers, *connect_to;
    struct buf content, received;
    size_t sent_bytes;
    usec_t launched_usec, date_wall_usec;
    bool streaming, too_large;
    char curl_error[CURL_ERROR_SIZE];
};

struct client {
    sd_event *event;
    sd_event_source *timer;
    CURLM *multi;
    struct endpoint endpoint;
    struct worker *worker;
    bool refreshing;
    usec_t launch_usec; /* when the transfers that wait are launched */
    sd_event_source *launch_timer;
    TAILQ_HEAD(, transfer) transfers;
    struct client_counts counts;
    struct server_date date;
};

void transfer_cancel(struct transfer *transfer) {
    TAILQ_REMOVE(&transfer->client->transfers, transfer, link);
    curl_multi_remove_handle(transfer->client->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->connect_to);
    buf_free(&transfer->content);
    buf_free(&transfer->received);
    free(transfer->path);
    free(transfer);
}

static enum outcome outcome_of(long status) {
    if (status >= 200 && status < 300)
        return OUTCOME_OK;
    if (status == 404 || status == 409)
        return status == 404 ? OUTCOME_NOT_FOUND : OUTCOME_CONFLICT;
    /* A 401 or 410 passes: credentials rotate, and a list starts again. */
    bool passing =
        status == 0 || status == 401 || status == 408 || status == 410 || status == 429 || status >= 500;
    return passing ? OUTCOME_UNAVAILABLE : OUTCOME_REFUSED;
}

static char *describe_problem(const struct transfer *transfer, CURLcode code, const struct reply *reply) {
    if (transfer->too_large)
        return xasprintf("the reply is larger than the limit of %zu MiB", REPLY_MAX_BYTES >> 20);
    if (code == CURLE_SEND_FAIL_REWIND)
        return xasprintf("%s: the connection closed before the reply",
                         transfer->client->endpoint.credentials->server);
    if (code != CURLE_OK) {
        /* curl's own words for these hold a time, which would defeat saying each problem once. */
        bool timed =
            code == CURLE_OPERATION_TIMEDOUT || code == CURLE_COULDNT_CONNECT || !*transfer->curl_error;
        return xasprintf("%s: %s", transfer->client->endpoint.credentials->server,
                         timed ? curl_easy_strerror(code) : transfer->curl_error);
    }
    if (reply->status == 0)
        return xstrdup("the reply is not JSON");
    AUTO_FREE char *reason =
        text_clean(json_string_or(reply->body, "message", buf_text(&transfer->received)), 700);
    return xasprintf("%s (HTTP %ld)", reason, reply->status);
}

static void finish(struct transfer *transfer, CURLcode code) {
    struct client *client = transfer->client;
    AUTO_JSON json_object *body = json_parse(buf_text(&transfer->received), transfer->received.length);
    struct reply reply = {
        .body = body, .too_large = transfer->too_large, .date_wall_usec = transfer->date_wall_usec};
    curl_off_t retry_after_sec = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &reply.status);
    curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &retry_after_sec);
    if (code != CURLE_OK || (outcome_of(reply.status) == OUTCOME_OK && !body && !transfer->call.stream))
        reply.status = 0;
    reply.outcome = outcome_of(reply.status);
    reply.retry_after_usec = usec_min(usec_max(retry_after_sec, 0), 3600) * USEC_PER_SEC;
    AUTO_FREE char *problem = reply.outcome == OUTCOME_OK ? NULL : describe_problem(transfer, code, &reply);
    reply.problem = problem;
    client->counts.errors[reply.outcome]++;
    endpoint_learn(&client->endpoint, transfer->easy, reply.status);
    struct call call = transfer->call;
    transfer_cancel(transfer);
    call.done(call.context, &reply);
}

static void drive(struct client *client, curl_socket_t fd, int events) {
    int count;
    curl_multi_socket_action(client->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        char *transfer;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        finish((struct transfer *)transfer, message->data.result);
    }
}

static int on_socket(sd_event_source *source, int fd, uint32_t events, void *client) {
    int ready = 0;
    if (events & (EPOLLIN | EPOLLHUP))
        ready |= CURL_CSELECT_IN;
    if (events & EPOLLOUT)
        ready |= CURL_CSELECT_OUT;
    if (events & EPOLLERR)
        ready |= CURL_CSELECT_ERR;
    drive(client, fd, ready);
    return 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *client) {
    drive(client, CURL_SOCKET_TIMEOUT, 0);
    return 0;
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *opaque, void *attached) {
    struct client *client = opaque;
    sd_event_source *source = attached;
    uint32_t events = 0;
    if (what & CURL_POLL_IN)
        events |= EPOLLIN;
    if (what & CURL_POLL_OUT)
        events |= EPOLLOUT;
    if (what == CURL_POLL_REMOVE)
        sd_event_source_disable_unref(source);
    else if (source)
        sd_event_source_set_io_events(source, events);
    else if (sd_event_add_io(client->event, &source, fd, events, on_socket, client) >= 0)
        curl_multi_assign(client->multi, fd, source);
    return 0;
}

static int set_timer(CURLM *multi, long timeout_msec, void *opaque) {
    struct client *client = opaque;
    if (timeout_msec >= 0)
        sd_event_source_set_time(
            client->timer,
            timeout_msec == 0 ? 0 : (uint64_t)(clock_monotonic_usec() + timeout_msec * USEC_PER_MSEC));
    sd_event_source_set_enabled(client->timer, timeout_msec < 0 ? SD_EVENT_OFF : SD_EVENT_ONESHOT);
    return 0;
}

static void launch(struct transfer *transfer) {
    struct client *client = transfer->client;
    transfer->state = TRANSFER_RUNNING;
    transfer->launched_usec = clock_monotonic_usec();
    endpoint_prepare(&client->endpoint, transfer->easy, transfer->path, &transfer->headers,
                     &transfer->connect_to);
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
    CURLMcode code = curl_multi_add_handle(client->multi, transfer->easy);
    if (code != CURLM_OK) {
        snprintf(transfer->curl_error, sizeof transfer->curl_error, "cannot start the request: %s",
                 curl_multi_strerror(code));
        finish(transfer, CURLE_FAILED_INIT);
    }
}

static struct transfer *first_due(const struct client *client) {
    struct transfer *transfer = TAILQ_FIRST(&client->transfers);
    while (transfer && transfer->state != TRANSFER_DUE)
        transfer = TAILQ_NEXT(transfer, link);
    return transfer;
}

/* In two passes, since the handler of one that fails may cancel others or send more. */
static void launch_waiting(struct client *client) {
    sd_event_source_set_enabled(client->launch_timer, SD_EVENT_OFF);
    for (struct transfer *each = TAILQ_FIRST(&client->transfers); each; each = TAILQ_NEXT(each, link))
        if (each->state == TRANSFER_WAITING)
            each->state = TRANSFER_DUE;
    for (struct transfer *transfer; (transfer = first_due(client));)
        launch(transfer);
}

static int on_launch_timer(sd_event_source *source, uint64_t usec, void *client) {
    launch_waiting(client);
    return 0;
}

static void on_refreshed(struct job *job) {
    struct refresh *refresh = (struct refresh *)job;
    struct client *client = refresh->context;
    client->refreshing = false;
    endpoint_end_refresh(&client->endpoint, refresh);
    launch_waiting(client);
}

/* Sets launch_usec. A look that is stuck holds up only the requests of its first moments. */
static void refresh_credentials(struct client *client) {
    if (client->refreshing)
        return;
    struct refresh *refresh = endpoint_begin_refresh(&client->endpoint);
    if (!client->worker) {
        refresh->job.run(&refresh->job, NULL);
        endpoint_end_refresh(&client->endpoint, refresh);
        refresh->job.free(&refresh->job);
        return;
    }
    client->refreshing = true;
    client->launch_usec =
        refresh->began_usec +
        (endpoint_is_unusable(&client->endpoint) ? UNUSABLE_PATIENCE_USEC : LOOK_PATIENCE_USEC);
    refresh->job.done = on_refreshed;
    refresh->context = client;
    worker_submit(client->worker, &refresh->job);
}

int client_new(sd_event *event, const struct kube_options *options, struct client **out,
               struct error *error) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    CLEANUP(client_free_at) struct client *client = xcalloc(1, sizeof *client);
    TAILQ_INIT(&client->transfers);
    client->multi = curl_multi_init();
    if (endpoint_open(&client->endpoint, options, error) < 0)
        return -EINVAL;
    client->event = sd_event_ref(event);
    int r = event ? 0 : sd_event_new(&client->event);
    if (r >= 0)
        r = sd_event_add_time(client->event, &client->timer, CLOCK_MONOTONIC, UINT64_MAX, 1, on_timer,
                              client);
    if (r >= 0)
        r = sd_event_add_time(client->event, &client->launch_timer, CLOCK_MONOTONIC, UINT64_MAX, 1,
                              on_launch_timer, client);
    if (r >= 0 && event)
        r = worker_new(event, &client->worker);
    if (r < 0)
        return FAIL(error, r, "cannot set up the event loop: %s", strerror(-r));
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS,
                      event ? CONNECTIONS_KEPT : (long)COMMAND_CONNECTIONS);
    *out = TAKE(client);
    return 0;
}

void client_free(struct client *client) {
    while (!TAILQ_EMPTY(&client->transfers))
        transfer_cancel(TAILQ_FIRST(&client->transfers));
    curl_multi_cleanup(client->multi);
    if (client->worker)
        worker_free(client->worker, EXIT_PATIENCE_USEC);
    sd_event_source_unref(client->timer);
    sd_event_source_unref(client->launch_timer);
    sd_event_unref(client->event);
    endpoint_close(&client->endpoint);
    free(client);
}

static void read_date(struct transfer *transfer, const char *line, size_t length) {
    static const char name[] = "date:";
    if (length < sizeof name || strncasecmp(line, name, strlen(name)) != 0)
        return;
    AUTO_FREE char *value = xstrndup(line + strlen(name), length - strlen(name));
    time_t seconds = curl_getdate(value, NULL);
    if (seconds > 0 && seconds < USEC_NEVER / 2 / USEC_PER_SEC)
        transfer->date_wall_usec = seconds * USEC_PER_SEC;
}

static size_t on_header(char *line, size_t size, size_t length, void *opaque) {
    struct transfer *transfer = opaque;
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    read_date(transfer, line, length);
    if (length > 2 || transfer->streaming)
        return length;
    /* An error may come from a proxy, which has a clock of its own. */
    if (outcome_of(status) == OUTCOME_OK)
        transfer->client->date =
            (struct server_date){transfer->date_wall_usec, transfer->launched_usec, moment_now()};
    if (status != 200 || !transfer->call.stream)
        return length;
    transfer->streaming = true;
    endpoint_learn(&transfer->client->endpoint, transfer->easy, status);
    return transfer->call.stream(transfer->call.context, "", 0) < 0 ? 0 : length;
}

static size_t on_body(char *bytes, size_t size, size_t length, void *opaque) {
    struct transfer *transfer = opaque;
    if (transfer->streaming)
        return transfer->call.stream(transfer->call.context, bytes, length) < 0 ? 0 : length;
    transfer->too_large = transfer->received.length + length > REPLY_MAX_BYTES;
    if (transfer->too_large)
        return 0;
    buf_append(&transfer->received, bytes, length);
    return length;
}

/* libcurl sends a request again when a kept connection closes with no reply, and a write that had succeeded
 * would then look like a lost race. It cannot do so with a body that comes through here. */
static size_t on_send(char *bytes, size_t size, size_t room, void *opaque) {
    struct transfer *transfer = opaque;
    size_t left = transfer->content.length - transfer->sent_bytes, length = left < room ? left : room;
    memcpy(bytes, transfer->content.data + transfer->sent_bytes, length);
    transfer->sent_bytes += length;
    return length;
}

static enum verb verb_of(const struct call *call) {
    if (call->stream && !call->is_list)
        return VERB_WATCH;
    if (streq(call->method, "PATCH"))
        return VERB_PATCH;
    if (streq(call->method, "POST"))
        return VERB_CREATE;
    return streq(call->method, "DELETE") ? VERB_DELETE : VERB_GET;
}

static void set_content(struct transfer *transfer, const struct call *call) {
    transfer->headers = curl_slist_append(
        transfer->headers,
        call->as_table ? "Accept: application/json;as=Table;v=v1;g=meta.k8s.io" : "Accept: application/json");
    if (call->body) {
        AUTO_FREE char *type =
            xasprintf("Content-Type: %s", call->content_type ? call->content_type : "application/json");
        transfer->headers = curl_slist_append(curl_slist_append(transfer->headers, type), "Expect:");
        buf_puts(&transfer->content, json_text(call->body));
        curl_easy_setopt(transfer->easy, CURLOPT_POST, 1L);
        curl_easy_setopt(transfer->easy, CURLOPT_POSTFIELDSIZE, (long)transfer->content.length);
        curl_easy_setopt(transfer->easy, CURLOPT_READFUNCTION, on_send);
        curl_easy_setopt(transfer->easy, CURLOPT_READDATA, transfer);
        curl_easy_setopt(transfer->easy, CURLOPT_UPLOAD_BUFFERSIZE, 16384L);
    }
    curl_easy_setopt(transfer->easy, CURLOPT_CUSTOMREQUEST, call->method);
}

struct transfer *client_send(struct client *client, const struct call *call) {
    struct transfer *transfer = xcalloc(1, sizeof *transfer);
    CURL *easy = curl_easy_init();
    *transfer = (struct transfer){.client = client, .call = *call, .path = xstrdup(call->path), .easy = easy};
    TAILQ_INSERT_TAIL(&client->transfers, transfer, link);
    client->counts.requests[verb_of(call)]++;

    set_content(transfer, call);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* CURLOPT_QUICK_EXIT, from 7.87: a time-out does not make the loop wait for a hung DNS look-up. */
    curl_easy_setopt(easy, (CURLoption)322, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "taintd/" TAINTD_VERSION);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->curl_error);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SEC);
    curl_easy_setopt(
        easy, CURLOPT_TIMEOUT_MS,
        (long)((call->timeout_usec ? call->timeout_usec : DEFAULT_TIMEOUT_USEC) / USEC_PER_MSEC));
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    /* A kept connection that died unseen would delay the watch. But a handshake costs more than a minute at
     * rest. */
    if (verb_of(call) == VERB_WATCH && !call->renews)
        curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
    refresh_credentials(client);
    sd_event_source_set_time(client->launch_timer, (uint64_t)client->launch_usec);
    sd_event_source_set_enabled(client->launch_timer, SD_EVENT_ONESHOT);
    return transfer;
}

sd_event *client_event(const struct client *client) {
    return client->event;
}

struct worker *client_worker(const struct client *client) {
    return client->worker;
}

const struct credentials *client_credentials(const struct client *client) {
    return client->endpoint.credentials;
}

void client_use_token(struct client *client, const char *token) {
    text_set(&client->endpoint.credentials->token, token);
}

const struct client_counts *client_counts(const struct client *client) {
    return &client->counts;
}

const struct server_date *client_server_date(const struct client *client) {
    return &client->date;
}

void client_set_second_watch(struct client *client, bool open) {
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, open ? CONNECTIONS_KEPT + 1 : CONNECTIONS_KEPT);
}

void buf_put_url(struct buf *buf, const char *text) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    buf_puts(buf, escaped);
    curl_free(escaped);
}
