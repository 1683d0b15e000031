// Structs as engines write them.
#include <glm/gtc/quaternion.hpp>
#include <glm/mat3x2.hpp>
#include <glm/mat3x3.hpp>
#include <glm/mat4x4.hpp>
#include <glm/vec4.hpp>

#include "helpers.hpp"

namespace crosskern::test {
namespace {

// NOLINTBEGIN(*-avoid-c-arrays)
struct Body {
  float position[3];
  float mass;
  glm::vec4 velocity;
};
struct Push {
  InOut<Body> bodies;
  float weights[2][2];
  glm::mat3 turn;
  u32 one[1];
  glm::quat spin;
};
// NOLINTEND(*-avoid-c-arrays)

Shader push_shader() {
  return glsl(R"(#version 450
    struct Body { vec3 position; float mass; vec4 velocity; };
    layout(binding = 0) buffer Bodies { Body bodies[]; };
    layout(push_constant) uniform Push { float weights[2][2]; mat3 turn; uint one[1]; vec4 spin; };
    void main() {
      bodies[0].position = turn * bodies[0].position;
      bodies[0].mass = weights[1][0] + float(one[0]);
      bodies[0].velocity += spin;
    })");
}

class HostStructs : public ApiTest {};

TEST_P(HostStructs, TakeCArraysAndGlmTypes) {
  const glm::mat3 turn(0, 1, 0, 0, 0, 1, 1, 0, 0);
  const glm::quat spin(4, 1, 2, 3);              // Its constructor takes w first.
  const float weights[2][2] = {{1, 2}, {3, 4}};  // NOLINT(*-avoid-c-arrays)
  for (const bool by_name : {false, true}) {
    const auto bodies = device().buffer<Body>({Body{{1, 2, 3}, 0, glm::vec4(10)}});
    if (by_name) {
      device().run(device().kernel(push_shader()), Groups{},
                   Arguments()
                       .bind("Bodies", bodies)
                       .set("weights", weights)
                       .set("turn", turn)
                       .set("one", {7})
                       .set("spin", spin));
    } else {
      device().run(device().kernel<Push>(push_shader()), Groups{},
                   {bodies, {{1, 2}, {3, 4}}, turn, {7}, spin});
    }
    const Body body = bodies.read()[0];
    EXPECT_THAT(body.position, ElementsAre(3, 1, 2));
    EXPECT_EQ(body.mass, 10);
    EXPECT_TRUE(body.velocity == glm::vec4(11, 12, 13, 14));
  }
}

TEST_P(HostStructs, AGlmTypeIsHeldAgainstTheShadersLayout) {
  struct Points {
    InOut<glm::vec3> points;
  };
  const Shader shader = glsl(
      "layout(std430, binding = 0) buffer P { vec3 points[]; }; void main() { points[0].x = 1; }");
  EXPECT_THAT(error_of([&] { (void)device().kernel<Points>(shader); }),
              refused(Errc::interface_mismatch, "12 bytes"));
  const auto bind = [&](const AnyBuffer& buffer) {
    return error_of(
        [&] { device().run(device().kernel(shader), Groups{}, Arguments().bind("P", buffer)); });
  };
  EXPECT_THAT(bind(device().buffer<glm::vec3>(4)), refused(Errc::invalid_argument, "12 bytes"));
  EXPECT_THAT(bind(device().buffer<glm::ivec4>(4)), refused(Errc::invalid_argument, "i32"));
  EXPECT_EQ(bind(device().buffer<glm::vec4>(4)), "no error");
}

TEST_P(HostStructs, AMatrixIsNeverTransposedOrRegrouped) {
  struct Matrices {
    InOut<glm::mat4> all;
    glm::mat3x2 one;
  };
  const auto fault = [](const std::string& layout, const std::string& type) {
    return error_of([&] {
      (void)device().kernel<Matrices>(
          glsl("layout(binding = 0, " + layout + ") buffer M { mat4 all[]; };" +
               "layout(push_constant, row_major) uniform P { " + type + " one; };" +
               "void main() { all[0][0].x += one[1].x; }"));
    });
  };
  EXPECT_EQ(fault("column_major", "mat3x2"), "no error");
  EXPECT_THAT(fault("row_major", "mat3x2"), refused(Errc::interface_mismatch, "row_major"));
  EXPECT_THAT(fault("column_major", "mat2x3"), refused(Errc::interface_mismatch, "another shape"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(HostStructs);

}  // namespace
}  // namespace crosskern::test
