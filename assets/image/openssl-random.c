// An OpenSSL 3 provider whose one algorithm, KERNEL, is a random generator with no state. See provider-rand(7).
// It links to no libcrypto, so it serves whichever version loads it.
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdint.h>
#include <string.h>

#include "kernel-random.h"

enum { STRENGTH_BITS = 256, MAX_REQUEST_BYTES = 1 << 16 };

// OpenSSL takes a null context for a failure.
static void *new_context(void *provider, void *parent, const OSSL_DISPATCH *parent_calls) {
  static char context;
  return &context;
}

static void do_nothing(void *context) {}

static int succeed(void *context) { return 1; }

static int instantiate(void *context, unsigned strength, int resistance, const unsigned char *personal, size_t length,
                       const OSSL_PARAM params[]) {
  return strength <= STRENGTH_BITS;
}

static int generate(void *context, unsigned char *out, size_t length, unsigned strength, int resistance,
                    const unsigned char *extra, size_t extra_length) {
  fill_from_kernel(out, length);
  return strength <= STRENGTH_BITS;
}

static int set_number(OSSL_PARAM *param, uint32_t value) {
  if (param->data_type != OSSL_PARAM_INTEGER && param->data_type != OSSL_PARAM_UNSIGNED_INTEGER) return 0;
  if (param->data == NULL) return 0;
  if (param->data_size == sizeof(uint32_t)) *(uint32_t *)param->data = value;
  else if (param->data_size == sizeof(uint64_t)) *(uint64_t *)param->data = value;
  else return 0;
  param->return_size = param->data_size;
  return 1;
}

static int get_params(void *context, OSSL_PARAM params[]) {
  int ok = 1;
  for (OSSL_PARAM *param = params; param != NULL && param->key != NULL; param++) {
    if (strcmp(param->key, OSSL_RAND_PARAM_STATE) == 0) ok &= set_number(param, EVP_RAND_STATE_READY);
    if (strcmp(param->key, OSSL_RAND_PARAM_STRENGTH) == 0) ok &= set_number(param, STRENGTH_BITS);
    if (strcmp(param->key, OSSL_RAND_PARAM_MAX_REQUEST) == 0) ok &= set_number(param, MAX_REQUEST_BYTES);
  }
  return ok;
}

static const OSSL_DISPATCH generator[] = {
    {OSSL_FUNC_RAND_NEWCTX, (void (*)(void))new_context},
    {OSSL_FUNC_RAND_FREECTX, (void (*)(void))do_nothing},
    {OSSL_FUNC_RAND_INSTANTIATE, (void (*)(void))instantiate},
    {OSSL_FUNC_RAND_UNINSTANTIATE, (void (*)(void))succeed},
    {OSSL_FUNC_RAND_GENERATE, (void (*)(void))generate},
    {OSSL_FUNC_RAND_ENABLE_LOCKING, (void (*)(void))succeed},
    {OSSL_FUNC_RAND_GET_CTX_PARAMS, (void (*)(void))get_params},
    {0, NULL},
};

static const OSSL_ALGORITHM generators[] = {{"KERNEL", "provider=rigyard", generator, NULL}, {NULL, NULL, NULL, NULL}};

static const OSSL_ALGORITHM *query(void *provider, int operation, int *no_cache) {
  *no_cache = 0;
  return operation == OSSL_OP_RAND ? generators : NULL;
}

// Without this, `openssl list -providers` prints a warning.
static int get_provider_params(void *provider, OSSL_PARAM params[]) { return 1; }

static const OSSL_DISPATCH provider_calls[] = {
    {OSSL_FUNC_PROVIDER_QUERY_OPERATION, (void (*)(void))query},
    {OSSL_FUNC_PROVIDER_GET_PARAMS, (void (*)(void))get_provider_params},
    {0, NULL},
};

int OSSL_provider_init(const OSSL_CORE_HANDLE *core, const OSSL_DISPATCH *in, const OSSL_DISPATCH **out,
                       void **provider) {
  *out = provider_calls;
  *provider = NULL;
  return 1;
}
