// Drivers and disks that fail.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "fake_backend.hpp"
#include "helpers.hpp"
#include "support/cache.hpp"
#include "support/file.hpp"

namespace crosskern::test {
namespace {

namespace fs = std::filesystem;

// Makes every call of the contract.
void use(const Device& device, const Device& other, const Shader& shader) {
  const auto source = device.buffer<u32>({1, 2, 3}, {.shareable = true});
  const auto target = device.buffer<u32>(3);
  const Image image = device.image(Format::r32ui, {2, 2});
  (void)other.import(source);
  Commands commands =
      device.commands().timestamp().fill_bytes(image, Bytes(4, std::byte{1})).copy(source, target);
  commands.dispatch(device.kernel(shader), Groups{}, Arguments().bind("B", source).set("u", 1))
      .timestamp();
  device.submit(commands);
  EXPECT_EQ(device.submit(commands).timestamps().size(), 2);
  EXPECT_THAT(target.read(), ElementsAre(1, 2, 3));
}

TEST(Faults, EachDriverCallMayFail) {
  const Shader shader = glsl("buffer B { uint v[]; }; uniform uint u; void main() { v[0] = u; }");
  for (const bool checked : {false, true}) {
    for (const Errc failure : {Errc::out_of_memory, Errc::device_lost, Errc::timeout}) {
      int errors = 0;
      for (int call = 0;; ++call) {
        FakeDriver driver{.failing_call = call, .failure = failure};
        {
          const Device device = FakeBackend::open(driver, {.checks = {.bounds = checked}});
          const Device other = FakeBackend::open(driver);
          const std::string error = error_of([&] { use(device, other, shader); });
          if (driver.calls <= call) {
            driver.failing_call = -1;
            break;
          }
          if (error != "no error") {  // An allocation is tried again once earlier work has ended.
            EXPECT_THAT(error, refused(failure, "fake")) << call;
            ++errors;
          }
          if (failure != Errc::device_lost) {
            driver.broken = false;
            use(device, other, shader);
          }
        }
        ASSERT_EQ(driver.objects, 0) << name(failure) << " in call " << call;
      }
      EXPECT_GT(errors, 20) << name(failure);
    }
  }
}

TEST(Faults, ClosingAHungDeviceKeepsWhatItMayStillUse) {
  static FakeDriver driver{.failure = Errc::timeout};  // It must outlive the abandoned work.
  driver.broken = true;
  EXPECT_THAT(error_of([] { (void)FakeBackend::open(driver).buffer<u32>(4).read(); }),
              refused(Errc::timeout, "0.01 s"));
  EXPECT_GT(driver.objects, 0);
}

TEST(Faults, MemoryOfAnotherDriverIsRefused) {
  FakeDriver first;
  FakeDriver second{.uuid = 1};
  const auto source = FakeBackend::open(first).buffer<u32>(1, {.shareable = true});
  EXPECT_THAT(error_of([&] { (void)FakeBackend::open(second).import(source); }),
              refused(Errc::unsupported, "different GPUs or drivers"));
}

// Work that the backend is not asked about may end together with later work.
TEST(Submissions, AreAskedAboutWhileSomebodyCanWaitForThem) {
  FakeDriver driver;
  const Device device = FakeBackend::open(driver);
  const auto kernel = device.kernel(glsl("buffer B { uint v; }; void main() { ++v; }"));
  const auto mapped = device.buffer<u32>(1, {.mapped = true});
  const auto plain = device.buffer<u32>(1);  // Its zeros are ticket 1.
  const auto run = [&](const Buffer<u32>& buffer) {
    return device.run(kernel, Groups{}, Arguments().bind("B", buffer));
  };
  run(plain);
  EXPECT_EQ(driver.last_asked, 1);
  const Submission kept = run(plain);
  EXPECT_EQ(driver.last_asked, 0);
  run(mapped);
  EXPECT_EQ(driver.last_asked, 3);
  run(plain);
  EXPECT_EQ(driver.last_asked, 4);
}

TEST(Barriers, GoOnlyWhereThereIsAHazard) {
  FakeDriver driver;
  const Device device = FakeBackend::open(driver);
  int& barriers =
      static_cast<FakeBackend&>(*detail::Handles::state(device)->queue.driver()->device).barriers;
  const auto a = device.buffer<u32>(8);
  const auto b = device.buffer<u32>(8);
  const auto c = device.buffer<u32>(8);
  const auto placed = [&](const Commands& commands) {
    barriers = 0;
    device.submit(commands);
    return barriers;
  };
  EXPECT_EQ(
      placed(
          device.commands().copy(a.slice(0, 4), b.slice(0, 4)).copy(a.slice(0, 4), b.slice(4, 4))),
      1);
  EXPECT_EQ(placed(device.commands().copy(a, c)), 0);
  EXPECT_EQ(placed(device.commands().fill(a, 1).copy(a, b)), 2);
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  return files;
}

pid_t start_child(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work());
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST(Files, AFullDiskOrAKillLeavesTheOldContents) {
  const TemporaryFolder folder;
  const fs::path path = folder.write("result", "old");
  for (const bool killed : {false, true}) {
    const int status = status_of(start_child([&] {
      std::signal(SIGXFSZ, killed ? +[](int) { raise(SIGKILL); } : SIG_IGN);
      const rlimit limit{1000, 1000};
      setrlimit(RLIMIT_FSIZE, &limit);
      return error_of([&] {
               support::write_file(path, std::string(5000, 'x'));
             }).starts_with("io: ")
                 ? 0
                 : 1;
    }));
    EXPECT_EQ(status, killed ? SIGKILL : 0);
    EXPECT_EQ(support::read_file(path, 9999), "old");
    if (!killed) {
      EXPECT_THAT(files_in(folder.path), ElementsAre(path));
    }
  }
}

TEST(Files, TwoWritersNeverMix) {
  const TemporaryFolder folder;
  const fs::path path = folder.write("result", std::string(100'000, 'a'));
  const auto writer = [&](char letter) {
    return start_child([=] {
      for (int i = 0; i < 100; ++i) {
        support::write_file(path, std::string(100'000, letter));
        const std::string seen = support::read_file(path, 1U << 20U);
        if (seen != std::string(100'000, seen.at(0))) return 1;
      }
      return 0;
    });
  };
  for (const pid_t child : {writer('b'), writer('c')}) EXPECT_EQ(status_of(child), 0);
}

using Caches = ApiTest;

TEST_P(Caches, AreUsedAndADamagedOrForeignEntryIsIgnored) {
  const TemporaryFolder folder;
  const ScopedVariable variable("CROSSKERN_CACHE_DIR", folder.path);
  const auto run = [](const char* value) {
    return results(glsl(std::string("buffer Out { uint o; }; void main() { o = ") + value + "; }"),
                   1)[0];
  };
  EXPECT_EQ(run("41"), 41);
  const std::vector<fs::path> entries = files_in(folder.path);
  ASSERT_THAT(entries,
              ::testing::Contains(::testing::Property(&fs::path::native, HasSubstr("/spirv/"))));
  std::vector<fs::file_time_type> written;
  for (const fs::path& entry : entries)
    fs::last_write_time(entry,
                        written.emplace_back(fs::last_write_time(entry) - std::chrono::hours(1)));
  EXPECT_EQ(run("41"), 41);
  for (std::size_t i = 0; i < entries.size(); ++i)
    EXPECT_EQ(fs::last_write_time(entries[i]), written[i]) << "compiled again: " << entries[i];

  EXPECT_EQ(run("42"), 42);
  for (int damage = 0; damage < 4; ++damage) {
    for (const fs::path& entry : entries) {
      std::string bytes = support::read_file(entry, 1U << 30U);
      if (damage == 0) bytes.resize(bytes.size() / 2);
      if (damage == 1) bytes[bytes.size() - 60] ^= 1;
      if (damage == 2) bytes.clear();
      for (const fs::path& other : files_in(entry.parent_path())) {
        if (damage == 3 && other != entry) bytes = support::read_file(other, 1U << 30U);
      }
      support::write_file(entry, bytes);
    }
    EXPECT_EQ(run("41"), 41) << damage;
  }
  const ScopedVariable unwritable("CROSSKERN_CACHE_DIR", entries[0]);
  EXPECT_EQ(run("43"), 43);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Caches);

}  // namespace
}  // namespace crosskern::test
