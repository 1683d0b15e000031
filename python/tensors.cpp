// DLPack's tensors, in both directions.
#include <nanobind/stl/shared_ptr.h>

#include "bindings.hpp"
#include "cuda.hpp"

namespace crosskern::python {
namespace {

using nb::dlpack::dtype_code;

const std::map<char, dtype_code> kinds{{'i', dtype_code::Int},
                                       {'u', dtype_code::UInt},
                                       {'f', dtype_code::Float},
                                       {'b', dtype_code::Bool}};

// Its address, shape, NumPy type, and whether it is dense and in order. The type may be empty.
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
  for (const auto& [kind, code] : kinds) {
    if (tensor.dtype().code == static_cast<std::uint8_t>(code) && tensor.dtype().lanes == 1)
      type = kind + std::to_string(tensor.itemsize());
  }
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.data()), shape, type, is_dense);
}

nb::ndarray<> cuda_tensor(const CudaMemory& memory, const AnyBuffer& buffer,
                          const std::vector<std::size_t>& shape, char kind, std::uint8_t bits,
                          nb::handle owner) {
  return {reinterpret_cast<void*>(memory.address_of(buffer)),
          shape.size(),
          shape.data(),
          owner,
          nullptr,
          {static_cast<std::uint8_t>(kinds.at(kind)), bits, 1},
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
