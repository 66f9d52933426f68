// What the CUDA kernels share: sampling a template, and a block's copy of one.
//
// Kernels are written against two small interfaces, so that they also run on the host in tests.
// cuda_launch.cu has the real ones.
//   Queue  clear(array, count), and launch(kernel, blocks, floats of shared memory).
//   Block  index and shared;
//          each_thread(body), which calls body(thread) on every thread and ends in a barrier;
//          add(target, value), which is atomic;
//          add_sum(target, value), the same for a value from every thread of a warp at once.
#pragma once

#include "pixel_math.h"

#ifdef __CUDACC__
#define TF_CAPS_DEVICE __device__ __forceinline__
#else
#define TF_CAPS_DEVICE inline
#endif

namespace tf_caps::cuda {

constexpr int kThreads = 256;
constexpr int kWarp = 32;
constexpr int64_t kSharedFloats = 48 * 1024 / sizeof(float);  // what every GPU grants unasked

TF_CAPS_INLINE int64_t groups(int64_t count, int64_t size) { return (count + size - 1) / size; }
TF_CAPS_INLINE int64_t texels(const Shape& shape) { return shape.rows * shape.columns; }
TF_CAPS_INLINE int64_t pixels(const Shape& shape) { return shape.height * shape.width; }

// The first texel of a part, in an array that the batch may share.
TF_CAPS_INLINE int64_t first_texel(const Shape& shape, bool shared, int64_t example, int64_t part) {
  return ((shared ? 0 : example) * shape.parts + part) * texels(shape);
}

struct Point {
  float x, y;
};

TF_CAPS_DEVICE Point point_of(const Shape& shape, int64_t pixel) {
  return {centred(pixel % shape.width, shape.width), centred(pixel / shape.width, shape.height)};
}

// Where a pixel falls in a template.
class Place {
 public:
  TF_CAPS_DEVICE Place(const Shape& shape, const PixelMap& map, Point point) {
    const int rows = static_cast<int>(shape.rows);
    columns_ = static_cast<int>(shape.columns);
    const float u = apply(map.u, point.x, point.y), v = apply(map.v, point.x, point.y);
    inside_ = u >= 0 && u < columns_ + 1 && v >= 0 && v < rows + 1;
    const int column = inside_ ? static_cast<int>(u) : 0, row = inside_ ? static_cast<int>(v) : 0;
    right_ = u - column;
    down_ = v - row;
    bottom_right_ = row * columns_ + column;
    exists_ = {row > 0 && column > 0, row > 0 && column < columns_, row < rows && column > 0,
               row < rows && column < columns_};
  }

  // Texel k is at layer[k * stride].
  TF_CAPS_DEVICE Sample<float> sample(const float* layer, int64_t stride) const {
    if (!inside_) return {};
    Corners<float> corners = {};
    each_corner(corners, [&](int texel, float& value) { value = layer[texel * stride]; });
    return interpolate(to_cell(corners), right_, down_);
  }

  template <class Block>
  TF_CAPS_DEVICE void scatter(Block& block, float* d_layer, int64_t stride, float d_value) const {
    if (!inside_) return;
    Corners<float> d_corners = corners_gradient(cell_gradient(d_value, right_, down_));
    each_corner(d_corners, [&](int texel, float d) { block.add(d_layer + texel * stride, d); });
  }

 private:
  template <class Visit>
  TF_CAPS_DEVICE void each_corner(Corners<float>& corners, Visit visit) const {
    if (exists_.top_left) visit(bottom_right_ - columns_ - 1, corners.top_left);
    if (exists_.top_right) visit(bottom_right_ - columns_, corners.top_right);
    if (exists_.bottom_left) visit(bottom_right_ - 1, corners.bottom_left);
    if (exists_.bottom_right) visit(bottom_right_, corners.bottom_right);
  }

  bool inside_;
  Corners<bool> exists_;  // false on the border of zeros
  int columns_, bottom_right_;
  float right_, down_;
};

// The start of a block's shared memory.
struct Header {
  PixelMap map, d_map;
};
constexpr int64_t kHeaderFloats = sizeof(Header) / sizeof(float);

// The shared memory that a Drawing needs in order to be staged.
inline int64_t staged_floats(const Shape& shape, bool masked) {
  return kHeaderFloats + 2 * texels(shape) * (shape.channels + masked);
}

// One part of one example, which one block differentiates. If it is staged, its texels and their
// gradients are in shared memory from begin() to end(). Otherwise they stay in global memory.
template <bool kStaged, bool kMasked>
class Drawing {
 public:
  template <class Block>
  TF_CAPS_DEVICE Drawing(Block& block, const Shape& shape, const Inputs& in, const Gradients& out)
      : example(block.index / shape.parts),
        header(*reinterpret_cast<Header*>(block.shared)),
        shape_(shape),
        pose_(in.poses + 6 * block.index),
        d_pose_(out.poses + 6 * block.index) {
    const int64_t part = block.index % shape.parts, size = texels(shape) * shape.channels;
    const int64_t first = first_texel(shape, shape.shared_templates, example, part);
    float* stage = block.shared + kHeaderFloats;
    colors = {in.templates + first * shape.channels, out.templates + first * shape.channels, stage,
              size};
    if constexpr (kMasked) {
      const int64_t start = first_texel(shape, shape.shared_masks, example, part);
      mask = {in.masks + start, out.masks + start, kStaged ? stage + 2 * size : stage,
              texels(shape)};
    }
  }

  template <class Block>
  TF_CAPS_DEVICE void begin(Block& block) {
    block.each_thread([&](int thread) {
      if (thread == 0) header = {Geometry(shape_).pixel_map(pose_), {}};
      colors.load(thread);
      mask.load(thread);
    });
  }

  // Every thread calls this with its share of the map's gradient.
  template <class Block>
  TF_CAPS_DEVICE void add_map_gradient(Block& block, const PixelMap& d_map) {
    for (int k = 0; k < 3; ++k) {
      block.add_sum(&header.d_map.u[k], d_map.u[k]);
      block.add_sum(&header.d_map.v[k], d_map.v[k]);
    }
  }

  template <class Block>
  TF_CAPS_DEVICE void end(Block& block) {
    block.each_thread([&](int thread) {
      if (thread == 0) Geometry(shape_).add_pose_gradient(pose_, header.d_map, d_pose_);
      colors.flush(block, thread);
      mask.flush(block, thread);
    });
  }

  struct Texels {
    const float* global;
    float *d_global, *stage;
    int64_t size;

    TF_CAPS_DEVICE const float* values() const { return kStaged ? stage : global; }
    TF_CAPS_DEVICE float* gradients() const { return kStaged ? stage + size : d_global; }

    TF_CAPS_DEVICE void load(int thread) const {
      for (int64_t k = thread; kStaged && k < size; k += kThreads) {
        stage[k] = global[k];
        stage[size + k] = 0;
      }
    }

    template <class Block>
    TF_CAPS_DEVICE void flush(Block& block, int thread) const {
      for (int64_t k = thread; kStaged && k < size; k += kThreads) {
        block.add(d_global + k, stage[size + k]);
      }
    }
  };

  const int64_t example;
  Header& header;
  Texels colors = {}, mask = {};

 private:
  const Shape& shape_;
  const float* pose_;
  float* d_pose_;
};

// Clears the two gradients that every Drawing adds to.
template <class Queue>
void clear_drawings(Queue& queue, const Shape& shape, const Gradients& out) {
  const int64_t copies = shape.shared_templates ? 1 : shape.batch;
  queue.clear(out.templates, copies * shape.parts * texels(shape) * shape.channels);
  queue.clear(out.poses, shape.batch * shape.parts * 6);
}

}  // namespace tf_caps::cuda
