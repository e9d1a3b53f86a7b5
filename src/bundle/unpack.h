#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace gpumend {

// Each call returns the next bytes, which stay valid until the call after it. They are empty at the end.
using ByteSource = std::function<Result<std::string_view>()>;

struct UnpackLimits {
  unsigned depth = 4;  // a .tar.gz is two
  std::uint64_t files = 100'000;
  // One input may unpack to `allowance` bytes, plus `ratio` times what has been read of it so far.
  std::uint64_t allowance = 256U << 20U;
  std::uint64_t ratio = 200;
};

// Goes through the plain files in one input, which may be packed with gz, xz, zstd, bzip2, tar and zip. Formats are
// told by their first bytes. It writes nothing to disk, follows no link and runs no program.
//
//   while (const auto file = unpacker.next_file()) ... unpacker.read() ...
class Unpacker {
 public:
  struct File {
    std::string name;
    bool member = false;  // false for the input itself, compressed or not
    Result<> opened;      // an error if this is an archive that could not be opened, or not be read to its end
  };

  Unpacker(std::string name, ByteSource input, const UnpackLimits& limits);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker();

  // Returns nothing at the end, which comes early if a limit is passed. The last file need not be read to its end.
  [[nodiscard]] std::optional<File> next_file();
  // The next bytes of a file that was opened, as from a `ByteSource`.
  [[nodiscard]] Result<std::string_view> read();

  // An error once the input has held more files or bytes than the limits allow.
  [[nodiscard]] const Result<>& within_limits() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpumend
