#include "platform/secret.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <sys/random.h>

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"
#include "platform/file.h"

namespace gpumend {
namespace {

// The decoder's own error quotes the text, which is a secret here.
Result<std::string> read_decoded(const std::filesystem::path& path, std::size_t limit) {
  return read_file(path, limit).and_then([&](const std::string& bytes) -> Result<std::string> {
    auto text = decode_text(bytes);
    return text ? text : fail("{} is not text in UTF-8; save it as UTF-8", path.string());
  });
}

}  // namespace

Result<std::string> SecretSource::read() const {
  const std::string place = file.empty() ? "the variable " + variable : file.string();
  Result<std::string> text = fail("{} is not set", place);
  if (!file.empty()) {
    text = read_decoded(file, 65536);
  } else if (const char* value = std::getenv(variable.c_str())) {  // NOLINT(concurrency-mt-unsafe): nothing sets any
    text = value;
  }
  if (!text) return text;
  std::string_view secret = *text;
  while (secret.ends_with('\n') || secret.ends_with('\r')) secret.remove_suffix(1);
  if (secret.empty()) return fail("{} is empty", place);
  if (!is_one_line(secret)) return fail("{} must hold one line of plain text", place);
  return std::string(secret);
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                    static_cast<int>(bytes.size()));
  return text;
}

Result<std::string> from_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == ' ' || c == '\n' || c == '\r'; });
  std::string bytes(digits.size(), '\0');
  const int size =
      ::EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(digits.data()), static_cast<int>(digits.size()));
  const auto padding = std::ranges::count(digits, '=');
  if (size < padding) return fail("it is not base64");
  bytes.resize(static_cast<std::size_t>(size - padding));
  return bytes;
}

std::string sign(std::string_view key, std::string_view message) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  ::HMAC(::EVP_sha256(), key.data(), static_cast<int>(key.size()),
         reinterpret_cast<const unsigned char*>(message.data()), message.size(), hash.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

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
  const auto text = read_decoded(path, 4096);
  if (!text) return failure(text);
  const std::string_view secret = trim(*text);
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
