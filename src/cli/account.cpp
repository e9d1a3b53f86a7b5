#include "cli/account.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace gpumend {

Result<Account> Account::find(const std::string& name) {
  std::vector<char> buffer(1U << 16U);
  passwd entry{};
  passwd* found = nullptr;
  ::getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return fail("this host has no user '{}'", printable(name));
  return Account{name, entry.pw_uid, entry.pw_gid};
}

bool Account::may_read(const std::filesystem::path& file) const {
  struct stat seen{};
  if (::stat(file.c_str(), &seen) != 0) return false;
  if (seen.st_uid == user_id) return (seen.st_mode & S_IRUSR) != 0;

  int count = 1 << 16;  // the most that Linux allows
  std::vector<gid_t> groups(static_cast<std::size_t>(count));
  ::getgrouplist(name.c_str(), group_id, groups.data(), &count);
  groups.resize(static_cast<std::size_t>(count));
  const bool in_group = std::ranges::find(groups, seen.st_gid) != groups.end();
  return (seen.st_mode & (in_group ? S_IRGRP : S_IROTH)) != 0;
}

}  // namespace gpumend
