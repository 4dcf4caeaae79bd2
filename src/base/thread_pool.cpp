#include "base/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <exception>
#include <fstream>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/float_mode.hpp"
#include "base/shape.hpp"

namespace isobit {

class TaskQueue {
 public:
  TaskQueue(std::int64_t tasks, const std::function<void(TaskQueue&)>& worker) : tasks_(tasks), worker_(worker) {}

  bool take(std::int64_t& task) {
    task = next_.fetch_add(1, std::memory_order_relaxed);
    return task < tasks_;
  }

  void work() noexcept {
    try {
      const StandardFloatMode mode;
      worker_(*this);
    } catch (...) {
      next_ = tasks_;
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::int64_t tasks_;
  const std::function<void(TaskQueue&)>& worker_;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

namespace {

/// Our own, because OpenMP's and other common pools hang in a forked child. It is never destroyed: its threads sleep
/// until the process ends.
class Pool {
 public:
  void run(TaskQueue& queue, int helpers) {
    std::unique_lock lock(mutex_);
    if (queue_ != nullptr) {
      lock.unlock();
      queue.work();
      return;
    }
    grow(helpers);
    queue_ = &queue;
    wanted_ = helpers;
    lock.unlock();
    work_posted_.notify_all();
    queue.work();
    lock.lock();
    wanted_ = 0;
    work_done_.wait(lock, [&] { return busy_ == 0; });
    queue_ = nullptr;
  }

 private:
  void grow(int helpers) {
    if (threads_ >= helpers) return;
    // Signals meant for the program must not land on our threads, which inherit this mask.
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    for (; threads_ < helpers; ++threads_) {
      try {
        std::thread([this] { serve(); }).detach();
      } catch (const std::system_error&) {
        break;  // Fewer threads give the same result.
      }
    }
    pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      work_posted_.wait(lock, [&] { return wanted_ > 0; });
      --wanted_;
      ++busy_;
      TaskQueue& queue = *queue_;
      lock.unlock();
      queue.work();
      lock.lock();
      if (--busy_ == 0) work_done_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable work_posted_;
  std::condition_variable work_done_;
  TaskQueue* queue_ = nullptr;
  int threads_ = 0;
  int wanted_ = 0;
  int busy_ = 0;
};

Pool& pool() {
  // A forked child has none of the parent's threads, so it abandons their pool.
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
    return new Pool;
  }();
  return *current;
}

int count_cpus() {
  cpu_set_t allowed;
  std::int64_t cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<unsigned>(CPU_COUNT(&allowed))
                                                                          : std::thread::hardware_concurrency();
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cpus = std::min(cpus, ceil_div(quota, period));
  }
  return static_cast<int>(std::max<std::int64_t>(cpus, 1));
}

}  // namespace

int available_cpus() {
  static const int cpus = count_cpus();
  return cpus;
}

bool next_task(TaskQueue& queue, std::int64_t& task) { return queue.take(task); }

void run_tasks(std::int64_t tasks, int threads, const std::function<void(TaskQueue&)>& worker) {
  TaskQueue queue(tasks, worker);
  const auto helpers = static_cast<int>(std::min<std::int64_t>(tasks, threads)) - 1;
  if (helpers > 0) {
    pool().run(queue, helpers);
  } else {
    queue.work();
  }
  queue.rethrow_failure();
}

void parallel_for(std::int64_t tasks, int threads, const std::function<void(std::int64_t)>& body) {
  run_tasks(tasks, threads, [&](TaskQueue& queue) {
    for (std::int64_t task = 0; next_task(queue, task);) body(task);
  });
}

void parallel_copy(void* destination, const void* source, std::size_t bytes) {
  constexpr std::int64_t piece = 1 << 19;
  const auto total = static_cast<std::int64_t>(bytes);
  parallel_for(ceil_div(total, piece), std::min(available_cpus(), 8), [&](std::int64_t task) {
    const std::int64_t first = task * piece;
    std::memcpy(static_cast<std::byte*>(destination) + first, static_cast<const std::byte*>(source) + first,
                std::min(piece, total - first));
  });
}

}  // namespace isobit
