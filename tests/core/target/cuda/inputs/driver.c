/* driver.c: a driver and a cuBLAS that run nothing, to see what tgdb makes of their answers.
 * ARCHITECTURE, COOPERATES and LOAD_RESULT in the environment choose them. */
#include <stdlib.h>

static int setting(const char *name, int usual) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : usual;
}

#define ANSWERS(name, result)                                                                      \
    int name(void) {                                                                               \
        return result;                                                                             \
    }
#define SUCCEEDS(name) ANSWERS(name, 0)

enum { ALLOC_FAILED = 3, PLAIN_LAUNCH = 1001, COOPERATIVE_LAUNCH = 1002 };

ANSWERS(cuModuleLoadData, setting("LOAD_RESULT", 0))
ANSWERS(cuLaunchKernel, PLAIN_LAUNCH)
ANSWERS(cuLaunchCooperativeKernel, COOPERATIVE_LAUNCH)
ANSWERS(cublasGemmStridedBatchedEx, ALLOC_FAILED)
SUCCEEDS(cuInit)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuMemFree_v2)
SUCCEEDS(cuMemsetD8_v2)
SUCCEEDS(cuMemcpyHtoD_v2)
SUCCEEDS(cuMemcpyDtoH_v2)
SUCCEEDS(cuMemcpyDtoD_v2)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventElapsedTime)

int cuMemAlloc_v2(const void **address) {
    static const char never_touched[1 << 13];
    *address = never_touched;
    return 0;
}

int cuGetErrorString(int result, const char **text) {
    *text = result == PLAIN_LAUNCH         ? "a plain launch"
            : result == COOPERATIVE_LAUNCH ? "a cooperative launch"
                                           : "refused";
    return 0;
}

int cuGetErrorName(int result, const char **name) {
    return cuGetErrorString(result, name);
}

int cuDeviceGetAttribute(int *value, int attribute) {
    int architecture = setting("ARCHITECTURE", 80);
    *value = attribute == 75   ? architecture / 10
             : attribute == 76 ? architecture % 10
             : attribute == 95 ? setting("COOPERATES", 1)
                               : 64;
    return 0;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) {
    *blocks = 2;
    return 0;
}

int cublasCreate_v2(void **handle) {
    *handle = (void *)handle;
    return 0;
}
