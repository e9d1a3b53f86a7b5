#pragma once

#include <optional>

#include "codec/yaml/node.h"

// The form in which the build puts YAML files into the programs, so that no command has to parse the catalog.
namespace gpumend::yaml {

[[nodiscard]] std::string precompile(const Node& top);

// None if `precompile` did not make this text.
[[nodiscard]] std::optional<Node> read_precompiled(std::string_view text);

}  // namespace gpumend::yaml
