import { totalmem } from 'node:os';
import { z } from 'zod';
import { JAILER_CHOICES } from '../adapters/jailers/choose-jailer.js';
import { DEFAULT_LIMITS, type Surface } from '../plugin/surface.js';
import { duration, hostPath, memory, oneOf, size } from '../protocol/fields.js';

export const BACKENDS = ['qemu', 'jail'] as const;
const DEFAULT_PORT = 7447;

const text = z.string().trim();
const whole = (min: number, max: number): z.ZodType<number> =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value),
    z.number().int().min(min).max(max),
  );
const webAddress = text.pipe(z.url({ protocol: /^https?$/, error: 'expected an address that starts with http(s)://' }));

export const portNumber = whole(0, 65_535);

/** The tables of `settings.toml` that belong to no surface. */
export const CORE_TABLES = {
  server: z.strictObject({
    host: text.min(1).default('127.0.0.1').describe('The address to listen on'),
    port: portNumber.default(DEFAULT_PORT).describe('The port of `rigyard serve`'),
    hosts: z
      .array(text.toLowerCase().regex(/^[\w.-]+$/, 'expected a host name, with no scheme or port'))
      .default([])
      .describe('Names, beside `localhost`, under which callers reach the server'),
    origins: z
      .array(webAddress.transform((url) => new URL(url).origin))
      .default([])
      .describe("Web pages, beside the server's own, that may call it"),
  }),
  rigs: z.strictObject({
    memory_budget: size
      .default(() => Math.floor(totalmem() / 2))
      .describe("The sum of live rigs' `memory`. Default: half of the host's"),
    backend: oneOf(BACKENDS).default('qemu').describe('What runs a rig, unless its opener chooses: `qemu` or `jail`'),
    allowed_backends: z
      .array(oneOf(BACKENDS))
      .default([...BACKENDS])
      .describe('What an opener may choose'),
    jailer: oneOf(JAILER_CHOICES).default('auto').describe('`auto`, `nsjail`, `bubblewrap` or `none`'),
    worktree_roots: z
      .array(text.pipe(hostPath))
      .default([])
      .describe('Host folders under which anyone with a token may take a worktree'),
  }),
  qemu: z.strictObject({
    accelerator: oneOf(['auto', 'kvm', 'hvf', 'tcg'])
      .default('auto')
      .describe('`kvm`, `hvf`, or `tcg` for emulation. With `auto`, a trial boot decides'),
  }),
  images: z.strictObject({
    mirror: webAddress.optional().describe("The Debian mirror. Default: the one that the host's apt uses"),
  }),
};

export function limitsTable(surface: Surface) {
  const limits = { ...DEFAULT_LIMITS, ...surface.limits };
  return z.object({
    memory: memory.prefault(limits.memory).describe("A rig's memory"),
    cpus: whole(1, 64).default(limits.cpus).describe("A rig's processors, up to the host's count"),
    idle: duration.prefault(limits.idle).describe('An unused rig parks after this, and closes after twice this'),
    lifetime: duration.prefault(limits.lifetime).describe('A rig closes after this, used or not'),
  });
}
