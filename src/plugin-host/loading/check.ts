import { messageOf } from '../../protocol/errors.js';
import { describeFinding, type PluginDescription } from '../../protocol/plugins.js';
import type { Places } from '../../home/places.js';
import { readListing } from './listing.js';
import { obtainSecrets } from './secrets.js';
import { settingsIn, hooksOnUnknownActions } from './set-up.js';
import { type LoadOptions, loadPlugins } from './load-plugins.js';

export interface Check {
  plugins: PluginDescription[];
  /** With any, a reload is refused. */
  faults: string[];
  warnings: string[];
}

/** What a server would load from the home, and what it would find wrong. Without `secrets`, it does not open the store. */
export async function checkPlugins(
  places: Places,
  commandNames: LoadOptions['commandNames'],
  secrets: boolean,
): Promise<Check> {
  const found = await loadPlugins(places, readListing(places), { commandNames });
  const check: Check = {
    plugins: found.plugins.map(({ description }) => description),
    faults: [...found.findings, ...(await hooksOnUnknownActions(found))].map(describeFinding),
    warnings: [],
  };
  for (const { definition } of secrets ? found.plugins : [])
    await obtainSecrets(places, definition).catch((error: unknown) =>
      check.faults.push(`${definition.name}: ${messageOf(error)}`),
    );
  try {
    check.warnings = settingsIn(found).warnings;
  } catch (error) {
    check.faults.push(messageOf(error));
  }
  return check;
}
