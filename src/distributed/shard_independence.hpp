#pragma once

#include "isobit/sharded.hpp"

namespace isobit::distributed {

/// Throws `ValueError` if `result` of `map_shards` would change with the split. `parts` holds the operands that gave
/// each shard, and `is_cut` says which of them were cut.
void check_independent_of_split(const ShardFunction& function, const std::vector<std::vector<Array>>& parts,
                                const std::vector<bool>& is_cut, const Sharded& result);

}  // namespace isobit::distributed
