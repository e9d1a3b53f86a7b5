#pragma once

#include <filesystem>
#include <memory>

#include "platform/file.h"
#include "store/database.h"

namespace gpumend {

enum class IfAbsent : bool { fail, create };

[[nodiscard]] Result<std::unique_ptr<Database>> open_sqlite(const std::filesystem::path& path, IfAbsent if_absent);

// Whether there is no such file, or it is empty. Opening it would make SQLite delete its write-ahead log.
[[nodiscard]] bool holds_no_database(const std::filesystem::path& path);
// By its first bytes alone.
[[nodiscard]] bool is_gpumend_database(const Descriptor& file);

// Holds the file against others who call this, by whatever link or mount they reach it. Readers are not kept out.
// Close it only after this process's connections to the file, since closing any descriptor drops SQLite's own locks.
[[nodiscard]] Result<Descriptor> lock_database(const std::filesystem::path& path, IfAbsent if_absent);

}  // namespace gpumend
