// A generator that keeps state in a process draws the same values in each copy of its machine.
// The kernel's is reseeded in each copy, so these libraries ask the kernel every time.
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

// Some callers cannot be told of a failure, and none may go on with bytes that are not random.
static void fill_from_kernel(void *buffer, size_t length) {
  for (size_t filled = 0; filled < length;) {
    ssize_t count = getrandom((char *)buffer + filled, length - filled, 0);
    if (count >= 0) filled += count;
    else if (errno != EINTR) abort();
  }
}
