/* NVTX's domains and its three forms of text: narrow, wide and registered. */
#ifndef ADAPTERS_NVTX_MESSAGES_H
#define ADAPTERS_NVTX_MESSAGES_H

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* A call's text as UTF-8, never NULL. */
struct message {
    const char *text;
    char *converted; /* the caller's to free */
};

struct message message_from_narrow(const char *text);
struct message message_from_wide(const wchar_t *text);
struct message message_from_attributes(const nvtxEventAttributes_t *attributes);

/*
 * Every shared object creates its domains for itself, so equal texts give the same handle. Handles
 * of domains and of registered strings are both interned texts, valid for good.
 */
void *message_intern(const char *text);

/* The interned name, which can be compared as a pointer; NULL for the default domain. */
const char *message_domain_name(nvtxDomainHandle_t domain);

#endif
