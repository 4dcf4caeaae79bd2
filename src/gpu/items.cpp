#include "gpu/items.hpp"

#include <algorithm>
#include <bit>
#include <sstream>

#include "base/dtype_traits.hpp"
#include "base/shape.hpp"
#include "gpu/source_builder.hpp"

namespace isobit::gpu {

ItemLaunch::ItemLaunch(const ItemJob& job, const Traits& traits, const Tuning& tuning) : job_(job), traits_(traits) {
  // The kernel loops over any items beyond these groups, which keeps a grid within 2^32 threads.
  const std::int64_t max_groups =
      tuning.groups_per_unit > 0 ? traits.info.compute_units * tuning.groups_per_unit : 1 << 21;
  const auto max_group = static_cast<int>(std::bit_floor(static_cast<unsigned>(traits.max_group)));
  grid_.group = std::min(tuning.group > 0 ? tuning.group : 256, max_group);
  grid_.x = std::min(ceil_div(job.items, grid_.group), max_groups);
}

std::string ItemLaunch::key() const {
  return fmt::format("item {} {} {}", static_cast<int>(job_.kernel), dialect_name(job_.dtype), grid_.group);
}

std::string ItemLaunch::source() const {
  const ItemKernelInfo& info = item_kernels.at(static_cast<std::size_t>(job_.kernel));
  std::string parameters;
  std::string arguments;
  std::istringstream types{std::string(info.buffer_types)};
  int number = 0;
  for (std::string type; std::getline(types, type, ','); ++number) {
    parameters += fmt::format("IB_GLOBAL {}* buffer{}, ", type, number);
    arguments += fmt::format("buffer{}, ", number);
  }

  SourceBuilder source(traits_, grid_.group);
  source.define("IB_RESIDENT", 0);
  source.define("IB_WORDS", info.words);
  source.define("IB_BUFFERS", parameters);
  source.define("IB_PASS_BUFFERS", arguments);
  source.define("IB_ITEM_FUNCTION", fmt::format("ib_{}_{}", info.name, dialect_name(job_.dtype)));
  source.include_type(job_.dtype);
  source.include_for(fmt::format("dialect/items/{}.h", info.name), job_.dtype);
  source.include_for("gpu/kernels/items.cl", job_.dtype);
  return source.text();
}

std::vector<MemoryHandle> ItemLaunch::buffers() const {
  std::vector<MemoryHandle> handles;
  handles.reserve(job_.buffers.size());
  for (const BufferPtr& buffer : job_.buffers) handles.push_back(buffer->handle);
  return handles;
}

std::vector<std::int64_t> ItemLaunch::words() const {
  std::vector<std::int64_t> all = job_.words;
  all.push_back(job_.items);
  return all;
}

}  // namespace isobit::gpu
