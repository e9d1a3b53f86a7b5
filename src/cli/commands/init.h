#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gpumend {

struct InitOptions {
  std::string user;                // whom the service runs as; empty to find out
  std::vector<std::string> names;  // for the certificate, before this host's own
  std::filesystem::path root = "/";
};

// `gpumend init`: sets up the controller's host. It first decides on every file, and writes none if it would have to
// replace something that the site has made. Returns the exit code.
[[nodiscard]] int init_controller(const InitOptions& options, bool json);

}  // namespace gpumend
