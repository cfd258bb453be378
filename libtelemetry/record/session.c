#include "session.h"

#include "intern.h"
#include "space.h"
#include "thread.h"

/* A fork goes on counting, so that no span from before it belongs to a session of the child. */
static uint32_t sessions_begun;

bool session_add(struct process *process, const char *label, uint64_t start_ns)
{
    shm_ref label_ref = label ? intern_locked(process, label) : 0;
    struct shm_session *session =
        label_ref || !label ? space_alloc(process, sizeof *session, SHM_WORD) : NULL;

    if (!session)
        return false;
    *session = (struct shm_session){.next = process->header->sessions,
                                    .number = ++sessions_begun,
                                    .label = label_ref,
                                    .start_ns = start_ns};
    /* Release: a reader must not see the session half made. */
    store_release(&process->header->sessions, space_ref(process, session));
    store_relaxed(&process->session, session->number);
    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        /* Release: a reader of a record that names the session must find it listed. */
        store_release(&thread->origin, shm_origin(shm_origin_tid(thread->origin), session->number));
    }
    return true;
}
