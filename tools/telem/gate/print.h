/* The gate's printers. All text that they are given is raw. */
#ifndef GATE_PRINT_H
#define GATE_PRINT_H

#include "gate/audit.h"
#include "gate/comparison.h"
#include "text/table.h"
#include "text/units.h"

#define VERDICT_FORMATS "text|markdown|json|junit"

enum verdict_format { VERDICT_TEXT, VERDICT_MARKDOWN, VERDICT_JSON, VERDICT_JUNIT };

struct verdict_style {
    enum verdict_format format;
    struct style style;
    bool all; /* a long report of a suite folds nothing away */
};

extern const struct columns comparison_columns;
extern const struct columns audit_columns;

void print_comparison(struct text *out, const struct comparison *comparison,
                      const struct verdict_style *how);
void print_audit(struct text *out, const struct audit *audit, const struct verdict_style *how);

/* A budget file, with the rules on noisy figures as comments. */
void print_draft(struct text *out, const struct draft *draft);

/* These take the side BASE of a list of series: as a table, for benchstat, and for Bencher. */
void print_series_summary(struct text *out, const struct list *list, const struct style *style);
void print_series_go(struct text *out, const struct list *list);
void print_series_bencher(struct text *out, const struct list *list);

/* Appends the causes by which `sample` of `source` is incomplete, unless it is NULL. */
void print_incomplete(struct text *out, const char *source, const struct sample *sample);

/* If the samples have only some of their job's ranks, appends `lead` and " of ranks 0 to 7 of 64".
 */
void print_part_of_world(struct text *out, const char *lead, const struct suite *suite);

/* Replaces the line on stderr, if that is a terminal; "" erases it. */
void print_progress(const char *line);
bool progress_is_live(void);

/* These two append to such a line. `left_ns` may be TELEM_UNKNOWN. */
void print_progress_bar(struct text *out, const char *label, uint64_t done, uint64_t total,
                        uint64_t left_ns);
void print_open_figures(struct text *out, const struct comparison *comparison);

/* The rest serves the printers. */

/* Views of a report's columns. */
enum { VIEW_SUITE = 1, VIEW_ROOMY = 2, VIEW_NARROW = 4 };

/* What `compare` and `check` have to say. Each row starts with a struct judged. */
struct verdict {
    const char *command;
    const struct columns *columns; /* result, benchmark, name, ..., note, explanation */
    const char *rows_key;
    const struct list *rows;
    enum outcome outcome;
    size_t benchmarks;
    bool unsure; /* nothing failed, but that says little */
    struct text summary;
    struct text notes; /* raw lines, each ended by a NUL */
    struct text doubt; /* what rules out a pass, and the way out; may be empty */
    size_t explained;
    struct text members; /* further ones of a JSON report, after a "{" */
};

/* Also frees the verdict's texts. */
void verdict_print(struct text *out, struct verdict *verdict, const struct verdict_style *how);

/* Adds "[BENCHMARK] NAME CHANGE: EXPLANATION" to the notes, if the row has an explanation. */
void verdict_explain(struct verdict *verdict, const struct judged *row, const char *name,
                     const char *change);

/* Appends "[matmul/64] ", or nothing for NULL. */
void print_in_benchmark(struct text *out, const char *benchmark);

/* Appends "3 failed" to a summary, unless the count is 0. */
void verdict_tally(struct verdict *verdict, size_t count, const char *what);

/* For the columns of a row. */
#define BENCHMARK_COLUMN                                                                           \
    {                                                                                              \
        "BENCHMARK", COLUMN_NAME, "benchmark", offsetof(struct judged, benchmark),                 \
            .views = VIEW_SUITE                                                                    \
    }
#define EXPLANATION_COLUMN                                                                         \
    {                                                                                              \
        NULL, COLUMN_WORDS, "explanation", offsetof(struct judged, explanation.data)               \
    }
void verdict_result_cell(struct cell *cell, const struct judged *judged, const char *word);
void verdict_json(struct text *out, const void *row);

/* Sizes and durations scaled, whole counts exact. */
struct quantity number_shown(long double value, enum dimension dimension);

/* Whole numbers in full, and null for what is not finite. */
void number_spell(struct text *out, long double value);

#endif
