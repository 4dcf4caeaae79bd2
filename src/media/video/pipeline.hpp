#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "media/video/sink.hpp"
#include "media/video/source.hpp"
#include "media/video/transform.hpp"

namespace isobit::video {

/// Takes frames from a source, through a device, to a sink. Three frames are on their way at once, each with a thread,
/// a queue for transfers and pinned memory of its own. They take turns to read, to compute and to write, so those steps
/// and the transfers between them overlap.
class Pipeline {
 public:
  /// `progress` is called on this thread alone.
  explicit Pipeline(Progress progress) : progress_(std::move(progress)) {}

  /// For the source and the sink. Their waits end when the run fails or `progress` throws.
  [[nodiscard]] Waiting waiting();

  void run(FrameSource& source, FrameSink& sink, std::size_t output_bytes, const Transform& transform,
           const Device& device);

 private:
  static constexpr int lanes = 3;
  enum Step : std::uint8_t { reading, computing, writing };
  struct Job;

  void run_lane(const Job& job, int lane);
  /// Does `work` once the frames before `frame` have passed this step.
  void in_turn(Step step, std::int64_t frame, const std::function<void()>& work);
  void report_until_lanes_end();
  void report();
  void fail();

  Progress progress_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::int64_t expected_frames_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<std::int64_t, 3> passed_{};
  int lanes_ended_ = 0;
  std::exception_ptr failure_;
};

}  // namespace isobit::video
