// CUTLASS. On Hopper the copy engine feeds two warpgroups, and two blocks share the rows of b that they both need.
// That engine needs rows of whole 16 bytes, so other widths of c, and other GPUs, get the kernel for Ampere.
// Without NDEBUG, the assertions make ptxas run one wgmma at a time.
// flags: -DNDEBUG
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include <stdexcept>

using namespace cutlass;
using cute::Int, cute::Shape;

using In = float;
using Out = float;
using Sum = float;
constexpr int IN_VECTOR = 16 / sizeof(In), OUT_VECTOR = 16 / sizeof(Out);

using Block = Shape<Int<128>, Int<256>, Int<8 * IN_VECTOR>>;
using Cluster = Shape<Int<2>, Int<1>, Int<1>>;
using Epilogue = epilogue::collective::CollectiveBuilder<
    arch::Sm90, arch::OpClassTensorOp, Block, Cluster, epilogue::collective::EpilogueTileAuto, Sum, Sum, void,
    layout::RowMajor, OUT_VECTOR, Out, layout::RowMajor, OUT_VECTOR, epilogue::TmaWarpSpecializedCooperative,
    epilogue::fusion::ScaledAcc<Out, Sum>>::CollectiveOp;
using Mainloop = gemm::collective::CollectiveBuilder<
    arch::Sm90, arch::OpClassTensorOp, In, layout::RowMajor, IN_VECTOR, In, layout::ColumnMajor, IN_VECTOR, Sum, Block,
    Cluster, gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
    gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
using Hopper = gemm::device::GemmUniversalAdapter<gemm::kernel::GemmUniversal<Shape<int, int, int>, Mainloop, Epilogue>>;

using Ampere = gemm::device::Gemm<
    In, layout::RowMajor, In, layout::ColumnMajor, Out, layout::RowMajor, Sum, arch::OpClassTensorOp, arch::Sm80,
    gemm::GemmShape<128, 128, 4 * IN_VECTOR>, gemm::GemmShape<64, 64, 4 * IN_VECTOR>,
    gemm::GemmShape<16, 8, 2 * IN_VECTOR>, epilogue::thread::LinearCombination<Out, 1, Sum, Sum>,
    gemm::threadblock::GemmIdentityThreadblockSwizzle<>, 4, IN_VECTOR, IN_VECTOR, false, arch::OpMultiplyAdd>;

static int attribute(cudaDeviceAttr which) {
  int value = 0;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

static Status on_hopper(const In* a, const In* b, Out* c, int m, int n, int k) {
  Hopper::Arguments arguments{gemm::GemmUniversalMode::kGemm, {m, n, k}};
  arguments.mainloop = {a, {k, {}, 0}, b, {k, {}, 0}};
  arguments.epilogue.ptr_D = c;
  arguments.epilogue.dD = {n, {}, 0};
  arguments.hw_info.sm_count = attribute(cudaDevAttrMultiProcessorCount);
  arguments.scheduler.max_swizzle_size = 1;
  return Hopper().run(arguments);
}

void solve(const float* a, const float* b, float* c, int m, int n, int k) {
  const Status status = attribute(cudaDevAttrComputeCapabilityMajor) == 9 && n % OUT_VECTOR == 0
                            ? on_hopper(a, b, c, m, n, k)
                            : Ampere()({{m, n, k}, {a, k}, {b, k}, {c, n}, {c, n}});
  if (status != Status::kSuccess) throw std::runtime_error(cutlassGetStatusString(status));
}
