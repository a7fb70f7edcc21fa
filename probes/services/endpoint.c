#include "probes/services/endpoint.h"
#include "probes/lib/sockets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define NEW_REQUEST_WAIT_USEC USEC_PER_SEC
#define OLD_REQUEST_WAIT_USEC (100 * USEC_PER_MSEC)
#define SILENCE_USEC (3 * USEC_PER_SEC)
/* One request may be lost while the service answers others. */
#define ASK_AGAIN_USEC (15 * USEC_PER_SEC)
#define QUOTE_MAX_BYTES 120
/* The kubelet calls this every second. Unlike Version, it needs the runtime's locks. */
#define CRI_URL "http://localhost/runtime.v1.RuntimeService/ListPodSandbox"

static bool uses_socket(const struct endpoint_def *def) {
    return def->protocol >= PROTOCOL_CRI;
}

static void end_request(struct endpoint *endpoint) {
    if (endpoint->http)
        http_call_free(TAKE(endpoint->http));
    systemd_call_close(&endpoint->bus);
}

void endpoint_reset(struct endpoint *endpoint) {
    end_request(endpoint);
    free(endpoint->why);
    *endpoint = (struct endpoint){.def = endpoint->def};
}

static int begin_on_socket(struct endpoint *endpoint, const struct probe_env *env, const char *prefix) {
    const struct endpoint_def *def = endpoint->def;
    AUTO_FREE char *path = xasprintf("%s%s", prefix, def->address);
    int file = unix_open(env->host, path);
    if (file < 0)
        return file;
    /* CRI-O makes its socket first, and answers only once it has restored its containers. */
    uint64_t identity = unix_identity(file);
    if (identity != endpoint->socket_identity)
        endpoint_reset(endpoint);
    endpoint->socket_identity = identity;
    if (def->protocol == PROTOCOL_CRI) {
        endpoint->http = http_call_start(&(struct http_query){.url = CRI_URL, .grpc = true}, file);
        return 0;
    }
    int fd = unix_connect(file, env->cancel, 0);
    close_at(&file);
    if (fd < 0)
        return fd;
    int r = systemd_call_open(&endpoint->bus, fd, def->protocol == PROTOCOL_SYSTEM_BUS);
    if (r >= 0)
        r = systemd_call_send(&endpoint->bus, SYSTEMD_OBJECT, "org.freedesktop.DBus.Peer", "Ping", NULL);
    return r < 0 ? r : 0;
}

/* Most of the ports are closed on most nodes, and a bare connection finds that at a fraction of the cost. */
static bool port_refuses(const char *url, const struct cancel *cancel) {
    const char *start = text_after(url, "http://");
    AUTO_FREE char *address = start ? xstrndup(start, strcspn(start, "/")) : NULL;
    struct peer peer;
    if (!address || peer_parse(address, NULL, &peer) < 0)
        return false;
    AUTO_CLOSE int fd = peer_connect(&peer, SOCK_STREAM, cancel, 0);
    return fd == -ECONNREFUSED;
}

static int begin_request(struct endpoint *endpoint, const struct probe_env *env, const char *prefix) {
    const struct endpoint_def *def = endpoint->def;
    if (uses_socket(def))
        return begin_on_socket(endpoint, env, prefix);
    if (!endpoint->is_listening && port_refuses(def->address, env->cancel))
        return -ECONNREFUSED;
    const struct http_query query = {
        .url = def->address,
        .headers = def->headers,
        .grpc = def->protocol == PROTOCOL_GRPC_HEALTH,
        .keep_bytes = QUOTE_MAX_BYTES,
    };
    endpoint->http = http_call_start(&query, -1);
    return 0;
}

static void fail(struct endpoint *endpoint, const char *what) {
    free(endpoint->why);
    endpoint->why = xasprintf("%s %s", endpoint->def->address, what);
    endpoint->state = ENDPOINT_FAILING;
}

static void note_silence(struct endpoint *endpoint, usec_t now_usec) {
    if (!endpoint->is_silent)
        endpoint->silent_since_usec = now_usec;
    endpoint->is_silent = true;
    if (endpoint->state != ENDPOINT_UNHEARD && now_usec - endpoint->silent_since_usec >= SILENCE_USEC)
        fail(endpoint, "accepts connections and does not answer");
}

static void note_refusal(struct endpoint *endpoint, enum endpoint_owner owner) {
    if (owner == OWNER_REQUIRED && endpoint->state != ENDPOINT_UNHEARD)
        fail(endpoint, "refuses connections");
    else
        endpoint_reset(endpoint);
}

static void note_http_answer(struct endpoint *endpoint, enum endpoint_owner owner) {
    const struct http_answer *answer = http_call_answer(endpoint->http);
    bool is_good = answer->status >= 200 && answer->status < 300;
    bool is_bad = answer->status >= 500;
    AUTO_BUF struct buf what = {0};
    if (endpoint->def->protocol == PROTOCOL_GRPC_HEALTH) {
        is_good = http_answer_is_serving(answer);
        is_bad = answer->grpc_status == 0;
        buf_puts(&what, "is not SERVING");
    } else {
        buf_printf(&what, "answers with status %ld", answer->status);
        if (answer->body.length > 0)
            buf_printf(&what, ": %s", text_trim(answer->body.data));
    }
    if (is_good)
        endpoint->state = ENDPOINT_HEALTHY;
    else if (is_bad && (owner != OWNER_UNSURE || endpoint->state != ENDPOINT_UNHEARD))
        fail(endpoint, what.data);
    else /* This is some other program's port. */
        endpoint->state = ENDPOINT_UNHEARD;
}

static void note_end(struct endpoint *endpoint, int result, enum endpoint_owner owner) {
    bool broke_off = result == -ECONNRESET || result == -EPIPE || result == -ENOTCONN;
    endpoint->is_silent = false;
    /* An error there is the bus's own, and says nothing of systemd. */
    if (endpoint->def->protocol == PROTOCOL_SYSTEM_BUS &&
        (broke_off || (result == 0 && sd_bus_message_is_method_error(endpoint->bus.reply, NULL))))
        endpoint->state = ENDPOINT_UNHEARD;
    else if (uses_socket(endpoint->def) && (result == 0 || broke_off))
        endpoint->state = ENDPOINT_HEALTHY;
    else if (result == 0)
        note_http_answer(endpoint, owner);
    else if (broke_off || result == -ECONNREFUSED || result == -ENOENT)
        note_refusal(endpoint, owner);
    else
        endpoint->own_error = result;
    end_request(endpoint);
}

void endpoint_poll(struct endpoint *endpoint, const struct probe_env *env, const char *prefix,
                   enum endpoint_owner owner, usec_t now_usec, usec_t until_usec) {
    bool is_new = !endpoint->http && !endpoint->bus.bus;
    int r = is_new ? begin_request(endpoint, env, prefix) : 0;
    if (is_new)
        endpoint->asked_usec = now_usec;
    usec_t wait_usec = endpoint->is_silent ? OLD_REQUEST_WAIT_USEC : NEW_REQUEST_WAIT_USEC;
    until_usec = usec_min(until_usec, clock_monotonic_usec() + wait_usec);
    if (r == 0 && endpoint->http)
        r = http_call_wait(endpoint->http, env->cancel, until_usec);
    else if (r == 0)
        r = systemd_call_wait(&endpoint->bus, env->cancel, until_usec);
    endpoint->own_error = 0;
    endpoint->is_listening = true;
    if (r != -ETIMEDOUT) {
        note_end(endpoint, r, owner);
        return;
    }
    note_silence(endpoint, now_usec);
    if (now_usec - endpoint->asked_usec >= ASK_AGAIN_USEC)
        end_request(endpoint);
}
