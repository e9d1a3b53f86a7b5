#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "controller/http/certificate.h"

namespace gpumend {

struct SelfSigned {
  std::string certificate;  // in PEM
  std::string key;          // in PEM, with no password
};

// Makes a key and a server's certificate for `names`, which are host names or IP addresses. Clients trust the
// certificate itself, and it can sign no other.
[[nodiscard]] Result<SelfSigned> make_self_signed(std::span<const std::string> names, Time from, Time until);

// Whether a client that connects to this host name or IP address would accept the certificate's names.
[[nodiscard]] bool is_valid_for(const Certificate& certificate, const std::string& name);

}  // namespace gpumend
