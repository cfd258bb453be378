/*
 * Plays the CUDA driver, and the calls of CUPTI that need one. The adapter is the real module, and
 * the real CUPTI still parses the buffers and names the callbacks.
 */
#ifndef TESTS_ADAPTERS_CUPTI_DRIVER_H
#define TESTS_ADAPTERS_CUPTI_DRIVER_H

#include <cupti.h>

#include "scene.h"

enum driver_mode { DRIVER_PLAYED, DRIVER_HELD_BY_ANOTHER_TOOL, DRIVER_REAL };

/* Loads $CUDA_INJECTION64_PATH and calls its entry point, as cuInit() does. */
void driver_init(enum driver_mode mode);

/* The clock that the adapter gave to CUPTI. */
uint64_t driver_now(void);

/* Adds a record if its kind is enabled. After an unfinished one, only a forced flush delivers. */
void driver_emit(const void *record, size_t size, bool finished);

void driver_drop(size_t count);

/* Reports a driver call's entry or exit, if the adapter asked for that call. */
void driver_enter(CUpti_CallbackId id, uint32_t correlation_id, const char *symbol);
void driver_leave(CUpti_CallbackId id, CUresult result);

#endif
