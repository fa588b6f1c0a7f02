// cuDNN's other layers against their definitions, and their gradients against differences. Arguments name cases.
// nvcc: -lcudnn
#include "dnn_graph.cuh"
#include "whose.cuh"

template <class F>
Values mapped(const Values& values, F function) {
  Values results(values.size());
  std::transform(values.begin(), values.end(), results.begin(), function);
  return results;
}

// Combines the elements of `x` that go to each element of a tensor with these sizes.
template <class F>
Values folded(const Sizes& of, const Values& x, const Sizes& sizes, double start, F combine) {
  Values results(count_of(sizes), start);
  each_index(of, [&](const Sizes& index, size_t i) {
    results[number_of(sizes, index)] = combine(results[number_of(sizes, index)], x[i]);
  });
  return results;
}

cudnnActivationDescriptor_t activation(cudnnActivationMode_t mode, double coefficient = 0) {
  cudnnActivationDescriptor_t made;
  DNN(cudnnCreateActivationDescriptor(&made));
  DNN(cudnnSetActivationDescriptor(made, mode, CUDNN_PROPAGATE_NAN, coefficient));
  return made;
}

void arithmetic() {
  const Sizes sizes{2, 32, 3, 5};
  Tensor a(F32, sizes), last(F32, sizes, LAST), bias(F32, {1, 32, 1, 1}), gaps(F32, sizes, GAPS), half(F16, sizes);
  const Factor one(F32, 1), zero(F32, 0), two(F32, 2);
  Values repeated(a.values.size()), larger(a.values.size());
  each_index(sizes, [&](const Sizes& index, size_t i) {
    repeated[i] = bias.values[index[1]];
    larger[i] = std::max(2 * a.values[i], repeated[i]);
  });
  last.spoil();
  DNN(cudnnTransformTensor(handle(), one, BOTH(a), zero, BOTH(last)));
  last.holds("transform", a.values);
  DNN(cudnnTransformTensor(handle(), two, BOTH(a), one, BOTH(gaps)));
  gaps.holds("transform with gaps", a.values, 2, 1);
  last.set(last.values);
  DNN(cudnnAddTensor(handle(), two, BOTH(bias), one, BOTH(last)));
  last.holds("add", repeated, 2, 1);

  cudnnOpTensorDescriptor_t operation;
  DNN(cudnnCreateOpTensorDescriptor(&operation));
  DNN(cudnnSetOpTensorDescriptor(operation, CUDNN_OP_TENSOR_MAX, CUDNN_DATA_FLOAT, CUDNN_PROPAGATE_NAN));
  DNN(cudnnOpTensor(handle(), operation, two, BOTH(a), one, BOTH(bias), zero, BOTH(a)));
  a.holds("maximum", larger);
  DNN(cudnnSetTensor(handle(), BOTH(half), Factor(F16, 1.5)));
  DNN(cudnnScaleTensor(handle(), BOTH(half), two));
  half.holds("set and scale", Values(half.values.size(), 3));
  DNN(cudnnConvolutionBackwardBias(handle(), one, BOTH(a), two, BOTH(bias)));
  bias.holds("bias gradient", folded(sizes, larger, bias.sizes, 0, std::plus<>()), 1, 2);
}

void reduce(cudnnReduceTensorOp_t op, const Tensor& a, const Sizes& sizes, const Values& want,
            const vector<u32>& want_indices = {}) {
  Tensor c(a.type, sizes);
  cudnnReduceTensorDescriptor_t reduction;
  DNN(cudnnCreateReduceTensorDescriptor(&reduction));
  DNN(cudnnSetReduceTensorDescriptor(reduction, op, CUDNN_DATA_FLOAT, CUDNN_PROPAGATE_NAN,
                                     cudnnReduceTensorIndices_t(!want_indices.empty()), CUDNN_32BIT_INDICES));
  size_t bytes = 0, index_bytes = 0;
  DNN(cudnnGetReductionWorkspaceSize(handle(), reduction, a.descriptor, c.descriptor, &bytes));
  DNN(cudnnGetReductionIndicesSize(handle(), reduction, a.descriptor, c.descriptor, &index_bytes));
  Dev<u8> space(bytes + 1);
  Dev<u32> indices(index_bytes / 4 + 1);
  DNN(cudnnReduceTensor(handle(), reduction, indices, index_bytes, space, bytes, Factor(F32, 1), BOTH(a),
                        Factor(F32, 0), BOTH(c)));
  c.holds("reduction " + std::to_string(op), want);
  for (size_t i = 0; i < want_indices.size(); i++) expect("indices", i, indices.host()[i], want_indices[i]);
}

void reductions() {
  Tensor a(F32, {3, 4, 50, 200});
  const Sizes all{1, 1, 1, 1}, columns{1, 1, 1, 200}, rows{3, 4, 1, 1};
  auto sum = [&](const Sizes& sizes, auto term) {
    return folded(a.sizes, mapped(a.values, term), sizes, 0, std::plus<>());
  };
  reduce(CUDNN_REDUCE_TENSOR_NORM1, a, all, sum(all, [](double x) { return fabs(x); }));
  reduce(CUDNN_REDUCE_TENSOR_AVG, a, columns, sum(columns, [](double x) { return x / 600; }));
  reduce(CUDNN_REDUCE_TENSOR_NORM2, a, rows,
         mapped(sum(rows, [](double x) { return x * x; }), [](double x) { return sqrt(x); }));
  vector<u32> places = random_vector<u32>(12, 0, 9999);
  for (size_t row = 0; row < places.size(); row++) a.values[row * 10000 + places[row]] = -2;
  a.set(a.values);
  reduce(CUDNN_REDUCE_TENSOR_MIN, a, rows, Values(12, -2), places);
}

// `layer` reads `x.values`. `forward` and `backward` blend with alpha 2 and beta 1.
void check_layer(const std::string& what, Tensor& x, Tensor& y, const std::function<Values()>& layer,
                 const std::function<void(Factor, Factor)>& forward,
                 const std::function<void(Factor, Tensor& dy, Factor, Tensor& dx)>& backward, Layout layout = FIRST) {
  const Factor one(x.type, 1), two(x.type, 2);
  forward(two, one);
  y.holds(what, layer(), 2, 1);
  forward(one, Factor(x.type, 0));
  Tensor dy(y.type, y.sizes, layout), dx(x.type, x.sizes, layout);
  backward(two, dy, one, dx);
  dx.holds(what + "'s gradient", gradient(layer, x.values, dy.values), 2, 1, DIFFERENCES);
}

void activations(Type type) {
  const std::pair<cudnnActivationMode_t, double (*)(double)> functions[] = {
      {CUDNN_ACTIVATION_SIGMOID, sigmoid},
      {CUDNN_ACTIVATION_TANH, [](double x) { return tanh(x); }},
      {CUDNN_ACTIVATION_CLIPPED_RELU, [](double x) { return std::clamp(x, 0.0, 1.5); }},
      {CUDNN_ACTIVATION_ELU, [](double x) { return x > 0 ? x : 1.5 * expm1(x); }},
  };
  for (const auto& entry : functions) {
    Tensor x(type, {2, 3, 4, 4}), y(type, x.sizes);
    // None lies on a kink.
    x.set(mapped(random_values(96, -3, 3), [](double value) { return value + 1.0 / 128; }));
    const auto descriptor = activation(entry.first, 1.5);
    check_layer(
        "activation " + std::to_string(entry.first), x, y, [&] { return mapped(x.values, entry.second); },
        [&](Factor a, Factor b) { DNN(cudnnActivationForward(handle(), descriptor, a, BOTH(x), b, BOTH(y))); },
        [&](Factor a, Tensor& dy, Factor b, Tensor& dx) {
          DNN(cudnnActivationBackward(handle(), descriptor, a, BOTH(y), BOTH(dy), BOTH(x), b, BOTH(dx)));
        });
  }
}

void softmax(Type type, cudnnSoftmaxAlgorithm_t kind, cudnnSoftmaxMode_t mode) {
  Tensor x(type, {2, 9, 3, 4}), y(type, x.sizes);
  x.set(random_values(216, 95, 100));
  const Sizes sums = mode == CUDNN_SOFTMAX_MODE_CHANNEL ? Sizes{2, 1, 3, 4} : Sizes{2, 1, 1, 1};
  auto layer = [&] {
    Values results = mapped(x.values, [](double value) { return exp(value - 100); });
    const Values totals = folded(x.sizes, results, sums, 0, std::plus<>());
    each_index(x.sizes, [&](const Sizes& index, size_t i) { results[i] /= totals[number_of(sums, index)]; });
    return kind == CUDNN_SOFTMAX_LOG ? mapped(results, [](double value) { return log(value); }) : results;
  };
  check_layer(
      "softmax", x, y, layer,
      [&](Factor a, Factor b) { DNN(cudnnSoftmaxForward(handle(), kind, mode, a, BOTH(x), b, BOTH(y))); },
      [&](Factor a, Tensor& dy, Factor b, Tensor& dx) {
        DNN(cudnnSoftmaxBackward(handle(), kind, mode, a, BOTH(y), BOTH(dy), b, BOTH(dx)));
      });
}

void pooling(cudnnPoolingMode_t mode, Layout layout, const Sizes& image, const Sizes& taps, const Sizes& paddings,
             const Sizes& strides) {
  Sizes sizes = image;
  sizes.insert(sizes.begin(), {2, 4});
  Tensor x(F32, sizes, layout);
  // All differ, and are less than the padding.
  each_index(sizes, [&](const Sizes&, size_t i) { x.values[i] = -1.0 - i * 389 % 1021; });
  x.set(x.values);
  cudnnPoolingDescriptor_t descriptor;
  DNN(cudnnCreatePoolingDescriptor(&descriptor));
  DNN(cudnnSetPoolingNdDescriptor(descriptor, mode, CUDNN_PROPAGATE_NAN, taps.size(), taps.data(), paddings.data(),
                                  strides.data()));
  DNN(cudnnGetPoolingNdForwardOutputDim(descriptor, x.descriptor, sizes.size(), sizes.data()));
  for (size_t i = 0; i < taps.size(); i++)
    CHECK(sizes[2 + i] == (image[i] + 2 * paddings[i] - taps[i]) / strides[i] + 1);
  Tensor y(F32, sizes, layout);
  auto layer = [&] {
    Values results(y.values.size());
    each_index(y.sizes, [&](const Sizes& position, size_t place) {
      double sum = 0, most = -INFINITY, inside = 0;
      Sizes at = position;
      each_index(taps, [&](const Sizes& tap, size_t) {
        for (size_t i = 0; i < tap.size(); i++) {
          at[2 + i] = position[2 + i] * strides[i] - paddings[i] + tap[i];
          if (at[2 + i] < 0 || at[2 + i] >= image[i]) return;
        }
        const double value = x.values[number_of(x.sizes, at)];
        sum += value, most = std::max(most, value), inside++;
      });
      results[place] = mode == CUDNN_POOLING_MAX
                           ? most
                           : sum / (mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING ? count_of(taps) : inside);
    });
    return results;
  };
  check_layer(
      "pooling " + std::to_string(mode), x, y, layer,
      [&](Factor a, Factor b) { DNN(cudnnPoolingForward(handle(), descriptor, a, BOTH(x), b, BOTH(y))); },
      [&](Factor a, Tensor& dy, Factor b, Tensor& dx) {
        DNN(cudnnPoolingBackward(handle(), descriptor, a, BOTH(y), BOTH(dy), BOTH(x), b, BOTH(dx)));
      },
      layout);
}

void response(int channels) {
  Tensor x(F32, {2, 7, 2, 3}), y(F32, x.sizes);
  cudnnLRNDescriptor_t descriptor;
  DNN(cudnnCreateLRNDescriptor(&descriptor));
  DNN(cudnnSetLRNDescriptor(descriptor, channels, 3, 0.75, 2));
  auto layer = [&] {
    Values results = x.values;
    each_index(x.sizes, [&](const Sizes& index, size_t i) {
      double squares = 0;
      for (int c = std::max(0, index[1] - (channels - 1) / 2); c <= std::min(6, index[1] + channels / 2); c++) {
        squares += pow(x.values[i + 6 * (c - index[1])], 2);
      }
      results[i] /= pow(2 + 3 * squares / channels, 0.75);
    });
    return results;
  };
  const auto mode = CUDNN_LRN_CROSS_CHANNEL_DIM1;
  check_layer(
      "response", x, y, layer,
      [&](Factor a, Factor b) { DNN(cudnnLRNCrossChannelForward(handle(), descriptor, mode, a, BOTH(x), b, BOTH(y))); },
      [&](Factor a, Tensor& dy, Factor b, Tensor& dx) {
        DNN(cudnnLRNCrossChannelBackward(handle(), descriptor, mode, a, BOTH(y), BOTH(dy), BOTH(x), b, BOTH(dx)));
      });
}

// `offset` is the mean, which may be far larger than the deviation.
void batch_norm(Type type, Layout layout, cudnnBatchNormMode_t mode, double offset, bool adds_and_rectifies = false) {
  const double epsilon = 1e-3, factor = 0.25;
  const Sizes sizes{5, 4, 4, 4}, own = mode == CUDNN_BATCHNORM_PER_ACTIVATION ? Sizes{1, 4, 4, 4} : Sizes{1, 4, 1, 1};
  const double count = count_of(sizes) / count_of(own);
  const Type wide = sums_of(type);
  Tensor x(type, sizes, layout), y(type, sizes, layout), z(type, sizes, layout), dy(type, sizes, layout),
      dx(type, sizes, layout), dz(type, sizes, layout);
  Tensor scale(wide, own), bias(wide, own), d_scale(wide, own), d_bias(wide, own);
  Tensor running_mean(wide, own), running_variance(wide, own), saved_mean(wide, own), saved_inverse(wide, own);
  x.set(random_values(x.values.size(), offset - 1, offset + 1));
  running_variance.set(random_values(count_of(own), 1, 2));
  Values mean, variance;
  auto normalised = [&](const Values& mean, const Values& variance) {
    Values results(x.values.size());
    each_index(sizes, [&](const Sizes& index, size_t i) {
      const size_t at = number_of(own, index);
      results[i] = (x.values[i] - mean[at]) / sqrt(variance[at] + epsilon) * scale.values[at] + bias.values[at];
      if (adds_and_rectifies) results[i] = std::max(0.0, results[i] + z.values[i]);
    });
    return results;
  };
  auto layer = [&] {
    mean = folded(sizes, x.values, own, 0, [&](double sum, double value) { return sum + value / count; });
    variance.assign(mean.size(), 0);
    each_index(sizes, [&](const Sizes& index, size_t i) {
      variance[number_of(own, index)] += pow(x.values[i] - mean[number_of(own, index)], 2) / count;
    });
    return normalised(mean, variance);
  };
  const Factor one(type, 1), zero(type, 0);
  if (!adds_and_rectifies) {
    DNN(cudnnBatchNormalizationForwardInference(handle(), mode, one, zero, BOTH(x), BOTH(y), BOTH(scale), bias.data,
                                                running_mean.data, running_variance.data, epsilon));
    y.holds("inference", normalised(running_mean.values, running_variance.values));
  }

  const auto ops = adds_and_rectifies ? CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION : CUDNN_BATCHNORM_OPS_BN;
  const auto relu = adds_and_rectifies ? activation(CUDNN_ACTIVATION_RELU) : nullptr;
  const auto like_x = x.descriptor;
  size_t forward_bytes = 0, backward_bytes = 0, reserve_bytes = 0;
  DNN(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(handle(), mode, ops, like_x, like_x, like_x,
                                                               scale.descriptor, relu, &forward_bytes));
  DNN(cudnnGetBatchNormalizationBackwardExWorkspaceSize(handle(), mode, ops, like_x, like_x, like_x, like_x, like_x,
                                                        scale.descriptor, relu, &backward_bytes));
  DNN(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle(), mode, ops, relu, like_x, &reserve_bytes));
  Dev<u8> space(std::max(forward_bytes, backward_bytes) + 1), reserve(reserve_bytes + 1);
  DNN(cudnnBatchNormalizationForwardTrainingEx(handle(), mode, ops, one, zero, BOTH(x), BOTH(z), BOTH(y), BOTH(scale),
                                               bias.data, factor, running_mean.data, running_variance.data, epsilon,
                                               saved_mean.data, saved_inverse.data, relu, space, forward_bytes, reserve,
                                               reserve_bytes));
  // The mean itself is rounded.
  const double rounding = ldexp(4 * offset, -wide.fraction_bits);
  y.holds("training", layer(), 1, 0, rounding);
  saved_mean.holds("saved mean", mean);
  saved_inverse.holds("saved inverse", mapped(variance, [&](double value) { return 1 / sqrt(value + epsilon); }));
  running_mean.holds("running mean", mean, factor, 1 - factor);
  running_variance.holds("running variance", variance, factor * count / (count - 1), 1 - factor);
  DNN(cudnnBatchNormalizationBackwardEx(handle(), mode, ops, one, zero, one, zero, BOTH(x), BOTH(y), BOTH(dy), BOTH(dz),
                                        BOTH(dx), BOTH(scale), bias.data, d_scale.data, d_bias.data, epsilon,
                                        saved_mean.data, saved_inverse.data, relu, space, backward_bytes, reserve,
                                        reserve_bytes));
  const double tolerance = std::max(rounding, DIFFERENCES);
  dx.holds("data gradient", gradient(layer, x.values, dy.values), 1, 0, tolerance);
  d_scale.holds("scale gradient", gradient(layer, scale.values, dy.values), 1, 0, tolerance);
  d_bias.holds("bias gradient", gradient(layer, bias.values, dy.values), 1, 0, tolerance);
  if (adds_and_rectifies) return dz.holds("addend gradient", gradient(layer, z.values, dy.values));

  // The same through the newer names.
  const auto kind = cudnnNormMode_t(mode);
  const auto alone = CUDNN_NORM_OPS_NORM;
  const auto algorithm = CUDNN_NORM_ALGO_STANDARD;
  const auto like_scale = scale.descriptor;
  const vector<Tensor*> results{&y, &dx, &d_scale, &d_bias, &saved_mean, &saved_inverse};
  vector<Values> before;
  for (Tensor* result : results) before.push_back(result->get()), result->spoil();
  DNN(cudnnNormalizationForwardTraining(handle(), kind, alone, algorithm, one, zero, BOTH(x), BOTH(scale), bias.data,
                                        factor, like_scale, nullptr, nullptr, epsilon, saved_mean.data,
                                        saved_inverse.data, nullptr, nullptr, nullptr, BOTH(y), space, forward_bytes,
                                        reserve, reserve_bytes, 1));
  DNN(cudnnNormalizationBackward(handle(), kind, alone, algorithm, one, zero, one, zero, BOTH(x), BOTH(y), BOTH(dy),
                                 nullptr, nullptr, BOTH(dx), BOTH(scale), bias.data, d_scale.data, d_bias.data, epsilon,
                                 like_scale, saved_mean.data, saved_inverse.data, nullptr, space, backward_bytes,
                                 reserve, reserve_bytes, 1));
  for (size_t i = 0; i < results.size(); i++) results[i]->holds("normalization", before[i]);
  DNN(cudnnNormalizationForwardInference(handle(), kind, alone, algorithm, one, zero, BOTH(x), BOTH(scale), bias.data,
                                         BOTH(running_mean), running_variance.data, nullptr, nullptr, nullptr, BOTH(y),
                                         epsilon, 1));
  y.holds("normalization's inference", normalised(running_mean.get(), running_variance.get()));
}

void dropout() {
  Tensor x(F32, {4, 10, 20, 25}), y(F32, x.sizes), dx(F32, x.sizes);
  x.set(random_values(x.values.size(), 1, 2));
  size_t state_bytes = 0, reserve_bytes = 0;
  DNN(cudnnDropoutGetStatesSize(handle(), &state_bytes));
  DNN(cudnnDropoutGetReserveSpaceSize(x.descriptor, &reserve_bytes));
  Dev<u8> states(state_bytes), reserve(reserve_bytes);
  cudnnDropoutDescriptor_t descriptor;
  DNN(cudnnCreateDropoutDescriptor(&descriptor));
  auto draw = [&](int seed) {
    if (seed) DNN(cudnnSetDropoutDescriptor(descriptor, handle(), 0.25, states, state_bytes, seed));
    DNN(cudnnDropoutForward(handle(), descriptor, BOTH(x), BOTH(y), reserve, reserve_bytes));
    return y.get();
  };
  // The share of the places that both drop, which is 1/16 for independent draws, with a deviation of 0.0017.
  auto both_drop = [](const Values& first, const Values& second, size_t shift = 0) {
    double count = 0;
    for (size_t i = 0; i < first.size(); i++) count += first[i] == 0 && second[(i + shift) % first.size()] == 0;
    return count / first.size();
  };
  const Values first = draw(1), second = draw(0), other = draw(2);
  expect_near("dropped", 0, both_drop(first, first), 0.25, 0.015);
  for (double share :
       {both_drop(first, second), both_drop(first, other), both_drop(first, first, 1), both_drop(second, first, 1)}) {
    expect_near("dropped twice", 0, share, 0.0625, 0.008);
  }
  expect("the same seed", draw(1), first);
  Values want = x.values;
  for (size_t i = 0; i < want.size(); i++) want[i] *= first[i] == 0 ? 0 : 1 / 0.75;
  y.holds("kept", want);
  DNN(cudnnDropoutBackward(handle(), descriptor, BOTH(x), BOTH(dx), reserve, reserve_bytes));
  dx.holds("gradient", want);
}

void transformer() {
  const Sizes sizes{2, 3, 4, 5};
  Tensor maps(F32, {2, 2, 3}), d_maps(F32, maps.sizes), grid(F32, {2, 4, 5, 2}), d_grid(F32, grid.sizes),
      x(F32, {2, 3, 6, 4}), y(F32, sizes);
  cudnnSpatialTransformerDescriptor_t descriptor;
  DNN(cudnnCreateSpatialTransformerDescriptor(&descriptor));
  DNN(cudnnSetSpatialTransformerNdDescriptor(descriptor, CUDNN_SAMPLER_BILINEAR, CUDNN_DATA_FLOAT, 4, sizes.data()));
  auto points = [&] {
    Values results(grid.values.size());
    each_index(grid.sizes, [&](const Sizes& index, size_t i) {
      const double* row = &maps.values[6 * index[0] + 3 * index[3]];
      results[i] = row[0] * (index[2] / 2.0 - 1) + row[1] * (index[1] / 1.5 - 1) + row[2];
    });
    return results;
  };
  DNN(cudnnSpatialTfGridGeneratorForward(handle(), descriptor, maps.data, grid.data));
  grid.holds("grid", points());
  DNN(cudnnSpatialTfGridGeneratorBackward(handle(), descriptor, d_grid.data, d_maps.data));
  d_maps.holds("maps' gradient", gradient(points, maps.values, d_grid.values));

  // Some lie outside the image, and none on a pixel.
  grid.set(mapped(random_values(grid.values.size(), -1.5, 1.5), [](double value) { return value + 1.0 / 128; }));
  auto layer = [&] {
    Values results(y.values.size());
    each_index(sizes, [&](const Sizes& index, size_t i) {
      const double* point = &grid.values[number_of(grid.sizes, {index[0], index[2], index[3], 0})];
      auto tent = [](double coordinate, int size, int pixel) {
        return std::max(0.0, 1 - fabs((coordinate + 1) * (size - 1) / 2 - pixel));
      };
      for (int pixel = 0; pixel < 24; pixel++) {
        results[i] += x.values[i / 20 * 24 + pixel] * tent(point[0], 4, pixel % 4) * tent(point[1], 6, pixel / 4);
      }
    });
    return results;
  };
  check_layer(
      "sampler", x, y, layer,
      [&](Factor a, Factor b) {
        DNN(cudnnSpatialTfSamplerForward(handle(), descriptor, a, BOTH(x), grid.data, b, BOTH(y)));
      },
      [&](Factor a, Tensor& dy, Factor b, Tensor& dx) {
        DNN(cudnnSpatialTfSamplerBackward(handle(), descriptor, a, BOTH(x), b, BOTH(dx), a, BOTH(dy), grid.data, b,
                                          d_grid.data));
        d_grid.holds("grid's gradient", gradient(layer, grid.values, dy.values), 2, 1);
      });
}

// The reference tries every path. The last sample has too few times for its labels.
void ctc(cudnnLossNormalizationMode_t mode, bool on_device) {
  const int letters = 4;
  const vector<Sizes> labels{{1, 2}, {3, 3, 1}, {2}, {1, 1, 1, 1}};
  const Sizes all_labels{1, 2, 3, 3, 1, 2, 1, 1, 1, 1}, counts{2, 3, 1, 4}, times{5, 5, 3, 5};
  const bool is_softmax = mode == CUDNN_LOSS_NORMALIZATION_SOFTMAX;
  Tensor x(F32, {5, 4, letters}), dx(F32, x.sizes), costs(F32, {4, 1, 1});
  auto probabilities = [&] {
    Values results = mapped(x.values, [](double value) { return exp(value); });
    const Values totals = folded(x.sizes, results, {5, 4, 1}, 0, std::plus<>());
    for (size_t i = 0; i < results.size(); i++) results[i] /= totals[i / letters];
    return results;
  };
  if (!is_softmax) x.set(probabilities());
  // NVIDIA's library leaves the times after a sample's end as they are.
  for (int time : {3, 4}) std::fill_n(&dx.values[(time * 4 + 2) * letters], letters, 0);
  dx.set(dx.values);
  auto layer = [&] {
    const Values given = is_softmax ? probabilities() : x.values;
    Values results(4);
    for (int sample = 0; sample < 3; sample++) {
      each_index(Sizes(times[sample], letters), [&](const Sizes& path, size_t) {
        int next = 0;
        double likelihood = 1;
        for (size_t time = 0; time < path.size(); time++) {
          likelihood *= given[(time * 4 + sample) * letters + path[time]];
          if (path[time] == 0 || (time > 0 && path[time] == path[time - 1])) continue;
          if (next == counts[sample] || labels[sample][next++] != path[time]) return;
        }
        if (next == counts[sample]) results[sample] += likelihood;
      });
      results[sample] = -log(results[sample]);
    }
    return results;
  };
  cudnnCTCLossDescriptor_t descriptor;
  DNN(cudnnCreateCTCLossDescriptor(&descriptor));
  DNN(cudnnSetCTCLossDescriptor_v9(descriptor, CUDNN_DATA_FLOAT, mode, CUDNN_CTC_ZERO_OOB_GRADIENTS, 4));
  const auto algorithm = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
  size_t bytes = 0;
  if (on_device) {
    DNN(cudnnGetCTCLossWorkspaceSize_v8(handle(), algorithm, descriptor, x.descriptor, dx.descriptor, &bytes));
    Dev<u8> space(bytes);
    DNN(cudnnCTCLoss_v8(handle(), algorithm, descriptor, BOTH(x), Dev<int>(all_labels), Dev<int>(counts),
                        Dev<int>(times), costs.data, BOTH(dx), bytes, space));
  } else {
    DNN(cudnnGetCTCLossWorkspaceSize(handle(), x.descriptor, dx.descriptor, all_labels.data(), counts.data(),
                                     times.data(), algorithm, descriptor, &bytes));
    Dev<u8> space(bytes);
    DNN(cudnnCTCLoss(handle(), BOTH(x), all_labels.data(), counts.data(), times.data(), costs.data, BOTH(dx), algorithm,
                     descriptor, space, bytes));
  }
  costs.holds("costs", layer());
  const Values want = gradient(layer, x.values, Values(4, 1));
  Values got = dx.get();
  // For a letter that no path takes, NVIDIA's library gives the probability itself.
  for (size_t i = 0; i < got.size(); i++) got[i] *= is_softmax || want[i] != 0 || fabs(got[i] - x.values[i]) > 1e-6;
  expect_close("gradient", got, want, F32.tolerance);
}

// A few to a graph, since each graph is a kernel.
void pointwise() {
  using Function = std::pair<cudnnPointwiseMode_t, double (*)(double, double)>;
  const vector<vector<Function>> chains = {
      {{CUDNN_POINTWISE_MUL, [](double x, double b) { return x * b; }},
       {CUDNN_POINTWISE_GELU_FWD, [](double x, double) { return x * (1 + erf(x / sqrt(2))) / 2; }},
       {CUDNN_POINTWISE_SUB, [](double x, double b) { return x - b; }},
       {CUDNN_POINTWISE_SWISH_FWD, [](double x, double) { return x * sigmoid(x); }},
       {CUDNN_POINTWISE_ELU_FWD, [](double x, double) { return x > 0 ? x : expm1(x); }}},
      {{CUDNN_POINTWISE_GELU_APPROX_TANH_FWD,
        [](double x, double) { return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2; }},
       {CUDNN_POINTWISE_DIV, [](double x, double b) { return x / b; }},
       {CUDNN_POINTWISE_SOFTPLUS_FWD, [](double x, double) { return log1p(exp(x)); }},
       {CUDNN_POINTWISE_RSQRT, [](double x, double) { return 1 / sqrt(x); }},
       {CUDNN_POINTWISE_LOG, [](double x, double) { return log(x); }}},
  };
  for (const auto& chain : chains) {
    Tensor x(F32, {2, 8, 4, 4}, LAST), b(F32, {1, 8, 1, 1}, LAST), y(F32, x.sizes, LAST);
    b.set(random_values(8, 0.5, 2));
    Graph graph;
    Node value = graph.tensor(x);
    Values want = x.values;
    for (const Function& link : chain) {
      const Node result = &link == &chain.back() ? graph.tensor(y) : graph.tensor(y, nullptr);
      const bool is_binary = link.first < CUDNN_POINTWISE_ABS;
      value =
          graph.pointwise(link.first, is_binary ? vector<Node>{value, graph.tensor(b)} : vector<Node>{value}, result);
      for (size_t i = 0; i < want.size(); i++) want[i] = link.second(want[i], b.values[i / 16 % 8]);
    }
    DNN(graph.run(false));
    y.holds("pointwise", want);
  }
}

// Causal, with two heads of queries for each of keys. On lavapipe the scores are so many that the batch is split.
void attention() {
  // NVIDIA's library takes only the exact graph that cudnn-frontend builds.
  if (!is_cuvee()) return;
  constexpr int BATCH = 3, HEADS = 4, GROUPS = 2, QUERIES = 150, KEYS = 200, DEPTH = 8;
  Tensor q(F16, {BATCH, HEADS, QUERIES, DEPTH}), k(F16, {BATCH, GROUPS, KEYS, DEPTH}), v(F16, k.sizes, GAPS);
  Tensor o(F16, q.sizes), totals(F32, {BATCH, HEADS, QUERIES, 1}), masked(F32, {1, 1, 1, 1});
  masked.set({-1000});
  Graph graph;
  const auto between = [&](int columns) {
    const Sizes sizes = {BATCH, HEADS, QUERIES, columns};
    return graph.tensor(q, nullptr, sizes, Tensor::strides_for(sizes, FIRST));
  };
  const Sizes swapped_strides = {k.strides[0], k.strides[1], 1, DEPTH};
  const Node transposed = graph.tensor(k, nullptr, {BATCH, GROUPS, DEPTH, KEYS}, swapped_strides);
  Node scores = graph.product(graph.tensor(q), graph.reshape(graph.tensor(k), transposed), between(KEYS));
  const Node row = graph.pointwise(CUDNN_POINTWISE_GEN_INDEX, {scores}, between(KEYS), 2);
  const Node column = graph.pointwise(CUDNN_POINTWISE_GEN_INDEX, {scores}, between(KEYS), 3);
  const Node is_seen = graph.pointwise(CUDNN_POINTWISE_CMP_GE, {row, column}, between(KEYS));
  scores = graph.pointwise(CUDNN_POINTWISE_BINARY_SELECT, {scores, graph.tensor(masked), is_seen}, between(KEYS));
  const Node most = graph.reduction(CUDNN_REDUCE_TENSOR_MAX, scores, between(1));
  scores = graph.pointwise(CUDNN_POINTWISE_SUB, {scores, most}, between(KEYS));
  const Node weights = graph.pointwise(CUDNN_POINTWISE_EXP, {scores}, between(KEYS));
  const Node total = graph.reduction(CUDNN_REDUCE_TENSOR_ADD, weights, graph.tensor(totals));
  const Node shares = graph.pointwise(CUDNN_POINTWISE_DIV, {weights, total}, between(KEYS));
  graph.product(shares, graph.tensor(v), graph.tensor(o));
  DNN(graph.run(false));

  Values want(o.values.size()), want_totals(totals.values.size());
  each_index(totals.sizes, [&](const Sizes& index, size_t query) {
    const size_t first = number_of(k.sizes, {index[0], index[1] / (HEADS / GROUPS), 0, 0});
    Values seen(index[2] + 1);
    for (size_t i = 0; i < seen.size() * DEPTH; i++) {
      seen[i / DEPTH] += q.values[query * DEPTH + i % DEPTH] * k.values[first + i];
    }
    const double largest = *std::max_element(seen.begin(), seen.end());
    for (double& score : seen) want_totals[query] += score = exp(score - largest);
    for (size_t i = 0; i < seen.size() * DEPTH; i++) {
      want[query * DEPTH + i % DEPTH] += seen[i / DEPTH] / want_totals[query] * v.values[first + i];
    }
  });
  o.holds("attention", want);
  totals.holds("totals of attention", want_totals);
}

// A status of this category.
#define REFUSED(category, ...) STATUS(category, CUDNN_STATUS_CATEGORY(__VA_ARGS__))

void wrong_calls() {
  const auto bad = CUDNN_STATUS_BAD_PARAM;
  Tensor x(F32, {1, 4, 5, 5}), w(F32, {2, 4, 3, 3}), y(F32, {1, 2, 3, 3}), wide(F32, {1, 2, 4, 4});
  const Factor one(F32, 1);
  cudnnTensorDescriptor_t tensor;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t convolution;
  DNN(cudnnCreateTensorDescriptor(&tensor));
  DNN(cudnnCreateFilterDescriptor(&filter));
  DNN(cudnnCreateConvolutionDescriptor(&convolution));
  REFUSED(bad, cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, -4, 5, 5));
  REFUSED(bad, cudnnSetTensor4dDescriptor(nullptr, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 4, 5, 5));
  REFUSED(bad,
          cudnnSetConvolution2dDescriptor(convolution, 0, 0, 0, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  REFUSED(bad,
          cudnnSetConvolution2dDescriptor(convolution, -1, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  DNN(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 2, 4, 3, 3));
  DNN(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  auto convolve = [&](cudnnTensorDescriptor_t input, void* data, Tensor& output) {
    return cudnnConvolutionForward(handle(), one, input, data, filter, w.data, convolution,
                                   CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, one, BOTH(output));
  };
  REFUSED(bad, convolve(BOTH(x), wide));
  REFUSED(bad, convolve(x.descriptor, nullptr, y));
  REFUSED(bad, convolve(tensor, x.data, y));
  DNN(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 2, 3, 3, 3));
  REFUSED(bad, convolve(BOTH(x), y));
  REFUSED(bad, cudnnActivationForward(handle(), activation(CUDNN_ACTIVATION_RELU), one, BOTH(x), one, BOTH(y)));
  REFUSED(bad,
          cudnnSoftmaxForward(handle(), CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, one, BOTH(x), one, BOTH(y)));
  REFUSED(bad, cudnnBackendFinalize(Node(CUDNN_BACKEND_TENSOR_DESCRIPTOR).descriptor));
  y.holds("after wrong calls", y.values);
  wide.holds("after wrong calls", wide.values);
  char cause[200] = "";
  cudnnGetLastErrorString(cause, sizeof cause);
  CHECK(strlen(cause) > 0 && std::string(cudnnGetErrorString(bad)) == "CUDNN_STATUS_BAD_PARAM");

  // A graph either runs, or is declined in a way that lets the program go on.
  Graph graph;
  Tensor sines(F32, x.sizes);
  graph.pointwise(CUDNN_POINTWISE_SIN, {graph.tensor(x)}, graph.tensor(sines));
  const cudnnStatus_t status = graph.run(false);
  CHECK(!status || CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED);
  sines.holds("sines", status ? sines.values : mapped(x.values, [](double value) { return sin(value); }));
}

int main(int argc, char** argv) {
  return run_cases(
      argc, argv,
      {
          {"arithmetic", arithmetic},
          {"reductions", reductions},
          {"activations", [] { activations(F32); }},
          {"activations_f64", [] { activations(F64); }},
          {"softmax", [] { softmax(F32, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL); }},
          {"log_softmax", [] { softmax(F64, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_INSTANCE); }},
          {"max_pooling", [] { pooling(CUDNN_POOLING_MAX, LAST, {7, 6}, {3, 3}, {1, 1}, {2, 2}); }},
          {"tiled_pooling", [] { pooling(CUDNN_POOLING_MAX, FIRST, {4, 6}, {2, 2}, {0, 0}, {2, 2}); }},
          {"mean_pooling",
           [] {
             pooling(CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, FIRST, {3, 4, 5}, {2, 3, 2}, {1, 1, 0}, {1, 1, 3});
           }},
          {"padded_pooling",
           [] { pooling(CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING, FIRST, {5, 5}, {3, 3}, {1, 1}, {1, 1}); }},
          {"response", [] { response(5); }},
          {"even_response", [] { response(4); }},
          {"batch_norm", [] { batch_norm(F32, FIRST, CUDNN_BATCHNORM_SPATIAL, 1000); }},
          {"batch_norm_per_activation", [] { batch_norm(F64, FIRST, CUDNN_BATCHNORM_PER_ACTIVATION, 0); }},
          {"batch_norm_fused", [] { batch_norm(F16, LAST, CUDNN_BATCHNORM_SPATIAL_PERSISTENT, 0, true); }},
          {"dropout", dropout},
          {"transformer", transformer},
          {"ctc", [] { ctc(CUDNN_LOSS_NORMALIZATION_SOFTMAX, false); }},
          {"ctc_on_device", [] { ctc(CUDNN_LOSS_NORMALIZATION_SOFTMAX, true); }},
          {"ctc_of_probabilities", [] { ctc(CUDNN_LOSS_NORMALIZATION_NONE, false); }},
          {"pointwise", pointwise},
          {"attention", attention},
          {"wrong_calls", wrong_calls},
      });
}
