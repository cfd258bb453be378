/* The input is a segment, up to its high-water mark, or a saved copy. */
#include <string.h>
#include <unistd.h>

#include "exercise.h"
#include "shm/segment.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct scratch file = scratch_open();
    struct shm_header header = {0};
    telem_error error = {0};

    overwrite(file.fd, data, size);
    memcpy(&header, data, size < sizeof(header) ? size : sizeof(header));
    if (!header.saved && header.size <= SHM_MAX_BYTES)
        REQUIRE(ftruncate(file.fd, (off_t)header.size) == 0);

    telem_reader *reader = telem_reader_attach(NULL, file.path, 0, &error);

    if (reader && header.saved)
        exercise_copy(reader);
    else if (reader)
        exercise_reader(reader);
    else
        require_reason(&error);
    telem_reader_close(reader);
    scratch_remove(&file);
    return 0;
}
