/* Plays the scene that the argument names. */
#include <string.h>

#include "scene.h"

int main(int argc, char **argv)
{
    const struct scene *scene = scenes;

    REQUIRE(argc == 2);
    while (scene->name && strcmp(scene->name, argv[1]) != 0)
        scene++;
    REQUIRE(scene->name);
    scene->play();
    return 0;
}
