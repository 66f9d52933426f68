// Finds the parts that may touch a tile of pixels. The others predict 0 there with a weight that
// is their presence, so together they act as one component, whatever their number.
#pragma once

#include <vector>

#include "cell_table.h"

namespace tf_caps::cpu {

constexpr int kTileWidth = kLanes == 4 ? 2 : 4;
constexpr int kTileHeight = kLanes / kTileWidth;

class Coverage {
 public:
  explicit Coverage(const Shape& shape)
      : shape_(shape), groups_((shape.parts + kLanes - 1) / kLanes) {}

  // Starts an example. `map_of(m)` gives the PixelMap of part m.
  template <class MapOf>
  void reset(const float* presence, MapOf map_of) {
    for (Group& group : groups_) {
      group = Group();
      group.u.reach = simd::splat(-1);
    }
    for (int64_t part = 0; part < shape_.parts; ++part) {
      if (presence[part] < kSmallestProbability) continue;
      Group& group = groups_[part / kLanes];
      const int lane = part % kLanes;
      const PixelMap& map = map_of(part);
      set(group.u, lane, map.u, shape_.columns + 1);
      set(group.v, lane, map.v, shape_.rows + 1);
      group.presence[lane] = presence[part];
    }
  }

  // Calls visit(m) for each part near the tile centred at (x, y), and returns the summed presence
  // of the others. That is added up afresh: subtracting from a total would cancel.
  template <class Visit>
  TF_CAPS_INLINE float visit_tile(float x, float y, Visit visit) {
    Floats elsewhere = {};
    // The end of each loop over bits is mispredicted, so one loop serves as many parts as it can.
    constexpr size_t kInWord = 64 / kLanes;
    for (size_t first = 0; first < groups_.size(); first += kInWord) {
      uint64_t near = 0;
      for (size_t k = 0; k < std::min(kInWord, groups_.size() - first); ++k) {
        Group& group = groups_[first + k];
        group.near = group.u.is_near(x, y) & group.v.is_near(x, y);
        elsewhere += group.near ? Floats{} : group.presence;
        near |= uint64_t{simd::lanes_where(group.near)} << k * kLanes;
      }
      for (; near; near &= near - 1) visit(first * kLanes + __builtin_ctzll(near));
    }
    return simd::sum(elsewhere);
  }

  // Passes on the gradient of the sum that visit_tile last returned.
  TF_CAPS_INLINE void add_gradient(float d_elsewhere) {
    for (Group& group : groups_) {
      group.d_presence += group.near ? Floats{} : simd::splat(d_elsewhere);
    }
  }

  float presence_gradient(int64_t part) const {
    const Group& group = groups_[part / kLanes];
    return group.presence[part % kLanes] == 0 ? 0 : group.d_presence[part % kLanes];
  }

 private:
  // One axis of a vector of templates, measured from their centres.
  struct Axis {
    Floats by_x, by_y, constant, reach;

    TF_CAPS_INLINE Ints is_near(float x, float y) const {
      return simd::abs(by_x * x + (by_y * y + constant)) <= reach;
    }
  };

  struct Group {
    Axis u, v;
    Floats presence, d_presence;
    Ints near;
  };

  void set(Axis& axis, int lane, const float (&row)[3], float extent) const {
    const float by_x = std::abs(row[0]), by_y = std::abs(row[1]);
    const float rounding = rounding_of(row, extent, shape_);
    axis.by_x[lane] = row[0];
    axis.by_y[lane] = row[1];
    axis.constant[lane] = row[2] - extent / 2;
    axis.reach[lane] = (extent + by_x * (kTileWidth - 1) + by_y * (kTileHeight - 1)) / 2 + rounding;
  }

  const Shape& shape_;
  std::vector<Group> groups_;
};

}  // namespace tf_caps::cpu
