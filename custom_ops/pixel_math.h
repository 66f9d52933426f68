// The mathematics of one pose and one pixel, shared by the CPU and CUDA kernels.
// `Real` is a float in CUDA and a vector of pixels on the CPU.
#pragma once

#include <cmath>

#include "renderer.h"

#ifdef __CUDACC__
#define TF_CAPS_INLINE __host__ __device__ __forceinline__
#else
#define TF_CAPS_INLINE inline __attribute__((always_inline))
#endif

namespace tf_caps {

// tf_caps/ops/reference.py has the same three constants.
constexpr float kSmallestProbability = 1e-16f;
constexpr double kLargestCoefficient = 1e6;
constexpr float kLogOfZero = -1e30f;

constexpr double kHalfLogTwoPi = 0.9189385332046727;

template <class Real>
struct Math;

template <>
struct Math<float> {
  static TF_CAPS_INLINE float log(float x) { return logf(x); }
};

template <class Real>
TF_CAPS_INLINE Real broadcast(float value) {
  return value - Real{};
}

template <class Real>
TF_CAPS_INLINE Real safe_log(Real probability) {
  return probability < kSmallestProbability ? broadcast<Real>(kLogOfZero)
                                            : Math<Real>::log(probability);
}

// The gradient of `probability`, given that of safe_log(probability).
template <class Real>
TF_CAPS_INLINE Real safe_log_gradient(Real probability, Real d_log) {
  return probability < kSmallestProbability ? Real{} : d_log / probability;
}

// Takes a pixel (x, y), counted from the canvas's centre, to a place (u, v) in the template with
// its border of zeros. The template covers 0 <= u < w + 1 and 0 <= v < h + 1.
struct PixelMap {
  float u[3], v[3];  // the factors of x, y and 1
};

template <class Real>
TF_CAPS_INLINE Real apply(const float (&row)[3], Real x, Real y) {
  return row[0] * x + (row[1] * y + row[2]);
}

// Adds to the gradient of one row of a map, given that of apply(row, x, y).
template <class Real>
TF_CAPS_INLINE void add_map_gradient(Real (&d_row)[3], Real d_place, Real x, Real y) {
  d_row[0] += d_place * x;
  d_row[1] += d_place * y;
  d_row[2] += d_place;
}

TF_CAPS_INLINE float centred(int64_t index, int64_t count) { return 0.5f * (2 * index - count + 1); }

// Inverts poses in double, where a float determinant neither overflows nor cancels.
class Geometry {
 public:
  TF_CAPS_INLINE explicit Geometry(const Shape& shape)
      : radius_{0.5 * (shape.columns - 1), 0.5 * (shape.rows - 1)},
        step_{2.0 / (shape.width > 1 ? shape.width - 1 : 1),
              2.0 / (shape.height > 1 ? shape.height - 1 : 1), 1.0} {}

  // A pose with no usable inverse sends every pixel outside the template.
  TF_CAPS_INLINE PixelMap pixel_map(const float* pose) const {
    double inverse[2][3];
    if (!invert(pose, inverse)) return {{0, 0, -1}, {0, 0, -1}};
    PixelMap map;
    for (int k = 0; k < 3; ++k) {
      map.u[k] = static_cast<float>(coefficient(inverse, 0, k));
      map.v[k] = static_cast<float>(coefficient(inverse, 1, k));
    }
    return map;
  }

  // Adds the gradient of `pose` to `d_pose`, given the gradient of its map.
  TF_CAPS_INLINE void add_pose_gradient(const float* pose, const PixelMap& d_map,
                                        float* d_pose) const {
    double inverse[2][3];
    if (!invert(pose, inverse)) return;
    // With Q the 3x3 inverse of P, dP = -Q' dQ Q'.
    double left[2][3];
    for (int i = 0; i < 2; ++i) {
      for (int k = 0; k < 3; ++k) {
        left[i][k] = -step_[k] * (inverse[0][i] * radius_[0] * d_map.u[k] +
                                  inverse[1][i] * radius_[1] * d_map.v[k]);
      }
      for (int j = 0; j < 2; ++j) {
        d_pose[3 * i + j] += static_cast<float>(
            left[i][0] * inverse[j][0] + left[i][1] * inverse[j][1] + left[i][2] * inverse[j][2]);
      }
      d_pose[3 * i + 2] += static_cast<float>(left[i][2]);
    }
  }

 private:
  TF_CAPS_INLINE double coefficient(const double (&inverse)[2][3], int i, int k) const {
    return inverse[i][k] * radius_[i] * step_[k] + (k == 2 ? radius_[i] + 1 : 0);
  }

  TF_CAPS_INLINE bool invert(const float* pose, double (&inverse)[2][3]) const {
    const double a = pose[0], b = pose[1], x = pose[2], c = pose[3], d = pose[4], y = pose[5];
    const double adjugate[2][3] = {{d, -b, b * y - d * x}, {-c, a, c * x - a * y}};
    const double reciprocal = 1 / (a * d - b * c);
    bool usable = true;
    for (int i = 0; i < 2; ++i) {
      for (int k = 0; k < 3; ++k) {
        inverse[i][k] = adjugate[i][k] * reciprocal;
        usable &= fabs(coefficient(inverse, i, k)) <= kLargestCoefficient;  // false for NaN
      }
    }
    return usable;
  }

  double radius_[2];  // half a template, in texels
  double step_[3];    // one pixel, in the canvas's units
};

// The four texels around a place.
template <class Real>
struct Corners {
  Real top_left, top_right, bottom_left, bottom_right;
};

// The same as a polynomial in the offset (right, down) from the top left texel.
template <class Real>
struct Cell {
  Real constant, by_right, by_down, by_both;
};

template <class Real>
struct Sample {
  Real value, slope_u, slope_v;
};

template <class Real>
TF_CAPS_INLINE Cell<Real> to_cell(const Corners<Real>& c) {
  const Real top = c.top_right - c.top_left, bottom = c.bottom_right - c.bottom_left;
  return {c.top_left, top, c.bottom_left - c.top_left, bottom - top};
}

template <class Real>
TF_CAPS_INLINE Corners<Real> corners_gradient(const Cell<Real>& d) {
  const Real top_right = d.by_right - d.by_both;
  return {(d.constant - d.by_down) - top_right, top_right, d.by_down - d.by_both, d.by_both};
}

template <class Real>
TF_CAPS_INLINE Sample<Real> interpolate(const Cell<Real>& c, Real right, Real down) {
  const Real slope_u = c.by_right + c.by_both * down;
  return {(c.constant + c.by_down * down) + slope_u * right, slope_u,
          c.by_down + c.by_both * right};
}

template <class Real>
TF_CAPS_INLINE Cell<Real> cell_gradient(Real d_value, Real right, Real down) {
  const Real by_right = d_value * right;
  return {d_value, by_right, d_value * down, by_right * down};
}

// The mixture of one example. Its components have a `logit`, whose softmax is their prior weight,
// and a `joint` logit, whose softmax is their posterior weight.
template <Variant kVariant>
struct Mixture {
  static constexpr bool kMasked = kVariant != Variant::kTemperature;

  float background, background_logit, scale, precision, coldness;

  TF_CAPS_INLINE Mixture(const Inputs& in, int64_t example)
      : background(in.background[example]),
        scale(in.scale[example]),
        precision(1 / (scale * scale)),
        coldness(kMasked ? 0 : 1 / in.temperature[example]) {
    background_logit = kMasked ? in.background_logit[example] : background * coldness;
  }

  template <class Real>
  TF_CAPS_INLINE Real logit(Real mask, Real mean, Real log_presence) const {
    if constexpr (kVariant == Variant::kAlpha) {
      return mask + log_presence;
    } else if constexpr (kVariant == Variant::kOpacity) {
      return safe_log(mask) + log_presence;
    } else {
      return mean * coldness + log_presence;
    }
  }

  // `error` is the pixel less the component's mean.
  template <class Real>
  TF_CAPS_INLINE Real joint(Real logit, Real error) const {
    return logit - (0.5f * precision * error) * error;
  }

  // A logit's gradient is posterior - prior. `pull` is posterior * error.
  template <class Real>
  TF_CAPS_INLINE Real mean_gradient(Real pull, Real d_logit) const {
    return kMasked ? pull * precision : pull * precision + d_logit * coldness;
  }

  template <class Real>
  TF_CAPS_INLINE Real mask_gradient(Real mask, Real d_logit) const {
    return kVariant == Variant::kOpacity ? safe_log_gradient(mask, d_logit) : d_logit;
  }

  // What each pixel and channel loses to the Gaussian's constant.
  TF_CAPS_INLINE double log_normaliser() const { return log(double{scale}) + kHalfLogTwoPi; }

  // `spread` sums pull * error over the components of `count` pixels and channels.
  TF_CAPS_INLINE float scale_gradient(float spread, float count) const {
    return (spread * precision - count) / scale;
  }

  // A component's share of the temperature's gradient. A pixel's d_logit add up to 0, so its largest
  // logit can be taken off, which keeps their rounding from being magnified at a low temperature.
  template <class Real>
  TF_CAPS_INLINE Real heat(Real d_logit, Real mean, Real largest_logit) const {
    return d_logit * (mean * coldness - largest_logit);
  }

  TF_CAPS_INLINE float temperature_gradient(float total_heat) const {
    return -total_heat * coldness;
  }
};

}  // namespace tf_caps
