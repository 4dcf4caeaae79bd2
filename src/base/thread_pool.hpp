#pragma once

#include <cstdint>
#include <functional>

namespace isobit {

/// The CPUs that this process may use, by its affinity mask and its cgroup's quota.
int available_cpus();

/// A thread that takes no signals and is never joined. Returns false if the system has none to give.
bool start_thread(const std::function<void()>& body) noexcept;

/// Hands out the task numbers of one `run_tasks` call.
class TaskQueue;

/// Takes the next task. Returns false when none is left, and throws if the program is interrupted.
bool next_task(TaskQueue& queue, std::int64_t& task);

enum class Dealing : std::uint8_t {
  /// Tasks start in rising order.
  in_order,
  /// Each thread starts on a share of neighbouring tasks, the same in every call, and then helps the others. What one
  /// job leaves in a core's cache is then there for the next.
  in_shares,
};

/// Runs `worker` on up to `threads` threads, this one among them, each in the standard float mode. A worker sets up
/// what it needs and then drains the queue. If the pool is busy, this thread does all the work. Rethrows the first
/// exception of any worker.
void run_tasks(std::int64_t tasks, int threads, const std::function<void(TaskQueue&)>& worker,
               Dealing dealing = Dealing::in_order);

/// `run_tasks` for work with no per-thread state.
void parallel_for(std::int64_t tasks, int threads, const std::function<void(std::int64_t)>& body,
                  Dealing dealing = Dealing::in_order);

/// How many of `count` items a task takes, at most `most`, so that each thread has as much work as the others. One that
/// had less would go on to another's share, and draw that out of its cache.
std::int64_t even_task(std::int64_t count, std::int64_t most, int threads);

/// `parallel_for` in shares for `count` items, of which each call takes the `per_task` or fewer from `first` to before
/// `end`.
void parallel_ranges(std::int64_t count, std::int64_t per_task, int threads,
                     const std::function<void(std::int64_t first, std::int64_t end)>& body);

/// memcpy on several threads, since one does not fill the memory bus.
void parallel_copy(void* destination, const void* source, std::size_t bytes);

}  // namespace isobit
