// One invocation reaches the same memory through several variables, and must see it in order.
#include <random>

#include "helpers.hpp"

namespace crosskern::test {
namespace {

using std::to_string;

constexpr u32 word_count = 4;
constexpr u32 register_count = 4;

// How GLSL spells an access, with @ for the word's index and $ for a value. Empty where it cannot.
struct View {
  std::string load;
  std::string store;
  std::string add;
};

View array_view(const std::string& name) {
  return {name + "[@]", name + "[@] = $", "atomicAdd(" + name + "[@], $)"};
}

View image_view(const std::string& name, const std::string& place) {
  const std::string head = "(" + name + ", " + place;
  return {"imageLoad" + head + ").x", "imageStore" + head + ", uvec4($))",
          "imageAtomicAdd" + head + ", $)"};
}

struct Machine {
  std::vector<u32> memory{1, 2, 3, 4};
  std::vector<u32> registers{5, 6, 7, 8};
};

// A statement as GLSL, and what it does.
struct Statement {
  std::string text;
  std::function<void(Machine&)> run;
};

// In the shader, `zero` is a push constant that hides an index or a trip count from the compiler.
class Generator {
 public:
  Generator(u32 seed, std::vector<View> views) : random_(seed), views_(std::move(views)) {}

  Statement block(u32 length, int depth = 0) {
    std::string text;
    std::vector<Statement> parts;
    while (parts.size() < length) {
      Statement next = depth < 2 && below(8) == 0 ? nested(depth + 1) : access();
      if (next.text.empty()) continue;
      text += next.text + ";\n";
      parts.push_back(std::move(next));
    }
    return {text, [parts](Machine& machine) {
              for (const Statement& part : parts) part.run(machine);
            }};
  }

 private:
  u32 below(std::size_t end) { return static_cast<u32>(random_() % end); }
  std::string maybe_hidden(u32 number) {
    return "(" + to_string(number) + (below(3) == 0 ? " + zero)" : ")");
  }

  Statement nested(int depth) {
    const Statement body = block(1 + below(4), depth);
    const u32 n = below(register_count);
    if (below(2) == 0) {
      return {"if ((r" + to_string(n) + " & 2u) == 0u) {\n" + body.text + "}",
              [=](Machine& machine) {
                if ((machine.registers[n] & 2U) == 0) body.run(machine);
              }};
    }
    return {"for (int i = 0; i < " + maybe_hidden(n) + "; ++i) {\n" + body.text + "}",
            [=](Machine& machine) {
              for (u32 i = 0; i < n; ++i) body.run(machine);
            }};
  }

  Statement access() {
    const View& view = views_[below(views_.size())];
    const u32 word = below(word_count);
    const u32 to = below(register_count);
    const u32 from = below(register_count);
    const u32 step = 1 + below(99);
    const auto spell = [&](const std::string& head, std::string text) {
      if (text.empty()) return text;
      for (std::size_t at = 0; (at = text.find('@')) != std::string::npos;)
        text.replace(at, 1, maybe_hidden(word));
      if (const std::size_t at = text.find('$'); at != std::string::npos)
        text.replace(at, 1, "r" + to_string(from) + " + " + to_string(step) + "u");
      return head + text;
    };
    // Each result goes into a hash, so that no wrong one is overwritten unseen.
    const std::string hash = "r" + to_string(to) + " = r" + to_string(to) + " * 31u + ";
    const auto keep = [to](Machine& m, u32 value) {
      m.registers[to] = m.registers[to] * 31 + value;
    };
    const u32 kind = below(7);
    if (kind < 3) return {spell(hash, view.load), [=](Machine& m) { keep(m, m.memory[word]); }};
    if (kind < 6)
      return {spell("", view.store),
              [=](Machine& m) { m.memory[word] = m.registers[from] + step; }};
    return {spell(hash, view.add), [=](Machine& m) {
              keep(m, std::exchange(m.memory[word], m.memory[word] + m.registers[from] + step));
            }};
  }

  std::mt19937 random_;
  std::vector<View> views_;
};

std::vector<u32> words_of(const Buffer<u32>& buffer) { return buffer.read(); }
std::vector<u32> words_of(const Image& image) { return image.read<u32>(); }

class Aliasing : public ApiTest {
 protected:
  // `memory` is what `arguments` bind to the variables of `declarations`.
  template <class Memory>
  static void compare_with_model(const std::string& declarations, const std::vector<View>& views,
                                 const Arguments& arguments, const Memory& memory) {
    for (u32 seed = 0; seed < 48; ++seed) {
      const Statement program = Generator(seed, views).block(4 + seed % 6 * 4);
      const std::string text = declarations +
                               "\nlayout(binding = 9) buffer Out { uvec4 o; };\n"
                               "layout(push_constant) uniform P { int zero; };\n"
                               "void main() {\nuint r0 = 5u, r1 = 6u, r2 = 7u, r3 = 8u;\n" +
                               program.text + "o = uvec4(r0, r1, r2, r3) + uint(zero);\n}";
      Machine model;
      memory.write(std::span<const u32>(model.memory));
      program.run(model);
      ASSERT_EQ(results(glsl(text), register_count, Arguments(arguments).set("zero", 0)),
                model.registers)
          << text;
      ASSERT_EQ(words_of(memory), model.memory) << text;
    }
  }
};

const std::vector<View> block_views{
    array_view("a"),
    {"uint(b[@])", "b[@] = int($)", "uint(atomicAdd(b[@], int($)))"},
    {"c[@ / 2][@ % 2]"},
    {"", "d[@] = $"}};

std::string blocks_at(int step) {
  const auto head = [&](int index) { return "layout(binding = " + to_string(index * step) + ") "; };
  return head(0) + "buffer A { uint a[]; };\n" + head(1) + "buffer B { int b[]; };\n" + head(2) +
         "readonly buffer C { uvec2 c[]; };\n" + head(3) + "writeonly buffer D { uint d[]; };";
}

TEST_P(Aliasing, ViewsOfOneBinding) {
  const auto memory = device().buffer<u32>(word_count);
  compare_with_model(blocks_at(0), block_views, Arguments().bind("A", memory), memory);
}

TEST_P(Aliasing, OneBufferAtSeveralBindings) {
  const auto memory = device().buffer<u32>(word_count);
  Arguments arguments;
  for (const char* name : {"A", "B", "C", "D"}) arguments.bind(name, memory.as<std::byte>());
  compare_with_model(blocks_at(1), block_views, arguments, memory);
}

TEST_P(Aliasing, RangesThatOverlapInPart) {
  const u32 skip = device().info().limits.storage_alignment;  // In words, so four times enough.
  const auto all = device().buffer<u32>(skip + word_count);
  const auto tail = all.slice(skip, word_count);
  compare_with_model("layout(binding = 0) buffer A { uint skipped[" + to_string(skip) +
                         "]; uint a[]; };\nlayout(binding = 1) buffer B { uint b[]; };",
                     {array_view("a"), array_view("b")}, Arguments().bind("A", all).bind("B", tail),
                     tail);
}

TEST_P(Aliasing, ElementsOfADescriptorArray) {
  const auto memory = device().buffer<u32>(word_count);
  compare_with_model("layout(binding = 0) buffer A { uint v[]; } a[2];",
                     {array_view("a[0].v"), array_view("a[1].v"), array_view("a[zero].v")},
                     Arguments().bind("A", {memory, memory}), memory);
}

TEST_P(Aliasing, OneImageAtSeveralBindings) {
  const Image memory = device().image(Format::r32ui, Extent{2, 2});
  const std::string place = "ivec2(@ % 2, @ / 2)";
  compare_with_model(
      "layout(binding = 0, r32ui) uniform uimage2D a;\n"
      "layout(binding = 1, r32ui) uniform uimage2D b;\n"
      "layout(binding = 2, r32ui) readonly uniform uimage2D c;",
      {image_view("a", place), image_view("b", place), {image_view("c", place).load}},
      Arguments().bind("a", memory).bind("b", memory).bind("c", memory), memory);
}

TEST_P(Aliasing, ABufferAsABlockAndAsTexels) {
  const auto memory = device().buffer<u32>(word_count);
  compare_with_model(
      "layout(binding = 0) buffer A { uint a[]; };\n"
      "layout(binding = 1, r32ui) uniform uimageBuffer b;",
      {array_view("a"), image_view("b", "@")}, Arguments().bind("A", memory).bind("b", memory),
      memory);
}

TEST_P(Aliasing, ABufferImportedTwiceIsOneBuffer) {
  DeviceOptions exporting = options();
  exporting.backend = Backend::vulkan;
  const Device owner = open_device(exporting);
  if (!owner.has(Feature::export_memory) || !device().has(Feature::import_memory))
    GTEST_SKIP() << "needs external memory";
  const auto original = owner.buffer<u32>(word_count, {.shareable = true});
  const auto first = device().import(original);
  const auto second = device().import(original).as<std::byte>();
  EXPECT_TRUE(first.overlaps(second));
  compare_with_model(
      blocks_at(1), block_views,
      Arguments().bind("A", first).bind("B", second).bind("C", second).bind("D", first), first);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Aliasing);

}  // namespace
}  // namespace crosskern::test
