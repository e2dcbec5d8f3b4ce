// Every operator of the thin header, as a function, as a method, or both.
#include <ATen/ATen.h>
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/Tensor.h>
#include <ATen/TensorUtils.h>
#include <ATen/core/Tensor.h>
#include <torch/types.h>

using Tensor = torch::Tensor;
using Tensors = std::vector<Tensor>;

// x is 4 x 6.
Tensors factories(Tensor x) {
  const auto like = x.options();
  const auto plain = torch::TensorOptions().dtype(torch::kFloat64).device(x.device()).layout(torch::kStrided);
  const std::vector<int64_t> shape{2, 3};
  const std::array<int64_t, 2> fixed{3, 1};
  const int64_t raw[] = {1, 2};
  return {
      torch::arange(5, like), torch::arange(1, 2, 0.25, plain), torch::empty(shape, like).zero_(),
      torch::empty_like(x).fill_(3), torch::empty_strided({2, 3}, {1, 2}, like).fill_(true), torch::eye(3, like),
      torch::full({2}, 1.5f), torch::full({2}, 7), torch::full({2}, true), torch::full_like(x, uint8_t(200)),
      torch::full({1}, UINT64_MAX, torch::kFloat64), torch::full({1}, at::Half(0.1f), plain), torch::full({}, 1LL << 40),
      torch::linspace(0, 1, 7, like), x.new_empty(fixed).zero_(), x.new_full(raw, -2), x.new_ones({2}), x.new_zeros(3),
      torch::ones({2}, torch::dtype(torch::kInt32)), torch::ones({2}, torch::dtype(x.dtype())), torch::ones_like(x, torch::kHalf),
      torch::ones({2}, torch::device(x.device()).requires_grad(false).pinned_memory(false)), torch::ones({1}, torch::kCPU),
      torch::rand({3}, like), torch::rand_like(x), torch::randn({3}, plain), torch::randn_like(x),
      torch::zeros(x.sizes(), like.dtype(at::kLong)), torch::zeros_like(x.t()), at::zeros({2, 2}, x.dtype()),
      at::zeros_like(x.t(), at::MemoryFormat::Contiguous), torch::zeros({2}, like.device("cpu")),
      torch::zeros({2, 3, 2, 2}, like).contiguous(at::MemoryFormat::ChannelsLast),
      torch::empty({2, 3, 2, 2}, like.memory_format(at::MemoryFormat::ChannelsLast)).zero_(),
      x.to(torch::kBFloat16), x.to(plain), x.to(torch::kCPU), x.to(x.device(), torch::kF16), x.to(x.to(at::kInt)),
      x.to(plain.dtype()), x.to(x.device(), plain.dtype()), x.toType(torch::kInt8), x.cpu(), x.clone().copy_(x.flip({0})),
  };
}

// The types that operators take, by their own names.
Tensors arguments(Tensor x) {
  const int64_t last = 1;
  const at::OptionalIntArrayRef dimensions(last);
  const c10::OptionalArrayRef<int64_t> every;
  const std::optional<at::Generator> generator;
  const Tensors both{x, x};
  Tensors all{x.sum(dimensions), x.sum(every), torch::randn({2}, generator), torch::cat(at::ITensorListRef(both)), Tensor()};
  all.back() = x;
  all.push_back(x.to(torch::kF64, torch::kStrided, x.device(), false, false, true, c10::nullopt));
  for (const at::Scalar& value : {at::Scalar(), at::Scalar(int8_t(-3)), at::Scalar(int16_t(-300)), at::Scalar(uint16_t(60000)),
                                  at::Scalar(4000000000u), at::Scalar(-(1L << 40))}) {
    all.push_back(torch::full({1}, value));
  }
  return all;
}

Tensors shapes(Tensor x) {
  const auto index = torch::arange(2, x.options().dtype(torch::kLong));
  const Tensors both{x, -x};
  return {
      x.as_strided({2, 2}, {1, 3}, 1), torch::cat({x, x}, 1), torch::cat(both), x.chunk(2, 1)[1], x.detach(),
      torch::constant_pad_nd(x, {1, 2}, 0.5), x[0].expand({2, -1}), x[1].expand_as(x), x.flatten(), x.index_select(1, index),
      x.narrow(1, 2, 3), x.permute({1, 0}), x.repeat({2, 1}), x.t().reshape({-1}), x.reshape_as(x.t()),
      x.clone().resize_({3}), x.select(1, -1), x.slice(1, 1, INT64_MAX, 2), x.slice(0, INT64_MIN, 2),
      x.slice(0, c10::nullopt, -1), x.split(3, 1)[0], x.split({1, 3})[1], x.unsqueeze(0).squeeze(), x.unsqueeze(2).squeeze(2),
      torch::stack(both, 1), torch::stack(at::TensorList(both)), x.transpose(0, 1).contiguous(), index.type_as(x),
      x.view({3, 8}), x.view(-1), x.view(torch::kInt32), x.view_as(x), x[1][2],
  };
}

Tensors arithmetic(Tensor x) {
  const Tensor y = x.flip({1}), positive = x.abs() + 0.5, mask = x.relu().to(torch::kBool), half = x.to(torch::kHalf);
  Tensor changed = x.clone(), assigned = x.clone();
  changed += y, changed += 1, changed -= x, changed -= 0.3, changed *= y, changed *= 3, changed /= positive, changed /= 7;
  assigned[0] = y[1], assigned[1] = 2.5;
  const Tensor row = y[3];
  assigned[2] = row;
  return {
      x + y, x + 0.1, 0.1 + x, x - y, x - 2, 0.1 - x, x * y, x * 0.3f, 3 * x, x / y, x / 3, 0.3 / x, 0.1 - half, 0.1 / half,
      changed, assigned, x.add(y, 2), x.clone().add_(1.5), x.div(y, "floor"), x.clone().div_(3), x.mul(2), x.clone().mul_(y),
      x.neg(), torch::sub(x, y), x.clone().sub_(y, 0.5), x.clamp(-0.5, 0.5), torch::clamp(x, c10::nullopt, 0.1),
      x.clone().clamp_(0), x.clamp_max(0.2), x.clamp_min(y), torch::exp(x), positive.log(), torch::maximum(x, y),
      torch::minimum(x, y), x.pow(2), torch::pow(2, x), x.reciprocal(), torch::rsqrt(positive), positive.sqrt(), x.tril(),
      torch::triu(x, 1), torch::where(mask, x, y), torch::where(mask, x, 0.5), x.masked_fill(mask, -1),
      x.clone().masked_fill_(mask, 2), torch::elu(x, 0.5), torch::gelu(x), torch::gelu(x, "tanh"), torch::hardsigmoid(x),
      torch::hardswish(x), torch::hardtanh(x), torch::leaky_relu(x, 0.1), torch::mish(x), x.clone().relu_(), x.sigmoid(),
      torch::silu(x), torch::softplus(x), torch::tanh(x),
  };
}

Tensors reductions(Tensor x) {
  Tensor product = torch::empty({4, 4}, x.options()), second = product.clone(), third = product.clone();
  Tensor batched = product.unsqueeze(0).clone();
  const Tensor stacked = x.unsqueeze(0), t = x.t();
  const std::vector<int64_t> all{0, 1};
  const auto [largest, where] = x.max(1, true);
  return {
      x.amax({0}), x.amin(1), x.argmax(), torch::argmin(x, 1, true), x.cumprod(1), torch::cumsum(x, 0), largest,
      x.gather(1, where), torch::log_softmax(x, 1), x.logsumexp({1}), x.max(), torch::max(x, -x), x.mean(), x.mean({0}, true),
      std::get<1>(torch::min(x, 0)), x.softmax(-1), x.sum(), x.sum(1), x.sum(all), torch::sum(x, {0}, true, torch::kF64),
      torch::addmm(x.select(1, 0), x, t, 0.5, 2), at::addmm_out(product, x.select(1, 0), x, t), stacked.bmm(t.unsqueeze(0)),
      at::bmm_out(batched, stacked, t.unsqueeze(0)), torch::einsum("ij,kj->ik", {x, x}), torch::linear(x, x),
      torch::linear(x, x, x.select(1, 0)), x.matmul(t), at::matmul_out(second, x, t), torch::mm(t, x), at::mm_out(third, x, t),
  };
}

// volume is 2 x 2 x 4 x 4 x 4.
Tensors layers(Tensor volume) {
  const Tensor image = volume.select(2, 0), line = image.select(2, 0), channels = line[0].select(1, 0).contiguous();
  const c10::optional<Tensor> nothing;
  return {
      torch::adaptive_avg_pool2d(image, {2, 1}), torch::adaptive_avg_pool3d(volume, {1, 1, 2}), torch::avg_pool1d(line, 2),
      torch::avg_pool2d(image, {2, 2}, {1, 1}, {1, 1}, false, false), torch::avg_pool3d(volume, 2),
      torch::batch_norm(image, channels, channels, channels, channels.abs(), false, 0.1, 1e-5, false),
      torch::conv1d(line, line), torch::conv2d(image, image, channels, {1, 2}, {1, 1}), torch::conv2d(image, image, {}, 1, "valid"),
      torch::conv3d(volume, volume, Tensor()), torch::conv_transpose1d(line, line, channels, 2),
      torch::conv_transpose2d(image, image), torch::conv_transpose3d(volume, volume),
      at::convolution(image, image, nothing, {1, 1}, {0, 0}, {1, 1}, false, {0, 0}, 1), torch::group_norm(image, 2, channels),
      torch::instance_norm(image, nothing, nothing, nothing, nothing, true, 0.1, 1e-5, false), torch::layer_norm(image, {4}),
      torch::max_pool1d(line, 2), torch::max_pool2d(image, {2, 2}, {1, 1}), torch::max_pool3d(volume, 2),
  };
}
