// The things that crosskern-peers can time. Each has run once, and has been checked.
#pragma once

#include <crosskern/kernels.hpp>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bench/workloads/workloads.hpp"
#include "raw.hpp"

namespace crosskern::bench {

struct Subject {
  std::function<double()> sample;  ///< Seconds for one run.
  std::string plan;
  std::map<std::string, double> facts;
  std::vector<float> logits;  ///< The caller checks these, since it has PyTorch.
};

Subject conv_subject(const kernels::Context& context, const kernels::Conv2dShape& shape, bool half,
                     kernels::Precision precision);
Subject workload_subject(const Device& device, const std::string& name, WorkloadSize size);

/// `folder` holds model.safetensors and input.safetensors.
Subject resnet_subject(const kernels::Context& context, const std::filesystem::path& folder,
                       bool half, kernels::Precision precision, bool host_to_host);

/// Wall time to submit so many dependent dispatches and wait, through crosskern or the raw API.
Subject chain_subject(const Device& device, std::uint32_t dispatches, bool raw);
/// The median of so many runs of a chain, whose counter must then have grown by all its dispatches.
Subject counted_subject(const Chain& chain, std::uint32_t dispatches, int runs);

}  // namespace crosskern::bench
