// What the kernels offer to op_kernels.h. Nothing here or behind it depends on TensorFlow.
// Every array is dense, row-major float32. Callers have checked the shapes and the limits.
#pragma once

#include <cstdint>
#include <functional>

namespace tf_caps {

// A kernel numbers the M (h + 1) (w + 1) cells between texels, and pixel coordinates, in float32.
constexpr int64_t kMaxCells = int64_t{1} << 24;
constexpr int64_t kMaxCanvasSide = int64_t{1} << 22;

enum class Variant : int32_t { kAlpha, kOpacity, kTemperature };

struct Shape {
  int64_t batch, parts;   // B, M
  int64_t rows, columns;  // h, w of a template
  int64_t height, width;  // H, W of the canvas
  int64_t channels;       // C
  bool shared_templates;  // whether their batch axis is 1 and stands for every example
  bool shared_masks;
};

// The inputs of the likelihood, or a gradient for each. Rendering uses templates and poses only.
template <class Pointer>
struct Tensors {
  Pointer images;            // [B,H,W,C]
  Pointer templates;         // [1|B,M,h,w,C]
  Pointer masks;             // [1|B,M,h,w], alpha logits or opacity; empty with a temperature
  Pointer poses;             // [B,M,2,3]
  Pointer presence;          // [B,M]
  Pointer colors;            // [B,M,C]
  Pointer background;        // [B]
  Pointer background_logit;  // [B]
  Pointer scale;             // [B]
  Pointer temperature;       // [B]
};
using Inputs = Tensors<const float*>;
using Gradients = Tensors<float*>;

namespace cpu {

struct Pool {
  int threads;
  // Calls task(0) ... task(count - 1), each once and on any thread, and waits for them.
  std::function<void(int count, const std::function<void(int)>& task)> run;
};

void render(const Pool&, const Shape&, const Inputs&, float* canvases);
void render_gradients(const Pool&, const Shape&, const Inputs&, const float* upstream,
                      const Gradients&);

// `unit_gradients` may be null. Otherwise the same pass fills it with the gradients of the sum
// over the batch, end to end: as many floats as the inputs have together. Without `texels`,
// those of the templates and masks, which cost most, are left 0.
void log_likelihood(const Pool&, const Shape&, Variant, const Inputs&, float* values,
                    float* unit_gradients, bool texels = true);

// Scales `unit_gradients` by `upstream` [B] where that is enough, and makes a new pass otherwise.
void log_likelihood_gradients(const Pool&, const Shape&, Variant, const Inputs&,
                              const float* unit_gradients, const float* upstream, const Gradients&,
                              bool texels = true);

}  // namespace cpu

// Pointers are to device memory. Each call queues work on a CUDA stream, and returns null or the
// text of a launch error. The names are plain C so that they can be called without TensorFlow.
extern "C" {

const char* tf_caps_cuda_render(void* stream, const Shape&, const Inputs&, float* canvases);
const char* tf_caps_cuda_render_gradients(void* stream, const Shape&, const Inputs&,
                                          const float* upstream, const Gradients&);

// `saved` passes from the first to the second: 4 floats a pixel and channel, then 8 a part.
const char* tf_caps_cuda_log_likelihood(void* stream, const Shape&, Variant, const Inputs&,
                                        float* values, float* saved);
const char* tf_caps_cuda_log_likelihood_gradients(void* stream, const Shape&, Variant,
                                                  const Inputs&, const float* saved,
                                                  const float* upstream, const Gradients&);
}

}  // namespace tf_caps
