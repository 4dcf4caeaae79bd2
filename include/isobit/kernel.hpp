#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "isobit/array.hpp"
#include "isobit/mirrored.hpp"

// Your own CUDA C++ or OpenCL C. docs/kernels.md describes the headers that it can include.

namespace isobit {

/// The size of a grid in blocks, or of a block in threads.
struct Dim3 {
  Dim3(std::int64_t its_x = 1, std::int64_t its_y = 1, std::int64_t its_z = 1) : x(its_x), y(its_y), z(its_z) {}

  std::int64_t x;
  std::int64_t y;
  std::int64_t z;
};

struct Launch {
  /// In blocks (work-groups), on OpenCL too. With none, nothing runs.
  Dim3 grid = {};
  Dim3 block = {};
  /// `extern __shared__` memory; on OpenCL, that of the `__local` parameter.
  std::size_t shared_bytes = 0;
  /// Any handle of the kernel's device. The default is that of the first array or `Mirrored`, else the kernel's own.
  std::optional<Device> device = std::nullopt;
};

/// Row-major memory for the kernel to write, which the launch returns as an array.
struct Output {
  Shape shape;
  DType dtype = DType::f64;
  /// Turn it off only if the kernel writes every element.
  bool zeroed = true;
};

/// `IbExactSum`s that start at 0, for `ib_atomic_add`. The launch returns them correctly rounded, as f64 or f32.
struct ExactSums {
  Shape shape = {};
  DType dtype = DType::f64;
};

/// An array as a `cudaTextureObject_t`, or as an `image1d_buffer_t` or `image2d_t`, for one launch. Its shape is (n),
/// (height, width), or (height, width, channels) with 1, 2 or 4 channels. Coordinates count texels.
struct Texture {
  Array array;
  /// These two need CUDA and at least two axes; OpenCL C has samplers. Interpolated values vary between GPUs.
  bool interpolate = false;
  /// Outside the picture, read 0 rather than the nearest texel.
  bool zero_border = false;
};

/// CUDA memory of the caller's, which must stay valid until the kernel has ended.
struct DevicePointer {
  const void* address = nullptr;
};

/// The bytes of a struct or a vector type, which must be as many as the parameter's.
struct PackedValue {
  std::vector<std::byte> bytes;
};

template <class T>
  requires std::is_trivially_copyable_v<T>
PackedValue by_value(const T& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {{bytes.begin(), bytes.end()}};
}

/// What one parameter gets. A number is converted to the parameter's type, unless it is an integer out of its range or
/// a float for an integer. An array needs a pointer to const. A `Mirrored` is written unless the pointer is to const.
class KernelArgument {
 public:
  struct Number {
    DType dtype;
    std::uint64_t bits;
  };
  struct Vector {
    std::shared_ptr<MirroredMemory::State> state;
    bool is_writable;
  };
  using Content = std::variant<Number, Array, Vector, Output, ExactSums, Texture, DevicePointer, PackedValue>;

  template <Element T>
  KernelArgument(T value) : content_(Number{dtype_of<T>, bits_of(value)}) {}
  KernelArgument(Number number) : content_(number) {}
  KernelArgument(Array array) : content_(std::move(array)) {}
  KernelArgument(MirroredMemory& memory) : content_(Vector{memory.state(), true}) {}
  KernelArgument(const MirroredMemory& memory) : content_(Vector{memory.state(), false}) {}
  template <class T>
  KernelArgument(Mirrored<T>& vector) : content_(Vector{vector.memory().state(), true}) {}
  template <class T>
  KernelArgument(const Mirrored<T>& vector) : KernelArgument(vector.memory()) {}
  KernelArgument(Output output) : content_(std::move(output)) {}
  KernelArgument(ExactSums sums) : content_(std::move(sums)) {}
  KernelArgument(Texture texture) : content_(std::move(texture)) {}
  KernelArgument(DevicePointer pointer) : content_(pointer) {}
  KernelArgument(PackedValue value) : content_(std::move(value)) {}

  /// For the library's own use.
  [[nodiscard]] const Content& content() const { return content_; }

 private:
  template <class T>
  static std::uint64_t bits_of(T value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
  }

  Content content_;
};

struct KernelOptions {
  /// What the compiler's messages call the source.
  std::string file_name = "kernel";
  /// For NVRTC or `clBuildProgram`, such as "-DN=4".
  std::vector<std::string> compiler_options = {};
  /// No fused multiply-adds but those written, subnormals kept, and correctly rounded division and roots.
  bool strict_arithmetic = true;
};

/// An API that does not tell leaves a field empty.
struct KernelResources {
  /// For each thread.
  std::optional<int> registers = std::nullopt;
  /// What each thread stores for lack of registers.
  std::optional<std::size_t> spill_bytes = std::nullopt;
  /// Each thread's stack, spills included.
  std::size_t local_bytes = 0;
  /// What each block declares, without the launch's own.
  std::size_t shared_bytes = 0;
  int max_block = 0;
};

struct KernelOccupancy {
  /// Resident on one multiprocessor at once.
  int blocks = 0;
  /// Of the warps that it can hold.
  double share = 0;
};

/// A compiled kernel on one GPU or OpenCL device. Cheap to copy, and safe to use from several threads.
class Kernel {
 public:
  /// Compiles CUDA C++ for a cuda device, or OpenCL C for an opencl one, or finds it in the cache. On CUDA `name` may
  /// be qualified, or a template's instance. Throws `ValueError` with the compiler's messages.
  Kernel(std::string_view source, std::string_view name, const Device& device = Device::preferred(),
         const KernelOptions& options = {});

  /// A ready cubin, fatbin or PTX. Types are checked if the kernel's symbol is mangled, and else sizes alone.
  static Kernel from_binary(std::span<const std::byte> binary, std::string_view name,
                            const Device& device = Device::preferred());
  /// A file ending in .cubin, .fatbin or .ptx is a binary, and any other is source.
  static Kernel from_file(const std::filesystem::path& path, std::string_view name,
                          const Device& device = Device::preferred(), const KernelOptions& options = {});

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const Device& device() const;
  /// The compiler's warnings.
  [[nodiscard]] const std::string& log() const;
  [[nodiscard]] bool came_from_cache() const;

  [[nodiscard]] KernelResources resources() const;
  /// Nothing on OpenCL, which cannot be asked.
  [[nodiscard]] std::optional<KernelOccupancy> occupancy(Dim3 block, std::size_t shared_bytes = 0) const;

  /// Sets a `__constant__` variable, which must be of the same size, for the launches that follow. On OpenCL it fills
  /// the `__constant` parameter of that name, which launches then leave out.
  void set_constant(std::string_view name, std::span<const std::byte> bytes) const;
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::ranges::range<T>)
  void set_constant(std::string_view name, const T& value) const {
    set_constant(name, std::as_bytes(std::span(&value, 1)));
  }
  template <std::ranges::contiguous_range Range>
  void set_constant(std::string_view name, const Range& values) const {
    set_constant(name, std::span<const std::byte>(std::as_bytes(std::span(values))));
  }

  /// Queues the kernel. Returns an array for each `Output` and `ExactSums`, in order.
  template <class... Arguments>
  auto launch(const Launch& launch, Arguments&&... arguments) const {
    const std::array<KernelArgument, sizeof...(Arguments)> all{KernelArgument(std::forward<Arguments>(arguments))...};
    std::vector<Array> results = launch_with(launch, all);
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return std::array<Array, sizeof...(Index)>{std::move(results[Index])...};
    }(std::make_index_sequence<(0 + ... + int{is_result<std::remove_cvref_t<Arguments>>})>());
  }

  /// The same for arguments that are known only at run time.
  std::vector<Array> launch_with(const Launch& launch,  // NOLINT(modernize-use-nodiscard): it may have no output.
                                 std::span<const KernelArgument> arguments) const;

  /// For the library's own use.
  class State;

 private:
  template <class T>
  static constexpr bool is_result = std::is_same_v<T, Output> || std::is_same_v<T, ExactSums>;

  explicit Kernel(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace isobit
