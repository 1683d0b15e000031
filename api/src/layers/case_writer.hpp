// Writes a captured case: its text, and beside it a folder with its modules and data.
// CROSSKERN_CAPTURE and `crosskern capture` both use it.
#pragma once

#include <crosskern/image.hpp>
#include <crosskern/kernel.hpp>
#include <filesystem>
#include <set>

#include "spirv/module.hpp"
#include "support/growing_file.hpp"
#include "support/image_shape.hpp"

namespace crosskern::detail {

class CaseWriter {
 public:
  /// The case is FOLDER/NAME.toml. An earlier one stays: this one then takes the next free name.
  /// `origin` says on what it was captured.
  CaseWriter(std::filesystem::path folder, const std::string& name, std::string_view origin);

  /// Nothing is in the file before flush().
  void add(std::string_view text) { pending_ += text; }
  /// These declare a resource, and return the name that it got. With a block, a buffer is written
  /// by member if that loses nothing.
  std::string add_buffer(const std::string& label, Scalar type, std::span<const std::byte> data,
                         const Member* block = nullptr);
  std::string add_image(const std::string& label, const support::ImageShape& shape,
                        std::span<const std::byte> data);
  /// Says at which address a buffer starts.
  void add_address(const std::string& name, std::uint64_t address);

  /// These write a file at once, and return its path as a TOML string.
  std::string save(const std::string& name, std::string_view bytes);
  std::string save_module(spirv::Module module);

  /// After an error the file is whole, but must not be added to.
  void flush();
  [[nodiscard]] std::size_t size() const { return file_.size() + pending_.size(); }
  [[nodiscard]] std::filesystem::path path() const { return folder_ / (stem_ + ".toml"); }
  [[nodiscard]] std::filesystem::path data_folder() const { return folder_ / (stem_ + "_data"); }

 private:
  std::string unique_name(const std::string& label, std::string_view ending = "");

  std::filesystem::path folder_;
  std::string stem_;
  support::GrowingFile file_;
  std::string pending_;
  std::set<std::string> taken_;
};

/// The one type of a block's numbers, or else of those in its last member. A buffer of mixed types
/// is stored as words.
Scalar type_of_block(const Member& block);

/// A resource of the case as a step uses it.
struct CaseBinding {
  std::string name;  ///< Empty for a sampler.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  bool is_whole = true;
  Sampler sampler;
  Format format = Format::r32ui;
  std::string view_keys;  ///< Of an image, from view_keys().
};

/// Such as `, level = 1`. Empty for the whole image. The view has one level or all of them, and
/// likewise layers and faces.
std::string view_keys(const support::ImageShape& shape, const support::ImageView& view);

// The lines of a step, and their values.
std::string range_text(const CaseBinding& range);
std::string binding_text(ResourceKind kind, const CaseBinding& binding);
std::string bind_key(const Interface& interface, const Resource& resource,
                     const std::vector<std::string>& elements);
std::string kernel_keys(const KernelOptions& options);
std::string push_keys(const Interface& interface, std::span<const std::byte> push);

}  // namespace crosskern::detail
