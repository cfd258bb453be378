#include "common/process.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local uint32_t thread_id;

void process_lock(void)
{
    pthread_mutex_lock(&lock);
}

void process_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void enter_child(void)
{
    thread_id = 0;
    process_unlock();
}

void process_watch_forks(void)
{
    pthread_atfork(process_lock, process_unlock, enter_child);
}

uint32_t process_thread_id(void)
{
    if (!thread_id)
        thread_id = (uint32_t)syscall(SYS_gettid);
    return thread_id;
}
