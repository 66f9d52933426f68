// Splits a batch among threads so that the same thread count gives the same bits.
#pragma once

#include <algorithm>
#include <vector>

#include "renderer.h"

namespace tf_caps::cpu {

// Runs work(first example, end, gradients) on each shard of the batch. The work adds to its
// gradients, which start at 0. For templates or masks that the batch shares each shard has a
// private gradient, and these are added in a fixed order. A null gradient stays null.
template <class Work>
void for_each_shard(const Pool& pool, const Shape& shape, const Gradients& gradients, Work work) {
  const int shards = static_cast<int>(std::min<int64_t>(pool.threads, shape.batch));
  const int64_t texels = shape.parts * shape.rows * shape.columns;
  const int64_t template_size =
      gradients.templates && shape.shared_templates ? texels * shape.channels : 0;
  const int64_t mask_size = gradients.masks && shape.shared_masks ? texels : 0;
  std::vector<float> partial(shards * (template_size + mask_size));
  const auto of_shard = [&](int shard) {
    Gradients own = gradients;
    float* start = partial.data() + shard * (template_size + mask_size);
    if (template_size) own.templates = start;
    if (mask_size) own.masks = start + template_size;
    return own;
  };

  pool.run(shards, [&](int shard) {
    work(shape.batch * shard / shards, shape.batch * (shard + 1) / shards, of_shard(shard));
  });

  for (int shard = 0; shard < shards; ++shard) {
    const Gradients own = of_shard(shard);
    for (int64_t k = 0; k < template_size; ++k) gradients.templates[k] += own.templates[k];
    for (int64_t k = 0; k < mask_size; ++k) gradients.masks[k] += own.masks[k];
  }
}

}  // namespace tf_caps::cpu
