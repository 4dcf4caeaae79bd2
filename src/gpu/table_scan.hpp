#pragma once

#include "backend/table_scan.hpp"
#include "gpu/pipeline.hpp"

namespace isobit::gpu {

void add_table_scan(Pipeline& pipeline, const TableScan& scan, const TableBlocks& blocks);

}  // namespace isobit::gpu
