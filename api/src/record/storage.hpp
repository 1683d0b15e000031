#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "backend/contract.hpp"
#include "support/round.hpp"

namespace crosskern::detail {

using support::round_up;

struct Knowledge;

/// A backend's device, which everything made from it keeps alive.
struct Driver {
  std::unique_ptr<backend::Device> device;
  std::atomic<std::size_t> bytes_in_use = 0;
};

/// Another API that has shared memory mapped, such as CUDA. It cannot be asked to wait for us.
struct Outsider : backend::Object {
  /// Waits until all its work so far has ended.
  virtual void wait() = 0;
};

/// The last submission to use memory that several devices share.
struct Sharing {
  std::mutex mutex;
  std::weak_ptr<Outsider> outsider;
  std::weak_ptr<Driver> user;
  backend::Ticket ticket = 0;
};

/// Finds hazards between submissions. An epoch ends at each barrier that leads a submission.
struct Stamps {
  std::uint64_t touched = 0;
  std::uint64_t written = 0;

  [[nodiscard]] bool conflicts(bool writes, std::uint64_t epoch) const {
    return (writes ? touched : written) == epoch;
  }
  void note(bool writes, std::uint64_t epoch) {
    touched = epoch;
    if (writes) written = epoch;
  }
};

/// A buffer's or an image's memory. Work in flight holds this and not the user's handle, so that
/// dropping the last handle still closes the device.
struct Storage {
  explicit Storage(std::shared_ptr<Driver> owner) : driver(std::move(owner)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (counted != 0) driver->bytes_in_use -= counted;
  }

  /// The same for two storages that are the same memory.
  [[nodiscard]] std::uint64_t identity() const {
    if (buffer) return buffer->identity;
    return image ? ~image->identity : reinterpret_cast<std::uintptr_t>(this);
  }

  std::shared_ptr<Driver> driver;
  std::unique_ptr<backend::Buffer> buffer;
  std::unique_ptr<backend::Image> image;
  std::uint64_t size = 0;
  std::uint64_t counted = 0;  ///< Its part of Driver::bytes_in_use.
  std::uint64_t serial = 0;
  std::atomic<std::uint64_t> address = 0;  ///< Of a buffer, once it has been asked for.
  std::atomic<std::size_t> handles = 0;    ///< The user's, of a buffer. Work does not count.
  std::string label;
  std::optional<Scalar> scalar;  ///< Of a buffer that the host made for numbers of one type.
  support::ImageShape shape;     ///< Of an image.
  bool is_mapped = false;
  std::atomic<bool> is_exposed = false;  ///< It can change without a call of ours.
  Stamps stamps;                         ///< Guarded by the queue.
  std::shared_ptr<Sharing> sharing;
  std::shared_ptr<Storage> twin;         ///< On a comparing device's second device.
  std::shared_ptr<Knowledge> knowledge;  ///< The reference's, while it judges a case.
};

/// Some bytes of a buffer, or whole slices of an image by where they lie on the host.
struct Region {
  std::shared_ptr<Storage> storage;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  static Region all(const std::shared_ptr<Storage>& storage) { return {storage, 0, storage->size}; }
  [[nodiscard]] Region part(std::uint64_t first, std::uint64_t count) const {
    return {storage, offset + first, count};
  }
  [[nodiscard]] bool overlaps(const Region& other) const {
    return storage && other.storage && storage->driver == other.storage->driver &&
           storage->identity() == other.storage->identity() &&
           std::max(offset, other.offset) < std::min(offset + size, other.offset + other.size);
  }
};

}  // namespace crosskern::detail
