#include "cell_table.h"

namespace tf_caps::cpu {
namespace {

// Calls visit(place in the plane, place in the layer) for the first texel of every template row.
template <class Visit>
void for_each_row(const CellGrid& grid, Visit visit) {
  for (int64_t part = 0; part < grid.parts; ++part) {
    for (int64_t row = 0; row < grid.rows; ++row) {
      visit((part * (grid.rows + 1) + row + 1) * grid.pitch + 1,
            (part * grid.rows + row) * grid.columns);
    }
  }
}

// Offsets of kLanes cells in a row.
struct Consecutive {
  uint32_t offsets[kLanes];
  constexpr Consecutive() : offsets() {
    for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = 4 * (kLanes + lane);
  }
};
constexpr Consecutive kConsecutive;

}  // namespace

CellTable::CellTable(const CellGrid& grid) : grid_(grid), entries_((kLanes + grid.cells) / 2) {
  for (auto& plane : planes_) plane.resize(grid.cells + grid.pitch + kLanes);
}

void CellTable::pack(const Layer<const float*>& first, const Layer<const float*>& second) {
  const Layer<const float*> layers[2] = {first, second};
  const int64_t columns = grid_.columns, pitch = grid_.pitch;
  for (int side = 0; side < 2; ++side) {
    const Layer<const float*> layer = layers[side];
    float* plane = planes_[side].data();
    if (!layer.data) {
      std::fill(planes_[side].begin(), planes_[side].end(), 0.0f);
      continue;
    }
    for_each_row(grid_, [&](int64_t to, int64_t from) {
      for (int64_t j = 0; j < columns; ++j) plane[to + j] = layer.data[(from + j) * layer.stride];
    });
  }
  for (int64_t cell = 0; cell < grid_.cells; cell += kLanes) {
    const auto cells = [&](int side) {
      const float* top = planes_[side].data() + cell;
      return to_cell<Floats>({simd::load(top), simd::load(top + 1), simd::load(top + pitch),
                              simd::load(top + pitch + 1)});
    };
    float* table = data() + 8 * cell;
    std::fill_n(table + 8 * kLanes, 8 * kLanes, 0.0f);
    scatter_add(table, kConsecutive.offsets, cells(0), cells(1));
  }
}

void CellTable::drain(const Layer<float*>& first, const Layer<float*>& second) {
  const Layer<float*> layers[2] = {first, second};
  const int64_t columns = grid_.columns, pitch = grid_.pitch;
  for (auto& plane : planes_) std::fill(plane.begin(), plane.end(), 0.0f);
  for (int64_t cell = 0; cell < grid_.cells; cell += kLanes) {
    float* table = data() + 8 * cell;
    const CellPair pair = gather(table, kConsecutive.offsets);
    std::fill_n(table + 8 * kLanes, 8 * kLanes, 0.0f);
    for (int side = 0; side < 2; ++side) {
      const auto add = [&](int64_t offset, Floats values) {
        float* target = planes_[side].data() + cell + offset;
        simd::store(target, simd::load(target) + values);
      };
      const Corners<Floats> corners = corners_gradient(pair.layers[side]);
      add(0, corners.top_left);
      add(1, corners.top_right);
      add(pitch, corners.bottom_left);
      add(pitch + 1, corners.bottom_right);
    }
  }
  for (int side = 0; side < 2; ++side) {
    const Layer<float*> layer = layers[side];
    const float* plane = planes_[side].data();
    if (!layer.data) continue;
    for_each_row(grid_, [&](int64_t from, int64_t to) {
      for (int64_t j = 0; j < columns; ++j) layer.data[(to + j) * layer.stride] += plane[from + j];
    });
  }
}

}  // namespace tf_caps::cpu
