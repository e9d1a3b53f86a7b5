#pragma once

#include <map>
#include <string>

#include "base/result.h"
#include "cli/remote.h"

// Tokens, backups and audits. Each returns the exit code.
namespace gpumend {

// Only the secret goes to standard output, so that it can be sent to a file.
[[nodiscard]] int create_token(const Remote& remote, const std::map<std::string, std::string>& keys);

// `audit` is the API's JSON. `done` says what else was done.
[[nodiscard]] int show_audit(const Result<std::string>& audit, const std::string& done, bool json);
[[nodiscard]] int audit_remotely(const Remote& remote, const std::string& anchor);

}  // namespace gpumend
