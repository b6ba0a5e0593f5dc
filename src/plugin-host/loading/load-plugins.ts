import { z } from 'zod';
import type { Plugin } from '../../plugin/plugin.js';
import { messageOf } from '../../protocol/errors.js';
import type { Finding } from '../../protocol/plugins.js';
import type { LoadedPlugin, PluginSet } from '../loaded-plugin.js';
import { inHome, type Places } from '../../home/places.js';
import { foldKey, Tables } from '../../home/settings/settings-tables.js';
import { TomlFile } from '../../home/settings/toml-file.js';
import { hooksIn } from './monitored.js';
import { BUILT_INS } from './built-ins.js';
import { declarePlugin } from './declare.js';
import { orderHooks } from './hook-order.js';
import { guardProcess, importPlugin } from './importing.js';
import type { Entry } from './listing.js';
import { Names } from './names.js';
import { checkDefinition } from './shapes.js';

export interface LoadOptions {
  /** Without it, no secret is looked for. */
  secrets?(plugin: Plugin): Promise<Map<string, string>>;
  /** The names that the command line has taken. */
  commandNames?(): string[] | Promise<string[]>;
  /** In place of an import. */
  given?: ReadonlyMap<string, unknown>;
}

export interface LoadResult extends PluginSet {
  /** The findings with which no server may start. */
  fatal: Finding[];
  file: TomlFile;
  /** Those that no plugin has read. */
  tables: Tables;
}

/** Loads what it can of those plugins, and says what is wrong with the rest. It starts nothing, and never throws. */
export async function loadPlugins(
  places: Places,
  entries: readonly Entry[],
  options: LoadOptions = {},
): Promise<LoadResult> {
  const plugins: LoadedPlugin[] = [];
  const findings: Finding[] = [];
  const fatal: Finding[] = [];
  const note = (plugin: string, message: string, stops: boolean): void => {
    findings.push({ plugin, message });
    if (stops) fatal.push({ plugin, message });
  };
  const file = new TomlFile(inHome(places, 'settings'));
  let tables = new Tables('');
  try {
    tables = file.reading((text) => new Tables(text));
  } catch (error) {
    note('rigyard', messageOf(error), true);
  }

  function settingsOf(
    { policy }: Entry,
    { name, settings }: Plugin,
    shares: boolean,
  ): Record<string, unknown> | undefined {
    if (!tables.unread.has(foldKey(name)) || (shares && !settings)) return undefined;
    try {
      return file.reading(() => tables[shares ? 'share' : 'take'](name, settings ?? z.object({})));
    } catch (error) {
      // A policy's defaults may allow what its table was meant to forbid.
      if (policy) throw error;
      note(name, `${messageOf(error).replace(/\.?$/, '.')} Its defaults stand.`, false);
      return undefined;
    }
  }

  using _guard = guardProcess();
  const names = new Names();
  if (entries.some(({ use }) => !BUILT_INS.has(use))) names.reserve((await options.commandNames?.()) ?? []);
  for (const entry of entries) {
    let name = entry.use;
    let policy = entry.policy;
    try {
      const definition = options.given?.get(entry.use) ?? (await importPlugin(places, entry.use));
      checkDefinition(definition);
      name = definition.name;
      const secrets = (await options.secrets?.(definition)) ?? new Map<string, string>();
      const plugin = declarePlugin(entry, definition, (shares) => settingsOf(entry, definition, shares), secrets);
      policy ||= Boolean(plugin.provided.hooks?.length);
      // Once it no longer loads, only the list can tell that it was one.
      if (policy && !entry.policy) throw new Error('It has hooks, so its table in plugins.toml needs policy = true.');
      await names.claim(plugin);
      plugins.push(plugin);
    } catch (error) {
      note(
        name,
        `${policy ? 'It does not load, and no server starts without it' : 'It does not load'}. ${messageOf(error)}`,
        policy,
      );
    }
  }
  const { hooks, findings: unordered } = orderHooks(plugins.flatMap(hooksIn));
  return { plugins, hooks, findings: [...findings, ...unordered], fatal, file, tables };
}
