import { isIP } from 'node:net';
import { totalmem } from 'node:os';
import { z } from 'zod';
import { BUILDER_CHOICES } from '../../adapters/images/builder.js';
import { JAILER_CHOICES } from '../../adapters/jailers/choose-jailer.js';
import { LOCAL_URI } from '../../adapters/libvirt/daemon-uri.js';
import { DEFAULT_LIMITS, type Surface } from '../../plugin/surface.js';
import { egressRules, hostName } from '../../protocol/egress-rules.js';
import { duration, flag, hostPath, keyword, label, memory, oneOf, size, whole } from '../../protocol/fields.js';
import { DEFAULT_WORKSPACE } from '../../protocol/principal.js';
import { BLOBS_TABLE } from './blob-settings.js';
import { OIDC_TABLE } from './oidc-settings.js';
import { STORE_TABLE } from './store-settings.js';

/** The kernel's own that are enclosed. */
export const MACHINE_BACKENDS = ['qemu', 'libvirt', 'jail'];
const DEFAULT_PORT = 7447;

const text = z.string().trim();
const webAddress = text.pipe(z.url({ protocol: /^https?$/, error: 'expected an address that starts with http(s)://' }));

const portNumber = whole(0, 65_535);

/** TOML reads a name without quotes as tables within tables. */
function dottedEntries(table: object, prefix = ''): [string, unknown][] {
  return Object.entries(table).flatMap(([key, value]: [string, unknown]) =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? dottedEntries(value, `${prefix}${key}.`)
      : [[prefix + key, value]],
  );
}

const hostMap = z.record(z.string(), z.unknown()).transform((table, context) => {
  const mapped = new Map<string, string>();
  for (const [key, value] of dottedEntries(table)) {
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    const [, wild = '', spelled = ''] = /^(\*\.)?(.*)$/s.exec(key.trim()) ?? [];
    const name = hostName(spelled);
    const address = String(value)
      .trim()
      .replace(/^\[(.*)\]$/, '$1')
      .replace(/^localhost$/i, '127.0.0.1');
    if (name === undefined || name === 'localhost') refuse('expected a host name as the key, with no scheme or port');
    else if (!isIP(address)) refuse('expected an address, such as "10.0.0.5", with no port');
    else if ((mapped.get(wild + name) ?? address) !== address) refuse('it is mapped twice, in different spellings');
    else mapped.set(wild + name, address);
  }
  return Object.fromEntries(mapped);
});

const file = text.pipe(hostPath);

/** The keys of each table under `[forges]`, such as `[forges."github.com"]`. */
export const FORGE_TABLE = z.strictObject({
  kind: oneOf(['github', 'gitlab']).describe('`github` for a GitHub App, or `gitlab` for project tokens'),
  app_id: z
    .union([text.min(1), z.int().transform(String)])
    .optional()
    .describe("The GitHub App's client id, or its id"),
  private_key_file: file.optional().describe("The GitHub App's private key, in PEM"),
  token_file: file
    .optional()
    .describe('A file that holds the personal token of a GitLab Maintainer, with the scope `api`'),
  api: text
    .pipe(z.url({ protocol: /^https$/, error: 'expected an address that starts with https://' }))
    .optional()
    .describe("The address of the forge's API. Default: the usual address for that kind of forge"),
  workspaces: z.array(label).default([DEFAULT_WORKSPACE]).describe('The workspaces whose rigs get tokens'),
  repositories: z
    .array(text.toLowerCase().regex(/^([\w.~+-]+\/)*([\w.~+-]+|\*)$/, 'expected a path such as team/app, or team/*'))
    .default(['*'])
    .describe('The repositories for which tokens are made, such as `team/app` or `team/*`'),
});

/** The tables of `settings.toml` that belong to no surface. */
export const CORE_TABLES = {
  server: z.strictObject({
    host: text.min(1).default('127.0.0.1').describe('The address to listen on'),
    port: portNumber.default(DEFAULT_PORT).describe('The port of `rigyard serve`'),
    public_url: webAddress
      .refine((url) => URL.parse(url)?.pathname === '/', 'expected an address with no path')
      .transform((url) => new URL(url).origin)
      .optional()
      .describe(
        "The server's address behind a proxy, for links to the console. Default: the address that the caller used",
      ),
    hosts: z
      .array(text.toLowerCase().regex(/^[\w.-]+$/, 'expected a host name, with no scheme or port'))
      .default([])
      .describe('Host names, besides `localhost`, that callers may use to reach the server'),
    origins: z
      .array(webAddress.transform((url) => new URL(url).origin))
      .default([])
      .describe("Origins of web pages, besides the server's own, that may call the server"),
    name: label.optional().describe("This server's name in a group of servers. Default: the host's name"),
    peer_address: text
      .refine(
        (address) => address !== '' && URL.parse(`tcp://${address}`)?.host === address,
        'expected a host, or host:port, with no scheme',
      )
      .optional()
      .describe(
        "The address at which other servers reach this one. Default: the address that it listens on, or else the machine's name",
      ),
  }),
  store: STORE_TABLE,
  blobs: BLOBS_TABLE,
  oidc: OIDC_TABLE,
  rigs: z.strictObject({
    memory_budget: size
      .default(() => Math.floor(totalmem() / 2))
      .describe("The most `memory` that all live rigs may have together. Default: half of the host's memory"),
    backend: keyword
      .default('qemu')
      .describe('The default backend: `qemu`, `libvirt`, `jail`, or an enclosed backend from a plugin'),
    allowed_backends: z
      .array(keyword)
      .optional()
      .describe(
        'The backends that a request may choose. Add `native` to let a rig be a shell on the host. Default: `qemu`, `libvirt`, `jail`, `android`, `ios` and the enclosed backends of plugins',
      ),
    jailer: oneOf(JAILER_CHOICES)
      .default('auto')
      .describe(
        'The program that confines QEMU and `jail` rigs: `auto`, `nsjail`, `bubblewrap`, `seatbelt` on macOS, or `none`',
      ),
    lasting_lifetime: duration
      .prefault('30d')
      .describe('How long a [lasting rig](lasting.md) lives, from when it is made lasting'),
    worktree_roots: z
      .array(text.pipe(hostPath))
      .default([])
      .describe('Anyone with a token may use these host folders, and the folders below them, as a worktree'),
  }),
  gate: z.strictObject({
    allow: egressRules.prefault([]).describe('Egress rules for every rig'),
    hosts: hostMap.prefault({}).describe('A table that maps host names to addresses. The addresses may be private'),
  }),
  ports: z.strictObject({
    forward: flag.default(true).describe("Whether a port that listens in a rig is forwarded to the host's loopback"),
    http_port: portNumber.optional().describe('Where named ports are served over HTTP. Default: 80, else 7080'),
    https_port: portNumber.optional().describe('Where named ports are served over HTTPS. Default: 443, else 7443'),
  }),
  recording: z.strictObject({
    enabled: flag.default(true).describe('Whether new rigs are recorded. Their events are kept either way'),
    max_age: duration.prefault('30d').describe('How long recordings are kept'),
    max_size: size
      .prefault('10GB')
      .describe('The total size of all recordings. Beyond it, the oldest parts are removed'),
    rig_size: size.prefault('1GB').describe("One rig's recording ends at this size"),
  }),
  rescue: z.strictObject({
    max_age: duration.prefault('30d').describe('How long the work that was saved from a rig is kept'),
    max_size: size
      .prefault('5GB')
      .describe(
        "The total size of each person's rescues. Beyond it, those that were carried back are removed first, and then the oldest",
      ),
    every: duration.prefault('30s').describe("How often a live rig's work is saved, if it has changed"),
  }),
  snapshots: z.strictObject({
    disk_budget: size
      .prefault('20GB')
      .describe(
        'The disk space for checkpoints, hibernated rigs, the snapshots that forks run on, and steps, which get at most half',
      ),
    steps: flag
      .default(true)
      .describe("Whether the server takes [steps](lasting.md#steps) in lasting rigs and in agents' rigs"),
  }),
  pool: z.strictObject({
    size: whole(0, 16).default(1).describe('How many machines `rigyard serve` keeps ready for each kind of rig in use'),
    idle: duration
      .prefault('5m')
      .describe('Spare machines are ended when no rig of their kind has been opened for this long'),
  }),
  qemu: z.strictObject({
    accelerator: oneOf(['auto', 'kvm', 'hvf', 'tcg'])
      .default('auto')
      .describe(
        '`kvm`, `hvf`, or `tcg` for emulation. With `auto`, a trial boot decides. This applies to `libvirt` too',
      ),
    snapshot_method: oneOf(['auto', 'migration'])
      .default('auto')
      .describe(
        '`auto` reads only the pages that a guest has written, where the host allows that. `migration` always reads all of its memory. Both store only what has changed',
      ),
  }),
  libvirt: z.strictObject({
    uri: text
      .regex(LOCAL_URI, 'expected a daemon on this host: qemu:///session or qemu:///system, perhaps with ?socket=PATH')
      .optional()
      .describe(
        'The libvirt daemon to use. Default: `LIBVIRT_DEFAULT_URI` if it is local, else `qemu:///system` for root and `qemu:///session` for others',
      ),
  }),
  images: z.strictObject({
    mirror: webAddress
      .optional()
      .describe('The Debian mirror. Default: the one that [set-up finds](images.md#the-mirror)'),
    builder: oneOf(BUILDER_CHOICES)
      .default('auto')
      .describe('Where images are built: on the `host`, or in a `vm`. With `auto`, on the host if it can'),
    combined: flag
      .default(false)
      .describe('Build one image with the packages of every surface, which takes less time and disk than one for each'),
  }),
};

/** The keys that a surface's table has beside its own. */
export function limitsTable(surface: Surface) {
  const limits = { ...DEFAULT_LIMITS, ...surface.limits };
  const meaning = surface.devices ? 'How much of the memory budget each rig takes' : "A rig's memory";
  const shared = {
    memory: memory.prefault(limits.memory).describe(meaning),
    idle: duration
      .prefault(limits.idle)
      .describe('A rig is parked when it has been unused for this long, and closed or hibernated after twice as long'),
    lifetime: duration
      .prefault(limits.lifetime)
      .describe('A rig closes this long after it opened, even if it is in use'),
  };
  return surface.devices
    ? z.object({
        ...shared,
        allow_agents: flag.default(false).describe('Whether every agent may open such a phone without asking a person'),
      })
    : z.object({
        ...shared,
        cpus: whole(1, 64)
          .default(limits.cpus)
          .describe(
            "The number of processors in a rig, up to the host's number. Under emulation they share one thread",
          ),
      });
}
