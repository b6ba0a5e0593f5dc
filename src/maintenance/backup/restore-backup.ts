import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DamagedArchive, readArchive } from '../../adapters/backup/read-archive.js';
import { inHome, nameInHome, type Places } from '../../home/places.js';
import { lockHome } from '../../main/serve/home-lock.js';
import { removeTree } from '../../plugin/remove-tree.js';
import { errnoOf, invalid, messageOf, RigyardError } from '../../protocol/errors.js';
import { isoTime } from '../../protocol/units.js';
import { checkStoreFile } from '../check-home.js';
import { endLiveRigs, leaseImages } from './after-restore.js';
import {
  compactTime,
  FORMAT,
  isLocal,
  label,
  type Label,
  LABEL,
  REPLACED,
  STAGING,
  STORE_FILES,
  type Watcher,
} from './contents.js';

/** A backup without one of these was made of a home without it. */
const ALWAYS_REPLACED = [...STORE_FILES, ...(['settings', 'plugins', 'pluginData'] as const).map(nameInHome)];

interface RestoreRequest {
  file: string;
  /** Whether a home that has data may be replaced. */
  force: boolean;
  watcher: Watcher;
  signal: AbortSignal;
}

interface Restored extends Pick<Label, 'made_at' | 'lacks'> {
  /** Null if the events are kept elsewhere. */
  events: number | null;
  /** The rigs that were live when the backup was made. */
  ended: string[];
  /** The folder that has what the home had. */
  replaced: string | null;
}

function readLabel(name: string, text: string): Label {
  const found: unknown = name === LABEL ? JSON.parse(text) : undefined;
  const later = label.pick({ format: true, version: true }).safeParse(found).data;
  if (later && later.format > FORMAT)
    throw invalid(`Rigyard ${later.version} made it, in a later format. Upgrade to restore it`);
  const known = label.safeParse(found).data;
  if (known) return known;
  throw invalid('`rigyard backup` did not make it');
}

/** Makes a home of the backup in `staged`, and checks it. */
async function unpack(staged: Places, { file, watcher, signal }: RestoreRequest): Promise<Omit<Restored, 'replaced'>> {
  const { size } = statSync(file);
  let found: Label | undefined;
  watcher.stage('unpacking the backup');
  await readArchive(file, {
    folder: staged.home,
    onLabel: (name, text) => (found = readLabel(name, text)),
    onBytes: (read) => watcher.bytes(read, size),
    signal,
  }).catch((error: unknown) => {
    if (!(error instanceof DamagedArchive || error instanceof SyntaxError)) throw error;
    const why = found ? `It is damaged: ${error.message}` : 'It is damaged, or `rigyard backup` did not make it';
    throw invalid(why);
  });
  const { made_at, lacks, seal } = label.parse(found);
  if (seal === null) return { made_at, lacks, events: null, ended: [] };
  watcher.stage('checking the log');
  const { events, fault } = await checkStoreFile(inHome(staged, 'store'), seal, watcher.reach, signal);
  if (fault) throw invalid(`Its log is damaged. ${fault.detail}`);
  return { made_at, lacks, events, ended: await endLiveRigs(staged, made_at) };
}

/** Only renames, and undoes them if one fails. Gives the folder to which the home's own entries went. */
function swapIn(home: string, staging: string): string | null {
  const coming = readdirSync(staging).filter((name) => !isLocal(name));
  const going = readdirSync(home).filter((name) => coming.includes(name) || ALWAYS_REPLACED.includes(name));
  const aside = going.length > 0 ? mkdtempSync(join(home, `${REPLACED}${compactTime(isoTime(Date.now()))}-`)) : '';
  const moves = [
    ...going.map((name) => [join(home, name), join(aside, name)] as const),
    ...coming.map((name) => [join(staging, name), join(home, name)] as const),
  ];
  let made = 0;
  try {
    for (const [from, to] of moves) {
      renameSync(from, to);
      made++;
    }
  } catch (error) {
    for (const [from, to] of moves.slice(0, made).reverse()) renameSync(to, from);
    throw error;
  }
  return aside || null;
}

/** The home changes only once all of the backup has been read and checked, and nothing in it is removed. */
export async function restoreBackup(places: Places, request: RestoreRequest): Promise<Restored> {
  const { home } = places;
  const { file, force, signal } = request;
  if (!existsSync(file) || statSync(file).isDirectory())
    throw new RigyardError('not_found', `There is no file ${file}.`);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  using _lock = await lockHome(places, false);
  const [present] = readdirSync(home).filter((name) => !isLocal(name) && join(home, name) !== places.cache);
  if (present && !force)
    throw invalid(
      `${home} is not empty: it has ${present}. Set RIGYARD_HOME to a new folder, or add --force to move aside what the backup replaces.`,
    );

  // In the home, so that a rename can finish the work.
  const staging = join(home, STAGING);
  await removeTree(staging);
  try {
    mkdirSync(staging, { mode: 0o700 });
    const found = await unpack({ ...places, home: staging }, request);
    signal.throwIfAborted();
    const restored = { ...found, replaced: swapIn(home, staging) };
    await leaseImages(places);
    return restored;
  } catch (error) {
    signal.throwIfAborted();
    const why = ['ENOSPC', 'SQLITE_FULL'].includes(errnoOf(error) ?? '') ? "The home's disk is full" : messageOf(error);
    throw new RigyardError(
      error instanceof RigyardError ? error.code : 'unavailable',
      `${file} was not restored, and the home is as it was. ${why.replace(/\.$/, '')}.`,
    );
  } finally {
    await removeTree(staging);
  }
}
