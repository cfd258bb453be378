/* Makes users' names and labels legal for Prometheus, keeping different metrics different. */
#ifndef PROMETHEUS_NAMES_H
#define PROMETHEUS_NAMES_H

#include <telemetry/reader.h>

#include "base/text.h"

/* How many decimal places turn a value in `unit` into the base unit: 9 for "ns", else mostly 0. */
unsigned prometheus_unit_decimals(const char *unit);

/*
 * Adds the family name of a counter, gauge or timer. Families of different kinds never share a
 * name, nor one with the exporter's own. Returns true if the metric's name had to be changed, so
 * that another metric may have the same family.
 */
bool prometheus_add_family(struct text *out, const telem_metric *metric);

/*
 * Adds `,key="value"` for each label of the metric, and for what sets it apart in its family. The
 * metric's own keys make way for those of `by`, bits of BY_CHOICES.
 */
void prometheus_add_labels(struct text *out, const telem_metric *metric, bool renamed, unsigned by);

/* Adds the text of a HELP line or, `quoted`, a label's value. Returns true if it was altered. */
bool prometheus_add_escaped(struct text *out, const char *text, bool quoted);

#endif
