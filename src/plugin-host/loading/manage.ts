import { parse } from 'node:path';
import { DataFolders } from '../../adapters/plugins/folders.js';
import { inHome, type Places } from '../../home/places.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import type { PluginDescription } from '../../protocol/plugins.js';
import { wakeUpPrefix } from '../wake-ups.js';
import { isPath, pathOf } from './importing.js';
import { addEntry, entryOf, readListing, removeEntry } from './listing.js';
import { type LoadOptions, loadPlugins } from './load-plugins.js';
import { secretPrefix, withVault } from './secrets.js';
import { refusalOf } from './set-up.js';

/** The list is read from the home, and a path was typed somewhere else. */
const useOf = (typed: string): string => (isPath(typed.trim()) ? pathOf(typed.trim(), process.cwd()) : typed.trim());

/** Lists it last, if it loads beside the others. */
export async function addPlugin(
  places: Places,
  typed: string,
  commandNames: LoadOptions['commandNames'],
): Promise<PluginDescription> {
  const listed = readListing(places);
  const { use } = entryOf(useOf(typed));
  if (listed.some((each) => each.use === use)) throw invalid(`${use} is listed already.`);
  const before = await loadPlugins(places, listed, { commandNames });
  const after = await loadPlugins(places, [...listed, { use, policy: true }], { commandNames });
  const added = after.plugins.find(({ description }) => description.source === use)?.description;
  if (!added) {
    const own = after.findings.filter(({ message }) => !before.findings.some((each) => each.message === message));
    throw refusalOf(
      own.map(({ plugin, message }) => ({ plugin, message: message.replace(/^.*?\./, 'It is not added.') })),
    );
  }
  addEntry(places, entryOf(use, added.hooks.length > 0));
  return added;
}

/** By its name, or as it is listed. With `purge` its folders, secrets and wake-ups go too. Its events stay. */
export async function removePlugin(places: Places, typed: string, purge: boolean): Promise<string> {
  const listed = readListing(places);
  const loaded = (await loadPlugins(places, listed)).plugins.map(({ description }) => description);
  const sameAs = ({ use }: { use: string }, wanted: string): boolean =>
    (isPath(use) ? pathOf(use, places.home) : use) === wanted || use === typed.trim();
  const source = loaded.find(({ name }) => name === typed.trim().toLowerCase())?.source;
  const exact = listed.findIndex((each) => (source ? each.use === source : sameAs(each, entryOf(useOf(typed)).use)));
  // One that does not load has no name but that of its folder or file.
  const [called, twin] = listed.filter(
    ({ use }) => !loaded.some((each) => each.source === use) && parse(use).name === typed.trim(),
  );
  const index = exact < 0 && called && !twin ? listed.indexOf(called) : exact;
  const entry = listed[index];
  if (!entry)
    throw new RigyardError(
      'not_found',
      `No such plugin is listed. There are: ${listed.map(({ use }) => use).join(', ')}.`,
    );
  const name = loaded.find((each) => each.source === entry.use)?.name;
  if (purge && !name)
    throw invalid('--purge: the plugin does not load, so its data cannot be found. Remove it without --purge.');
  removeEntry(places, index);
  if (purge && name) {
    await new DataFolders(inHome(places, 'pluginData')).remove(name);
    await withVault(places, async (vault) => {
      for (const prefix of [secretPrefix(name), wakeUpPrefix(name)])
        for (const kept of await vault.names(prefix)) await vault.remove(kept);
    });
  }
  return name ?? entry.use;
}

/** `read` is asked for the value only if the plugin declares that secret. */
export async function setSecret(
  places: Places,
  plugin: string,
  secret: string,
  read: () => Promise<string>,
): Promise<void> {
  const { plugins } = await loadPlugins(places, readListing(places));
  const declared = plugins.flatMap(({ description: { name, secrets } }) =>
    secrets.map((each) => `${name} ${each.name}`),
  );
  if (!declared.includes(`${plugin} ${secret}`))
    throw new RigyardError(
      'not_found',
      `No listed plugin declares that secret. There are: ${declared.join(', ') || 'none'}.`,
    );
  const value = (await read()).trim();
  if (value === '') throw invalid('The value is empty, so nothing was changed.');
  await withVault(places, (vault) => vault.put(secretPrefix(plugin) + secret, value));
}
