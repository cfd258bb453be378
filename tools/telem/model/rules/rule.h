/* One rule, and whether the unit of its limit suits what it measures. */
#ifndef MODEL_RULES_RULE_H
#define MODEL_RULES_RULE_H

#include "model/rules/figure.h"

/* A comparison is the set of orders, value against limit, that it accepts. */
enum { ACCEPT_LESS = 1, ACCEPT_EQUAL = 2, ACCEPT_GREATER = 4 };

/* The benchmarks to which the rules below a line [GLOB] or ["NAME"] apply. */
struct scope {
    bool literal;
    char pattern[];
};

/* What is made of the ranks' own values. Without one, a figure is of all processes together. */
enum across { ACROSS_NONE, ACROSS_MAX, ACROSS_MIN, ACROSS_MEDIAN, ACROSS_COUNT };

/* Such as "rank_max"; NULL for none. */
const char *across_name(enum across across);

struct rule {
    const struct scope *scope; /* NULL: all */
    char *text;                /* as written, less its comment */
    size_t line;
    struct figure terms[2]; /* the second divides the first */
    size_t term_count;
    enum across across[2]; /* of each term */
    bool divides_in_rank;  /* as in rank_max(A / B): the first of those is of the ratio */
    unsigned accepts;
    struct amount limit;
    telem_label *labels; /* behind the terms, as is the next */
    const char **excepted;
};

static inline bool rule_is_by_rank(const struct rule *rule)
{
    return rule->across[0] || rule->across[1];
}

/* Appends all that stands before the comparison. */
void rule_spell_figures(struct text *out, const struct rule *rule);

/* What it measures. `metrics` holds a metric of each term, or NULL where none is known. */
enum dimension rule_dimension(const struct rule *rule, const telem_metric *const metrics[2]);

/* Whether the limit suits that. Gives the dimension, which the limit may have settled. */
bool rule_check_units(const struct rule *rule, const telem_metric *const metrics[2],
                      enum dimension *dimension, char cause[CAUSE_SIZE]);

#endif
