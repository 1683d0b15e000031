// Buffers, images and samplers.
#include "bindings.hpp"
#include "support/npy.hpp"

namespace crosskern::python {
namespace {

std::span<std::uint8_t> span_of(const Bytes& bytes) { return {bytes.data(), bytes.size()}; }
std::span<const std::uint8_t> span_of(const ConstBytes& bytes) {
  return {bytes.data(), bytes.size()};
}

Sampler to_sampler(const nb::dict& fields) {
  const auto optional = [&]<class Enum>(const char* key, Enum /*type*/) -> std::optional<Enum> {
    if (fields[key].is_none()) return std::nullopt;
    return named<Enum>(nb::str(fields[key]).c_str());
  };
  const auto required = [&]<class Enum>(const char* key, Enum /*type*/) {
    return named<Enum>(nb::str(fields[key]).c_str());
  };
  return {.filter = required("filter", Filter{}),
          .address = required("address", Address{}),
          .min_filter = optional("min_filter", Filter{}),
          .level_filter = required("level_filter", Filter{}),
          .address_y = optional("address_y", Address{}),
          .address_z = optional("address_z", Address{}),
          .border = required("border", Border{}),
          .min_level = nb::cast<float>(fields["min_level"]),
          .max_level = nb::cast<float>(fields["max_level"]),
          .compare = optional("compare", DepthTest{})};
}

void bind_buffers(nb::module_& module) {
  nb::class_<AnyBuffer>(module, "Buffer")
      .def("label", &AnyBuffer::label)
      .def("address", &AnyBuffer::address)
      .def("slice",
           [](const AnyBuffer& buffer, std::size_t offset, std::size_t size) {
             return AnyBuffer(buffer.as<std::byte>().slice(offset, size));
           })
      .def(
          "read",
          [](const AnyBuffer& buffer, const Bytes& out) {
            buffer.as<std::uint8_t>().read(span_of(out));
          },
          Unlocked())
      .def(
          "read_async", [](const AnyBuffer& buffer) { return buffer.as<std::byte>().read_async(); },
          Unlocked())
      .def(
          "write",
          [](const AnyBuffer& buffer, const ConstBytes& data) {
            buffer.as<std::uint8_t>().write(span_of(data));
          },
          Unlocked())
      .def(
          "mapped",
          [](const AnyBuffer& buffer, nb::handle owner) {
            const std::span bytes = buffer.as<std::uint8_t>().mapped();
            return nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>(bytes.data(), {bytes.size()},
                                                                     owner);
          },
          nb::rv_policy::reference);
  nb::class_<Readback<std::byte>>(module, "Readback")
      .def("ready", &Readback<std::byte>::ready, Unlocked())
      .def(
          "get",
          [](const Readback<std::byte>& readback, const Bytes& out) {
            readback.get(std::as_writable_bytes(span_of(out)));
          },
          Unlocked());
}

void bind_images(nb::module_& module) {
  nb::class_<Image>(module, "Image")
      .def("label", &Image::label)
      .def("format", [](const Image& image) { return name(image.format()); })
      .def("levels", &Image::levels)
      .def("layers", &Image::layers)
      .def("is_cube", &Image::is_cube)
      .def("shape",
           [](const Image& image) {
             return support::npy_shape(support::ImageShape::of(image.level(0)));
           })
      .def("level", &Image::level)
      .def("layer", &Image::layer)
      .def("face", &Image::face)
      .def(
          "read",
          [](const Image& image, const Bytes& out) {
            image.level(0).read_async<std::byte>().get(std::as_writable_bytes(span_of(out)));
          },
          Unlocked())
      .def(
          "read_async", [](const Image& image) { return image.level(0).read_async<std::byte>(); },
          Unlocked())
      .def(
          "write",
          [](const Image& image, const ConstBytes& data) {
            image.level(0).write(std::as_bytes(span_of(data)));
          },
          Unlocked());
  module.def("describe_format", [](const std::string& text) {
    const FormatInfo& format = describe(to_format(text));
    return nb::make_tuple(name(format.stored), format.channels);
  });
}

}  // namespace

void bind_memory(nb::module_& module) {
  bind_buffers(module);
  bind_images(module);
  nb::class_<Sampler>(module, "Sampler").def("__init__", [](Sampler* self, const nb::dict& fields) {
    new (self) Sampler(to_sampler(fields));
  });
  nb::class_<Sampled>(module, "Sampled").def(nb::init<Image, Sampler>());
  nb::class_<Texels>(module, "Texels")
      .def("__init__", [](Texels* self, const AnyBuffer& buffer, const std::string& format) {
        new (self) Texels{buffer, to_format(format)};
      });
}

}  // namespace crosskern::python
