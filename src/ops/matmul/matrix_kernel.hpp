#pragma once

#include <string>
#include <vector>

#include "ops/matmul/job.hpp"
#include "runtime/gpu/pipeline.hpp"

namespace isobit::gpu {

/// The files of one kernel on matrices, and the macros that they take.
class MatrixKernel {
 public:
  /// The compiler is to leave room for `resident` groups on a multiprocessor.
  MatrixKernel(Pipeline& pipeline, DType dtype, int group, std::int64_t resident);

  void define(std::string_view name, std::string_view value, std::string_view side = {});
  void define(std::string_view name, std::int64_t value, std::string_view side = {}) {
    define(name, fmt::format_int(value).c_str(), side);
  }
  /// For a long macro that follows from the others, and so need only be made if the kernel must be compiled.
  void generate(std::string_view name, std::function<std::string()> value) {
    generated_.emplace_back(name, std::move(value));
  }
  void use_type(DType dtype) { types_.push_back(dtype); }
  /// With a `side`, IB_SIDE is that, and the file may come again with another.
  void include(std::string_view file, std::string_view side = {}) { files_.push_back({file, side, dtype_}); }
  void include_for(std::string_view file, DType dtype) { files_.push_back({file, {}, dtype}); }

  /// Adds a launch. The kernel loops over any of `groups` that its grid lacks.
  template <class Args>
  void add(std::int64_t groups, std::vector<MemoryHandle> buffers, const Args& args, const KernelCost& cost,
           int local_bytes = 0) const {
    add_words({.x = pipeline_.looping_groups(groups), .local_bytes = local_bytes}, std::move(buffers), words_of(args),
              cost);
  }

 protected:
  void add_words(Grid grid, std::vector<MemoryHandle> buffers, std::vector<std::int64_t> words,
                 const KernelCost& cost) const;

  Pipeline& pipeline_;
  /// Comes before the files.
  Preamble preamble_;

 private:
  struct File {
    std::string_view path;
    std::string_view side;
    DType dtype;
  };

  DType dtype_;
  int group_;
  std::string macros_;
  std::vector<File> files_;
  InlineVector<DType, 2> types_;
  std::vector<std::pair<std::string_view, std::function<std::string()>>> generated_;
};

/// For a choice between jobs: whether the device is a GPU of which that holds.
bool ask(const Device& device, const std::function<bool(const Pipeline&)>& holds);

/// For a launch that does `share` of the operation's work.
KernelCost share_of_work(const Pipeline& pipeline, double share, double effort, std::int64_t tiles);

}  // namespace isobit::gpu
