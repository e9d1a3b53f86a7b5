#pragma once

#include <filesystem>
#include <memory>

#include "store/database.h"

namespace gpumend {

enum class IfAbsent : bool { fail, create };

[[nodiscard]] Result<std::unique_ptr<Database>> open_sqlite(const std::filesystem::path& path, IfAbsent if_absent);

}  // namespace gpumend
