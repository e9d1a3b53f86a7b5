#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace gpumend {

// The next bytes, which stay valid until the next call. Empty at the end.
using ByteSource = std::function<Result<std::string_view>()>;

struct UnpackLimits {
  unsigned depth = 4;  // a .tar.gz is two
  std::uint64_t files = 100'000;
  // What one input unpacks to may be `allowance` bytes, and `ratio` times what has been read of it.
  std::uint64_t allowance = 256U << 20U;
  std::uint64_t ratio = 200;
};

struct UnpackVisitor {
  // `member` is false for the input itself, compressed or not. It need not read to the end.
  std::function<Result<>(const std::string& name, bool member, const ByteSource& bytes)> file;
  std::function<void(const std::string& name, const Error& error)> failed;
};

// Shows the visitor each plain file in gz, xz, zstd, bzip2, tar and zip, told by their first bytes. It writes
// nothing to disk, follows no link and runs no program. Returns false if it stopped at the limit on files or bytes.
bool unpack(const std::string& name, const ByteSource& input, const UnpackLimits& limits, const UnpackVisitor& visitor);

}  // namespace gpumend
