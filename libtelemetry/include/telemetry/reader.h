/*
 * libtelemetry-reader: finds segments, takes snapshots, resets windows and iterates over records.
 *
 * A reader maps segments read-only and never waits for a producer. One thread at a time may use a
 * reader and its cursors; different readers are independent. A call that fails returns NULL or
 * -errno and fills `error`, which may be NULL.
 *
 * Structs that the library returns may grow at their end: reach them only through the pointers that
 * it gives. Those that come in arrays (labels, values, ranges, fields, buckets and rows) and
 * telem_error keep their size. Enumerations may gain values: pass over a metric, record or field
 * whose kind or type you do not know.
 */
#ifndef TELEM_READER_H
#define TELEM_READER_H

#include <telemetry/reader/cursor.h>
#include <telemetry/reader/metric.h>
#include <telemetry/reader/snapshot.h>
#include <telemetry/reader/target.h>

#endif
