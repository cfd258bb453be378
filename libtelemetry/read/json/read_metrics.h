/* The lists of metrics in snapshot JSON, in. */
#ifndef READ_JSON_READ_METRICS_H
#define READ_JSON_READ_METRICS_H

#include "fields.h"

/* Fills `list` with those of every kind, sorted. */
void json_read_metrics(struct fields *fields, struct json_value *root, struct list *list);

#endif
