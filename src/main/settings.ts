import { existsSync, readFileSync } from 'node:fs';
import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import type { ForgeSettings } from '../adapters/forges/forges.js';
import type { ConfiguredSurface, Surface } from '../plugin/surface.js';
import { messageOf, parseInput, RigyardError } from '../protocol/errors.js';
import { forgeHost } from '../protocol/requests.js';
import { inHome, type Places } from './places.js';
import { CORE_TABLES, FORGE_TABLE, limitsTable } from './settings-schema.js';
import { SURFACES } from './surfaces.js';

type CoreSettings = { [Name in keyof typeof CORE_TABLES]: z.output<(typeof CORE_TABLES)[Name]> };

export interface Settings extends CoreSettings {
  forges: Record<string, ForgeSettings>;
  surfaces: ReadonlyMap<string, ConfiguredSurface>;
  /** About tables that nothing reads. */
  warnings: string[];
}

type Table = Record<string, unknown>;
type Limits = Record<'memory' | 'idle' | 'lifetime', number> & { cpus?: number; allow_agents?: boolean };

const invalid = (detail: string): RigyardError => new RigyardError('invalid', detail);
const isTable = (value: unknown): value is Table => z.record(z.string(), z.unknown()).safeParse(value).success;

/** A key means the same in any letter case, and with dashes. */
function foldKeys(table: Table, prefix: string): Map<string, unknown> {
  const folded = new Map<string, unknown>();
  for (const [key, value] of Object.entries(table)) {
    const name = key.trim().toLowerCase().replaceAll('-', '_');
    if (folded.has(name)) throw invalid(`${prefix}${name}: it is set twice, in different spellings`);
    folded.set(name, value);
  }
  return folded;
}

class Tables {
  readonly unread: Map<string, unknown>;

  constructor(document: Table) {
    this.unread = foldKeys(document, '');
    for (const [name, value] of this.unread) {
      if (!isTable(value)) throw invalid(`${name}: a setting belongs under a table, such as [rigs] or [terminal]`);
    }
  }

  raw(name: string): Table {
    const table = this.unread.get(name);
    this.unread.delete(name);
    return isTable(table) ? table : {};
  }

  take<Schema extends z.ZodObject>(name: string, schema: Schema): z.output<Schema> {
    return readTable(name, this.raw(name), schema);
  }
}

function readTable<Schema extends z.ZodObject>(name: string, table: Table, schema: Schema): z.output<Schema> {
  const values = foldKeys(table, `${name}.`);
  const stray = [...values.keys()].find((key) => !Object.hasOwn(schema.shape, key));
  if (stray !== undefined) {
    throw invalid(`${name}.${stray}: no such setting. [${name}] takes ${Object.keys(schema.shape).join(', ')}.`);
  }
  return parseInput(schema, Object.fromEntries(values), [name]);
}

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
  const [image, devices] = [definition.image?.bind(definition, own), definition.devices?.bind(definition, own)];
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

export function parseSettings(text: string): Settings {
  const tables = new Tables(parse(text));
  const settings = {
    server: tables.take('server', CORE_TABLES.server),
    rigs: tables.take('rigs', CORE_TABLES.rigs),
    gate: tables.take('gate', CORE_TABLES.gate),
    ports: tables.take('ports', CORE_TABLES.ports),
    forges: Object.fromEntries(readForges(tables.raw('forges'))),
    recording: tables.take('recording', CORE_TABLES.recording),
    snapshots: tables.take('snapshots', CORE_TABLES.snapshots),
    pool: tables.take('pool', CORE_TABLES.pool),
    qemu: tables.take('qemu', CORE_TABLES.qemu),
    libvirt: tables.take('libvirt', CORE_TABLES.libvirt),
    images: tables.take('images', CORE_TABLES.images),
    surfaces: new Map(SURFACES.map((surface) => [surface.name, configure(surface, tables)])),
  };
  if (!settings.rigs.allowed_backends.includes(settings.rigs.backend)) {
    throw invalid(`rigs.backend: ${settings.rigs.backend} is not among rigs.allowed_backends`);
  }
  const known = [...Object.keys(CORE_TABLES), 'forges', ...settings.surfaces.keys()].join(', ');
  const warnings = [...tables.unread.keys()].map(
    (name) => `settings.toml: [${name}] is ignored. The tables are ${known}.`,
  );
  return { ...settings, warnings };
}

/** A home without the file has the defaults. */
export function loadSettings(places: Places): Settings {
  const path = inHome(places, 'settings');
  try {
    return parseSettings(existsSync(path) ? new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)) : '');
  } catch (error) {
    throw invalid(`${path}${error instanceof TomlError ? `, line ${error.line}` : ''}: ${messageOf(error).trim()}`);
  }
}
