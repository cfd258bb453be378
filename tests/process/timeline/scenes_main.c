#include <stdlib.h>
#include <string.h>

#include "scenes.h"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"guards", scene_guards},
        {"sessions", scene_sessions},
        {"marks-only", scene_marks_only},
        {"misuse", scene_misuse},
        {"phases", scene_phases},
        {"hang", scene_hang},
        {"flood", scene_flood},
        {"turns", scene_turns},
        {"chain", scene_chain},
        {"orphan", scene_orphan},
        {"rounds", scene_rounds},
        {"old-and-new", scene_old_and_new},
        {"requests", scene_requests},
        {"gather", scene_gather},
        {"details", scene_details},
        {"training", scene_training},
        {"churn", scene_churn},
        {"accelerator", scene_accelerator},
        {"submissions", scene_submissions},
        {"overlaps", scene_overlaps},
        {"adjacent", scene_adjacent},
        {"hostile", scene_hostile},
    };

    EXPECT(argc > 1);
    scene_number = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    for (size_t i = 0; i < COUNT(scenes); i++) {
        if (strcmp(scenes[i].name, argv[1]) == 0) {
            EXPECT(telem_init(argv[1], NULL) == 0);
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
