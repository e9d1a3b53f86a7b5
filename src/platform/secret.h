#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"

namespace gpumend {

// Where a password, a token or a URL is kept. It is read at each use, so it can be rotated, and errors never quote it.
struct SecretSource {
  std::filesystem::path file;
  std::string variable;  // of the environment, if there is no file

  // One line, without its ending.
  [[nodiscard]] Result<std::string> read() const;
  bool operator==(const SecretSource&) const = default;
};

[[nodiscard]] std::string to_base64(std::string_view bytes);
[[nodiscard]] Result<std::string> from_base64(std::string_view text);

// HMAC-SHA256, in hex.
[[nodiscard]] std::string sign(std::string_view key, std::string_view message);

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
