#include "runtime/drivers/cuda_queue.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "runtime/drivers/cuda_context.hpp"

namespace isobit::drivers {
namespace {

using namespace vendor;

constexpr CudaStream legacy_stream = 1;
/// One handle, but a different stream in each thread.
constexpr CudaStream per_thread_stream = 2;

struct Choice {
  const CudaQueue* queue;
  CudaStream stream;
};
thread_local std::vector<Choice> choices;
/// Spares work that is queued from a destructor at exit a look at `choices`, which is gone by then.
thread_local std::size_t choice_count = 0;

void* handle_of(CudaStream stream) { return std::bit_cast<void*>(stream); }

}  // namespace

CudaQueue::Turn::Turn(CudaQueue& queue) : queue_(queue), lock_(queue.mutex_) { queue.move_to(queue.chosen()); }

CudaQueue::Turn::~Turn() {
  if (queue_.last_ == per_thread_stream) queue_.record_last();
}

void* CudaQueue::Turn::stream() const { return handle_of(queue_.last_); }

void CudaQueue::create(void* context, std::string_view device_name) {
  context_ = context;
  device_name_ = device_name;
  void* stream = nullptr;
  check_call(api_.cuStreamCreate(&stream, cu_stream_non_blocking), "cuStreamCreate", device_name_);
  own_ = last_ = std::bit_cast<CudaStream>(stream);
  const CuResult result = api_.cuEventCreate(&event_, cu_event_disable_timing);
  if (result != 0) api_.cuStreamDestroy_v2(stream);
  check_call(result, "cuEventCreate", device_name_);
}

void CudaQueue::destroy() noexcept {
  api_.cuEventDestroy_v2(event_);
  api_.cuStreamDestroy_v2(handle_of(own_));
}

CudaStream CudaQueue::chosen() const {
  if (choice_count == 0) return own_;
  const auto found = std::ranges::find(choices, this, &Choice::queue);
  return found == choices.end() ? own_ : found->stream;
}

void CudaQueue::choose(CudaStream stream) {
  std::erase_if(choices, [&](const Choice& choice) { return choice.queue == this; });
  if (stream != own_) choices.push_back({this, std::max(stream, legacy_stream)});
  choice_count = choices.size();
}

bool CudaQueue::is_permanent(CudaStream stream) const { return stream == own_ || stream == legacy_stream; }

void CudaQueue::leave(CudaStream stream) noexcept {
  const std::lock_guard lock(mutex_);
  if (last_ != stream || last_is_recorded_) return;
  if (is_captured(stream)) {
    // An event would become part of the graph.
    last_ = own_;
    follow_context();
  } else {
    record_last();
  }
}

bool CudaQueue::may_be_captured(CudaStream stream) const {
  return stream == own_ ? is_published_.load(std::memory_order_relaxed) : stream > legacy_stream;
}

bool CudaQueue::is_captured(CudaStream stream) const noexcept {
  int status = 0;
  return may_be_captured(stream) && api_.cuStreamIsCapturing(handle_of(stream), &status) == 0 && status != 0;
}

void CudaQueue::record_last() noexcept {
  // After a wait there is no work left to mark. If that fails too the context is broken, and the next call says so.
  if (api_.cuEventRecord(event_, handle_of(last_)) != 0) api_.cuStreamSynchronize(handle_of(last_));
  last_is_recorded_ = true;
}

bool CudaQueue::is_joined() {
  const std::lock_guard lock(mutex_);
  return last_ == chosen() && !last_is_recorded_ && !follows_context_ && !may_be_captured(last_);
}

bool CudaQueue::ends_on(CudaStream stream) {
  const std::lock_guard lock(mutex_);
  return last_ == std::max(stream, legacy_stream) && last_ != per_thread_stream;
}

void CudaQueue::move_to(CudaStream stream) {
  if (is_captured(stream) || (stream != last_ && !last_is_recorded_ && is_captured(last_)))
    refuse_capture(device_name_);
  // After `leave`, an equal handle may belong to a new stream.
  if (stream != last_ || last_is_recorded_) {
    if (!last_is_recorded_) check_call(api_.cuEventRecord(event_, handle_of(last_)), "cuEventRecord", device_name_);
    check_call(api_.cuStreamWaitEvent(handle_of(stream), event_, 0), "cuStreamWaitEvent", device_name_);
    last_ = stream;
    last_is_recorded_ = false;
  }
  if (follows_context_ && follows_context_.exchange(false)) wait_for_context(stream);
}

void CudaQueue::wait_for_context(CudaStream stream) {
  // The duty to wait has been taken up, so the host waits if the stream cannot.
  const bool stream_waits = api_.cuCtxRecordEvent != nullptr && api_.cuCtxRecordEvent(context_, event_) == 0 &&
                            api_.cuStreamWaitEvent(handle_of(stream), event_, 0) == 0;
  const CuResult result = stream_waits ? 0 : api_.cuCtxSynchronize();
  if (result != 0) follow_context();
  check_call(result, "cuCtxSynchronize", device_name_);
}

}  // namespace isobit::drivers
