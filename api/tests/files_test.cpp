// What the library writes, and for whose eyes.
#include <fcntl.h>
#include <sys/wait.h>

#include <sys/resource.h>
#include <csignal>

#include "helpers.hpp"
#include "layers/folders.hpp"
#include "support/build_id.hpp"
#include "support/cache.hpp"
#include "support/file.hpp"
#include "support/growing_file.hpp"

namespace crosskern::test {
namespace {

namespace fs = std::filesystem;

TEST(Cache, IsPrivateAndBelongsToOneBuild) {
  const TemporaryFolder folder;
  const ScopedVariable where("CROSSKERN_CACHE_DIR", folder.path / "cache");
  support::cache_store("kind", "key", "value");
  EXPECT_EQ(support::cache_load("kind", "key"), "value");
  const fs::path entry = fs::directory_iterator(folder.path / "cache/kind")->path();
  for (const fs::path& path : {entry, entry.parent_path(), folder.path / "cache"}) {
    EXPECT_EQ(fs::status(path).permissions() & ~fs::perms::owner_all, fs::perms::none) << path;
  }

  ASSERT_EQ(support::build_id().size(), 40);
  std::string bytes = support::read_file(entry, 1000);
  bytes.at(bytes.find(support::build_id())) = 'x';
  support::write_file(entry, bytes);
  EXPECT_EQ(support::cache_load("kind", "key"), std::nullopt);
}

TEST(Streams, AreContinuedWhereTheyAreRedirected) {
  const TemporaryFolder folder;
  const int fd = open((folder.path / "log").c_str(), O_WRONLY | O_CREAT, 0600);
  fs::create_symlink("/dev/fd/" + std::to_string(fd), folder.path / "link");
  ASSERT_EQ(write(fd, "1", 1), 1);
  support::write_file(folder.path / "link", "2");
  support::append_file(folder.path / "link", "3");
  ASSERT_EQ(write(fd, "4", 1), 1);
  close(fd);
  EXPECT_EQ(support::read_text(folder.path / "log"), "1234");
}

TEST(GrowingFile, HoldsWholePiecesWhenItsWriterIsKilled) {
  const TemporaryFolder folder;
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
    const rlimit size{10, 10};
    setrlimit(RLIMIT_FSIZE, &size);
    support::GrowingFile file(folder.path / "file", folder.path / "spare");
    for (const char* piece : {"one ", "two ", "three "}) file.append(piece);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(support::read_text(folder.path / "file"), "one two ");
}

TEST(HideFolders, KeepsOnlyWhatTellsFilesApart) {
  const TemporaryFolder folder;
  folder.write("one/part.glsl", "void f() { debugPrintfEXT(\"/kept/as/it/is\"); }");
  folder.write("two/part.glsl", "void g() { f(); }");
  const Shader shader = Shader::from_file(folder.write(
      "main.comp", "#include \"one/part.glsl\"\n#include \"two/part.glsl\"\nvoid main() { g(); }"));
  spirv::Module module = spirv::Module::parse(shader.spirv(), "main");
  detail::hide_folders(module);
  std::set<std::string> strings;
  for (const auto& [id, text] : module.strings) strings.insert(text);
  EXPECT_THAT(strings, ::testing::IsSupersetOf(
                           {"main.comp", "one/part.glsl", "two/part.glsl", "/kept/as/it/is"}));
  EXPECT_THAT(strings, Each(::testing::Not(HasSubstr(folder.path.filename().string()))));
}

using Captures = ApiTest;

TEST_P(Captures, GiveBuffersTheirShadersTypesAndHoldNoFolder) {
  const TemporaryFolder folder;
  DeviceOptions capturing = options();
  capturing.capture = folder.path / "capture";
  const Device own = open_device(capturing);
  const auto early = own.buffer<float>(2, {.label = "early"});
  own.submit(own.commands().fill(early, 1));
  const Shader shader = Shader::from_file(folder.write("private/mix.comp", R"(
    struct Item { uint id; float mass; };
    buffer Items { Item items[]; };
    buffer Sums { uint count; int sums[]; };
    void main() { sums[count] = int(items[0].id); })"));
  own.run(own.kernel(shader), Groups{},
          Arguments()
              .bind("Items", own.buffer<std::byte>(8, {.label = "items"}))
              .bind("Sums", own.buffer<std::byte>(8, {.label = "sums"})));
  EXPECT_THAT(support::read_text(capturing.capture / "capture.toml"),
              AllOf(HasSubstr("[buffers.early]\ntype = \"f32\""),
                    HasSubstr("[buffers.items]\ntype = \"u32\""),
                    HasSubstr("[buffers.sums]\ntype = \"i32\"")));
  EXPECT_THAT(support::read_file(capturing.capture / "capture_data/mix.spv", 1U << 20U),
              AllOf(HasSubstr("mix.comp"), ::testing::Not(HasSubstr("private"))));
}

TEST_P(Captures, GoOnInAFurtherCaseWhenLong) {
  const TemporaryFolder folder;
  DeviceOptions capturing = options();
  capturing.capture = folder.path;
  const Device own = open_device(capturing);
  const auto word = own.buffer<u32>(1, {.label = "word"});
  Commands commands = own.commands().label(std::string(5000, 'x'));
  for (u32 i = 1; i <= 2100; ++i) commands.fill(word, i);
  own.submit(commands);
  EXPECT_THAT(word.read(), ElementsAre(2100));
  std::size_t steps = 0;
  for (const char* name : {"capture.toml", "capture_2.toml"}) {
    const std::string text = support::read_file(folder.path / name, 9U << 20U);
    EXPECT_THAT(text, HasSubstr("[buffers.word]"));
    for (auto at = text.find("[[steps]]"); at != text.npos; at = text.find("[[steps]]", at + 1))
      ++steps;
  }
  EXPECT_EQ(steps, 2100);
  EXPECT_THAT(support::read_text(folder.path / "capture_2.toml"), HasSubstr("values = ["));
}

TEST_P(Captures, NotesWithoutAHandlerGoToStandardError) {
  const Device own = open_device({.backend = GetParam(), .checks = {.print = true}});
  const auto kernel = own.kernel(glsl("void main() { debugPrintfEXT(\"hello\"); }"));
  ::testing::internal::CaptureStderr();
  own.run(kernel, Groups{}, {}).wait();
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("test.comp:1: hello"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Captures);

}  // namespace
}  // namespace crosskern::test
