#include "signals.h"
#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INSTANCE_MAX_BYTES 200
#define DETAIL_MAX_BYTES 400

void holders_add(struct holders *holders, const char *uid, const char *name) {
    *ARRAY_PUSH(holders->items, holders->count) = (struct holder){
        text_clean(uid, INSTANCE_MAX_BYTES), name ? text_clean(name, DETAIL_MAX_BYTES) : NULL};
}

void holders_clear(struct holders *holders) {
    for (size_t i = 0; i < holders->count; i++) {
        free(holders->items[i].uid);
        free(holders->items[i].name);
    }
    free(holders->items);
    *holders = (struct holders){0};
}

static struct holders holders_copy(const struct holders *holders) {
    struct holders copy = {0};
    for (size_t i = 0; i < holders->count; i++)
        holders_add(&copy, holders->items[i].uid, holders->items[i].name);
    return copy;
}

static bool holders_equal(const struct holders *a, const struct holders *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!streq(a->items[i].uid, b->items[i].uid) || !streq(a->items[i].name, b->items[i].name))
            return false;
    return true;
}

static struct reading *push(struct readings *readings) {
    if (readings->count == readings->capacity) {
        readings->capacity = readings->capacity * 2 + 4;
        readings->items = xreallocarray(readings->items, readings->capacity, sizeof *readings->items);
    }
    return &readings->items[readings->count++];
}

void readings_add(struct readings *out, size_t signal, const char *instance, double value, double total,
                  const char *detail) {
    struct reading *reading = push(out);
    *reading = (struct reading){.signal = signal, .value = NAN, .percent = NAN};
    if (instance)
        reading->instance = text_clean(instance, INSTANCE_MAX_BYTES);
    if (detail && *detail)
        reading->detail = text_clean(detail, DETAIL_MAX_BYTES);
    if (isfinite(value))
        reading->value = value;
    if (total > 0)
        reading->percent = reading->value * 100 / total;
}

__attribute__((format(printf, 4, 0))) static void
add_unknown(struct readings *out, size_t signal, const char *instance, const char *why, va_list args) {
    char detail[DETAIL_MAX_BYTES + 2];
    vsnprintf(detail, sizeof detail, why, args);
    readings_add(out, signal, instance, NAN, NAN, detail);
}

void readings_unknown(struct readings *out, size_t signal, const char *instance, const char *why, ...) {
    va_list args;
    va_start(args, why);
    add_unknown(out, signal, instance, why, args);
    va_end(args);
}

void readings_not_watched(struct readings *out, size_t signal, const char *instance, const char *how,
                          const char *why, ...) {
    va_list args;
    va_start(args, why);
    add_unknown(out, signal, instance, why, args);
    va_end(args);
    out->items[out->count - 1].how_to_watch = how;
}

void readings_set_holders(struct readings *out, const char *instance, const struct holders *holders) {
    if (out->count == 0 || !streq(out->items[out->count - 1].instance, instance))
        return;
    holders_clear(&out->items[out->count - 1].holders);
    out->items[out->count - 1].holders = holders_copy(holders);
}

static const char *instance_of(const struct reading *reading) {
    return reading->instance ? reading->instance : "";
}

static int compare(const void *left, const void *right) {
    const struct reading *a = left, *b = right;
    if (a->signal != b->signal)
        return a->signal < b->signal ? -1 : 1;
    return strcmp(instance_of(a), instance_of(b));
}

void readings_sort(struct readings *readings) {
    size_t sorted = 1;
    while (sorted < readings->count && compare(&readings->items[sorted - 1], &readings->items[sorted]) <= 0)
        sorted++;
    if (sorted < readings->count)
        qsort(readings->items, readings->count, sizeof *readings->items, compare);
}

static size_t first_of(const struct readings *readings, size_t signal) {
    size_t low = 0, high = readings->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (readings->items[middle].signal < signal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct reading *readings_of(const struct readings *readings, size_t signal, size_t *count) {
    size_t first = first_of(readings, signal);
    *count = first_of(readings, signal + 1) - first;
    return *count > 0 ? &readings->items[first] : NULL;
}

const struct reading *readings_find(const struct readings *readings, size_t signal, const char *instance) {
    struct reading key = {.signal = signal, .instance = (char *)instance};
    return readings->count > 0 ? bsearch(&key, readings->items, readings->count, sizeof key, compare) : NULL;
}

static bool same_number(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

bool readings_equal(const struct readings *a, const struct readings *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++) {
        const struct reading *x = &a->items[i], *y = &b->items[i];
        if (compare(x, y) != 0 || !streq(x->detail, y->detail) || !same_number(x->value, y->value) ||
            !same_number(x->percent, y->percent) || !streq(x->how_to_watch, y->how_to_watch) ||
            !holders_equal(&x->holders, &y->holders))
            return false;
    }
    return true;
}

void readings_copy(struct readings *to, const struct readings *from) {
    readings_clear(to);
    for (size_t i = 0; i < from->count; i++) {
        struct reading *copy = push(to);
        *copy = from->items[i];
        copy->instance = copy->instance ? xstrdup(copy->instance) : NULL;
        copy->detail = copy->detail ? xstrdup(copy->detail) : NULL;
        copy->holders = holders_copy(&from->items[i].holders);
    }
}

void readings_clear(struct readings *readings) {
    for (size_t i = 0; i < readings->count; i++) {
        free(readings->items[i].instance);
        free(readings->items[i].detail);
        holders_clear(&readings->items[i].holders);
    }
    readings->count = 0;
}

void readings_free(struct readings *readings) {
    readings_clear(readings);
    free(readings->items);
    *readings = (struct readings){0};
}
