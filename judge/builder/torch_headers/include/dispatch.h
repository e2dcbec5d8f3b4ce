// The AT_DISPATCH_* macros.
#pragma once

#include <kerneljudge/core.h>

namespace kerneljudge {

struct NotImplemented : std::exception {
  template <typename Name>
  NotImplemented(Name name, c10::ScalarType type) : text('"', name, "\" not implemented for '", type, "'") {}
  const char* what() const noexcept override { return text.c_str(); }
  Text text;
};

template <c10::ScalarType>
struct CppType;

#define KERNELJUDGE_TYPE(name, cpp_type)   \
  template <>                              \
  struct CppType<c10::ScalarType::name> {  \
    using type = cpp_type;                 \
  };
KERNELJUDGE_TYPE(Bool, bool)
KERNELJUDGE_TYPE(Byte, uint8_t)
KERNELJUDGE_TYPE(Char, int8_t)
KERNELJUDGE_TYPE(Short, int16_t)
KERNELJUDGE_TYPE(Int, int)
KERNELJUDGE_TYPE(Long, int64_t)
KERNELJUDGE_TYPE(Half, c10::Half)
KERNELJUDGE_TYPE(BFloat16, c10::BFloat16)
KERNELJUDGE_TYPE(Float, float)
KERNELJUDGE_TYPE(Double, double)
#undef KERNELJUDGE_TYPE

}  // namespace kerneljudge

#define AT_DISPATCH_CASE(scalar_type, ...)                                                \
  case scalar_type: {                                                                     \
    using scalar_t [[maybe_unused]] = typename ::kerneljudge::CppType<scalar_type>::type; \
    return __VA_ARGS__();                                                                 \
  }

#define AT_DISPATCH_SWITCH(scalar_type, name, ...)                  \
  [&] {                                                             \
    constexpr const char* at_dispatch_name = name;                  \
    const ::c10::ScalarType _st = scalar_type;                      \
    switch (_st) {                                                  \
      __VA_ARGS__                                                   \
      default:                                                      \
        throw ::kerneljudge::NotImplemented(at_dispatch_name, _st); \
    }                                                               \
  }()

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::c10::kDouble, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::c10::kHalf, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)                                               \
  AT_DISPATCH_CASE(::c10::kByte, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kChar, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::c10::kInt, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kLong, __VA_ARGS__)   \
  AT_DISPATCH_CASE(::c10::kShort, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(__VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES(type, name, ...) AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES_AND(a, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) AT_DISPATCH_FLOATING_TYPES_AND(::c10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(a, b, type, name, ...)                \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) \
                     AT_DISPATCH_CASE(a, __VA_ARGS__) AT_DISPATCH_CASE(b, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND(a, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND2(a, b, type, name, ...)                \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) \
                     AT_DISPATCH_CASE(a, __VA_ARGS__) AT_DISPATCH_CASE(b, __VA_ARGS__))
