#include <cuda/annotated_ptr>
#include <cuda/atomic>

KERNEL(cache_hints) {
  using Property = cuda::access_property;
  const int* own = in + threadIdx.x;
  note(out, __ldg(own) + __ldca(own + 1) + __ldcg(own + 2) + __ldcs(own + 3) + __ldcv(own + 4));
  note(out, *cuda::annotated_ptr<const int, Property::streaming>(own + 5));
  note(out, *cuda::associate_access_property(own + 6, Property(Property::persisting{}, 0.5f)));
  cuda::apply_access_property(in, 256, Property::normal{});
  __prof_trigger(1);
}

// The order of the threads makes no difference to any total.
KERNEL(scoped_atomics) {
  __shared__ struct { unsigned long long wide; int flag, passed, most, lock, total; float sum; short two[2]; char four[4]; } all;
  using cuda::atomic_ref, cuda::thread_scope_block;
  int x = in[blockIdx.x * THREADS + threadIdx.x];
  if (threadIdx.x == 0) all = {};
  __syncthreads();
  atomic_ref<int, thread_scope_block> flag(all.flag), lock(all.lock);
  if (threadIdx.x == 127) all.passed = x, flag.store(1, cuda::memory_order_release);
  if (threadIdx.x < 64) flag.wait(0, cuda::memory_order_acquire), note(out, all.passed);
  if (threadIdx.x % 16 == 0) {
    while (lock.exchange(1, cuda::memory_order_acquire)) {}
    all.total += x;
    lock.store(0, cuda::memory_order_release);
  }
  atomic_ref<unsigned long long, cuda::thread_scope_device>(all.wide) -= x;
  atomic_ref<float, thread_scope_block>(all.sum).fetch_add(x % 9, cuda::memory_order_relaxed);
  atomic_ref<short, thread_scope_block>(all.two[x % 2]).fetch_add(x, cuda::memory_order_relaxed);
  atomic_ref<char, thread_scope_block>(all.four[x % 4]).fetch_xor(x >> 2, cuda::memory_order_relaxed);
  atomicMax_block(&all.most, x);
  __syncthreads();
  note(out, all.wide >> 20), note(out, all.sum), note(out, all.most), note(out, all.total);
  note(out, all.two[x % 2]), note(out, all.four[x % 4]);
}
