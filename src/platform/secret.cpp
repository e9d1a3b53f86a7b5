#include "platform/secret.h"

#include <fmt/format.h>
#include <openssl/sha.h>
#include <sys/random.h>

#include <algorithm>
#include <array>

#include "model/text.h"
#include "platform/file.h"

namespace gpumend {

Result<std::string> new_secret() {
  std::array<unsigned char, 32> bytes{};
  if (::getrandom(bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size())) {
    return fail("cannot get random bytes: {}", last_error());
  }
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string digest(std::string_view secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), hash.data());
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

bool plausible_secret(std::string_view secret) {
  return secret.size() >= 16 && secret.size() <= 512 &&
         std::ranges::all_of(secret, [](char c) { return c > ' ' && c <= '~'; });
}

Result<std::string> read_secret(const std::filesystem::path& path) {
  const auto text = read_file(path, 4096);
  if (!text) return failure(text);
  std::string_view secret = *text;
  consume(secret, "\xef\xbb\xbf");
  secret = trim(secret);
  if (!plausible_secret(secret)) {
    return fail("{} does not hold a token: expected one word of 16 or more characters", path.string());
  }
  return std::string(secret);
}

Result<std::string> read_or_make_secret(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::exists(path, error)) return read_secret(path);
  auto secret = new_secret();
  if (!secret) return secret;
  if (const auto saved = replace_file(path, *secret + "\n", Durability::survives_power_loss); !saved)
    return failure(saved);
  return secret;
}

}  // namespace gpumend
