// Rendering on the CPU: one part and one pair of channels at a time, along the flattened canvas.
#include "cell_table.h"
#include "shards.h"

namespace tf_caps::cpu {
namespace {

// The centred coordinates of every pixel. Lanes past the last pixel repeat it.
struct Canvas {
  explicit Canvas(const Shape& shape) : pixels(shape.height * shape.width) {
    for (int64_t k = 0; k < (pixels + kLanes - 1) / kLanes * kLanes; ++k) {
      const int64_t pixel = std::min(k, pixels - 1);
      x.push_back(centred(pixel % shape.width, shape.width));
      y.push_back(centred(pixel / shape.width, shape.height));
    }
  }

  const int64_t pixels;
  std::vector<float> x, y;
};

// A run of pixels in one channel of one canvas.
struct Run {
  int64_t start, stride;
  int length;

  TF_CAPS_INLINE Floats read(const float* canvases) const {
    if (stride == 1 && length == kLanes) return simd::load(canvases + start);
    return simd::from_lanes([&](int k) { return k < length ? canvases[start + k * stride] : 0; });
  }

  TF_CAPS_INLINE void write(float* canvases, Floats values) const {
    if (stride == 1 && length == kLanes) return simd::store(canvases + start, values);
    for (int k = 0; k < length; ++k) canvases[start + k * stride] = values[k];
  }
};

class Renderer {
 public:
  Renderer(const Shape& shape, const Inputs& in, const Canvas& canvas)
      : shape_(shape), in_(in), canvas_(canvas), geometry_(shape), grid_(shape, 1), table_(grid_) {}

  void forward(int64_t begin, int64_t end, float* canvases) {
    for_each_drawing(begin, end, [&](int64_t example, int64_t part, int64_t channel) {
      const int64_t drawing = example * shape_.parts + part, size = canvas_.pixels * shape_.channels;
      if (channel == 0) std::fill_n(canvases + drawing * size, size, 0.0f);
      for_each_run(drawing, channel, [&](Run run, const Places& at, Floats, Floats) {
        const CellPair cells = gather(table_.data(), at.offsets);
        run.write(canvases, interpolate(cells.layers[0], at.right, at.down).value);
        if (channel + 1 == shape_.channels) return;
        ++run.start;
        run.write(canvases, interpolate(cells.layers[1], at.right, at.down).value);
      });
    });
  }

  void backward(int64_t begin, int64_t end, const float* upstream, const Gradients& out) {
    CellTable d_table(grid_);
    for_each_drawing(begin, end, [&](int64_t example, int64_t part, int64_t channel) {
      const int64_t drawing = example * shape_.parts + part;
      Floats d_u[3] = {}, d_v[3] = {};
      for_each_run(drawing, channel, [&](Run run, const Places& at, Floats x, Floats y) {
        const CellPair cells = gather(table_.data(), at.offsets);
        const Sample<Floats> first = interpolate(cells.layers[0], at.right, at.down);
        const Sample<Floats> second = interpolate(cells.layers[1], at.right, at.down);
        const Floats d_first = run.read(upstream);
        ++run.start;
        const Floats d_second = channel + 1 < shape_.channels ? run.read(upstream) : Floats{};
        scatter_add(d_table.data(), at.offsets, cell_gradient(d_first, at.right, at.down),
                    cell_gradient(d_second, at.right, at.down));
        add_map_gradient(d_u, d_first * first.slope_u + d_second * second.slope_u, x, y);
        add_map_gradient(d_v, d_first * first.slope_v + d_second * second.slope_v, x, y);
      });
      PixelMap d_map;
      for (int k = 0; k < 3; ++k) d_map.u[k] = simd::sum(d_u[k]), d_map.v[k] = simd::sum(d_v[k]);
      geometry_.add_pose_gradient(in_.poses + 6 * drawing, d_map, out.poses + 6 * drawing);
      if (!shape_.shared_templates || example + 1 == end) {
        d_table.drain(layer(out.templates, example, part, channel),
                      layer(out.templates, example, part, channel + 1));
      }
    });
  }

 private:
  template <class Pointer>
  Layer<Pointer> layer(Pointer templates, int64_t example, int64_t part, int64_t channel) const {
    if (channel == shape_.channels) return {};
    const int64_t index = (shape_.shared_templates ? 0 : example) * shape_.parts + part;
    return {templates + index * shape_.rows * shape_.columns * shape_.channels + channel,
            shape_.channels};
  }

  // Calls draw(example, part, first channel of a pair) with that template in the table.
  template <class Draw>
  void for_each_drawing(int64_t begin, int64_t end, Draw draw) {
    for (int64_t part = 0; part < shape_.parts; ++part) {
      for (int64_t channel = 0; channel < shape_.channels; channel += 2) {
        for (int64_t example = begin; example < end; ++example) {
          if (!shape_.shared_templates || example == begin) {
            table_.pack(layer(in_.templates, example, part, channel),
                        layer(in_.templates, example, part, channel + 1));
          }
          draw(example, part, channel);
        }
      }
    }
  }

  // Calls visit(run, places, x, y) for the runs that the template touches. Locating a few before
  // visiting them keeps the table's addresses ahead of its loads.
  template <class Visit>
  TF_CAPS_INLINE void for_each_run(int64_t drawing, int64_t channel, Visit visit) {
    constexpr int kAhead = 32;
    const PixelMap map = geometry_.pixel_map(in_.poses + 6 * drawing);
    const int64_t pixels = canvas_.pixels, channels = shape_.channels;
    const float *xs = canvas_.x.data(), *ys = canvas_.y.data();
    Places places[kAhead];
    int64_t firsts[kAhead];
    for (int64_t next = 0; next < pixels;) {
      int count = 0;
      for (; next < pixels && count < kAhead; next += kLanes) {
        const Floats x = simd::load(xs + next), y = simd::load(ys + next);
        const Floats u = apply(map.u, x, y), v = apply(map.v, x, y);
        grid_.locate(u, v, 0, places[count]);
        firsts[count] = next;
        count += simd::lanes_where(grid_.covers(u, v)) != 0;
      }
      for (int k = 0; k < count; ++k) {
        const int64_t first = firsts[k];
        const Run run = {(drawing * pixels + first) * channels + channel, channels,
                         static_cast<int>(std::min<int64_t>(kLanes, pixels - first))};
        visit(run, places[k], simd::load(xs + first), simd::load(ys + first));
      }
    }
  }

  const Shape& shape_;
  const Inputs& in_;
  const Canvas& canvas_;
  const Geometry geometry_;
  const CellGrid grid_;
  CellTable table_;
};

}  // namespace

void render(const Pool& pool, const Shape& shape, const Inputs& in, float* canvases) {
  if (shape.batch == 0 || shape.parts == 0 || shape.channels == 0) return;
  const Canvas canvas(shape);
  for_each_shard(pool, shape, {}, [&](int64_t begin, int64_t end, const Gradients&) {
    Renderer(shape, in, canvas).forward(begin, end, canvases);
  });
}

void render_gradients(const Pool& pool, const Shape& shape, const Inputs& in, const float* upstream,
                      const Gradients& out) {
  const int64_t template_size = shape.parts * shape.rows * shape.columns * shape.channels;
  std::fill_n(out.templates, (shape.shared_templates ? 1 : shape.batch) * template_size, 0.0f);
  std::fill_n(out.poses, shape.batch * shape.parts * 6, 0.0f);
  if (shape.batch == 0 || template_size == 0) return;
  const Canvas canvas(shape);
  for_each_shard(pool, shape, out, [&](int64_t begin, int64_t end, const Gradients& own) {
    Renderer(shape, in, canvas).backward(begin, end, upstream, own);
  });
}

}  // namespace tf_caps::cpu
