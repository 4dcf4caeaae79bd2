#include "media/video/pipeline.hpp"

#include "isobit/queues.hpp"
#include "isobit/sharing.hpp"

namespace isobit::video {

struct Pipeline::Job {
  FrameSource& source;
  FrameSink& sink;
  std::size_t output_bytes;
  const Transform& transform;
  const Device& device;
};

Waiting Pipeline::waiting() {
  return [this] {
    if (std::this_thread::get_id() == caller_) return report();
    const std::scoped_lock lock(mutex_);
    if (failure_) throw std::runtime_error("the run has failed");
  };
}

void Pipeline::fail() {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  changed_.notify_all();
}

void Pipeline::in_turn(Step step, std::int64_t frame, const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || passed_.at(step) == frame; });
  if (failure_) throw std::runtime_error("the run has failed");
  lock.unlock();
  work();
  lock.lock();
  ++passed_.at(step);
  changed_.notify_all();
}

void Pipeline::run_lane(const Job& job, int lane) {
  const Device device = job.transform ? job.device : Device::cpu();
  const Device queue = device.kind() == DeviceKind::cpu ? device : another_queue(device);
  const std::size_t input_bytes = job.source.description().frame_bytes();
  const PinnedMemory input(input_bytes, queue);
  const PinnedMemory output = job.transform ? PinnedMemory(job.output_bytes, queue) : input;
  for (std::int64_t frame = lane;; frame += lanes) {
    bool found = false;
    double time = 0;
    in_turn(reading, frame, [&] {
      found = job.source.read(input.bytes());
      time = job.source.time();
    });
    if (!found) return;
    if (job.transform) {
      const Shape shape{static_cast<std::int64_t>(input_bytes)};
      // A CPU is done with the frame before the next is read, so it needs no copy.
      const Array arriving = device.kind() == DeviceKind::cpu
                                 ? borrow({input.bytes().data(), DType::u8, shape, {1}, device})
                                 : upload(input, shape, DType::u8, queue);
      // All on the caller's queue, so that each kernel is loaded once, and a CPU gives every core to one frame.
      in_turn(computing, frame, [&] { download(eval(job.transform(arriving.to(device))).to(queue), output); });
    }
    const std::span<const std::byte> result = output.bytes();
    in_turn(writing, frame, [&] { job.sink.write(result, time); });
  }
}

void Pipeline::report() {
  std::unique_lock lock(mutex_);
  const std::int64_t done = passed_[writing];
  lock.unlock();
  if (progress_) progress_(done, expected_frames_ == 0 ? 0 : std::max(expected_frames_, done));
}

void Pipeline::report_until_lanes_end() {
  for (bool is_over = false; !is_over;) {
    std::unique_lock lock(mutex_);
    const std::int64_t done = passed_[writing];
    const auto has_ended = [&] { return failure_ || lanes_ended_ == lanes; };
    changed_.wait_for(lock, std::chrono::milliseconds(100), [&] { return has_ended() || passed_[writing] != done; });
    is_over = has_ended();
    lock.unlock();
    if (!is_over) report();
  }
}

void Pipeline::run(FrameSource& source, FrameSink& sink, std::size_t output_bytes, const Transform& transform,
                   const Device& device) {
  const Job job{source, sink, output_bytes, transform, device};
  expected_frames_ = source.description().frames.value_or(0);
  std::vector<std::jthread> threads;
  threads.reserve(lanes);
  try {
    for (int lane = 0; lane < lanes; ++lane) {
      threads.emplace_back([&, lane] {
        try {
          run_lane(job, lane);
        } catch (...) {
          fail();
        }
        const std::scoped_lock lock(mutex_);
        ++lanes_ended_;
        changed_.notify_all();
      });
    }
    report_until_lanes_end();
  } catch (...) {
    fail();
  }
  threads.clear();
  if (failure_) std::rethrow_exception(failure_);
  expected_frames_ = passed_[writing];
  report();
}

}  // namespace isobit::video
