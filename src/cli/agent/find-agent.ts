import { findPlaces } from '../../home/places.js';
import type { CodingAgent } from '../../plugin/coding-agent.js';
import { invalid } from '../../protocol/errors.js';
import { describeFinding } from '../../protocol/plugins.js';
import { remark } from '../output.js';
import { claude } from './built-in/claude.js';
import { codex } from './built-in/codex.js';
import { gemini } from './built-in/gemini.js';
import { opencode } from './built-in/opencode.js';

const BUILT_IN = [claude, codex, opencode, gemini];

async function agentsOfPlugins(): Promise<CodingAgent[]> {
  const [{ loadPlugins }, { readListing }] = await Promise.all([
    import('../../plugin-host/loading/load-plugins.js'),
    import('../../plugin-host/loading/listing.js'),
  ]);
  const places = findPlaces();
  const { plugins, findings } = await loadPlugins(places, readListing(places));
  for (const finding of findings) remark(describeFinding(finding));
  return plugins.flatMap(({ provided }) => provided.agents ?? []);
}

export async function findAgent(typed: string): Promise<CodingAgent> {
  const isMeant = ({ name }: CodingAgent): boolean => name === typed.trim().toLowerCase();
  const known = BUILT_IN.some(isMeant) ? BUILT_IN : [...BUILT_IN, ...(await agentsOfPlugins())];
  const found = known.find(isMeant);
  if (found) return found;
  throw invalid(`There is no agent "${typed}". Choose from ${known.map(({ name }) => name).join(', ')}.`);
}
