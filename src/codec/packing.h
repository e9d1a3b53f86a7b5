#pragma once

#include <bit>
#include <cmath>
#include <unordered_map>

#include "codec/codec.h"

// A compact binary form, from the same `fields` as the JSON. It is stored, so those lists may grow only at their ends.
//
// Numbers are LEB128. A struct is a bit for each member that is not empty, and then those members. A list is its
// length and its items. A text or an enumerator's name is 0, its length and its bytes, or else the number of an
// earlier one, from 1. A fraction is twice its thousandths where that is exact, or else 1 and its 64 bits.
namespace gpumend::codec {
namespace detail {

template <class T>
bool is_empty(const T& value) {
  if constexpr (is_a<T, std::optional>) {
    return !value;
  } else if constexpr (is_a<T, std::vector> || std::is_same_v<T, std::string>) {
    return value.empty();
  } else {
    return false;
  }
}

// Hands each member of a struct to a function.
template <class Function>
struct Members {
  Function each;

  template <class T>
  void operator()(const char*, T& value, const KeyDoc& = {}) {
    each(value);
  }
  template <class T>
  void required(const char*, T& value, const KeyDoc& = {}) {
    each(value);
  }
};

template <class T, class Function>
void for_members(T& value, Function each) {
  Members<Function> members{std::move(each)};
  fields(members, value);
}

class Packer {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_unsigned_v<T>) {
      number(value);
    } else if constexpr (std::is_same_v<T, double>) {
      fraction(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      text(value);
    } else if constexpr (Named<T>) {
      text(name_of(value));
    } else if constexpr (std::is_same_v<T, NodeName>) {
      text(value.str());
    } else if constexpr (std::is_same_v<T, PciAddress>) {
      for (const unsigned each : {value.domain, 0U + value.bus, 0U + value.device, 0U + value.function}) number(each);
    } else if constexpr (std::is_same_v<T, Time>) {
      put(value.time_since_epoch());
    } else if constexpr (is_a<T, std::chrono::duration>) {
      number(static_cast<std::uint64_t>(value.count()));
    } else if constexpr (is_a<T, std::optional>) {
      if (value) put(*value);
    } else if constexpr (is_a<T, std::vector>) {
      number(value.size());
      for (const auto& each : value) put(each);
    } else {
      T& whole = const_cast<T&>(value);  // it is only read
      std::uint64_t present = 0;
      unsigned place = 0;
      for_members(whole, [&](const auto& each) { present |= std::uint64_t{!is_empty(each)} << place++; });
      number(present);
      for_members(whole, [&](const auto& each) {
        if (!is_empty(each)) put(each);
      });
    }
  }

  // A copy, which has no room to spare.
  [[nodiscard]] std::string bytes() const { return bytes_; }

 private:
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
    bytes_ += static_cast<char>(value);
  }

  void fraction(double value) {
    const double thousandths = std::round(value * 1000);
    if (value > 0 && value < 1e12 && thousandths / 1000 == value)
      return number(2 * static_cast<std::uint64_t>(thousandths));
    number(1);
    number(std::bit_cast<std::uint64_t>(value));
  }

  void text(std::string_view value) {
    const auto [known, fresh] = texts_.try_emplace(value, texts_.size() + 1);
    if (!fresh) return number(known->second);
    number(0);
    number(value.size());
    bytes_ += value;
  }

  std::string bytes_;
  std::unordered_map<std::string_view, std::size_t> texts_;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  void take(T& value) {
    if constexpr (std::is_unsigned_v<T>) {
      value = static_cast<T>(number());
    } else if constexpr (std::is_same_v<T, double>) {
      const std::uint64_t first = number();
      value = first == 1 ? std::bit_cast<double>(number()) : static_cast<double>(first >> 1U) / 1000;
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = text();
    } else if constexpr (Named<T>) {
      const auto known = from_name<T>(text());
      require(known.has_value());
      value = known.value_or(value);
    } else if constexpr (std::is_same_v<T, NodeName>) {
      value = checked(NodeName::parse(text()), {});
    } else if constexpr (std::is_same_v<T, PciAddress>) {
      take(value.domain);
      for (std::uint8_t* each : {&value.bus, &value.device, &value.function}) take(*each);
    } else if constexpr (std::is_same_v<T, Time>) {
      value = Time(Duration(static_cast<std::int64_t>(number())));
    } else if constexpr (is_a<T, std::chrono::duration>) {
      value = T(static_cast<std::int64_t>(number()));
    } else if constexpr (is_a<T, std::optional>) {
      take(value.emplace());
    } else if constexpr (is_a<T, std::vector>) {
      value.resize(length());
      for (auto& each : value) take(each);
    } else {
      std::uint64_t present = number();
      for_members(value, [&](auto& each) {
        if ((present & 1U) != 0) take(each);
        present >>= 1U;
      });
      require(present == 0);
    }
  }

  void finish() const { require(rest_.empty()); }

 private:
  static void require(bool sound) {
    if (!sound) throw Mismatch({}, "the bytes are damaged");
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(!rest_.empty() && shift < 64);
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
  }

  std::size_t length() {
    const std::uint64_t count = number();
    require(count <= rest_.size());
    return count;
  }

  std::string_view text() {
    if (const std::uint64_t earlier = number(); earlier > 0) {
      require(earlier <= texts_.size());
      return texts_[earlier - 1];
    }
    const std::size_t size = length();
    texts_.push_back(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return texts_.back();
  }

  std::string_view rest_;
  std::vector<std::string_view> texts_;
};

}  // namespace detail

template <class T>
[[nodiscard]] std::string pack(const T& value) {
  detail::Packer packer;
  packer.put(value);
  return packer.bytes();
}

template <class T>
[[nodiscard]] Result<T> unpack(std::string_view bytes) {
  T value{};
  try {
    detail::Unpacker unpacker(bytes);
    unpacker.take(value);
    unpacker.finish();
  } catch (const detail::Mismatch& mismatch) {
    return fail("{}", mismatch.what());
  }
  return value;
}

}  // namespace gpumend::codec
