// Early returns for any status type with ok(), and any result type with ok() and status().
#pragma once

#include <utility>

#define TN_RETURN_IF_ERROR(...)                                         \
  do {                                                                  \
    if (auto tn_status = (__VA_ARGS__); !tn_status.ok()) [[unlikely]] { \
      return tn_status;                                                 \
    }                                                                   \
  } while (false)

// TN_ASSIGN_OR_RETURN(Tensor value, ctx.Input(1));
#define TN_ASSIGN_OR_RETURN(target, ...) \
  TN_ASSIGN_OR_RETURN_AS(TN_JOIN(tn_result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define TN_ASSIGN_OR_RETURN_AS(result, target, ...) \
  auto result = (__VA_ARGS__);                      \
  if (!result.ok()) [[unlikely]]                    \
    return std::move(result).status();              \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define TN_JOIN(a, b) TN_JOIN_EXPANDED(a, b)
#define TN_JOIN_EXPANDED(a, b) a##b
