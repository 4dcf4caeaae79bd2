#include "faults/cuda/fake_cuda.hpp"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

namespace isobit::test::fake_cuda {

State& state() {
  static auto& only = *new State;
  return only;
}

namespace {

using namespace vendor;

constexpr CuResult invalid_value = 1;
constexpr CuResult invalid_context = 201;

struct Stream {
  std::deque<std::function<void()>> pending;
  std::size_t done = 0;

  [[nodiscard]] std::size_t end() const { return done + pending.size(); }

  void run_until(std::size_t position) {
    while (done < position) {
      const std::function<void()> work = std::move(pending.front());
      pending.pop_front();
      ++done;
      work();
    }
  }
};

struct Event {
  /// Where it was last recorded, in each stream that it covers.
  std::vector<std::pair<std::shared_ptr<Stream>, std::size_t>> points;

  void wait() const {
    for (const auto& [stream, position] : points) stream->run_until(position);
  }
};

/// It serves as its one function too, whose name is the last word of the binary.
struct Module {
  std::string kernel;
  int scale = 0;
};

/// Blocks by their first byte, with their sizes.
struct Blocks : std::map<const char*, std::size_t, std::greater<>> {
  [[nodiscard]] bool hold(const void* address, std::size_t bytes) const {
    const auto* start = static_cast<const char*>(address);
    const auto found = lower_bound(start);
    return found != end() && start + bytes <= found->first + found->second;
  }
};

struct Gpu {
  /// How many times the context is current.
  static inline thread_local int depth = 0;
  static inline thread_local int capture_mode = 0;
  std::map<void*, std::shared_ptr<Stream>> streams;
  Blocks memory;
  Blocks pinned;
} gpu;

Ledger& ledger() { return state().ledger; }
char* at(CuPointer pointer) { return std::bit_cast<char*>(pointer); }

CuResult misuse(std::string_view call, std::string_view how, CuResult result = invalid_value) {
  state().misuses.push_back(std::string(call) + ": " + std::string(how));
  return result;
}

/// In the relaxed mode, only the calls that span the whole context do.
bool ruins_capture(std::string_view call) {
  const bool is_unsafe = call.starts_with("cuMemAlloc") || call.starts_with("cuMemFree") ||
                         call.ends_with("Synchronize") || call == "cuEventQuery";
  const bool ruins = state().captured != nullptr &&
                     (call.starts_with("cuCtx") || (is_unsafe && Gpu::capture_mode != cu_capture_relaxed));
  if (ruins) misuse(call, "it ruins the capture");
  return ruins;
}

Stream& stream_of(void* handle) {
  if (handle != nullptr && handle == state().captured) misuse("a stream", "it is being captured");
  // The default streams need no making.
  if (std::bit_cast<std::uintptr_t>(handle) <= 2) gpu.streams.try_emplace(handle, std::make_shared<Stream>());
  return *gpu.streams.at(handle);
}

Event all_work() {
  Event event;
  for (const auto& [handle, stream] : gpu.streams) event.points.emplace_back(stream, stream->end());
  return event;
}

void abandon_work() {
  for (const auto& [handle, stream] : gpu.streams) *stream = {.pending = {}, .done = stream->end()};
}

/// Does the work of a call that needs the context and can be refused.
template <class Work>
CuResult attempt(std::string_view call, const Work& work) {
  if (Gpu::depth == 0) return misuse(call, "no context is current", invalid_context);
  if (ruins_capture(call)) return cu_capture_unsupported;
  const bool is_wait = call.ends_with("Synchronize") || call == "cuEventQuery";
  const bool is_fault = state().refusal != cu_out_of_memory;
  if ((!is_wait || is_fault) && ledger().refuses(call)) {
    if (is_fault) abandon_work();
    return state().refusal;
  }
  if constexpr (std::is_void_v<decltype(work())>) {
    work();
    return 0;
  } else {
    return work();
  }
}

template <class Handle, class Make>
CuResult create(std::string_view call, Handle* handle, const Make& make) {
  return attempt(call, [&] {
    void* object = make();
    ledger().made(object, call);
    *handle = std::bit_cast<Handle>(object);
  });
}

template <class Destroy>
CuResult release(std::string_view call, const void* object, const Destroy& destroy) {
  if (Gpu::depth == 0) return misuse(call, "no context is current", invalid_context);
  if (ruins_capture(call)) return cu_capture_unsupported;
  if (!ledger().released(object)) return misuse(call, "the object is not live");
  destroy();
  return 0;
}

void* allocate(Blocks& blocks, std::size_t bytes) {
  void* memory = nullptr;
  if (::posix_memalign(&memory, 512, bytes) != 0) std::abort();
  blocks.emplace(static_cast<char*>(memory), bytes);
  return memory;
}

/// As the driver's, it waits for the device.
void forget(Blocks& blocks, const void* memory) {
  all_work().wait();
  blocks.erase(static_cast<const char*>(memory));
}

CuResult enqueue(std::string_view call, void* stream, std::initializer_list<CuPointer> memories, std::size_t bytes,
                 std::function<void()> work) {
  for (const CuPointer memory : memories) {
    if (!gpu.memory.hold(at(memory), bytes)) return misuse(call, "the bytes are not in one allocation");
  }
  return attempt(call, [&] { stream_of(stream).pending.push_back(std::move(work)); });
}

CuResult load_module(std::string_view call, void** module, const void* image) {
  // An operation builds its kernels side by side.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  return create(call, module, [&] {
    const std::string text = static_cast<const char*>(image);
    auto* loaded = new Module{text.substr(text.rfind(' ') + 1)};
    gpu.memory.emplace(reinterpret_cast<char*>(&loaded->scale), sizeof loaded->scale);
    return loaded;
  });
}

CuResult launch(std::string_view call, void* function, unsigned threads, void* stream, void** parameters) {
  const auto found = state().kernels.find(static_cast<Module*>(function)->kernel);
  if (found == state().kernels.end()) return attempt(call, [] { state().has_skipped_a_kernel = true; });
  std::vector<void*> arguments(found->second.parameter_types.size());
  for (std::size_t k = 0; k < arguments.size(); ++k) arguments[k] = *static_cast<void**>(parameters[k]);
  return enqueue(call, stream, {}, 0, [=] { found->second.run(arguments, threads); });
}

int attribute(int which) {
  switch (which) {
    case cu_capability_major: return state().capability_major;
    case cu_capability_minor:
    case cu_has_watchdog: return 0;
    case cu_multiprocessor_count:
    case cu_f32_to_f64_ratio: return 2;
    case cu_texture_row_alignment: return 32;
    case cu_max_threads_per_block: return 1024;
    default: return 48 << 10;
  }
}

template <class T>
CuResult answer(T* place, std::type_identity_t<T> value) {
  *place = value;
  return 0;
}

}  // namespace

extern "C" {

CuResult cuInit(unsigned /*flags*/) { return 0; }
CuResult cuDriverGetVersion(int* version) { return answer(version, 13000); }
CuResult cuGetErrorName(CuResult result, const char** name) {
  return answer(name, result == cu_out_of_memory ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_OTHER");
}
CuResult cuGetErrorString(CuResult result, const char** text) {
  return answer(text, result == cu_out_of_memory ? "out of memory" : "another error");
}
CuResult cuDeviceGetCount(int* count) { return answer(count, 1); }
CuResult cuDeviceGet(int* device, int index) { return answer(device, index); }
CuResult cuDeviceGetName(char* name, int /*size*/, int /*device*/) { return answer(name, '\0'); }
CuResult cuDeviceGetAttribute(int* value, int which, int /*device*/) { return answer(value, attribute(which)); }
CuResult cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return answer(bytes, 1U << 30); }
CuResult cuDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) { return answer(can, 0); }
CuResult cuCtxEnablePeerAccess(void* /*peer*/, unsigned /*flags*/) { return invalid_value; }

CuResult cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  if (ledger().refuses(__func__)) return state().refusal;
  ledger().made(&gpu, __func__);
  return answer(context, &gpu);
}
CuResult cuDevicePrimaryCtxRelease_v2(int /*device*/) {
  if (Gpu::depth != 0) misuse(__func__, "the context is still current");
  return ledger().released(&gpu) ? 0 : misuse(__func__, "it was not retained");
}
CuResult cuCtxPushCurrent_v2(void* /*context*/) { return answer(&Gpu::depth, Gpu::depth + 1); }
CuResult cuCtxPopCurrent_v2(void** /*context*/) { return answer(&Gpu::depth, Gpu::depth - 1); }
CuResult cuCtxSynchronize() {
  return attempt(__func__, [] { all_work().wait(); });
}
CuResult cuCtxRecordEvent(void* /*context*/, void* event) {
  return attempt(__func__, [&] { *static_cast<Event*>(event) = all_work(); });
}

CuResult cuStreamCreate(void** stream, unsigned /*flags*/) {
  return create(__func__, stream, [] {
    const auto made = std::make_shared<Stream>();
    gpu.streams.emplace(made.get(), made);
    return made.get();
  });
}
CuResult cuStreamDestroy_v2(void* stream) {
  return release(__func__, stream, [&] {
    stream_of(stream).run_until(stream_of(stream).end());
    gpu.streams.erase(stream);
  });
}
CuResult cuStreamSynchronize(void* stream) {
  return attempt(__func__, [&] { stream_of(stream).run_until(stream_of(stream).end()); });
}
CuResult cuStreamWaitEvent(void* stream, void* event, unsigned /*flags*/) {
  return enqueue(__func__, stream, {}, 0, [as_it_is_now = *static_cast<Event*>(event)] { as_it_is_now.wait(); });
}

CuResult cuStreamIsCapturing(void* stream, int* status) { return answer(status, stream == state().captured ? 1 : 0); }
CuResult cuThreadExchangeStreamCaptureMode(int* mode) { return answer(mode, std::exchange(Gpu::capture_mode, *mode)); }

CuResult cuEventCreate(void** event, unsigned /*flags*/) {
  return create(__func__, event, [] { return new Event; });
}
CuResult cuEventDestroy_v2(void* event) {
  return release(__func__, event, [&] { delete static_cast<Event*>(event); });
}
CuResult cuEventRecord(void* event, void* stream) {
  return attempt(__func__, [&] {
    const std::size_t end = stream_of(stream).end();
    static_cast<Event*>(event)->points = {{gpu.streams.at(stream), end}};
  });
}
CuResult cuEventSynchronize(void* event) {
  return attempt(__func__, [&] { static_cast<Event*>(event)->wait(); });
}
CuResult cuEventQuery(void* event) {
  return attempt(__func__, [&] {
    for (const auto& [stream, position] : static_cast<Event*>(event)->points) {
      if (stream->done < position) return cu_not_ready;
    }
    return 0;
  });
}
CuResult cuEventElapsedTime(float* milliseconds, void* /*start*/, void* /*end*/) { return answer(milliseconds, 1); }

CuResult cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  *free = state().free_bytes;
  return cuDeviceTotalMem_v2(total, 0);
}
CuResult cuMemAlloc_v2(CuPointer* memory, std::size_t bytes) {
  return create("cuMemAlloc", memory, [&] { return allocate(gpu.memory, bytes); });
}
CuResult cuMemFree_v2(CuPointer memory) {
  return release(__func__, at(memory), [&] {
    forget(gpu.memory, at(memory));
    std::free(at(memory));
  });
}
CuResult cuMemAllocHost_v2(void** memory, std::size_t bytes) {
  return create("cuMemAllocHost", memory, [&] { return allocate(gpu.pinned, bytes); });
}
CuResult cuMemFreeHost(void* memory) {
  return release(__func__, memory, [&] {
    forget(gpu.pinned, memory);
    std::free(memory);
  });
}
CuResult cuMemHostRegister_v2(void* memory, std::size_t bytes, unsigned /*flags*/) {
  return create("cuMemHostRegister", &memory, [&] {
    gpu.pinned.emplace(static_cast<char*>(memory), bytes);
    return memory;
  });
}
CuResult cuMemHostUnregister(void* memory) {
  return release(__func__, memory, [&] { forget(gpu.pinned, memory); });
}
CuResult cuPointerGetAttribute(void* value, int /*which*/, CuPointer memory) {
  return gpu.memory.hold(at(memory), 1) ? answer(static_cast<CuPointer*>(value), memory) : invalid_value;
}

// A copy from or to memory that is not pinned is done with that memory when the call returns.
CuResult cuMemcpyHtoDAsync_v2(CuPointer to, const void* from, std::size_t bytes, void* stream) {
  const std::string held(static_cast<const char*>(from), gpu.pinned.hold(from, bytes) ? 0 : bytes);
  return enqueue("cuMemcpyHtoDAsync", stream, {to}, bytes,
                 [=] { std::memcpy(at(to), held.empty() ? from : held.data(), bytes); });
}
CuResult cuMemcpyDtoHAsync_v2(void* to, CuPointer from, std::size_t bytes, void* stream) {
  const CuResult result =
      enqueue("cuMemcpyDtoHAsync", stream, {from}, bytes, [=, zeros = state().has_skipped_a_kernel] {
        zeros ? std::memset(to, 0, bytes) : std::memcpy(to, at(from), bytes);
      });
  if (result == 0 && !gpu.pinned.hold(to, bytes)) stream_of(stream).run_until(stream_of(stream).end());
  return result;
}
CuResult cuMemcpyPeerAsync(CuPointer to, void* /*its_context*/, CuPointer from, void* /*their_context*/,
                           std::size_t bytes, void* stream) {
  return enqueue(__func__, stream, {to, from}, bytes, [=] { std::memcpy(at(to), at(from), bytes); });
}
CuResult cuMemsetD8Async(CuPointer memory, unsigned char value, std::size_t bytes, void* stream) {
  return enqueue(__func__, stream, {memory}, bytes, [=] { std::memset(at(memory), value, bytes); });
}

CuResult cuModuleLoadData(void** module, const void* image) { return load_module(__func__, module, image); }
CuResult cuModuleLoadDataEx(void** module, const void* image, unsigned /*count*/, int* /*options*/, void** /*values*/) {
  return load_module(__func__, module, image);
}
CuResult cuModuleUnload(void* module) {
  return release(__func__, module, [&] {
    forget(gpu.memory, &static_cast<Module*>(module)->scale);
    delete static_cast<Module*>(module);
  });
}
// The driver loads lazily, so these need memory too.
CuResult cuModuleGetFunction(void** function, void* module, const char* name) {
  return attempt(
      __func__, [&] { return static_cast<Module*>(module)->kernel == name ? answer(function, module) : cu_not_found; });
}
CuResult cuModuleGetGlobal_v2(CuPointer* memory, std::size_t* bytes, void* module, const char* name) {
  return attempt("cuModuleGetGlobal", [&] {
    *memory = std::bit_cast<CuPointer>(&static_cast<Module*>(module)->scale);
    return std::string_view(name) == "scale" ? answer(bytes, sizeof(int)) : cu_not_found;
  });
}
CuResult cuModuleGetFunctionCount(unsigned* count, void* /*module*/) { return answer(count, 1); }
CuResult cuModuleEnumerateFunctions(void** functions, unsigned /*count*/, void* module) {
  return attempt(__func__, [&] { *functions = module; });
}
CuResult cuFuncGetName(const char** name, void* function) {
  return answer(name, static_cast<Module*>(function)->kernel.c_str());
}
CuResult cuFuncGetParamInfo(void* function, std::size_t index, std::size_t* /*offset*/, std::size_t* bytes) {
  const UsersKernel& kernel = state().kernels.at(static_cast<Module*>(function)->kernel);
  return index < kernel.parameter_types.size() ? answer(bytes, 8) : invalid_value;
}
CuResult cuFuncGetAttribute(int* value, int which, void* /*function*/) {
  return answer(value, which == cu_function_max_threads ? 1024 : 0);
}
CuResult cuFuncSetAttribute(void* /*function*/, int /*which*/, int /*value*/) {
  return attempt(__func__, [] {});
}
CuResult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void* /*function*/, int /*threads*/,
                                                     std::size_t /*shared_bytes*/) {
  return answer(blocks, 2);
}

CuResult cuTexObjectCreate(CuPointer* texture, const CuResource* resource, const CuSampling* /*sampling*/,
                           const void* /*view*/) {
  return create(__func__, texture, [&] { return new CuResource(*resource); });
}
CuResult cuTexObjectDestroy(CuPointer texture) {
  return release(__func__, at(texture), [&] { delete std::bit_cast<CuResource*>(texture); });
}

CuResult cuLaunchKernel(void* function, unsigned groups, unsigned /*groups_y*/, unsigned /*groups_z*/, unsigned threads,
                        unsigned /*threads_y*/, unsigned /*threads_z*/, unsigned /*shared_bytes*/, void* stream,
                        void** parameters, void** /*extra*/) {
  return launch(__func__, function, groups * threads, stream, parameters);
}
CuResult cuLaunchKernelEx(const CuLaunchConfig* config, void* function, void** parameters, void** /*extra*/) {
  return launch(__func__, function, config->grid[0] * config->block[0], config->stream, parameters);
}

CuResult cuTensorMapEncodeIm2col(void*, int, unsigned, void*, const std::uint64_t*, const std::uint64_t*, const int*,
                                 const int*, unsigned, unsigned, const unsigned*, int, int, int, int) {
  return 0;
}
CuResult cuTensorMapEncodeTiled(void*, int, unsigned, void*, const std::uint64_t*, const std::uint64_t*,
                                const unsigned*, const unsigned*, int, int, int, int) {
  return 0;
}

// A buffer of OpenGL's is 256 bytes that serve as their own resource.
CuResult cuGLGetDevices_v2(unsigned* count, int* devices, unsigned /*room*/, int /*which*/) {
  *devices = 0;
  return answer(count, 1);
}
CuResult cuGraphicsGLRegisterBuffer(void** resource, unsigned /*buffer*/, unsigned /*flags*/) {
  return create(__func__, resource, [] { return allocate(gpu.memory, 256); });
}
CuResult cuGraphicsUnregisterResource(void* resource) { return cuMemFree_v2(std::bit_cast<CuPointer>(resource)); }
CuResult cuGraphicsMapResources(unsigned /*count*/, void** /*resources*/, void* stream) {
  if (!state().opengl_has_lost_its_work) return cuStreamSynchronize(stream);
  return enqueue(__func__, stream, {}, 0, [] { misuse("a wait", "it never ends"); });
}
CuResult cuGraphicsUnmapResources(unsigned /*count*/, void** /*resources*/, void* stream) {
  return cuStreamSynchronize(stream);
}
CuResult cuGraphicsResourceGetMappedPointer_v2(CuPointer* memory, std::size_t* bytes, void* resource) {
  *memory = std::bit_cast<CuPointer>(resource);
  return answer(bytes, 256);
}
CuResult cuMemcpyDtoDAsync_v2(CuPointer to, CuPointer from, std::size_t bytes, void* stream) {
  return cuMemcpyPeerAsync(to, nullptr, from, nullptr, bytes, stream);
}

}  // extern "C"

#define IB_CHECK(name, Result, ...) static_assert(std::is_same_v<decltype(&(name)), decltype(CudaApi::name)>);
IB_CUDA_FUNCTIONS(IB_CHECK)
IB_CUDA_12_FUNCTIONS(IB_CHECK)
IB_CUDA_12_4_FUNCTIONS(IB_CHECK)
IB_CUDA_12_5_FUNCTIONS(IB_CHECK)
#undef IB_CHECK

}  // namespace isobit::test::fake_cuda
