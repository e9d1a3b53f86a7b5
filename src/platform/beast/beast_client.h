#pragma once

#include <memory>

#include "platform/http_client.h"

namespace gpumend {

// The agent's HTTP client, which only has to reach a controller. The agent does not use libcurl, whose thirty shared
// libraries would tie it to one distribution, double its memory and make its hook too slow.
[[nodiscard]] std::unique_ptr<HttpClient> make_beast_client(const ServerAddress& server, Duration timeout,
                                                            const ServerTrust& trust);

}  // namespace gpumend
