/*
 * Resetters of a process that exits and takes its baselines along, as in
 * libtelemetry/read/window/window.c and file_remove_at_exit(). reset.pml has the steps within one
 * reset; here those are one step, and what matters is which file a resetter finds.
 *
 * The reports never add up to more than was recorded. Once every resetter has come after the exit,
 * they add up to all of it, or one of them has said that the process is missing.
 */
#define ADDS 2
#define RESETTERS 2
#define RESETS (2 + SOAK)
#define FILES (RESETTERS * RESETS + 2)

byte counter;
bool has_name = true; /* the segment */
bool was_reset;       /* its flag */
bool has_ended;
byte at_path;         /* the baseline's file, or 0 */
byte file_count;
byte baseline[FILES];
byte reported;
bool said_missing;

active proctype producer()
{
    bool has_baselines;

    do
    :: counter < ADDS -> counter++
    :: break
    od;
    has_baselines = at_path != 0;
#ifdef WRONG_LATE_BASELINES_REMOVED
    has_name = false;
    was_reset = has_baselines;
    at_path = 0;
#else
#ifndef WRONG_FLAG_AFTER_THE_REMOVAL
    was_reset = has_baselines;
#endif
    has_name = false;
    if
    :: has_baselines -> at_path = 0
    :: else
    fi;
    was_reset = has_baselines;
#endif
    has_ended = true
}

inline create()
{
    d_step {
        if
        :: at_path == 0 -> file_count++; at_path = file_count
        :: else
        fi;
        file = at_path
    }
}

inline open_removed()
{
    if
    :: pin != 0 -> file = pin
#ifdef WRONG_PRIVATE_BASELINE
    :: else -> d_step { file_count++; file = file_count; pin = file }
#else
    :: pin == 0 && was_reset -> file = 0
    :: else -> create()
#endif
    fi
}

active [RESETTERS] proctype resetter()
{
    byte pin, file, resets;
    bool seen_unlinked, is_final;

    do
    :: resets < RESETS ->
        resets++;
        is_final = has_ended;
        seen_unlinked = !has_name;
        file = at_path;
        if
        :: file == 0 && !seen_unlinked -> create()
        :: else
        fi;
        if
        :: file != 0 && file == pin
#ifdef WRONG_NEW_FILE_TRUSTED
        /* As in version 1.1: it asked for the segment only if it had found no file. */
        :: file != 0 && file != pin -> pin = file
        :: else -> open_removed()
#else
        :: else ->
            if
            :: has_name -> pin = file
            :: else -> open_removed()
            fi
#endif
        fi;
        d_step {
            if
            :: file == 0 -> said_missing = true
            :: else -> reported = reported + counter - baseline[file]; baseline[file] = counter
            fi;
            assert(reported <= counter);
            assert(!is_final || said_missing || reported == counter)
        }
    :: break
    od
}
