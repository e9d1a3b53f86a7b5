#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "base/result.h"

namespace gpumend {

// A user of this host.
struct Account {
  std::string name;
  uid_t user_id = 0;
  gid_t group_id = 0;

  [[nodiscard]] static Result<Account> find(const std::string& name);

  // By the file's owner, group and mode. Access lists, and the folders on the way to it, are not looked at.
  [[nodiscard]] bool may_read(const std::filesystem::path& file) const;
};

}  // namespace gpumend
