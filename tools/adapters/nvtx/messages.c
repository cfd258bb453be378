#include "nvtx/messages.h"

#include <stdlib.h>
#include <wchar.h>

#include "common/adapter.h"
#include "common/name_table.h"
#include "common/process.h"
#include "libtelemetry/plumbing/utf8.h"

enum { REPLACEMENT_CHARACTER = 0xfffd };

static struct name_table interned;

struct message message_from_narrow(const char *text)
{
    return (struct message){text ? text : "", NULL};
}

/* The C library's conversions follow the program's locale, which is often plain ASCII. */
static char *append_utf8(char *out, uint32_t character)
{
    if (character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        character = REPLACEMENT_CHARACTER;
    return utf8_encode(out, character);
}

struct message message_from_wide(const wchar_t *text)
{
    char *converted = text ? adapter_allocate(wcslen(text) * UTF8_MOST_BYTES + 1) : NULL;
    char *out = converted;

    if (!converted)
        return message_from_narrow(NULL);
    for (; *text; text++)
        out = append_utf8(out, (uint32_t)*text);
    *out = '\0';
    return (struct message){converted, converted};
}

struct message message_from_attributes(const nvtxEventAttributes_t *attributes)
{
    switch (attributes ? attributes->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return message_from_narrow(attributes->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return message_from_wide(attributes->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return message_from_narrow((const char *)attributes->message.registered);
    default:
        return message_from_narrow(NULL);
    }
}

void *message_intern(const char *text)
{
    const struct name_entry *entry = name_table_find(&interned, NULL, text);

    if (!entry) {
        process_lock();
        entry = name_table_add(&interned, NULL, text, 0);
        process_unlock();
    }
    return entry ? (void *)entry->name : NULL;
}

const char *message_domain_name(nvtxDomainHandle_t domain)
{
    const char *name = (const char *)domain;

    return name && *name ? name : NULL;
}
