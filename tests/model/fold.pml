/*
 * Folding, as in libtelemetry/read/fold/fold.c, beside a resetter and a plain reader. Each member
 * has ended with the value 1. Two folds follow each other, and either may be killed at any step.
 *
 * A reader finds every member once, singly or in the past. The resetter's two windows add up to the
 * members, whenever they come.
 */
#define MEMBERS 2
#define FOLDS 2

bool has_file[MEMBERS] = true;
byte baseline[MEMBERS];
byte past_version; /* its inode */
byte past_total;
byte past_baseline;
byte past_absorbed; /* the member that the last fold took, plus 1 */
bool fold_claims;
bool reset_claims;

#define or_die(step) if :: step :: goto dead fi
#define is_single(member) (has_file[member] && absorbed != member + 1)

inline finish_last_fold()
{
    if
    :: past_absorbed != 0 -> or_die(has_file[past_absorbed - 1] = false)
    :: else
    fi
}

active proctype folder()
{
    byte folds, member, total, base;

    do
    :: folds < FOLDS ->
        folds++;
        fold_claims = true;
#ifndef WRONG_FOLD_BESIDE_A_RESET
        !reset_claims;
#endif
#ifndef WRONG_KILLED_FOLD_NOT_FINISHED
        finish_last_fold();
#endif
        member = past_total;
        total = past_total + 1;
#ifdef WRONG_BASELINES_NOT_FOLDED
        base = past_baseline;
#else
        base = past_baseline + baseline[member];
#endif
#ifdef WRONG_REMOVED_BEFORE_THE_RENAME
        or_die(has_file[member] = false);
#endif
        or_die(d_step {
            past_version++; past_total = total; past_baseline = base; past_absorbed = member + 1
        });
        finish_last_fold();
dead:
        fold_claims = false
    :: break
    od
}

inline list()
{
    do
    :: d_step { version = past_version; total = past_total; absorbed = past_absorbed };
#ifdef WRONG_ABSORBED_STILL_LISTED
        absorbed = 0;
#endif
        for (i : 0 .. MEMBERS - 1) {
            listed[i] = is_single(i)
        }
        if
#ifndef WRONG_PAST_NOT_CHECKED_AGAIN
        :: version != past_version
#endif
        :: else -> break
        fi
    od
}

active proctype reader()
{
    byte version, total, absorbed, i;
    bool listed[MEMBERS];

    list();
    assert(total + listed[0] + listed[1] == MEMBERS)
}

active proctype resetter()
{
    byte version, total, absorbed, i, resets, reported;
    bool listed[MEMBERS];

    for (resets : 1 .. 2) {
#ifdef WRONG_LISTED_BEFORE_THE_CLAIM
        list();
#endif
        do
        :: reset_claims = true;
            if
            :: fold_claims -> reset_claims = false; !fold_claims
            :: else -> break
            fi
        od;
#ifndef WRONG_LISTED_BEFORE_THE_CLAIM
        list();
#endif
        if
        :: version == past_version -> reported = reported + total - past_baseline;
            past_baseline = total
        :: else
        fi;
        for (i : 0 .. MEMBERS - 1) {
            if
            :: listed[i] -> reported = reported + 1 - baseline[i]; baseline[i] = 1
            :: else
            fi
        }
        reset_claims = false
    }
    assert(reported == MEMBERS)
}
