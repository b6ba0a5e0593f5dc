import { z } from 'zod';
import type { ForgeSettings } from '../../adapters/forges/forges.js';
import type { PluginBackend } from '../../plugin/backend.js';
import type { ConfiguredSurface, Surface } from '../../plugin/surface.js';
import { parseInput } from '../../protocol/errors.js';
import { forgeHost } from '../../protocol/requests.js';
import { CORE_TABLES, FORGE_TABLE, limitsTable, MACHINE_BACKENDS } from './settings-schema.js';
import { invalid, isTable, readTable, type Table, type Tables } from './settings-tables.js';

type CoreSettings = { [Name in keyof typeof CORE_TABLES]: z.output<(typeof CORE_TABLES)[Name]> };

/** What plugins add to the host's machinery. */
interface Additions {
  surfaces: readonly Surface[];
  backends?: readonly PluginBackend[];
  guestFolders?: readonly string[];
  /** The tables that they have read. */
  tables?: readonly string[];
}

export interface Settings extends Omit<CoreSettings, 'rigs'> {
  rigs: Required<CoreSettings['rigs']>;
  forges: Record<string, ForgeSettings>;
  surfaces: ReadonlyMap<string, ConfiguredSurface>;
  backends: readonly PluginBackend[];
  guestFolders: readonly string[];
  /** About tables and names that nothing reads. */
  warnings: string[];
}

type Limits = Record<'memory' | 'idle' | 'lifetime', number> & { cpus?: number; allow_agents?: boolean };

/** TOML reads `[forges.github.com]` as tables within tables. */
function readForges(table: Table, prefix = ''): [string, ForgeSettings][] {
  return Object.entries(table).flatMap(([key, value]): [string, ForgeSettings][] => {
    const name = `forges."${prefix}${key}"`;
    if (!isTable(value))
      throw invalid(`forges.${key}: a forge's settings belong under its host, as in [forges."github.com"]`);
    if (Object.values(value).some(isTable)) return readForges(value, `${prefix}${key}.`);
    const forge = parseInput(forgeHost, prefix + key, [name]);
    const { kind, app_id, private_key_file, token_file, ...scope } = readTable(name, value, FORGE_TABLE);
    if (kind === 'github' && app_id && private_key_file) return [[forge, { kind, app_id, private_key_file, ...scope }]];
    if (kind === 'gitlab' && token_file) return [[forge, { kind, token_file, ...scope }]];
    throw invalid(`${name}: it needs ${kind === 'github' ? 'app_id and private_key_file' : 'token_file'}`);
  });
}

function configure(definition: Surface, tables: Tables): ConfiguredSurface {
  const limits = limitsTable(definition);
  const values = tables.take(definition.name, z.object({ ...definition.settings.shape, ...limits.shape }));
  const { memory, idle, lifetime, cpus = 1, allow_agents = false, ...own } = values as Limits;
  const image = definition.image?.bind(definition, own);
  const devices = definition.devices?.bind(definition, own);
  return {
    definition,
    images: new Map(image && (definition.engines ?? [null]).map((engine) => [engine, image(engine)])),
    devices: devices && { driver: devices, allowsAgents: allow_agents },
    memoryBytes: memory,
    cpus,
    idleMs: idle,
    lifetimeMs: lifetime,
  };
}

/** A backend that is not enclosed is never the default, and is off unless it is a device's. */
function settleBackends(
  rigs: CoreSettings['rigs'],
  { surfaces, backends = [] }: Additions,
): [Settings['rigs'], string[]] {
  const enclosed = [
    ...MACHINE_BACKENDS,
    ...backends.filter(({ enclosure }) => enclosure !== 'none').map(({ name }) => name),
  ];
  const devices = surfaces.filter((surface) => surface.devices !== undefined).map(({ name }) => name);
  const known = new Set([...enclosed, 'native', ...backends.map(({ name }) => name), ...devices]);
  const { backend, allowed_backends = [...enclosed, ...devices] } = rigs;
  if (!enclosed.includes(backend)) throw invalid(`rigs.backend: expected one of ${enclosed.join(', ')}`);
  if (!allowed_backends.includes(backend)) throw invalid(`rigs.backend: ${backend} is not among rigs.allowed_backends`);
  const warnings = allowed_backends
    .filter((name) => !known.has(name))
    .map(
      (name) => `settings.toml: rigs.allowed_backends: ${name} is ignored. The backends are ${[...known].join(', ')}.`,
    );
  return [{ ...rigs, allowed_backends }, warnings];
}

/** Reads the tables of the kernel and of the surfaces. They hold limits, so a bad one throws. */
export function readSettings(tables: Tables, additions: Additions): Settings {
  const { surfaces, backends = [], guestFolders = [] } = additions;
  const core = Object.entries(CORE_TABLES).map(([name, schema]) => [name, tables.take(name, schema)]);
  const settings = {
    ...(Object.fromEntries(core) as CoreSettings),
    forges: Object.fromEntries(readForges(tables.raw('forges'))),
    surfaces: new Map(surfaces.map((surface) => [surface.name, configure(surface, tables)])),
  };
  const [rigs, warnings] = settleBackends(settings.rigs, additions);
  const known = new Set([
    ...Object.keys(CORE_TABLES),
    'forges',
    ...settings.surfaces.keys(),
    ...(additions.tables ?? []),
  ]);
  for (const name of tables.unread.keys())
    warnings.push(`settings.toml: [${name}] is ignored. The tables are ${[...known].join(', ')}.`);
  return { ...settings, rigs, backends, guestFolders, warnings };
}
