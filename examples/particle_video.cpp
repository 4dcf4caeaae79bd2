// Draws the particle system with OpenGL, without a window, and encodes it. On CUDA, neither the positions on their way
// to OpenGL nor the pictures on their way back pass through the host.

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <isobit/opengl.hpp>
#include <isobit/video.hpp>

#include "particle_system.hpp"

namespace ib = isobit;

namespace {

constexpr int width = 1280;
constexpr int height = 720;
constexpr int frames_per_second = 30;
constexpr int steps_per_frame = 8;

constexpr const char* vertex_shader = R"(#version 330 core
layout(location = 0) in vec4 particle;  // Its position, and its speed.
uniform float turn;
out vec3 colour;
void main() {
  const float tilt = 0.35;
  vec2 ground = mat2(cos(turn), sin(turn), -sin(turn), cos(turn)) * particle.xy;
  vec2 depth_and_up = mat2(cos(tilt), sin(tilt), -sin(tilt), cos(tilt)) * vec2(ground.y, particle.z);
  gl_Position = vec4(2.9 * ground.x * 9.0 / 16.0, 2.9 * depth_and_up.y, 0.0, 5.0 + depth_and_up.x);
  colour = mix(vec3(0.1, 0.3, 1.0), vec3(1.0, 0.5, 0.1), smoothstep(0.5, 3.0, particle.w));
})";

constexpr const char* fragment_shader = R"(#version 330 core
in vec3 colour;
out vec4 light;
void main() { light = vec4(0.45 * colour, 1.0); })";

GLuint make_program() {
  const GLuint program = glCreateProgram();
  for (const auto& [kind, source] :
       {std::pair(GL_VERTEX_SHADER, vertex_shader), {GL_FRAGMENT_SHADER, fragment_shader}}) {
    const GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &source, nullptr);
    glCompileShader(shader);
    glAttachShader(program, shader);
  }
  glLinkProgram(program);
  GLint linked = GL_FALSE;
  glGetProgramiv(program, GL_LINK_STATUS, &linked);
  if (linked == GL_TRUE) return program;
  std::array<char, 1024> log{};
  glGetProgramInfoLog(program, log.size(), nullptr, log.data());
  throw ib::DeviceError(std::string("the shaders do not build: ") + log.data());
}

/// Its objects go with the context.
struct Scene {
  GLuint program = make_program();
  GLuint vertices = 0;
  GLuint picture = 0;

  Scene() {
    glGenTextures(1, &picture);
    glBindTexture(GL_TEXTURE_2D, picture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
    GLuint framebuffer = 0;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, picture, 0);
    glViewport(0, 0, width, height);

    GLuint vertex_array = 0;
    glGenVertexArrays(1, &vertex_array);
    glBindVertexArray(vertex_array);
    glGenBuffers(1, &vertices);
    glBindBuffer(GL_ARRAY_BUFFER, vertices);
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 0, nullptr);
    glEnableVertexAttribArray(0);

    glUseProgram(program);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE);
    glPointSize(2);
    glClearColor(0.02F, 0.02F, 0.04F, 1);
  }

  void draw(int count, float turn) const {
    glClear(GL_COLOR_BUFFER_BIT);
    glUniform1f(glGetUniformLocation(program, "turn"), turn);
    glDrawArrays(GL_POINTS, 0, count);
  }
};

void run(const char* path, int frames, int count) {
  const ib::Device device = ib::Device::preferred();
  const ib::HeadlessGl context(device);
  const Scene scene;
  ib::GlLink link(device);
  std::cout << "computing on " << device.name() << ", drawing on " << context.renderer() << '\n'
            << (link.is_direct() ? "data stays on the GPU" : "data goes through the host: " + link.why_not_direct())
            << '\n';
  ib::VideoWriter video(path, {.output = {.frame_rate = ib::VideoRatio{frames_per_second, 1}},
                               .on_note = [](std::string_view note) { std::cerr << "note: " << note << '\n'; }});

  particles::State state = particles::random_start(ib::Key(42), count, device);
  for (int frame = 0; frame < frames; ++frame) {
    const auto [x, y, z] = state.position;
    const auto [u, v, w] = state.velocity;
    link.write_buffer(scene.vertices, ib::stack({x, y, z, ib::sqrt(u * u + v * v + w * w)}, 1));
    scene.draw(count, 0.5F + 0.01F * static_cast<float>(frame));
    // OpenGL's first row is the bottom one.
    video.write(ib::slice(link.read_texture(scene.picture), {ib::Slice{.step = -1}}));
    for (int step = 0; step < steps_per_frame; ++step) state = particles::step(state);
  }
  const ib::VideoReport report = video.finish();
  std::cout << *report.output.frames << " frames" << (report.encoder.empty() ? "" : " by " + report.encoder) << '\n';
}

/// 0 unless it is a number from 1 to a billion.
int count_from(const char* text) {
  char* end = nullptr;
  const long long count = std::strtoll(text, &end, 10);
  return *end == '\0' && count >= 1 && count <= 1'000'000'000 ? static_cast<int>(count) : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const int frames = argc > 2 ? count_from(argv[2]) : 5 * frames_per_second;
  const int count = argc > 3 ? count_from(argv[3]) : 1 << 16;
  if (argc < 2 || argc > 4 || frames == 0 || count == 0) {
    std::cerr << "usage: isobit_particle_video OUT.mp4 [FRAMES [PARTICLES]]\n";
    return 2;
  }
  try {
    run(argv[1], frames, count);
    return EXIT_SUCCESS;
  } catch (const ib::Error& error) {
    std::cerr << "particle_video: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
