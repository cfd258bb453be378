/* CUPTI itself, found and loaded at run time. */
#ifndef ADAPTERS_CUPTI_LIBRARY_H
#define ADAPTERS_CUPTI_LIBRARY_H

#include <stdbool.h>

#include <cupti.h>

#define CUPTI_CALLS(X)                                                                             \
    X(ActivityDisable)                                                                             \
    X(ActivityEnable)                                                                              \
    X(ActivityFlushAll)                                                                            \
    X(ActivityGetAttribute)                                                                        \
    X(ActivityGetNextRecord)                                                                       \
    X(ActivityGetNumDroppedRecords)                                                                \
    X(ActivityRegisterCallbacks)                                                                   \
    X(ActivityRegisterTimestampCallback)                                                           \
    X(ActivitySetAttribute)                                                                        \
    X(EnableAllDomains)                                                                            \
    X(EnableCallback)                                                                              \
    X(EnableDomain)                                                                                \
    X(Finalize)                                                                                    \
    X(GetCallbackName)                                                                             \
    X(GetCallbackState)                                                                            \
    X(GetDeviceId)                                                                                 \
    X(GetResultString)                                                                             \
    X(GetTimestamp)                                                                                \
    X(GetVersion)                                                                                  \
    X(Subscribe)                                                                                   \
    X(Unsubscribe)

/* cupti.Subscribe is cuptiSubscribe, and so on. */
extern struct cupti {
#define DECLARE(name) __typeof__(cupti##name) *(name);
    CUPTI_CALLS(DECLARE)
#undef DECLARE
    /* NULL before CUDA 13. */
    CUptiResult (*Subscribe_v2)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *, void *);
    const char *path;
} cupti;

/* Has refused, and said why, if it fails. */
bool library_load(void);

#endif
