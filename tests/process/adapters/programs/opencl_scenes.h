#ifndef TESTS_ADAPTERS_OPENCL_SCENES_H
#define TESTS_ADAPTERS_OPENCL_SCENES_H

#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "scene.h"

#define OK(call) REQUIRE((call) == CL_SUCCESS)
/* An empty wait list and no event. */
#define NO_EVENTS 0, NULL, NULL

enum { CELLS = 64 };

extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

void open_device(void);
cl_program program_from(const char *source);
cl_mem make_buffer(size_t size);

/*
 * "increment", "twice" or "spin", over CELLS integers that all kernels share and that start at 0.
 */
cl_kernel make_kernel(const char *name);
cl_int launch(cl_command_queue target, cl_kernel kernel, cl_event *event);
cl_int first_cell(void);

void play_behaviour(void);
void play_failures(void);
void play_builds(void);
void play_launches(void);
void play_short_lived_kernels(void);
void play_parent(void);
void play_threads(void);
void play_timeline(void);
void play_hang(void);
void play_pending(void);
void play_exit_handler(void);
void play_two_queues(void);
void play_crash(void);
void play_fills(void);
void play_buffers(void);
void play_images(void);
void play_maps(void);
void play_svm(void);
void play_memory(void);
void play_awaited_forwards(void);
void play_awaited_backwards(void);
void play_awaited_in_a_chain(void);
void play_awaited_by_reading(void);
void play_covered(void);
void play_host_pointer(void);
void play_fine_svm(void);
void play_system_svm(void);
void play_device_usm(void);
void play_shared_usm(void);
void play_host_usm(void);
void play_system_usm(void);
void play_unknown_command(void);

#endif
