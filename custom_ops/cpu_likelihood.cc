// The likelihood on the CPU: walks examples and tiles, and writes out what TileMixture sums up.
#include <array>

#include "coverage.h"
#include "shards.h"
#include "tile_mixture.h"

namespace tf_caps::cpu {
namespace {

struct Job {
  const Shape& shape;
  const Inputs& in;
  const float* upstream;  // null stands for ones
  float* values;          // null if not wanted
  Gradients out;          // all null if not wanted
  bool texels;            // whether to fill those of the templates and masks, or leave them 0
};

// Channels are independent given the parts, so any number of them is a sum over groups of
// kChannels. A worker adds the share of one group to the values and gradients.
template <Variant kVariant, int kChannels>
class Worker {
  using Kernel = TileMixture<kVariant, kChannels>;
  static constexpr int kPairs = Kernel::kPairs;

 public:
  Worker(const Job& job, int64_t first_channel)
      : job_(job),
        shape_(job.shape),
        first_channel_(first_channel),
        differentiating_(job.out.scale),
        geometry_(shape_),
        grid_(shape_, shape_.parts),
        coverage_(shape_),
        kernel_(shape_.parts),
        parts_(shape_.parts),
        part_sums_(differentiating_ ? shape_.parts : 0) {
    for (int pair = 0; pair < kPairs; ++pair) {
      tables_.emplace_back(grid_);
      if (differentiating_ && job.texels) d_tables_.emplace_back(grid_);
    }
  }

  void run(int64_t begin, int64_t end) {
    const bool shared = shape_.shared_templates && (shape_.shared_masks || !Kernel::kMasked);
    for (int64_t example = begin; example < end; ++example) {
      for (int pair = 0; pair < kPairs && (!shared || example == begin); ++pair) {
        tables_[pair].pack(layer(job_.in, example, 2 * pair), layer(job_.in, example, 2 * pair + 1));
      }
      pose_parts(example);
      sweep(example);
      if (!differentiating_) continue;
      write_part_gradients(example);
      for (int pair = 0; pair < kPairs && job_.texels && (!shared || example + 1 == end); ++pair) {
        d_tables_[pair].drain(layer(job_.out, example, 2 * pair),
                              layer(job_.out, example, 2 * pair + 1));
      }
    }
  }

 private:
  template <class Pointer>
  Layer<Pointer> layer(const Tensors<Pointer>& tensors, int64_t example, int index) const {
    const auto first_texel = [&](bool shared) {
      return first_part(shared ? 0 : example) * shape_.rows * shape_.columns;
    };
    if (index >= Kernel::kLayers || shape_.parts == 0) return {};
    if (index == kChannels) return {tensors.masks + first_texel(shape_.shared_masks), 1};
    const int64_t start = first_texel(shape_.shared_templates) * shape_.channels;
    return {tensors.templates + start + first_channel_ + index, shape_.channels};
  }

  int64_t first_part(int64_t example) const { return example * shape_.parts; }

  void pose_parts(int64_t example) {
    const Inputs& in = job_.in;
    for (int64_t m = 0; m < shape_.parts; ++m) {
      const int64_t index = first_part(example) + m;
      auto& part = parts_[m];
      part.map = geometry_.pixel_map(in.poses + 6 * index);
      part.first_cell = grid_.first_cell(m);
      part.log_presence = safe_log(in.presence[index]);
      std::copy_n(in.colors + index * shape_.channels + first_channel_, kChannels, part.color);
    }
    coverage_.reset(in.presence + first_part(example),
                    [&](int64_t m) -> const PixelMap& { return parts_[m].map; });
  }

  // Calls move(lane, offset in the image) for the pixels of a tile that lie on the canvas.
  template <class Move>
  TF_CAPS_INLINE void for_each_pixel(int64_t top, int64_t left, Move move) const {
    const int64_t width = shape_.width, channels = shape_.channels;
    const auto visit = [&](int rows, int columns, int64_t stride) {
      for (int i = 0; i < rows; ++i) {
        const int64_t start = ((top + i) * width + left) * stride;
        for (int j = 0; j < columns; ++j) move(i * kTileWidth + j, start + j * stride);
      }
    };
    const int rows = std::min<int64_t>(kTileHeight, shape_.height - top);
    const int columns = std::min<int64_t>(kTileWidth, width - left);
    if (rows == kTileHeight && columns == kTileWidth && channels == kChannels) {
      visit(kTileHeight, kTileWidth, kChannels);  // constants let the compiler move whole rows
    } else {
      visit(rows, columns, channels);
    }
  }

  // Inlined into its caller, this spills registers and takes a quarter longer.
  __attribute__((flatten, noinline)) void sweep(int64_t example) {
    const Mixture<kVariant> mixture(job_.in, example);
    const float upstream = job_.upstream ? job_.upstream[example] : 1;
    const int64_t height = shape_.height, width = shape_.width;
    const int64_t image = example * height * width * shape_.channels + first_channel_;
    const Floats lane_x = simd::from_lanes([](int lane) { return lane % kTileWidth; });
    const Floats lane_y = simd::from_lanes([](int lane) { return lane / kTileWidth; });
    float *tables[kPairs], *d_tables[kPairs] = {};
    for (int pair = 0; pair < kPairs; ++pair) {
      tables[pair] = tables_[pair].data();
      if (!d_tables_.empty()) d_tables[pair] = d_tables_[pair].data();
    }

    double value = 0, spread = 0;  // the two sums that grow with every pixel
    typename Kernel::ExampleSums sums = {};
    for (int64_t top = 0; top < height; top += kTileHeight) {
      Floats row_value = {};
      for (int64_t left = 0; left < width; left += kTileWidth) {
        const float x = centred(left, width), y = centred(top, height);
        typename Kernel::Tile tile = {lane_x + x, lane_y + y, {}};
        const Ints on_canvas = (tile.x < 0.5f * width) & (tile.y < 0.5f * height);
        alignas(Floats) float pixels[kChannels][kLanes] = {};
        for_each_pixel(top, left, [&](int lane, int64_t offset) {
          for (int c = 0; c < kChannels; ++c) pixels[c][lane] = job_.in.images[image + offset + c];
        });

        float elsewhere = 0;
        kernel_.locate(tile, grid_, parts_.data(), [&](auto visit) {
          elsewhere = coverage_.visit_tile(x + 0.5f * (kTileWidth - 1),
                                           y + 0.5f * (kTileHeight - 1), visit);
        });
        for (int c = 0; c < kChannels; ++c) tile.pixels[c] = simd::load(pixels[c]);
        const auto all = kernel_.forward(tile, mixture, parts_.data(), tables, elsewhere);
        row_value += on_canvas ? all.log_likelihood() : Floats{};
        if (!differentiating_) continue;

        Floats d_pixels[kChannels];
        const float d_log_elsewhere = kernel_.backward(
            tile, mixture, parts_.data(), all, on_canvas ? simd::splat(upstream) : Floats{},
            d_tables, part_sums_.data(), sums, d_pixels);
        coverage_.add_gradient(safe_log_gradient(elsewhere, d_log_elsewhere));
        for (int c = 0; c < kChannels; ++c) simd::store(pixels[c], d_pixels[c]);
        float* d_image = job_.out.images + image;
        for_each_pixel(top, left, [&](int lane, int64_t offset) {
          for (int c = 0; c < kChannels; ++c) d_image[offset + c] += pixels[c][lane];
        });
      }
      value += simd::sum(row_value);
      spread += simd::sum(std::exchange(sums.spread, Floats{}));
    }

    const double count = static_cast<double>(height) * width * kChannels;
    if (job_.values) job_.values[example] += value - count * mixture.log_normaliser();
    if (!differentiating_) return;
    const Gradients& out = job_.out;
    out.background[example] += simd::sum(sums.d_background);
    out.scale[example] += mixture.scale_gradient(spread, upstream * count);
    if (Kernel::kMasked) {
      out.background_logit[example] += simd::sum(sums.d_background_logit);
    } else {
      out.temperature[example] += mixture.temperature_gradient(simd::sum(sums.heat));
    }
  }

  void write_part_gradients(int64_t example) {
    const Gradients& out = job_.out;
    for (int64_t m = 0; m < shape_.parts; ++m) {
      const int64_t index = first_part(example) + m;
      const auto sums = std::exchange(part_sums_[m], typename Kernel::PartSums());
      PixelMap d_map;
      for (int k = 0; k < 3; ++k) {
        d_map.u[k] = simd::sum(sums.d_u[k]);
        d_map.v[k] = simd::sum(sums.d_v[k]);
      }
      geometry_.add_pose_gradient(job_.in.poses + 6 * index, d_map, out.poses + 6 * index);
      out.presence[index] +=
          safe_log_gradient(job_.in.presence[index], simd::sum(sums.d_log_presence)) +
          coverage_.presence_gradient(m);
      for (int c = 0; c < kChannels; ++c) {
        out.colors[index * shape_.channels + first_channel_ + c] = simd::sum(sums.d_color[c]);
      }
    }
  }

  const Job& job_;
  const Shape& shape_;
  const int64_t first_channel_;
  const bool differentiating_;
  const Geometry geometry_;
  const CellGrid grid_;
  Coverage coverage_;
  Kernel kernel_;
  std::vector<CellTable> tables_, d_tables_;
  std::vector<typename Kernel::Part> parts_;
  std::vector<typename Kernel::PartSums> part_sums_;
};

template <Variant kVariant>
void run_shard(const Job& job, int64_t begin, int64_t end) {
  int64_t channel = 0;
  for (; channel + 3 <= job.shape.channels; channel += 3) {
    Worker<kVariant, 3>(job, channel).run(begin, end);
  }
  for (; channel < job.shape.channels; ++channel) {
    Worker<kVariant, 1>(job, channel).run(begin, end);
  }
}

void run(const Pool& pool, Variant variant, const Job& job) {
  const auto shard = variant == Variant::kAlpha     ? run_shard<Variant::kAlpha>
                     : variant == Variant::kOpacity ? run_shard<Variant::kOpacity>
                                                    : run_shard<Variant::kTemperature>;
  Gradients out = job.out;
  if (variant == Variant::kTemperature) out.masks = nullptr;
  for_each_shard(pool, job.shape, out, [&](int64_t begin, int64_t end, const Gradients& own) {
    shard({job.shape, job.in, job.upstream, job.values, own, job.texels}, begin, end);
  });
}

// One of the ten gradients, as a matrix with a row for each example or one row for all.
struct Field {
  float* Gradients::*member;
  int64_t rows, row_size;
};

std::array<Field, 10> fields(const Shape& shape, Variant variant) {
  const int64_t batch = shape.batch, texels = shape.parts * shape.rows * shape.columns;
  return {{
      {&Gradients::images, batch, shape.height * shape.width * shape.channels},
      {&Gradients::templates, shape.shared_templates ? 1 : batch, texels * shape.channels},
      {&Gradients::masks, shape.shared_masks ? 1 : batch,
       variant == Variant::kTemperature ? 0 : texels},
      {&Gradients::poses, batch, shape.parts * 6},
      {&Gradients::presence, batch, shape.parts},
      {&Gradients::colors, batch, shape.parts * shape.channels},
      {&Gradients::background, batch, 1},
      {&Gradients::background_logit, batch, 1},
      {&Gradients::scale, batch, 1},
      {&Gradients::temperature, batch, 1},
  }};
}

void clear(const Shape& shape, Variant variant, const Gradients& out) {
  for (const Field& field : fields(shape, variant)) {
    std::fill_n(out.*field.member, field.rows * field.row_size, 0.0f);
  }
}

}  // namespace

void log_likelihood(const Pool& pool, const Shape& shape, Variant variant, const Inputs& in,
                    float* values, float* unit_gradients, bool texels) {
  Gradients out = {};
  if (unit_gradients) {
    for (const Field& field : fields(shape, variant)) {
      out.*field.member = unit_gradients;
      unit_gradients += field.rows * field.row_size;
    }
    clear(shape, variant, out);
  }
  std::fill_n(values, shape.batch, 0.0f);
  run(pool, variant, {shape, in, nullptr, values, out, texels});
}

void log_likelihood_gradients(const Pool& pool, const Shape& shape, Variant variant,
                              const Inputs& in, const float* unit_gradients, const float* upstream,
                              const Gradients& out, bool texels) {
  // The gradient of a shared input is already summed over the batch, so it can be scaled only if
  // every example has the same weight, as under a mean or a sum.
  const bool shares =
      shape.shared_templates || (shape.shared_masks && variant != Variant::kTemperature);
  const bool uniform =
      std::all_of(upstream, upstream + shape.batch, [&](float x) { return x == upstream[0]; });
  if (!unit_gradients || shape.batch == 0 || (texels && shares && !uniform)) {
    clear(shape, variant, out);
    return run(pool, variant, {shape, in, upstream, nullptr, out, texels});
  }
  for (const Field& field : fields(shape, variant)) {
    float* target = out.*field.member;
    for (int64_t row = 0; row < field.rows; ++row) {
      const float weight = upstream[row];
      for (int64_t k = 0; k < field.row_size; ++k) *target++ = weight * *unit_gradients++;
    }
  }
}

}  // namespace tf_caps::cpu
