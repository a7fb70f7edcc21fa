/* One PCRE2 pattern, within limits of steps, memory and time. */
#pragma once

#include "errors.h"
#include "match/line_devices.h"
#include "match/literals.h"

struct regex {
    struct literals literals;
    bool multiline : 1, anchored : 1, owns_text : 1;
    /* The caller may set it. Machine code counts its steps differently, so it is not for a user's pattern. */
    bool may_use_jit : 1;
    uint16_t length;
    uint32_t first_bytes; /* a bit for each value, modulo 32, that a matching text may start with */
    const char *text;     /* with no NUL after it */
    /* NULL until the first match is tried: most patterns never meet a line that has their literal text. */
    void *code;
};

/* Working memory for any number of patterns, and the result of the latest match. */
struct matcher;

/* How much processor time a match may still take. Matching lowers `left_usec`, to below 0 if it overruns. */
struct match_time {
    usec_t (*clock)(void);
    usec_t left_usec;
};

enum regex_result {
    REGEX_FAILS,
    REGEX_EXCEEDED, /* a limit was reached: the text neither matched nor failed to */
    REGEX_MATCHES,
};

struct matcher *matcher_new(void);
/* For the patterns that allow it, and that it has not yet tried. */
void matcher_use_jit(struct matcher *matcher);
void matcher_free(struct matcher *matcher);

/* `lasting` is NULL, or the same bytes as `text` in memory that outlives the regex. On failure, *offset is
 * where in the pattern the mistake is. */
int regex_init(struct regex *regex, const char *text, const char *lasting, bool multiline, size_t *offset,
               struct error *error);
void regex_clear(struct regex *regex);

/* Only a match that ends past `reach`, or at the end of the text, counts; with 0, any does. `time` may be
 * NULL.
 */
enum regex_result regex_match(struct regex *regex, struct matcher *matcher, const char *text, size_t length,
                              size_t reach, struct match_time *time);
/* What the kind's group took in the latest match, if it took part. */
bool matcher_device(struct matcher *matcher, enum device_kind kind, char name[LINE_DEVICE_MAX_BYTES]);
/* Where the last group of `regex` is in its match, which was the latest; with no group, the whole match. */
void matcher_last_group(struct matcher *matcher, const struct regex *regex, size_t *start, size_t *end);
