#include "job/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "job/witness.h"

/* Those that ask to stop come first. */
static const int forwarded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM};
enum { STOPPING_COUNT = 4, FORWARDED_COUNT = sizeof(forwarded) / sizeof(forwarded[0]) };

static struct sigaction earlier[FORWARDED_COUNT];
static struct sigaction earlier_sigchld;
static sigset_t earlier_mask;
static volatile sig_atomic_t receiver;
static volatile sig_atomic_t stop_request;
static volatile sig_atomic_t leads_session;

/* A signal that telem was told to ignore, as by nohup, is passed on but asks nothing of telem. */
static bool asks_to_stop(int number)
{
    for (size_t i = 0; i < STOPPING_COUNT; i++)
        if (forwarded[i] == number)
            return earlier[i].sa_handler != SIG_IGN;
    return false;
}

static bool program_has_it(int number, const siginfo_t *info)
{
    /*
     * The terminal signals the whole group, the program too; a hang-up only the session's leader.
     */
    if (info->si_code == SI_KERNEL)
        return !(number == SIGHUP && leads_session);
    if (info->si_pid == receiver)
        return true;
    /* Only the launcher: `pkill telem` reaches the witness too, and not the program. */
    return info->si_pid == getppid() && getpgid(receiver) == getpgrp() && witness_has_seen(number);
}

static void forward(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;

    (void)context;
    if (asks_to_stop(number))
        stop_request = number;
    if (receiver && !program_has_it(number, info))
        kill(receiver, number);
    errno = saved_errno;
}

void signals_begin(void)
{
    struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART};

    receiver = 0;
    stop_request = 0;
    leads_session = getsid(0) == getpid();
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < FORWARDED_COUNT; i++)
        sigaddset(&action.sa_mask, forwarded[i]);
    sigprocmask(SIG_BLOCK, &action.sa_mask, &earlier_mask);
    for (size_t i = 0; i < FORWARDED_COUNT; i++)
        sigaction(forwarded[i], &action, &earlier[i]);
    /* If it is ignored, the kernel discards the program's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &earlier_sigchld);
}

void signals_forward_to(pid_t program)
{
    receiver = program;
    sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
}

int signals_end(void)
{
    for (size_t i = 0; i < FORWARDED_COUNT; i++)
        sigaction(forwarded[i], &earlier[i], NULL);
    sigaction(SIGCHLD, &earlier_sigchld, NULL);
    signals_forward_to(0);
    return stop_request;
}

const char *signals_name(int number)
{
    /* Those that can end a process. sigabbrev_np() needs glibc 2.32. */
    static const char *const names[NSIG] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",       [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",     [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1",     [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM",     [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGVTALRM] = "VTALRM", [SIGPROF] = "PROF", [SIGPOLL] = "POLL",
        [SIGPWR] = "PWR",   [SIGSYS] = "SYS",
    };

    return names[number];
}
