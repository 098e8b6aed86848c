// Prints what the CUDA runtime returns in many edge cases. The argument chooses a section.
// edge_cases.json has what a GPU printed, and the stand-in must print the same.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cassert>
#include <string>
#include <sys/wait.h>
#include <unistd.h>
#include <cuda_runtime.h>

#define RAW(...) std::printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))
#define TRY(...) (RAW(__VA_ARGS__), cudaGetLastError())
#define LAUNCH(...) do { __VA_ARGS__; \
  std::printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError())); } while (0)
#define SHOW(...) std::printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

const auto H2H = cudaMemcpyHostToHost, H2D = cudaMemcpyHostToDevice;
const auto D2H = cudaMemcpyDeviceToHost, D2D = cudaMemcpyDeviceToDevice;

__device__ int variable[16];
__constant__ int constant[16];
__managed__ int managed_variable = 5;

__global__ void nothing() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void store(int* p, int value) { *p = value; }
__global__ void add(int* p, int value) { *p += value; }
__global__ void tiled(int* p) {
  __shared__ int tile[1024];
  tile[threadIdx.x] = 1;
  __syncthreads();
  if (p) *p = tile[threadIdx.x ^ 1];
}
__global__ void allocating(int** p) { *p = new int[4](); }
__global__ void trapping() { __trap(); }
__global__ void asserting(int value) { assert(value); }
__global__ void printing(int value) { printf("kernel %d\n", value); }

int host[4096], other[4096], *d, *d2, *pinned, *managed, number;
void* p;
size_t size, total;
float ms;
cudaStream_t s, s2;
cudaEvent_t e, e2;

void setup() {
  cudaMalloc(&d, 1024), cudaMalloc(&d2, 1024), cudaMallocHost(&pinned, 1024);
  cudaMallocManaged(&managed, 1024);
  cudaMemset(d, 0, 1024), cudaMemset(d2, 0, 1024);
  std::memset(pinned, 0, 1024), std::memset(managed, 0, 1024);
  cudaStreamCreate(&s), cudaStreamCreate(&s2), cudaEventCreate(&e), cudaEventCreate(&e2);
  cudaDeviceSynchronize();
}

void allocation() {
  p = host; TRY(cudaMalloc(&p, 0)); SHOW(p == nullptr);
  p = host; TRY(cudaMallocHost(&p, 0)); SHOW(p == nullptr);
  p = host; TRY(cudaMallocManaged(&p, 0)); SHOW(p == nullptr);
  p = host; TRY(cudaMallocAsync(&p, 0, s)); SHOW(p == nullptr);
  p = host; TRY(cudaMalloc(&p, 1ull << 42)); SHOW(p == nullptr);
  TRY(cudaMalloc(&p, size_t(-4)));
  TRY(cudaMalloc((void**)nullptr, 4));
  TRY(cudaMallocManaged(&p, 4, 0));
  TRY(cudaHostAlloc(&p, 4, 64));
  TRY(cudaMallocPitch(&p, &size, 100, 3)); SHOW(size);
  TRY(cudaMallocPitch(&p, &size, 513, 1)); SHOW(size);
  TRY(cudaMallocPitch(&p, &size, 100, 0)); SHOW(size);
  cudaPitchedPtr box;
  TRY(cudaMalloc3D(&box, make_cudaExtent(40, 3, 2))); SHOW(box.pitch); SHOW(box.xsize); SHOW(box.ysize);
  TRY(cudaFree(nullptr)); TRY(cudaFreeHost(nullptr)); TRY(cudaFreeAsync(nullptr, s));
  TRY(cudaFree(host)); TRY(cudaFree(d + 1)); TRY(cudaFreeHost(d)); TRY(cudaFreeHost(host));
  TRY(cudaFreeHost(pinned + 1));
  cudaMallocHost(&p, 64); TRY(cudaFree(p));
  cudaMallocManaged(&p, 64); TRY(cudaFreeHost(p));
  cudaMallocManaged(&p, 64); TRY(cudaFreeAsync(p, s));
  cudaMalloc(&p, 64); TRY(cudaFreeAsync(p, s)); cudaStreamSynchronize(s);
  cudaMallocAsync(&p, 64, s); cudaStreamSynchronize(s); TRY(cudaFree(p));
  cudaMalloc(&p, 64); TRY(cudaFree(p)); TRY(cudaFree(p));
  cudaGetSymbolAddress(&p, variable); TRY(cudaFree(p));
  TRY(cudaHostUnregister(host));
  TRY(cudaHostGetDevicePointer(&p, host, 0));
  TRY(cudaHostGetDevicePointer(&p, pinned + 1, 0)); SHOW(p == pinned + 1);
  unsigned flags; TRY(cudaHostGetFlags(&flags, pinned)); SHOW(flags);
  TRY(cudaHostRegister(host, 0, 0));
  TRY(cudaHostRegister(host, 1024, 0)); TRY(cudaHostRegister(host + 1, 16, 0));
  TRY(cudaHostGetDevicePointer(&p, host, 0)); SHOW(p == host);
  TRY(cudaMemcpy(d, host + 128, 1024, H2D));
  TRY(cudaHostUnregister(host + 1)); TRY(cudaHostUnregister(host));
  TRY(cudaHostRegister(pinned, 16, 0)); TRY(cudaHostUnregister(pinned));
  for (void* each : {(void*)host, (void*)d, (void*)pinned, (void*)managed, (void*)nullptr}) {
    cudaPointerAttributes a;
    TRY(cudaPointerGetAttributes(&a, each));
    SHOW(a.type); SHOW(a.device); SHOW(a.devicePointer == each); SHOW(a.hostPointer == each);
  }
  cudaMemLocation here{cudaMemLocationTypeDevice, 0};
  TRY(cudaMemPrefetchAsync(managed, 1024, here, 0, s)); TRY(cudaMemPrefetchAsync(d, 1024, here, 0, s));
  TRY(cudaMemPrefetchAsync(managed, 0, here, 0, s));
  TRY(cudaMemPrefetchAsync(managed, 2048, here, 0, s));
  TRY(cudaMemAdvise(managed, 1024, cudaMemAdviseSetReadMostly, here));
  TRY(cudaMemAdvise(d, 1024, cudaMemAdviseSetReadMostly, here));
}

void directions() {
  const char* names[] = {"pageable", "pinned", "managed", "device"};
  int* targets[] = {other, pinned + 64, managed + 64, d2};
  int* sources[] = {host, pinned, managed, d};
  for (int kind = 0; kind < 5; ++kind)
    for (int t = 0; t < 4; ++t)
      for (int f = 0; f < 4; ++f) {
        cudaError_t error = cudaMemcpy(targets[t], sources[f], 64, cudaMemcpyKind(kind));
        std::printf("kind %d, %s from %s: %s\n", kind, names[t], names[f], cudaGetErrorName(error));
        cudaDeviceSynchronize(), std::fflush(stdout);
      }
}

void copies() {
  TRY(cudaMemcpy(d, host, 1025, H2D)); TRY(cudaMemcpy(host, d + 1, 1024, D2H));
  TRY(cudaMemcpy(d, d2, 1028, D2D)); TRY(cudaMemcpyAsync(d, host, 1028, H2D, s));
  cudaMalloc(&p, 100); TRY(cudaMemcpy(p, host, 104, H2D)); TRY(cudaMemset(p, 0, 104));
  cudaMallocHost(&p, 100); std::memset(p, 0, 100); TRY(cudaMemcpy(d, p, 104, H2D));
  cudaMallocManaged(&p, 100); TRY(cudaMemcpy(p, host, 104, H2D));
  TRY(cudaMemcpy(nullptr, nullptr, 0, H2D)); TRY(cudaMemcpy(nullptr, host, 4, H2D));
  TRY(cudaMemcpy(d, nullptr, 4, H2D)); TRY(cudaMemcpy(nullptr, d, 4, D2H));
  TRY(cudaMemcpy(d, host, 4, cudaMemcpyKind(7)));
  cudaMalloc(&p, 64), cudaFree(p); TRY(cudaMemcpy(host, p, 4, D2H)); TRY(cudaMemset(p, 0, 4));
  TRY(cudaMemset(d, 0, 1025)); TRY(cudaMemset(host, 0, 4)); TRY(cudaMemset(nullptr, 0, 0));
  TRY(cudaMemset(pinned, 0x101, 4)); SHOW(pinned[0]);
  TRY(cudaMemcpy2D(d, 16, host, 32, 32, 2, H2D)); TRY(cudaMemcpy2D(d, 16, host, 32, 32, 1, H2D));
  TRY(cudaMemcpy2D(d, 512, host, 32, 32, 3, H2D)); TRY(cudaMemcpy2D(d, 992, host, 32, 32, 2, H2D));
  TRY(cudaMemset2D(d, 16, 0, 32, 2)); TRY(cudaMemset2D(d, 16, 0, 32, 1));
  TRY(cudaMemset2D(d, 512, 0, 32, 3));
  cudaMemcpy3DParms box = {};
  box.srcPtr = make_cudaPitchedPtr(host, 32, 32, 2), box.dstPtr = make_cudaPitchedPtr(d, 64, 32, 2);
  box.kind = H2D;
  box.extent = make_cudaExtent(32, 2, 2); TRY(cudaMemcpy3D(&box));
  box.extent = make_cudaExtent(48, 2, 2); TRY(cudaMemcpy3D(&box));
  box.extent = make_cudaExtent(32, 3, 2); TRY(cudaMemcpy3D(&box));
  box.extent = make_cudaExtent(32, 2, 9); TRY(cudaMemcpy3D(&box));
  TRY(cudaMemcpyToSymbol(variable, host, 64)); TRY(cudaMemcpyToSymbol(constant, host, 68));
  TRY(cudaMemcpyToSymbol(variable, host, 8, 60)); TRY(cudaMemcpyFromSymbol(host, variable, 68));
  TRY(cudaMemcpyToSymbol(host, other, 4)); TRY(cudaMemcpyToSymbol("variable", host, 4));
  TRY(cudaMemcpyToSymbol(variable, host, 4, 0, D2H));
  TRY(cudaMemcpyFromSymbol(host, variable, 4, 0, H2D));
  TRY(cudaMemcpy(variable, host, 4, H2D));
  TRY(cudaGetSymbolSize(&size, constant)); SHOW(size); TRY(cudaGetSymbolAddress(&p, host));
  TRY(cudaMemcpyFromSymbol(&number, managed_variable, 4)); SHOW(number);
  allocating<<<1, 1>>>((int**)d); cudaMemcpy(&p, d, sizeof p, D2H);
  TRY(cudaMemcpy(host, p, 4, D2H)); TRY(cudaFree(p));
  TRY(cudaMemcpyPeer(d, 0, d2, 0, 4)); TRY(cudaMemcpyPeer(d, 9, d2, 0, 4));
}

void launches() {
  LAUNCH(nothing<<<0, 1>>>()); LAUNCH(nothing<<<1, 0>>>()); LAUNCH(nothing<<<1, 1025>>>());
  LAUNCH(nothing<<<1, dim3(32, 32, 2)>>>()); LAUNCH(nothing<<<1, dim3(1, 1, 65)>>>());
  LAUNCH(nothing<<<dim3(1, 65536), 1>>>()); LAUNCH(nothing<<<-1, 1>>>());
  LAUNCH(bounded<<<1, 129>>>()); LAUNCH(bounded<<<1, 128>>>());
  LAUNCH(nothing<<<1, 1, 49152>>>()); LAUNCH(nothing<<<1, 1, 49153>>>());
  LAUNCH(tiled<<<1, 2, 45056>>>(nullptr)); LAUNCH(tiled<<<1, 2, 45057>>>(nullptr));
  cudaFuncAttributes a;
  TRY(cudaFuncGetAttributes(&a, tiled)); SHOW(a.sharedSizeBytes); SHOW(a.maxThreadsPerBlock);
  SHOW(a.ptxVersion); SHOW(a.binaryVersion); SHOW(a.maxDynamicSharedSizeBytes);
  SHOW(a.preferredShmemCarveout);
  TRY(cudaFuncGetAttributes(&a, bounded)); SHOW(a.maxThreadsPerBlock);
  for (int threads : {0, 1, 96, 1024, 1025})
    for (int bytes : {0, 20000, 45056, 60000}) {
      number = -1;
      TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, tiled, threads, bytes));
      std::printf("%d threads, %d bytes: %d\n", threads, bytes, number);
    }
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, bounded, 256, 0); SHOW(number);
  int blocks; TRY(cudaOccupancyMaxPotentialBlockSize(&blocks, &number, tiled)); SHOW(blocks); SHOW(number);
  TRY(cudaOccupancyAvailableDynamicSMemPerBlock(&size, tiled, 8, 64)); SHOW(size);
  const auto most = cudaFuncAttributeMaxDynamicSharedMemorySize;
  TRY(cudaFuncSetAttribute(tiled, most, 228353)); TRY(cudaFuncSetAttribute(tiled, most, 228352));
  LAUNCH(tiled<<<1, 2, 228352>>>(nullptr));
  TRY(cudaFuncSetAttribute(tiled, most, 1024)); LAUNCH(tiled<<<1, 2, 2048>>>(nullptr));
  TRY(cudaFuncSetAttribute(tiled, most, 0)); LAUNCH(tiled<<<1, 2, 2048>>>(nullptr));
  TRY(cudaLaunchKernel((void*)setup, 1, 1, nullptr, 0, 0));
  TRY(cudaLaunchKernel((void*)nullptr, 1, 1, nullptr, 0, 0));
  TRY(cudaFuncGetAttributes(&a, (void*)setup));
  TRY(cudaFuncSetCacheConfig((void*)setup, cudaFuncCachePreferL1));
  TRY(cudaLaunchCooperativeKernel((void*)nothing, 2, 32, nullptr));
  TRY(cudaLaunchCooperativeKernel((void*)nothing, 265, 1024, nullptr));
  // The last error outlasts calls that succeed, and only one of the two calls clears it.
  nothing<<<0, 1>>>(); nothing<<<1, 1>>>();
  RAW(cudaDeviceSynchronize()); RAW(cudaPeekAtLastError()); RAW(cudaSetDevice(99));
  RAW(cudaGetLastError()); RAW(cudaGetLastError());
  for (int code : {0, 1, 2, 700, 12345})
    std::printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
}

void streams() {
  cudaStream_t t; cudaEvent_t untimed; int least, greatest;
  TRY(cudaStreamCreateWithFlags(&t, 2)); TRY(cudaStreamDestroy(0));
  TRY(cudaStreamDestroy(cudaStreamPerThread));
  TRY(cudaDeviceGetStreamPriorityRange(&least, &greatest)); SHOW(least); SHOW(greatest);
  TRY(cudaStreamCreateWithPriority(&t, 1, -99)); cudaStreamGetPriority(t, &number); SHOW(number);
  TRY(cudaStreamQuery(s)); TRY(cudaEventQuery(e)); TRY(cudaEventSynchronize(e));
  TRY(cudaStreamWaitEvent(s, e)); TRY(cudaEventElapsedTime(&ms, e, e2));
  TRY(cudaEventRecord(nullptr)); TRY(cudaEventDestroy(nullptr)); TRY(cudaStreamWaitEvent(s, nullptr));
  TRY(cudaEventCreateWithFlags(&untimed, 4)); TRY(cudaEventCreateWithFlags(&untimed, 2));
  cudaEventRecord(e), cudaEventRecord(untimed), cudaDeviceSynchronize();
  TRY(cudaEventElapsedTime(&ms, e, untimed)); TRY(cudaEventElapsedTime(&ms, e, e));
  TRY(cudaLaunchHostFunc(s, nullptr, nullptr));
  TRY(cudaSetDevice(-1)); TRY(cudaDeviceGetAttribute(&number, cudaDeviceAttr(9999), 0));
  TRY(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 99));
  TRY(cudaDeviceCanAccessPeer(&number, 0, 0)); SHOW(number); TRY(cudaDeviceEnablePeerAccess(0, 0));
  for (int limit = 0; limit < 8; ++limit) { size = 0; TRY(cudaDeviceGetLimit(&size, cudaLimit(limit))); SHOW(size); }
  unsigned flags; TRY(cudaGetDeviceFlags(&flags)); SHOW(flags);
  TRY(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync)); cudaGetDeviceFlags(&flags); SHOW(flags);
  cudaMemPool_t pool; cudaDeviceGetDefaultMemPool(&pool, 0); TRY(cudaMemPoolDestroy(pool));
  cudaMallocAsync(&p, 1000, s), cudaStreamSynchronize(s);
  for (int attribute = 4; attribute < 9; ++attribute) {
    cudaMemPoolGetAttribute(pool, cudaMemPoolAttr(attribute), &size); SHOW(size);
  }
}

cudaGraph_t graph;
void begin() { cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); }
#define CAPTURED(...) do { begin(); TRY(__VA_ARGS__); TRY(cudaStreamEndCapture(s, &graph)); } while (0)

void graphs() {
  TRY(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal)); TRY(cudaStreamEndCapture(s, &graph));
  CAPTURED(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
  CAPTURED(cudaMalloc(&p, 4)); CAPTURED(cudaMallocHost(&p, 4)); CAPTURED(cudaMallocManaged(&p, 4));
  CAPTURED(cudaFree(nullptr)); cudaMalloc(&p, 4); CAPTURED(cudaFree(p));
  CAPTURED(cudaMemcpy(d, host, 4, H2D)); CAPTURED(cudaMemset(d, 0, 4));
  CAPTURED(cudaMemcpyAsync(d, host, 4, H2D, s)); CAPTURED(cudaMemcpyAsync(d, host, 2048, H2D, s));
  CAPTURED(cudaMemsetAsync(d, 0, 4, s2)); CAPTURED(cudaStreamSynchronize(s2));
  CAPTURED(cudaStreamSynchronize(s)); CAPTURED(cudaStreamQuery(s)); CAPTURED(cudaDeviceSynchronize());
  CAPTURED(cudaStreamSynchronize(0));
  CAPTURED(cudaLaunchKernel((void*)nothing, 1, 1, nullptr, 0, 0));
  CAPTURED(cudaLaunchKernel((void*)nothing, 0, 1, nullptr, 0, s));
  CAPTURED((cudaEventRecord(e, s), cudaEventSynchronize(e)));
  TRY(cudaEventSynchronize(e)); TRY(cudaStreamWaitEvent(s2, e));
  cudaEventRecord(e2, s2), cudaDeviceSynchronize(); CAPTURED(cudaStreamWaitEvent(s, e2));
  cudaEventRecord(e2, s2); CAPTURED(cudaStreamWaitEvent(s, e2));
  CAPTURED((cudaEventRecord(e, s), cudaStreamWaitEvent(s2, e), cudaMemsetAsync(d, 0, 4, s2)));
  CAPTURED((cudaEventRecord(e, s), cudaStreamWaitEvent(s2, e)));
  CAPTURED((cudaMalloc(&p, 4), cudaMemsetAsync(d, 0, 4, s)));
  cudaDeviceSynchronize();

  cudaGraphExec_t exec; cudaGraphNode_t nodes[4] = {}; cudaKernelNodeParams parameters;
  cudaGraphExecUpdateResultInfo info;
  begin(); cudaMemsetAsync(d, 0, 4, s); add<<<1, 1, 0, s>>>(d, 3); cudaStreamEndCapture(s, &graph);
  TRY(cudaGraphInstantiate(&exec, graph, 0));
  size = 4; TRY(cudaGraphGetNodes(graph, nodes, &size)); SHOW(size);
  TRY(cudaGraphKernelNodeGetParams(nodes[0], &parameters));
  TRY(cudaGraphKernelNodeGetParams(nodes[1], &parameters)); SHOW(*(int*)parameters.kernelParams[1]);
  SHOW(parameters.func == (void*)add);
  auto result = [&] { cudaGraphLaunch(exec, s); cudaMemcpy(&number, d, 4, D2H); return number; };
  SHOW(result());
  int value = 7; parameters.kernelParams[1] = &value;
  TRY(cudaGraphKernelNodeSetParams(nodes[1], &parameters)); SHOW(result());
  TRY(cudaGraphExecUpdate(exec, graph, &info)); SHOW(info.result); SHOW(result());
  cudaGraphKernelNodeGetParams(nodes[1], &parameters); *(int*)parameters.kernelParams[1] = 9;
  TRY(cudaGraphExecUpdate(exec, graph, &info)); SHOW(result());
  begin(); cudaMemsetAsync(d, 0, 4, s); store<<<1, 1, 0, s>>>(d, 11); cudaStreamEndCapture(s, &graph);
  TRY(cudaGraphExecUpdate(exec, graph, &info)); SHOW(info.result); SHOW(result());
  begin(); add<<<1, 1, 0, s>>>(d, 1); add<<<1, 1, 0, s>>>(d, 1); cudaStreamEndCapture(s, &graph);
  TRY(cudaGraphExecUpdate(exec, graph, &info)); SHOW(info.result);
  begin(); add<<<1, 1, 0, s>>>(d, 1); cudaStreamEndCapture(s, &graph);
  TRY(cudaGraphExecUpdate(exec, graph, &info)); SHOW(info.result);
  CAPTURED(cudaGraphLaunch(exec, s));
}

// Whether the host waits for a call, when the default stream is busy.
__global__ void slow() { for (int i = 0; i < 200; ++i) __nanosleep(1000000); }
#define WAITS(...) do { slow<<<1, 1>>>(); __VA_ARGS__; \
  std::printf("%s: %s\n", #__VA_ARGS__, cudaStreamQuery(0) == cudaSuccess ? "waits" : "returns"); \
  cudaDeviceSynchronize(), cudaStreamQuery(0); } while (0)

void waiting() {
  WAITS(cudaMemcpy(d, host, 64, H2D)); WAITS(cudaMemcpy(d, pinned, 64, H2D));
  WAITS(cudaMemcpy(d, d2, 64, D2D)); WAITS(cudaMemcpy(managed, d, 64, D2D));
  WAITS(cudaMemcpy(d, managed, 64, cudaMemcpyDefault)); WAITS(cudaMemcpy(managed, host, 64, H2D));
  WAITS(cudaMemcpy(managed, managed + 64, 64, cudaMemcpyDefault));
  WAITS(cudaMemcpyAsync(d, host, 64, H2D)); WAITS(cudaMemcpyAsync(host, d, 64, D2H));
  WAITS(cudaMemcpyAsync(pinned, d, 64, D2H)); WAITS(cudaMemcpyAsync(managed, d, 64, D2H));
  WAITS(cudaMemcpyAsync(managed, host, 64, H2D)); WAITS(cudaMemcpyAsync(host, managed, 64, D2H));
  WAITS(cudaMemcpyAsync(pinned, host, 64, H2H)); WAITS(cudaMemcpyAsync(pinned, pinned + 64, 64, H2H));
  WAITS(cudaMemcpyAsync(other, host, 64, H2H));
  WAITS(cudaMemset(d, 0, 64)); WAITS(cudaMemset(pinned, 0, 64)); WAITS(cudaMemset(managed, 0, 64));
  WAITS(cudaMemsetAsync(pinned, 0, 64));
  WAITS(cudaMemcpyToSymbol(variable, host, 64));
  WAITS(cudaMalloc(&p, 64)); WAITS(cudaFree(p)); WAITS(cudaFree(nullptr));
  WAITS(cudaMallocHost(&p, 64)); WAITS(cudaFreeHost(p));
  WAITS(cudaMallocManaged(&p, 64)); WAITS(cudaFree(p));
  WAITS(cudaHostRegister(other, 64, 0)); WAITS(cudaHostUnregister(other));
  WAITS(cudaMallocAsync(&p, 64, 0)); WAITS(cudaFree(p));
  WAITS(cudaStreamDestroy(s2));
}

void after_failure() {
  cudaDeviceProp properties; cudaFuncAttributes a; cudaPointerAttributes b; cudaStream_t t;
  RAW(cudaDeviceSynchronize()); RAW(cudaPeekAtLastError());
  RAW(cudaGetLastError()); RAW(cudaGetLastError()); RAW(cudaDeviceSynchronize());
  TRY(cudaMalloc(&p, 4)); TRY(cudaMemcpy(host, d, 4, D2H)); TRY(cudaMemset(d, 0, 4));
  LAUNCH(nothing<<<1, 1>>>()); TRY(cudaStreamCreate(&t)); TRY(cudaStreamQuery(s));
  TRY(cudaEventRecord(e)); TRY(cudaEventDestroy(e2)); TRY(cudaStreamDestroy(s2));
  TRY(cudaFree(d2)); TRY(cudaFree(nullptr)); TRY(cudaFreeHost(pinned)); TRY(cudaMemGetInfo(&size, &total));
  TRY(cudaGetDevice(&number)); TRY(cudaSetDevice(0)); TRY(cudaGetDeviceCount(&number));
  TRY(cudaGetDeviceProperties(&properties, 0));
  TRY(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
  TRY(cudaFuncGetAttributes(&a, nothing)); TRY(cudaPointerGetAttributes(&b, d));
}

void reset() {
  number = 4; cudaMemcpyToSymbol(variable, &number, 4);
  TRY(cudaDeviceReset()); TRY(cudaFree(d));
  TRY(cudaMemcpyFromSymbol(&number, variable, 4)); SHOW(number);
  store<<<1, 1>>>(nullptr, 1); RAW(cudaDeviceSynchronize());
  RAW(cudaDeviceReset()); RAW(cudaGetLastError()); TRY(cudaMalloc(&p, 4));
}

void output() {
  std::puts("before"); printing<<<1, 1>>>(1); std::puts("launched");
  cudaDeviceSynchronize(); std::puts("synchronized");
  printing<<<1, 1>>>(2); cudaMemcpy(host, d, 4, D2H); std::puts("copied");
  printing<<<1, 1, 0, s>>>(3); cudaEventRecord(e, s); cudaEventSynchronize(e); std::puts("event");
}

void forked() {
  std::fflush(stdout);
  if (!fork()) { TRY(cudaMalloc(&p, 4)); TRY(cudaGetDeviceCount(&number)); std::fflush(stdout); _exit(0); }
  wait(nullptr); TRY(cudaMalloc(&p, 4));
}

void callbacks() {
  cudaLaunchHostFunc(s, [](void*) { RAW(cudaMalloc(&p, 4)); RAW(cudaStreamQuery(s2)); }, nullptr);
  RAW(cudaStreamSynchronize(s));
  auto told = [](cudaStream_t, cudaError_t error, void*) { std::puts(cudaGetErrorName(error)); };
  cudaStreamAddCallback(s, told, nullptr, 0); cudaStreamSynchronize(s);
  TRY(cudaStreamAddCallback(s, told, nullptr, 1));
}

void attributes() {
  for (int attribute = 1; attribute < cudaDevAttrMax; ++attribute)
    if (cudaDeviceGetAttribute(&number, cudaDeviceAttr(attribute), 0) == cudaSuccess)
      std::printf("%d %d\n", attribute, number);
}

int main(int, char** words) {
  const std::string section = words[1];
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // a call may crash the program
  setup();
  if (section == "allocation") allocation();
  if (section == "directions") directions();
  if (section == "copies") copies();
  if (section == "launches") launches();
  if (section == "streams") streams();
  if (section == "graphs") graphs();
  if (section == "waiting") waiting();
  if (section == "null") store<<<1, 1>>>(nullptr, 1), after_failure();
  if (section == "host") store<<<1, 1>>>(host, 1), after_failure();
  if (section == "misaligned") store<<<1, 1>>>((int*)((char*)d + 1), 1), after_failure();
  if (section == "trap") trapping<<<1, 1>>>(), after_failure();
  if (section == "assert") asserting<<<1, 1>>>(0), after_failure();
  if (section == "reset") reset();
  if (section == "output") output();
  if (section == "forked") forked();
  if (section == "callbacks") callbacks();
  if (section == "attributes") attributes();
}
