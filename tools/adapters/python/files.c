#include "python/files.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Entries that leave sys.path stay here, as the modules that came from them do. */
struct root {
    struct root *older;
    bool is_library;
    size_t length;
    char folder[]; /* with no slash at its end */
};

static struct root *_Atomic newest;

static const char *const frameworks[] = {
    "cffi",       "cuda",    "cupy",   "cupy_backends", "cupyx",      "dpctl",    "dpnp",
    "functorch",  "jax",     "jaxlib", "keras",         "mlx",        "mxnet",    "numba",
    "numba_cuda", "numpy",   "nvtx",   "onnxruntime",   "paddle",     "pycuda",   "pyopencl",
    "pytools",    "slangpy", "taichi", "telem",         "tensorflow", "tensorrt", "tinygrad",
    "torch",      "triton",  "vulkan", "warp",          "wgpu"};

/* Code that has no file is some library's making, unless its name starts with one of these. */
static const char *const typed_in[] = {"<string>", "<stdin", "<python-input-", "<ipython-input-"};

void files_add_root(const char *folder, bool is_library)
{
    size_t length = strlen(folder);
    struct root *root = malloc(sizeof(*root) + length + 1);

    if (!root)
        return;
    while (length && folder[length - 1] == '/')
        length--;
    root->is_library = is_library;
    root->length = length;
    memcpy(root->folder, folder, length);
    root->folder[length] = '\0';
    root->older = newest;
    while (!atomic_compare_exchange_weak(&newest, &root->older, root))
        continue;
}

/* The longest that holds the file, since site-packages lies in the standard library's folder. */
static const struct root *root_of(const char *file)
{
    const struct root *found = NULL;

    for (const struct root *root = newest; root; root = root->older) {
        if (strncmp(file, root->folder, root->length) == 0 && file[root->length] == '/' &&
            (!found || root->length >= found->length))
            found = root;
    }
    return found;
}

static bool starts_in_framework(const char *path)
{
    for (size_t i = 0; i < sizeof(frameworks) / sizeof(*frameworks); i++) {
        size_t length = strlen(frameworks[i]);

        if (strncmp(path, frameworks[i], length) == 0 && path[length] == '/')
            return true;
    }
    return false;
}

/* For a file outside sys.path, as of a package that was installed to be edited. */
static bool passes_framework(const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        if (starts_in_framework(slash + 1))
            return true;
    }
    return false;
}

static bool was_typed_in(const char *name)
{
    for (size_t i = 0; i < sizeof(typed_in) / sizeof(*typed_in); i++) {
        if (strncmp(name, typed_in[i], strlen(typed_in[i])) == 0)
            return true;
    }
    return false;
}

bool files_shorten(const char *file, char short_name[PATH_MAX])
{
    const struct root *root = root_of(file);
    char resolved[PATH_MAX];

    if ((*file == '<' && !was_typed_in(file)) || strstr(file, "/torchinductor_"))
        return false;
    /* A script keeps the name that it was started by, while its entry of sys.path is resolved. */
    if ((!root || strstr(file + root->length, "./")) && realpath(file, resolved)) {
        file = resolved;
        root = root_of(file);
    }
    snprintf(short_name, PATH_MAX, "%s", root ? file + root->length + 1 : file);
    if (!root)
        return !passes_framework(file);
    return !root->is_library && !starts_in_framework(short_name);
}
