/*
 * A call of an extension, whatever its type. Each parameter and result in OpenCL is an integer or a
 * pointer, which travels as one word. A function ignores the words past its last parameter, and the
 * upper half of one that holds 32 bits.
 */
#ifndef ADAPTERS_OPENCL_WORDS_H
#define ADAPTERS_OPENCL_WORDS_H

#include <stdint.h>

typedef uintptr_t word;

/* As many as the longest call has. */
#define WORD_PARAMETERS                                                                            \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m, word n
#define WORD_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n

typedef word word_function(WORD_PARAMETERS);

/* Stands between the program and the driver's function. It may change the arguments. */
typedef word word_hook(word_function *driver, word *arguments);

static inline word words_pass(word_function *driver, const word *all)
{
    return driver(all[0], all[1], all[2], all[3], all[4], all[5], all[6], all[7], all[8], all[9],
                  all[10], all[11], all[12], all[13]);
}

#endif
