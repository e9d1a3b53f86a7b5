#pragma once

#include <memory>

#include "base/time.h"
#include "store/database.h"

namespace gpumend {

// The two keys of the advisory lock that the leader's connection holds.
constexpr std::string_view leader_lock = "1735423341, hashtext(current_schema())";

enum class Password : bool { forbidden, allowed };

// Whether libpq can read it: a URL, or words such as "host=db user=gpumend". The error does not quote it.
[[nodiscard]] Result<> check_postgres_url(const std::string& url, Password password);

// A server that makes no progress for `patience` has failed. After any failure the connection is closed for good, so
// that nothing can be committed with a part missing, and the leader's lock is let go.
[[nodiscard]] Result<std::unique_ptr<Database>> open_postgres(const std::string& url, const std::string& password,
                                                              Duration patience);

}  // namespace gpumend
