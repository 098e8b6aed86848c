// Small host programs, of which the argument chooses one. A line that must get a finding says so,
// with the program's name. Every program whose name ends in _ok must be clean.
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cuda_runtime.h>

std::map<std::string, void (*)()> programs;
#define PROGRAM(name) void name(); bool has_##name = programs[#name] = name; void name()
#define OK(call) assert((call) == cudaSuccess)

constexpr int N = 1500, BYTES = N * sizeof(int);  // so that halves and arrays end inside a page
const auto H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost;

struct Padded { char tag; double value; int count; };
struct Link { Link* next; int value; };
__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;
__managed__ int counter = 5;

__global__ void fill(int* p, int n, int value) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) p[i] = value;
}
__global__ void add(int* out, const int* in, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] += in[i];
}
__global__ void make_padded(Padded* p) {
  p += threadIdx.x;
  p->tag = 1, p->value = 2, p->count = 3;
}
__global__ void walk(Link* link, int* total) {
  int sum = 0;
  for (; link; link = link->next) sum += link->value;
  *total = sum;
}
__global__ void use_symbols() { counter += table[3] * factor; }
__global__ void last_wins(int* p) { atomicExch(p, blockIdx.x); }
__global__ void greet(int value) { printf("kernel %d\n", value); }

int host[N];
volatile int sink;
int* on_device() { int* d; OK(cudaMalloc(&d, BYTES)); OK(cudaMemset(d, 0, BYTES)); return d; }
int* pinned() { int* p; OK(cudaMallocHost(&p, BYTES)); std::memset(p, 0, BYTES); return p; }
int* managed() { int* m; OK(cudaMallocManaged(&m, BYTES)); std::memset(m, 0, BYTES); return m; }
cudaStream_t stream(unsigned flags = 0) { cudaStream_t s; OK(cudaStreamCreateWithFlags(&s, flags)); return s; }
int* filled(int value, cudaStream_t s = 0) { int* d = on_device(); fill<<<1, 64, 0, s>>>(d, N, value); return d; }
int last_of(int* d) { OK(cudaMemcpy(host, d, BYTES, D2H)); return host[N - 1]; }
void follow(cudaStream_t later, cudaStream_t earlier) {
  cudaEvent_t e; cudaEventCreate(&e);
  OK(cudaEventRecord(e, earlier)); OK(cudaStreamWaitEvent(later, e));
}

// Pointers.

PROGRAM(host_reads_device) {
  float* d_out;
  cudaMalloc((void**)&d_out, BYTES);
  sink = d_out[3];  // host_reads_device: invalid-pointer
}
PROGRAM(host_copies_device) {
  volatile size_t size = BYTES;
  std::memcpy(host, filled(1), size);  // host_copies_device: invalid-pointer
}
PROGRAM(rows_on_device) {
  int** rows;
  cudaMalloc(&rows, 2 * sizeof(int*));
  cudaMalloc(&rows[1], BYTES);  // rows_on_device: invalid-pointer
}
PROGRAM(double_free) {
  int* d = filled(1);
  cudaFree(d);
  cudaFree(d);  // double_free: invalid-pointer
}
PROGRAM(free_inside) { cudaFree(filled(1) + 1); }  // free_inside: invalid-pointer
PROGRAM(swapped) { cudaMemcpy(host, filled(1), BYTES, H2D); }  // swapped: invalid-pointer
PROGRAM(address_of_pointer) {
  int* d = filled(1);
  cudaMemset(&d, 0, BYTES);  // address_of_pointer: invalid-pointer
}
PROGRAM(copy_from_freed) {
  int* d = filled(1);
  cudaFree(d);
  cudaMemcpy(host, d, BYTES, D2H);  // copy_from_freed: use-after-free
}
PROGRAM(host_reads_freed) {
  int* m = managed();
  cudaFree(m);
  sink = m[0];  // host_reads_freed: use-after-free
}
PROGRAM(host_overruns_pinned) { pinned()[4 * N] = 1; }  // host_overruns_pinned: out-of-bounds
PROGRAM(long_memset) { cudaMemset(filled(1) + 1, 0, BYTES); }  // long_memset: out-of-bounds
PROGRAM(destroyed_stream) {
  cudaStream_t s = stream();
  int* d = on_device();
  cudaStreamDestroy(s);
  fill<<<1, 64, 0, s>>>(d, N, 1);  // destroyed_stream: invalid-launch
}
PROGRAM(free_after_reset_ok) {
  int* d = filled(1);
  OK(cudaDeviceReset());
  cudaFree(d);
}

// The host's ordinary memory.

PROGRAM(short_global) {
  static int few[10];
  cudaMemcpy(few + 1, filled(1), sizeof few, D2H);  // short_global: out-of-bounds
}
PROGRAM(short_local) {
  int few[10];
  cudaMemcpy(few, filled(1), BYTES, D2H);  // short_local: out-of-bounds
}
PROGRAM(address_of_vector) {
  std::vector<int> v(N);
  cudaMemcpy(on_device(), &v, BYTES, H2D);  // address_of_vector: out-of-bounds
}
struct Large { int items[N]; };
void round_trip(Large by_value, int* callers) {
  int* d = on_device();
  OK(cudaMemcpy(d, &by_value, BYTES, H2D)); OK(cudaMemcpy(callers, d, BYTES, D2H));
}
PROGRAM(stack_ok) {
  volatile int n = N;
  int fixed[N], varying[n];
  static thread_local int own[N];
  for (int* each : {fixed, varying, (int*)alloca(BYTES), own, host}) {
    round_trip({{7}}, each), assert(each[0] == 7);
    std::thread(round_trip, Large{{8}}, each).join(), assert(each[0] == 8);
  }
  OK(cudaMemcpy(filled(1), "literal", 8, H2D));
}
PROGRAM(short_vector) {
  std::vector<int> v(N - 1);
  OK(cudaMemcpy(v.data(), filled(1), BYTES, D2H));  // short_vector: out-of-bounds
  assert(v.back() == 1);
}
PROGRAM(freed_source) {
  int *d = on_device(), *h = new int[N]();
  delete[] h;
  cudaMemcpy(d, h + 1, 8, H2D);  // freed_source: use-after-free
}
PROGRAM(vector_has_moved) {
  std::vector<int> v(N);
  int *d = filled(1), *old = v.data();
  v.push_back(1);
  cudaMemcpy(old, d, BYTES, D2H);  // vector_has_moved: use-after-free
}
PROGRAM(freed_in_flight) {
  int *d = on_device(), *h = new int[N]();
  OK(cudaHostRegister(h, BYTES, 0)); OK(cudaMemcpyAsync(d, h, BYTES, H2D));
  delete[] h;
  cudaDeviceSynchronize();  // freed_in_flight: use-after-free
}
PROGRAM(large_freed_in_flight) {
  int *d = on_device(), *h = new int[1 << 18]();
  OK(cudaHostRegister(h, 1 << 20, 0)); OK(cudaMemcpyAsync(d, h, BYTES, H2D));
  delete[] h;
  cudaDeviceSynchronize();  // large_freed_in_flight: use-after-free
}
PROGRAM(freed_in_time_ok) {
  int* d = filled(0);
  // A copy from ordinary memory has read it by the time that it returns.
  for (int i = 0; i < 3; ++i) OK(cudaMemcpyAsync(d, std::vector<int>(N, i).data(), BYTES, H2D));
  int* h = new int[N]();
  OK(cudaHostRegister(h, BYTES, 0)); OK(cudaMemcpyAsync(h, d, BYTES, D2H)); OK(cudaHostUnregister(h));
  assert(h[0] == 2), delete[] h;
  void* volatile large = std::malloc(1 << 20);
  std::free(large);
  char* pages = (char*)mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(cudaMemcpy(pages + 8192, d, BYTES, D2H));  // where the large block was
}
PROGRAM(malloc_in_items) {
  cudaMemcpy(on_device(), std::malloc(N), BYTES, H2D);  // malloc_in_items: out-of-bounds
}
PROGRAM(last_chunk) {
  int *h = new int[N](), *d = on_device();
  for (int at = 0; at < N; at += 400)
    cudaMemcpyAsync(d, h + at, 1600, H2D);  // last_chunk: out-of-bounds
}
PROGRAM(shrunk) {
  void* h = std::realloc(std::calloc(N, 8), BYTES - 1);
  cudaMemcpy(h, filled(1), BYTES, D2H);  // shrunk: out-of-bounds
}
PROGRAM(past_large_block) {
  void *h = std::aligned_alloc(4096, 1 << 20), *d;
  cudaMalloc(&d, 4 << 20);
  cudaMemcpy(d, h, 4 << 20, H2D);  // past_large_block: out-of-bounds
}
PROGRAM(host_pitch) {
  std::vector<int> v(10 * 4);
  cudaMemcpy2D(v.data(), 64, filled(1), 64, 40, 4, D2H);  // host_pitch: out-of-bounds
}
PROGRAM(frees_device) { std::free(filled(1)); }  // frees_device: invalid-pointer
PROGRAM(deletes_pinned) { delete[] pinned(); }  // deletes_pinned: invalid-pointer
PROGRAM(after_busy_heap) {
  std::vector<std::vector<int>> rows(100000, std::vector<int>(3));
  for (int at = 0; at < 100000; at += 2) rows[at] = std::vector<int>(9);
  int* d = filled(1);
  OK(cudaMemcpy(rows[776].data(), d, 36, D2H));
  cudaMemcpy(rows[777].data(), d, 16, D2H);  // after_busy_heap: out-of-bounds
}
PROGRAM(busy_heap_ok) {
  int* d = filled(1);
  auto churn = [d](unsigned seed) {
    void* blocks[500] = {};
    for (int turn = 0; turn < 50000; ++turn) {
      void*& block = blocks[rand_r(&seed) % 500];
      size_t size = 1 + rand_r(&seed) % BYTES, skip = rand_r(&seed) % size;
      int way = rand_r(&seed) % 6;
      if (way > 1) std::free(block);
      if (way == 0) block = std::realloc(block, size);
      if (way == 1) block = reallocarray(block, size, 1);
      if (way == 2) block = std::calloc(size, 1);
      if (way == 3) assert(!posix_memalign(&block, 64, size));
      if (way == 4) block = valloc(size);
      if (way == 5) block = std::malloc(size), size = std::min<size_t>(malloc_usable_size(block), BYTES);
      if (turn % 500 == 0) OK(cudaMemcpy((char*)block + skip, d, size - skip, D2H));
    }
  };
  std::thread other(churn, 1);
  if (!fork()) std::free(std::malloc(8)), _exit(0);
  churn(2), other.join(), wait(nullptr);
}

// Memory of each kind.

PROGRAM(pitched_ok) {
  for (int i = 0; i < N; ++i) host[i] = i;
  cudaPitchedPtr box; cudaExtent extent = make_cudaExtent(5 * sizeof(int), 3, 2);
  OK(cudaMalloc3D(&box, extent)); OK(cudaMemset3D(box, 0, extent));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(host, 10 * sizeof(int), 10, 4), copy.dstPtr = box;
  copy.srcPos = make_cudaPos(sizeof(int), 1, 1), copy.extent = extent, copy.kind = H2D;
  OK(cudaMemcpy3D(&copy));
  fill<<<1, 32>>>((int*)box.ptr, 1, -1);
  int back[6][7] = {};
  OK(cudaMemcpy2D(back, sizeof back[0], box.ptr, box.pitch, extent.width, 6, D2H));
  for (int row = 0; row < 6; ++row)
    for (int x = 0; x < 7; ++x)
      assert(back[row][x] == (row + x == 0 ? -1 : x < 5 ? 51 + 40 * (row / 3) + 10 * (row % 3) + x : 0));
}
PROGRAM(symbols_ok) {
  int three = 3;
  OK(cudaMemcpyToSymbol(factor, &three, sizeof three));
  counter += 1;
  use_symbols<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  assert(counter == 18);
}
PROGRAM(symbol_read_early) {
  use_symbols<<<1, 1>>>();
  sink = counter;  // symbol_read_early: stream-race
}
PROGRAM(many_managed_ok) {
  Link* first = nullptr;
  for (int i = 0; i < 600; ++i) {
    Link* link; OK(cudaMallocManaged(&link, sizeof *link));
    *link = {first, 1}, first = link;
  }
  OK(cudaMalloc((void**)&first->next->next->next, sizeof(Link)));
  OK(cudaMemset(first->next->next->next, 0, sizeof(Link)));
  int* total = managed();
  walk<<<1, 1>>>(first, total);
  OK(cudaDeviceSynchronize());
  assert(*total == 3);
}
PROGRAM(registered_ok) {
  std::vector<int> v(4 * N, 2);
  int* d = filled(1), *mapped;
  OK(cudaHostRegister(v.data(), 4 * BYTES, cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(&mapped, v.data(), 0));
  add<<<1, 64>>>(mapped + N, d, N);
  OK(cudaMemcpyAsync(v.data() + 2 * N, d, BYTES, D2H));
  v[0] = 9;
  OK(cudaDeviceSynchronize());
  assert(v[0] == 9 && v[N] == 3 && v[2 * N] == 1 && v[3 * N] == 2);
  OK(cudaHostUnregister(v.data()));
}
PROGRAM(registered_read_early) {
  std::vector<int> v(4 * N);
  cudaHostRegister(v.data(), 4 * BYTES, 0);
  cudaMemcpyAsync(v.data() + N, filled(1), BYTES, D2H);
  sink = v.data()[N + 9];  // registered_read_early: stream-race
}
PROGRAM(pool_ok) {
  cudaStream_t a = stream(), b = stream();
  int* d; OK(cudaMallocAsync(&d, BYTES, a));
  follow(b, a);
  fill<<<1, 64, 0, b>>>(d, N, 1);
  follow(a, b);
  OK(cudaFreeAsync(d, a));
}
PROGRAM(pool_freed_early) {
  cudaStream_t a = stream(), b = stream();
  int* d; cudaMallocAsync(&d, BYTES, a);
  fill<<<1, 64, 0, a>>>(d, N, 1);
  cudaFreeAsync(d, b);  // pool_freed_early: use-after-free
}
PROGRAM(pool_plain_free_ok) {
  cudaStream_t a = stream();
  int *d, *unused; OK(cudaMallocAsync(&d, BYTES, a));
  fill<<<1, 64, 0, a>>>(d, N, 1);
  OK(cudaStreamSynchronize(a)); OK(cudaFree(d));
  OK(cudaMallocAsync(&unused, BYTES, a)); OK(cudaFree(unused));
}
PROGRAM(pool_plain_free_early) {
  cudaStream_t a = stream();
  int* d; cudaMallocAsync(&d, BYTES, a);
  fill<<<1, 64, 0, a>>>(d, N, 1);
  cudaFree(d);  // pool_plain_free_early: use-after-free
}
PROGRAM(pool_used_early) {
  int* d; cudaMallocAsync(&d, BYTES, stream());
  cudaStream_t other = stream();
  fill<<<1, 64, 0, other>>>(d, N, 1);  // pool_used_early: stream-race
}

// Unwritten memory.

PROGRAM(last_item_unwritten) {
  int* d_out; cudaMalloc(&d_out, BYTES);
  fill<<<1, 64>>>(d_out, N - 1, 1);
  cudaMemcpy(host, d_out, BYTES, D2H);  // last_item_unwritten: uninitialized
}
PROGRAM(unwritten_to_pinned) {
  void* d; cudaMalloc(&d, BYTES);
  fill<<<1, 64>>>((int*)d, N - 1, 1);
  cudaMemcpy(pinned(), d, BYTES, D2H);  // unwritten_to_pinned: uninitialized
}
PROGRAM(padding_ok) {
  Padded* d, back[8]; cudaMalloc(&d, sizeof back);
  make_padded<<<1, 8>>>(d);
  OK(cudaMemcpy(back, d, sizeof back, D2H));
  assert(back[7].count == 3);
}
PROGRAM(host_fills_the_rest_ok) {
  int* m; cudaMallocManaged(&m, BYTES);
  fill<<<1, 64>>>(m, 8, 1);
  for (int i = 1024; i < N; ++i) m[i] = 0;
  cudaDeviceSynchronize();
  for (int i = 8; i < 1024; ++i) m[i] = 0;
  add<<<1, 64>>>(filled(0), m, N);
}

// The host and work that is pending.

PROGRAM(pinned_read_early) {
  int* p = pinned();
  cudaMemcpyAsync(p, filled(1), BYTES, D2H);
  sink = p[N - 1];  // pinned_read_early: stream-race
}
PROGRAM(pinned_written_early) {
  int* p = pinned();
  cudaMemcpyAsync(filled(1), p, BYTES, H2D);
  sink = p[5];
  p[5] = 0;  // pinned_written_early: stream-race
}
PROGRAM(halves_ok) {
  int* p = pinned(), *d = filled(1);
  OK(cudaMemcpyAsync(p, d, BYTES / 2, D2H));
  for (int i = N / 2; i < N; ++i) p[i] = i;
  OK(cudaDeviceSynchronize());
  assert(p[N / 2 - 1] == 1 && p[N / 2] == N / 2);
}
PROGRAM(halves_overlap) {
  int* p = pinned();
  cudaMemcpyAsync(p, filled(1), BYTES / 2, D2H);
  for (int i = N / 2 + 40; i >= N / 2 - 1; --i) sink = p[i];  // halves_overlap: stream-race
}
PROGRAM(file_into_other_half_ok) {
  int* p = pinned();
  p[N - 1] = 1;
  OK(cudaMemcpyAsync(filled(1), p, BYTES / 2, H2D));
  assert(read(open("/dev/zero", O_RDONLY), p + N / 2, BYTES / 2) == BYTES / 2 && !p[N - 1]);
}
PROGRAM(saved_early) {
  int* p = pinned();
  cudaMemcpyAsync(p, filled(1), BYTES, D2H);
  std::fwrite(p, 1, BYTES, std::tmpfile());  // saved_early: stream-race
}
PROGRAM(own_signal_handler_ok) {
  int* m = managed();
  std::signal(SIGSEGV, [](int) { _exit(3); });
  fill<<<1, 64>>>(m, 8, 1);
  sink = m[N - 1];
}
PROGRAM(polling_ok) {
  int* p = pinned();
  cudaStream_t s = stream();
  OK(cudaMemcpyAsync(p, filled(4, s), BYTES, D2H, s));
  while (cudaStreamQuery(s) == cudaErrorNotReady) {}
  assert(p[0] == 4 && cudaGetLastError() == cudaSuccess);
}
PROGRAM(non_blocking) {
  int* d = filled(1);
  cudaStream_t s = stream(cudaStreamNonBlocking);
  fill<<<1, 64, 0, s>>>(d, N, 2);  // non_blocking: stream-race
}

// A kernel and the host that talk while it runs.

__global__ void count_with_host(int* m) { atomicAdd_system(m, 1); }
__global__ void count_alone(int* m) { atomicAdd(m, 1); }
__global__ void publish(int* data, volatile int* flag) { *data = 7, __threadfence_system(), *flag = 1; }

PROGRAM(host_atomic) {
  int* m = managed();
  count_with_host<<<1, 32>>>(m);
  __atomic_fetch_add(m, 1, __ATOMIC_RELAXED);
  OK(cudaDeviceSynchronize());
  assert(*m == 33);
}
PROGRAM(host_atomic_out_of_scope) {
  int* m = managed();
  count_alone<<<1, 32>>>(m);
  __atomic_fetch_add(m, 1, __ATOMIC_RELAXED);  // host_atomic_out_of_scope: stream-race
}
PROGRAM(host_polls) {
  int* data = pinned(), *flag = pinned();
  publish<<<1, 1>>>(data, flag);
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {}
  assert(*data == 7);
  *data = 0;
  OK(cudaDeviceSynchronize());
}
PROGRAM(host_forgets_to_poll) {
  int* data = pinned();
  publish<<<1, 1>>>(data, pinned());
  sink = *data;  // host_forgets_to_poll: stream-race
}

// Threads and callbacks.

PROGRAM(threads_ok) {
  std::vector<std::thread> threads;
  std::atomic<int> total{0};
  for (int t = 1; t <= 8; ++t)
    threads.emplace_back([t, &total] {
      int* p = pinned(), *d = filled(t, cudaStreamPerThread);
      if (t == 1) assert(cudaSetDevice(5) == cudaErrorInvalidDevice);
      OK(cudaMemcpyAsync(p, d, BYTES, D2H, cudaStreamPerThread));
      OK(cudaStreamSynchronize(cudaStreamPerThread));
      assert((cudaGetLastError() == cudaSuccess) == (t != 1));
      total += p[0];
    });
  for (auto& each : threads) each.join();
  assert(total == 36);
}
PROGRAM(own_streams_race) {
  int* d = on_device();
  for (int t = 0; t < 2; ++t)
    std::thread([d] { fill<<<1, 64, 0, cudaStreamPerThread>>>(d, N, 1); }).join();  // own_streams_race: stream-race
}
struct Download {
  cudaStream_t s = stream();
  int *p = pinned(), *d = on_device();
  void run() {
    fill<<<1, 64, 0, s>>>(d, N, 7);
    OK(cudaMemcpyAsync(p, d, BYTES, D2H, s)); OK(cudaStreamSynchronize(s));
  }
  void use() { assert(p[0] == 7), fill<<<1, 64, 0, stream()>>>(d, N, 8); }
};
PROGRAM(joined_ok) { Download job; std::thread([&] { job.run(); }).join(), job.use(); }
PROGRAM(started_later_ok) { Download job; job.run(), std::thread([&] { job.use(); }).join(); }
PROGRAM(crowd) {
  Download job; sem_t go; std::vector<std::thread> all;
  sem_init(&go, 0, 0), job.run();
  for (int at = 0; at < 300; ++at) all.emplace_back([&] { sem_wait(&go), sem_post(&go); });
  sem_post(&go);
  for (auto& one : all) one.join();
}
PROGRAM(one_after_another_ok) {
  Download job;
  for (int at = 0; at < 600; ++at) std::thread([] {}).join();
  std::thread([&] { job.run(); }).join(), job.use();
}
PROGRAM(async_ok) { Download job; std::async(std::launch::async, [&] { job.run(); }).get(), job.use(); }
PROGRAM(grandchild_ok) {
  Download job;
  std::thread([&] { std::thread([&] { job.run(), pthread_exit(nullptr); }).join(); }).join();
  job.use();
}
PROGRAM(deaf_worker_ok) {
  Download job; sigset_t all;
  sigfillset(&all), pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::thread([&] { job.run(), job.use(); }).join();
}
PROGRAM(condition_ok) {
  Download jobs[5]; std::mutex lock; std::condition_variable told; int done = 0;
  std::thread worker([&] {
    for (auto& job : jobs) job.run(), lock.lock(), ++done, lock.unlock(), told.notify_one();
  });
  for (int at = 0; at < 5; ++at) {
    std::unique_lock<std::mutex> held(lock);
    if (at % 2) told.wait(held, [&] { return done > at; });
    else told.wait_for(held, std::chrono::minutes(1), [&] { return done > at; });
    jobs[at].use();
  }
  worker.join();
}
PROGRAM(relayed_ok) {
  Download job; sem_t ready; pthread_barrier_t both;
  sem_init(&ready, 0, 0), pthread_barrier_init(&both, nullptr, 2);
  std::thread relay([&] { sem_wait(&ready), pthread_barrier_wait(&both); });
  std::thread worker([&] { job.run(), sem_post(&ready); });
  pthread_barrier_wait(&both), job.use(), relay.join(), worker.join();
}
PROGRAM(busy_lock_ok) {
  std::mutex lock; int count = 0;
  auto work = [&] {
    Download().run();
    for (int i = 0; i < 500000; ++i) lock.lock(), ++count, lock.unlock();
  };
  std::thread other(work);
  work(), other.join(), assert(count == 1000000);
}
PROGRAM(openmp_ok) {
  // What `#pragma omp parallel` calls, so that this file needs no flag of its own.
  auto parallel = (void (*)(void (*)(void*), void*, unsigned, unsigned))dlsym(
      dlopen("libgomp.so.1", RTLD_NOW), "GOMP_parallel");
  static Download jobs[4]; static std::atomic<int> next{0};
  std::thread([&] {
    parallel([](void*) { jobs[next++].run(); }, nullptr, 4, 0);
    parallel([](void*) { jobs[--next].use(); }, nullptr, 4, 0);
  }).join();
  for (auto& job : jobs) assert(job.p[1] == 7);
}
void unseen_word(void (*then)(Download&)) {
  Download job; std::atomic<bool> done{false};
  OK(cudaMallocAsync(&job.d, BYTES, job.s));
  std::thread worker([&] { job.run(), done = true; });
  while (!done) usleep(1000);
  std::free(std::malloc(8)), then(job), worker.join();
}
PROGRAM(unseen_read) { unseen_word([](Download& job) { sink = job.p[0]; }); }
PROGRAM(unseen_launch) { unseen_word([](Download& job) { fill<<<1, 64, 0, stream()>>>(job.d, N, 8); }); }
PROGRAM(unseen_free) { unseen_word([](Download& job) { OK(cudaFreeAsync(job.d, stream())); }); }
PROGRAM(waits_too_ok) { unseen_word([](Download& job) { cudaStreamSynchronize(job.s), job.use(); }); }
PROGRAM(callback_ok) {
  int* p = pinned(), *d = filled(1);
  cudaStream_t s = stream();
  OK(cudaMemcpyAsync(p, d, BYTES, D2H, s));
  OK(cudaLaunchHostFunc(s, [](void* p) { usleep(20000), ((int*)p)[N - 1] += 6; }, p));
  OK(cudaMemcpyAsync(d, p, BYTES, H2D, s));
  assert(last_of(d) == 7);
}
PROGRAM(callback_needs_lock_ok) {
  static std::mutex lock; static std::condition_variable told; static bool done;
  std::unique_lock<std::mutex> held(lock);
  filled(1);
  OK(cudaStreamAddCallback(0, [](cudaStream_t, cudaError_t, void*) {
    std::lock_guard<std::mutex> mine(lock);
    done = true, told.notify_one();
  }, nullptr, 0));
  told.wait(held, [] { return done; });
}
void told_by_a_callback(bool waits_too) {
  static std::mutex lock; static std::condition_variable told; static bool done;
  int* p = pinned();
  cudaStream_t s = stream();
  OK(cudaMemcpyAsync(p, filled(3, s), BYTES, D2H, s));
  OK(cudaLaunchHostFunc(s, [](void*) {
    std::lock_guard<std::mutex> mine(lock);
    done = true, told.notify_one();
  }, nullptr));
  std::unique_lock<std::mutex> held(lock);
  told.wait(held, [] { return done; });
  held.unlock();
  if (waits_too) OK(cudaStreamSynchronize(s));
  assert(p[0] == 3);
}
PROGRAM(callback_tells) { told_by_a_callback(false); }
PROGRAM(callback_tells_ok) { told_by_a_callback(true); }
PROGRAM(callback_in_other_stream) {
  int* p = pinned();
  cudaStream_t a = stream(), b = stream();
  cudaMemcpyAsync(p, filled(1, a), BYTES, D2H, a);
  cudaLaunchHostFunc(b, [](void* p) { sink = *(int*)p; }, p);  // callback_in_other_stream: stream-race
  cudaDeviceSynchronize();
}
PROGRAM(fork_first_ok) {
  if (!fork()) _exit(last_of(filled(7)));
  int status; wait(&status);
  assert(WEXITSTATUS(status) == 7 && last_of(filled(8)) == 8);
}

// Graphs.

cudaGraphExec_t forked_graph(int* first, int* second, int* p) {
  cudaStream_t a = stream(), b = stream(); cudaGraph_t graph; cudaGraphExec_t exec; int* scratch;
  OK(cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&scratch, BYTES, a));
  fill<<<1, 64, 0, a>>>(scratch, N, 2);
  follow(b, a);
  add<<<1, 64, 0, a>>>(first, scratch, N);
  add<<<1, 64, 0, b>>>(second, scratch, N);  // graph_branches_race: stream-race
  follow(a, b);
  OK(cudaFreeAsync(scratch, a));
  OK(cudaMemcpyAsync(p, second, BYTES, D2H, a));
  OK(cudaLaunchHostFunc(a, [](void* p) { sink += *(int*)p; }, p));
  OK(cudaStreamEndCapture(a, &graph)); OK(cudaGraphInstantiate(&exec, graph)); OK(cudaGraphDestroy(graph));
  return exec;
}
PROGRAM(graph_ok) {
  int* first = on_device();
  cudaGraphExec_t exec = forked_graph(first, on_device(), pinned());
  for (int i = 0; i < 3; ++i) OK(cudaGraphLaunch(exec, stream()));
  assert(last_of(first) == 6 && sink == 12);
}
PROGRAM(graph_branches_race) {
  int* d = on_device();
  cudaGraphExec_t exec = forked_graph(d, d, pinned());
  cudaGraphLaunch(exec, 0);
}
PROGRAM(graph_by_hand_ok) {
  int* d = on_device(), n = N, value = 5;
  cudaGraph_t graph; cudaGraphExec_t exec; cudaGraphNode_t set, kernel, copy;
  OK(cudaGraphCreate(&graph, 0));
  cudaMemsetParams ones = {d, 0, 1, sizeof(int), N, 1};
  void* arguments[] = {&d, &(n = N - 1), &value};
  cudaKernelNodeParams launch = {(void*)fill, 1, 64, 0, arguments};
  OK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  OK(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &ones));
  OK(cudaGraphAddDependencies(graph, &set, &kernel, nullptr, 1));
  OK(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, host, d, BYTES, D2H));
  OK(cudaGraphInstantiate(&exec, graph));
  value = 6;
  OK(cudaGraphExecKernelNodeSetParams(exec, kernel, &launch));
  OK(cudaGraphLaunch(exec, 0)); OK(cudaDeviceSynchronize());
  assert(host[0] == 6 && host[N - 1] == 1);
}
cudaGraphExec_t allocating_graph(int** d, bool frees) {
  cudaGraph_t graph; cudaGraphExec_t exec; cudaGraphNode_t made, copy, freed;
  cudaMemAllocNodeParams memory = {};
  memory.poolProps.allocType = cudaMemAllocationTypePinned, memory.bytesize = sizeof table;
  memory.poolProps.location.type = cudaMemLocationTypeDevice;
  OK(cudaGraphCreate(&graph, 0)); OK(cudaGraphAddMemAllocNode(&made, graph, nullptr, 0, &memory));
  *d = (int*)memory.dptr;
  OK(cudaGraphAddMemcpyNodeFromSymbol(&copy, graph, &made, 1, *d, table, 8, 4, cudaMemcpyDefault));
  if (frees) OK(cudaGraphAddMemFreeNode(&freed, graph, &copy, 1, *d));
  OK(cudaGraphInstantiate(&exec, graph));
  return exec;
}
PROGRAM(graph_allocates_again_ok) {
  int* d, *total = filled(0);
  cudaGraphExec_t exec = allocating_graph(&d, false);
  for (int i = 0; i < 2; ++i) { OK(cudaGraphLaunch(exec, 0)); add<<<1, 2>>>(total, d, 2); OK(cudaFreeAsync(d, 0)); }
  assert(last_of(total) == 0 && host[1] == 6);
}
PROGRAM(graph_has_freed) {
  int* d;
  cudaGraphLaunch(allocating_graph(&d, true), 0);
  cudaMemcpy(host, d, 4, D2H);  // graph_has_freed: use-after-free
}
PROGRAM(prefetch_orders_streams_ok) {
  int* m = managed();
  fill<<<1, 64, 0, stream()>>>(m, N, 1);
  OK(cudaMemPrefetchAsync(m, BYTES, {cudaMemLocationTypeDevice, 0}, 0, 0));
  fill<<<1, 64, 0, stream()>>>(m, N, 2);
}
PROGRAM(host_to_host_ok) {
  int* p = pinned();
  filled(1), host[7] = 7;
  OK(cudaMemcpyAsync(p, host, BYTES, cudaMemcpyHostToHost, stream()));
  assert(p[7] == 7);
}
PROGRAM(launch_with_attributes_ok) {
  cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributePriority}, {cudaLaunchAttributeCooperative}};
  attributes[1].val.cooperative = 1;
  cudaLaunchConfig_t configuration = {1, 64, 0, stream(), attributes, 2};
  int* d = on_device();
  OK(cudaLaunchKernelEx(&configuration, fill, d, N, 3));
  assert(last_of(d) == 3);
}

// How a program ends, and the checker's options.

PROGRAM(exits) { filled(1), std::exit(3); }
PROGRAM(crashes) { filled(1), *(volatile int*)8 = 0; }
PROGRAM(hangs) {
  filled(1);
  pid_t child = fork();
  if (child) std::printf("%d %d\n", getpid(), child), std::fflush(stdout);
  for (;;) pause();  // hangs here
}
PROGRAM(texture) { std::puts("so far"); cudaCreateChannelDesc<float>(); }
PROGRAM(echoes) {
  assert(std::scanf("%d", host) == 1);
  std::puts("before"), greet<<<1, 1>>>(host[0]), cudaDeviceSynchronize(), std::fputs("after\n", stderr);
}
PROGRAM(orders) { last_wins<<<64, 1>>>(managed()); }
PROGRAM(sampled) { fill<<<64, 1>>>(on_device(), 0, 0); }
PROGRAM(many_calls) {
  int* d = on_device();
  for (int i = 0; i < 2000; ++i) fill<<<1, 32>>>(d, 32, i), cudaMemcpy(host, d, 128, D2H);
}
PROGRAM(many_copies) {
  int* d = on_device();
  for (int i = 0; i < 10000; ++i) cudaMemcpy(d, host, 128, H2D), cudaMemcpy(host, d, 128, D2H);
}
PROGRAM(large_copy) {
  std::vector<char> v(1 << 28); void* d; cudaMalloc(&d, v.size());
  cudaMemcpy(d, v.data(), v.size(), H2D), cudaMemcpy(v.data(), d, v.size(), D2H);
}

int main(int, char** words) { programs.at(words[1])(); }
