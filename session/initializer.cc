#include "tenon/session/initializer.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace tenon {

Initializer Initializer::Constant(double value) { return {.offset = value}; }

Initializer Initializer::Value(AnyTensor value) {
  return {.source = Source::kValue, .value = std::move(value)};
}

Initializer Initializer::FromTensor(std::string name) {
  return {.source = Source::kTensor, .tensor = std::move(name)};
}

Initializer Initializer::RandomUniform(double low, double high, Seed seed) {
  return {Source::kUniform, low, high - low, Fan::kNone, seed};
}

Initializer Initializer::RandomNormal(double mean, double deviation, Seed seed) {
  return {Source::kNormal, mean, deviation, Fan::kNone, seed};
}

Initializer Initializer::TruncatedNormal(double mean, double deviation, Seed seed) {
  return {Source::kTruncatedNormal, mean, deviation, Fan::kNone, seed};
}

Initializer Initializer::GlorotUniform(Seed seed) {
  return {Source::kUniform, 0, 1, Fan::kMean, seed};
}

Initializer Initializer::GlorotNormal(Seed seed) {
  return {Source::kTruncatedNormal, 0, 1, Fan::kMean, seed};
}

Initializer Initializer::HeUniform(Seed seed) { return {Source::kUniform, 0, 2, Fan::kIn, seed}; }

Initializer Initializer::HeNormal(Seed seed) {
  return {Source::kTruncatedNormal, 0, 2, Fan::kIn, seed};
}

std::string Initializer::Describe() const {
  if (source == Source::kConstant) return absl::StrCat("constant ", offset);
  if (source == Source::kValue) return absl::StrCat("value ", value.Describe());
  if (source == Source::kTensor) return absl::StrCat("from tensor '", tensor, "'");
  const std::string seeded = seed.has_value() ? absl::StrCat(", seed ", *seed) : "";
  if (fan != Fan::kNone) {
    return absl::StrCat(fan == Fan::kIn ? "He " : "Glorot ",
                        source == Source::kUniform ? "uniform" : "normal", seeded);
  }
  if (source == Source::kUniform)
    return absl::StrCat("uniform from ", offset, " to ", offset + scale, seeded);
  return absl::StrCat(source == Source::kNormal ? "" : "truncated ", "normal of mean ", offset,
                      " and deviation ", scale, seeded);
}

}  // namespace tenon
