#include "image.h"

#include <errno.h>
#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct saved_string {
    const char *text;
    shm_ref ref;
};

static int by_address(const void *left, const void *right)
{
    return COMPARE((uintptr_t)((const struct saved_string *)left)->text,
                   (uintptr_t)((const struct saved_string *)right)->text);
}

static void *add_zeros(struct saved_image *image, size_t count, shm_ref *ref)
{
    *ref = (shm_ref)image->words.count;
    if (count > UINT32_MAX - image->words.count)
        return NULL;

    void *words = list_extend(&image->words, count, SHM_WORD);
    return words ? memset(words, 0, count * SHM_WORD) : NULL;
}

bool image_add(struct saved_image *image, const void *object, size_t bytes, shm_ref *ref)
{
    void *room = add_zeros(image, shm_words(bytes), ref);

    if (room && bytes)
        memcpy(room, object, bytes);
    return room != NULL;
}

bool image_add_string(struct saved_image *image, const char *text, shm_ref *ref)
{
    *ref = 0;
    if (!text)
        return true;

    struct saved_string **known =
        (struct saved_string **)tfind(&(struct saved_string){text, 0}, &image->strings, by_address);
    if (known) {
        *ref = (*known)->ref;
        return true;
    }

    size_t length = strlen(text);
    struct shm_string *string = add_zeros(image, shm_words(sizeof(*string) + length + 1), ref);
    if (!string)
        return false;
    string->length = (uint32_t)length;
    memcpy(string->bytes, text, length + 1);

    struct saved_string *saved =
        arena_copy(&image->arena, &(struct saved_string){text, *ref}, 1, sizeof(*saved));
    return saved && tsearch(saved, &image->strings, by_address);
}

bool image_add_metric(struct saved_image *image, const struct shm_metric *given,
                      const telem_metric *metric, const char *const *keys, size_t key_count,
                      shm_ref *ref)
{
    struct shm_metric start = *given;
    shm_ref strings[3 * SHM_MAX_KEYS];
    size_t count = 0;
    bool added = image_add_string(image, metric->name, &start.name) &&
                 image_add_string(image, metric->unit, &start.unit) &&
                 image_add_string(image, metric->help, &start.help) &&
                 image_add_string(image, metric->precision, &start.precision);

    for (size_t i = 0; added && i < key_count; i++)
        added = image_add_string(image, keys[i], &strings[count++]);
    for (size_t i = 0; added && i < metric->label_count; i++) {
        added = image_add_string(image, metric->labels[i].key, &strings[count]) &&
                image_add_string(image, metric->labels[i].value, &strings[count + 1]);
        count += 2;
    }
    start.kind = (uint8_t)metric->kind;
    start.combine = (uint8_t)metric->combine;
    start.string_count = (uint16_t)count;
    if (metric->kind >= TELEM_KIND_KERNEL) {
        start.string_count = (uint16_t)key_count;
        start.kernel_label_count = (uint16_t)metric->label_count;
    }

    shm_ref behind;
    return added && image_add(image, &start, sizeof(start), ref) &&
           image_add(image, strings, count * sizeof(strings[0]), &behind);
}

bool image_add_row(struct saved_image *image, const struct shm_breakdown_row *given,
                   const telem_row *row, shm_ref *ref)
{
    struct shm_breakdown_row start = *given;
    uint64_t shape[SHM_MAX_KEYS];
    shm_ref behind;

    start.is_null = row->is_null;
    start.shape_count = (uint8_t)row->shape_count;
    for (size_t i = 0; i < row->shape_count; i++)
        shape[i] = row->shape[i].value;
    return image_add_string(image, row->site, &start.site) &&
           image_add(image, &start, sizeof(start), ref) &&
           image_add(image, shape, row->shape_count * SHM_WORD, &behind);
}

void image_promise(struct saved_image *image, shm_ref ref, size_t words)
{
    if (ref + words > image->promised)
        image->promised = ref + words;
}

bool image_finish(struct saved_image *image, struct shm_header *header)
{
    shm_ref padding;

    if (image->promised > image->words.count &&
        !add_zeros(image, image->promised - image->words.count, &padding))
        return false;
    header->size = header->used = image->words.count * SHM_WORD;
    memcpy(image->words.items, header, sizeof(*header));
    return true;
}

int image_write(const struct saved_image *image, int fd)
{
    const char *bytes = image->words.items;
    size_t count = image->words.count * SHM_WORD;

    for (size_t done = 0; done < count;) {
        ssize_t written = write(fd, bytes + done, count - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

static void leave_to_arena(void *string)
{
    (void)string;
}

void image_free(struct saved_image *image)
{
    tdestroy(image->strings, leave_to_arena);
    arena_release(&image->arena);
    free(image->words.items);
}
