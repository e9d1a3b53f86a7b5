#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

namespace gpumend {

// Like std::optional, but it takes only a pointer's room while it is empty. For what is large and seldom there.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(T value) : held_(std::make_unique<T>(std::move(value))) {}  // NOLINT(*-explicit-*): as std::optional
  Boxed(const Boxed& other) : held_(other ? std::make_unique<T>(*other) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(Boxed other) noexcept {
    held_.swap(other.held_);
    return *this;
  }
  ~Boxed() = default;

  T& emplace() { return *(held_ = std::make_unique<T>()); }
  void reset() { held_.reset(); }

  [[nodiscard]] bool has_value() const { return held_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  T& operator*() { return checked(); }
  const T& operator*() const { return checked(); }
  T* operator->() { return &checked(); }
  const T* operator->() const { return &checked(); }

  bool operator==(const Boxed& other) const { return held_ && other ? *held_ == *other : !held_ && !other; }

 private:
  [[nodiscard]] T& checked() const {
    if (!held_) throw std::logic_error("an empty box was opened");
    return *held_;
  }

  std::unique_ptr<T> held_;
};

}  // namespace gpumend
