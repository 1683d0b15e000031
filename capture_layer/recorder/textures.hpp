// Vulkan's formats, views and samplers as a case has them. Each function throws Errc::unsupported
// with the reason where a case cannot express what the resource is bound to.
#pragma once

#include <crosskern/image.hpp>
#include <crosskern/interface.hpp>

#include "capture_layer/messages.hpp"

namespace crosskern::capture {

Format format_of(const Resource& resource, VkFormat format);
Extent extent_of(const Resource& resource, const ViewFacts& view);
Sampler sampler_of(const Resource& resource, const SamplerFacts& sampler, std::uint32_t dimensions);

}  // namespace crosskern::capture
