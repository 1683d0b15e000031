// Classifies a photograph with a pretrained ResNet, recorded once and replayed.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <functional>
#include <numeric>

#include "network.hpp"

namespace {

namespace ck = crosskern;
namespace fs = std::filesystem;

struct Options {
  std::string model;
  std::string photograph;
  std::string backend;
  std::string logits;
  bool half = false;
  ck::kernels::Precision precision = ck::kernels::Precision::exact;
  bool tune = false;
  int repeat = 0;
};

std::vector<std::string> read_labels(const fs::path& path) {
  std::vector<std::string> labels;
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) labels.push_back(line);
  return labels;
}

double median_seconds(const std::function<void()>& work, int runs) {
  const auto time = [&] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return ck::Seconds(std::chrono::steady_clock::now() - start).count();
  };
  for (double warmed = 0; warmed < 0.3;) warmed += time();  // An idle GPU has low clocks.
  std::vector<double> times(runs);
  std::ranges::generate(times, time);
  std::ranges::sort(times);
  return times[runs / 2];
}

void print_best(const std::vector<float>& logits, const std::vector<std::string>& labels) {
  std::vector<std::size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return logits[i]; });
  const auto odds = [&](float logit) { return std::exp(logit - logits[order[0]]); };
  const double total = std::transform_reduce(logits.begin(), logits.end(), 0.0, std::plus(), odds);
  order.resize(std::min<std::size_t>(order.size(), 5));
  for (const std::size_t i : order) {
    fmt::print("{:5.1f}%  {:3}  {}\n", 100 * odds(logits[i]) / total, i,
               i < labels.size() ? labels[i] : "");
  }
}

void classify(const Options& options) {
  const fs::path file = fs::is_directory(options.model)
                            ? fs::path(options.model) / "model.safetensors"
                            : fs::path(options.model);
  const std::vector<float> input =
      examples::network_input(examples::read_photo(options.photograph));
  const examples::Tensors weights = examples::read_safetensors(file);
  const ck::Device device = ck::open_device({.backend = ck::parse_backend(options.backend)});
  fmt::print("{} through {}\n", device.info().name, name(device.info().backend));

  const examples::Network network = examples::build_resnet(
      {device, {.tune = options.tune}}, weights, options.half, 1, options.precision);
  ck::Commands commands = device.commands();
  network.record(commands);
  std::vector<float> logits;
  const auto infer = [&] {
    network.input.write(input);
    device.submit(commands);
    logits = network.read_logits();
  };

  infer();
  print_best(logits, read_labels(file.parent_path() / "labels.txt"));
  if (!options.logits.empty()) {
    fs::create_directories(fs::absolute(options.logits).parent_path());
    std::ofstream out(options.logits);
    out << fmt::format("{}\n", fmt::join(logits, "\n"));
    if (!out.flush()) throw ck::Error(ck::Errc::io, options.logits + ": cannot write");
  }
  if (options.repeat > 0) {
    const double seconds = median_seconds(infer, options.repeat);
    fmt::print("{:.3f} ms from host to host, with {:.1f} MB on the device\n", 1e3 * seconds,
               static_cast<double>(device.memory_in_use()) / 1e6);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Classifies a photograph with ResNet-18 or ResNet-50.");
  app.add_option("model", options.model, "A safetensors file, or a folder from fetch.py")
      ->required();
  app.add_option("photograph", options.photograph, "PNG or JPEG")->required();
  app.add_option("--backend", options.backend)->check(CLI::IsMember({"vulkan", "gl"}));
  CLI::Option* half = app.add_flag("--half", options.half, "Keep weights and activations in f16");
  app.add_flag_callback(
         "--reduced", [&] { options.precision = ck::kernels::Precision::reduced; },
         "Multiply f32 with TF32's precision, on matrix units")
      ->excludes(half);
  app.add_flag("--tune", options.tune, "Measure each layer's plans first, and store the best");
  app.add_option("--repeat", options.repeat, "Replay so often, and print the median time");
  app.add_option("--logits", options.logits, "Write the logits to this file, one a line");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  classify(options);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "crosskern-resnet: {}\n", error.what());
  return 2;
}
