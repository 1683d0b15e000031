// Vulkan's formats, views and samplers as a case has them. Each function throws Errc::unsupported
// with the reason where a case cannot express what the resource is bound to.
#pragma once

#include <crosskern/image.hpp>
#include <crosskern/interface.hpp>

#include "capture_layer/messages.hpp"
#include "support/image_shape.hpp"

namespace crosskern::capture {

Format format_of(const Resource& resource, VkFormat format);
support::ImageShape shape_of(const Resource& resource, const Descriptor& descriptor);
Sampler sampler_of(const Resource& resource, const SamplerFacts& sampler);

}  // namespace crosskern::capture
