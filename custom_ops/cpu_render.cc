// Rendering on the CPU: one drawing at a time, which is one part of one example.
#include "runs.h"
#include "shards.h"

namespace tf_caps::cpu {
namespace {

constexpr int kCacheLine = 16;  // floats

// A run of pixels in one channel of one canvas.
struct Slice {
  int64_t start, stride;
  int length;

  TF_CAPS_INLINE Floats read(const float* canvases) const {
    if (stride == 1 && length == kLanes) return simd::load(canvases + start);
    const auto pixel = [&](int k) { return canvases[start + k * stride]; };
    if (length == kLanes) return simd::from_lanes(pixel);
    return simd::from_lanes([&](int k) { return k < length ? pixel(k) : 0; });
  }

  TF_CAPS_INLINE void write(float* canvases, Floats values) const {
    if (stride == 1 && length == kLanes) return simd::store(canvases + start, values);
    for (int k = 0; k < length; ++k) canvases[start + k * stride] = values[k];
  }
};

class Renderer {
 public:
  Renderer(const Shape& shape, const Inputs& in)
      : shape_(shape),
        in_(in),
        pixels_(shape.height * shape.width),
        geometry_(shape),
        grid_(shape, 1),
        runs_(shape),
        tables_((shape.channels + 1) / 2, CellTable(grid_)) {}

  void forward(int64_t begin, int64_t end, float* canvases) {
    const int64_t size = pixels_ * shape_.channels;
    for_each_drawing(begin, end, [&](int64_t, int64_t, int64_t drawing) {
      std::fill_n(canvases + drawing * size, size, 0.0f);
      for_each_run(drawing, canvases, [&](int64_t channel, Slice slice, const Places& at, int64_t) {
        const Cell<Floats> cell = gather_layer(layer_of(tables_, channel), at.offsets);
        slice.write(canvases, interpolate(cell, at.right, at.down).value);
      });
    });
  }

  void backward(int64_t begin, int64_t end, const float* upstream, const Gradients& out) {
    std::vector<CellTable> d_tables(tables_.size(), CellTable(grid_));
    for_each_drawing(begin, end, [&](int64_t example, int64_t part, int64_t drawing) {
      Floats d_u[3] = {}, d_v[3] = {};
      const auto visit = [&](int64_t channel, Slice slice, const Places& at, int64_t first) {
        const Cell<Floats> cell = gather_layer(layer_of(tables_, channel), at.offsets);
        const Sample<Floats> sample = interpolate(cell, at.right, at.down);
        const Floats d_value = slice.read(upstream), x = runs_.x(first), y = runs_.y(first);
        scatter_add_layer(layer_of(d_tables, channel), at.offsets,
                          cell_gradient(d_value, at.right, at.down));
        add_map_gradient(d_u, d_value * sample.slope_u, x, y);
        add_map_gradient(d_v, d_value * sample.slope_v, x, y);
      };
      for_each_run(drawing, upstream, visit);
      PixelMap d_map;
      for (int k = 0; k < 3; ++k) d_map.u[k] = simd::sum(d_u[k]), d_map.v[k] = simd::sum(d_v[k]);
      geometry_.add_pose_gradient(in_.poses + 6 * drawing, d_map, out.poses + 6 * drawing);
      if (shape_.shared_templates && example + 1 < end) return;
      for (size_t pair = 0; pair < d_tables.size(); ++pair) {
        d_tables[pair].drain(layer(out.templates, example, part, 2 * pair),
                             layer(out.templates, example, part, 2 * pair + 1));
      }
    });
  }

 private:
  static TF_CAPS_INLINE float* layer_of(std::vector<CellTable>& tables, size_t channel) {
    return tables[channel / 2].data() + 4 * (channel % 2);
  }

  template <class Pointer>
  Layer<Pointer> layer(Pointer templates, int64_t example, int64_t part, int64_t channel) const {
    if (channel == shape_.channels) return {};
    const int64_t index = (shape_.shared_templates ? 0 : example) * shape_.parts + part;
    return {templates + index * shape_.rows * shape_.columns * shape_.channels + channel,
            shape_.channels};
  }

  // Calls draw(example, part, number of the drawing) with that template in the tables.
  template <class Draw>
  void for_each_drawing(int64_t begin, int64_t end, Draw draw) {
    for (int64_t part = 0; part < shape_.parts; ++part) {
      for (int64_t example = begin; example < end; ++example) {
        const bool is_packed = shape_.shared_templates && example > begin;
        for (size_t pair = 0; pair < tables_.size() && !is_packed; ++pair) {
          tables_[pair].pack(layer(in_.templates, example, part, 2 * pair),
                             layer(in_.templates, example, part, 2 * pair + 1));
        }
        draw(example, part, example * shape_.parts + part);
      }
    }
  }

  // Calls visit(channel, slice, places, first pixel) for the runs that the template touches.
  // Locating some before visiting them keeps the table's addresses ahead of its loads.
  template <class Visit>
  TF_CAPS_INLINE void for_each_run(int64_t drawing, const float* canvases, Visit visit) {
    constexpr int64_t kAhead = 128;
    const PixelMap map = geometry_.pixel_map(in_.poses + 6 * drawing);
    const int64_t total = runs_.find(map, firsts_), pixels = pixels_, channels = shape_.channels;
    const CellGrid grid = grid_;  // a copy stays in registers across the stores below
    // The next drawing of this part lies far away, where the hardware would not look for it.
    const bool is_last = drawing + shape_.parts >= shape_.batch * shape_.parts;
    const float* upcoming = canvases + (is_last ? 0 : drawing + shape_.parts) * pixels * channels;
    Places places[kAhead];
    for (int64_t done = 0; done < total; done += kAhead) {
      const int64_t count = std::min(kAhead, total - done), *firsts = firsts_.data() + done;
      for (int64_t k = 0; k < count; ++k) {
        const Floats x = runs_.x(firsts[k]), y = runs_.y(firsts[k]);
        grid.locate(apply(map.u, x, y), apply(map.v, x, y), 0, places[k]);
      }
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t k = 0; k < count; ++k) {
          const Slice slice = {(drawing * pixels + firsts[k]) * channels + channel, channels,
                               static_cast<int>(std::min<int64_t>(kLanes, pixels - firsts[k]))};
          __builtin_prefetch(upcoming), upcoming += kCacheLine;
          visit(channel, slice, places[k], firsts[k]);
        }
      }
    }
  }

  const Shape& shape_;
  const Inputs& in_;
  const int64_t pixels_;
  const Geometry geometry_;
  const CellGrid grid_;
  Runs runs_;
  std::vector<CellTable> tables_;
  std::vector<int64_t> firsts_;
};

}  // namespace

void render(const Pool& pool, const Shape& shape, const Inputs& in, float* canvases) {
  if (shape.batch == 0 || shape.parts == 0 || shape.channels == 0) return;
  for_each_shard(pool, shape, {}, [&](int64_t begin, int64_t end, const Gradients&) {
    Renderer(shape, in).forward(begin, end, canvases);
  });
}

void render_gradients(const Pool& pool, const Shape& shape, const Inputs& in, const float* upstream,
                      const Gradients& out) {
  const int64_t template_size = shape.parts * shape.rows * shape.columns * shape.channels;
  std::fill_n(out.templates, (shape.shared_templates ? 1 : shape.batch) * template_size, 0.0f);
  std::fill_n(out.poses, shape.batch * shape.parts * 6, 0.0f);
  if (shape.batch == 0 || template_size == 0) return;
  for_each_shard(pool, shape, out, [&](int64_t begin, int64_t end, const Gradients& own) {
    Renderer(shape, in).backward(begin, end, upstream, own);
  });
}

}  // namespace tf_caps::cpu
