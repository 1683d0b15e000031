#include "baselines.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <memory>

#include "conv2d/plan.hpp"

namespace crosskern::bench {

const std::map<std::string, std::string>& baseline_shaders();

namespace {

using conformance::Expected;
using conformance::judge_by;

struct CopyArgs {
  In<std::byte> source;
  Out<std::byte> result;
};
struct FmaArgs {
  Out<float> result;
  float scale;
  std::uint32_t rounds;
};
struct SsdoArgs {
  Sampled depth;
  OutImage masks;
};

Shader shader(const std::string& name) {
  return Shader::from_sources({{baseline_shaders().at(name), name}});
}

std::vector<DeviceInfo> devices_or_none(Backend backend) try {
  return list_devices(backend);
} catch (const Error& error) {
  if (error.code() != Errc::no_device) throw;
  return {};
}

}  // namespace

conformance::Job copy_job(const conformance::Site& site, std::size_t count) {
  constexpr std::size_t longest_row = std::size_t{1} << 17U;
  const std::size_t floats_a_row = count % longest_row == 0 ? longest_row : count;
  const std::uint32_t group_size = std::min(site.device().info().limits.group_invocations, 256U);
  const auto values = std::make_shared<const std::vector<float>>(conformance::noise(count, 1));
  const auto kernel =
      site.device().kernel<CopyArgs>(shader("copy.comp"), {{{"0", std::bit_floor(group_size)}}});
  const Buffer<float> source = site.buffer<float>(count);
  const Buffer<float> result = site.buffer<float>(count);
  source.write(*values);
  site.device().submit(site.device().commands().fill(result, NAN));
  return {[=](Commands& commands) {
            commands.dispatch(kernel, Threads{floats_a_row / 4, count / floats_a_row},
                              {source, result});
          },
          [=] { return result.read(); },
          judge_by(count, 1, [=](std::size_t i) { return Expected{(*values)[i]}; })};
}

conformance::Job fma_job(const Device& device, std::size_t invocations, std::uint32_t rounds) {
  // So near 1 that the result still tells how many steps were taken.
  constexpr float scale = 1 - 0x1p-14F;
  const auto kernel = device.kernel<FmaArgs>(shader("fma.comp"));
  const Buffer<float> result = device.buffer<float>(invocations);
  const double steps = 16.0 * rounds;
  const double decay = std::pow(double{scale}, steps);
  const double limit = 0.25 / (1 - double{scale});
  return {[=](Commands& commands) {
            commands.dispatch(kernel, Threads{invocations}, {result, scale, rounds});
          },
          [=] { return result.read(); }, judge_by(invocations, 1, [=](std::size_t i) {
            const double mean_start = static_cast<double>(i % 128) + 7.5;
            const double sum = 16 * (limit + (mean_start - limit) * decay);
            return Expected{sum, sum * (steps + 4) * 0x1p-23};
          })};
}

conformance::Job matrix_job(const Device& device, std::uint64_t flops) {
  constexpr std::uint64_t group_size = 128;
  constexpr std::uint64_t chains = 8;
  constexpr std::uint32_t most_rounds = 1024;
  const DeviceInfo& info = device.info();
  const auto matrix = kernels::detail::matrix_shape(info);
  if (!matrix)
    throw Error(Errc::unsupported, "it needs cooperative matrices, which " + info.name + " lacks");
  KernelOptions options{{{"M", matrix->m}, {"N", matrix->n}, {"K", matrix->k}}};
  const std::uint32_t lanes = kernels::detail::matrix_lanes(info);
  if (device.has(Feature::subgroup_size_control)) options.subgroup_size = lanes;
  const auto kernel = device.kernel<FmaArgs>(shader("matrix.comp"), options);

  const std::uint64_t all_rounds =
      flops / (group_size / lanes * chains * 2 * matrix->m * matrix->n * matrix->k);
  const auto rounds =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(most_rounds, all_rounds / 8));
  const std::uint64_t invocations = all_rounds / rounds * group_size;
  const Buffer<float> result = device.buffer<float>(invocations);
  // Every sum is a small whole number of quarters, so nothing rounds.
  const double total = chains * (0.25 * matrix->k * rounds + (chains - 1) / 2.0);
  return {[=](Commands& commands) {
            commands.dispatch(kernel, Threads{invocations}, {result, 0.5F, rounds});
          },
          [=] { return result.read(); },
          judge_by(invocations, 1, [=](std::size_t) { return Expected{total}; }), "", 1};
}

conformance::SsdoRecorder direct_ssdo(const Device& device) {
  const auto kernel = device.kernel<SsdoArgs>(shader("ssdo_direct.comp"));
  return [=](Commands& commands, const Image& depth, const Image& masks) {
    const Extent size = depth.extent();
    commands.dispatch(kernel, Groups{(size.width + 7) / 8, (size.height + 7) / 8}, {depth, masks});
  };
}

conformance::Site with_imported_memory(const Device& device) {
  const DeviceInfo& importer = device.info();
  conformance::Site site(device);
  for (const Backend backend : all_backends) {
    if (backend == importer.backend || !device.has(Feature::import_memory)) continue;
    for (const DeviceInfo& other : devices_or_none(backend)) {
      if (other.uuid != importer.uuid || !other.features.contains(Feature::export_memory)) continue;
      site.exporter = open_device({.backend = backend, .device = std::to_string(other.index)});
      return site;
    }
  }
  throw Error(Errc::unsupported, "no other API exports memory that this device can import");
}

}  // namespace crosskern::bench
