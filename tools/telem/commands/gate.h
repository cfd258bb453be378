/* What `bench`, `compare` and `check` share. A call that returns false has said why. */
#ifndef COMMANDS_GATE_H
#define COMMANDS_GATE_H

#include "cli/arguments.h"
#include "gate/print.h"
#include "job/job.h"

#define JUDGE_CHOICES "tails|gauges|ops|rows"

/* clang-format off */
#define REPORT_OPTIONS                                                                             \
    {"format", 0, VERDICT_FORMATS, "how to write the report; default: text"},                      \
    {"all", 0, NULL, "list every row of a large suite, and not only those that matter"}

#define COMPARISON_OPTIONS                                                                         \
    REPORT_OPTIONS,                                                                                \
    {"threshold", 0, "PERCENT", "the least change of a tested figure that matters; default: 5"},   \
    {"counts-only", 0, NULL, "leave out times and peak memory"},                                   \
    {"totals", 0, NULL, "judge all kernels together, in all and by span, and none singly"},        \
    {"judge", 0, JUDGE_CHOICES, "also fail on p99, gauges, ops, or rows by span and shape"},       \
    {"filter", 0, "GLOB", "only figures whose name, spelling or benchmark matches; repeatable"},   \
    {"ignore", 0, "GLOB", "leave out figures that match; may be repeated"},                        \
    {"allow-new", 0, NULL, "pass metrics that only the new samples have"},                         \
    {"allow-vanished", 0, NULL, "pass metrics and benchmarks that only the base samples have"}
/* clang-format on */

struct comparison_request {
    struct comparison_options options;
    int format; /* enum verdict_format */
    bool all;
};

bool read_comparison_options(const struct arguments *arguments, struct comparison_request *request);

/* Adds the samples in the file `path`, or in `fd` unless that is -1. */
bool load_samples(struct suite *suite, const char *path, int fd);

/* Says why a sample is incomplete, and returns whether one is. */
bool remark_if_incomplete(const struct suite *suite);

/* Refuses a suite in which two benchmarks have one name. */
bool check_names_differ(const struct suite *suite);

/* Takes the result's snapshot over. */
struct sample sample_of_job(const struct job_result *result);

/* Whether the program ran well to its end. If not, appends the program and how it ended. */
bool job_succeeded(const struct job_result *result, const char *program, struct text *complaint);

/* Writes a report to `fd`, frees it, and returns the exit status of `outcome`. */
int emit_report(int fd, struct text *report, enum outcome outcome);

/* Compares, reports on `fd` and returns the exit status. */
int compare_and_report(struct suite *base, struct suite *next,
                       const struct comparison_request *request, int fd);

#endif
