/* Hashing: of text, where the value must last, and of words, for tables in memory. */
#ifndef PLUMBING_HASH_H
#define PLUMBING_HASH_H

#include <stdint.h>
#include <string.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

/*
 * Goes on from `hash`, which is HASH_START at first. This is FNV-1a and must stay so: its values
 * are in the names of files, kernels and Prometheus series.
 */
static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static inline uint64_t hash_string(const char *text)
{
    return hash_bytes(HASH_START, text, strlen(text));
}

/* One of several strings. Its NUL counts, so that "ab", "c" differs from "a", "bc". */
static inline uint64_t hash_part(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

/* Mixes downwards, since tables take the low bits. The value is never stored, and may change. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * HASH_MULTIPLIER;
    return hash ^ hash >> 32;
}

/* Goes on from `hash` over many bytes, a word at a time. */
static inline uint64_t hash_words(uint64_t hash, const void *bytes, size_t count)
{
    const unsigned char *at = bytes;
    uint64_t word;

    hash = hash_word(hash, count);
    /* Each is mixed twice, or the next word could undo a change in its top byte. */
    for (; count >= sizeof word; count -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_word(hash_word(hash, word), 0);
    }
    word = 0;
    for (size_t i = 0; i < count; i++)
        word = word << 8 | at[i];
    return hash_word(hash_word(hash, word), 0);
}

#endif
