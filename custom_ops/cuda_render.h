// Rendering in CUDA. cuda_sampling.h describes Block and Queue.
#pragma once

#include "cuda_sampling.h"

namespace tf_caps::cuda {

// A block draws a stretch of one canvas, long enough to repay the inversion of its pose.
struct RenderKernel {
  static constexpr int64_t kStretch = 8 * kThreads;

  Shape shape;
  Inputs in;
  float* canvases;

  template <class Block>
  TF_CAPS_DEVICE void operator()(Block& block) const {
    const int64_t stretches = groups(pixels(shape), kStretch), channels = shape.channels;
    const int64_t drawing = block.index / stretches, first = block.index % stretches * kStretch;
    const int64_t end = first + kStretch < pixels(shape) ? first + kStretch : pixels(shape);
    const float* colors =
        in.templates + channels * first_texel(shape, shape.shared_templates, drawing / shape.parts,
                                              drawing % shape.parts);
    PixelMap& map = reinterpret_cast<Header*>(block.shared)->map;
    block.each_thread([&](int thread) {
      if (thread == 0) map = Geometry(shape).pixel_map(in.poses + 6 * drawing);
    });
    block.each_thread([&](int thread) {
      for (int64_t pixel = first + thread; pixel < end; pixel += kThreads) {
        const Place place(shape, map, point_of(shape, pixel));
        float* target = canvases + (drawing * pixels(shape) + pixel) * channels;
        for (int64_t c = 0; c < channels; ++c) target[c] = place.sample(colors + c, channels).value;
      }
    });
  }
};

// A block for each example and part.
template <bool kStaged>
struct RenderGradientKernel {
  Shape shape;
  Inputs in;
  const float* upstream;
  Gradients out;

  template <class Block>
  TF_CAPS_DEVICE void operator()(Block& block) const {
    const int64_t channels = shape.channels;
    Drawing<kStaged, false> drawing(block, shape, in, out);
    drawing.begin(block);
    block.each_thread([&](int thread) {
      const PixelMap map = drawing.header.map;
      PixelMap d_map = {};
      for (int64_t pixel = thread; pixel < pixels(shape); pixel += kThreads) {
        const Point point = point_of(shape, pixel);
        const Place place(shape, map, point);
        for (int64_t c = 0; c < channels; ++c) {
          const float d_value = upstream[(block.index * pixels(shape) + pixel) * channels + c];
          const Sample<float> sample = place.sample(drawing.colors.values() + c, channels);
          place.scatter(block, drawing.colors.gradients() + c, channels, d_value);
          add_map_gradient(d_map.u, d_value * sample.slope_u, point.x, point.y);
          add_map_gradient(d_map.v, d_value * sample.slope_v, point.x, point.y);
        }
      }
      drawing.add_map_gradient(block, d_map);
    });
    drawing.end(block);
  }
};

template <class Queue>
void render(Queue& queue, const Shape& shape, const Inputs& in, float* canvases) {
  if (shape.channels == 0) return;
  const int64_t blocks = shape.batch * shape.parts * groups(pixels(shape), RenderKernel::kStretch);
  queue.launch(RenderKernel{shape, in, canvases}, blocks, kHeaderFloats);
}

template <class Queue>
void render_gradients(Queue& queue, const Shape& shape, const Inputs& in, const float* upstream,
                      const Gradients& out) {
  clear_drawings(queue, shape, out);
  if (shape.channels == 0) return;
  const int64_t blocks = shape.batch * shape.parts, floats = staged_floats(shape, false);
  if (floats <= kSharedFloats) {
    queue.launch(RenderGradientKernel<true>{shape, in, upstream, out}, blocks, floats);
  } else {
    queue.launch(RenderGradientKernel<false>{shape, in, upstream, out}, blocks, kHeaderFloats);
  }
}

}  // namespace tf_caps::cuda
