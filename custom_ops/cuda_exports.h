// Defines the four CUDA functions of renderer.h. Include it once, after defining cuda::Queue.
#pragma once

#include "cuda_likelihood.h"
#include "cuda_render.h"

namespace tf_caps {

const char* tf_caps_cuda_render(void* stream, const Shape& shape, const Inputs& in,
                                float* canvases) {
  cuda::Queue queue(stream);
  cuda::render(queue, shape, in, canvases);
  return queue.error();
}

const char* tf_caps_cuda_render_gradients(void* stream, const Shape& shape, const Inputs& in,
                                          const float* upstream, const Gradients& out) {
  cuda::Queue queue(stream);
  cuda::render_gradients(queue, shape, in, upstream, out);
  return queue.error();
}

const char* tf_caps_cuda_log_likelihood(void* stream, const Shape& shape, Variant variant,
                                        const Inputs& in, float* values, float* saved) {
  cuda::Queue queue(stream);
  cuda::log_likelihood(queue, shape, variant, in, values, saved);
  return queue.error();
}

const char* tf_caps_cuda_log_likelihood_gradients(void* stream, const Shape& shape, Variant variant,
                                                  const Inputs& in, const float* saved,
                                                  const float* upstream, const Gradients& out) {
  cuda::Queue queue(stream);
  cuda::log_likelihood_gradients(queue, shape, variant, in, saved, upstream, out);
  return queue.error();
}

}  // namespace tf_caps
