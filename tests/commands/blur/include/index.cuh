#pragma once
namespace img {
template <class T> __device__ T load(const T* p, int i) {
  return p[i];
}
template <class T> __device__ T own_and_next(const T* p, int i) {
  T own = load(p, i);
  return own + load(p, i + 1);
}
}
