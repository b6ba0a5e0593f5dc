// Writing the base whole costs what the project's size does. So a saved file only appends a line to a journal.
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { contentIdOf, nearest, pathFrom } from '../../src/protocol/file-state.js';
import { tryJson } from '../../src/protocol/json.js';
import type { Base, BaseFile } from '../../src/protocol/project.js';
import type { Places } from './places.js';

/** Host and rig now agree that the path has this state. */
export interface Amendment {
  path: string;
  state: string | null;
  /** Its repository's given head has something else there. */
  differs: boolean;
  /** Where its contents are kept, unless that head has them. */
  original?: Base['originals'][string];
}

const JOURNAL = 'amendments';

/** Each starts a line, so that a line which a crash has cut spoils no other. */
export function noteAmendments(places: Places, amendments: Amendment[]): void {
  appendFileSync(places.inState(JOURNAL), `\n${JSON.stringify(amendments)}`);
}

export function loadAmendments(places: Places): Amendment[] {
  const path = places.inState(JOURNAL);
  const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n') : [];
  return lines.flatMap((line) => (tryJson(line) as Amendment[] | undefined) ?? []);
}

export const forgetAmendments = (places: Places): void => rmSync(places.inState(JOURNAL), { force: true });

/** Brings all of a base up to date but its `files`. The two share their `originals`, which may be as many. */
export function amended(base: Base, amendments: Amendment[]): Base {
  const tops = new Set(base.repositories.map(({ path }) => path));
  const repositories = base.repositories.map((given) => {
    const own = amendments.filter(({ path }) => nearest(path, tops) === given.path);
    if (own.length === 0) return given;
    const differs = new Set(given.differs);
    for (const each of own) differs[each.differs ? 'add' : 'delete'](pathFrom(given.path, each.path));
    return { ...given, differs: [...differs] };
  });
  for (const { state, original } of amendments) if (original) base.originals[contentIdOf(state) ?? ''] = original;
  return { ...base, repositories };
}

/** The base with its `files` up to date too, and without the originals that no file has any longer. */
export function folded(base: Base, amendments: Amendment[]): Base {
  const files = new Map(base.files.map((line): [string, BaseFile] => [line[0], line]));
  for (const { path, state } of amendments) {
    // With no stamp, the host reads the file again. It may have been written twice within one tick of the clock.
    if (state === null) files.delete(path);
    else files.set(path, [path, state, '']);
  }
  const used = new Set(Array.from(files.values(), ([, state]) => contentIdOf(state)));
  const { originals, ...rest } = amended(base, amendments);
  const kept = Object.entries(originals).filter(([id]) => used.has(id));
  return { ...rest, files: [...files.values()], originals: Object.fromEntries(kept) };
}
