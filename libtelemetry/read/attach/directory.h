/* Which directory a call means, and removing a job from it. */
#ifndef READ_ATTACH_DIRECTORY_H
#define READ_ATTACH_DIRECTORY_H

#include <limits.h>

#include <telemetry/reader.h>

#include "shm/directory.h"

#define DIRECTORY_PATH_BYTES (PATH_MAX + SHM_FILE_NAME_BYTES)

/* `directory`, $TELEM_DIR or the default, as an absolute path to free(). NULL with no memory. */
char *directory_resolve(const char *directory);

/* As shm_directory_open(), with a message. */
int directory_open(const char *path, unsigned create_mode, telem_error *error);

void directory_job_path(const char *directory, uint64_t job, const char *suffix,
                        char path[DIRECTORY_PATH_BYTES]);

/* The name of a job that is held, from its hold. False if there is none. */
bool directory_read_held_name(int directory, uint64_t job, char name[TELEM_MAX_STRING + 1]);

/* Makes `inner` a part of `outer`. Returns 0 or -errno. */
int directory_link_job(int directory, uint64_t inner, uint64_t outer);

/* Stores the jobs that a held job lies inside, the nearest first, and a 0 if there is room. */
void directory_find_outer_jobs(int directory, uint64_t job, uint64_t *outer_jobs, size_t most);

/* Makes the jobs inside `job` parts of those around it. False if it lies inside none. */
bool directory_hand_on_inner_jobs(int directory, uint64_t job);

/* Removes the job's files, live segments too, and the released jobs inside it. */
void directory_remove_job(int directory, uint64_t job);

/* The same if the job is released, lies inside no other, and no reader awaits it any more. */
void directory_remove_if_released(int directory, uint64_t job);

#endif
