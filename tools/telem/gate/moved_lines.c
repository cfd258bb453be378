#include "gate/moved_lines.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* The work grows with the square. Past this, each line is compared with itself. */
enum { MOST_LINES = 256 };

/* So small that it only decides between pairings that are otherwise as good. */
#define COST_OF_MOVING 1e-9L

/* An edit distance. `costs` has, for each two starts, the least cost of pairing what follows. */
struct pairing {
    const struct line_amounts *lines;
    size_t count;
    long double *costs;
};

enum move { PAIR, DROP_BASE, DROP_NEXT, MOVES };

static long double *cost_from(const struct pairing *pairing, size_t base, size_t next)
{
    return &pairing->costs[base * (pairing->count + 1) + next];
}

static long double cost_of(const struct pairing *pairing, size_t base, size_t next, enum move move)
{
    const struct line_amounts *from = &pairing->lines[base];
    const struct line_amounts *to = &pairing->lines[next];

    if ((move != DROP_NEXT && base == pairing->count) ||
        (move != DROP_BASE && next == pairing->count))
        return INFINITY;
    if (move == DROP_BASE)
        return from->base + *cost_from(pairing, base + 1, next);
    if (move == DROP_NEXT)
        return to->next + *cost_from(pairing, base, next + 1);
    return fabsl(to->next - from->base) +
           COST_OF_MOVING * from->base * labs(to->number - from->number) +
           *cost_from(pairing, base + 1, next + 1);
}

static enum move best_move(const struct pairing *pairing, size_t base, size_t next)
{
    enum move best = PAIR;

    for (enum move move = DROP_BASE; move < MOVES; move++) {
        if (cost_of(pairing, base, next, move) < cost_of(pairing, base, next, best))
            best = move;
    }
    return best;
}

static void fill_costs(const struct pairing *pairing)
{
    for (size_t base = pairing->count + 1; base-- > 0;) {
        for (size_t next = pairing->count + 1; next-- > 0;) {
            if (base < pairing->count || next < pairing->count)
                *cost_from(pairing, base, next) =
                    cost_of(pairing, base, next, best_move(pairing, base, next));
        }
    }
}

void moved_lines_compare(struct line_amounts *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lines[i].change = lines[i].next - (count > MOST_LINES ? lines[i].base : 0);
    if (count > MOST_LINES)
        return;

    struct pairing pairing = {lines, count,
                              memory_zeroed((count + 1) * (count + 1), sizeof(long double))};
    size_t next = 0;

    fill_costs(&pairing);
    for (size_t base = 0; base < count;) {
        enum move move = best_move(&pairing, base, next);

        if (move != DROP_NEXT)
            lines[move == PAIR ? next : base].change -= lines[base].base;
        base += move != DROP_NEXT;
        next += move != DROP_BASE;
    }
    free(pairing.costs);
}
