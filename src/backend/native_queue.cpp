#include "backend/native_queue.hpp"

#include "isobit/error.hpp"

namespace isobit {

void NativeQueue::retire(BufferPtr buffer, MarkPtr mark) {
  {
    const std::lock_guard lock(retired_mutex_);
    retired_.emplace_back(std::move(buffer), std::move(mark));
  }
  release_retired(2);
}

void NativeQueue::release_retired(std::size_t keep) noexcept {
  for (;;) {
    // Freeing a block may retire another, so it happens outside the lock.
    std::pair<BufferPtr, MarkPtr> oldest;
    const std::lock_guard lock(retired_mutex_);
    if (retired_.size() <= keep) return;
    oldest = std::move(retired_.front());
    retired_.pop_front();
    try {
      wait_for(*oldest.second);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a context that has failed runs nothing more.
    }
  }
}

}  // namespace isobit
