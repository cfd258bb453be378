#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "nvtx_library.h"
#include "scene.h"

#define ATTRIBUTES(type, member, value)                                                            \
    (&(nvtxEventAttributes_t){.version = NVTX_VERSION,                                             \
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,                               \
                              .messageType = (type),                                               \
                              .message.member = (value)})
#define NARROW(text) ATTRIBUTES(NVTX_MESSAGE_TYPE_ASCII, ascii, text)
#define WIDE(text) ATTRIBUTES(NVTX_MESSAGE_TYPE_UNICODE, unicode, text)
#define REGISTERED(handle) ATTRIBUTES(NVTX_MESSAGE_TYPE_REGISTERED, registered, handle)

static void play_forms(void)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");
    nvtxDomainHandle_t net = nvtxDomainCreateW(L"net");

    REQUIRE(nvtxRangePushA("push A") == 0);
    REQUIRE(nvtxRangePushW(L"push W \u00e9\u20ac\U0001f600") == 1);
    REQUIRE(nvtxRangePushEx(WIDE(L"push Ex")) == 2);
    REQUIRE(nvtxDomainRangePushEx(NULL, NARROW("push default")) == 3);
    REQUIRE(nvtxDomainRangePushEx(io, REGISTERED(nvtxDomainRegisterStringA(io, "read"))) == 0);
    REQUIRE(nvtxDomainRangePop(io) == 0);
    REQUIRE(nvtxRangePop() == 3);
    REQUIRE(nvtxDomainRangePop(NULL) == 2);
    REQUIRE(nvtxRangePop() == 1);
    REQUIRE(nvtxRangePop() == 0);

    nvtxRangeEnd(nvtxRangeStartA("start A"));
    nvtxRangeEnd(nvtxRangeStartW(L"start W"));
    nvtxRangeEnd(nvtxRangeStartEx(NARROW("start Ex")));
    nvtxDomainRangeEnd(
        net, nvtxDomainRangeStartEx(net, REGISTERED(nvtxDomainRegisterStringW(net, L"read"))));

    nvtxMarkA("mark A");
    nvtxMarkW(L"mark W");
    nvtxMarkEx(NARROW("mark Ex"));
    nvtxDomainMarkEx(io, NARROW("mark"));
    nvtxDomainDestroy(io);
}

static void play_domains(void)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");

    nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), "loader");
    nvtxDomainRangePushEx(io, NARROW("read"));
    nvtxRangePushA("step");
    scene_pause();
    REQUIRE(library_pop("io") == 0);
    nvtxNameOsThreadW((uint32_t)pthread_self(), L"d\u00e9codeur");
    scene_pause();
    REQUIRE(nvtxRangePop() == 0);
}

static void *end_range(void *id)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    REQUIRE(nvtxRangePop() < 0);
    nvtxRangePushA("left open");
    return NULL;
}

static void play_mismatches(void)
{
    nvtxRangeId_t id = nvtxRangeStartA("handed over");

    nvtxRangePushA("outer");
    scene_on_other_thread(end_range, &id);
    REQUIRE(nvtxDomainRangePop(nvtxDomainCreateA("io")) < 0);
    nvtxRangeEnd(id);
    nvtxRangeEnd(0);
    scene_fork_and_exit();
    REQUIRE(nvtxRangePop() == 0);
    REQUIRE(nvtxRangePop() < 0);
}

static void push_and_pop(const char *name)
{
    REQUIRE(nvtxRangePushA(name) == 0);
    REQUIRE(nvtxRangePop() == 0);
}

static void play_numbers(void)
{
    char name[32];

    for (int step = 0; step < 1000; step++) {
        snprintf(name, sizeof(name), "step %d", step);
        push_and_pop(name);
    }
    push_and_pop("step 0");
    push_and_pop("validate");
    nvtxRangeEnd(nvtxRangeStartA("request 7"));
}

static void play_odd_names(void)
{
    static char name[5001];

    push_and_pop(NULL);
    push_and_pop("sync");
    push_and_pop("upload_bytes");
    push_and_pop("=\"<b>\n\033[31m");
    nvtxRangeEnd(nvtxRangeStartEx(NULL));
    memset(name, 'x', sizeof(name) - 1);
    push_and_pop(name);
    name[4999] = 'y';
    push_and_pop(name);
}

/* Far deeper than the library's stack of open spans, and past the adapter's own bound. */
static void play_deep(void)
{
    enum { KEPT = 65536, PUSHED = KEPT + 10 };

    for (int level = 0; level < PUSHED; level++)
        REQUIRE(nvtxRangePushA("recurse") == (level < KEPT ? level : -1));
    for (int level = PUSHED - 1; level >= 0; level--)
        REQUIRE(nvtxRangePop() == (level < KEPT ? level : -1));
}

static void play_pytorch(void)
{
    char name[80];

    for (int op = 0; op < 5000; op++) {
        snprintf(name, sizeof(name), "aten::mm, seq = %d, op_id = %d", op, op + 4);
        push_and_pop(name);
    }
    push_and_pop("aten::add, op_id = 9, sizes = [[2, 3], []]");
    nvtxRangeEnd(nvtxRangeStartA("aten::add, seq = 1"));
    push_and_pop("conv2d");
    push_and_pop("load, then wait");
}

static void play_nccl(void)
{
#ifdef NVTX_EXT_PAYLOAD_MODULEID
    nvtxDomainHandle_t nccl = nvtxDomainCreateA("NCCL");
    nvtxPayloadData_t payload = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 4, "rank"};

    for (int call = 0; call < 3; call++) {
        REQUIRE(nvtxDomainRangePushEx(nccl, NARROW("ncclAllReduce")) == 0);
        REQUIRE(nvtxRangePopPayload(nccl, &payload, 1) == 0);
    }
    nvtxRangeEndPayload(nccl, nvtxDomainRangeStartEx(nccl, NARROW("group")), &payload, 1);
    nvtxRangePushA("outer");
    REQUIRE(nvtxRangePushPayload(NULL, &payload, 1) == 1);
    REQUIRE(nvtxRangePop() == 1);
    REQUIRE(nvtxRangePop() == 0);
#else
    puts("no extension");
#endif
}

static void play_mark(void)
{
    nvtxMarkA("hello");
    puts("done");
}

const struct scene scenes[] = {
    {"forms", play_forms},
    {"domains", play_domains},
    {"mismatches", play_mismatches},
    {"numbers", play_numbers},
    {"odd-names", play_odd_names},
    {"deep", play_deep},
    {"pytorch", play_pytorch},
    {"nccl", play_nccl},
    {"mark", play_mark},
    {NULL, NULL},
};
