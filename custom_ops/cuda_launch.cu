// Runs the kernels of cuda_render.h and cuda_likelihood.h on a GPU. It builds without TensorFlow.
#include <cuda_runtime.h>

#include <algorithm>

#include "cuda_sampling.h"

namespace tf_caps::cuda {
namespace {

struct Block {
  int64_t index;
  float* shared;

  template <class Body>
  TF_CAPS_DEVICE void each_thread(Body body) const {
    body(static_cast<int>(threadIdx.x));
    __syncthreads();
  }

  TF_CAPS_DEVICE void add(float* target, float value) const { atomicAdd(target, value); }

  TF_CAPS_DEVICE void add_sum(float* target, float value) const {
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      value += __shfl_down_sync(0xffffffffu, value, distance);
    }
    if (threadIdx.x % kWarp == 0) atomicAdd(target, value);
  }
};

template <class Kernel>
__global__ void __launch_bounds__(kThreads) run(const Kernel kernel, int64_t blocks) {
  extern __shared__ float shared[];
  for (Block block = {blockIdx.x, shared}; block.index < blocks; block.index += gridDim.x) {
    kernel(block);
  }
}

// Queues work on a stream until something fails.
class Queue {
 public:
  explicit Queue(void* stream) : stream_(static_cast<cudaStream_t>(stream)) {}

  void clear(float* array, int64_t count) {
    if (count == 0 || status_ != cudaSuccess) return;
    status_ = cudaMemsetAsync(array, 0, count * sizeof(float), stream_);
  }

  template <class Kernel>
  void launch(Kernel kernel, int64_t blocks, int64_t shared_floats) {
    if (blocks == 0 || status_ != cudaSuccess) return;
    const dim3 grid(static_cast<unsigned>(std::min<int64_t>(blocks, 1 << 30)));
    void* arguments[] = {&kernel, &blocks};
    status_ = cudaLaunchKernel(run<Kernel>, grid, dim3(kThreads), arguments,
                               shared_floats * sizeof(float), stream_);
  }

  const char* error() const {
    return status_ == cudaSuccess ? nullptr : cudaGetErrorString(status_);
  }

 private:
  cudaStream_t stream_;
  cudaError_t status_ = cudaSuccess;
};

}  // namespace
}  // namespace tf_caps::cuda

#include "cuda_exports.h"
