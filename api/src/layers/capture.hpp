// Writes a device's work as a case file, with its shaders and data beside it. Each submission is
// on disk before the driver sees it, so a capture survives the crash that it is to show.
//
// A long capture goes on in a further case, which starts from what the resources hold by then.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "execute/queue.hpp"
#include "support/growing_file.hpp"

namespace crosskern::detail {

/// Its device makes one call at a time.
class Capture {
 public:
  /// A case can end only between calls, so a longer list must be added and run in parts.
  static constexpr std::size_t most_steps_at_once = 2048;

  Capture(std::filesystem::path folder, Queue& queue) : folder_(std::move(folder)), queue_(queue) {}

  /// Both come before the queue gets the work.
  void add(std::span<const Step> steps);
  void add_write(const Region& target, std::span<const std::byte> data);
  /// Learns the types of buffers from steps that are still to be added.
  void note_types(std::span<const Step> steps);

 private:
  void start();
  void append(const std::function<void()>& describe_work);
  std::string save(const std::string& name, std::string_view bytes);
  std::string unique_name(const std::string& label);
  std::string add_buffer(const std::string& label, Scalar type, std::span<const std::byte> data);
  void declare(const std::shared_ptr<Storage>& storage);
  void add_upload(const Region& target, std::span<const std::byte> data);
  Scalar type_of(const Storage& storage) const;
  std::string describe(const Step& step);
  std::string place(const Region& region);
  std::string binding(const Resource& resource, const Bound& bound);
  std::string describe(const DispatchStep& step);

  std::filesystem::path folder_;
  Queue& queue_;
  std::map<std::uint64_t, Scalar> types_;  ///< By Storage::serial.

  // The case that is being written.
  std::optional<support::GrowingFile> file_;
  std::string stem_;     ///< Of the case file and its data folder.
  std::string pending_;  ///< Text that the file still lacks.
  std::set<std::string> taken_;
  std::map<std::uint64_t, std::string> names_;  ///< By Storage::serial.
  std::map<std::string, std::string> shaders_;  ///< File by contents.
  std::map<Bytes, std::string> value_blocks_;
};

}  // namespace crosskern::detail
