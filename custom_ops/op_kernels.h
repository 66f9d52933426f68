// TensorFlow's side of the four ops: checks shapes, allocates outputs, and calls a Device, which
// ops.cc defines for the CPU and gpu_ops.cc for CUDA.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>

#include "renderer.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace tf_caps {

using tensorflow::OpKernel;
using tensorflow::OpKernelConstruction;
using tensorflow::OpKernelContext;
using tensorflow::Tensor;
using tensorflow::TensorShape;

constexpr int kLikelihoodInputs = 10;  // in the order of `Tensors`

inline const float* input_data(OpKernelContext* context, int index) {
  return context->input(index).flat<float>().data();
}

inline absl::Status allocate(OpKernelContext* context, int index,
                             std::initializer_list<int64_t> sizes, float** data) {
  TensorShape shape;
  TF_RETURN_IF_ERROR(TensorShape::BuildTensorShape(sizes, &shape));
  Tensor* tensor;
  TF_RETURN_IF_ERROR(context->allocate_output(index, shape, &tensor));
  *data = tensor->flat<float>().data();
  return absl::OkStatus();
}

// Allocates output i in the shape of input i.
inline absl::Status allocate_gradients(OpKernelContext* context,
                                       std::initializer_list<float**> gradients) {
  int index = 0;
  for (float** data : gradients) {
    Tensor* tensor;
    TF_RETURN_IF_ERROR(context->allocate_output(index, context->input(index).shape(), &tensor));
    *data = tensor->flat<float>().data();
    ++index;
  }
  return absl::OkStatus();
}

inline absl::Status expect_rank(const char* name, const Tensor& tensor, int rank) {
  if (tensor.dims() == rank) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(name, " has shape ", tensor.shape().DebugString(),
                                                 " but needs ", rank, " axes"));
}

inline absl::Status expect_shape(const char* name, const Tensor& tensor,
                                 std::initializer_list<int64_t> sizes) {
  const auto actual = tensor.shape().dim_sizes();
  if (std::equal(actual.begin(), actual.end(), sizes.begin(), sizes.end())) return absl::OkStatus();
  std::string wanted;
  for (int64_t size : sizes) absl::StrAppend(&wanted, wanted.empty() ? "" : ",", size);
  return absl::InvalidArgumentError(absl::StrCat(name, " has shape ", tensor.shape().DebugString(),
                                                 " but the other inputs call for [", wanted, "]"));
}

inline absl::Status read_shape(const Tensor& templates, const Tensor& poses, int64_t height,
                               int64_t width, Shape* shape) {
  TF_RETURN_IF_ERROR(expect_rank("templates", templates, 5));
  TF_RETURN_IF_ERROR(expect_rank("poses", poses, 4));
  const int64_t batch = poses.dim_size(0), parts = templates.dim_size(1);
  const int64_t rows = templates.dim_size(2), columns = templates.dim_size(3);
  const int64_t channels = templates.dim_size(4);
  const bool shared = templates.dim_size(0) == 1;
  TF_RETURN_IF_ERROR(expect_shape("poses", poses, {batch, parts, 2, 3}));
  TF_RETURN_IF_ERROR(
      expect_shape("templates", templates, {shared ? 1 : batch, parts, rows, columns, channels}));
  if (rows == 0 || columns == 0) return absl::InvalidArgumentError("a template needs a texel");
  if (std::max<int64_t>(parts, 1) * (rows + 1.0) * (columns + 1.0) > kMaxCells ||
      std::max(height, width) > kMaxCanvasSide) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the fused op takes M (h + 1) (w + 1) up to ", kMaxCells, " and canvas sides up to ",
        kMaxCanvasSide, "; got templates ", templates.shape().DebugString(), " and a canvas of ",
        height, "x", width, ". Use backend=\"reference\"."));
  }
  *shape = {batch, parts, rows, columns, height, width, channels, shared, false};
  return absl::OkStatus();
}

class RenderBase : public OpKernel {
 public:
  explicit RenderBase(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("height", &height_));
    OP_REQUIRES_OK(context, context->GetAttr("width", &width_));
  }

 protected:
  absl::Status read(OpKernelContext* context, Shape* shape, Inputs* in) const {
    *in = {nullptr, input_data(context, 0), nullptr, input_data(context, 1)};
    return read_shape(context->input(0), context->input(1), height_, width_, shape);
  }

 private:
  int64_t height_, width_;
};

template <class Device>
struct RenderOp : RenderBase {
  using RenderBase::RenderBase;

  void Compute(OpKernelContext* context) override {
    Shape s;
    Inputs in;
    float* canvases;
    OP_REQUIRES_OK(context, read(context, &s, &in));
    OP_REQUIRES_OK(context, allocate(context, 0, {s.batch, s.parts, s.height, s.width, s.channels},
                                     &canvases));
    OP_REQUIRES_OK(context, Device::render(context, s, in, canvases));
  }
};

template <class Device>
struct RenderGradOp : RenderBase {
  using RenderBase::RenderBase;

  void Compute(OpKernelContext* context) override {
    Shape s;
    Inputs in;
    Gradients out = {};
    OP_REQUIRES_OK(context, read(context, &s, &in));
    OP_REQUIRES_OK(context, expect_shape("upstream", context->input(2),
                                         {s.batch, s.parts, s.height, s.width, s.channels}));
    OP_REQUIRES_OK(context, allocate_gradients(context, {&out.templates, &out.poses}));
    OP_REQUIRES_OK(context, Device::render_gradients(context, s, in, input_data(context, 2), out));
  }
};

class LikelihoodBase : public OpKernel {
 public:
  explicit LikelihoodBase(OpKernelConstruction* context) : OpKernel(context) {
    std::string name;
    OP_REQUIRES_OK(context, context->GetAttr("weighting", &name));
    OP_REQUIRES_OK(context, context->GetAttr("texels", &texels_));
    variant_ = name == "alpha"     ? Variant::kAlpha
               : name == "opacity" ? Variant::kOpacity
                                   : Variant::kTemperature;
  }

 protected:
  absl::Status read(OpKernelContext* context, Shape* shape, Inputs* in) const {
    const auto input = [&](int index) -> const Tensor& { return context->input(index); };
    const auto data = [&](int index) { return input_data(context, index); };
    const Tensor &images = input(0), &masks = input(2);
    TF_RETURN_IF_ERROR(expect_rank("images", images, 4));
    TF_RETURN_IF_ERROR(
        read_shape(input(1), input(3), images.dim_size(1), images.dim_size(2), shape));
    Shape& s = *shape;
    TF_RETURN_IF_ERROR(expect_shape("images", images, {s.batch, s.height, s.width, s.channels}));
    if (variant_ == Variant::kTemperature) {
      TF_RETURN_IF_ERROR(expect_shape("masks", masks, {0}));
    } else {
      s.shared_masks = masks.dims() > 0 && masks.dim_size(0) == 1;
      TF_RETURN_IF_ERROR(expect_shape(variant_ == Variant::kAlpha ? "alpha_logits" : "opacity",
                                      masks,
                                      {s.shared_masks ? 1 : s.batch, s.parts, s.rows, s.columns}));
    }
    TF_RETURN_IF_ERROR(expect_shape("presence", input(4), {s.batch, s.parts}));
    TF_RETURN_IF_ERROR(expect_shape("colors", input(5), {s.batch, s.parts, s.channels}));
    int index = 6;
    for (const char* name : {"background", "background_logit", "scale", "temperature"}) {
      TF_RETURN_IF_ERROR(expect_shape(name, input(index++), {s.batch}));
    }
    *in = {data(0), data(1), data(2), data(3), data(4),
           data(5), data(6), data(7), data(8), data(9)};
    return absl::OkStatus();
  }

  Variant variant_;
  bool texels_;
};

template <class Device>
class LikelihoodOp : public LikelihoodBase {
 public:
  explicit LikelihoodOp(OpKernelConstruction* context) : LikelihoodBase(context) {
    OP_REQUIRES_OK(context, context->GetAttr("expect_gradient", &expect_gradient_));
  }

  void Compute(OpKernelContext* context) override {
    Shape s;
    Inputs in;
    float* values;
    OP_REQUIRES_OK(context, read(context, &s, &in));
    OP_REQUIRES_OK(context, allocate(context, 0, {s.batch}, &values));
    // In a graph, `saved` is required only if a gradient op reads it.
    const bool save = expect_gradient_ && context->output_required(1);
    OP_REQUIRES_OK(context, Device::log_likelihood(context, s, variant_, in, save, texels_, values));
  }

 private:
  bool expect_gradient_;
};

template <class Device>
struct LikelihoodGradOp : LikelihoodBase {
  using LikelihoodBase::LikelihoodBase;

  void Compute(OpKernelContext* context) override {
    Shape s;
    Inputs in;
    Gradients out;
    OP_REQUIRES_OK(context, read(context, &s, &in));
    OP_REQUIRES_OK(context, expect_shape("upstream", context->input(kLikelihoodInputs), {s.batch}));
    OP_REQUIRES_OK(context, allocate_gradients(
                                context, {&out.images, &out.templates, &out.masks, &out.poses,
                                          &out.presence, &out.colors, &out.background,
                                          &out.background_logit, &out.scale, &out.temperature}));
    OP_REQUIRES_OK(context, Device::log_likelihood_gradients(
                                context, s, variant_, in, context->input(kLikelihoodInputs + 1),
                                input_data(context, kLikelihoodInputs), texels_, out));
  }
};

#define TF_CAPS_REGISTER_KERNELS(type, Policy)                                                \
  REGISTER_KERNEL_BUILDER(Name("TfCapsRender").Device(type), RenderOp<Policy>);               \
  REGISTER_KERNEL_BUILDER(Name("TfCapsRenderGrad").Device(type), RenderGradOp<Policy>);       \
  REGISTER_KERNEL_BUILDER(Name("TfCapsLogLikelihood").Device(type), LikelihoodOp<Policy>);    \
  REGISTER_KERNEL_BUILDER(Name("TfCapsLogLikelihoodGrad").Device(type), LikelihoodGradOp<Policy>)

}  // namespace tf_caps
