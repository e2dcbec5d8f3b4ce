// The rest of the thin header that needs no GPU, and the bindings.
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>
#include <c10/core/ScalarType.h>
#include <c10/macros/Macros.h>
#include <c10/util/ArrayRef.h>
#include <c10/util/BFloat16.h>
#include <c10/util/Exception.h>
#include <c10/util/Half.h>
#include <c10/util/Optional.h>
#include <c10/util/irange.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <torch/all.h>
#include <torch/extension.h>
#include <torch/python.h>
#include <torch/torch.h>

using Tensor = torch::Tensor;
using Tensors = std::vector<Tensor>;

Tensors factories(Tensor), arguments(Tensor), shapes(Tensor), arithmetic(Tensor), reductions(Tensor), layers(Tensor), kernels(Tensor);
std::string cuda_facts(Tensor);

template <typename... Values>
std::string printed(const Values&... values) {
  std::ostringstream text;
  ((text << values << ' '), ...);
  return text.str();
}

std::string facts(const Tensor& x) {
  const Tensor copy = x, missing;
  const at::IntArrayRef sizes = x.sizes();
  const torch::Device device = x.device();
  const torch::Dtype type = x.scalar_type();
#if HAS_STRING_VIEW
  const c10::string_view word = "word";
#else
  const std::string_view word = "word";
#endif
  return printed(
      x.dim(), x.ndimension(), x.numel(), sizes, x.strides(), x.size(0), x.size(-1), x.stride(-1), x.storage_offset(),
      x.is_contiguous(), x.is_contiguous(at::MemoryFormat::ChannelsLast), x.is_contiguous(at::MemoryFormat::ChannelsLast3d),
      x.is_contiguous(at::MemoryFormat::Preserve), x.requires_grad(), x.is_same(copy), x.contiguous().is_same(x), x.defined(),
      type, x.dtype(), x.is_floating_point(), x.element_size(), x.itemsize(), x.nbytes(), x.dtype().itemsize(),
      x.dtype().toScalarType(), c10::toString(type), c10::elementSize(type), at::isFloatingType(type),
      caffe2::TypeMeta::fromScalarType(type) == x.dtype(), x.dtype() != x.options().dtype(), x.dtype() == torch::kFloat32,
      x.dtype() != at::kHalf, at::kLong == x.dtype(), at::kBool != x.dtype(), torch::TensorOptions().dtype(),
      device, device.type(), int(device.index()), device.has_index(), device.is_cpu(), device.is_cuda(), device.str(),
      device == torch::Device("cpu"), device != torch::Device(torch::kCUDA, 0), device.type() == at::DeviceType::CUDA,
      x.options().device(), int(x.get_device()), x.is_cpu(), x.is_cuda(), x.layout() == at::Layout::Strided,
      x.type().is_cuda(), x.type().scalarType(), *at::device_of(x), at::device_of(missing).has_value(),
      missing.defined(), missing.numel(), missing.is_cuda(), x.data_ptr() == x.mutable_data_ptr(), x.const_data_ptr() == x.data_ptr(),
      sizes.size(), sizes.empty(), sizes[0], sizes.at(0), sizes.front(), sizes.back(), sizes.slice(1), sizes.slice(0, 1),
      *sizes.data(), sizes.end() - sizes.begin(), sizes.equals(x.strides()), sizes == copy.sizes(), sizes != x.strides(),
      sizes == sizes.vec(), sizes.vec() != sizes, c10::ArrayRef<int64_t>(sizes.begin(), sizes.end()), at::IntArrayRef(), word);
}

std::string constants() {
  return printed(torch::kUInt8, torch::kInt8, torch::kInt16, torch::kInt32, torch::kInt64, torch::kFloat16, torch::kFloat32,
                 torch::kFloat64, torch::kU8, torch::kI8, torch::kI16, torch::kI32, torch::kI64, torch::kF16, torch::kF32,
                 torch::kF64, at::kByte, at::kChar, at::kShort, at::kInt, at::kLong, at::kHalf, at::kFloat, at::kDouble,
                 at::kBFloat16, at::kFloat8_e4m3fn, int(at::kFloat8_e5m2), int(at::ScalarType::UInt32));
}

std::string options(const Tensor& x) {
  const at::TensorBase& base = x;
  const torch::TensorOptions all = base.options().pinned_memory(false).memory_format(at::MemoryFormat::Preserve);
  const torch::Device::Type type = at::DeviceType::CPU;
  const c10::DeviceIndex index = x.get_device();
  const at::IntArrayRef::value_type first = x.size(0);
  return printed(*all.dtype_opt(), *c10::optTypeMetaToScalarType(all.dtype_opt()), *all.device_opt(), int(*all.layout_opt()),
                 *all.pinned_memory_opt(), int(*all.memory_format_opt()), type, int(index), first,
                 torch::TensorOptions(torch::kStrided).dtype_opt().has_value(), c10::get_default_dtype_as_scalartype(),
                 c10::SymInt::check_range(INT64_MIN), c10::fromIntArrayRefSlow(x.sizes()).size());
}

// submission.py lists all that the installed torch has.
std::vector<std::string> scalar_types() {
  std::vector<std::string> rows;
  for (const at::ScalarType type : {SCALAR_TYPES}) {
    const auto meta = caffe2::TypeMeta::fromScalarType(type);
    rows.push_back(printed(int(type), type, meta, meta.itemsize(), c10::elementSize(type), at::isFloatingType(type)));
  }
  return rows;
}

// Which overload a float gets depends on which standard headers are there.
std::tuple<double, double, double, int64_t> overloads(float x) {
  return {abs(x), sqrt(-x), std::exp(at::Half(x)), sizeof(pow(x, x))};
}

std::string standard_library() {
  std::map<int, int> ordered{{1, 2}};
  std::unordered_map<int, int> hashed{{3, 4}};
  std::mutex mutex;
  const std::lock_guard<std::mutex> guard(mutex);
  const std::vector<int> values{std::max({1, 5, 2}), *std::make_unique<int>(6)};
  std::cout << std::flush;
  return printed(ordered[1], hashed[3], std::accumulate(values.begin(), values.end(), 1, std::multiplies<int>()),
                 INT_MAX, std::numeric_limits<at::Half>::max(), M_PI);
}

// x is a matrix of floats on the cpu.
std::vector<double> elements(Tensor x) {
  const at::TensorAccessor<float, 2> rows = x.accessor<float, 2>();
  const auto narrow = x.packed_accessor32<float, 2>();
  const auto wide = x.packed_accessor64<float, 2, at::DefaultPtrTraits>();
  std::vector<double> values(x.numel());
  at::parallel_for(0, x.numel(), 2, [&](int64_t begin, int64_t end) {
    for (const auto index : c10::irange(begin, end)) values[index] = Tensor(x).data_ptr<float>()[index];
  });
  values.insert(values.end(), {rows[1][2], narrow[2][1], wide[3][3], double(rows.size(1)), *x.data<float>(),
                               *x.mutable_data_ptr<float>(), *x.const_data_ptr<float>(), x[0][1].item<float>(),
                               double(x.sum().item<int64_t>()), x.sum().item<double>()});
  return values;
}

double dispatch(int macro, Tensor x) {
#define FIRST [&] { const scalar_t value = x.data_ptr<scalar_t>()[0]; return double(scalar_t(value * value)) + sizeof value; }
  const auto type = x.scalar_type();
  switch (macro) {
    case 0: return AT_DISPATCH_FLOATING_TYPES(type, "a", FIRST);
    case 1: return AT_DISPATCH_FLOATING_TYPES_AND_HALF(type, "b", (FIRST));
    case 2: return AT_DISPATCH_FLOATING_TYPES_AND(at::kBFloat16, type, "c", FIRST);
    case 3: return AT_DISPATCH_FLOATING_TYPES_AND2(at::ScalarType::Half, at::kBFloat16, type, "d", FIRST);
    case 4: return AT_DISPATCH_REDUCED_FLOATING_TYPES(type, "e", FIRST);
    case 5: return AT_DISPATCH_INTEGRAL_TYPES(type, "f", FIRST);
    case 6: return AT_DISPATCH_ALL_TYPES(type, "g", FIRST);
    case 7: return AT_DISPATCH_ALL_TYPES_AND(at::kBool, type, "h", FIRST);
    case 8: return AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBool, type, "i", FIRST);
    case 9: return AT_DISPATCH_SWITCH(type, "j", AT_DISPATCH_CASE(at::kBool, FIRST) AT_DISPATCH_CASE_ALL_TYPES(FIRST));
    case 10: return AT_DISPATCH_SWITCH(type, "k", AT_DISPATCH_CASE_FLOATING_TYPES(FIRST) AT_DISPATCH_CASE_INTEGRAL_TYPES(FIRST));
    default: return AT_DISPATCH_SWITCH(type, "l", AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(FIRST));
  }
}

void fail(int way, Tensor x) {
  TORCH_CHECK(way != 0);
  TORCH_CHECK(way != 1, "got ", x.sizes(), ' ', x.dtype(), x.scalar_type(), x.device(), -1, 2u, 0.1f, 1e20, true, std::string("中"));
  if (way == 2) AT_ERROR("error ", way);
  TORCH_INTERNAL_ASSERT(way != 3, "assertion");
  AT_ASSERT(way != 4);
  TORCH_INTERNAL_ASSERT_DEBUG_ONLY(way != 16);
  AT_ASSERTM(way != 5, "message");
  if (way == 6) x.size(9);
  if (way == 7) x.data_ptr<double>();
  if (way == 8) x.view({5, 5});
  if (way == 9) x.accessor<float, 3>();
  if (way == 10) x.sizes().at(9);
  if (way == 11) throw std::runtime_error("runtime");
  if (way == 12) throw std::invalid_argument("argument");
  if (way == 13) throw std::out_of_range("range");
  if (way == 14) Tensor().device();
  if (way == 15) torch::zeros({INT64_MIN});
  try {
    x.mm(x);
  } catch (const c10::Error& error) {
    throw std::logic_error(std::string(error.what()).substr(0, 20));
  }
}

template <typename T>
T same(T value) {
  return value;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.doc() = "names";
  m.def("factories", &factories).def("shapes", shapes).def("arithmetic", arithmetic).def("reductions", reductions);
  m.def("layers", layers).def("facts", facts).def("options", options).def("arguments", arguments).def("constants", constants).def("scalar_types", scalar_types).def("overloads", overloads);
  m.def("standard_library", standard_library).def("elements", elements).def("dispatch", dispatch);
  m.def("fail", fail).def("fail_wrapped", torch::wrap_pybind_function(fail), "wrapped");
  m.def("same_int", same<int>).def("same_long", same<int64_t>).def("same_size", same<size_t>).def("same_bool", same<bool>);
  m.def("same_float", same<float>).def("same_double", same<double>).def("same_string", same<std::string>);
  m.def("same_tensor", same<Tensor>).def("same_maybe", same<c10::optional<Tensor>>);
  m.def("same_ints", same<std::vector<int>>).def("same_tensors", same<Tensors>);
  m.def("same_sizes", [](at::IntArrayRef sizes) { return sizes.vec(); });
  m.def("undefined", [] { return Tensor(); }).def("scale", [](Tensor& x) { x.mul_(2); });
  m.def("named", [](int a, double b, std::optional<int> c) { return std::make_tuple(a, b, c); }, "doc",
        py::arg("a"), pybind11::arg("b") = 0.5, py::arg("c") = py::none());
#ifdef WITH_KERNELS
  m.def("kernels", kernels).def("cuda_facts", cuda_facts);
#endif
}
