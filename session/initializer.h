// Initial values for the variables that variable_scope.h makes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tenon/host/tensor.h"

namespace tenon {

// A recipe, which becomes nodes of a graph. With a seed, a random one gives the same values in each
// new session. The Glorot and He recipes take the last two axes as inputs and outputs.
struct Initializer {
  using Seed = std::optional<int64_t>;

  static Initializer Zeros() { return Constant(0); }
  static Initializer Ones() { return Constant(1); }
  // Every element is `value`, which an integer or bool dtype must hold exactly.
  static Initializer Constant(double value);
  static Initializer Value(AnyTensor value);
  // The graph's tensor of that name, which may be another variable or be computed from others.
  static Initializer FromTensor(std::string name);

  static Initializer RandomUniform(double low, double high, Seed seed = {});
  static Initializer RandomNormal(double mean, double deviation, Seed seed = {});
  // Redraws what lies more than two deviations from the mean.
  static Initializer TruncatedNormal(double mean, double deviation, Seed seed = {});
  static Initializer GlorotUniform(Seed seed = {});
  static Initializer GlorotNormal(Seed seed = {});
  static Initializer HeUniform(Seed seed = {});
  static Initializer HeNormal(Seed seed = {});

  // As in "uniform from -1 to 1, seed 7".
  std::string Describe() const;

  // The rest is for Tenon's own use.

  enum class Source { kConstant, kValue, kTensor, kUniform, kNormal, kTruncatedNormal };
  // What the variance is inversely proportional to.
  enum class Fan { kNone, kIn, kMean };

  Source source = Source::kConstant;
  // An element is offset + scale * draw. With a fan, `scale` is the variance times that fan.
  double offset = 0;
  double scale = 0;
  Fan fan = Fan::kNone;
  Seed seed = {};
  AnyTensor value = {};
  std::string tensor = {};
};

}  // namespace tenon
