// Offers the CPU kernels under the C names of the CUDA ones, so that native.py can call them when
// they are built with a sanitizer or for other vector widths.
#include "cell_table.cc"
#include "cpu_likelihood.cc"
#include "cpu_render.cc"

namespace tf_caps {

const cpu::Pool kThreeShards = {3, [](int count, const std::function<void(int)>& task) {
                                  for (int index = 0; index < count; ++index) task(index);
                                }};

const char* tf_caps_cuda_render(void*, const Shape& shape, const Inputs& in, float* canvases) {
  cpu::render(kThreeShards, shape, in, canvases);
  return nullptr;
}

const char* tf_caps_cuda_render_gradients(void*, const Shape& shape, const Inputs& in,
                                          const float* upstream, const Gradients& out) {
  cpu::render_gradients(kThreeShards, shape, in, upstream, out);
  return nullptr;
}

const char* tf_caps_cuda_log_likelihood(void*, const Shape& shape, Variant variant,
                                        const Inputs& in, float* values, float*) {
  cpu::log_likelihood(kThreeShards, shape, variant, in, values, nullptr);
  return nullptr;
}

// By way of the single pass, which is followed by a second one if inputs are shared.
const char* tf_caps_cuda_log_likelihood_gradients(void*, const Shape& shape, Variant variant,
                                                  const Inputs& in, const float*,
                                                  const float* upstream, const Gradients& out) {
  int64_t floats = 0;
  for (const auto& field : cpu::fields(shape, variant)) floats += field.rows * field.row_size;
  std::vector<float> values(shape.batch), unit_gradients(floats, NAN);
  cpu::log_likelihood(kThreeShards, shape, variant, in, values.data(), unit_gradients.data());
  cpu::log_likelihood_gradients(kThreeShards, shape, variant, in, unit_gradients.data(), upstream,
                                out);
  return nullptr;
}

}  // namespace tf_caps
