// Finds the runs of pixels that a template touches, along the flattened canvas.
#pragma once

#include <algorithm>
#include <vector>

#include "cell_table.h"

namespace tf_caps::cpu {

class Runs {
 public:
  explicit Runs(const Shape& shape)
      : shape_(shape),
        pixels_(shape.height * shape.width),
        spans_((shape.height + kLanes - 1) / kLanes),
        x_(pixels_ + kLanes),
        y_(pixels_ + kLanes) {
    for (int64_t row = 0, pixel = 0; row < shape.height; ++row) {
      for (int64_t column = 0; column < shape.width; ++column, ++pixel) {
        x_[pixel] = centred(column, shape.width), y_[pixel] = centred(row, shape.height);
      }
    }
  }

  // The centred coordinates of the run that starts at this pixel.
  TF_CAPS_INLINE Floats x(int64_t first) const { return simd::load(x_.data() + first); }
  TF_CAPS_INLINE Floats y(int64_t first) const { return simd::load(y_.data() + first); }

  // Sets `firsts` to the first pixel of each run of kLanes, and returns how many there are.
  // Runs do not overlap. One may go on into the next row, or past the last pixel.
  int64_t find(const PixelMap& map, std::vector<int64_t>& firsts) {
    const int64_t width = shape_.width, height = shape_.height;
    const Floats lanes = simd::from_lanes([](int lane) { return lane; });
    for (size_t group = 0; group < spans_.size(); ++group) {
      const Floats y = lanes + centred(group * kLanes, height);
      Floats from = {}, to = simd::splat(width);
      narrow(map.u, shape_.columns + 1, y, from, to);
      narrow(map.v, shape_.rows + 1, y, from, to);
      const Ints is_empty = ~(from < to);
      spans_[group] = {__builtin_convertvector(is_empty ? Floats{} : from, Ints),
                       __builtin_convertvector(is_empty ? Floats{} : to, Ints)};
    }
    // Every row writes a few runs, needed or not, since a branch on its length is hard to predict.
    constexpr int kSure = 32 / kLanes;
    firsts.resize(pixels_ / kLanes + 1 + kSure);
    int64_t count = 0, next = 0;
    for (int64_t row = 0; row < height; ++row) {
      const Spans& spans = spans_[row / kLanes];
      const int64_t first = std::max(next, row * width + spans.from[row % kLanes]);
      const int64_t left = std::max<int64_t>(row * width + spans.to[row % kLanes] - first, 0);
      const int64_t needed = (uint64_t{kLanes - 1} + left) / kLanes;
      TF_CAPS_UNROLL
      for (int k = 0; k < kSure; ++k) firsts[count + k] = first + k * kLanes;
      for (int64_t k = kSure; k < needed; ++k) firsts[count + k] = first + k * kLanes;
      count += needed;
      next = first + needed * kLanes;
    }
    return count;
  }

 private:
  // The columns from `from` up to `to` of a vector of rows.
  struct Spans {
    Ints from, to;
  };

  // Keeps the columns at which one axis of a map may lie between 0 and `extent`.
  TF_CAPS_INLINE void narrow(const float (&row)[3], float extent, Floats y, Floats& from,
                             Floats& to) const {
    const float slope = std::abs(row[0]) < 1e-12f ? 1e-12f : row[0];
    const float reach = (extent / 2 + rounding_of(row, extent, shape_)) / std::abs(slope);
    const Floats middle = (extent / 2 - row[2] - row[1] * y) / slope - centred(0, shape_.width);
    from = simd::max(from, middle - reach + 0.99f);  // truncating then rounds up
    to = -simd::max(-to, -(middle + reach + 1.01f));
  }

  const Shape& shape_;
  const int64_t pixels_;
  std::vector<Spans> spans_;
  std::vector<float> x_, y_;
};

}  // namespace tf_caps::cpu
