import { defineConfig } from 'vitest/config';
import { SlowestFirst } from './test/support/slowest-first.js';

export default defineConfig({
  // Node 20 has no `using`.
  oxc: { target: 'node20' },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/build-images.ts',
    // So that no `doctor` in a test reaches the host's own libvirt or adb.
    env: {
      LIBVIRT_DEFAULT_URI: 'qemu:///session?socket=/dev/null/none',
      ...(process.env.RIGYARD_TEST_PHONE ? {} : { ANDROID_HOME: '/dev/null/none', ANDROID_SDK_ROOT: '' }),
    },
    sequence: { sequencer: SlowestFirst },
    reporters: ['default', './test/support/totals.ts'],
    // Tests wait for conditions. These limits only end one that hangs, on a host that emulates.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 120_000, interval: 50 } },
    // One more than the cores of a small host, since many tests wait for a lease or a deadline.
    maxWorkers: 3,
  },
});
