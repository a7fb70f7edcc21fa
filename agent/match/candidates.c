#include "match/candidates.h"

#include <stdlib.h>

static uint64_t bit_of(size_t index) {
    return UINT64_C(1) << (index % 64);
}

static void add_key(struct candidates *candidates, size_t pattern, uint16_t key, uint16_t second_key) {
    uint32_t *bucket = &candidates->buckets[key % CANDIDATE_BUCKETS];
    *ARRAY_PUSH(candidates->links, candidates->link_count) =
        (struct candidate_link){*bucket, (uint16_t)pattern, key / CANDIDATE_BUCKETS, second_key};
    *bucket = (uint32_t)candidates->link_count;
    candidates->keys.seen[key / 64] |= bit_of(key);
}

void candidates_add(struct candidates *candidates, size_t pattern, const struct literals *literals) {
    if (pattern / 64 == candidates->word_count)
        ARRAY_PUSH(candidates->words, candidates->word_count);
    /* Related patterns share the text before their alternatives, so those tell them apart better. */
    if (literals && literals->choice_count > 0) {
        for (size_t i = 0; i < literals->choice_count; i++)
            add_key(candidates, pattern, literals->choices[i][1], literals->choices[i][0]);
    } else if (literals && literals->count > 0) {
        add_key(candidates, pattern, literals->required[0], literals->required[literals->count - 1]);
    } else {
        candidates->words[pattern / 64].always |= bit_of(pattern);
    }
}

void candidates_clear(struct candidates *candidates) {
    free(candidates->links);
    free(candidates->words);
}

static void find_key(struct candidates *candidates, const struct trigrams *line, size_t key) {
    for (uint32_t at = candidates->buckets[key % CANDIDATE_BUCKETS]; at;
         at = candidates->links[at - 1].next) {
        const struct candidate_link *link = &candidates->links[at - 1];
        if (link->key_in_bucket == key / CANDIDATE_BUCKETS && trigrams_have(line, link->second_key))
            candidates->words[link->pattern / 64].found |= bit_of(link->pattern);
    }
}

void candidates_find(struct candidates *candidates, const struct trigrams *line) {
    for (size_t i = 0; i < candidates->word_count; i++)
        candidates->words[i].found = candidates->words[i].always;
    for (size_t i = 0; i < ARRAY_LEN(line->seen); i++)
        for (uint64_t keys = line->seen[i] & candidates->keys.seen[i]; keys; keys &= keys - 1)
            find_key(candidates, line, i * 64 + (size_t)__builtin_ctzll(keys));
}

size_t candidates_next(const struct candidates *candidates, size_t from) {
    uint64_t mask = ~(bit_of(from) - 1);
    for (size_t i = from / 64; i < candidates->word_count; i++, mask = UINT64_MAX)
        if (candidates->words[i].found & mask)
            return i * 64 + (size_t)__builtin_ctzll(candidates->words[i].found & mask);
    return SIZE_MAX;
}
