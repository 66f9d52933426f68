// Runs the CUDA kernels on the host, a block and a thread at a time. That shows faults of indexing
// and arithmetic. It cannot show every race, and says nothing of speed.
#include <vector>

#include "cuda_sampling.h"

namespace tf_caps::cuda {

struct Block {
  int64_t index;
  float* shared;
  const char*& error;
  std::vector<float*> summed = {};

  // Odd blocks run backwards, so that a thread which relies on an earlier one goes wrong.
  template <class Body>
  void each_thread(Body body) {
    std::vector<float*> summed_by_warp;
    for (int turn = 0; turn < kThreads; ++turn) {
      summed.clear();
      body(index % 2 ? kThreads - 1 - turn : turn);
      if (turn % kWarp == 0) summed_by_warp = summed;
      if (summed != summed_by_warp) error = "the threads of a warp disagree on add_sum";
    }
  }

  void add(float* target, float value) { *target += value; }

  void add_sum(float* target, float value) {
    summed.push_back(target);
    *target += value;
  }
};

class Queue {
 public:
  explicit Queue(void* /*stream*/) {}

  void clear(float* array, int64_t count) {
    for (int64_t k = 0; k < count; ++k) array[k] = 0;
  }

  template <class Kernel>
  void launch(const Kernel& kernel, int64_t blocks, int64_t shared_floats) {
    if (shared_floats > 48 * 1024 / 4) error_ = "too much shared memory";
    for (int64_t index = 0; index < blocks; ++index) {
      std::vector<float> shared(shared_floats, NAN);
      Block block = {index, shared.data(), error_};
      kernel(block);
    }
  }

  const char* error() const { return error_; }

 private:
  const char* error_ = nullptr;
};

}  // namespace tf_caps::cuda

#include "cuda_exports.h"
