// The likelihood in CUDA. cuda_sampling.h describes Block and Queue.
// An entry is one channel of one pixel. Only the two softmax sums of each are kept for the
// backward pass, which samples the templates again.
#pragma once

#include <initializer_list>

#include "cuda_sampling.h"

namespace tf_caps::cuda {

// A running sum of exponentials, shifted by the largest exponent so far.
struct Softmax {
  float peak, total;

  TF_CAPS_DEVICE void add(float logit) {
    const float smaller = expf(-fabsf(logit - peak));
    total = logit > peak ? total * smaller + 1 : total + smaller;
    peak = logit > peak ? logit : peak;
  }

  TF_CAPS_DEVICE float share(float logit) const { return expf(logit - peak) / total; }
};

struct alignas(16) SavedEntry {
  Softmax prior, posterior;
};

struct alignas(16) SavedPart {
  PixelMap map;
  float log_presence;
};

static_assert(sizeof(SavedEntry) == 4 * sizeof(float) && sizeof(SavedPart) == 8 * sizeof(float),
              "renderer.h promises these sizes");

// One part, or the background, at one entry.
struct Component {
  float mean, logit;
};

// What every kernel of the likelihood is given. Only the backward ones get the last two.
template <Variant kVariant>
struct Likelihood {
  static constexpr bool kMasked = Mixture<kVariant>::kMasked;

  Shape shape;
  Inputs in;
  float* saved;
  const float* upstream;
  Gradients out;

  TF_CAPS_INLINE int64_t entries() const { return pixels(shape) * shape.channels; }
  TF_CAPS_INLINE int64_t blocks_per_example() const { return groups(entries(), kThreads); }

  TF_CAPS_DEVICE SavedEntry* saved_entries() const { return reinterpret_cast<SavedEntry*>(saved); }
  TF_CAPS_DEVICE SavedPart* saved_parts() const {
    return reinterpret_cast<SavedPart*>(saved_entries() + shape.batch * entries());
  }

  // Calls visit(component) for each part at one entry of an example.
  template <class Visit>
  TF_CAPS_DEVICE void each_part(const Mixture<kVariant>& mixture, int64_t example, int64_t entry,
                                Visit visit) const {
    const int64_t channels = shape.channels, channel = entry % channels;
    const Point point = point_of(shape, entry / channels);
    for (int64_t m = 0; m < shape.parts; ++m) {
      const int64_t index = example * shape.parts + m;
      const SavedPart part = saved_parts()[index];
      const Place place(shape, part.map, point);
      const float* layer =
          in.templates + first_texel(shape, shape.shared_templates, example, m) * channels + channel;
      const float mean = place.sample(layer, channels).value * in.colors[index * channels + channel];
      float mask = 0;
      if constexpr (kMasked) {
        mask = place.sample(in.masks + first_texel(shape, shape.shared_masks, example, m), 1).value;
      }
      visit(Component{mean, mixture.logit(mask, mean, part.log_presence)});
    }
  }
};

// The derivatives of one entry's log-likelihood by one component.
struct Slopes {
  float d_logit, d_mean, pull, spread;

  template <Variant kVariant>
  TF_CAPS_DEVICE Slopes(const Mixture<kVariant>& mixture, const SavedEntry& sums, float pixel,
                        Component component, float upstream) {
    const float error = pixel - component.mean;
    const float posterior = upstream * sums.posterior.share(mixture.joint(component.logit, error));
    d_logit = posterior - upstream * sums.prior.share(component.logit);
    pull = posterior * error;
    spread = pull * error;
    d_mean = mixture.mean_gradient(pull, d_logit);
  }
};

// A thread for each example and part.
template <Variant kVariant>
struct PoseKernel : Likelihood<kVariant> {
  template <class Block>
  TF_CAPS_DEVICE void operator()(Block& block) const {
    block.each_thread([&](int thread) {
      const int64_t index = block.index * kThreads + thread;
      if (index >= this->shape.batch * this->shape.parts) return;
      this->saved_parts()[index] = {Geometry(this->shape).pixel_map(this->in.poses + 6 * index),
                                    safe_log(this->in.presence[index])};
    });
  }
};

// A thread for each entry.
template <Variant kVariant>
struct ValueKernel : Likelihood<kVariant> {
  float* values;

  template <class Block>
  TF_CAPS_DEVICE void operator()(Block& block) const {
    const int64_t example = block.index / this->blocks_per_example();
    const Mixture<kVariant> mixture(this->in, example);
    block.each_thread([&](int thread) {
      const int64_t entry = block.index % this->blocks_per_example() * kThreads + thread;
      float value = 0;
      if (entry < this->entries()) {
        const int64_t index = example * this->entries() + entry;
        const float pixel = this->in.images[index], logit = mixture.background_logit;
        SavedEntry sums = {{logit, 1}, {mixture.joint(logit, pixel - mixture.background), 1}};
        this->each_part(mixture, example, entry, [&](Component part) {
          sums.prior.add(part.logit);
          sums.posterior.add(mixture.joint(part.logit, pixel - part.mean));
        });
        this->saved_entries()[index] = sums;
        value = (sums.posterior.peak - sums.prior.peak) - static_cast<float>(kHalfLogTwoPi) +
                logf(sums.posterior.total / (sums.prior.total * mixture.scale));
      }
      block.add_sum(values + example, value);
    });
  }
};

// A thread for each entry: the gradients of the image, and of the four numbers of an example.
template <Variant kVariant>
struct EntryGradientKernel : Likelihood<kVariant> {
  template <class Block>
  TF_CAPS_DEVICE void operator()(Block& block) const {
    const int64_t example = block.index / this->blocks_per_example();
    const Mixture<kVariant> mixture(this->in, example);
    const Gradients& out = this->out;
    block.each_thread([&](int thread) {
      const int64_t entry = block.index % this->blocks_per_example() * kThreads + thread;
      float d_background = 0, d_background_logit = 0, d_scale = 0, heat = 0;
      if (entry < this->entries()) {
        const int64_t index = example * this->entries() + entry;
        const SavedEntry sums = this->saved_entries()[index];
        const float pixel = this->in.images[index], upstream = this->upstream[example];
        float pull = 0, spread = 0;
        const auto differentiate = [&](Component component) {
          const Slopes slopes(mixture, sums, pixel, component, upstream);
          pull += slopes.pull;
          spread += slopes.spread;
          heat += mixture.heat(slopes.d_logit, component.mean, sums.prior.peak);
          return slopes;
        };
        const Slopes background = differentiate({mixture.background, mixture.background_logit});
        this->each_part(mixture, example, entry, differentiate);
        out.images[index] = -pull * mixture.precision;
        d_background = background.d_mean;
        d_background_logit = background.d_logit;
        d_scale = mixture.scale_gradient(spread, upstream);
      }
      block.add_sum(out.background + example, d_background);
      block.add_sum(out.scale + example, d_scale);
      if constexpr (Likelihood<kVariant>::kMasked) {
        block.add_sum(out.background_logit + example, d_background_logit);
      } else {
        block.add_sum(out.temperature + example, mixture.temperature_gradient(heat));
      }
    });
  }
};

// A block for each example and part: the gradients of all that belongs to the part.
template <Variant kVariant, bool kStaged>
struct PartGradientKernel : Likelihood<kVariant> {
  template <class Block>
  TF_CAPS_DEVICE void operator()(Block& block) const {
    constexpr bool kMasked = Likelihood<kVariant>::kMasked;
    const Shape& shape = this->shape;
    const Inputs& in = this->in;
    const int64_t channels = shape.channels;
    Drawing<kStaged, kMasked> drawing(block, shape, in, this->out);
    const Mixture<kVariant> mixture(in, drawing.example);
    const SavedPart part = this->saved_parts()[block.index];
    const float upstream = this->upstream[drawing.example];
    drawing.begin(block);
    block.each_thread([&](int thread) {
      PixelMap d_map = {};
      float d_log_presence = 0;
      for (int64_t c = 0; c < channels; ++c) {
        const float color = in.colors[block.index * channels + c];
        float d_color = 0;
        for (int64_t pixel = thread; pixel < pixels(shape); pixel += kThreads) {
          const int64_t index = drawing.example * this->entries() + pixel * channels + c;
          const Point point = point_of(shape, pixel);
          const Place place(shape, part.map, point);
          const Sample<float> texel = place.sample(drawing.colors.values() + c, channels);
          const Sample<float> mask =
              kMasked ? place.sample(drawing.mask.values(), 1) : Sample<float>{};
          const float mean = texel.value * color;
          const Slopes slopes(mixture, this->saved_entries()[index], in.images[index],
                              {mean, mixture.logit(mask.value, mean, part.log_presence)}, upstream);
          const float d_texel = slopes.d_mean * color;
          const float d_mask = mixture.mask_gradient(mask.value, slopes.d_logit);
          place.scatter(block, drawing.colors.gradients() + c, channels, d_texel);
          if (kMasked) place.scatter(block, drawing.mask.gradients(), 1, d_mask);
          add_map_gradient(d_map.u, d_texel * texel.slope_u + d_mask * mask.slope_u, point.x,
                           point.y);
          add_map_gradient(d_map.v, d_texel * texel.slope_v + d_mask * mask.slope_v, point.x,
                           point.y);
          d_color += slopes.d_mean * texel.value;
          d_log_presence += slopes.d_logit;
        }
        block.add_sum(this->out.colors + block.index * channels + c, d_color);
      }
      block.add_sum(this->out.presence + block.index,
                    safe_log_gradient(in.presence[block.index], d_log_presence));
      drawing.add_map_gradient(block, d_map);
    });
    drawing.end(block);
  }
};

// Calls work(job) with the Likelihood of `variant` that holds `fields`.
template <class Work, class... Fields>
void with_variant(Variant variant, Work work, const Fields&... fields) {
  if (variant == Variant::kAlpha) return work(Likelihood<Variant::kAlpha>{fields...});
  if (variant == Variant::kOpacity) return work(Likelihood<Variant::kOpacity>{fields...});
  return work(Likelihood<Variant::kTemperature>{fields...});
}

template <class Queue, Variant kVariant>
void forward(Queue& queue, const Likelihood<kVariant>& job, float* values) {
  const Shape& shape = job.shape;
  queue.clear(values, shape.batch);
  queue.launch(PoseKernel<kVariant>{job}, groups(shape.batch * shape.parts, kThreads), 0);
  queue.launch(ValueKernel<kVariant>{job, values}, shape.batch * job.blocks_per_example(), 0);
}

template <class Queue, Variant kVariant>
void backward(Queue& queue, const Likelihood<kVariant>& job) {
  const Shape& shape = job.shape;
  const Gradients& out = job.out;
  const int64_t drawings = shape.batch * shape.parts, floats = staged_floats(shape, job.kMasked);
  clear_drawings(queue, shape, out);
  if (job.kMasked) {
    queue.clear(out.masks, (shape.shared_masks ? shape.parts : drawings) * texels(shape));
  }
  queue.clear(out.presence, drawings);
  queue.clear(out.colors, drawings * shape.channels);
  for (float* numbers : {out.background, out.background_logit, out.scale, out.temperature}) {
    queue.clear(numbers, shape.batch);
  }
  queue.launch(EntryGradientKernel<kVariant>{job}, shape.batch * job.blocks_per_example(), 0);
  if (floats <= kSharedFloats) {
    queue.launch(PartGradientKernel<kVariant, true>{job}, drawings, floats);
  } else {
    queue.launch(PartGradientKernel<kVariant, false>{job}, drawings, kHeaderFloats);
  }
}

template <class Queue>
void log_likelihood(Queue& queue, const Shape& shape, Variant variant, const Inputs& in,
                    float* values, float* saved) {
  with_variant(variant, [&](const auto& job) { forward(queue, job, values); }, shape, in, saved);
}

template <class Queue>
void log_likelihood_gradients(Queue& queue, const Shape& shape, Variant variant, const Inputs& in,
                              const float* saved, const float* upstream, const Gradients& out) {
  with_variant(variant, [&](const auto& job) { backward(queue, job); }, shape, in,
               const_cast<float*>(saved), upstream, out);
}

}  // namespace tf_caps::cuda
