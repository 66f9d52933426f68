// Templates repacked so that sampling needs no gather instruction.
//
// A layer is one channel of the templates, or their masks. A table holds, for every cell, the four
// coefficients of a pair of layers side by side. A pixel then costs one load forward and one add
// backward, and a transpose turns a vector of pixels into vectors of coefficients.
#pragma once

#include <algorithm>
#include <vector>

#include "simd.h"

namespace tf_caps::cpu {

using simd::Bits;
using simd::Floats;
using simd::Ints;
using simd::kLanes;

// Where a vector of pixels falls in a table.
struct Places {
  alignas(Floats) uint32_t offsets[kLanes];  // in units of two floats, which x86 scales for free
  Floats right, down;
};

struct CellPair {
  Cell<Floats> layers[2];
};

// A bound on the error of apply(row, x, y) on the canvas, for a template of this `extent`.
inline float rounding_of(const float (&row)[3], float extent, const Shape& shape) {
  return 1e-6f * (std::abs(row[0]) * shape.width + std::abs(row[1]) * shape.height +
                  std::abs(row[2]) + extent);
}

namespace transposing {

// A quad is four neighbouring lanes. These name, for a result lane, its source in two vectors.
template <int kHalf>
constexpr int zip_singles(int lane) {
  return lane / 4 * 4 + 2 * kHalf + lane % 4 / 2 + lane % 2 * kLanes;
}
template <int kHalf>
constexpr int zip_doubles(int lane) {
  return lane / 4 * 4 + 2 * kHalf + lane % 2 + lane % 4 / 2 * kLanes;
}
template <int kParity>
constexpr int unzip_quads(int lane) {
  return lane / 4 * 8 + 4 * kParity + lane % 4;
}
template <int kHalf>
constexpr int zip_quads(int lane) {
  const int quad = (kHalf * kLanes + lane) / 4;
  return quad % 2 * kLanes + quad / 2 * 4 + lane % 4;
}

// Transposes the 4x4 matrix that each quad of four vectors makes.
TF_CAPS_INLINE void within_quads(Floats& a, Floats& b, Floats& c, Floats& d) {
  using simd::shuffle;
  const Floats ab0 = shuffle<zip_singles<0>>(a, b), ab1 = shuffle<zip_singles<1>>(a, b);
  const Floats cd0 = shuffle<zip_singles<0>>(c, d), cd1 = shuffle<zip_singles<1>>(c, d);
  a = shuffle<zip_doubles<0>>(ab0, cd0);
  b = shuffle<zip_doubles<1>>(ab0, cd0);
  c = shuffle<zip_doubles<0>>(ab1, cd1);
  d = shuffle<zip_doubles<1>>(ab1, cd1);
}

// The entries of pixels k, k + 4, ... fill two vectors. These move the first or second of them.
TF_CAPS_INLINE Floats load_entries(const float* table, const uint32_t* offsets, int half) {
  const auto entry = [&](int lane) { return table + 2 * size_t{offsets[lane]}; };
#if TF_CAPS_LANES == 16
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_load_ps(entry(8 * half))),
                            _mm256_load_ps(entry(8 * half + 4)), 1);
#elif TF_CAPS_LANES == 8
  return simd::load(entry(4 * half));
#else
  return simd::load(entry(0) + 4 * half);
#endif
}

TF_CAPS_INLINE void add_entries(float* table, const uint32_t* offsets, int half, Floats values) {
  const auto entry = [&](int lane) { return table + 2 * size_t{offsets[lane]}; };
  const auto add = [](float* target, auto vector) {
    *reinterpret_cast<decltype(vector)*>(target) += vector;
  };
#if TF_CAPS_LANES == 16
  add(entry(8 * half), _mm512_castps512_ps256(values));
  add(entry(8 * half + 4), _mm512_extractf32x8_ps(values, 1));
#elif TF_CAPS_LANES == 8
  add(entry(4 * half), values);
#else
  add(entry(0) + 4 * half, values);
#endif
}

typedef float Quad __attribute__((vector_size(16)));

// The same for one layer, whose entries of pixels k, k + 4, ... fill one vector.
TF_CAPS_INLINE Floats load_quads(const float* layer, const uint32_t* offsets) {
  const auto quad = [&](int k) { return simd::load<Quad>(layer + 2 * size_t{offsets[4 * k]}); };
#if TF_CAPS_LANES == 16
  const __m512 low = _mm512_insertf32x4(_mm512_castps128_ps512(quad(0)), quad(1), 1);
  return _mm512_insertf32x4(_mm512_insertf32x4(low, quad(2), 2), quad(3), 3);
#elif TF_CAPS_LANES == 8
  return _mm256_insertf128_ps(_mm256_castps128_ps256(quad(0)), quad(1), 1);
#else
  return quad(0);
#endif
}

TF_CAPS_INLINE void add_quads(float* layer, const uint32_t* offsets, Floats values) {
  const auto add = [&](int k, Quad quad) {
    *reinterpret_cast<Quad*>(layer + 2 * size_t{offsets[4 * k]}) += quad;
  };
#if TF_CAPS_LANES == 16
  add(0, _mm512_castps512_ps128(values)), add(1, _mm512_extractf32x4_ps(values, 1));
  add(2, _mm512_extractf32x4_ps(values, 2)), add(3, _mm512_extractf32x4_ps(values, 3));
#elif TF_CAPS_LANES == 8
  add(0, _mm256_castps256_ps128(values)), add(1, _mm256_extractf128_ps(values, 1));
#else
  add(0, values);
#endif
}

}  // namespace transposing

// One layer of M templates in the caller's memory: texel k is at data[k * stride].
template <class Pointer>
struct Layer {
  Pointer data = nullptr;  // null for the unused half of a pair
  int64_t stride = 0;
};

// How cells are numbered. The templates are stacked in one plane, where neighbours share their
// border of zeros, and a cell has the number of its top left texel.
class CellGrid {
 public:
  CellGrid(const Shape& shape, int64_t parts)
      : parts(parts),
        rows(shape.rows),
        columns(shape.columns),
        pitch(columns + 1),
        cells((parts * (rows + 1) * pitch + kLanes - 1) / kLanes * kLanes),
        limit_u_(simd::splat(columns + 1)),
        limit_v_(simd::splat(rows + 1)),
        pitch_(simd::splat(pitch)),
        spares_(simd::from_lanes([&](int lane) { return lane - kLanes; })) {}

  float first_cell(int64_t part) const { return part * (rows + 1) * pitch; }

  // Pixels outside the template go to spare cells of zeros before the first. Each lane has its
  // own, or the additions of the backward pass would wait for one another.
  TF_CAPS_INLINE void locate(Floats u, Floats v, float first_cell, Places& places) const {
    const Floats right = simd::fraction(u), down = simd::fraction(v);
    Floats cell = (v - down) * pitch_ + ((u - right) + first_cell);
    // As unsigned integers, negative floats and NaN are larger than any limit.
    cell = (Bits)u < (Bits)limit_u_ ? cell : spares_;
    cell = (Bits)v < (Bits)limit_v_ ? cell : spares_;
    const Ints offsets = (__builtin_convertvector(cell, Ints) + kLanes) * 4;
    std::memcpy(places.offsets, &offsets, sizeof offsets);
    places.right = right;
    places.down = down;
  }

  const int64_t parts, rows, columns, pitch;
  const int64_t cells;  // rounded up to whole vectors

 private:
  const Floats limit_u_, limit_v_, pitch_, spares_;
};

TF_CAPS_INLINE CellPair gather(const float* table, const uint32_t* offsets) {
  using namespace transposing;
  Floats a[4], b[4];
  TF_CAPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Floats low = load_entries(table, offsets + k, 0);
    const Floats high = load_entries(table, offsets + k, 1);
    a[k] = simd::shuffle<unzip_quads<0>>(low, high);
    b[k] = simd::shuffle<unzip_quads<1>>(low, high);
  }
  within_quads(a[0], a[1], a[2], a[3]);
  within_quads(b[0], b[1], b[2], b[3]);
  return {{{a[0], a[1], a[2], a[3]}, {b[0], b[1], b[2], b[3]}}};
}

TF_CAPS_INLINE void scatter_add(float* table, const uint32_t* offsets, const Cell<Floats>& first,
                                const Cell<Floats>& second) {
  using namespace transposing;
  Floats a[4] = {first.constant, first.by_right, first.by_down, first.by_both};
  Floats b[4] = {second.constant, second.by_right, second.by_down, second.by_both};
  within_quads(a[0], a[1], a[2], a[3]);
  within_quads(b[0], b[1], b[2], b[3]);
  TF_CAPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    add_entries(table, offsets + k, 0, simd::shuffle<zip_quads<0>>(a[k], b[k]));
    add_entries(table, offsets + k, 1, simd::shuffle<zip_quads<1>>(a[k], b[k]));
  }
}

// `layer` is a table's data for the first of its pair, and four floats further for the second.
TF_CAPS_INLINE Cell<Floats> gather_layer(const float* layer, const uint32_t* offsets) {
  Floats a[4];
  TF_CAPS_UNROLL
  for (int k = 0; k < 4; ++k) a[k] = transposing::load_quads(layer, offsets + k);
  transposing::within_quads(a[0], a[1], a[2], a[3]);
  return {a[0], a[1], a[2], a[3]};
}

TF_CAPS_INLINE void scatter_add_layer(float* layer, const uint32_t* offsets,
                                      const Cell<Floats>& cell) {
  Floats a[4] = {cell.constant, cell.by_right, cell.by_down, cell.by_both};
  transposing::within_quads(a[0], a[1], a[2], a[3]);
  TF_CAPS_UNROLL
  for (int k = 0; k < 4; ++k) transposing::add_quads(layer, offsets + k, a[k]);
}

// The coefficients of a pair of layers, or their gradients.
class CellTable {
 public:
  explicit CellTable(const CellGrid& grid);

  float* data() { return entries_.front().values; }

  void pack(const Layer<const float*>& first, const Layer<const float*>& second);

  // Takes the table as gradients of cells, adds the gradients of their texels, and clears it.
  void drain(const Layer<float*>& first, const Layer<float*>& second);

 private:
  struct alignas(64) TwoEntries {
    float values[16];
  };

  const CellGrid& grid_;
  std::vector<TwoEntries> entries_;
  std::vector<float> planes_[2];
};

}  // namespace tf_caps::cpu
