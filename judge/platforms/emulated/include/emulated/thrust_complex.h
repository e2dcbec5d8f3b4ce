// As much of thrust/complex.h as torch's own headers name.
#pragma once

#include <complex>

namespace thrust {

template <typename T>
struct complex : std::complex<T> {
  using std::complex<T>::complex;
  complex(const std::complex<T>& value) : std::complex<T>(value) {}
};

using std::abs, std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh, std::cos, std::cosh, std::exp;
using std::log, std::log10, std::polar, std::pow, std::sin, std::sinh, std::sqrt, std::tan, std::tanh;

}  // namespace thrust
