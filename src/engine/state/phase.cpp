#include "engine/state/phase.h"

#include <utility>

namespace gpumend {

Phase phase_named(Stage stage) {
  const auto all = []<std::size_t... index>(std::index_sequence<index...>) {
    return std::array{Phase(std::in_place_index<index>)...};
  }(std::make_index_sequence<std::variant_size_v<Phase>>());
  return all.at(static_cast<std::size_t>(stage));
}

}  // namespace gpumend
