// Linked into a C++ program on the gpu backend, with `--wrap` for each of these calls.
// compute-sanitizer says "0 errors" of a program that launches nothing, so we note each launch.
#include <cstdio>
#include <cstdlib>

static cudaError_t noted(cudaError_t error, dim3 grid, dim3 block, size_t shared) {
  static const char* name = getenv("CASEBOOK_LAUNCHES");
  static FILE* log = name ? fopen(name, "a") : nullptr;
  if (log) {
    fprintf(log, "%u %u %u %u %u %u %zu %s\n", grid.x, grid.y, grid.z, block.x, block.y, block.z,
            shared, cudaGetErrorName(error));
    fflush(log);
  }
  return error;
}

#define WRAP(call)                                                                            \
  extern "C" __attribute__((weak)) cudaError_t __real_##call(const void*, dim3, dim3, void**, \
                                                             size_t, cudaStream_t);           \
  extern "C" cudaError_t __wrap_##call(const void* kernel, dim3 grid, dim3 block,             \
                                       void** arguments, size_t shared, cudaStream_t stream) { \
    return noted(__real_##call(kernel, grid, block, arguments, shared, stream), grid, block,  \
                 shared);                                                                     \
  }

#define WRAP_CONFIGURED(call)                                                                    \
  extern "C" cudaError_t __real_##call(const cudaLaunchConfig_t*, const void*, void**);          \
  extern "C" cudaError_t __wrap_##call(const cudaLaunchConfig_t* launch, const void* kernel,     \
                                       void** arguments) {                                       \
    return noted(__real_##call(launch, kernel, arguments), launch->gridDim, launch->blockDim,    \
                 launch->dynamicSmemBytes);                                                      \
  }

WRAP(__cudaLaunchKernel)
WRAP(__cudaLaunchKernel_ptsz)
WRAP(cudaLaunchKernel)
WRAP(cudaLaunchKernel_ptsz)
WRAP(cudaLaunchCooperativeKernel)
WRAP(cudaLaunchCooperativeKernel_ptsz)
WRAP_CONFIGURED(cudaLaunchKernelExC)
WRAP_CONFIGURED(cudaLaunchKernelExC_ptsz)
