/* Judges one figure of one benchmark. */
#ifndef GATE_DIFFERENCE_H
#define GATE_DIFFERENCE_H

#include "gate/sequential.h"
#include "gate/series.h"

#define DEFAULT_THRESHOLD 0.05

struct comparison_options {
    struct selection selection; /* its extras are judged; tails and gauges are shown in any case */
    double threshold;           /* the least change that matters, as a share of the base's median */
    bool allow_new;
    bool allow_vanished;
    size_t pairs; /* unless 0, the samples are of so many pairs of runs in random order */
};

/* In the order of a report. */
enum finding {
    FINDING_REGRESSED,
    FINDING_VANISHED,
    FINDING_NEW,
    FINDING_RUN_FAILED, /* or the samples have another flaw */
    FINDING_TOO_FEW_SAMPLES,
    FINDING_OPEN,         /* more pairs would decide it */
    FINDING_NOW_AND_THEN, /* constant in BASE and sometimes worse in NEW, perhaps by chance */
    FINDING_INCOMPLETE,
    FINDING_HIDDEN,
    FINDING_SATURATED,
    FINDING_DIRECTIONS_DIFFER,
    FINDING_UNITS_DIFFER,
    FINDING_ITERATIONS_DIFFER,
    FINDING_UNTIMED,
    FINDING_NO_ROWS,
    FINDING_NULL_ROW,
    FINDING_WORSE,  /* but not judged */
    FINDING_SHOWN,  /* neither judged nor worse */
    FINDING_UNSURE, /* it did not fail, but twice the threshold is not ruled out */
    FINDING_IMPROVED,
    FINDING_BELOW_THRESHOLD,
    FINDING_UNCHANGED,
    FINDING_COUNT
};

enum method { METHOD_NONE, METHOD_EXACT, METHOD_RANKS, METHOD_PAIRS };

/* What does not apply is NaN. */
struct difference {
    struct judged judged;
    const struct series *series; /* NULL: it is about the benchmark as a whole */
    size_t place;                /* among the differences, before they are sorted */
    enum finding finding;
    enum method method;
    const char *note; /* or NULL */
    int worse;        /* +1 if more is worse, else -1 */
    bool of_means;    /* the next two tell of the means, and not of the medians */
    double change;    /* as a share of the base's; infinite from zero */
    struct interval interval;
    size_t worse_samples; /* of a tested count: those of NEW that are worse than all of BASE */
    struct estimate mean; /* of a tested figure: the change of its mean, for the worse */
    double far_p;         /* that so many of the far worse samples are in NEW by chance */
    double unseen;        /* how much worse its median or mean may be, as a share */
    double error;         /* the standard error of its logarithm */
    double p;             /* for a change for the worse, unless it clearly is one for the better */
    double adjusted_p;
    double p_better;
    double adjusted_p_better;
};

/* What the figures of one comparison share. Release `ranks` at the end. */
struct judge {
    const struct comparison_options *options;
    bool base_is_first_release;
    struct rank_test ranks;
};

struct difference difference_of(const struct series *series);

/* Settles what needs no statistics, and returns true if a test is left to do. */
bool difference_judge(const struct judge *judge, struct difference *difference);

/* Leaves the p-values to be adjusted over the family; then difference_conclude() must follow. */
void difference_test_ranks(struct judge *judge, struct difference *difference);
void difference_conclude(const struct judge *judge, struct difference *difference, size_t tests);

void difference_test_pairs(const struct judge *judge, struct difference *difference, size_t tests);

/* For a figure that is not judged, one of `watched`: whether it is worth showing. */
bool difference_watch(struct judge *judge, struct difference *difference, size_t watched);

bool series_has_vanished(const struct series *series);

#endif
