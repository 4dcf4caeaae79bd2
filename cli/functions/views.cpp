#include "isobit/views.hpp"

#include "functions/registry.hpp"

namespace isobit::cli {

std::vector<Function> view_table() {
  return {
      {"reshape(a, *shape)", [](const Arguments& args) { return reshape(args.array("a"), args.shape("shape")); }},
      {"ravel(a)", [](const Arguments& args) { return reshape(args.array("a"), {-1}); }},
      {"transpose(a, *axes=None)",
       [](const Arguments& args) {
         return args.is_none("axes") ? transpose(args.array("a")) : transpose(args.array("a"), args.axis_list("axes"));
       }},
      {"broadcast_to(array, shape)",
       [](const Arguments& args) { return broadcast_to(args.array("array"), args.shape("shape")); }},
  };
}

}  // namespace isobit::cli
