// OpenSSL looks for the system's certificate authorities where the system that built it keeps them. A program that
// has OpenSSL inside it runs on other systems too, so the linker sends OpenSSL's question here (--wrap).
// SSL_CERT_FILE still comes first, since OpenSSL does not ask when that is set.

#include <unistd.h>

#include <array>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker chooses these names
extern "C" const char* __real_X509_get_default_cert_file();

extern "C" const char* __wrap_X509_get_default_cert_file() {
  const std::array files{
      __real_X509_get_default_cert_file(),
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian and Ubuntu
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // RHEL, Fedora and Amazon Linux
      "/etc/pki/tls/certs/ca-bundle.crt",                   // their older name for it
      "/etc/ssl/ca-bundle.pem",                             // SUSE
  };
  for (const char* file : files) {
    if (::access(file, R_OK) == 0) return file;
  }
  return files.front();
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
