// What the generated kernels are written with. Nothing here has undefined behaviour.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

typedef signed char s8;
typedef unsigned char u8;
typedef short s16;
typedef unsigned short u16;
typedef int s32;
typedef unsigned u32;
typedef long long s64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef __half f16;
typedef __half2 f16x2;
typedef __nv_bfloat16 bf16;
typedef __nv_bfloat162 bf16x2;

#define INLINE __device__ __forceinline__
#define AT(row) (((row) * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x)
#define IN(T, row) as<T>(in[AT(row)])
#define OUT(row, value) out[AT(row)] = bits(value)

template <class T> INLINE T as(u64 word) { T x; memcpy(&x, &word, sizeof x); return x; }
template <class T> INLINE u64 bits(T x) { u64 word = 0; memcpy(&word, &x, sizeof x); return word; }

// C++ does not say which NaN a result is.
template <class T> INLINE T tidy(T x) { return x; }
INLINE f32 tidy(f32 x) { return x != x ? 7.0f : x; }
INLINE f64 tidy(f64 x) { return x != x ? 7.0 : x; }
INLINE f16 tidy(f16 x) { return __hisnan(x) ? f16(7.0f) : x; }
INLINE bf16 tidy(bf16 x) { return __hisnan(x) ? bf16(7.0f) : x; }
INLINE f16x2 tidy(f16x2 x) { return f16x2(tidy(x.x), tidy(x.y)); }
INLINE bf16x2 tidy(bf16x2 x) { return bf16x2(tidy(x.x), tidy(x.y)); }

template <class T> INLINE T divisor(T x) { return x == 0 || x == T(-1) ? T(3) : x; }
template <class T> INLINE T within(T x, T most) { return x > -most && x < most ? x : T(1); }
template <class T> INLINE void mix(u64 &sum, T x) { sum = (sum ^ sum >> 29) * 31 + bits(tidy(x)); }

template <class A, class B, class C> struct Record { A a; B b; C c; s32 low : 5; u32 high : 11; };
