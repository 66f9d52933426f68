// Defines the ops and registers their CPU kernels. tf_caps/ops/fused.py wires up the gradients.
#include <atomic>
#include <new>

#include "op_kernels.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"
#include "tensorflow/core/platform/denormal.h"
#include "tensorflow/core/platform/threadpool.h"

namespace tf_caps {
namespace {

using tensorflow::shape_inference::DimensionHandle;
using tensorflow::shape_inference::InferenceContext;
using tensorflow::shape_inference::ShapeHandle;

absl::Status render_shape(InferenceContext* c) {
  ShapeHandle templates, poses;
  DimensionHandle parts;
  int64_t height, width;
  TF_RETURN_IF_ERROR(c->WithRank(c->input(0), 5, &templates));
  TF_RETURN_IF_ERROR(c->WithRank(c->input(1), 4, &poses));
  TF_RETURN_IF_ERROR(c->Merge(c->Dim(templates, 1), c->Dim(poses, 1), &parts));
  TF_RETURN_IF_ERROR(c->GetAttr("height", &height));
  TF_RETURN_IF_ERROR(c->GetAttr("width", &width));
  c->set_output(0, c->MakeShape({c->Dim(poses, 0), parts, height, width, c->Dim(templates, 4)}));
  return absl::OkStatus();
}

absl::Status likelihood_shape(InferenceContext* c) {
  ShapeHandle images, poses;
  DimensionHandle batch;
  TF_RETURN_IF_ERROR(c->WithRank(c->input(0), 4, &images));
  TF_RETURN_IF_ERROR(c->WithRank(c->input(3), 4, &poses));
  TF_RETURN_IF_ERROR(c->Merge(c->Dim(images, 0), c->Dim(poses, 0), &batch));
  c->set_output(0, c->Vector(batch));
  c->set_output(1, c->UnknownShape());
  return absl::OkStatus();
}

absl::Status gradient_shapes(InferenceContext* c) {
  for (int index = 0; index < c->num_outputs(); ++index) c->set_output(index, c->input(index));
  return absl::OkStatus();
}

REGISTER_OP("TfCapsRender")
    .Input("templates: float")
    .Input("poses: float")
    .Attr("height: int >= 0")
    .Attr("width: int >= 0")
    .Output("canvases: float")
    .SetShapeFn(render_shape);

REGISTER_OP("TfCapsRenderGrad")
    .Input("templates: float")
    .Input("poses: float")
    .Input("upstream: float")
    .Attr("height: int >= 0")
    .Attr("width: int >= 0")
    .Output("d_templates: float")
    .Output("d_poses: float")
    .SetShapeFn(gradient_shapes);

#define TF_CAPS_LIKELIHOOD_TENSORS(Kind, prefix) \
  Kind(prefix "images: float")                   \
      .Kind(prefix "templates: float")           \
      .Kind(prefix "masks: float")               \
      .Kind(prefix "poses: float")               \
      .Kind(prefix "presence: float")            \
      .Kind(prefix "colors: float")              \
      .Kind(prefix "background: float")          \
      .Kind(prefix "background_logit: float")    \
      .Kind(prefix "scale: float")               \
      .Kind(prefix "temperature: float")

// `saved` only spares the gradient op work. If it is empty or from another kind of device, the
// gradient op does without. Unless `texels`, the gradients of templates and masks need not be found.
REGISTER_OP("TfCapsLogLikelihood")
    .TF_CAPS_LIKELIHOOD_TENSORS(Input, "")
    .Attr("weighting: {'alpha', 'opacity', 'temperature'}")
    .Attr("expect_gradient: bool")
    .Attr("texels: bool = true")
    .Output("log_likelihood: float")
    .Output("saved: float")
    .SetShapeFn(likelihood_shape);

REGISTER_OP("TfCapsLogLikelihoodGrad")
    .TF_CAPS_LIKELIHOOD_TENSORS(Input, "")
    .Input("upstream: float")
    .Input("saved: float")
    .Attr("weighting: {'alpha', 'opacity', 'temperature'}")
    .Attr("texels: bool = true")
    .TF_CAPS_LIKELIHOOD_TENSORS(Output, "d_")
    .SetShapeFn(gradient_shapes);

// Calls work(pool) with TensorFlow's threads.
template <class Work>
absl::Status with_pool(OpKernelContext* context, Work work) {
  using tensorflow::thread::ThreadPool;
  const auto* threads = context->device()->tensorflow_cpu_worker_threads();
  std::atomic<bool> out_of_memory = false;
  const auto guarded = [&](const auto& task) {
    // Denormals are slow, and TensorFlow flushes them on its own threads but not on a caller's.
    const tensorflow::port::ScopedFlushDenormal flush;
    try {
      task();
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    }
  };
  const auto run = [&](int count, const std::function<void(int)>& task) {
    const ThreadPool::SchedulingParams one_each(ThreadPool::SchedulingStrategy::kFixedBlockSize,
                                                std::nullopt, 1);
    threads->workers->ParallelFor(count, one_each, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) guarded([&] { task(index); });
    });
  };
  guarded([&] { work(cpu::Pool{threads->num_threads, run}); });
  return out_of_memory ? absl::ResourceExhaustedError("no memory for the renderer's tables")
                       : absl::OkStatus();
}

int64_t input_floats(OpKernelContext* context) {
  int64_t count = 0;
  for (int i = 0; i < kLikelihoodInputs; ++i) count += context->input(i).NumElements();
  return count;
}

struct Cpu {
  static absl::Status render(OpKernelContext* context, const Shape& shape, const Inputs& in,
                             float* canvases) {
    return with_pool(context, [&](const auto& pool) { cpu::render(pool, shape, in, canvases); });
  }

  static absl::Status render_gradients(OpKernelContext* context, const Shape& shape,
                                       const Inputs& in, const float* upstream,
                                       const Gradients& out) {
    return with_pool(
        context, [&](const auto& pool) { cpu::render_gradients(pool, shape, in, upstream, out); });
  }

  static absl::Status log_likelihood(OpKernelContext* context, const Shape& shape, Variant variant,
                                     const Inputs& in, bool save, bool texels, float* values) {
    float* saved;
    TF_RETURN_IF_ERROR(allocate(context, 1, {save ? input_floats(context) : 0}, &saved));
    return with_pool(context, [&](const auto& pool) {
      cpu::log_likelihood(pool, shape, variant, in, values, save ? saved : nullptr, texels);
    });
  }

  static absl::Status log_likelihood_gradients(OpKernelContext* context, const Shape& shape,
                                               Variant variant, const Inputs& in,
                                               const Tensor& saved, const float* upstream,
                                               bool texels, const Gradients& out) {
    const bool usable = saved.dims() == 1 && saved.dim_size(0) == input_floats(context);
    const float* unit_gradients = usable ? saved.flat<float>().data() : nullptr;
    return with_pool(context, [&](const auto& pool) {
      cpu::log_likelihood_gradients(pool, shape, variant, in, unit_gradients, upstream, out, texels);
    });
  }
};

}  // namespace

TF_CAPS_REGISTER_KERNELS(tensorflow::DEVICE_CPU, Cpu);

}  // namespace tf_caps
