/*
 * What the other headers inline. Nothing here is for programs to use.
 *
 * Every call is an exported function, and its name is also a macro for an inline guard that skips
 * the call when there is nothing to record. -DTELEM_DISABLE makes every guard skip it;
 * -DTELEM_NO_INLINE leaves the guards out.
 */
#ifndef TELEM_INLINE_H
#define TELEM_INLINE_H

#include <telemetry/types.h>

TELEM_BEGIN_DECLS

/*
 * The calling thread's cells by handle; null or negative where the library has to step in. Never
 * null itself. Element -1 is null unless TELEM_OFF=1 has been seen.
 */
extern TELEM_EXPORT __thread void **telem_cells_v2 __attribute__((tls_model("initial-exec")));

/* telem_counter_add(), for a counter whose `entry` in that table is null or negative. */
TELEM_API void telem_inline_counter_add(uint32_t counter, uint64_t amount, void *entry);

static inline void telem_cell_add(uint64_t *cell, uint64_t amount) /* NOLINT(*-non-const-*) */
{
#ifdef __x86_64__
    /* Only this thread writes the cell, so no lock; one instruction, so no signal can split it. */
    __asm__ volatile("add{q %1, %0| %0, %1}" : "+m"(*cell) : "er"(amount) : "cc");
#else
    __atomic_fetch_add(cell, amount, __ATOMIC_RELAXED);
#endif
}

TELEM_END_DECLS

#ifdef __cplusplus
#define TELEM_NULL nullptr
#define TELEM_CELL(id) static_cast<uint64_t *>(telem_cells_v2[id])
#define TELEM_IS_PLAIN(cell) (reinterpret_cast<intptr_t>(cell) > 0)
#else
#define TELEM_NULL NULL
#define TELEM_CELL(id) ((uint64_t *)telem_cells_v2[id])
#define TELEM_IS_PLAIN(cell) ((intptr_t)(cell) > 0)
#endif

#define TELEM_IS_ON (!__atomic_load_n(&telem_cells_v2[-1], __ATOMIC_RELAXED))

#ifdef TELEM_DISABLE
#undef TELEM_NO_INLINE
#define TELEM_WHEN(condition) (0 && (condition))
#else
#define TELEM_WHEN(condition) __builtin_expect(!!(condition), 1)
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TELEM_GUARD(name, parameters, arguments, condition)                                        \
    static inline void name##_inline parameters                                                    \
    {                                                                                              \
        if (TELEM_WHEN(condition))                                                                 \
            name arguments;                                                                        \
    }

/* The last arguments initialise the result of a call that is skipped. */
#define TELEM_GUARD_TO(callee, type, name, parameters, arguments, condition, ...)                  \
    static inline type name##_inline parameters                                                    \
    {                                                                                              \
        if (TELEM_WHEN(condition))                                                                 \
            return callee arguments;                                                               \
        {                                                                                          \
            type telem_skipped = __VA_ARGS__;                                                      \
            return telem_skipped;                                                                  \
        }                                                                                          \
    }
#define TELEM_GUARD_RESULT(type, name, ...) TELEM_GUARD_TO(name, type, name, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
