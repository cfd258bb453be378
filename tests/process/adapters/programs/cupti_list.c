#include "cupti_scenes.h"

#define ENTRY(name) {#name, play_##name},

const struct scene scenes[] = {CUPTI_SCENES(ENTRY){NULL, NULL}};
