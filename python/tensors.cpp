// DLPack's tensors, in both directions.
#include <nanobind/stl/shared_ptr.h>

#include "bindings.hpp"
#include "cuda.hpp"
#include "support/names.hpp"

namespace crosskern::python {
namespace {

using nb::dlpack::dtype_code;

nb::dlpack::dtype dtype_of(Scalar scalar) {
  const dtype_code code = scalar == Scalar::bf16 ? dtype_code::Bfloat
                          : is_float(scalar)     ? dtype_code::Float
                          : is_signed(scalar)    ? dtype_code::Int
                                                 : dtype_code::UInt;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(scalar)), 1};
}

// Its address, shape, scalar type, and whether it is dense and in order. The type may be empty.
nb::tuple describe_tensor(const nb::ndarray<nb::ro>& tensor) {
  std::vector<std::size_t> shape(tensor.ndim());
  bool is_dense = true;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;
       stride *= static_cast<std::int64_t>(shape[axis])) {
    shape[axis] = tensor.shape(axis);
    is_dense = is_dense && (shape[axis] < 2 || tensor.stride(axis) == stride);
  }
  std::string type;
  for (const Scalar scalar : support::enumerators<Scalar>()) {
    if (tensor.dtype() == dtype_of(scalar)) type = name(scalar);
  }
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.data()), shape, type, is_dense);
}

nb::ndarray<> cuda_tensor(const CudaMemory& memory, const AnyBuffer& buffer,
                          const std::vector<std::size_t>& shape, const std::string& scalar,
                          nb::handle owner) {
  return {reinterpret_cast<void*>(memory.address_of(buffer)),
          shape.size(),
          shape.data(),
          owner,
          nullptr,
          dtype_of(parse_scalar(scalar).value()),
          nb::device::cuda::value,
          memory.ordinal};
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<CudaMemory>(module, "CudaMemory")
      .def_static("of", &CudaMemory::of, Unlocked())
      .def_ro("ordinal", &CudaMemory::ordinal)
      .def("address_of", &CudaMemory::address_of)
      .def("copy", &CudaMemory::copy, Unlocked())
      .def("capsule", cuda_tensor, nb::rv_policy::reference);
  module.def("describe_tensor", describe_tensor);
}

}  // namespace crosskern::python
