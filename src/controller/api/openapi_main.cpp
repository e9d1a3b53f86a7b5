// Prints the OpenAPI document, for scripts/generate-api. This program is not installed.

#include <cstdio>

#include "controller/api/api.h"
#include "controller/api/openapi.h"

int main() {
  try {
    return std::puts(gpumend::openapi_document(gpumend::Api().routes()).c_str()) < 0 ? 1 : 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
