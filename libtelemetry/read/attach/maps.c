#include "maps.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../base/error.h"
#include "shm/directory.h"

/* Whether the line starts the producer's mapping; readers' are not writable. Then sets `path`. */
static bool parse_mapping(char *line, uint32_t pid, char path[PATH_MAX])
{
    char *start = strchr(line, '/');
    char *name = strrchr(line, '/');
    char final_name[SHM_FILE_NAME_BYTES];
    struct shm_file file;

    if (!start || !name || !strstr(line, " rw-s 00000000 "))
        return false;
    *name++ = '\0';
    name[strcspn(name, " \n")] = '\0';
    /* The mapping can still bear the name under which the segment was made. */
    if (!shm_file_parse(name, SHM_SEGMENT_SUFFIX, &file) &&
        !shm_file_parse(name, SHM_NEW_SUFFIX, &file))
        return false;
    shm_file_name(&file, SHM_SEGMENT_SUFFIX, final_name);
    for (char *at = start; (at = strstr(at, "\\012"));) {
        *at++ = '\n';
        memmove(at, at + 3, strlen(at + 3) + 1);
    }
    return file.pid == pid && snprintf(path, PATH_MAX, "%s/%s", start, final_name) < PATH_MAX;
}

int maps_find_segments(const char *maps_path, uint32_t pid, struct list *paths, struct arena *arena,
                       telem_error *error)
{
    FILE *maps = fopen(maps_path, "re");
    char path[PATH_MAX];
    char *line = NULL;
    size_t capacity = 0;
    int status = 0;

    if (!maps)
        return fail_system(error, "open", maps_path);
    while (!status && getline(&line, &capacity, maps) > 0) {
        const char *last = paths->count ? ((char **)paths->items)[paths->count - 1] : "";

        /* A mapping that grows while the list is read comes again, and would count twice. */
        if (parse_mapping(line, pid, path) && strcmp(path, last) != 0) {
            char *copy = arena_text(arena, path, strlen(path));

            if (!copy || !list_append(paths, (const void *)&copy, sizeof(void *)))
                status = fail_memory(error);
        }
    }
    free(line);
    fclose(maps);
    return status;
}

bool maps_hold_all(uint32_t pid, struct segment *const *segments, size_t count)
{
    char maps_path[sizeof("/proc/4294967295/maps")];
    struct list paths = {0};
    struct arena arena = {0};
    bool found = true;

    snprintf(maps_path, sizeof(maps_path), "/proc/%u/maps", pid);
    maps_find_segments(maps_path, pid, &paths, &arena, NULL);
    for (size_t i = 0; found && i < count; i++) {
        found = !segments[i]->wanted;
        for (size_t k = 0; !found && k < paths.count; k++)
            found = strstr(((char **)paths.items)[k], segments[i]->process.id) != NULL;
    }
    free(paths.items);
    arena_release(&arena);
    return found;
}
