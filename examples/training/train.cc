// Trains y = w . table[id] + b, a linear model on an embedding table, and fails unless the mean
// squared error falls below 0.001. Tenon holds the state and runs the optimizers; the gradients are
// worked out here, on the host.
//
// Usage: train PLUGIN_FILE
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

#include "tenon/host/op.h"
#include "tenon/host/optimizers.h"
#include "tenon/host/plugin.h"
#include "tenon/host/variable.h"

namespace {

using tenon::Tensor;
using tenon::Variable;

constexpr int64_t kItems = 200;
constexpr int64_t kWidth = 8;
constexpr int64_t kBatch = 64;
constexpr int kSteps = 400;
constexpr double kGoal = 0.001;

float Label(int64_t id) { return 0.5F + std::sin(static_cast<float>(id)); }

absl::StatusOr<Variable<float>> RandomVariable(tenon::Device& device, const tenon::Shape& shape,
                                               const char* name, std::mt19937& random) {
  TN_ASSIGN_OR_RETURN(const int64_t size, tenon::CountElements(tenon::DType::kFloat, shape));
  std::vector<float> values(size);
  for (float& value : values) value = std::uniform_real_distribution(-0.5F, 0.5F)(random);
  TN_ASSIGN_OR_RETURN(const auto tensor, Tensor<float>::Create(&device, shape, values));
  return Variable<float>::Create(device, tensor, name);
}

absl::StatusOr<std::vector<float>> Fetch(const tenon::AnyTensor& tensor) {
  TN_ASSIGN_OR_RETURN(const auto floats, Tensor<float>::From(tensor));
  return floats.ToVector();
}

struct Model {
  // Takes one step on a batch of ids, and returns the batch's loss before it.
  absl::StatusOr<double> Step(const std::vector<int64_t>& ids) {
    TN_ASSIGN_OR_RETURN(const auto indices, Tensor<int64_t>::Create(tenon::kHost, {kBatch}, ids));
    TN_ASSIGN_OR_RETURN(const tenon::Outputs gathered,
                        tenon::RunOp("ResourceGather", {table.handle(), indices}));
    TN_ASSIGN_OR_RETURN(const auto snapshot, tenon::Snapshot({weights, bias}));
    TN_ASSIGN_OR_RETURN(const std::vector<float> rows, Fetch(gathered[0]));
    TN_ASSIGN_OR_RETURN(const std::vector<float> w, Fetch(snapshot[0]));
    TN_ASSIGN_OR_RETURN(const std::vector<float> b, Fetch(snapshot[1]));

    double loss = 0;
    std::vector<float> d_rows(rows.size());
    std::vector<float> d_w(kWidth);
    float d_b = 0;
    for (int64_t i = 0; i < kBatch; ++i) {
      float error = b[0] - Label(ids[i]);
      for (int64_t k = 0; k < kWidth; ++k) error += w[k] * rows[i * kWidth + k];
      loss += error * error / kBatch;
      const float slope = 2 * error / kBatch;
      d_b += slope;
      for (int64_t k = 0; k < kWidth; ++k) {
        d_w[k] += slope * rows[i * kWidth + k];
        d_rows[i * kWidth + k] = slope * w[k];
      }
    }

    TN_ASSIGN_OR_RETURN(const auto table_gradient,
                        Tensor<float>::Create(tenon::kHost, {kBatch, kWidth}, d_rows));
    TN_ASSIGN_OR_RETURN(const auto weights_gradient,
                        Tensor<float>::Create(tenon::kHost, {kWidth}, d_w));
    TN_ASSIGN_OR_RETURN(const auto bias_gradient, Tensor<float>::Create(tenon::kHost, {}, {d_b}));
    TN_RETURN_IF_ERROR(adagrad.Step({tenon::SparseGradient{ids, table_gradient}}));
    TN_RETURN_IF_ERROR(adam.Step({weights_gradient, bias_gradient}));
    return loss;
  }

  Variable<float> table;
  Variable<float> weights;
  Variable<float> bias;
  tenon::Adagrad adagrad;
  tenon::Adam adam;
};

absl::Status Train(const char* plugin_file) {
  TN_ASSIGN_OR_RETURN(tenon::Plugin * plugin, tenon::LoadPlugin(plugin_file));
  TN_ASSIGN_OR_RETURN(tenon::Device * device, plugin->device(0));

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same.
  TN_ASSIGN_OR_RETURN(const auto table, RandomVariable(*device, {kItems, kWidth}, "table", random));
  TN_ASSIGN_OR_RETURN(const auto weights, RandomVariable(*device, {kWidth}, "weights", random));
  TN_ASSIGN_OR_RETURN(const auto bias, RandomVariable(*device, {}, "bias", random));
  TN_ASSIGN_OR_RETURN(auto adagrad, tenon::Adagrad::Create({table}, {.learning_rate = 1}));
  TN_ASSIGN_OR_RETURN(auto adam, tenon::Adam::Create({weights, bias}, {.learning_rate = 0.01}));
  Model model = {table, weights, bias, std::move(adagrad), std::move(adam)};

  double loss = 0;
  for (int step = 0; step <= kSteps; ++step) {
    std::vector<int64_t> ids(kBatch);
    for (int64_t& id : ids) id = std::uniform_int_distribution<int64_t>(0, kItems - 1)(random);
    TN_ASSIGN_OR_RETURN(loss, model.Step(ids));
    if (step % 100 == 0)
      std::cout << device->name() << " step " << step << ": loss " << loss << '\n';
  }
  return loss < kGoal ? absl::OkStatus() : absl::InternalError("the loss did not fall below 0.001");
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? Train(argv[1]) : absl::InvalidArgumentError("usage: train PLUGIN_FILE");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
