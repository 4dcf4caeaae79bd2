#include "base/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <deque>
#include <exception>
#include <fstream>
#include <mutex>
#include <optional>
#include <thread>

#include "base/float_mode.hpp"
#include "base/interrupt.hpp"
#include "base/shape.hpp"

namespace isobit {

namespace {

/// The tasks of one `run_tasks` call, in shares of neighbouring numbers.
class Tasks {
 public:
  static constexpr int most_shares = 64;

  Tasks(std::int64_t count, int shares, bool is_shared, const std::function<void(TaskQueue&)>& worker)
      : count_(count), shares_(shares), is_shared_(is_shared), worker_(worker) {
    for (int share = 0; share < shares; ++share) next_[share] = {start_of(share), false};
  }

  [[nodiscard]] int shares() const { return shares_; }

  void claim(int share) { std::atomic_ref(next_[share].has_owner).store(true, std::memory_order_relaxed); }

  bool take(int share, bool is_own, std::int64_t& task) {
    const std::int64_t end = start_of(share + 1);
    const std::atomic_ref next(next_[share].task);
    // Locked instructions are much of the cost of a small call.
    task = next.load(std::memory_order_relaxed);
    if (task >= end) return false;
    // The owner is sooner done with its last task than another thread, whose caches lack the memory.
    if (!is_own && task + 1 == end && std::atomic_ref(next_[share].has_owner).load(std::memory_order_relaxed))
      return false;
    if (is_shared_) {
      task = next.fetch_add(1, std::memory_order_relaxed);
    } else {
      next.store(task + 1, std::memory_order_relaxed);
    }
    if (task > 0 && task < end) poll_interrupt();
    return task < end;
  }

  /// The caller is thread 0.
  void work(int thread) noexcept;

  /// A failure ends the queue.
  template <class Step>
  void attempt(const Step& step) noexcept {
    try {
      step();
    } catch (...) {
      for (int share = 0; share < shares_; ++share) std::atomic_ref(next_[share].task) = count_;
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  [[nodiscard]] std::int64_t start_of(int share) const { return share * in_share_ + std::min(share, longer_shares_); }

  /// Each has a cache line to itself.
  struct alignas(64) Next {
    std::int64_t task;
    bool has_owner;
  };

  std::int64_t count_;
  int shares_;
  std::int64_t in_share_ = shares_ == 1 ? count_ : count_ / shares_;
  int longer_shares_ = static_cast<int>(count_ - in_share_ * shares_);
  bool is_shared_;
  const std::function<void(TaskQueue&)>& worker_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  std::array<Next, most_shares> next_;
};

}  // namespace

/// One thread's way through the shares: its own, and then what is left of the others.
class TaskQueue {
 public:
  TaskQueue(Tasks& tasks, int thread) : tasks_(tasks), share_(thread % tasks.shares()), shares_left_(tasks.shares()) {
    tasks.claim(share_);
  }

  bool take(std::int64_t& task) {
    for (; shares_left_ > 0; --shares_left_) {
      if (tasks_.take(share_, shares_left_ == tasks_.shares(), task)) return true;
      if (++share_ == tasks_.shares()) share_ = 0;
    }
    return false;
  }

 private:
  Tasks& tasks_;
  int share_;
  int shares_left_;
};

namespace {

void Tasks::work(int thread) noexcept {
  attempt([&] {
    const StandardFloatMode mode;
    std::optional<StopsWith> scope;
    if (is_shared_) scope.emplace(failed_);
    TaskQueue queue(*this, thread);
    worker_(queue);
  });
}

/// Returns whether the condition came true soon. Late in the wait it yields, since on a busy machine it may share its
/// core with the thread that has the work.
template <class Condition>
bool spin_until(const Condition& holds) {
  constexpr std::chrono::microseconds before_yielding(20);
  constexpr std::chrono::microseconds before_sleeping(100);
  if (holds()) return true;
  for (const auto start = std::chrono::steady_clock::now();;) {
    for (int turn = 0; turn < 16; ++turn) {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
      if (holds()) return true;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > before_sleeping) return false;
    if (waited > before_yielding) std::this_thread::yield();
  }
}

/// Our own, because OpenMP's and other common pools hang in a forked child. It is never destroyed: its threads sleep
/// until the process ends. The mutex serves sleeping alone.
class Pool {
 public:
  void run(Tasks& tasks, int helpers) {
    if (taken_.exchange(true)) {
      tasks.work(0);
      return;
    }
    grow(helpers);
    helpers = std::min(helpers, static_cast<int>(seats_.size()));
    for (int helper = 0; helper < helpers; ++helper) seats_[helper].offer.store(&tasks, std::memory_order_release);
    wake(helpers);
    tasks.work(0);
    for (int helper = 0; helper < helpers; ++helper) dismiss(seats_[helper], tasks);
    taken_ = false;
  }

 private:
  /// Each thread waits on a cache line of its own, and a job of n threads always gets the same ones.
  struct alignas(128) Seat {
    /// Null, the tasks that are offered, or `at_work()`.
    std::atomic<void*> offer = nullptr;

    void* at_work() { return this; }
  };

  /// Threads 1, 2 to 3, 4 to 7 and so on sleep together, so that few calls wake them and few wake in vain.
  struct Dormitory {
    std::condition_variable work_offered;
    std::atomic<int> sleepers = 0;
  };

  static int dormitory_of(int thread) { return static_cast<int>(std::bit_width(static_cast<unsigned>(thread))) - 1; }

  void grow(int helpers) {
    while (std::ssize(seats_) < helpers) {
      Seat& seat = seats_.emplace_back();
      const auto thread = static_cast<int>(seats_.size());
      // Fewer threads give the same result.
      if (!start_thread([this, &seat, thread] { serve(seat, thread); })) return seats_.pop_back();
    }
  }

  /// A thread that is about to sleep counts itself first and then looks for work, so none is missed.
  void wake(int helpers) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    for (int index = dormitory_of(helpers); index >= 0; --index) {
      if (dormitories_[index].sleepers == 0) continue;
      mutex_.lock();
      mutex_.unlock();
      dormitories_[index].work_offered.notify_all();
    }
  }

  /// Takes back an offer that the thread has not seen, or waits for its last task.
  void dismiss(Seat& seat, Tasks& tasks) {
    void* offer = seat.offer;
    if (offer == &tasks && seat.offer.compare_exchange_strong(offer, nullptr)) return;
    const auto is_done = [&] { return seat.offer == nullptr; };
    if (spin_until(is_done)) return;
    std::unique_lock lock(mutex_);
    caller_sleeps_ = true;
    while (!work_done_.wait_for(lock, interrupt_period, is_done)) {
      lock.unlock();
      tasks.attempt(poll_interrupt);
      lock.lock();
    }
    caller_sleeps_ = false;
  }

  void serve(Seat& seat, int thread) {
    Dormitory& dormitory = dormitories_[dormitory_of(thread)];
    const auto has_offer = [&] { return seat.offer != nullptr; };
    for (;;) {
      if (!spin_until(has_offer)) {
        std::unique_lock lock(mutex_);
        ++dormitory.sleepers;
        // Once woken it spins again, even if the offer has gone: the next is likely to follow.
        if (!has_offer()) dormitory.work_offered.wait(lock);
        --dormitory.sleepers;
      }
      void* offer = seat.offer;
      if (offer == nullptr || !seat.offer.compare_exchange_strong(offer, seat.at_work())) continue;
      static_cast<Tasks*>(offer)->work(thread);
      seat.offer = nullptr;
      if (caller_sleeps_) {
        const std::lock_guard lock(mutex_);
        work_done_.notify_one();
      }
    }
  }

  std::mutex mutex_;
  std::array<Dormitory, 32> dormitories_;
  std::condition_variable work_done_;
  alignas(128) std::atomic<bool> caller_sleeps_ = false;
  /// Whoever sets this may add seats and make offers.
  alignas(128) std::atomic<bool> taken_ = false;
  std::deque<Seat> seats_;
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

bool start_thread(const std::function<void()>& body) noexcept {
  // Signals meant for the program must not land on our threads, which inherit this mask.
  sigset_t all;
  sigset_t saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  bool has_started = true;
  try {
    std::thread(body).detach();
  } catch (const std::exception&) {
    has_started = false;
  }
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  return has_started;
}

bool next_task(TaskQueue& queue, std::int64_t& task) { return queue.take(task); }

void run_tasks(std::int64_t tasks, int threads, const std::function<void(TaskQueue&)>& worker, Dealing dealing) {
  const auto helpers = static_cast<int>(std::min<std::int64_t>(tasks, threads)) - 1;
  const int shares = dealing == Dealing::in_shares ? std::clamp(helpers + 1, 1, Tasks::most_shares) : 1;
  Tasks queue(tasks, shares, helpers > 0, worker);
  if (helpers > 0) {
    pool().run(queue, helpers);
  } else {
    queue.work(0);
  }
  queue.rethrow_failure();
}

void parallel_for(std::int64_t tasks, int threads, const std::function<void(std::int64_t)>& body, Dealing dealing) {
  const auto worker = [&](TaskQueue& queue) {
    for (std::int64_t task = 0; next_task(queue, task);) body(task);
  };
  run_tasks(tasks, threads, worker, dealing);
}

std::int64_t even_task(std::int64_t count, std::int64_t most, int threads) {
  if (count <= most) return most;
  const std::int64_t tasks = ceil_div(count, most);
  return ceil_div(count, tasks <= threads ? tasks : ceil_div(tasks, threads) * threads);
}

void parallel_ranges(std::int64_t count, std::int64_t per_task, int threads,
                     const std::function<void(std::int64_t first, std::int64_t end)>& body) {
  const auto run = [&](std::int64_t task) { body(task * per_task, std::min(count, (task + 1) * per_task)); };
  parallel_for(ceil_div(count, per_task), threads, std::cref(run), Dealing::in_shares);
}

void parallel_copy(void* destination, const void* source, std::size_t bytes) {
  constexpr std::int64_t piece = 1 << 19;
  const auto total = static_cast<std::int64_t>(bytes);
  parallel_ranges(total, piece, std::min(available_cpus(), 8), [&](std::int64_t first, std::int64_t end) {
    std::memcpy(static_cast<std::byte*>(destination) + first, static_cast<const std::byte*>(source) + first,
                end - first);
  });
}

}  // namespace isobit
