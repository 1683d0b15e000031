// Answers the layers in all of the program's processes: chooses dispatches, and writes their cases.
#pragma once

#include <deque>

#include "capture_layer/channel.hpp"
#include "capture_layer/recorder/capture.hpp"
#include "capture_layer/recorder/dispatch.hpp"

namespace crosskern::capture {

class Recorder {
 public:
  explicit Recorder(const CaptureOptions& options) : options_(options) {}

  /// Takes one request. If the channel has closed instead, what its process left open is settled.
  void serve(Channel& channel);
  /// The program has ended.
  Summary finish();

 private:
  struct Record {
    Kernel kernel;
    bool is_wanted = false;
    std::uint64_t offered = 0;
    std::uint64_t waiting = 0;  ///< Planned, and not yet submitted.
    std::uint64_t running = 0;
    std::uint64_t cases = 0;
    std::map<std::string, std::uint64_t> missed;  ///< By reason.
  };

  /// A dispatch that has copies around it in a command buffer.
  struct Planned {
    enum class Stage : std::uint8_t { waiting, running, idle };

    Record* record;
    Dispatch dispatch;
    const Channel* owner;
    Stage stage = Stage::waiting;
  };

  Needs add(const Pipeline& pipeline);
  Plan answer(Offer offer, const Channel& owner);
  bool submit(Planned& planned);
  void take_outcome(Channel& channel);
  void write(Record& record, const Dispatch& dispatch, const Bytes& staging);
  void settle(Planned& planned);
  void drop(std::uint64_t id);
  [[nodiscard]] std::string over_limit() const;

  const CaptureOptions& options_;
  std::deque<Record> records_;
  std::map<std::string, std::uint32_t> by_identity_;
  std::map<std::uint64_t, Planned> planned_;
  std::uint64_t last_id_ = 0;
  std::uint64_t bytes_written_ = 0;
  std::string write_error_;
};

}  // namespace crosskern::capture
