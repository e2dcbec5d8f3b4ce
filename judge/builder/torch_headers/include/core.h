// The thin stand-in for torch's headers. It declares types with torch's own names and memory layouts, so that its
// calls link to the very functions of libtorch that the real headers call. thin.py checks those layouts
// against the installed torch. A name whose behaviour cannot be matched is left out: the real headers then take over.
// No function of libtorch is declared by hand: declarations.py puts the installed torch's own line for each
// `#pragma from_torch`.
//
// nvcc parses every header three times, and <string> or <vector> alone costs it half a second. So on_demand.h, which
// is written for each source, includes them and defines KERNELJUDGE_STRING and the like only where they are used.
//
// This file: errors, arrays and scalar types.
#pragma once

// With both spellings of math.h and stdlib.h, as in the real headers: they decide which abs() or sqrt() a float gets.
#include <math.h>
#include <stdlib.h>

// The real headers bring this one along for nvcc, but not for g++.
#ifdef __CUDACC__
#include <cfloat>
#endif
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <optional>
#include <utility>

#include <c10/macros/Macros.h>
#include <kerneljudge/on_demand.h>
#include <kerneljudge/scalar_types.h>

namespace c10 {

struct Half;
struct BFloat16;
using std::nullopt;
using std::optional;
#ifdef KERNELJUDGE_STRING
using string_view = std::string_view;
#endif

// It can only be caught. The virtual function that is not inline makes libtorch's type information the one in use.
class Error : public std::exception {
 public:
  Error() = delete;
  Error(const Error&) = delete;
#pragma from_torch c10/util/Exception.h what
};

namespace detail {
#pragma from_torch c10/util/Exception.h torchCheckFail
#pragma from_torch c10/core/WrapDimMinimal.h maybe_wrap_dim_slow
}  // namespace detail

}  // namespace c10

namespace kerneljudge {

// Prints as an ostream does. Torch's types add a `kerneljudge_describe` of their own.
class Text {
 public:
  template <typename... Parts>
  explicit Text(const Parts&... parts) {
    (add(parts), ...);
  }
  Text(const Text& other) { add(other); }
  ~Text() { free(letters_); }
  const char* c_str() const { return letters_ ? letters_ : ""; }

  template <typename T>
  void add(const T& value) {
    if constexpr (std::is_convertible_v<const T&, const char*>) {
      print("%s", static_cast<const char*>(value));
    } else if constexpr (std::is_integral_v<T> && sizeof(T) == 1 && !std::is_same_v<T, bool>) {
      print("%c", value);
    } else if constexpr (std::is_floating_point_v<T>) {
      print("%g", double(value));
    } else if constexpr (std::is_unsigned_v<T>) {
      print("%llu", static_cast<unsigned long long>(value));
    } else if constexpr (std::is_integral_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>)) {
      print("%lld", static_cast<long long>(value));
    } else if constexpr (std::is_same_v<T, Text> || std::is_same_v<T, std::string>) {
      add(value.c_str());
    } else {
      add(kerneljudge_describe(value));
    }
  }

 private:
  template <typename T>
  void print(const char* format, T value) {
    const size_t start = strlen(c_str()), size = snprintf(nullptr, 0, format, value) + 1;
    letters_ = static_cast<char*>(realloc(letters_, start + size));
    snprintf(letters_ + start, size, format, value);
  }
  char* letters_ = nullptr;
};

template <typename... Parts>
[[noreturn]] void fail(const char* function, const char* file, int line, const char* fallback, const Parts&... parts) {
  c10::detail::torchCheckFail(function, file, line, sizeof...(parts) ? Text(parts...).c_str() : fallback);
}

}  // namespace kerneljudge

#define TORCH_CHECK(condition, ...)                                                                         \
  if (C10_UNLIKELY(!(condition))) {                                                                         \
    ::kerneljudge::fail(__func__, __FILE__, __LINE__,                                                       \
                        "Expected " #condition " to be true, but got false.  (Could this error message be " \
                        "improved?  If so, please report an enhancement request to PyTorch.)",              \
                        ##__VA_ARGS__);                                                                     \
  }

#define AT_ERROR(...)                \
  do {                               \
    TORCH_CHECK(false, __VA_ARGS__); \
  } while (false)

#define TORCH_INTERNAL_ASSERT(condition, ...)                                                              \
  TORCH_CHECK(condition, #condition " INTERNAL ASSERT FAILED at " C10_STRINGIZE(__FILE__) ":"              \
              C10_STRINGIZE(__LINE__) ", please report a bug to PyTorch. ", ##__VA_ARGS__)

#ifdef NDEBUG
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) while (false) TORCH_INTERNAL_ASSERT(__VA_ARGS__)
#else
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) TORCH_INTERNAL_ASSERT(__VA_ARGS__)
#endif

#define AT_ASSERT(...)                   \
  do {                                   \
    TORCH_INTERNAL_ASSERT(__VA_ARGS__);  \
  } while (false)
#define AT_ASSERTM(...) AT_ASSERT(__VA_ARGS__)

namespace c10 {

template <typename Stream, typename T, typename = decltype(kerneljudge_describe(std::declval<const T&>()))>
std::basic_ostream<char, Stream>& operator<<(std::basic_ostream<char, Stream>& stream, const T& value) {
  return stream << ::kerneljudge::Text(value).c_str();
}

template <typename T>
class ArrayRef {
 public:
  using value_type = T;
  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& one) : data_(&one), size_(1) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr ArrayRef(const T* begin, const T* end) : data_(begin), size_(end - begin) {}
  template <typename Container, typename Data = decltype(std::declval<const Container&>().data()),
            typename = decltype(std::declval<const Container&>().size()),
            typename = std::enable_if_t<std::is_same_v<Data, const T*>>>
  constexpr ArrayRef(const Container& values) : data_(values.data()), size_(values.size()) {}
  template <size_t N>
  constexpr ArrayRef(const T (&values)[N]) : data_(values), size_(N) {}
  constexpr ArrayRef(const std::initializer_list<T>& values) : data_(values.begin()), size_(values.size()) {}
  template <typename U>
  std::enable_if_t<std::is_same_v<U, T>, ArrayRef>& operator=(U&&) = delete;
  template <typename U>
  std::enable_if_t<std::is_same_v<U, T>, ArrayRef>& operator=(std::initializer_list<U>) = delete;

  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T& operator[](size_t index) const { return data_[index]; }
  const T& at(size_t index) const {
    TORCH_CHECK(index < size_, "ArrayRef: invalid index Index = ", index, "; Length = ", size_);
    return data_[index];
  }
  const T& front() const {
    TORCH_CHECK(size_, "ArrayRef: attempted to access front() of empty list");
    return data_[0];
  }
  const T& back() const {
    TORCH_CHECK(size_, "ArrayRef: attempted to access back() of empty list");
    return data_[size_ - 1];
  }
  ArrayRef slice(size_t first, size_t count) const {
    TORCH_CHECK(first + count <= size_, "ArrayRef: invalid slice, N = ", first, "; M = ", count, "; size = ", size_);
    return ArrayRef(data_ + first, count);
  }
  ArrayRef slice(size_t first) const {
    TORCH_CHECK(first <= size_, "ArrayRef: invalid slice, N = ", first, "; size = ", size_);
    return ArrayRef(data_ + first, size_ - first);
  }
#ifdef KERNELJUDGE_VECTOR
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
#endif
  bool equals(ArrayRef other) const {
    size_t same = 0;
    while (same < size_ && size_ == other.size_ && data_[same] == other.data_[same]) ++same;
    return same == size_ && same == other.size_;
  }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

using IntArrayRef = ArrayRef<int64_t>;

#define KERNELJUDGE_COMPARE(Left, Right)                                         \
  template <typename T>                                                          \
  bool operator==(Left a, Right b) { return ArrayRef<T>(a).equals(b); }          \
  template <typename T>                                                          \
  bool operator!=(Left a, Right b) { return !ArrayRef<T>(a).equals(b); }
KERNELJUDGE_COMPARE(ArrayRef<T>, ArrayRef<T>)
#ifdef KERNELJUDGE_VECTOR
KERNELJUDGE_COMPARE(const std::vector<T>&, ArrayRef<T>)
KERNELJUDGE_COMPARE(ArrayRef<T>, const std::vector<T>&)
#endif
#undef KERNELJUDGE_COMPARE

template <typename T, typename = std::enable_if_t<std::is_same_v<T, int64_t>>>
::kerneljudge::Text kerneljudge_describe(ArrayRef<T> values) {
  ::kerneljudge::Text text;
  for (const T& value : values) text.add(::kerneljudge::Text(&value == values.data() ? "" : ", ", value));
  return ::kerneljudge::Text("[", text, "]");
}

template <typename T>
class OptionalArrayRef {
 public:
  constexpr OptionalArrayRef() = default;
  constexpr OptionalArrayRef(std::nullopt_t) {}
  constexpr OptionalArrayRef(const std::optional<ArrayRef<T>>& values) : values_(values) {}
  constexpr OptionalArrayRef(const T& one) : values_(one) {}
  template <typename U = ArrayRef<T>,
            typename = std::enable_if_t<std::is_convertible_v<U&&, ArrayRef<T>> && !std::is_convertible_v<U&&, T>>>
  constexpr OptionalArrayRef(U&& values) : values_(std::forward<U>(values)) {}
  constexpr OptionalArrayRef(const std::initializer_list<T>& values) : values_(ArrayRef<T>(values)) {}
  constexpr bool has_value() const { return values_.has_value(); }
  constexpr const ArrayRef<T>& operator*() const { return *values_; }

 private:
  std::optional<ArrayRef<T>> values_;
};

using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

enum class ScalarType : int8_t {
#define KERNELJUDGE_ENTRY(name, spelling) name,
  KERNELJUDGE_SCALAR_TYPES(KERNELJUDGE_ENTRY)
#undef KERNELJUDGE_ENTRY
};

#define KERNELJUDGE_ENTRY(name, spelling) constexpr ScalarType k##name = ScalarType::name;
KERNELJUDGE_SCALAR_TYPES(KERNELJUDGE_ENTRY)
#undef KERNELJUDGE_ENTRY

inline const char* toString(ScalarType type) {
#define KERNELJUDGE_ENTRY(name, spelling) #name,
  static const char* const names[] = {KERNELJUDGE_SCALAR_TYPES(KERNELJUDGE_ENTRY)};
#undef KERNELJUDGE_ENTRY
  return names[int(type)];
}

inline const char* kerneljudge_describe(ScalarType type) { return toString(type); }

extern "C" {
#pragma from_torch torch/csrc/inductor/aoti_torch/c/shim.h aoti_torch_dtype_element_size
}
inline size_t elementSize(ScalarType type) { return aoti_torch_dtype_element_size(int32_t(type)); }

inline bool isFloatingType(ScalarType type) {
  return type == kDouble || type == kHalf || type == kBFloat16 || !strncmp(toString(type), "Float", 5);
}

}  // namespace c10

namespace caffe2 {

// What Tensor::dtype() gives. It never crosses into libtorch.
class TypeMeta {
 public:
  static TypeMeta fromScalarType(c10::ScalarType type) { return TypeMeta(type); }
  c10::ScalarType toScalarType() const { return type_; }
  size_t itemsize() const { return c10::elementSize(type_); }
  friend bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
  friend bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
  friend bool operator==(TypeMeta a, c10::ScalarType b) { return a.type_ == b; }
  friend bool operator!=(TypeMeta a, c10::ScalarType b) { return a.type_ != b; }
  friend bool operator==(c10::ScalarType a, TypeMeta b) { return a == b.type_; }
  friend bool operator!=(c10::ScalarType a, TypeMeta b) { return a != b.type_; }
  friend const char* kerneljudge_describe(TypeMeta type) {
#define KERNELJUDGE_ENTRY(name, spelling) spelling,
    static const char* const spellings[] = {KERNELJUDGE_SCALAR_TYPES(KERNELJUDGE_ENTRY)};
#undef KERNELJUDGE_ENTRY
    return spellings[int(type.type_)];
  }

 private:
  explicit TypeMeta(c10::ScalarType type) : type_(type) {}
  c10::ScalarType type_;
};

using c10::operator<<;

}  // namespace caffe2
