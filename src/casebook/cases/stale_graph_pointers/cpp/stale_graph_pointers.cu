// Fill a key/value cache by replaying a CUDA graph, after llama.cpp's CUDA backend.

#include <cstdint>
#include <set>

#include "../../support.cuh"

constexpr int WIDTH = 4;  // numbers in one key, or in one value

// Stands for a layer's arithmetic. It leaves a key in `fresh`, and then a value.
__global__ void project(const int* token, int layer, int* fresh) {
  int i = threadIdx.x;
  fresh[i] = 1 + (11 * *token + 2 * WIDTH * layer + i) % 127;
}

__global__ void copy_8(const int* source, uint8_t* destination) {
  destination[threadIdx.x] = source[threadIdx.x];
}

__global__ void copy_16(const int* source, uint8_t* destination) {
  reinterpret_cast<uint16_t*>(destination)[threadIdx.x] = source[threadIdx.x];
}

struct Copy {
  void (*kernel)(const int*, uint8_t*);
  uint8_t* destination;
};

struct Graph {
  cudaGraphExec_t executable;
  std::vector<cudaGraphNode_t> nodes;
};

void launch_layers(const std::vector<Copy>& copies, int* token, int* fresh, cudaStream_t stream) {
  for (size_t layer = 0; layer < copies.size() / 2; ++layer) {
    Copy key = copies[2 * layer], value = copies[2 * layer + 1];
    project<<<1, 2 * WIDTH, 0, stream>>>(token, layer, fresh);
    key.kernel<<<1, WIDTH, 0, stream>>>(fresh, key.destination);
    value.kernel<<<1, WIDTH, 0, stream>>>(fresh + WIDTH, value.destination);
  }
}

Graph capture(const std::vector<Copy>& copies, int* token, int* fresh, cudaStream_t stream) {
  cudaGraph_t recorded;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch_layers(copies, token, fresh, stream);  // recorded, and not run
  check(cudaStreamEndCapture(stream, &recorded));

  Graph graph;
  size_t count;
  check(cudaGraphInstantiate(&graph.executable, recorded, 0));
  check(cudaGraphGetNodes(recorded, nullptr, &count));
  graph.nodes.resize(count);
  check(cudaGraphGetNodes(recorded, graph.nodes.data(), &count));
  return graph;
}

// Give each copy in the graph this token's destination.
void patch(const Graph& graph, const std::vector<Copy>& copies) {
  std::vector<uint8_t*> destinations;
  void* copy_kernel = nullptr;
  for (const Copy& copy : copies) {
    destinations.push_back(copy.destination);
    if (!copy_kernel) copy_kernel = (void*)copy.kernel;  // FAULT: only the first
  }
  size_t next = 0;
  for (cudaGraphNode_t node : graph.nodes) {
    cudaKernelNodeParams launch;
    check(cudaGraphKernelNodeGetParams(node, &launch));
    if (launch.func == copy_kernel) {
      void* arguments[] = {launch.kernelParams[0], &destinations.at(next++)};
      launch.kernelParams = arguments;
      check(cudaGraphExecKernelNodeSetParams(graph.executable, node, &launch));
    }
  }
}

// Row r of the cache begins at starts[r], and has sizes[r] bytes for each number.
std::vector<uint8_t> generate(const std::vector<int>& sizes, const std::vector<int>& starts,
                              int tokens, bool no_graph) {
  uint8_t* cache = to_device(std::vector<uint8_t>(starts.back()));
  int* token = device_array<int>(1);
  int* fresh = device_array<int>(2 * WIDTH);
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  Graph graph;
  for (int position = 0; position < tokens; ++position) {
    check(cudaMemcpy(token, &position, sizeof(int), cudaMemcpyHostToDevice));
    std::vector<Copy> copies;
    for (size_t row = 0; row < sizes.size(); ++row) {
      uint8_t* slot = cache + starts[row] + position * WIDTH * sizes[row];
      copies.push_back({sizes[row] == 1 ? copy_8 : copy_16, slot});
    }
    if (no_graph) {
      launch_layers(copies, token, fresh, stream);
    } else {
      if (position == 0) graph = capture(copies, token, fresh, stream);
      if (position > 0) patch(graph, copies);
      check(cudaGraphLaunch(graph.executable, stream));
    }
    check(cudaStreamSynchronize(stream));
  }
  return to_host(cache, starts.back());
}

// The cache has a row of keys and a row of values for each layer, and a slot for each token.
int main(int argc, char** argv) {
  Flags flags(argc, argv, "--layers --tokens --key-bits --value-bits --no-graph");
  int layers = flags.integer("--layers", 2), tokens = flags.integer("--tokens", 4);
  int bits[] = {flags.integer("--key-bits", 8), flags.integer("--value-bits", 16)};
  require(layers >= 1 && layers <= 32 && tokens >= 1 && tokens <= 64,
          "layers is 1 to 32, and tokens is 1 to 64");
  for (int each : bits) require(each == 8 || each == 16, "keys and values have 8 or 16 bits");

  std::vector<int> sizes, starts{0}, got, expected;
  for (int row = 0; row < 2 * layers; ++row) {
    sizes.push_back(bits[row % 2] / 8);
    starts.push_back(starts[row] + tokens * WIDTH * sizes[row]);
  }
  std::vector<uint8_t> cache = generate(sizes, starts, tokens, flags.has("--no-graph"));

  int right = 0;
  for (int row = 0; row < 2 * layers; ++row) {
    printf("layer %d %s", row / 2, row % 2 ? "values:" : "keys:  ");
    for (int position = 0; position < tokens; ++position) {
      bool is_right = true, is_empty = true;
      for (int i = 0; i < WIDTH; ++i) {
        uint8_t* bytes = &cache[starts[row] + (position * WIDTH + i) * sizes[row]];
        got.push_back(sizes[row] == 1 ? bytes[0] : bytes[0] + 256 * bytes[1]);
        expected.push_back(1 + (11 * position + WIDTH * row + i) % 127);
        is_right &= got.back() == expected.back();
        is_empty &= got.back() == 0;
      }
      printf(" %s", is_right ? "right" : is_empty ? "EMPTY" : "WRONG");
      right += is_right;
    }
    printf("\n");
  }
  printf("slots that are right: %d of %d\n", right, 2 * layers * tokens);
  output("got", got);
  output("expected", expected);
}
