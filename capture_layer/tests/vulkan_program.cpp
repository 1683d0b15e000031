// A plain Vulkan program that knows nothing of crosskern. It does what each of its arguments says,
// in order; `Program::act` lists them. Nothing that it makes may be copied from.
//
// Its shaders get two push constants: a float, which starts at 2 and grows by 1 with each dispatch,
// and the address of binding 1, whose floats the address of binding 0 follows. The bindings are:
//   0  storage buffer  1 2 3 4 5 6 7 8 as floats, at a dynamic offset unless it is pushed
//   1  storage buffer  eight floats of 10, further on in the same VkBuffer
//   2  sampled image   2 x 2 of rgba8, with the bytes 0, 16, 32 and so on; linear, repeats
//   3  storage image   2 x 2 of r32f, in the second level of an image
//   4  texel buffer    the floats of binding 0
#include <vulkan/vulkan.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

namespace {

constexpr VkDeviceSize x_offset = 256;
constexpr VkDeviceSize y_offset = 512;
constexpr VkDeviceSize texels_offset = 768;
constexpr VkDeviceSize counts_offset = 800;
constexpr VkDeviceSize range = 8 * sizeof(float);
constexpr VkShaderStageFlags stage = VK_SHADER_STAGE_COMPUTE_BIT;
constexpr VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;

void check(VkResult result) {
  if (result == VK_SUCCESS) return;
  std::fprintf(stderr, "a Vulkan call gave %d\n", result);
  std::exit(70);
}

struct Descriptors {
  VkDescriptorBufferInfo x;
  VkDescriptorBufferInfo y;
  VkDescriptorImageInfo sampled;
  VkDescriptorImageInfo stored;
  VkBufferView texels;
};

class Program {
 public:
  Program() {
    open();
    make_buffer();
    begin();
    make_images();
  }

  void act(const std::string& word) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("constant=")) constant_ = std::stoi(value);
    if (word.starts_with("shader=")) shader_ = value;
    if (word.starts_with("name=")) name_ = value;
    if (word == "push") pushes_ = true;
    if (word == "in-place") bound_.y.offset = x_offset + 16;
    if (word == "mips") bound_.sampled.imageView = view(picture_, VK_FORMAT_R8G8B8A8_UNORM, 0, 2);
    if (word == "dispatch") vkCmdDispatch(prepare(commands_), 2, 1, 1);
    if (word == "base") vkCmdDispatchBase(prepare(commands_), 1, 0, 0, 1, 1, 1);
    if (word == "indirect") vkCmdDispatchIndirect(prepare(commands_), buffer_, counts_offset);
    if (word == "secondary") dispatch_in_secondary();
    if (word == "submit" || word == "again") submit(word == "submit");
    if (word == "begin") begin();
    if (word == "spare") make_spare();
    if (word == "free-spare") {
      vkDestroyBuffer(device_, spare_, nullptr);
      vkFreeMemory(device_, spare_memory_, nullptr);
    }
    if (word == "abort") std::abort();
    if (word.starts_with("exit=")) std::exit(std::stoi(value));
  }

 private:
  void open() {
    const VkApplicationInfo about{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                  .apiVersion = VK_API_VERSION_1_3};
    const char* names = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const VkInstanceCreateInfo info{
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &about, 0, nullptr, 1, &names};
    check(vkCreateInstance(&info, nullptr, &instance_));
    std::uint32_t count = 1;
    VkPhysicalDevice physical = VK_NULL_HANDLE;
    check(vkEnumeratePhysicalDevices(instance_, &count, &physical));
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    const char* extension = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
    const VkPhysicalDeviceVulkan12Features features{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .bufferDeviceAddress = VK_TRUE};
    const VkDeviceCreateInfo device{
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, 0, 1, &queue, 0, nullptr, 1, &extension};
    check(vkCreateDevice(physical, &device, nullptr, &device_));
    vkGetDeviceQueue(device_, 0, 0, &queue_);
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    check(vkCreateCommandPool(device_, &pool, nullptr, &pool_));
    commands_ = allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
  }

  VkCommandBuffer allocate(VkCommandBufferLevel level) {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pool_, level, 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    check(vkAllocateCommandBuffers(device_, &info, &commands));
    return commands;
  }

  // The software drivers have one type of memory, which the host can see.
  VkDeviceMemory allocate(const VkMemoryRequirements& needs) {
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    check(vkAllocateMemory(device_, &info, nullptr, &memory));
    return memory;
  }

  VkDeviceAddress address_of(VkBuffer buffer) {
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         buffer};
    return vkGetBufferDeviceAddress(device_, &info);
  }

  // Another buffer with an address, which no shader uses.
  void make_spare() {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, 1U << 20U,
                                  VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    check(vkCreateBuffer(device_, &info, nullptr, &spare_));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, spare_, &needs);
    check(vkBindBufferMemory(device_, spare_, spare_memory_ = allocate(needs), 0));
    address_of(spare_);
  }

  void make_buffer() {
    VkBufferCreateInfo info{
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, 1024,
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
            VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    check(vkCreateBuffer(device_, &info, nullptr, &buffer_));
    info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    check(vkCreateBuffer(device_, &info, nullptr, &upload_));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, buffer_, &needs);
    VkDeviceMemory memory = allocate(needs);
    for (VkBuffer each : {buffer_, upload_}) check(vkBindBufferMemory(device_, each, memory, 0));
    check(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&bytes_)));
    std::fill_n(bytes_, info.size, 0);
    std::iota(at<float>(x_offset), at<float>(x_offset + range), 1.0F);
    std::fill_n(at<float>(y_offset), 8, 10.0F);
    for (int i = 0; i < 16; ++i) bytes_[texels_offset + i] = static_cast<unsigned char>(16 * i);
    std::fill_n(at<std::uint32_t>(counts_offset), 3, 1);
    pushed_.y = address_of(buffer_) + y_offset;
    *at<VkDeviceAddress>(y_offset + range) = address_of(buffer_) + x_offset;
    bound_.x = {buffer_, x_offset, range};
    bound_.y = {buffer_, y_offset, range};
    const VkBufferViewCreateInfo texels{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                        nullptr,
                                        0,
                                        buffer_,
                                        VK_FORMAT_R32_SFLOAT,
                                        x_offset,
                                        range};
    check(vkCreateBufferView(device_, &texels, nullptr, &bound_.texels));
  }

  template <class T>
  T* at(VkDeviceSize offset) {
    return reinterpret_cast<T*>(bytes_ + offset);
  }

  void change_layout(VkImage image, VkImageLayout from, VkImageLayout to) {
    const VkImageMemoryBarrier change{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                      nullptr,
                                      VK_ACCESS_MEMORY_WRITE_BIT,
                                      VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                      from,
                                      to,
                                      VK_QUEUE_FAMILY_IGNORED,
                                      VK_QUEUE_FAMILY_IGNORED,
                                      image,
                                      {VK_IMAGE_ASPECT_COLOR_BIT, 0, 2, 0, 1}};
    vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1, &change);
  }

  VkImage make_image(VkFormat format, std::uint32_t side, VkImageUsageFlags usage) {
    const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 .imageType = VK_IMAGE_TYPE_2D,
                                 .format = format,
                                 .extent = {side, side, 1},
                                 .mipLevels = 2,
                                 .arrayLayers = 1,
                                 .samples = VK_SAMPLE_COUNT_1_BIT,
                                 .usage = usage};
    VkImage image = VK_NULL_HANDLE;
    check(vkCreateImage(device_, &info, nullptr, &image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device_, image, &needs);
    check(vkBindImageMemory(device_, image, allocate(needs), 0));
    change_layout(image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    return image;
  }

  VkImageView view(VkImage image, VkFormat format, std::uint32_t level, std::uint32_t levels) {
    const VkImageViewCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .image = image,
        .viewType = VK_IMAGE_VIEW_TYPE_2D,
        .format = format,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, level, levels, 0, 1}};
    VkImageView made = VK_NULL_HANDLE;
    check(vkCreateImageView(device_, &info, nullptr, &made));
    return made;
  }

  void make_images() {
    constexpr VkImageLayout read_only = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    picture_ = make_image(VK_FORMAT_R8G8B8A8_UNORM, 2,
                          VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    const VkBufferImageCopy all{texels_offset, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, {},
                                {2, 2, 1}};
    vkCmdCopyBufferToImage(commands_, upload_, picture_, VK_IMAGE_LAYOUT_GENERAL, 1, &all);
    change_layout(picture_, VK_IMAGE_LAYOUT_GENERAL, read_only);
    const VkSamplerCreateInfo sampler{VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, nullptr, 0,
                                      VK_FILTER_LINEAR, VK_FILTER_LINEAR};
    bound_.sampled = {VK_NULL_HANDLE, view(picture_, VK_FORMAT_R8G8B8A8_UNORM, 0, 1), read_only};
    check(vkCreateSampler(device_, &sampler, nullptr, &bound_.sampled.sampler));
    VkImage stored = make_image(VK_FORMAT_R32_SFLOAT, 4, VK_IMAGE_USAGE_STORAGE_BIT);
    bound_.stored = {VK_NULL_HANDLE, view(stored, VK_FORMAT_R32_SFLOAT, 1, 1),
                     VK_IMAGE_LAYOUT_GENERAL};
  }

  void begin() {
    check(vkResetCommandBuffer(commands_, 0));
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands_, &info));
  }

  void bind_pipeline(VkCommandBuffer commands, VkPipelineLayout layout) {
    std::ifstream file(shader_, std::ios::binary);
    const std::vector<char> code(std::istreambuf_iterator<char>(file), {});
    const VkShaderModuleCreateInfo source{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                          code.size(),
                                          reinterpret_cast<const std::uint32_t*>(code.data())};
    VkShaderModule module = VK_NULL_HANDLE;
    check(vkCreateShaderModule(device_, &source, nullptr, &module));
    const VkSpecializationMapEntry entry{0, 0, sizeof constant_};
    const VkSpecializationInfo constants{1, &entry, sizeof constant_, &constant_};
    const VkComputePipelineCreateInfo info{
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        nullptr,
        VK_PIPELINE_CREATE_DISPATCH_BASE_BIT,
        {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
         VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &constants},
        layout};
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    const VkDebugUtilsObjectNameInfoEXT name{
        VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr, VK_OBJECT_TYPE_PIPELINE,
        reinterpret_cast<std::uint64_t>(pipeline), name_.c_str()};
    check(reinterpret_cast<PFN_vkSetDebugUtilsObjectNameEXT>(
        vkGetInstanceProcAddr(instance_, "vkSetDebugUtilsObjectNameEXT"))(device_, &name));
    vkDestroyShaderModule(device_, module, nullptr);
    vkCmdBindPipeline(commands, compute, pipeline);
  }

  void push_descriptors(VkCommandBuffer commands, VkPipelineLayout layout,
                        const std::vector<VkDescriptorSetLayoutBinding>& bindings) {
    const std::array offsets{offsetof(Descriptors, x), offsetof(Descriptors, y),
                             offsetof(Descriptors, sampled), offsetof(Descriptors, stored),
                             offsetof(Descriptors, texels)};
    std::vector<VkDescriptorUpdateTemplateEntry> entries;
    for (const auto& each : bindings)
      entries.push_back({each.binding, 0, 1, each.descriptorType, offsets.at(each.binding)});
    const VkDescriptorUpdateTemplateCreateInfo info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
        nullptr,
        0,
        5,
        entries.data(),
        VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR,
        VK_NULL_HANDLE,
        compute,
        layout};
    VkDescriptorUpdateTemplate update = VK_NULL_HANDLE;
    check(vkCreateDescriptorUpdateTemplate(device_, &info, nullptr, &update));
    reinterpret_cast<PFN_vkCmdPushDescriptorSetWithTemplateKHR>(vkGetDeviceProcAddr(
        device_, "vkCmdPushDescriptorSetWithTemplateKHR"))(commands, update, layout, 0, &bound_);
  }

  void bind_descriptors(VkCommandBuffer commands, VkPipelineLayout layout,
                        VkDescriptorSetLayout set_layout,
                        const std::vector<VkDescriptorSetLayoutBinding>& bindings) {
    std::vector<VkDescriptorPoolSize> sizes;
    for (const auto& each : bindings) sizes.push_back({each.descriptorType, 1});
    const VkDescriptorPoolCreateInfo pool{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 5, sizes.data()};
    VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                     VK_NULL_HANDLE, 1, &set_layout};
    check(vkCreateDescriptorPool(device_, &pool, nullptr, &info.descriptorPool));
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(vkAllocateDescriptorSets(device_, &info, &set));
    const VkDescriptorBufferInfo start{buffer_, 0, range};
    for (const auto& each : bindings) {
      const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                       nullptr,
                                       set,
                                       each.binding,
                                       0,
                                       1,
                                       each.descriptorType,
                                       each.binding == 2 ? &bound_.sampled : &bound_.stored,
                                       each.binding == 0 ? &start : &bound_.y,
                                       &bound_.texels};
      vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
    }
    const std::uint32_t offset = x_offset;
    vkCmdBindDescriptorSets(commands, compute, layout, 0, 1, &set, 1, &offset);
  }

  /// Binds everything for one dispatch, after a barrier.
  VkCommandBuffer prepare(VkCommandBuffer commands) {
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (const VkDescriptorType type :
         {pushes_ ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC,
          VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
          VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER})
      bindings.push_back({static_cast<std::uint32_t>(bindings.size()), type, 1, stage});
    const VkDescriptorSetLayoutCreateInfo set{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr,
        pushes_ ? VkFlags{VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR} : 0, 5,
        bindings.data()};
    VkDescriptorSetLayout set_layout = VK_NULL_HANDLE;
    check(vkCreateDescriptorSetLayout(device_, &set, nullptr, &set_layout));
    const VkPushConstantRange push{stage, 0, sizeof pushed_};
    const VkPipelineLayoutCreateInfo info{
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout, 1, &push};
    VkPipelineLayout layout = VK_NULL_HANDLE;
    check(vkCreatePipelineLayout(device_, &info, nullptr, &layout));
    barrier(commands);
    bind_pipeline(commands, layout);
    pushes_ ? push_descriptors(commands, layout, bindings)
            : bind_descriptors(commands, layout, set_layout, bindings);
    vkCmdPushConstants(commands, layout, stage, 0, sizeof pushed_, &pushed_);
    pushed_.alpha += 1;
    return commands;
  }

  static void barrier(VkCommandBuffer commands) {
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &all, 0, nullptr, 0, nullptr);
  }

  void dispatch_in_secondary() {
    VkCommandBuffer secondary = allocate(VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    const VkCommandBufferInheritanceInfo none{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, 0,
                                        &none};
    check(vkBeginCommandBuffer(secondary, &info));
    vkCmdDispatch(prepare(secondary), 2, 1, 1);
    check(vkEndCommandBuffer(secondary));
    vkCmdExecuteCommands(commands_, 1, &secondary);
  }

  /// Prints binding 1.
  void submit(bool is_new) {
    if (is_new) {
      barrier(commands_);
      check(vkEndCommandBuffer(commands_));
    }
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
    check(vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue_));
    for (int i = 0; i < 8; ++i)
      std::printf("%g%c", at<float>(bound_.y.offset)[i], i < 7 ? ' ' : '\n');
    std::fflush(stdout);
  }

  VkInstance instance_ = VK_NULL_HANDLE;
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkBuffer upload_ = VK_NULL_HANDLE;
  VkImage picture_ = VK_NULL_HANDLE;
  unsigned char* bytes_ = nullptr;
  Descriptors bound_{};
  std::string shader_;
  std::string name_;
  std::int32_t constant_ = 0;
  struct {
    float alpha = 2;
    VkDeviceAddress y = 0;
  } pushed_;
  VkBuffer spare_ = VK_NULL_HANDLE;
  VkDeviceMemory spare_memory_ = VK_NULL_HANDLE;
  bool pushes_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  Program program;
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) program.act(word);
}
