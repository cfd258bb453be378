#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/unicode.h"
#include "gate/print.h"
#include "text/escape.h"

#define BAR "####################"
enum { MOST_NAMED = 3 };

bool progress_is_live(void)
{
    const char *terminal = getenv("TERM");

    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void print_progress(const char *line)
{
    size_t width = style_of(STDERR_FILENO).width;
    struct text shown = {0};

    if (!progress_is_live())
        return;
    escape_terminal(&shown, line);
    /* A line that wraps could not be erased. */
    fprintf(stderr, "\r\033[K%.*s",
            (int)(width ? unicode_prefix(text_string(&shown), width - 1) : shown.length),
            text_string(&shown));
    text_free(&shown);
}

void print_progress_bar(struct text *out, const char *label, uint64_t done, uint64_t total,
                        uint64_t left_ns)
{
    int width = (int)strlen(BAR);

    text_format(out, "%s [%-*.*s] %" PRIu64 "/%" PRIu64, label, width,
                (int)(done * (uint64_t)width / total), BAR, done, total);
    if (left_ns != TELEM_UNKNOWN)
        text_format(out, ", %s left ", units_duration(left_ns).text);
}

void print_open_figures(struct text *out, const struct comparison *comparison)
{
    size_t open = comparison->tally[OUTCOME_UNDECIDED][FINDING_OPEN];
    size_t named = 0;

    if (open == 0) {
        text_add(out, "looking for rare changes");
        return;
    }
    text_format(out, "%zu of %zu open", open, comparison->tests);
    for (size_t i = 0; i < comparison->differences.count && named < MOST_NAMED; i++) {
        const struct difference *difference = comparison->differences.at[i];

        if (difference->finding != FINDING_OPEN)
            continue;
        text_add(out, named++ ? ", " : ": ");
        print_in_benchmark(out, difference->judged.benchmark);
        text_add(out, difference->series->spelling.data);
    }
    text_add(out, open > named ? ", ..." : "");
}
