/**
 * For glibc, which reads them as a process starts. Left alone, it learns to put a screen's pixels in the arena of
 * whichever thread asks, and keeps some 70 MB after they are freed.
 */
export const ALLOCATOR = {
  MALLOC_MMAP_THRESHOLD_: String(1024 ** 2),
  MALLOC_TRIM_THRESHOLD_: String(2 * 1024 ** 2),
  MALLOC_ARENA_MAX: '2',
};

/** So that QEMU and a native rig's commands do not inherit them. */
export function unsetAllocator(): void {
  for (const [name, value] of Object.entries(ALLOCATOR)) if (process.env[name] === value) delete process.env[name];
}
