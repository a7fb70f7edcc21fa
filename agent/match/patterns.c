#include "match/patterns.h"

#include "match/candidates.h"
#include "match/regex.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* An id's time budget: it can save up to the most, and earns some for each line and as the log's time passes.
 */
#define TIME_MAX_USEC (20 * USEC_PER_MSEC)
#define TIME_PER_LINE_USEC 50
#define TIME_SHARE 100
/* A process's name and id, and the words after them. */
#define CRASH_HEAD_BYTES 40

struct pattern {
    struct regex regex;
    uint16_t group;
    uint16_t clause; /* one more than its index, or 0 */
    uint8_t role, lines;
    bool trusted;
};

/* All that one id has. */
struct group {
    size_t id, counted;
    size_t first, count; /* in `items` */
    struct match_time time;
    uint64_t earned_line;
    usec_t earned_usec;
};

struct patterns {
    struct pattern *items;
    size_t count;
    struct group *groups;
    size_t group_count;
    struct clause *clauses;
    size_t clause_count;
    struct matcher *matcher;
    struct history history;
    struct candidates candidates;

    /* Of the latest line. */
    uint64_t line_number;
    usec_t at_usec;
    usec_t (*clock)(void);
};

/* One line on its way through the patterns. */
struct judgement {
    struct patterns *patterns;
    struct line_context *around;
    const char *text;
    size_t length;
    struct trigrams trigrams;
    pattern_hit_handler *handler;
    void *context;
};

struct patterns *patterns_new(void) {
    struct patterns *patterns = xcalloc(1, sizeof *patterns);
    patterns->matcher = matcher_new();
    return patterns;
}

void patterns_use_jit(struct patterns *patterns) {
    matcher_use_jit(patterns->matcher);
}

void patterns_free(struct patterns *patterns) {
    if (!patterns)
        return;
    for (size_t i = 0; i < patterns->count; i++)
        regex_clear(&patterns->items[i].regex);
    free(patterns->items);
    free(patterns->groups);
    free(patterns->clauses);
    matcher_free(patterns->matcher);
    candidates_clear(&patterns->candidates);
    buf_free(&patterns->history.text);
    free(patterns);
}

static struct group *find_group(struct patterns *patterns, size_t id) {
    for (size_t i = patterns->group_count; i > 0; i--)
        if (patterns->groups[i - 1].id == id)
            return &patterns->groups[i - 1];
    return NULL;
}

static struct group *need_group(struct patterns *patterns, size_t id) {
    struct group *group = find_group(patterns, id);
    if (group)
        return group;
    group = ARRAY_PUSH(patterns->groups, patterns->group_count);
    *group = (struct group){id, id, .first = patterns->count, .time.left_usec = TIME_MAX_USEC};
    return group;
}

static uint16_t need_clause(struct patterns *patterns, const struct clause *clause) {
    if (!clause)
        return 0;
    if (patterns->clause_count == 0 || patterns->clauses[patterns->clause_count - 1].key != clause->key)
        *ARRAY_PUSH(patterns->clauses, patterns->clause_count) = *clause;
    return (uint16_t)patterns->clause_count;
}

int patterns_add_spec(struct patterns *patterns, const struct pattern_spec *spec, size_t *offset,
                      struct error *error) {
    *offset = 0;
    if (strlen(spec->text) > PATTERN_MAX_BYTES)
        return FAIL(error, -E2BIG, "the pattern is longer than %d bytes; split it into a list",
                    PATTERN_MAX_BYTES);
    if (spec->lines > PATTERN_MAX_LINES)
        return FAIL(error, -E2BIG, "a pattern can see at most %d lines", PATTERN_MAX_LINES);
    if (patterns->count >= UINT16_MAX || patterns->group_count >= UINT16_MAX)
        return FAIL(error, -E2BIG, "more patterns than the limit of %d", UINT16_MAX);
    struct regex regex;
    if (regex_init(&regex, spec->text, spec->lasting_text, spec->lines > 1, offset, error) < 0)
        return -EINVAL;
    regex.may_use_jit = spec->trusted && spec->lasting_text;

    struct group *group = need_group(patterns, spec->id);
    group->count++;
    /* The literal text of a pattern over several lines may be in an earlier one. */
    candidates_add(&patterns->candidates, patterns->count, spec->lines > 1 ? NULL : &regex.literals);
    *ARRAY_PUSH(patterns->items, patterns->count) = (struct pattern){
        .regex = regex,
        .group = (uint16_t)(group - patterns->groups),
        .clause = need_clause(patterns, spec->clause),
        .role = (uint8_t)spec->role,
        .lines = (uint8_t)spec->lines,
        .trusted = spec->trusted,
    };
    if (spec->lines > patterns->history.wanted)
        patterns->history.wanted = spec->lines;
    return 0;
}

int patterns_add(struct patterns *patterns, const char *pattern, unsigned lines, size_t id, size_t *offset,
                 struct error *error) {
    return patterns_add_spec(patterns, &(struct pattern_spec){id, pattern, .lines = lines}, offset, error);
}

void patterns_link(struct patterns *patterns, size_t id, size_t counted) {
    need_group(patterns, id)->counted = counted;
}

static struct match_time *time_for(struct patterns *patterns, const struct pattern *pattern) {
    if (pattern->trusted || !patterns->clock)
        return NULL;
    struct group *group = &patterns->groups[pattern->group];
    usec_t earned_usec = (usec_t)(patterns->line_number - group->earned_line) * TIME_PER_LINE_USEC +
                         usec_max(patterns->at_usec - group->earned_usec, 0) / TIME_SHARE;
    group->time.clock = patterns->clock;
    group->time.left_usec = usec_min(group->time.left_usec + earned_usec, TIME_MAX_USEC);
    group->earned_line = patterns->line_number;
    group->earned_usec = patterns->at_usec;
    return &group->time;
}

static enum regex_result match_exceptions(struct patterns *patterns, const struct group *group,
                                          const char *text, size_t length) {
    enum regex_result result = REGEX_FAILS;
    /* They are added last. */
    for (size_t i = group->count; i > 0 && result != REGEX_MATCHES; i--) {
        struct pattern *pattern = &patterns->items[group->first + i - 1];
        if (pattern->role != ROLE_EXCEPT)
            break;
        enum regex_result one =
            regex_match(&pattern->regex, patterns->matcher, text, length, 0, time_for(patterns, pattern));
        if (one != REGEX_FAILS)
            result = one;
    }
    return result;
}

bool patterns_excepts(struct patterns *patterns, size_t id, const char *text, size_t length) {
    const struct group *group = find_group(patterns, id);
    return group && match_exceptions(patterns, group, text, length) != REGEX_FAILS;
}

static enum line_test test_lines(struct patterns *patterns, const struct group *group, const char *text,
                                 size_t length) {
    enum line_test result = LINE_FAILS;
    for (size_t i = 0; i < group->count; i++) {
        struct pattern *pattern = &patterns->items[group->first + i];
        if (pattern->role != ROLE_LINE)
            continue;
        enum regex_result one =
            regex_match(&pattern->regex, patterns->matcher, text, length, 0, time_for(patterns, pattern));
        if (one == REGEX_MATCHES && !pattern->clause)
            return LINE_MATCHES;
        if (one != REGEX_FAILS || pattern->lines > 1)
            result = LINE_UNDECIDED;
    }
    return result;
}

enum line_test patterns_test(struct patterns *patterns, size_t id, const char *text, size_t length) {
    const struct group *group = find_group(patterns, id);
    if (!group)
        return LINE_FAILS;
    enum line_test result = group->counted == id ? test_lines(patterns, group, text, length)
                                                 : patterns_test(patterns, group->counted, text, length);
    if (result == LINE_FAILS)
        return LINE_FAILS;
    enum regex_result excepted = match_exceptions(patterns, group, text, length);
    if (excepted == REGEX_MATCHES)
        return LINE_FAILS;
    return excepted == REGEX_EXCEEDED ? LINE_UNDECIDED : result;
}

static bool may_match(const struct judgement *line, const struct pattern *pattern) {
    return literals_present(&pattern->regex.literals,
                            pattern->lines > 1 ? &line->patterns->history.trigrams : &line->trigrams);
}

static bool contains(const char *text, size_t length, const char *words) {
    return memmem(text, length, words, strlen(words));
}

/* A pod chooses its processes' names. A crash report starts with one, and ends with a file's. XFS and btrfs
 * put one behind their own prefix. */
static bool is_about_a_process(const char *text, size_t length) {
    size_t head = length < CRASH_HEAD_BYTES ? length : CRASH_HEAD_BYTES;
    return contains(text, head, "]: segfault ") || contains(text, head, "]: unhandled ") ||
           contains(text, length, " should use fallocate; ") || contains(text, length, " scanned by ");
}

static enum regex_result match_line(const struct judgement *line, struct pattern *pattern) {
    struct patterns *patterns = line->patterns;
    struct match_time *time = time_for(patterns, pattern);
    if (pattern->lines <= 1)
        return regex_match(&pattern->regex, patterns->matcher, line->text, line->length, 0, time);
    /* A match that ends before the last line was reported when its own last line came. */
    const struct history *history = &patterns->history;
    size_t first = history_start(history, pattern->lines);
    return regex_match(&pattern->regex, patterns->matcher, history->text.data + first,
                       history->text.length - first, history_start(history, 1) - first, time);
}

/* From the latest match. `name` is where hit->device_name will point. */
static void read_devices(const struct judgement *line, struct pattern_hit *hit,
                         char name[LINE_DEVICE_MAX_BYTES]) {
    char other[LINE_DEVICE_MAX_BYTES];
    for (enum device_kind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        char *found = hit->device_kind ? other : name;
        if (!matcher_device(line->patterns->matcher, kind, found))
            continue;
        if (!hit->device_kind) {
            hit->device_kind = device_kind_names[kind];
            hit->device_name = name;
        }
        if (!hit->clause_key)
            return;
        line_devices_add(&hit->devices, kind, found);
    }
    const struct line_context *around = line->around;
    if (hit->device_kind && !hit->devices.names[DEVICE_KIND_DISK] && around->find_disk &&
        around->find_disk(around->owner, hit->device_kind, name, other))
        line_devices_add(&hit->devices, DEVICE_KIND_DISK, other);
}

static const struct clause *clause_of(const struct patterns *patterns, const struct pattern *pattern) {
    static const struct clause none = {0};
    return pattern->clause ? &patterns->clauses[pattern->clause - 1] : &none;
}

static struct pattern_hit hit_of(const struct judgement *line, const struct pattern *pattern,
                                 char name[LINE_DEVICE_MAX_BYTES]) {
    const struct clause *clause = clause_of(line->patterns, pattern);
    struct pattern_hit hit = {
        .id = line->patterns->groups[pattern->group].id,
        .role = pattern->role,
        .clause_key = clause->key,
        .wait_usec = clause->wait_usec,
    };
    read_devices(line, &hit, name);
    return hit;
}

static bool earlier_lines_allow(const struct judgement *line, const struct clause *clause,
                                const struct line_devices *devices) {
    const struct line_context *around = line->around;
    if (!clause->key)
        return true;
    if (marks_have(&around->marks, clause->key + ROLE_UNLESS_AFTER, devices, around->at_usec))
        return false;
    return !clause->needs_earlier_line ||
           marks_have(&around->marks, clause->key + ROLE_AFTER, devices, around->at_usec);
}

/* A line that bears on other lines of its device. */
static void note_neighbour(const struct judgement *line, const struct pattern *pattern) {
    const struct clause *clause = clause_of(line->patterns, pattern);
    struct line_context *around = line->around;
    char name[LINE_DEVICE_MAX_BYTES];
    struct pattern_hit hit = hit_of(line, pattern, name);
    if (pattern->role == ROLE_AFTER || pattern->role == ROLE_UNLESS_AFTER) {
        struct mark mark = {clause->key + pattern->role, hit.devices, around->at_usec + clause->within_usec};
        marks_set(&around->marks, &mark, around->at_usec);
        return;
    }
    if (pattern->role == ROLE_UNTIL) {
        marks_remove(&around->marks, clause->key + ROLE_AFTER, &hit.devices);
        marks_remove(&around->marks, clause->key + ROLE_UNLESS_AFTER, &hit.devices);
    }
    if (clause->wait_usec > 0)
        line->handler(line->context, &hit);
}

/* The group's patterns before `index` cannot match. */
static void judge_group(const struct judgement *line, const struct group *group, size_t index) {
    struct patterns *patterns = line->patterns;
    struct pattern_hit hit = {0};
    char name[LINE_DEVICE_MAX_BYTES];
    bool counts = false, exceeded = false;
    for (; index < group->first + group->count; index = candidates_next(&patterns->candidates, index + 1)) {
        struct pattern *pattern = &patterns->items[index];
        if (pattern->role == ROLE_EXCEPT || (pattern->role == ROLE_LINE && counts) ||
            !may_match(line, pattern))
            continue;
        enum regex_result result = match_line(line, pattern);
        if (result == REGEX_MATCHES && pattern->trusted && is_about_a_process(line->text, line->length))
            continue;
        if (result == REGEX_EXCEEDED) {
            exceeded = true;
        } else if (result == REGEX_MATCHES && pattern->role != ROLE_LINE) {
            note_neighbour(line, pattern);
        } else if (result == REGEX_MATCHES) {
            hit = hit_of(line, pattern, name);
            counts = earlier_lines_allow(line, clause_of(patterns, pattern), &hit.devices);
        }
    }
    if (counts) {
        enum regex_result excepted = match_exceptions(patterns, group, line->text, line->length);
        counts = excepted == REGEX_FAILS;
        exceeded = excepted == REGEX_EXCEEDED;
    }
    if (counts)
        line->handler(line->context, &hit);
    else if (exceeded)
        line->handler(line->context, &(struct pattern_hit){.id = group->id, .exceeded = true});
}

void patterns_judge(struct patterns *patterns, struct line_context *around, const char *text, size_t length,
                    pattern_hit_handler *handler, void *context) {
    struct judgement line = {patterns, around, text, length, .handler = handler, .context = context};
    patterns->line_number++;
    patterns->at_usec = around->at_usec;
    patterns->clock = around->clock;
    trigrams_collect(&line.trigrams, text, length);
    if (patterns->history.wanted > 1)
        history_append(&patterns->history, text, length, &line.trigrams);

    candidates_find(&patterns->candidates, &line.trigrams);
    for (size_t index = candidates_next(&patterns->candidates, 0); index < patterns->count;) {
        size_t next = index + 1;
        if (may_match(&line, &patterns->items[index])) {
            const struct group *group = &patterns->groups[patterns->items[index].group];
            judge_group(&line, group, index);
            next = group->first + group->count;
        }
        index = candidates_next(&patterns->candidates, next);
    }
}

void patterns_match(struct patterns *patterns, const char *text, size_t length, pattern_hit_handler *handler,
                    void *context) {
    struct line_context around = {0};
    patterns_judge(patterns, &around, text, length, handler, context);
    marks_clear(&around.marks);
}
