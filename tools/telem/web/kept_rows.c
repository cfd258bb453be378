#include "web/kept_rows.h"

#include "base/clock.h"
#include "libtelemetry/plumbing/hash.h"

/* They are kept for so many times what they cost. */
enum { REST_FACTOR = 300 };
#define LONGEST_NS (60 * NS_PER_SECOND)

static uint64_t digest_of(const struct choice *choice)
{
    const char *const texts[] = {choice->process, choice->rank_in, choice->target};
    uint64_t digest = hash_word(hash_word(choice->rank, choice->ended_runs), choice->from_ns > 0);

    for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
        digest = hash_part(digest, texts[i] ? texts[i] : "");
    return digest;
}

const struct rows_of_choice *kept_rows_find(const struct kept_rows *kept,
                                            const struct choice *choice)
{
    for (size_t i = 0; i < 2; i++)
        if (kept->of[i].digest == digest_of(choice) && clock_now_ns() < kept->of[i].due_ns)
            return &kept->of[i];
    return NULL;
}

const struct rows_of_choice *kept_rows_add(struct kept_rows *kept, const struct board *board,
                                           uint64_t cost_ns)
{
    uint64_t digest = digest_of(&board->choice);
    uint64_t rest_ns = REST_FACTOR * cost_ns < LONGEST_NS ? REST_FACTOR * cost_ns : LONGEST_NS;
    struct rows_of_choice *place = &kept->of[kept->of[1].due_ns < kept->of[0].due_ns];

    for (size_t i = 0; i < 2; i++)
        if (kept->of[i].digest == digest)
            place = &kept->of[i];
    telem_snapshot_free(place->figures);
    *place = (struct rows_of_choice){telem_snapshot_hold((telem_snapshot *)board->figures), digest,
                                     board->follower->read_ns, clock_now_ns() + rest_ns};
    return place;
}

void kept_rows_forget(struct kept_rows *kept, uint64_t before_ns)
{
    for (size_t i = 0; i < 2; i++) {
        if (kept->of[i].due_ns < before_ns) {
            telem_snapshot_free(kept->of[i].figures);
            kept->of[i] = (struct rows_of_choice){0};
        }
    }
}
