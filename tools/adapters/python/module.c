/* What the adapter exports: its finder for the producer, and its calls for _telem_adapters. */
#include <stdatomic.h>

#include "libtelemetry/plumbing/site_finder.h"
#include "python/files.h"
#include "python/frames.h"
#include "python/names.h"

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_COPIES = 8 };

static const struct failure_recorder *_Atomic copies[MOST_COPIES];
/* That of the copy which records, once telem_python_is_recording() has found one. */
static const struct failure_recorder *_Atomic recorder;
static atomic_bool is_claimed;

static void attach(const struct failure_recorder *given)
{
    for (size_t i = 0; i < MOST_COPIES; i++) {
        const struct failure_recorder *none = NULL;

        if (atomic_compare_exchange_strong(&copies[i], &none, given))
            return;
    }
}

EXPORTED extern const struct site_finder telem_site_finder_v1;
const struct site_finder telem_site_finder_v1 = {frames_site, names_text, attach};

/* Python takes each result for an int. */
/* True for the first interpreter that asks, which is the main one, until it has stopped. */
EXPORTED int telem_python_claim(void);
EXPORTED void telem_python_start(int version);
EXPORTED void telem_python_stop(void);
EXPORTED void telem_python_add_root(const char *folder, int is_library);
/* 0 if the file is not the user's, and -1 if there is no number left. */
EXPORTED int telem_python_site(const char *file, int line);
EXPORTED int telem_python_is_recording(void);
/* These two only once it is recording. */
EXPORTED void telem_python_context(uint64_t *span, uint64_t *path);
EXPORTED void telem_python_fail(const char *exception, int site, uint64_t path);

int telem_python_claim(void)
{
    return !atomic_exchange(&is_claimed, true);
}

void telem_python_start(int version)
{
    frames_start((uint32_t)version);
}

void telem_python_stop(void)
{
    frames_stop();
    is_claimed = false;
}

void telem_python_add_root(const char *folder, int is_library)
{
    files_add_root(folder, is_library);
}

int telem_python_site(const char *file, int line)
{
    char short_name[PATH_MAX];

    if (!files_shorten(file, short_name))
        return 0;

    uint32_t site = names_number(short_name, line);

    return site ? (int)site : -1;
}

int telem_python_is_recording(void)
{
    for (size_t i = 0; !recorder && i < MOST_COPIES && copies[i]; i++) {
        if (copies[i]->has_recorded())
            recorder = copies[i];
    }
    return recorder != NULL;
}

void telem_python_context(uint64_t *span, uint64_t *path)
{
    telem_context context = recorder->context();

    *span = context.span;
    *path = context.path;
}

void telem_python_fail(const char *exception, int site, uint64_t path)
{
    recorder->record(exception, site > 0 ? (uint32_t)site : 0, path);
}
