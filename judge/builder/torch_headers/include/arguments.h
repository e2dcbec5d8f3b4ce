// The types that torch's operators take, beside tensors. A destructor that does nothing is there because the real
// type has one, which decides whether a value is passed in registers.
#pragma once

#include <kerneljudge/core.h>

namespace c10 {

using DeviceIndex = int8_t;
enum class DeviceType : int8_t { CPU = 0, CUDA = 1 };
constexpr DeviceType kCPU = DeviceType::CPU;
constexpr DeviceType kCUDA = DeviceType::CUDA;

inline const char* kerneljudge_describe(DeviceType type) {
  return type == kCPU ? "cpu" : type == kCUDA ? "cuda" : "other";
}

struct Device {
  using Type = DeviceType;
  Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
#ifdef KERNELJUDGE_STRING
#pragma from_torch c10/core/Device.h Device str
#endif
  bool operator==(const Device& other) const { return type_ == other.type_ && index_ == other.index_; }
  bool operator!=(const Device& other) const { return !(*this == other); }
  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  bool has_index() const { return index_ != -1; }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_cuda() const { return type_ == kCUDA; }
  friend ::kerneljudge::Text kerneljudge_describe(const Device& device) {
    using ::kerneljudge::Text;
    return device.has_index() ? Text(device.type_, ":", int(device.index_)) : Text(device.type_);
  }

 private:
  DeviceType type_;
  DeviceIndex index_;
};

enum class Layout : int8_t { Strided };
constexpr Layout kStrided = Layout::Strided;

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

class Scalar {
 public:
  Scalar() : Scalar(0) {}
  ~Scalar() {}
#define KERNELJUDGE_FROM(type) Scalar(type value) : tag_(Tag::Integer), integer_(value) {}
  KERNELJUDGE_FROM(uint8_t) KERNELJUDGE_FROM(int8_t) KERNELJUDGE_FROM(uint16_t) KERNELJUDGE_FROM(int16_t)
  KERNELJUDGE_FROM(uint32_t) KERNELJUDGE_FROM(int) KERNELJUDGE_FROM(long) KERNELJUDGE_FROM(long long)
#undef KERNELJUDGE_FROM
  Scalar(uint64_t value) : tag_(value > INT64_MAX ? Tag::Unsigned : Tag::Integer), integer_(value) {}
  Scalar(float value) : tag_(Tag::Real), real_(value) {}
  Scalar(double value) : tag_(Tag::Real), real_(value) {}
  template <typename T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0>
  Scalar(T value) : tag_(Tag::Boolean), integer_(value) {}
  template <typename T, std::enable_if_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, int> = 0>
  Scalar(T value) : Scalar(float(value)) {}

 private:
  enum class Tag { Real, Integer, Unsigned, Complex, Boolean } tag_;
  union alignas(16) {
    double real_;
    int64_t integer_;
  };
};

class SymInt {
 public:
  SymInt(int64_t value) : value_(value) {
    if (!check_range(value)) promote_to_negative();
  }
  ~SymInt() {}
  // Lower values are pointers to symbols.
  static bool check_range(int64_t value) { return value >= -(int64_t(1) << 62); }

 private:
#pragma from_torch c10/core/SymInt.h promote_to_negative
  int64_t value_;
};

using SymIntArrayRef = ArrayRef<SymInt>;
using OptionalSymIntArrayRef = OptionalArrayRef<SymInt>;

inline SymIntArrayRef fromIntArrayRefSlow(IntArrayRef values) {
  for (int64_t value : values) {
    TORCH_CHECK(SymInt::check_range(value),
                "IntArrayRef contains an int that cannot be represented as a SymInt: ", value);
  }
  return SymIntArrayRef(reinterpret_cast<const SymInt*>(values.data()), values.size());
}

#pragma from_torch c10/core/DefaultDtype.h get_default_dtype_as_scalartype

// It never crosses into libtorch: operators take its fields one by one.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(Layout layout) : layout_(layout) {}
  template <typename T, typename = std::enable_if_t<std::is_same_v<std::decay_t<T>, Device>>>
  TensorOptions(T&& device) : device_(device) {}
  template <typename... Parts, typename = std::enable_if_t<std::is_constructible_v<Device, Parts&&...>>>
  TensorOptions(Parts&&... parts) : device_(Device(std::forward<Parts>(parts)...)) {}
  TensorOptions(caffe2::TypeMeta type) : dtype_(type.toScalarType()) {}
  TensorOptions(ScalarType type) : dtype_(type) {}
  TensorOptions(MemoryFormat format) : format_(format) {}

  TensorOptions device(std::optional<Device> device) const { return with(&TensorOptions::device_, device); }
  template <typename... Parts>
  TensorOptions device(Parts&&... parts) const {
    return device(std::optional<Device>(std::in_place, std::forward<Parts>(parts)...));
  }
  TensorOptions dtype(std::optional<ScalarType> type) const { return with(&TensorOptions::dtype_, type); }
  TensorOptions dtype(caffe2::TypeMeta type) const { return dtype(type.toScalarType()); }
  TensorOptions layout(std::optional<Layout> layout) const { return with(&TensorOptions::layout_, layout); }
  TensorOptions pinned_memory(std::optional<bool> pinned) const { return with(&TensorOptions::pinned_, pinned); }
  TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    return with(&TensorOptions::format_, format);
  }
  // Sources that pass anything but a literal `false` get the real headers.
  TensorOptions requires_grad(bool) const { return *this; }

  Device device() const { return device_.value_or(kCPU); }
  caffe2::TypeMeta dtype() const {
    return caffe2::TypeMeta::fromScalarType(dtype_ ? *dtype_ : get_default_dtype_as_scalartype());
  }
  std::optional<caffe2::TypeMeta> dtype_opt() const {
    return dtype_ ? std::optional<caffe2::TypeMeta>(dtype()) : std::nullopt;
  }
  std::optional<Layout> layout_opt() const { return layout_; }
  std::optional<Device> device_opt() const { return device_; }
  std::optional<bool> pinned_memory_opt() const { return pinned_; }
  std::optional<MemoryFormat> memory_format_opt() const { return format_; }

 private:
  template <typename T>
  TensorOptions with(T TensorOptions::*field, T value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }
  std::optional<ScalarType> dtype_;
  std::optional<Layout> layout_;
  std::optional<Device> device_;
  std::optional<bool> pinned_;
  std::optional<MemoryFormat> format_;
};

inline TensorOptions dtype(caffe2::TypeMeta type) { return type; }
inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions device(Device device) { return device; }

// The operators' own definitions, which come from torch, call these two.
inline std::optional<ScalarType> optTypeMetaToScalarType(std::optional<caffe2::TypeMeta> type) {
  return type ? std::optional<ScalarType>(type->toScalarType()) : std::nullopt;
}

namespace impl {
inline std::optional<MemoryFormat> check_tensor_options_and_extract_memory_format(
    const TensorOptions& options, std::optional<MemoryFormat> format) {
  TORCH_CHECK(!(options.memory_format_opt() && format),
              "Cannot set memory_format both in TensorOptions and explicit argument; "
              "please delete the redundant setter.");
  return format ? format : options.memory_format_opt();
}
}  // namespace impl

template <typename T>
class IListRef {
 public:
  IListRef(ArrayRef<T> values) : values_(values) {}
  IListRef(const std::initializer_list<T>& values) : values_(values) {}
  template <typename... Parts, typename = std::enable_if_t<std::is_constructible_v<ArrayRef<T>, Parts...>>>
  IListRef(Parts&&... parts) : values_(std::forward<Parts>(parts)...) {}

 private:
  ArrayRef<T> values_;
  int unboxed_tag_ = 0;
};

}  // namespace c10

namespace at {

// These cannot be made. They are here so that an operator has all its overloads, and a call picks the real one.
struct Dimname {
  Dimname() = delete;

 private:
  int64_t name_and_type_;
};
using DimnameList = ArrayRef<Dimname>;

struct Generator {
  Generator() = delete;
  ~Generator() {}

 private:
  void* impl_;
};

}  // namespace at
