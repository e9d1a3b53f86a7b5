#pragma once

#include <span>
#include <string_view>

#include "catalog/catalog.h"

namespace gpumend {

// The ways in which a readable line can start. A word that stands before such a start must be a label.
struct KnownStarts {
  const Catalog* catalog = nullptr;         // if set, the kernel's messages and the tools' output are known
  std::span<const std::string_view> texts;  // other starts, letter for letter

  [[nodiscard]] bool empty() const { return catalog == nullptr && texts.empty(); }
  // `rest` is what is left of the line `whole` without the word that may be a label.
  [[nodiscard]] bool include(std::string_view rest, std::string_view whole) const;
};

}  // namespace gpumend
