// Lends variables' memory to an embedder's own kernels.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/variable.h"

namespace tenon {
namespace internal {
class VariableLocks;
}

enum class BorrowMode { kRead, kWrite };

// Keeps variables locked while it lives. Queue work on a variable's stream before it ends; the work
// itself may finish later. It must end on the thread that made it.
//
// Meanwhile that thread's ops on a borrowed variable fail, unless both only read. Its ops on other
// variables fail if they have to wait for ten seconds, so borrow all that you need in one call.
template <BorrowMode kMode>
class Borrow {
 public:
  // One variable's memory.
  struct View {
    // A device address. For writing, no snapshot shares it.
    std::conditional_t<kMode == BorrowMode::kWrite, void*, const void*> data;
    DType dtype;
    Shape shape;
    size_t bytes;
    SP_Stream stream;
  };

  static absl::StatusOr<Borrow> Of(std::span<const AnyVariable> variables);
  static absl::StatusOr<Borrow> Of(std::initializer_list<AnyVariable> variables) {
    return Of(std::span(variables.begin(), variables.size()));
  }
  static absl::StatusOr<Borrow> Of(const AnyVariable& variable) {
    return Of(std::span(&variable, 1));
  }

  Borrow(Borrow&&) noexcept;
  ~Borrow();

  // In the order of the variables.
  const View& operator[](size_t index) const { return views_[index]; }

 private:
  Borrow();

  std::vector<AnyVariable> variables_;  // Outlives the locks.
  std::unique_ptr<internal::VariableLocks> locks_;
  std::vector<View> views_;
};

using ReadBorrow = Borrow<BorrowMode::kRead>;
using WriteBorrow = Borrow<BorrowMode::kWrite>;

}  // namespace tenon
