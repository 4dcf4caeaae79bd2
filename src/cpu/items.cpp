#include "cpu/items.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/shape.hpp"
#include "base/thread_pool.hpp"
#include "cpu/item_loops.hpp"

namespace isobit::cpu {

#define IB_DECLARE_ITEM_LOOPS(isa)   \
  namespace isa {                    \
  extern const ItemLoops item_loops; \
  }

IB_DECLARE_ITEM_LOOPS(baseline)
#if defined(__x86_64__)
IB_DECLARE_ITEM_LOOPS(avx2)
IB_DECLARE_ITEM_LOOPS(avx512)
#endif

namespace {

const ItemLoops& loops_for([[maybe_unused]] std::string_view instruction_set) {
#if defined(__x86_64__)
  if (instruction_set == "avx2") return avx2::item_loops;
  if (instruction_set == "avx512") return avx512::item_loops;
#endif
  return baseline::item_loops;
}

}  // namespace

void run_items(const ItemJob& job, std::string_view instruction_set, int threads) {
  const ItemLoop loop = loops_for(instruction_set).loop[static_cast<int>(job.kernel)][static_cast<int>(job.dtype)];
  if (loop == nullptr) throw std::logic_error("an item kernel was given a type that it is not built for");
  std::vector<void*> buffers;
  buffers.reserve(job.buffers.size());
  for (const BufferPtr& buffer : job.buffers) buffers.push_back(buffer->handle);

  // Enough work to be worth waking a thread for.
  constexpr std::int64_t elements_per_task = 1 << 15;
  const std::int64_t per_task = ceil_div(elements_per_task, job.item_cost);
  parallel_for(ceil_div(job.items, per_task), threads, [&](std::int64_t task) {
    loop(task * per_task, std::min(job.items, (task + 1) * per_task), buffers.data(), job.words.data());
  });
}

}  // namespace isobit::cpu
