/* The mutator of the binary formats. Their offsets survive only a change that shifts nothing. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

enum { WORD = 8, SHIFTING_ONE_IN = 16, SEARCHES = 256 };

/* Rings are mostly empty, so this looks for a word that is in use. */
static uint8_t *pick_word(uint8_t *data, size_t size, unsigned *seed)
{
    static const uint8_t unused[WORD];
    uint8_t *word = data;

    for (int searches = rand_r(seed) % 4 ? SEARCHES : 1; searches > 0; searches--) {
        word = data + (size_t)rand_r(seed) % (size / WORD) * WORD;
        if (memcmp(word, unused, WORD) != 0)
            break;
    }
    return word;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    if (size < WORD || rand_r(&seed) % SHIFTING_ONE_IN == 0)
        return LLVMFuzzerMutate(data, size, capacity);

    uint8_t *word = pick_word(data, size, &seed);
    size_t width = (size_t)1 << rand_r(&seed) % 4;
    size_t offset = (size_t)rand_r(&seed) % (WORD / width) * width;

    if (rand_r(&seed) % 4)
        LLVMFuzzerMutate(word + offset, width, width);
    else
        memmove(word + offset, pick_word(data, size, &seed) + offset, width);
    return size;
}
