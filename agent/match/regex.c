#include "match/regex.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MATCH_LIMIT_STEPS 50000
#define MATCH_LIMIT_DEPTH 10000
#define MATCH_LIMIT_HEAP_KIB 512
/* PCRE2 counts steps afresh at each starting point, so the clock is read after this many of them. */
#define STARTS_PER_TRY 32

struct matcher {
    pcre2_general_context *memory;
    pcre2_compile_context *compiler;
    pcre2_match_context *limits;
    pcre2_match_data *match;
    bool uses_jit;
};

static void *pcre_allocate(size_t size, void *context) {
    return xreallocarray(NULL, size, 1);
}

static void pcre_release(void *memory, void *context) {
    free(memory);
}

struct matcher *matcher_new(void) {
    struct matcher *matcher = xcalloc(1, sizeof *matcher);
    matcher->memory = pcre2_general_context_create(pcre_allocate, pcre_release, NULL);
    matcher->compiler = pcre2_compile_context_create(matcher->memory);
    matcher->limits = pcre2_match_context_create(matcher->memory);
    pcre2_set_match_limit(matcher->limits, MATCH_LIMIT_STEPS);
    pcre2_set_depth_limit(matcher->limits, MATCH_LIMIT_DEPTH);
    pcre2_set_heap_limit(matcher->limits, MATCH_LIMIT_HEAP_KIB);
    return matcher;
}

void matcher_use_jit(struct matcher *matcher) {
    matcher->uses_jit = true;
}

void matcher_free(struct matcher *matcher) {
    pcre2_match_data_free(matcher->match);
    pcre2_match_context_free(matcher->limits);
    pcre2_compile_context_free(matcher->compiler);
    pcre2_general_context_free(matcher->memory);
    free(matcher);
}

static uint32_t compile_options(bool multiline) {
    return PCRE2_DUPNAMES | PCRE2_NEVER_UTF | PCRE2_USE_OFFSET_LIMIT | (multiline ? PCRE2_MULTILINE : 0);
}

static uint32_t bit_of_byte(unsigned byte) {
    return UINT32_C(1) << (byte % 32);
}

/* For an anchored pattern. The two cases of a letter share a bit, so caseless matching needs no care. */
static uint32_t study_first_bytes(const pcre2_code *code) {
    uint32_t type, unit, bits = 0;
    const uint8_t *bitmap;
    pcre2_pattern_info(code, PCRE2_INFO_FIRSTCODETYPE, &type);
    pcre2_pattern_info(code, PCRE2_INFO_FIRSTCODEUNIT, &unit);
    pcre2_pattern_info(code, PCRE2_INFO_FIRSTBITMAP, &bitmap);
    if (type == 1)
        return bit_of_byte(unit);
    if (!bitmap)
        return UINT32_MAX;
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
        if (bitmap[byte / 8] >> (byte % 8) & 1)
            bits |= bit_of_byte(byte);
    return bits;
}

int regex_init(struct regex *regex, const char *text, const char *lasting, bool multiline, size_t *offset,
               struct error *error) {
    int status;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, compile_options(multiline),
                                     &status, offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(status, reason, sizeof reason);
        return FAIL(error, -EINVAL, "%s", (const char *)reason);
    }
    uint32_t options;
    pcre2_pattern_info(code, PCRE2_INFO_ALLOPTIONS, &options);
    uint32_t first_bytes = (options & PCRE2_ANCHORED) && !multiline ? study_first_bytes(code) : UINT32_MAX;
    pcre2_code_free(code);
    *regex = (struct regex){
        .multiline = multiline,
        .anchored = options & PCRE2_ANCHORED,
        .owns_text = !lasting,
        .length = (uint16_t)strlen(text),
        .first_bytes = first_bytes,
        .text = lasting ? lasting : xstrdup(text),
    };
    literals_extract(&regex->literals, text);
    return 0;
}

void regex_clear(struct regex *regex) {
    pcre2_code_free(regex->code);
    if (regex->owns_text)
        free((char *)regex->text);
}

/* regex_init has seen the pattern compile, and the allocator does not fail. */
static void prepare(struct regex *regex, struct matcher *matcher) {
    int status;
    size_t offset;
    uint32_t groups = 0;
    regex->code = pcre2_compile((PCRE2_SPTR)regex->text, regex->length, compile_options(regex->multiline),
                                &status, &offset, matcher->compiler);
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &groups);
    if (matcher->match && pcre2_get_ovector_count(matcher->match) > groups)
        return;
    pcre2_match_data_free(matcher->match);
    matcher->match = pcre2_match_data_create(groups + 1, matcher->memory);
}

static int match_between(const struct regex *regex, struct matcher *matcher, const char *text, size_t length,
                         size_t first, size_t last, struct match_time *time) {
    usec_t before_usec = time ? time->clock() : 0;
    pcre2_set_offset_limit(matcher->limits, last);
    int status =
        pcre2_match(regex->code, (PCRE2_SPTR)text, length, first, 0, matcher->match, matcher->limits);
    if (time)
        time->left_usec -= time->clock() - before_usec;
    return status;
}

/* Most lines that have a pattern's trigrams by chance fail here, and the pattern stays uncompiled. */
static bool may_start(const struct regex *regex, const char *text, size_t length) {
    size_t start_length = regex->multiline ? 0 : regex->literals.start_length;
    if (length < start_length || memcmp(text, regex->text + 1, start_length) != 0)
        return false;
    return length == 0 || (regex->first_bytes & bit_of_byte((unsigned char)*text));
}

enum regex_result regex_match(struct regex *regex, struct matcher *matcher, const char *text, size_t length,
                              size_t reach, struct match_time *time) {
    if (!may_start(regex, text, length))
        return REGEX_FAILS;
    if (!regex->code) {
        prepare(regex, matcher);
        if (matcher->uses_jit && regex->may_use_jit)
            pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    }
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(matcher->match);
    for (size_t start = 0; start <= length;) {
        if (time && time->left_usec < 0)
            return REGEX_EXCEEDED;
        size_t last = time && !regex->anchored ? start + STARTS_PER_TRY - 1 : length;
        int status = match_between(regex, matcher, text, length, start, last, time);
        if (status == PCRE2_ERROR_NOMATCH)
            start = last + 1;
        else if (status < 0)
            return REGEX_EXCEEDED;
        else if (reach == 0 || found[1] > reach || found[1] == length)
            return REGEX_MATCHES;
        else
            start = pcre2_get_startchar(matcher->match) + 1;
    }
    return REGEX_FAILS;
}

bool matcher_device(struct matcher *matcher, enum device_kind kind, char name[LINE_DEVICE_MAX_BYTES]) {
    PCRE2_SIZE size = LINE_DEVICE_MAX_BYTES;
    int status = pcre2_substring_copy_byname(matcher->match, (PCRE2_SPTR)device_kind_names[kind],
                                             (PCRE2_UCHAR *)name, &size);
    if (status < 0 || size == 0)
        return false;
    if (kind == DEVICE_KIND_PCI)
        pci_name_complete(name);
    return true;
}

void matcher_last_group(struct matcher *matcher, const struct regex *regex, size_t *start, size_t *end) {
    uint32_t groups = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &groups);
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(matcher->match) + 2 * (size_t)groups;
    bool took_part = found[0] != PCRE2_UNSET && found[0] <= found[1];
    *start = took_part ? found[0] : 0;
    *end = took_part ? found[1] : 0;
}
