// Preloaded into the browsers, so that their keys and crypto.getRandomValues come from the kernel.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel-random.h"

// Chromium. BoringSSL mixes the kernel's bytes into each draw if it has neither a fast RDRAND nor this way to notice fork().
int madvise(void *address, size_t length, int advice) {
  if (advice != MADV_WIPEONFORK) return syscall(SYS_madvise, address, length, advice);
  errno = EINVAL;
  return -1;
}

// WebKit's TLS.
int gnutls_rnd(int level, void *buffer, size_t length) {
  fill_from_kernel(buffer, length);
  return 0;
}

// WebKit's pages: WTF::cryptographicallyRandomValues(std::span<uint8_t>). A span is passed as its two fields.
void _ZN3WTF29cryptographicallyRandomValuesESt4spanIhLm18446744073709551615EE(void *buffer, size_t length) {
  fill_from_kernel(buffer, length);
}

// WebKit's crypto.subtle. Libgcrypt can read the kernel itself, if it is told so before its first use.
enum { GCRYCTL_SET_PREFERRED_RNG_TYPE = 65, GCRY_RNG_TYPE_SYSTEM = 3 };
extern unsigned gcry_control(int command, ...) __attribute__((weak));

__attribute__((constructor)) static void prefer_system_generator(void) {
  if (gcry_control) gcry_control(GCRYCTL_SET_PREFERRED_RNG_TYPE, GCRY_RNG_TYPE_SYSTEM);
}

// Firefox's pages, and the public random values of its TLS.
int PK11_GenerateRandom(unsigned char *buffer, int length) {
  if (length < 0) return -1;
  fill_from_kernel(buffer, length);
  return 0;
}

int PK11_GenerateRandomOnSlot(void *slot, unsigned char *buffer, int length) {
  return PK11_GenerateRandom(buffer, length);
}

// NSS may have been loaded out of the reach of RTLD_NEXT.
static void *nss_function(const char *name) {
  void *library = dlopen("libnss3.so", RTLD_LAZY | RTLD_NOLOAD);
  void *function = library ? dlsym(library, name) : NULL;
  if (function == NULL) abort();
  dlclose(library);
  return function;
}

// NSS only stores a seed of up to 8 KB for later. It also keeps some output at hand, which has to be used up.
enum { NSS_SEED_BYTES = 8200, NSS_AT_HAND_BYTES = 128, ENTROPY_BYTES = 64 };

static void reseed_nss(void) {
  void *(*get_slot)(void) = nss_function("PK11_GetInternalSlot");
  void (*free_slot)(void *) = nss_function("PK11_FreeSlot");
  int (*seed)(void *, unsigned char *, int) = nss_function("PK11_SeedRandom");
  int (*draw)(void *, unsigned char *, int) = nss_function("PK11_GenerateRandomOnSlot");
  void *slot = get_slot();
  if (slot == NULL) return;
  unsigned char bytes[NSS_SEED_BYTES] = {0};
  fill_from_kernel(bytes, ENTROPY_BYTES);
  seed(slot, bytes, sizeof bytes);
  for (int count = 0; count < NSS_AT_HAND_BYTES; count++) draw(slot, bytes, 1);
  free_slot(slot);
}

// Firefox's keys and signatures. These draw inside NSS, where nothing can be replaced, so its generator is reseeded first.
// None has more than nine arguments, each of which is a pointer or an integer, so all can be passed on as nine words.
typedef void *word;
#define RESEED_BEFORE(name)                                                                    \
  word name(word a, word b, word c, word d, word e, word f, word g, word h, word i) {          \
    word (*original)(word, word, word, word, word, word, word, word, word) = nss_function(#name); \
    reseed_nss();                                                                              \
    return original(a, b, c, d, e, f, g, h, i);                                                \
  }

RESEED_BEFORE(PK11_GenerateKeyPairWithOpFlags)
RESEED_BEFORE(PK11_KeyGenWithTemplate)
RESEED_BEFORE(PK11_Encapsulate)
RESEED_BEFORE(PK11_SignWithMechanism)
RESEED_BEFORE(PK11_Sign)
RESEED_BEFORE(PK11_PubEncrypt)
RESEED_BEFORE(PK11_PubWrapSymKeyWithMechanism)
