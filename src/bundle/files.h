#pragma once

#include <string>
#include <vector>

#include "bundle/unpack.h"

namespace gpumend {

struct InputFile {
  std::string path;  // "-" for standard input
  bool asked_for = true;

  [[nodiscard]] std::string name() const;
};

// Lists the file itself, or the plain files in and below a folder. What cannot be listed goes into `unread`.
[[nodiscard]] std::vector<InputFile> list_files(const std::vector<std::string>& paths,
                                                std::vector<std::string>& unread);

[[nodiscard]] Result<ByteSource> open_bytes(const InputFile& file);

// `bytes` must outlive the source that is returned.
[[nodiscard]] ByteSource bytes_of(std::string_view bytes);

}  // namespace gpumend
