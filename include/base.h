/* Time, memory and scope-bound cleanup. Functions that can fail return a negative errno. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t usec_t;
#define USEC_PER_MSEC ((usec_t)1000)
#define USEC_PER_SEC ((usec_t)1000000)
#define USEC_PER_MIN (60 * USEC_PER_SEC)
#define USEC_PER_HOUR (60 * USEC_PER_MIN)
#define USEC_NEVER INT64_MAX

/* Every timer runs on this clock, which a clock step does not move. */
usec_t clock_monotonic_usec(void);
/* Only for timestamps that leave the machine. */
usec_t clock_wall_usec(void);

struct moment {
    usec_t usec;      /* monotonic: every timer */
    usec_t wall_usec; /* only for timestamps and for expiries that an operator wrote */
};

struct moment moment_now(void);

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

static inline usec_t usec_min(usec_t a, usec_t b) {
    return a < b ? a : b;
}

static inline usec_t usec_max(usec_t a, usec_t b) {
    return a > b ? a : b;
}

/* The next point on a common grid, so that the machine wakes once for all that is due. */
static inline usec_t usec_next_tick(usec_t after_usec, usec_t period_usec) {
    return period_usec == USEC_NEVER ? USEC_NEVER : (after_usec / period_usec + 1) * period_usec;
}

/* These abort when allocation fails: input sizes are bounded, and a restart loses no state. */
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *items, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t length);
__attribute__((returns_nonnull)) PRINTF(1) char *xasprintf(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *xvasprintf(const char *format, va_list args);

/* Appends a zeroed element to a heap array that only this macro grows, and yields its address. */
#define ARRAY_PUSH(items, count)                                                                             \
    ((items) = array_grow((items), (count), sizeof(*(items))), &(items)[(count)++])
__attribute__((returns_nonnull)) void *array_grow(void *items, size_t count, size_t size);

/* Yields a pointer and leaves NULL in its place, so that a cleanup attribute lets it go. */
#define TAKE(pointer) ((__typeof__(pointer))take_pointer(&(pointer)))
void *take_pointer(void *address);

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_at)
#define AUTO_CLOSE CLEANUP(close_at)
void free_at(void *address);
void close_at(int *fd);

/* Defines FUNCTION_at, for CLEANUP on a pointer that FUNCTION frees. */
#define DEFINE_CLEANUP(type, function)                                                                       \
    static inline void function##_at(__typeof__(type) *address) {                                            \
        if (*address)                                                                                        \
            function(*address);                                                                              \
    }
