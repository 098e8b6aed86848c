from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void store(const double* fresh, double* cache, int width, int step) {
  int i = threadIdx.x;
  cache[step * width + i] = fresh[i];
}

__global__ void average(const double* cache, double* out, int width, int step) {
  int i = threadIdx.x;
  double total = 0;
  for (int earlier = 0; earlier <= step; ++earlier) total += cache[earlier * width + i];
  out[step * width + i] = total / (step + 1);
}

std::vector<double> solve(const std::vector<double>& tokens, int width) {
  int steps = tokens.size() / width;
  size_t row = width * sizeof(double);
  double *d_fresh, *d_cache, *d_out;
  cudaMalloc(&d_fresh, row);
  cudaMalloc(&d_cache, steps * row);
  cudaMalloc(&d_out, steps * row);
  cudaMemset(d_out, 0, steps * row);
  cudaStream_t stream;
  cudaStreamCreate(&stream);

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  for (int step = 0; step < steps; ++step) {
    cudaMemcpy(d_fresh, &tokens[step * width], row, cudaMemcpyHostToDevice);
    if (step == 0) {
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
      store<<<1, width, 0, stream>>>(d_fresh, d_cache, width, step);
      average<<<1, width, 0, stream>>>(d_cache, d_out, width, step);
      cudaStreamEndCapture(stream, &graph);
      cudaGraphInstantiate(&executable, graph, 0);
    }
    cudaGraphLaunch(executable, stream);
    cudaStreamSynchronize(stream);
  }

  std::vector<double> out(tokens.size());
  cudaMemcpy(out.data(), d_out, steps * row, cudaMemcpyDeviceToHost);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
  cudaFree(d_fresh);
  cudaFree(d_cache);
  cudaFree(d_out);
  return out;
}

int main() {
  for (double mean : solve({2, 4, 9}, 1)) printf("%g ", mean);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_STORE = """\
@@
-__global__ void store(const double* fresh, double* cache, int width, int step) {
-  int i = threadIdx.x;
+__global__ void store(const double* fresh, double* cache, int width, const int* position) {
+  int i = threadIdx.x, step = *position;
"""

_AVERAGE = """\
@@
-__global__ void average(const double* cache, double* out, int width, int step) {
-  int i = threadIdx.x;
+__global__ void average(const double* cache, double* out, int width, const int* position) {
+  int i = threadIdx.x, step = *position;
"""

_HOST = """\
@@
+  int* d_position;
+  cudaMalloc(&d_position, sizeof(int));
   for (int step = 0; step < steps; ++step) {
+    cudaMemcpy(d_position, &step, sizeof(int), cudaMemcpyHostToDevice);
@@
-      store<<<1, width, 0, stream>>>(d_fresh, d_cache, width, step);
+      store<<<1, width, 0, stream>>>(d_fresh, d_cache, width, d_position);
"""

_SECOND_LAUNCH = """\
@@
-      average<<<1, width, 0, stream>>>(d_cache, d_out, width, step);
+      average<<<1, width, 0, stream>>>(d_cache, d_out, width, d_position);
"""

_FREE = """\
@@
   cudaFree(d_out);
+  cudaFree(d_position);
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_STORE + _AVERAGE + _HOST + _SECOND_LAUNCH + _FREE,
    near_miss=_STORE + _HOST + _FREE,
    task=(
        "This program is given one token at a time, as a row of numbers. It stores the row in a "
        "cache, and then averages all the rows so far. It captures its two launches in a CUDA "
        "graph once, and replays that for every token. Only the first row of the result is ever "
        "written. Make every row right, without patching the graph. There are at most 32 tokens."
    ),
    hint=(
        "A graph keeps the value of each argument, but not the memory that a pointer leads to. "
        "What `d_fresh` points to changes with every token. Could the step do so too?"
    ),
    derived={"width": lambda arguments: arguments["tokens"].shape[1]},
)
