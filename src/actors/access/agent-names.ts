import { invalid } from '../../protocol/errors.js';
import { type Principal, SYSTEM } from '../../protocol/principal.js';
import { OWNER } from './owner.js';
import { folded, looksLike, type NameUse } from './person-names.js';

/** The first person who had an agent of that name in the workspace. */
export interface AgentNameUse {
  workspace: string;
  name: string;
  person: string;
}

export function firstUseOf({ workspace, name }: Principal, uses: readonly AgentNameUse[]): AgentNameUse | undefined {
  return uses.find((use) => use.workspace === workspace && use.name === name);
}

/** Throws if a reader of the log could take the principal for someone else, or for someone else's agent. */
export function requireHonestName({ name, person, workspace }: Principal, uses: readonly NameUse[]): void {
  const plain = folded(name);
  if (looksLike(name, OWNER.name) || looksLike(name, SYSTEM.name) || plain.startsWith('plugin:'))
    throw invalid(`name: "${name}" is reserved`);
  if ([name, person ?? ''].some((each) => /\(\s*agent\s+of\s/.test(folded(each))))
    throw invalid('name: the log itself says whose agent it is. Leave out "(agent of …)".');
  if (person === null) return;

  const people = [OWNER.name, ...uses.flatMap((use) => (use.workspace === workspace ? use.name : []))];
  const twin = !people.includes(person) && people.find((each) => looksLike(each, person));
  if (twin) throw invalid(`person: "${person}" looks like "${twin}". Spell it as they do.`);
  const others = people.filter((each) => each !== person);
  const namesake = others.find((each) => looksLike(each, name));
  if (namesake) throw invalid(`name: "${namesake}" is already a person in this workspace. Choose another name.`);
  // Cyrillic and Greek have letters that look like Latin ones.
  const own = plain.endsWith(`@${folded(person)}`) ? plain.slice(0, -folded(person).length) : plain;
  if (/\p{sc=Latin}/u.test(own) && /[\p{sc=Cyrillic}\p{sc=Greek}]/u.test(own))
    throw invalid(`name: "${name}" mixes alphabets, so it could pass for another name. Use one alphabet.`);
  const bare = (text: string): string => folded(text).replace(/(?<![^\p{L}\p{N}])[^\p{L}\p{N}]+$/u, '');
  // A person's own name may have an @ in it, so the longest ending counts.
  const endingLength = (each: string): number => (bare(name).endsWith(`@${bare(each)}`) ? folded(each).length : 0);
  const claimed = others.find((each) => endingLength(each) > endingLength(person));
  if (claimed) throw invalid(`name: "${name}" would pass for an agent of ${claimed}. Choose another name.`);
}
