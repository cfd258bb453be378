/* Budget files: one rule a line, FIGURE [/ FIGURE] COMPARISON LIMIT, or a [SCOPE]. */
#ifndef MODEL_RULES_BUDGET_H
#define MODEL_RULES_BUDGET_H

#include "base/list.h"
#include "base/text_file.h"
#include "model/rules/rule.h"

#define BUDGET_FILE_LIMIT_MIB 16

struct budget {
    const char *name; /* the file's */
    struct rule *rules;
    size_t rule_count;
    struct list scopes;
};

/* Fails at the first bad line, and if there is no rule. The budget keeps only the file's name. */
bool budget_parse(struct budget *budget, const struct text_file *file, telem_error *error);

/* The same for a file, or standard input for "-". */
bool budget_read(struct budget *budget, const char *path, telem_error *error);

/* Whether a rule needs the ranks' own figures. */
bool budget_is_by_rank(const struct budget *budget);

/* Whether a rule has stalled(). */
bool budget_asks_for_stall(const struct budget *budget);

/* Whether one has that or open spans, which count for a worker only if it died. */
bool budget_needs_verdicts(const struct budget *budget);

void budget_release(struct budget *budget);

/* Either may be NULL. */
bool scope_covers(const struct scope *scope, const char *benchmark);

#endif
