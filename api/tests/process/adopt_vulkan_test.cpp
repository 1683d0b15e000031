// crosskern as a guest on a device of the host's.
#include <crosskern/vulkan.hpp>

#include "../helpers.hpp"

namespace crosskern::test {
namespace {

VkBool32 on_message(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                    const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
  ADD_FAILURE() << data->pMessage;
  return VK_FALSE;
}

class HostVulkan : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* setting = std::getenv("CROSSKERN_VALIDATE");
    const u32 validate = setting == nullptr || std::string_view(setting) != "0" ? 1 : 0;
    const char* layer = "VK_LAYER_KHRONOS_validation";
    const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const auto hazards = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT checks{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1,
                                         &hazards};
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    &checks,
                                    0,
                                    &application,
                                    validate,
                                    &layer,
                                    1,
                                    &extension};
    ASSERT_EQ(vkCreateInstance(&info, nullptr, &host.instance), VK_SUCCESS);
    const VkDebugUtilsMessengerCreateInfoEXT wanted{
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        nullptr,
        0,
        VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        on_message};
    reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(host.instance, "vkCreateDebugUtilsMessengerEXT"))(
        host.instance, &wanted, nullptr, &messenger);
    u32 one = 1;
    vkEnumeratePhysicalDevices(host.instance, &one, &host.physical_device);
  }

  // The layer reports any object of ours that is left.
  void TearDown() override {
    for (; !at_end.empty(); at_end.pop_back()) at_end.back()();
    vkDestroyDevice(host.device, nullptr);
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
        host.instance, "vkDestroyDebugUtilsMessengerEXT"))(host.instance, messenger, nullptr);
    vkDestroyInstance(host.instance, nullptr);
  }

  void create_device() {
    ASSERT_EQ(vkCreateDevice(host.physical_device, &device_info, nullptr, &host.device),
              VK_SUCCESS);
    vkGetDeviceQueue(host.device, 0, 0, &host.queue);
    const VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    vkCreateCommandPool(host.device, &info, nullptr, &pool);
    at_end.emplace_back([this] { vkDestroyCommandPool(host.device, pool, nullptr); });
  }

  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties offered{};
    vkGetPhysicalDeviceMemoryProperties(host.physical_device, &offered);
    VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size};
    for (u32& type = info.memoryTypeIndex;
         (needs.memoryTypeBits >> type & 1U) == 0 ||
         (offered.memoryTypes[type].propertyFlags & flags) != flags;)
      ++type;
    VkDeviceMemory memory{};
    vkAllocateMemory(host.device, &info, nullptr, &memory);
    at_end.emplace_back([=, this] { vkFreeMemory(host.device, memory, nullptr); });
    return memory;
  }

  std::pair<VulkanBuffer, u32*> make_buffer(VkBufferUsageFlags usage) {
    VulkanBuffer made{.size = 8, .usage = usage};
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = made.size, .usage = usage};
    vkCreateBuffer(host.device, &info, nullptr, &made.buffer);
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(host.device, made.buffer, &needs);
    VkDeviceMemory memory =
        allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    vkBindBufferMemory(host.device, made.buffer, memory, 0);
    at_end.emplace_back([=, this] { vkDestroyBuffer(host.device, made.buffer, nullptr); });
    void* words = nullptr;
    vkMapMemory(host.device, memory, 0, VK_WHOLE_SIZE, 0, &words);
    return {made, static_cast<u32*>(words)};
  }

  // Runs the host's own commands to their end.
  void run(const std::function<void(VkCommandBuffer)>& record) const {
    const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = pool,
                                          .commandBufferCount = 1};
    VkCommandBuffer commands{};
    vkAllocateCommandBuffers(host.device, &one, &commands);
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    vkBeginCommandBuffer(commands, &begin);
    record(commands);
    vkEndCommandBuffer(commands);
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &commands};
    vkQueueSubmit(host.queue, 1, &submit, VK_NULL_HANDLE);
    EXPECT_EQ(vkQueueWaitIdle(host.queue), VK_SUCCESS);
  }

  static Commands doubling(const Device& device, const AnyBuffer& buffer) {
    return device.commands().dispatch(
        device.kernel(glsl("buffer B { uvec2 v; }; void main() { v *= 2u; }")), Groups{},
        Arguments().bind("B", buffer));
  }

  float priority = 1;
  VkDeviceQueueCreateInfo queues{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  VkPhysicalDeviceVulkan12Features features{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = VK_TRUE};
  VkDeviceCreateInfo device_info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, 0, 1, &queues};
  VulkanHost host{.api_version = VK_API_VERSION_1_2, .create_info = &device_info};
  VkDebugUtilsMessengerEXT messenger{};
  VkCommandPool pool{};
  std::vector<std::function<void()>> at_end;
};

constexpr VkBufferUsageFlags usual =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

TEST_F(HostVulkan, OnlyTheHostsFeaturesAreUsed) {
  const VkPhysicalDeviceFeatures core{.shaderInt64 = VK_TRUE};
  device_info.pEnabledFeatures = &core;
  features.shaderInt8 = VK_TRUE;
  create_device();
  const Device device = adopt_device(host);
  for (const Feature on : {Feature::int64, Feature::int8}) EXPECT_TRUE(device.has(on)) << name(on);
  for (const Feature off : {Feature::float64, Feature::float16, Feature::storage8,
                            Feature::float_atomics, Feature::export_memory})
    EXPECT_FALSE(device.has(off)) << name(off);
  EXPECT_THAT(error_of([&] {
                (void)device.kernel(glsl("buffer B { double v; };\nvoid main() { v *= 2; }"));
              }),
              refused(Errc::unsupported, "float64"));
  EXPECT_THAT(
      error_of([&] {
        (void)device.kernel(glsl(
            "layout(binding = 0) buffer B { uint v; } b[2];\nvoid main() { b[b[0].v].v = 1; }"));
      }),
      refused(Errc::unsupported, "StorageBufferArrayDynamicIndexing"));
}

TEST_F(HostVulkan, BadHostsAndHandlesAreRefused) {
  create_device();
  VulkanHost bad = host;
  bad.queue = VK_NULL_HANDLE;
  EXPECT_THAT(error_of([&] { adopt_device(bad); }),
              refused(Errc::invalid_argument, "VulkanHost::queue is null"));
  bad = host;
  bad.queue_family = 9;
  EXPECT_THAT(error_of([&] { adopt_device(bad); }), refused(Errc::invalid_argument, "family 9"));
  bad = host;
  bad.get_instance_proc_addr = [](VkInstance, const char*) { return PFN_vkVoidFunction{}; };
  EXPECT_THAT(error_of([&] { adopt_device(bad); }),
              refused(Errc::invalid_argument, "gives no functions"));
  const Device device = adopt_device(host);
  features.timelineSemaphore = VK_FALSE;
  EXPECT_THAT(error_of([&] { adopt_device(host); }),
              refused(Errc::unsupported, "timelineSemaphore"));

  EXPECT_THAT(error_of([&] { wrap_buffer(device, VulkanBuffer{}); }),
              refused(Errc::invalid_argument, "is null"));
  VulkanBuffer buffer = make_buffer(usual).first;
  EXPECT_THAT(error_of([&] { (void)wrap_buffer(device, buffer, "points").as<u32>().read(); }),
              refused(Errc::invalid_argument, "VK_BUFFER_USAGE_TRANSFER_SRC_BIT", "'points'"));
  buffer.size = VK_WHOLE_SIZE;
  EXPECT_THAT(error_of([&] { wrap_buffer(device, buffer); }),
              refused(Errc::invalid_argument, "cannot wrap"));
}

TEST_F(HostVulkan, WorkGoesBetweenTheHostsCommandsAndTheDeviceOutlivesOurs) {
  create_device();
  const auto hosts = make_buffer(usual);
  VkBuffer buffer = hosts.first.buffer;
  {
    const Device device = adopt_device(host);
    const auto ours = device.buffer<u32>(2);
    const Commands list = doubling(device, ours);
    VulkanRecording recording;
    run([&](VkCommandBuffer commands) {
      const VkBufferCopy all{0, 0, 8};
      vkCmdFillBuffer(commands, vulkan_buffer(ours).buffer, 0, 8, 5);
      recording = record_into(commands, list);
      vkCmdCopyBuffer(commands, vulkan_buffer(ours).buffer, buffer, 1, &all);
    });
    device.submit(doubling(device, wrap_buffer(device, hosts.first))).wait();
    EXPECT_EQ(hosts.second[1], 20);

    const Device checked = adopt_device(host, {.checks = Checks::standard()});
    run([&](VkCommandBuffer commands) {
      EXPECT_THAT(
          error_of([&] { (void)record_into(commands, doubling(checked, checked.buffer<u32>(2))); }),
          refused(Errc::unsupported, "use submit()"));
    });
  }
  run([&](VkCommandBuffer commands) { vkCmdFillBuffer(commands, buffer, 0, 8, 3); });
  EXPECT_EQ(hosts.second[1], 3);
}

TEST_F(HostVulkan, RecordingSubmitsNothingAndARefusedCountIsReported) {
  create_device();
  std::mutex queue_mutex;
  host.queue_mutex = &queue_mutex;
  const Device device = adopt_device(host);
  const auto out = device.buffer<u32>(1);
  const auto counts = device.buffer<u32>({1, 1, 1});
  const auto kernel = device.kernel(glsl(R"(#version 450
    layout(binding = 0) buffer Out { uint sum; };
    layout(binding = 1) uniform Values { uint more; };
    void main() { sum += more; })"));
  const Commands list = device.commands().dispatch(kernel, Indirect{counts},
                                                   Arguments().bind("Out", out).set("more", 7));
  VulkanRecording recording;
  const auto run_list = [&] {
    const std::scoped_lock lock(queue_mutex);
    run([&](VkCommandBuffer commands) { recording = record_into(commands, list); });
  };
  run_list();
  EXPECT_EQ(out.read()[0], 7);
  counts.write(std::vector<u32>{1, 1, ~0U});
  run_list();
  EXPECT_THAT(error_of([&] { device.wait(); }), refused(Errc::limit_exceeded, "indirect"));
}

TEST_F(HostVulkan, AnImageReturnsToItsLayout) {
  create_device();
  VulkanImage image{.format = VK_FORMAT_R32_UINT,
                    .extent = {2, 1},
                    .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
                    .layout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
  const VkImageCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               nullptr,
                               0,
                               VK_IMAGE_TYPE_2D,
                               image.format,
                               {2, 1, 1},
                               1,
                               1,
                               VK_SAMPLE_COUNT_1_BIT,
                               VK_IMAGE_TILING_OPTIMAL,
                               image.usage};
  vkCreateImage(host.device, &info, nullptr, &image.image);
  VkMemoryRequirements needs{};
  vkGetImageMemoryRequirements(host.device, image.image, &needs);
  vkBindImageMemory(host.device, image.image, allocate(needs, 0), 0);
  at_end.emplace_back([=, this] { vkDestroyImage(host.device, image.image, nullptr); });
  const auto result = make_buffer(usual);

  const Device device = adopt_device(host);
  const auto kernel = device.kernel(glsl(
      "layout(r32ui) uniform uimage2D i; void main() { imageStore(i, ivec2(1, 0), uvec4(7)); }"));
  VulkanRecording recording;
  run([&](VkCommandBuffer commands) {
    const VkImageMemoryBarrier start{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .newLayout = image.layout,
                                     .image = image.image,
                                     .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1, &start);
    recording = record_into(
        commands, device.commands().dispatch(kernel, Groups{},
                                             Arguments().bind("i", wrap_image(device, image))));
    const VkBufferImageCopy all{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {2, 1, 1}};
    vkCmdCopyImageToBuffer(commands, image.image, image.layout, result.first.buffer, 1, &all);
  });
  EXPECT_EQ(result.second[1], 7);
}

TEST_F(HostVulkan, SemaphoresOrderWork) {
  create_device();
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  VkSemaphore semaphore{};
  vkCreateSemaphore(host.device, &info, nullptr, &semaphore);
  at_end.emplace_back([=, this] { vkDestroySemaphore(host.device, semaphore, nullptr); });

  const Device device = adopt_device(host);
  const auto words = device.buffer<u32>(2, {.mapped = true});
  const Commands list = doubling(device, words);
  wait_on_queue(device, semaphore, 1);
  const Submission submission = device.submit(list);
  signal_on_queue(device, semaphore, 2);
  EXPECT_FALSE(submission.wait_for(Seconds(0.05)));
  words.mapped()[0] = 21;
  const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, semaphore,
                                     1};
  vkSignalSemaphore(host.device, &signal);
  const std::uint64_t done = 2;
  const VkSemaphoreWaitInfo wait{
      VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &semaphore, &done};
  ASSERT_EQ(vkWaitSemaphores(host.device, &wait, 60'000'000'000), VK_SUCCESS);
  EXPECT_EQ(words.mapped()[0], 42);
  vkQueueWaitIdle(host.queue);
}

}  // namespace
}  // namespace crosskern::test
