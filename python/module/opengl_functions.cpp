#include "call.hpp"
#include "isobit/error.hpp"
#include "isobit/opengl.hpp"

namespace isobit::python {
namespace {

using Link = std::shared_ptr<GlLink>;

std::uint32_t object_name(std::int64_t number) {
  if (!std::in_range<std::uint32_t>(number)) throw ValueError(std::to_string(number) + " is not an OpenGL object");
  return static_cast<std::uint32_t>(number);
}

}  // namespace

void add_opengl_functions(nb::module_& m) {
  define(m, "headless_gl", [](const Device& device) {
    const auto context = std::make_shared<HeadlessGl>(device);
    return tuple({Handle{context}, context->renderer()});
  });
  define(m, "gl_link", [](const Device& device) { return Handle{std::make_shared<GlLink>(device)}; });
  define(m, "gl_why_not_direct", [](const Handle& link) { return link.as<Link>()->why_not_direct(); });
  define(m, "gl_write_buffer",
         [](const Handle& link, std::int64_t buffer, const Array& array, std::optional<std::int64_t> offset) {
           link.as<Link>()->write_buffer(object_name(buffer), array, offset);
           return Value();
         });
  define(m, "gl_read_texture", [](const Handle& link, std::int64_t texture, int level) {
    return link.as<Link>()->read_texture(object_name(texture), level);
  });
}

}  // namespace isobit::python
