// Registers the CUDA kernels for the ops of ops.cc. It is built by the C++ compiler, not by nvcc.
#define EIGEN_USE_GPU

#include "op_kernels.h"
#include "unsupported/Eigen/CXX11/Tensor"

namespace tf_caps {
namespace {

void* stream(OpKernelContext* context) { return context->eigen_gpu_device().stream(); }

absl::Status launched(const char* error) {
  return error ? absl::InternalError(absl::StrCat("CUDA: ", error)) : absl::OkStatus();
}

// Two axes, where the CPU's `saved` has one.
TensorShape saved_shape(const Shape& s) {
  return {s.batch * (s.height * s.width * s.channels + 2 * s.parts), 4};
}

struct Gpu {
  static absl::Status render(OpKernelContext* context, const Shape& shape, const Inputs& in,
                             float* canvases) {
    return launched(tf_caps_cuda_render(stream(context), shape, in, canvases));
  }

  static absl::Status render_gradients(OpKernelContext* context, const Shape& shape,
                                       const Inputs& in, const float* upstream,
                                       const Gradients& out) {
    return launched(tf_caps_cuda_render_gradients(stream(context), shape, in, upstream, out));
  }

  // The forward pass works in `saved`, so it is always made.
  static absl::Status log_likelihood(OpKernelContext* context, const Shape& shape, Variant variant,
                                     const Inputs& in, bool /*save*/, bool /*texels*/,
                                     float* values) {
    Tensor* saved;
    TF_RETURN_IF_ERROR(context->allocate_output(1, saved_shape(shape), &saved));
    return launched(tf_caps_cuda_log_likelihood(stream(context), shape, variant, in, values,
                                                saved->flat<float>().data()));
  }

  static absl::Status log_likelihood_gradients(OpKernelContext* context, const Shape& shape,
                                               Variant variant, const Inputs& in, Tensor saved,
                                               const float* upstream, bool /*texels*/,
                                               const Gradients& out) {
    if (saved.shape() != saved_shape(shape)) {
      Tensor values;
      TF_RETURN_IF_ERROR(context->allocate_temp(tensorflow::DT_FLOAT, {shape.batch}, &values));
      TF_RETURN_IF_ERROR(context->allocate_temp(tensorflow::DT_FLOAT, saved_shape(shape), &saved));
      TF_RETURN_IF_ERROR(launched(tf_caps_cuda_log_likelihood(stream(context), shape, variant, in,
                                                              values.flat<float>().data(),
                                                              saved.flat<float>().data())));
    }
    return launched(tf_caps_cuda_log_likelihood_gradients(
        stream(context), shape, variant, in, saved.flat<float>().data(), upstream, out));
  }
};

}  // namespace

TF_CAPS_REGISTER_KERNELS(tensorflow::DEVICE_GPU, Gpu);

}  // namespace tf_caps
