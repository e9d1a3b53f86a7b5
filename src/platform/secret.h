#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "model/result.h"

namespace gpumend {

// 256 random bits, in hex.
[[nodiscard]] Result<std::string> new_secret();

// SHA-256, in hex. Secrets are stored and compared only in this form.
[[nodiscard]] std::string digest(std::string_view secret);

// Whether it is long enough not to be guessed, and can stand in an HTTP header as it is.
[[nodiscard]] bool plausible_secret(std::string_view secret);

[[nodiscard]] Result<std::string> read_secret(const std::filesystem::path& path);

// Writes a new secret there first if there is no such file.
[[nodiscard]] Result<std::string> read_or_make_secret(const std::filesystem::path& path);

}  // namespace gpumend
