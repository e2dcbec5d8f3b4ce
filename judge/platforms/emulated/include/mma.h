// wmma. Sums are exact until they are stored in their fragment, which is a little better than a tensor core does.
#pragma once

#include <cuda_bf16.h>

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

KERNELJUDGE_INLINE float __float_to_tf32(float x) { return __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu); }

template <typename Use, int m, int n, int k, typename T, typename Layout = void>
struct fragment {
  using element_type = T;
  using storage_element_type = std::conditional_t<std::is_same_v<T, precision::tf32>, float, T>;
  static constexpr int rows = std::is_same_v<Use, matrix_b> ? k : m, columns = std::is_same_v<Use, matrix_a> ? k : n;
  static constexpr int num_elements = rows * columns / 32, num_storage_elements = num_elements;
  storage_element_type x[num_elements];
};

namespace detail {

template <typename Fragment, typename T>
KERNELJUDGE_INLINE T& at(T* matrix, unsigned stride, bool by_rows, int lane, int index) {
  const auto [row, column] = kerneljudge_::element_of(Fragment::rows, Fragment::columns, lane, index);
  return matrix[by_rows ? size_t(row) * stride + column : size_t(column) * stride + row];
}

// CUDA asks for more: 32 bytes for the matrix and 16 for its stride. A card fails only where its own loads are
// misaligned, and those take two elements, or four bytes of narrower ones.
template <typename T>
KERNELJUDGE_INLINE int enter(const T* matrix, unsigned stride) {
  kerneljudge_::check_alignment(matrix, 4);
  kerneljudge_::check_alignment(matrix + stride, 4);
  __syncwarp();
  return kerneljudge_::lane();
}

template <typename Fragment>
void widen(const Fragment& from, double* to) {
  using T = typename Fragment::element_type;
  for (int i = 0; i < Fragment::num_elements; ++i) {
    if constexpr (std::is_same_v<T, __half>) to[i] = __half2float(from.x[i]);
    else if constexpr (std::is_same_v<T, __nv_bfloat16>) to[i] = __bfloat162float(from.x[i]);
    else if constexpr (std::is_same_v<T, precision::tf32>) to[i] = __uint_as_float(__float_as_uint(from.x[i]) & ~0x1fffu);
    else to[i] = from.x[i];
  }
}

}  // namespace detail

template <typename Fragment>
KERNELJUDGE_INLINE void fill_fragment(Fragment& to, const typename Fragment::storage_element_type& value) {
  for (auto& element : to.x) element = value;
}

template <typename Fragment>
KERNELJUDGE_INLINE void load_matrix_sync(Fragment& to, const typename Fragment::storage_element_type* matrix,
                                         unsigned stride, layout_t layout) {
  const int lane = detail::enter(matrix, stride);
  for (int i = 0; i < Fragment::num_elements; ++i)
    to.x[i] = detail::at<Fragment>(matrix, stride, layout == mem_row_major, lane, i);
  __syncwarp();
}

template <typename Use, int m, int n, int k, typename T, typename Layout, typename Element>
KERNELJUDGE_INLINE void load_matrix_sync(fragment<Use, m, n, k, T, Layout>& to, const Element* matrix, unsigned stride) {
  static_assert(!std::is_void_v<Layout>, "loading an accumulator needs a layout");
  load_matrix_sync(to, matrix, stride, std::is_same_v<Layout, row_major> ? mem_row_major : mem_col_major);
}

template <typename Fragment>
KERNELJUDGE_INLINE void store_matrix_sync(typename Fragment::storage_element_type* matrix, const Fragment& from,
                                          unsigned stride, layout_t layout) {
  const int lane = detail::enter(matrix, stride);
  for (int i = 0; i < Fragment::num_elements; ++i)
    detail::at<Fragment>(matrix, stride, layout == mem_row_major, lane, i) = from.x[i];
  __syncwarp();
}

template <int m, int n, int k, typename D, typename T, typename LayoutA, typename LayoutB, typename C>
KERNELJUDGE_INLINE void mma_sync(fragment<accumulator, m, n, k, D>& d, const fragment<matrix_a, m, n, k, T, LayoutA>& a,
                                 const fragment<matrix_b, m, n, k, T, LayoutB>& b,
                                 const fragment<accumulator, m, n, k, C>& c, bool saturates = false) {
  double of_a[m * k / 32], of_b[k * n / 32], sums[m * n / 32];
  detail::widen(a, of_a);
  detail::widen(b, of_b);
  detail::widen(c, sums);
  kerneljudge_::Product product{m, n, k, of_a, of_b, sums};
  kerneljudge_::multiply(product);
  for (int i = 0; i < m * n / 32; ++i) {
    if constexpr (std::is_same_v<D, __half>) d.x[i] = __double2half(sums[i]);
    else if constexpr (std::is_same_v<D, int>) d.x[i] = saturates ? __double2int_rn(sums[i]) : int((long long)sums[i]);
    else d.x[i] = sums[i];
  }
}

}  // namespace nvcuda::wmma
