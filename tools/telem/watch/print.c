#include "watch/print.h"

#include "base/clock.h"
#include "text/incomplete.h"
#include "text/units.h"

static const struct {
    const char *word;
    enum colour colour;
} changes[] = {
    [CHANGE_BREACH] = {"BREACH", COLOUR_RED},          [CHANGE_CLEARED] = {"cleared", COLOUR_GREEN},
    [CHANGE_UNDECIDED] = {"undecided", COLOUR_YELLOW}, [CHANGE_HOLDS] = {"holds", COLOUR_GREEN},
    [CHANGE_WAITING] = {"waiting", COLOUR_YELLOW},
};

void watch_print_event(struct text *out, const struct style *style, enum colour colour,
                       const char *word)
{
    time_t now = time(NULL);
    char stamp[32];

    (void)strftime(stamp, sizeof(stamp), "%F %T", localtime(&now));
    style_add(out, style, COLOUR_DIM, "%s  ", stamp);
    style_add(out, style, colour, "%-11s", word);
}

static void describe(struct text *out, const struct rule_state *state,
                     const telem_snapshot *interval)
{
    const struct ruling *ruling = &state->ruling;

    if (!telem_snapshot_process(interval, 0)) {
        text_add(out, "no process runs");
    } else if (ruling->cause != RULING_HOLDS && ruling->cause != RULING_BROKEN) {
        ruling_explain(out, ruling);
        ruling_suggest(out, ruling);
    } else {
        text_format(out, "measured %s",
                    units_scaled((double)ruling->measured, dimension_unit(ruling->dimension)).text);
        ruling_add_rank(out, ruling, "; ");
        ruling_add_phase(out, ruling, "; ");
    }
    if (state->change == CHANGE_CLEARED)
        text_format(out, ", after %s", units_duration(clock_now_ns() - state->breach_ns).text);
}

void watch_print_change(struct text *out, const struct style *style, const struct rule_state *state,
                        const telem_snapshot *interval)
{
    struct text detail = {0};

    if (state->change == CHANGE_NONE)
        return;
    describe(&detail, state, interval);
    watch_print_event(out, style, changes[state->change].colour, changes[state->change].word);
    style_add(out, style, COLOUR_NONE, "%s: %s", state->ruling.rule->text, text_string(&detail));
    text_add_char(out, '\n');
    if (state->change == CHANGE_UNDECIDED)
        incomplete_print(out, interval, style);
    text_free(&detail);
}
