/* An index from trigrams to patterns, so that a line costs little however many patterns there are. */
#pragma once

#include "match/literals.h"

#define CANDIDATE_BUCKETS 512

/* Zero-initialise it. */
struct candidates {
    struct trigrams keys;
    uint32_t buckets[CANDIDATE_BUCKETS]; /* one more than an index in `links`, or 0 */
    struct candidate_link {
        uint32_t next;
        uint16_t pattern;
        uint16_t key_in_bucket : 4;
        uint16_t second_key : TRIGRAM_BITS; /* which the line must have too */
    } * links;
    size_t link_count;
    /* One bit per pattern: those that any line may match, and those that the latest line may. */
    struct candidate_word {
        uint64_t always, found;
    } * words;
    size_t word_count;
};

/* Patterns are numbered from 0 to 65,534, and added in order. With no `literals`, every line may match. */
void candidates_add(struct candidates *candidates, size_t pattern, const struct literals *literals);
void candidates_clear(struct candidates *candidates);

void candidates_find(struct candidates *candidates, const struct trigrams *line);
/* The first pattern from `from` on that the line may match, or SIZE_MAX. */
size_t candidates_next(const struct candidates *candidates, size_t from);
