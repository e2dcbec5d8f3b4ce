// The part of the thin header that needs a GPU.
#include <torch/extension.h>

#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAMathCompat.h>
#include <c10/cuda/CUDAStream.h>

template <typename T>
__global__ void mix(const T* x, T* y) {
  const T value = x[threadIdx.x];
  y[threadIdx.x] = value * value + T(0.1) / (value + 3) + T(exp(value)) + T(c10::cuda::compat::tanh(float(value)));
}

__global__ void transpose(const torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> x,
                          torch::PackedTensorAccessor64<float, 2> y) {
  const float value = x[blockIdx.x][threadIdx.x];
  y[threadIdx.x][blockIdx.x] = abs(value) + __half2float(__float2half(value)) + __bfloat162float(__float2bfloat16(value));
}

// x is 4 x 6.
std::vector<torch::Tensor> kernels(torch::Tensor x) {
  const at::cuda::CUDAGuard by_device(x.device()), by_index(x.get_device());
  const at::cuda::OptionalCUDAGuard maybe(device_of(x));
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  std::vector<torch::Tensor> outputs;
  for (const auto type : {at::kFloat, at::kDouble, at::kHalf, at::kBFloat16}) {
    const auto in = x.cpu().cuda().to(type), out = torch::empty_like(in);
    AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, type, "mix", [&] {
      mix<scalar_t><<<1, in.numel(), 0, stream>>>(in.data_ptr<scalar_t>(), out.data_ptr<scalar_t>());
      C10_CUDA_KERNEL_LAUNCH_CHECK();
    });
    outputs.push_back(out);
  }
  const auto turned = torch::empty({6, 4}, torch::device(torch::kCUDA)), product = torch::empty({4, 4}, x.options());
  transpose<<<4, 6, 0, stream>>>(x.packed_accessor32<float, 2, torch::RestrictPtrTraits>(), turned.packed_accessor64<float, 2>());
  AT_CUDA_CHECK(cudaGetLastError());
  const float one = 1, zero = 0, *data = x.data_ptr<float>();
  cublasSgemm(at::cuda::getCurrentCUDABlasHandle(), CUBLAS_OP_T, CUBLAS_OP_N, 4, 4, 6, &one, data, 6, data, 6, &zero,
              product.data_ptr<float>(), 4);
  c10::cuda::device_synchronize();
  outputs.insert(outputs.end(), {turned, product});
  return outputs;
}

std::string cuda_facts(torch::Tensor x) {
  const c10::cuda::CUDAStream current = c10::cuda::getCurrentCUDAStream(x.get_device());
  const cudaDeviceProp* first = at::cuda::getDeviceProperties(0);
  std::ostringstream text;
  text << (current.stream() == at::cuda::getDefaultCUDAStream().stream()) << int(current.device_index())
       << int(c10::cuda::current_device()) << at::cuda::getCurrentDeviceProperties()->multiProcessorCount
       << first->major << (at::cuda::getCurrentCUDABlasLtHandle() != nullptr);
  try {
    C10_CUDA_CHECK(cudaErrorInvalidValue);
  } catch (const c10::Error& error) {
    text << std::string(error.what()).substr(0, 28);
  }
  return text.str();
}
