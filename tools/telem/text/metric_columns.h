/* The columns that several commands share. */
#ifndef TEXT_METRIC_COLUMNS_H
#define TEXT_METRIC_COLUMNS_H

#include "text/columns.h"

/* A row is a struct figures, and its view is VIEW_OF() its metric's kind. */
extern const struct columns metric_columns;
#define VIEW_OF(kind) (1U << (kind))

/* Its cells VALUE and RATE, for any row that starts with a struct figures. */
void cell_value(struct cell *cell, const void *row);
void cell_rate(struct cell *cell, const void *row);

/* For a telem_launch_record. */
void cell_shape(struct cell *cell, const void *value);
void cell_tuning(struct cell *cell, const void *value);

/* For a telem_state. */
void cell_state(struct cell *cell, const void *state);

/* A row is a telem_process. */
extern const struct columns process_columns;
enum {
    PROCESS_JOB = 1,    /* its job as well */
    PROCESS_SEGMENT = 2 /* its path, start and size */
};

/* The column of a row's member `process`, which shows with VIEW_PROCESS. */
#define PROCESS_COLUMN(type)                                                                       \
    "PROCESS", COLUMN_NAME, "process", offsetof(type, process), NULL, 0, VIEW_PROCESS,             \
        cell_process, process_id_json
enum { VIEW_PROCESS = 1 };
void cell_process(struct cell *cell, const void *value);
void process_id_json(struct text *out, const void *value);

/* A row is a struct device_load. */
extern const struct columns device_columns;

#endif
