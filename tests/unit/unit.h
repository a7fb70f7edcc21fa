/* cmocka, after the headers that it expects. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define assert_contains(text, part)                                                                          \
    do {                                                                                                     \
        if (!strstr((text), (part)))                                                                         \
            fail_msg("\"%s\" is not in \"%s\"", (part), (text));                                             \
    } while (0)

/* Takes `step` until the condition holds, for a minute at most. */
#define AWAIT_WITH(step, condition)                                                                          \
    for (usec_t until_usec = clock_monotonic_usec() + USEC_PER_MIN; !(condition); (step))                    \
        if (clock_monotonic_usec() > until_usec)                                                             \
    fail_msg("waited in vain for %s", #condition)
#define AWAIT(condition) AWAIT_WITH(poll(NULL, 0, 1), condition)
