// Our side of scripts/bench-peers. It answers one JSON line with another, so that measure.py can
// take turns between it and a peer. A request's "do" is one of:
//   device                          describes the device of "backend"
//   conv, workload, resnet, chain   prepares and checks a subject there, and gives its "id"
//   transfer, eager                 the same
//   sample                          times subject "id"
//   clear                           drops all subjects
// A failure gives "error", and "missing" if this machine lacks a device or feature.
#include <iostream>
#include <nlohmann/json.hpp>

#include "subjects.hpp"
#include "transfers.hpp"

namespace crosskern::bench {
namespace {

using nlohmann::json;

kernels::Conv2dShape layer_of(const json& request) {
  const auto [batch, inputs, outputs, side, window, stride] =
      request.at("layer").get<std::array<std::uint32_t, 6>>();
  return {{batch, side, side, inputs},
          outputs,
          {{window, window}, {stride, stride}, {window / 2, window / 2}}};
}

class Server {
 public:
  json answer(const json& request) {
    const std::string action = request.at("do");
    if (action == "sample") return {{"seconds", subjects_.at(request.at("id")).sample()}};
    if (action == "clear") {
      subjects_.clear();
      return json::object();
    }
    const Device& device = open(parse_backend(request.at("backend").get<std::string>()).value());
    if (action == "device") {
      const DeviceInfo& info = device.info();
      return {{"name", info.name}, {"driver", info.driver}, {"software", info.software}};
    }
    const Subject& subject = subjects_.emplace_back(prepare(device, action, request));
    return {{"id", subjects_.size() - 1},
            {"plan", subject.plan},
            {"facts", subject.facts},
            {"logits", subject.logits}};
  }

 private:
  const Device& open(Backend backend) {
    if (!devices_.contains(backend)) devices_.emplace(backend, open_device({.backend = backend}));
    return devices_.at(backend);
  }

  static Subject prepare(const Device& device, const std::string& action, const json& request) {
    const auto flag = [&](const char* name) { return request.value(name, false); };
    const kernels::Context context(device, {.tune = flag("tune")});
    const auto precision =
        flag("reduced") ? kernels::Precision::reduced : kernels::Precision::exact;
    if (action == "conv") return conv_subject(context, layer_of(request), flag("half"), precision);
    if (action == "chain") return chain_subject(device, request.at("dispatches"), flag("raw"));
    if (action == "resnet") {
      return resnet_subject(context, request.at("folder").get<std::string>(), flag("half"),
                            precision, flag("host"));
    }
    if (action == "eager") return eager_subject(device, request.at("calls"));
    if (action == "transfer")
      return transfer_subject(device, request.at("size"), flag("upward"), flag("mapped"));
    return workload_subject(device, request.at("name"),
                            flag("small") ? WorkloadSize::small : WorkloadSize::full);
  }

  std::map<Backend, Device> devices_;
  std::vector<Subject> subjects_;
};

json try_to_answer(Server& server, const std::string& line) try {
  return server.answer(json::parse(line));
} catch (const Error& error) {
  const bool missing = error.code() == Errc::no_device || error.code() == Errc::unsupported;
  return {{"error", error.what()}, {"missing", missing}};
} catch (const std::exception& error) {
  return {{"error", error.what()}, {"missing", false}};
}

}  // namespace
}  // namespace crosskern::bench

int main() {
  crosskern::bench::Server server;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << crosskern::bench::try_to_answer(server, line) << std::endl;
  }
}
