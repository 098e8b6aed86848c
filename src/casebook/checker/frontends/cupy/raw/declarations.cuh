// Makes the compiler say what a kernel's parameters are, as comments in its PTX.
// Every name is prefixed, since the program's -D options apply here too.
struct __half;
struct __half2;

// The kind is numpy's letter, or V for a struct and v for what has no size.
template <char casebook_K, int casebook_N = 1> struct casebook_is {
  static const int casebook_kind = casebook_K, casebook_lanes = casebook_N;
};
template <class casebook_T, class = void> struct casebook_type
    : casebook_is<__is_enum(casebook_T) ? 'i' : 'V'> {};
template <class casebook_T>
struct casebook_type<casebook_T, decltype(void(((casebook_T*)0)->imag()))> : casebook_is<'c'> {};
template <class casebook_T> struct casebook_type<casebook_T*> : casebook_is<'P'> {};

#define CASEBOOK_ONE(T, K, N) template <> struct casebook_type<T> : casebook_is<K, N> {};
#define CASEBOOK_ALL(T, V, K) \
  CASEBOOK_ONE(T, K, 1) CASEBOOK_ONE(V##1, K, 1) CASEBOOK_ONE(V##2, K, 2) \
  CASEBOOK_ONE(V##3, K, 3) CASEBOOK_ONE(V##4, K, 4)
CASEBOOK_ONE(bool, 'b', 1) CASEBOOK_ONE(char, 'i', 1)
CASEBOOK_ONE(__half, 'f', 1) CASEBOOK_ONE(__half2, 'f', 2)
CASEBOOK_ALL(float, float, 'f') CASEBOOK_ALL(double, double, 'f')
CASEBOOK_ALL(signed char, char, 'i') CASEBOOK_ALL(unsigned char, uchar, 'u')
CASEBOOK_ALL(short, short, 'i') CASEBOOK_ALL(unsigned short, ushort, 'u')
CASEBOOK_ALL(int, int, 'i') CASEBOOK_ALL(unsigned, uint, 'u')
CASEBOOK_ALL(long, long, 'i') CASEBOOK_ALL(unsigned long, ulong, 'u')
CASEBOOK_ALL(long long, longlong, 'i') CASEBOOK_ALL(unsigned long long, ulonglong, 'u')

template <class casebook_T, class = void> struct casebook_item : casebook_is<'v'> {
  static const int casebook_size = 0, casebook_alignment = 1;
};
template <class casebook_T>
struct casebook_item<casebook_T, decltype(void(sizeof(casebook_T)))> : casebook_type<casebook_T> {
  static const int casebook_size = sizeof(casebook_T), casebook_alignment = alignof(casebook_T);
};

// What a pointer leads to, without qualifiers, and without the bounds of an array.
template <class casebook_T> struct casebook_bare : casebook_item<casebook_T> {};
template <class casebook_T> struct casebook_bare<const volatile casebook_T> : casebook_item<casebook_T> {};
template <class casebook_T, decltype(sizeof(0)) casebook_N>
struct casebook_bare<const volatile casebook_T[casebook_N]> : casebook_bare<const volatile casebook_T> {};

template <class casebook_T> struct casebook_parameter : casebook_item<casebook_T> {
  static const int casebook_is_pointer = 0;
};
template <class casebook_T>
struct casebook_parameter<casebook_T*> : casebook_bare<const volatile casebook_T> {
  static const int casebook_is_pointer = 1;
};

template <class casebook_T> __device__ __forceinline__ int casebook_say() {
  asm volatile("// casebook parameter %0 %1 %2 %3 %4" ::"n"(casebook_T::casebook_is_pointer),
               "n"(casebook_T::casebook_kind), "n"(casebook_T::casebook_lanes),
               "n"(casebook_T::casebook_size), "n"(casebook_T::casebook_alignment));
  return 0;
}
template <class casebook_F> struct casebook_kernel;
template <class... casebook_T> struct casebook_kernel<void (*)(casebook_T...)> {
  static __device__ __forceinline__ void casebook_say_all() {
    int casebook_each[] = {0, casebook_say<casebook_parameter<casebook_T>>()...};
    (void)casebook_each;
  }
};
template <class casebook_F> __host__ __device__ casebook_kernel<casebook_F> casebook_of(casebook_F);
