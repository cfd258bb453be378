#include "cupti/guest.h"

#include <pthread.h>
#include <stdio.h>

#include "common/adapter.h"
#include "cupti/buffers.h"
#include "cupti/library.h"
#include "cupti/redirect.h"
#include "cupti/subscription.h"
#include "cupti/timebase.h"
#include "cupti/tracing.h"

enum { KIND_LIMIT = 256 };

/* Recursive, since what CUPTI does under it may call the guest, and the guest CUPTI. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool aside;
static bool called_lately;

static struct {
    unsigned subscriptions;
    bool starting; /* it has registered for buffers, and not yet switched a kind off */
    bool traced;   /* it has switched a kind off, so it is a tracer between its sessions */
    bool kinds[KIND_LIMIT];
} held;

/* Needs the lock. */
static void step_aside(void)
{
    static bool explained;

    called_lately = true;
    if (aside)
        return;
    aside = true;
    telem_gauge_set(adapter_incomplete("stepped_aside"), 1);
    adapter_count_errors("stepped_aside", 1);
    tracing_stop();
    buffers_yield(true);
    if (!explained)
        fputs("telem: the program uses CUPTI itself, so the cuda adapter steps aside; its figures "
              "are incomplete until the program has finished with CUPTI\n",
              stderr);
    explained = true;
}

static CUptiResult unlock(CUptiResult result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

static CUptiResult subscribed(CUptiResult result)
{
    if (result == CUPTI_SUCCESS)
        held.subscriptions++;
    return unlock(result);
}

static CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                             void *context)
{
    pthread_mutex_lock(&lock);
    step_aside();
    return subscribed(subscription_add_guest(handle, callback, context));
}

static CUptiResult subscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                                void *context, void *parameters)
{
    pthread_mutex_lock(&lock);
    step_aside();
    return subscribed(cupti.Subscribe_v2(handle, callback, context, parameters));
}

/* For a period at least. Without the lock, for calls that may wait for the guest's callbacks. */
static void step_aside_for_a_while(void)
{
    pthread_mutex_lock(&lock);
    step_aside();
    pthread_mutex_unlock(&lock);
}

static CUptiResult enable_callback(uint32_t on, CUpti_SubscriberHandle handle,
                                   CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    step_aside_for_a_while();
    return cupti.EnableCallback(on, handle, domain, id);
}

static CUptiResult enable_domain(uint32_t on, CUpti_SubscriberHandle handle,
                                 CUpti_CallbackDomain domain)
{
    step_aside_for_a_while();
    return cupti.EnableDomain(on, handle, domain);
}

static CUptiResult enable_all_domains(uint32_t on, CUpti_SubscriberHandle handle)
{
    step_aside_for_a_while();
    return cupti.EnableAllDomains(on, handle);
}

/* Some attributes can be set only while nothing is traced. */
static CUptiResult set_attribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    step_aside_for_a_while();
    return cupti.ActivitySetAttribute(attribute, size, value);
}

/* The lock is not held over this call or the next either. */
static CUptiResult unsubscribe(CUpti_SubscriberHandle handle)
{
    CUptiResult result;

    pthread_mutex_lock(&lock);
    step_aside();
    subscription_forget_guest();
    pthread_mutex_unlock(&lock);
    result = cupti.Unsubscribe(handle);
    pthread_mutex_lock(&lock);
    called_lately = true;
    if (result == CUPTI_SUCCESS && held.subscriptions > 0)
        held.subscriptions--;
    return unlock(result);
}

static CUptiResult finalize(void)
{
    CUptiResult result;

    pthread_mutex_lock(&lock);
    step_aside();
    held.starting = true;
    subscription_forget_guest();
    pthread_mutex_unlock(&lock);
    result = cupti.Finalize();
    pthread_mutex_lock(&lock);
    if (result == CUPTI_SUCCESS) {
        held = (__typeof__(held)){0};
        buffers_forget_guest();
    }
    return unlock(result);
}

static CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc request,
                                    CUpti_BuffersCallbackCompleteFunc complete)
{
    if (!request || !complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&lock);
    step_aside();
    held.starting = true;
    return unlock(buffers_register_guest(request, complete));
}

static CUptiResult register_clock(CUpti_TimestampCallbackFunc clock)
{
    CUptiResult result;

    pthread_mutex_lock(&lock);
    step_aside();
    result = cupti.ActivityRegisterTimestampCallback(clock);
    if (result == CUPTI_SUCCESS)
        timebase_replaced();
    return unlock(result);
}

static CUptiResult switched(CUpti_ActivityKind kind, bool on, CUptiResult result)
{
    if (result != CUPTI_SUCCESS)
        return unlock(result);
    held.kinds[(unsigned)kind % KIND_LIMIT] = on;
    if (!on) {
        held.starting = false;
        held.traced = true;
    }
    return unlock(result);
}

static CUptiResult enable(CUpti_ActivityKind kind)
{
    pthread_mutex_lock(&lock);
    step_aside();
    return switched(kind, true, cupti.ActivityEnable(kind));
}

static CUptiResult disable(CUpti_ActivityKind kind)
{
    pthread_mutex_lock(&lock);
    step_aside();
    return switched(kind, false, cupti.ActivityDisable(kind));
}

void guest_watch(void)
{
#define REDIRECTION(name, to)                                                                      \
    {                                                                                              \
        "cupti" #name, (void *)cupti.name, (void *)(to)                                            \
    }
    const struct redirection calls[] = {
        REDIRECTION(Subscribe, subscribe),
        REDIRECTION(Subscribe_v2, subscribe_v2),
        REDIRECTION(Unsubscribe, unsubscribe),
        REDIRECTION(EnableCallback, enable_callback),
        REDIRECTION(EnableDomain, enable_domain),
        REDIRECTION(EnableAllDomains, enable_all_domains),
        REDIRECTION(Finalize, finalize),
        REDIRECTION(ActivitySetAttribute, set_attribute),
        REDIRECTION(ActivityRegisterCallbacks, register_buffers),
        REDIRECTION(ActivityRegisterTimestampCallback, register_clock),
        REDIRECTION(ActivityEnable, enable),
        REDIRECTION(ActivityDisable, disable),
    };

    redirect(calls, sizeof(calls) / sizeof(*calls));
}

static bool holds_anything(void)
{
    for (size_t kind = 0; kind < KIND_LIMIT; kind++)
        if (held.kinds[kind])
            return true;
    /* Another kind of subscriber may be reading hardware counters, which tracing would disturb. */
    if (held.subscriptions && !(held.traced && subscription_can_be_shared()))
        return true;
    return held.starting || buffers_guest_has_any();
}

void guest_return_if_gone(void)
{
    pthread_mutex_lock(&lock);
    if (aside && !called_lately && !holds_anything()) {
        buffers_yield(false);
        aside = tracing_start() != CUPTI_SUCCESS;
        if (aside) {
            buffers_yield(true);
        } else {
            /* For the window that ends after this, and began before. */
            adapter_count_errors("stepped_aside", 1);
            telem_gauge_set(adapter_incomplete("stepped_aside"), 0);
        }
    }
    called_lately = false;
    pthread_mutex_unlock(&lock);
}
