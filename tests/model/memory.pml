/*
 * Release and acquire, for one writer and one reader.
 *
 * The writer's stores are numbered in program order, and all are kept. A load may return any store
 * to its place that has been made, unless a later one to that place is known to the reader: by an
 * earlier load of it (coherence), or because the reader has acquired a release that came after it.
 * Nothing else orders anything, so this allows what C11 allows, of which a processor shows a part.
 *
 * The including model defines PLACES and STORES. Every place starts as 0.
 */
#define RELAXED 0
#define RELEASE 1
#define ACQUIRE 1

byte stored_place[STORES + 1];
byte stored_value[STORES + 1];
bit stored_order[STORES + 1];
byte stores;
byte newest[PLACES]; /* what the writer itself finds there */

byte acquired;       /* the reader knows of all stores up to this one */
byte loaded[PLACES]; /* and of this one, for each place */
byte pick;

/* The writer may die before any store: it then stops for good. */
inline store(place, value, order)
{
    if
    :: d_step {
        stores++;
        stored_place[stores] = place;
        stored_value[stores] = value;
        stored_order[stores] = order;
        newest[stored_place[stores]] = stored_value[stores]
    }
    :: goto dead
    fi
}

/* Goes back from the newest store to `place`, and stops anywhere, at a known one at the latest. */
inline load(result, place, order)
{
    atomic {
        pick = stores;
        do
        :: pick > 0 && stored_place[pick] != (place) -> pick--
        :: pick == 0 || stored_place[pick] == (place) ->
            if
            :: pick > acquired && pick > loaded[place] -> pick--
            :: break
            fi
        od;
        loaded[place] = pick;
        acquired = (order && stored_order[pick] && pick > acquired -> pick : acquired);
        result = stored_value[pick];
        pick = 0
    }
}
