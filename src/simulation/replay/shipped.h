#pragma once

#include <algorithm>

#include "base/text.h"

namespace gpumend {

// The files in replay/, which are compiled in.
std::vector<TextFile> replay_files();

namespace replay {

// `name` is one of them, without the folder.
[[nodiscard]] inline TextFile shipped(std::string_view name) {
  const std::vector<TextFile> files = replay_files();
  return *std::ranges::find(files, fmt::format("replay/{}", name), &TextFile::name);
}

}  // namespace replay
}  // namespace gpumend
