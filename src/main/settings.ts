import { existsSync, readFileSync } from 'node:fs';
import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import type { ConfiguredSurface, Surface } from '../plugin/surface.js';
import { messageOf, parseInput, RigyardError } from '../protocol/errors.js';
import { inHome, type Places } from './places.js';
import { CORE_TABLES, limitsTable } from './settings-schema.js';
import { SURFACES } from './surfaces.js';

type CoreSettings = { [Name in keyof typeof CORE_TABLES]: z.output<(typeof CORE_TABLES)[Name]> };

export interface Settings extends CoreSettings {
  surfaces: ReadonlyMap<string, ConfiguredSurface>;
  /** About tables that nothing reads. */
  warnings: string[];
}

type Table = Record<string, unknown>;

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

  take<Schema extends z.ZodObject>(name: string, schema: Schema): z.output<Schema> {
    const table = this.unread.get(name);
    this.unread.delete(name);
    const values = foldKeys(isTable(table) ? table : {}, `${name}.`);
    const stray = [...values.keys()].find((key) => !Object.hasOwn(schema.shape, key));
    if (stray !== undefined) {
      throw invalid(`${name}.${stray}: no such setting. [${name}] takes ${Object.keys(schema.shape).join(', ')}.`);
    }
    return parseInput(schema, Object.fromEntries(values), [name]);
  }
}

function configure(definition: Surface, tables: Tables): ConfiguredSurface {
  const limits = limitsTable(definition);
  const values = tables.take(definition.name, z.object({ ...definition.settings.shape, ...limits.shape }));
  const { memory, cpus, idle, lifetime, ...own } = values;
  return { definition, image: definition.image(own), memoryBytes: memory, cpus, idleMs: idle, lifetimeMs: lifetime };
}

export function parseSettings(text: string): Settings {
  const tables = new Tables(parse(text));
  const settings = {
    server: tables.take('server', CORE_TABLES.server),
    rigs: tables.take('rigs', CORE_TABLES.rigs),
    qemu: tables.take('qemu', CORE_TABLES.qemu),
    images: tables.take('images', CORE_TABLES.images),
    surfaces: new Map(SURFACES.map((surface) => [surface.name, configure(surface, tables)])),
  };
  if (!settings.rigs.allowed_backends.includes(settings.rigs.backend)) {
    throw invalid(`rigs.backend: ${settings.rigs.backend} is not among rigs.allowed_backends`);
  }
  const known = [...Object.keys(CORE_TABLES), ...settings.surfaces.keys()].join(', ');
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
