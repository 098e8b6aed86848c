// Keep the best of some overlapping boxes, after torchvision's non-maximum suppression.

#include <cuda_fp16.h>

#include <algorithm>

#include "../../support.cuh"

constexpr int THREADS = 64;
constexpr float THRESHOLD = 0.2f;

// A box is four numbers: the x and y where it starts, and the x and y where it ends.
template <class T>
__device__ T common_length(const T* p, const T* q, int axis) {
  T start = p[axis] > q[axis] ? p[axis] : q[axis];
  T end = p[axis + 2] < q[axis + 2] ? p[axis + 2] : q[axis + 2];
  return end > start ? end - start : T(0);
}

template <class T>
__device__ auto common_area(const T* p, const T* q) {
  T across = common_length(p, q, 0), down = common_length(p, q, 1);
  return across * down;  // FAULT: an area, in the type of a side
}

// Intersection over union. What a box has in common with itself is its own area.
template <class T>
__device__ float overlap(const T* p, const T* q) {
  auto shared = common_area(p, q);
  auto covered = common_area(p, p) + common_area(q, q) - shared;
  return shared / covered;
}

template <class T>
__global__ void compare_boxes(const T* boxes, int count, float* ratios) {
  int box = blockIdx.x * blockDim.x + threadIdx.x;
  for (int later = box + 1; later < count; ++later)
    ratios[box * count + later] = overlap(boxes + 4 * box, boxes + 4 * later);
}

std::vector<int> survivors(const std::vector<float>& ratios, int count) {
  std::vector<int> kept(count, 1);
  for (int box = 0; box < count; ++box)
    for (int later = box + 1; kept[box] && later < count; ++later)
      if (ratios[box * count + later] > THRESHOLD) kept[later] = 0;
  return kept;
}

template <class T>
std::vector<float> ratios_on_gpu(const std::vector<float>& corners, int count) {
  T* boxes = to_device(std::vector<T>(corners.begin(), corners.end()));
  float* ratios = to_device(std::vector<float>(count * count));
  compare_boxes<<<(count + THREADS - 1) / THREADS, THREADS>>>(boxes, count, ratios);
  return to_host(ratios, count * count);
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--width --height --count --shift --dtype");
  int width = flags.integer("--width", 908), height = flags.integer("--height", 666);
  int count = flags.integer("--count", 37), shift = flags.integer("--shift", 1);
  std::string dtype = flags.text("--dtype", "float16");
  require(width >= 1 && height >= 1 && count >= 2 && count <= 4096 && shift >= 0,
          "width and height are at least 1, count is 2 to 4,096, and shift is at least 0");
  require(width + shift * (count - 1.0) <= 2048 && height <= 2048,
          "the boxes must end by 2,048, up to which float16 holds every integer");
  require(dtype == "float16" || dtype == "float32", "dtype is float16 or float32");

  std::vector<float> corners, exact(count * count);
  for (int box = 0; box < count; ++box) {
    for (int corner : {box * shift, 0, box * shift + width, height}) corners.push_back(corner);
    for (int later = box + 1; later < count; ++later) {
      double shared = std::max(width - (later - box) * shift, 0);
      exact[box * count + later] = shared / (2 * width - shared);
    }
  }
  std::vector<float> ratios = dtype == "float16" ? ratios_on_gpu<__half>(corners, count)
                                                 : ratios_on_gpu<float>(corners, count);
  std::vector<int> got = survivors(ratios, count), expected = survivors(exact, count);
  printf("overlap of the first two boxes: %.3f\n", ratios[1]);
  printf("boxes kept: %td, expected %td\n", std::count(got.begin(), got.end(), 1),
         std::count(expected.begin(), expected.end(), 1));
  output("got", got);
  output("expected", expected);
  output("ratio", ratios[1]);
}
