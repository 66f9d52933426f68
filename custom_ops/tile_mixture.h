// The likelihood of one tile of pixels, and its gradients.
//
// A tile is finished before the next begins, so what the backward pass needs from the forward pass
// is still in the first-level cache, and memory does not grow with the canvas. Both softmaxes are
// shifted by each pixel's own maximum.
#pragma once

#include <vector>

#include "cell_table.h"

namespace tf_caps::cpu {

template <Variant kVariant, int kChannels>
class TileMixture {
 public:
  static constexpr bool kMasked = Mixture<kVariant>::kMasked;
  static constexpr int kLayers = kChannels + kMasked;  // the mask comes last
  static constexpr int kPairs = (kLayers + 1) / 2;
  static constexpr int kPriors = kMasked ? 1 : kChannels;  // a mask serves every channel

  struct Part {
    PixelMap map;
    float first_cell, log_presence, color[kChannels];
  };

  // Gradients summed over tiles, still a number for each lane.
  struct PartSums {
    Floats d_u[3], d_v[3], d_log_presence, d_color[kChannels];
  };
  struct ExampleSums {
    Floats d_background, d_background_logit, spread, heat;
  };

  struct Tile {
    Floats x, y, pixels[kChannels];
  };

  // The two logits of a component, and later their exponentials.
  struct Weights {
    Floats prior[kPriors], posterior[kChannels];

    TF_CAPS_INLINE void raise_to(const Weights& other) {
      each<kPriors>([&](int p) { prior[p] = simd::max(prior[p], other.prior[p]); });
      each<kChannels>([&](int c) { posterior[c] = simd::max(posterior[c], other.posterior[c]); });
    }

    TF_CAPS_INLINE Weights exponentiated(const Weights& peak, Weights& total) const {
      Weights result;
      each<kPriors>([&](int p) {
        result.prior[p] = simd::exp(prior[p] - peak.prior[p]);
        total.prior[p] += result.prior[p];
      });
      each<kChannels>([&](int c) {
        result.posterior[c] = simd::exp(posterior[c] - peak.posterior[c]);
        total.posterior[c] += result.posterior[c];
      });
      return result;
    }
  };

  // Both softmaxes: their largest logits, and sums shifted by those.
  struct Softmaxes {
    Weights peak, total;

    // Each pixel's log-likelihood, summed over channels, without the Gaussian's constant.
    TF_CAPS_INLINE Floats log_likelihood() const {
      Floats peaks = {}, ratio = simd::splat(1);
      each<kChannels>([&](int c) {
        peaks += peak.posterior[c] - peak.prior[c % kPriors];
        ratio *= total.posterior[c] / total.prior[c % kPriors];
      });
      return peaks + simd::log(ratio);
    }
  };

  explicit TileMixture(int64_t parts) : visits_(parts), visited_(parts) {}

  // Starts a tile. list(visit) calls visit(m) for each part m near it.
  template <class List>
  TF_CAPS_INLINE void locate(const Tile& tile, const CellGrid& shared_grid, const Part* parts,
                             List list) {
    const CellGrid grid = shared_grid;  // copies stay in registers across the stores below
    const Floats x = tile.x, y = tile.y;
    Visit* visit = visits_.data();
    int* visited = visited_.data();
    list([&](int number) {
      const Part& part = parts[number];
      grid.locate(apply(part.map.u, x, y), apply(part.map.v, x, y), part.first_cell, visit->at);
      *visited++ = number;
      ++visit;
    });
    count_ = visit - visits_.data();
  }

  // Weighs the components, and returns their softmaxes.
  // `elsewhere` is the summed presence of the parts that were not listed.
  TF_CAPS_INLINE Softmaxes forward(const Tile tile, const Mixture<kVariant> mixture,
                                   const Part* parts, float* const (&tables)[kPairs],
                                   float elsewhere) {
    const Floats far_logit = kVariant == Variant::kOpacity ? simd::splat(kLogOfZero)
                                                           : safe_log(simd::splat(elsewhere));
    const Floats background_logit = simd::splat(mixture.background_logit);
    Weights background, far, peak;
    each<kPriors>([&](int p) { background.prior[p] = background_logit, far.prior[p] = far_logit; });
    each<kChannels>([&](int c) {
      background.posterior[c] = mixture.joint(background_logit, tile.pixels[c] - mixture.background);
      far.posterior[c] = mixture.joint(far_logit, tile.pixels[c]);
    });
    peak = background;
    peak.raise_to(far);

    Visit* const visits = visits_.data();
    const int* const visited = visited_.data();
    const int64_t count = count_;
    for (int64_t k = 0; k < count; ++k) {
      Visit& visit = visits[k];
      const Part& part = parts[visited[k]];
      Floats values[kLayers];
      each<kPairs>([&](int pair) {
        const CellPair cells = gather(tables[pair], visit.at.offsets);
        each<2>([&](int side) {
          const int layer = 2 * pair + side;
          if (layer >= kLayers) return;
          visit.samples[layer] = interpolate(cells.layers[side], visit.at.right, visit.at.down);
          values[layer] = visit.samples[layer].value;
        });
      });
      Weights logits;
      each<kChannels>([&](int c) {
        const Floats mean = values[c] * part.color[c];
        const Floats logit =
            mixture.logit(values[kLayers - 1], mean, simd::splat(part.log_presence));
        logits.prior[c % kPriors] = logit;
        logits.posterior[c] = mixture.joint(logit, tile.pixels[c] - mean);
      });
      peak.raise_to(logits);
      visit.weights = logits;
    }

    Weights total = {};
    background_ = background.exponentiated(peak, total);
    far_ = far.exponentiated(peak, total);
    for (int64_t k = 0; k < count; ++k) {
      visits[k].weights = visits[k].weights.exponentiated(peak, total);
    }
    return {peak, total};
  }

  // Adds the gradients of the last forward(), weighted by `upstream`, and sets `d_pixels`.
  // `all` is what that returned. Returns the gradient of log(elsewhere).
  // `d_tables` are null if the texels' gradients are not wanted.
  TF_CAPS_INLINE float backward(const Tile tile, const Mixture<kVariant> mixture, const Part* parts,
                                const Softmaxes all, Floats upstream,
                                float* const (&d_tables)[kPairs], PartSums* part_sums,
                                ExampleSums& sums, Floats (&d_pixels)[kChannels]) {
    Weights unit;
    each<kPriors>([&](int p) { unit.prior[p] = upstream / all.total.prior[p]; });
    each<kChannels>([&](int c) { unit.posterior[c] = upstream / all.total.posterior[c]; });

    Floats pulls[kChannels] = {}, spread = sums.spread, heat = sums.heat;
    // One channel of one component: adds to `d_logits`, and returns the gradient of the mean.
    const auto differentiate = [&](const Weights& weights, int c, Floats mean, Floats& d_logits) {
      const Floats posterior = weights.posterior[c] * unit.posterior[c];
      const Floats d_logit = posterior - weights.prior[c % kPriors] * unit.prior[c % kPriors];
      const Floats error = tile.pixels[c] - mean, pull = posterior * error;
      d_logits = c == 0 ? d_logit : d_logits + d_logit;
      pulls[c] += pull;
      spread += pull * error;
      if (!kMasked) heat += mixture.heat(d_logit, mean, all.peak.prior[c % kPriors]);
      return mixture.mean_gradient(pull, d_logit);
    };

    Floats d_background_logit = {}, d_far_logit = {};
    each<kChannels>([&](int c) {
      sums.d_background +=
          differentiate(background_, c, simd::splat(mixture.background), d_background_logit);
      differentiate(far_, c, Floats{}, d_far_logit);
    });
    sums.d_background_logit += d_background_logit;

    const Visit* const visits = visits_.data();
    const int* const visited = visited_.data();
    const int64_t count = count_;
    for (int64_t k = 0; k < count; ++k) {
      const Visit& visit = visits[k];
      const Part& part = parts[visited[k]];
      PartSums& part_sum = part_sums[visited[k]];
      Floats d_values[2 * kPairs] = {}, d_logit = {};
      each<kChannels>([&](int c) {
        const Floats value = visit.samples[c].value;
        const Floats d_mean = differentiate(visit.weights, c, value * part.color[c], d_logit);
        d_values[c] = d_mean * part.color[c];
        part_sum.d_color[c] += d_mean * value;
      });
      if constexpr (kMasked) {
        d_values[kChannels] = mixture.mask_gradient(visit.samples[kChannels].value, d_logit);
      }
      part_sum.d_log_presence += d_logit;

      Floats d_u = d_values[0] * visit.samples[0].slope_u;
      Floats d_v = d_values[0] * visit.samples[0].slope_v;
      each<kLayers - 1>([&](int previous) {
        d_u += d_values[previous + 1] * visit.samples[previous + 1].slope_u;
        d_v += d_values[previous + 1] * visit.samples[previous + 1].slope_v;
      });
      add_map_gradient(part_sum.d_u, d_u, tile.x, tile.y);
      add_map_gradient(part_sum.d_v, d_v, tile.x, tile.y);

      if (!d_tables[0]) continue;
      const Floats right = visit.at.right, down = visit.at.down;
      each<kPairs>([&](int pair) {
        scatter_add(d_tables[pair], visit.at.offsets, cell_gradient(d_values[2 * pair], right, down),
                    cell_gradient(d_values[2 * pair + 1], right, down));
      });
    }

    each<kChannels>([&](int c) { d_pixels[c] = pulls[c] * -mixture.precision; });
    sums.spread = spread;
    sums.heat = heat;
    return simd::sum(d_far_logit);
  }

 private:
  // A loop that is always unrolled, so that the arrays it indexes live in registers.
  template <int kCount, class Body>
  static TF_CAPS_INLINE void each(Body body) {
    TF_CAPS_UNROLL
    for (int index = 0; index < kCount; ++index) body(index);
  }

  // One part over the tile.
  struct Visit {
    Places at;
    Sample<Floats> samples[kLayers];
    Weights weights;
  };

  std::vector<Visit> visits_;
  std::vector<int> visited_;
  int64_t count_ = 0;
  Weights background_, far_;
};

}  // namespace tf_caps::cpu
