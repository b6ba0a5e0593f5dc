import { existsSync, realpathSync, statSync } from 'node:fs';
import { chmod, readdir, rename } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { bytesOf, type Member, membersOf } from '../../adapters/backup/members.js';
import { writeArchive } from '../../adapters/backup/write-archive.js';
import { tempFolder } from '../../adapters/host/files.js';
import { COPIES } from '../../adapters/machines/shared-copies.js';
import { UNFINISHED } from '../../adapters/rescues/rescue-folders.js';
import { copyStore } from '../../adapters/sqlite/copy-store.js';
import { inHome, nameInHome, type Places } from '../../home/places.js';
import { BLOBS_TABLE } from '../../home/settings/blob-settings.js';
import { tableOf } from '../../home/settings/settings-file.js';
import { storeSettingsOf } from '../../home/settings/store-settings.js';
import { VERSION } from '../../main/version.js';
import { errnoOf, invalid, messageOf, RigyardError } from '../../protocol/errors.js';
import { formatSize, isoTime } from '../../protocol/units.js';
import { checkStoreFile } from '../check-home.js';
import { compactTime, FORMAT, isLocal, type Label, LABEL, STORE_FILES, type Watcher } from './contents.js';

const STORE = nameInHome('store');
const SCRATCH = [
  'blobs/drafts',
  'disks/.work',
  'disks/.leases',
  `${nameInHome('snapshots')}/${COPIES}`,
  `${nameInHome('rescues')}/${UNFINISHED}`,
];

interface BackupRequest {
  /** A file, or a folder to make one in. */
  to: string;
  recordings: boolean;
  disks: boolean;
  watcher: Watcher;
  signal: AbortSignal;
}

interface Backup extends Pick<Label, 'seal' | 'lacks'> {
  file: string;
  bytes: number;
  holds_key: boolean;
}

function fileFor({ home }: Places, to: string, madeAt: string): string {
  const old = statSync(to, { throwIfNoEntry: false });
  const file = resolve(old?.isDirectory() || to.endsWith(sep) ? join(to, `rigyard-${compactTime(madeAt)}.tar.gz`) : to);
  if (!statSync(dirname(file), { throwIfNoEntry: false })?.isDirectory())
    throw invalid(`There is no folder ${dirname(file)}.`);
  if (to === '-' || (old && !old.isDirectory() && !old.isFile()))
    throw invalid(`A backup is written to a file, and ${to} is not one.`);
  if ((realpathSync(dirname(file)) + sep).startsWith(realpathSync(home) + sep))
    throw invalid(`${file} is in the home, and would be lost with it. Name another folder.`);
  return file;
}

function keptElsewhere(places: Places): string[] {
  const { url, events } = storeSettingsOf(places);
  const { bucket } = tableOf(places, 'blobs', BLOBS_TABLE);
  return [
    url && `${events ? 'Tokens' : 'Events, tokens'} and secrets are in PostgreSQL: back that up with pg_dump.`,
    events && 'Events are in KurrentDB: back that up too.',
    bucket && `Recordings are in the bucket ${bucket}.`,
    process.env.RIGYARD_SECRET_KEY || !existsSync(inHome(places, 'secretKey'))
      ? 'The secret key is in RIGYARD_SECRET_KEY. No token or secret can be read without it.'
      : undefined,
  ].flatMap((each) => each ?? []);
}

/** All but the store. A plugin's code or a forge's key may be among the home's files, so unknown ones are taken too. */
async function gather(places: Places, { recordings, disks }: BackupRequest): Promise<[Member[], lacks: string[]]> {
  const optional = new Map([
    [nameInHome('blobs'), recordings || 'Recordings (SIZE), because of --no-recordings.'],
    [nameInHome('disks'), disks || 'Imported disks (SIZE): --disks adds them.'],
    [nameInHome('snapshots'), disks || 'Checkpoints (SIZE): --disks adds them.'],
  ]);
  const skips = ({ name, path }: Member): boolean => SCRATCH.includes(name) || path === places.cache;
  const taken: Member[][] = [];
  const lacks: string[] = [];
  for (const name of (await readdir(places.home)).filter((each) => !isLocal(each) && !STORE_FILES.includes(each))) {
    const members = await membersOf(name, join(places.home, name), skips);
    const why = optional.get(name);
    const bytes = bytesOf(members, 'stored');
    if (typeof why !== 'string') taken.push(members);
    else if (bytes > 0) lacks.push(why.replace('SIZE', formatSize(bytes)));
  }
  return [taken.flat(), lacks];
}

/** Gives the copy's seal. */
async function copyLog(places: Places, copy: string, { watcher, signal }: BackupRequest): Promise<string> {
  watcher.stage('copying the store');
  await copyStore(inHome(places, 'store'), copy, (done, total) => {
    signal.throwIfAborted();
    watcher.bytes(done, total);
  });
  await chmod(copy, 0o600);
  watcher.stage('checking the log');
  const { fault, seal } = await checkStoreFile(copy, undefined, watcher.reach, signal);
  if (seal) return seal;
  throw invalid(`The log is damaged, so no backup was made. ${fault?.detail}`);
}

async function writeBackup(places: Places, file: string, made_at: string, request: BackupRequest): Promise<Backup> {
  const { watcher, signal } = request;
  const { url, events } = storeSettingsOf(places);
  await using drafts = await tempFolder(join(dirname(file), '.rigyard-backup-'));
  // The store comes first: a recording or a snapshot is on disk before an event names it.
  const seal = url ? null : await copyLog(places, join(drafts.path, STORE), request);
  watcher.stage('writing the backup');
  const [rest, leftOut] = await gather(places, request);
  const members = [...(await membersOf(STORE, join(drafts.path, STORE), () => false)), ...rest];
  const facts = { seal: events ? null : seal, lacks: [...keptElsewhere(places), ...leftOut] };
  const text = JSON.stringify({ format: FORMAT, version: VERSION, made_at, ...facts } satisfies Label, null, 2);
  const draft = join(drafts.path, 'archive');
  const total = bytesOf(members, 'length');
  const onBytes = (done: number): void => watcher.bytes(done, total);
  await writeArchive(draft, { label: { name: LABEL, text }, members, onBytes, signal });
  await rename(draft, file);
  const holds_key = members.some(({ name }) => name === nameInHome('secretKey'));
  return { file, bytes: statSync(file).size, holds_key, ...facts };
}

/** It needs no server, and disturbs none. An older file of that name stays until the new one is whole. */
export async function makeBackup(places: Places, request: BackupRequest): Promise<Backup> {
  if (!storeSettingsOf(places).url && !existsSync(inHome(places, 'store')))
    throw new RigyardError('not_found', `There is nothing to back up: no server has run on ${places.home}.`);
  const madeAt = isoTime(Date.now());
  const file = fileFor(places, request.to, madeAt);
  return writeBackup(places, file, madeAt, request).catch((error: unknown) => {
    request.signal.throwIfAborted();
    if (error instanceof RigyardError) throw error;
    const isFull = ['ENOSPC', 'SQLITE_FULL'].includes(errnoOf(error) ?? '');
    const why = isFull ? `The disk of ${dirname(file)} is full` : messageOf(error);
    throw new RigyardError('unavailable', `No backup was made. ${why}.`);
  });
}
