#include "vulkan_renderer.hpp"

#include "point_shaders.hpp"

namespace particles {

constexpr VkPipelineStageFlags output_stage = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;

VulkanRenderer::VulkanRenderer(bool validate) : VulkanSetup(validate) {
  create_pass();
  create_pipeline();
  const auto semaphore = [&] {
    return make(vkCreateSemaphore, vkDestroySemaphore, {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO});
  };
  for (VkImage image : images) {
    VkImageView view = make(vkCreateImageView, vkDestroyImageView,
                            {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                             .image = image,
                             .viewType = VK_IMAGE_VIEW_TYPE_2D,
                             .format = format.format,
                             .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}});
    targets_.push_back({make(vkCreateFramebuffer, vkDestroyFramebuffer,
                             {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass_, 1,
                              &view, extent.width, extent.height, 1}),
                        semaphore()});
  }
  const VkCommandBufferAllocateInfo one{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = make(vkCreateCommandPool, vkDestroyCommandPool,
                          {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                           VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, queue_family}),
      .commandBufferCount = 1};
  for (Frame& frame : frames_) {
    check(vkAllocateCommandBuffers(device, &one, &frame.commands));
    frame.ended =
        make(vkCreateFence, vkDestroyFence,
             {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr, VK_FENCE_CREATE_SIGNALED_BIT});
    frame.acquired = semaphore();
  }
}

ck::VulkanHost VulkanRenderer::host() const {
  return {.instance = instance,
          .api_version = VK_API_VERSION_1_2,
          .physical_device = physical_device,
          .device = device,
          .create_info = &device_info,
          .queue = queue,
          .queue_family = queue_family};
}

void VulkanRenderer::frame(const ck::Device& /*adopted*/, const Simulation& simulation) {
  std::swap(frames_[0], frames_[1]);
  Frame& frame = frames_[0];
  check(vkWaitForFences(device, 1, &frame.ended, VK_TRUE, UINT64_MAX));  // That of two frames ago.
  check(vkResetFences(device, 1, &frame.ended));
  std::uint32_t index = 0;
  check(
      vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, frame.acquired, VK_NULL_HANDLE, &index));
  const Target& target = targets_[index];

  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vkBeginCommandBuffer(frame.commands, &begin));
  frame.step = ck::record_into(frame.commands, simulation.commands());
  draw(frame.commands, target, simulation);
  check(vkEndCommandBuffer(frame.commands));

  const VkSubmitInfo submit{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            nullptr,
                            1,
                            &frame.acquired,
                            &output_stage,
                            1,
                            &frame.commands,
                            1,
                            &target.drawn};
  check(vkQueueSubmit(queue, 1, &submit, frame.ended));
  const VkPresentInfoKHR present{
      VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, nullptr, 1, &target.drawn, 1, &swapchain, &index};
  check(vkQueuePresentKHR(queue, &present));
}

void VulkanRenderer::finish() {
  check(vkDeviceWaitIdle(device));
  for (Frame& frame : frames_) frame.step = {};
}

void VulkanRenderer::draw(VkCommandBuffer commands, const Target& target,
                          const Simulation& simulation) const {
  const VkClearValue black{{{0, 0, 0, 1}}};
  const VkRenderPassBeginInfo pass{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                   nullptr,
                                   pass_,
                                   target.framebuffer,
                                   {{}, extent},
                                   1,
                                   &black};
  const ck::VulkanBuffer points = ck::vulkan_buffer(simulation.particles());
  vkCmdBeginRenderPass(commands, &pass, VK_SUBPASS_CONTENTS_INLINE);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline_);
  vkCmdBindVertexBuffers(commands, 0, 1, &points.buffer, &points.offset);
  vkCmdDraw(commands, static_cast<std::uint32_t>(simulation.particles().size()), 1, 0, 0);
  vkCmdEndRenderPass(commands);
}

void VulkanRenderer::create_pass() {
  const VkAttachmentDescription picture{.format = format.format,
                                        .samples = VK_SAMPLE_COUNT_1_BIT,
                                        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                        .finalLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR};
  const VkAttachmentReference use{0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
  const VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &use};
  const VkSubpassDependency acquired{VK_SUBPASS_EXTERNAL, 0, output_stage,
                                     output_stage,        0, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT};
  pass_ = make(vkCreateRenderPass, vkDestroyRenderPass,
               {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1, &picture, 1, &subpass, 1,
                &acquired});
}

void VulkanRenderer::create_pipeline() {
  const auto stage = [&](VkShaderStageFlagBits kind, std::span<const std::uint32_t> code) {
    VkShaderModule module = make(
        vkCreateShaderModule, vkDestroyShaderModule,
        {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size_bytes(), code.data()});
    return VkPipelineShaderStageCreateInfo{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, kind, module, "main"};
  };
  const std::array stages{stage(VK_SHADER_STAGE_VERTEX_BIT, vertex_code),
                          stage(VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code)};
  const VkVertexInputBindingDescription binding{0, sizeof(Particle)};
  const VkVertexInputAttributeDescription attribute{0, 0, VK_FORMAT_R32G32B32A32_SFLOAT};
  const VkPipelineVertexInputStateCreateInfo input{
      VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
      nullptr,
      0,
      1,
      &binding,
      1,
      &attribute};
  const VkPipelineInputAssemblyStateCreateInfo points{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_POINT_LIST};
  const auto height = static_cast<float>(extent.height);
  const VkViewport upwards{0,       height, static_cast<float>(extent.width),
                           -height, 0,      1};  // As in OpenGL.
  const VkRect2D all{{}, extent};
  const VkPipelineViewportStateCreateInfo viewport{
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &upwards, 1, &all};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineColorBlendAttachmentState opaque{.colorWriteMask = 0xf};
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = 1,
      .pAttachments = &opaque};
  const VkGraphicsPipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
      .stageCount = stages.size(),
      .pStages = stages.data(),
      .pVertexInputState = &input,
      .pInputAssemblyState = &points,
      .pViewportState = &viewport,
      .pRasterizationState = &raster,
      .pMultisampleState = &samples,
      .pColorBlendState = &blend,
      .layout = make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                     {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO}),
      .renderPass = pass_};
  check(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline_));
  at_end([this] { vkDestroyPipeline(device, pipeline_, nullptr); });
}

}  // namespace particles
