// at::Tensor: one counted pointer. Its shape is read through torch's stable C interface, and its operators are
// declared by the installed torch's own lines, which thin_operators.py copies for the names that a source mentions.
#pragma once

#include <kerneljudge/arguments.h>

#ifdef KERNELJUDGE_ACCESSORS
#include <ATen/core/TensorAccessor.h>
#endif

namespace c10 {
struct TensorImpl {
#pragma from_torch c10/core/TensorImpl.h requires_grad
};
struct UndefinedTensorImpl : TensorImpl {
#pragma from_torch c10/core/UndefinedTensorImpl.h _singleton
};
}  // namespace c10

namespace kerneljudge {

// The C interface's handle is the address of an at::Tensor.
using AtenTensorHandle = c10::TensorImpl**;
using AOTITorchError = int32_t;

extern "C" {
#pragma from_torch torch/csrc/inductor/aoti_torch/c/shim.h aoti_torch_new_tensor_handle aoti_torch_delete_tensor_object
#pragma from_torch torch/csrc/inductor/aoti_torch/c/shim.h aoti_torch_get_device_index aoti_torch_get_device_type
#pragma from_torch torch/csrc/inductor/aoti_torch/c/shim.h aoti_torch_get_data_ptr aoti_torch_get_dtype
#pragma from_torch torch/csrc/inductor/aoti_torch/c/shim.h aoti_torch_get_dim aoti_torch_get_numel
#pragma from_torch torch/csrc/inductor/aoti_torch/c/shim.h aoti_torch_get_sizes aoti_torch_get_strides
#pragma from_torch torch/csrc/inductor/aoti_torch/c/shim.h aoti_torch_get_layout aoti_torch_get_storage_offset
#pragma from_torch torch/csrc/inductor/aoti_torch/c/shim.h aoti_torch_is_contiguous
}

}  // namespace kerneljudge

namespace at {

class Tensor;
using TensorList = ArrayRef<Tensor>;
using ITensorListRef = IListRef<Tensor>;

#include <kerneljudge/entry_points.h>

class TensorBase {
 public:
  TensorBase() = default;
  TensorBase(const TensorBase& other) {
    c10::TensorImpl** copy;
    ::kerneljudge::aoti_torch_new_tensor_handle(other.handle(), &copy);
    std::swap(impl_, *copy);
    ::kerneljudge::aoti_torch_delete_tensor_object(copy);
  }
  TensorBase(TensorBase&& other) noexcept { std::swap(impl_, other.impl_); }
  ~TensorBase() {
    if (defined()) ::kerneljudge::aoti_torch_delete_tensor_object(new c10::TensorImpl*(impl_));
  }

  bool defined() const { return impl_ != &c10::UndefinedTensorImpl::_singleton; }
  int64_t dim() const { return ask(::kerneljudge::aoti_torch_get_dim); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return ask(::kerneljudge::aoti_torch_get_numel); }
  IntArrayRef sizes() const { return IntArrayRef(ask(::kerneljudge::aoti_torch_get_sizes), dim()); }
  IntArrayRef strides() const { return IntArrayRef(ask(::kerneljudge::aoti_torch_get_strides), dim()); }
  int64_t size(int64_t index) const { return pick(sizes(), index); }
  int64_t stride(int64_t index) const { return pick(strides(), index); }
  int64_t storage_offset() const { return ask(::kerneljudge::aoti_torch_get_storage_offset); }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    if (format == MemoryFormat::ChannelsLast) return dim() == 4 && has_channels_last();
    if (format == MemoryFormat::ChannelsLast3d) return dim() == 5 && has_channels_last();
    return ask(::kerneljudge::aoti_torch_is_contiguous);
  }
  bool requires_grad() const { return impl_->requires_grad(); }
  bool is_same(const TensorBase& other) const { return impl_ == other.impl_; }

  ScalarType scalar_type() const {
    TORCH_CHECK(defined(), "an undefined tensor has no type");
    return ScalarType(ask(::kerneljudge::aoti_torch_get_dtype));
  }
  caffe2::TypeMeta dtype() const { return caffe2::TypeMeta::fromScalarType(scalar_type()); }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  int64_t element_size() const { return elementSize(scalar_type()); }
  size_t itemsize() const { return element_size(); }
  size_t nbytes() const { return numel() * element_size(); }

  Device device() const {
    TORCH_CHECK(defined(), "tensor does not have a device");
    return Device(DeviceType(ask(::kerneljudge::aoti_torch_get_device_type)),
                  ask(::kerneljudge::aoti_torch_get_device_index));
  }
  DeviceIndex get_device() const { return device().index(); }
  bool is_cpu() const { return defined() && device().is_cpu(); }
  bool is_cuda() const { return defined() && device().is_cuda(); }
  Layout layout() const { return Layout(ask(::kerneljudge::aoti_torch_get_layout)); }
  TensorOptions options() const { return TensorOptions().device(device()).dtype(dtype()).layout(layout()); }

  void* data_ptr() const { return ask(::kerneljudge::aoti_torch_get_data_ptr); }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }
#pragma from_torch ATen/core/TensorBase.h data_ptr mutable_data_ptr
  template <typename T>
  const T* const_data_ptr() const {
    return mutable_data_ptr<std::remove_const_t<T>>();
  }

#ifdef KERNELJUDGE_ACCESSORS
  template <typename T, size_t N>
  TensorAccessor<T, N> accessor() const& {
    return TensorAccessor<T, N>(checked_data<T, N>(), sizes().data(), strides().data());
  }
  template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits>
  PackedTensorAccessor32<T, N, Traits> packed_accessor32() const& {
    TORCH_CHECK(numel() <= INT32_MAX,
                "numel needs to be smaller than int32_t max; otherwise, please use packed_accessor64");
    return PackedTensorAccessor32<T, N, Traits>(checked_data<T, N>(), sizes().data(), strides().data());
  }
  template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits>
  PackedTensorAccessor64<T, N, Traits> packed_accessor64() const& {
    return PackedTensorAccessor64<T, N, Traits>(checked_data<T, N>(), sizes().data(), strides().data());
  }
  template <typename T, size_t N>
  void accessor() && = delete;
  template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits>
  void packed_accessor32() && = delete;
  template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits>
  void packed_accessor64() && = delete;
#endif

 protected:
  c10::TensorImpl* impl_ = &c10::UndefinedTensorImpl::_singleton;

 private:
  ::kerneljudge::AtenTensorHandle handle() const { return const_cast<c10::TensorImpl**>(&impl_); }
  template <typename T>
  T ask(int32_t (*getter)(::kerneljudge::AtenTensorHandle, T*)) const {
    T value;
    TORCH_CHECK(!getter(handle(), &value), "Cannot access a tensor that doesn't have storage");
    return value;
  }
  static int64_t pick(IntArrayRef values, int64_t index) {
    const int64_t count = values.size();
    if (index < -count || index >= count) c10::detail::maybe_wrap_dim_slow<int64_t>(index, count, false);
    return values[index < 0 ? index + count : index];
  }
  bool has_channels_last() const {
    int64_t expected = 1;
    // Channels, then the spatial dimensions from the last, then the batch.
    for (int64_t step = 0; step < dim(); ++step) {
      const int64_t index = step == 0 ? 1 : step == dim() - 1 ? 0 : dim() - step;
      if (size(index) != 1 && stride(index) != expected) return false;
      expected *= size(index);
    }
    return true;
  }
  template <typename T, size_t N>
  T* checked_data() const {
    TORCH_CHECK(dim() == N, "TensorAccessor expected ", N, " dims but tensor has ", dim());
    return mutable_data_ptr<std::remove_const_t<T>>();
  }
};

// What the deprecated Tensor::type() gives.
class DeprecatedTypeProperties {
 public:
  explicit DeprecatedTypeProperties(const TensorBase& tensor) : type_(tensor.scalar_type()), cuda_(tensor.is_cuda()) {}
  bool is_cuda() const { return cuda_; }
  ScalarType scalarType() const { return type_; }

 private:
  ScalarType type_;
  bool cuda_;
};

class Tensor : public TensorBase {
 public:
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  Tensor& operator=(const Tensor& other) & { return *this = Tensor(other); }
  Tensor& operator=(Tensor&& other) & noexcept {
    Tensor taken(std::move(other));
    std::swap(impl_, taken.impl_);
    return *this;
  }
  // Assigning to a temporary, as in `x[0] = y`, writes its elements.
  Tensor& operator=(const Scalar& value) && { return _ops::fill__Scalar::call(*this, value); }
  Tensor& operator=(const Tensor& other) && { return _ops::copy_::call(*this, other, false); }
  Tensor& operator=(Tensor&& other) && { return _ops::copy_::call(*this, other, false); }

  using TensorBase::size;
  using TensorBase::stride;
#include <kerneljudge/methods.h>

  Tensor contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return is_contiguous(format) ? *this : _ops::contiguous::call(*this, format);
  }
#ifdef KERNELJUDGE_CONVERSIONS
  Tensor cpu() const { return to(options().device(kCPU)); }
  Tensor cuda() const { return to(options().device(kCUDA)); }
  Tensor toType(ScalarType type) const { return to(options().dtype(type)); }
  Tensor to(caffe2::TypeMeta type, bool non_blocking = false, bool copy = false) const {
    return to(type.toScalarType(), non_blocking, copy);
  }
  Tensor to(Device device, caffe2::TypeMeta type, bool non_blocking = false, bool copy = false) const {
    return to(device, type.toScalarType(), non_blocking, copy);
  }
#endif
  DeprecatedTypeProperties type() const { return DeprecatedTypeProperties(*this); }
  template <typename T>
  T* data() const {
    return data_ptr<T>();
  }
#pragma from_torch ATen/core/TensorBody.h item

  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Tensor operator[](T index) const {
    return _ops::select_int::call(*this, 0, index);
  }
  Tensor operator-() const { return _ops::neg::call(*this); }
#define KERNELJUDGE_OPERATOR(sign, name, ...)                                                                     \
  Tensor& operator sign(const Tensor& other) { return _ops::name##__Tensor::call(*this, other, ##__VA_ARGS__); }  \
  Tensor& operator sign(const Scalar& other) { return _ops::name##__Scalar::call(*this, other, ##__VA_ARGS__); }
  KERNELJUDGE_OPERATOR(+=, add, 1)
  KERNELJUDGE_OPERATOR(-=, sub, 1)
  KERNELJUDGE_OPERATOR(*=, mul)
  KERNELJUDGE_OPERATOR(/=, div)
#undef KERNELJUDGE_OPERATOR
};

inline std::optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? std::optional<Device>(tensor.device()) : std::nullopt;
}

#include <kerneljudge/operators.h>

inline Tensor kerneljudge_filled(const Tensor& like, const Scalar& value) {
  return _ops::empty_like::call(like, nullopt, nullopt, nullopt, nullopt, MemoryFormat::Preserve) = value;
}

#define KERNELJUDGE_OPERATOR(sign, name, scalar_first, ...)       \
  inline Tensor operator sign(const Tensor& x, const Tensor& y) { \
    return _ops::name##_Tensor::call(x, y, ##__VA_ARGS__);        \
  }                                                               \
  inline Tensor operator sign(const Tensor& x, const Scalar& y) { \
    return _ops::name##_Scalar::call(x, y, ##__VA_ARGS__);        \
  }                                                               \
  inline Tensor operator sign(const Scalar& x, const Tensor& y) { return scalar_first; }
KERNELJUDGE_OPERATOR(+, add, y + x, 1)
KERNELJUDGE_OPERATOR(*, mul, y * x)
KERNELJUDGE_OPERATOR(-, sub, kerneljudge_filled(y, x) -= y, 1)
KERNELJUDGE_OPERATOR(/, div, kerneljudge_filled(y, x) /= y)
#undef KERNELJUDGE_OPERATOR

}  // namespace at

namespace torch {
using namespace at;
using Dtype = ScalarType;
constexpr auto kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr auto kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
constexpr auto kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
constexpr auto kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;
}  // namespace torch

#include <kerneljudge/dispatch.h>
