// Vectors as wide as the machine's, on the vector extensions of GCC and Clang.
// Each intrinsic below only shortens the portable code beside it.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#include "pixel_math.h"

#if defined(__AVX512F__) && defined(__AVX512DQ__)
#define TF_CAPS_LANES 16
#elif defined(__AVX2__)
#define TF_CAPS_LANES 8
#else
#define TF_CAPS_LANES 4
#endif

#if TF_CAPS_LANES > 4
#include <immintrin.h>
#endif

#define TF_CAPS_UNROLL _Pragma("GCC unroll 16")

namespace tf_caps {
namespace simd {

constexpr int kLanes = TF_CAPS_LANES;

typedef float Floats __attribute__((vector_size(4 * kLanes)));
typedef int32_t Ints __attribute__((vector_size(4 * kLanes)));
typedef uint32_t Bits __attribute__((vector_size(4 * kLanes)));

TF_CAPS_INLINE Floats splat(float value) { return broadcast<Floats>(value); }

template <class Vector = Floats>
TF_CAPS_INLINE Vector load(const float* source) {
  Vector vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class Vector>
TF_CAPS_INLINE void store(float* target, Vector vector) {
  std::memcpy(target, &vector, sizeof vector);
}

template <class Function>
TF_CAPS_INLINE Floats from_lanes(Function value_of_lane) {
  Floats vector = {};
  TF_CAPS_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) vector[lane] = value_of_lane(lane);
  return vector;
}

template <int (*kSource)(int), int... kLane>
TF_CAPS_INLINE Floats shuffle(Floats a, Floats b, std::integer_sequence<int, kLane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, kSource(kLane)...);
#else
  return __builtin_shuffle(a, b, Ints{kSource(kLane)...});
#endif
}

// Lane i of the result is lane kSource(i) of a and b laid end to end.
template <int (*kSource)(int)>
TF_CAPS_INLINE Floats shuffle(Floats a, Floats b) {
  return shuffle<kSource>(a, b, std::make_integer_sequence<int, kLanes>());
}

template <int kDistance>
constexpr int partner(int lane) {
  return lane ^ kDistance;
}

template <int kDistance = kLanes / 2>
TF_CAPS_INLINE float sum(Floats x) {
  if constexpr (kDistance == 0) {
    return x[0];
  } else {
    return sum<kDistance / 2>(x + shuffle<partner<kDistance>>(x, x));
  }
}

// Bit i is set where lane i of a comparison holds.
TF_CAPS_INLINE uint32_t lanes_where(Ints condition) {
#if TF_CAPS_LANES == 16
  return _mm512_movepi32_mask((__m512i)condition);
#elif TF_CAPS_LANES == 8
  return _mm256_movemask_ps((__m256)condition);
#else
  return (condition[0] & 1) | (condition[1] & 2) | (condition[2] & 4) | (condition[3] & 8);
#endif
}

// Gives b if either is NaN.
TF_CAPS_INLINE Floats max(Floats a, Floats b) {
#if TF_CAPS_LANES == 16
  return _mm512_max_ps(a, b);
#elif TF_CAPS_LANES == 8
  return _mm256_max_ps(a, b);
#else
  return a > b ? a : b;
#endif
}

TF_CAPS_INLINE Floats abs(Floats x) { return (Floats)((Bits)x & 0x7fffffffu); }

// Adding this leaves a small number rounded to an integer, which the low bits then hold.
constexpr float kRounder = 0x1.8p23f;

// x - floor(x) for 0 <= x < 2^23, and something finite for any other finite x.
TF_CAPS_INLINE Floats fraction(Floats x) {
#if TF_CAPS_LANES == 16
  return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
#elif TF_CAPS_LANES == 8
  return x - _mm256_floor_ps(x);
#else
  const Floats rest = x - ((x + 0x1p23f) - 0x1p23f);
  return rest < 0 ? rest + 1 : rest;
#endif
}

// For x <= 0, to about 2e-7 of the result. It underflows to 0 and keeps NaN.
TF_CAPS_INLINE Floats exp(Floats x) {
#if TF_CAPS_LANES == 16
  const Floats power = x * 1.44269504f;
  const Floats rest = _mm512_reduce_ps(power, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
  const Floats power = max(splat(-127), x * 1.44269504f);
  const Floats rounded = power + (kRounder + 127);
  const Floats rest = power - (rounded - (kRounder + 127));
#endif
  Floats series = splat(1.32647272e-3f);  // 2^rest on [-1/2, 1/2]
  series = series * rest + 9.67151264e-3f;
  series = series * rest + 5.55073374e-2f;
  series = series * rest + 2.40222421e-1f;
  series = series * rest + 6.93146978e-1f;
  series = series * rest + 1.0f;
#if TF_CAPS_LANES == 16
  return _mm512_scalef_ps(series, power - rest);
#else
  return series * (Floats)((Bits)rounded << 23);
#endif
}

// For normal x > 0. It keeps NaN.
TF_CAPS_INLINE Floats log(Floats x) {
  const Ints exponent = (Ints)((Bits)x - 0x3f3504f3u) >> 23;  // leaves a mantissa near 1
  const Floats mantissa = (Floats)((Bits)x - ((Bits)exponent << 23));
  const Floats ratio = (mantissa - 1) / (mantissa + 1), square = ratio * ratio;
  Floats series = splat(2.0f / 9);  // log(mantissa) = 2 atanh(ratio)
  series = series * square + 2.0f / 7;
  series = series * square + 2.0f / 5;
  series = series * square + 2.0f / 3;
  series = series * square + 2.0f;
  return series * ratio + (__builtin_convertvector(exponent, Floats) * 0.693147181f + (x - x));
}

}  // namespace simd

template <>
struct Math<simd::Floats> {
  static TF_CAPS_INLINE simd::Floats log(simd::Floats x) { return simd::log(x); }
};

}  // namespace tf_caps
