import { existsSync, readdirSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Pack, pack } from 'tar-stream';
import {
  asFile,
  blobHash,
  contentIdOf,
  contentState,
  joinPath,
  lookAt,
  nearest,
  onDisk,
  READ_PLAIN_FILE,
} from '../../src/protocol/file-state.js';
import {
  type ArchiveRequest,
  type FileChange,
  type LeftInRig,
  type RepositoryWork,
  WORK_MEMBER,
  type Work,
} from '../../src/protocol/project.js';
import type { Changed } from './findings.js';
import type { Git } from './git.js';
import type { Project } from './project.js';
import { type Uncommitted, uncommittedIn } from './uncommitted.js';
import { findWork, loadCarried } from './work.js';

const MB = 1024 ** 2;
/** A pack's size is not known before its end, so it goes in pieces. */
const PIECE_BYTES = 4 * MB;
const MAX_SHOWN_BYTES = 2 * MB;
/** A member's header, its padding and its line in `work.json`. */
const MEMBER_BYTES = 2048;
/** Files leave this much of the room to commits. */
const HISTORY_SHARE = 0.25;
const MAX_REFS = 10_000;
const MAX_NAMED = 1000;
/** An ignored folder that holds no more than this is named by its files. */
const FEW_FILES = 5;
const LFS_POINTER = /^version https:\/\/git-lfs\S+\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\n/;

/** A tar that stays within its size. */
class Members {
  readonly tar: Pack = pack();
  room: number;
  private count = 0;
  private readonly ids = new Set<string>();

  constructor(room: number) {
    this.room = room;
  }

  has(id: string): boolean {
    return this.ids.has(id);
  }

  async add(
    size: number,
    body: Iterable<Buffer> | AsyncIterable<Buffer>,
    name = String(this.count++),
  ): Promise<number> {
    this.room -= size + MEMBER_BYTES;
    await pipeline(body, this.tar.entry({ name, size }));
    return Number(name);
  }

  async addContents(id: string, bytes: Buffer): Promise<void> {
    this.ids.add(id);
    await this.add(bytes.length, [bytes]);
  }

  /** The file may be written meanwhile, so this gives the state of what it sent. */
  async addFile(path: string): Promise<{ member: number; state: string }> {
    await using file = await open(onDisk(path), READ_PLAIN_FILE);
    const stats = await file.stat();
    const hash = blobHash(stats.size);
    async function* body(): AsyncGenerator<Buffer> {
      for (let at = 0; at < stats.size; at += MB) {
        // The tar has been promised this size, so a file that shrinks is made up with zeros.
        const { buffer } = await file.read(Buffer.alloc(Math.min(MB, stats.size - at)), { position: at });
        hash.update(buffer);
        yield buffer;
      }
    }
    const member = await this.add(stats.size, body());
    const state = contentState(stats, hash);
    this.ids.add(state.slice(2));
    return { member, state };
  }

  /** Undefined if it is larger than that. */
  async addPieces(source: AsyncIterable<Buffer>, maxBytes: number): Promise<number[] | undefined> {
    const members: number[] = [];
    let [held, heldBytes, total]: [Buffer[], number, number] = [[], 0, 0];
    for await (const bytes of source) {
      if ((total += bytes.length) > maxBytes) return undefined;
      held.push(bytes);
      if ((heldBytes += bytes.length) < PIECE_BYTES) continue;
      members.push(await this.add(heldBytes, held));
      held = [];
      heldBytes = 0;
    }
    return [...members, await this.add(heldBytes, held)];
  }
}

interface Packing {
  project: Project;
  request: ArchiveRequest;
  members: Members;
  left: LeftInRig[];
  /** Aborts when what remains is to be named, and not sent. */
  late: AbortSignal;
}

/** The smallest go first, so that one huge file costs no other its place. */
async function addFiles(
  { project, request, members, left, late }: Packing,
  found: FileChange[],
): Promise<FileChange[]> {
  const { places } = project;
  const { states } = loadCarried(project);
  const reserve = request.files_only ? 0 : request.max_bytes * HISTORY_SHARE;
  const sized = found.map((change) => ({
    change: { ...change, ...(Object.hasOwn(states, change.path) && { earlier: states[change.path] }) },
    size: contentIdOf(change.after) ? (lookAt(places.inProject(change.path))?.size ?? 0) : 0,
  }));
  const files = new Set(sized.map(({ change }) => change));
  for (const { change, size } of sized.toSorted((a, b) => a.size - b.size)) {
    const leave = (why: LeftInRig['why']): void => {
      files.delete(change);
      left.push({ path: change.path, why });
    };
    const id = contentIdOf(change.after);
    if (change.after === 'special') leave('special');
    else if (!id || members.has(id) || (request.files_only && size > MAX_SHOWN_BYTES)) continue;
    else if (size + MEMBER_BYTES > members.room - reserve) leave('too_large');
    else if (late.aborted) leave('no_time');
    else {
      const added = await members.addFile(places.inProject(change.path)).catch(() => project.signal.throwIfAborted());
      if (added) change.after = added.state;
      else leave('unreadable');
    }
  }
  const originals = [...files].flatMap(({ before, earlier = [] }) => [before, ...(request.files_only ? [] : earlier)]);
  const ids = originals.flatMap((state) => contentIdOf(state) ?? []).filter((id) => !members.has(id));
  for await (const [id, bytes] of project.readOriginals(ids)) {
    const maxBytes = request.files_only ? Math.min(MAX_SHOWN_BYTES, members.room) : members.room - reserve;
    if (bytes.length + MEMBER_BYTES <= maxBytes) await members.addContents(id, bytes);
  }
  return [...files];
}

/** The objects of Git LFS that the pack's pointers name. */
async function addLfsObjects({ members, left }: Packing, git: Git, state: Changed, input: string): Promise<number[]> {
  const store = join(state.commonFolder, 'lfs/objects');
  if (!existsSync(store)) return [];
  const listing = ['rev-list', '--objects', '--no-object-names', '--filter=blob:limit=1024', '--missing=allow-any'];
  const added: number[] = [];
  for await (const [, bytes] of git.contents(await git.lines([...listing, '--stdin'], { input }))) {
    const oid = LFS_POINTER.exec(bytes.toString('latin1', 0, 1024))?.[1] ?? '';
    const path = join(store, oid.slice(0, 2), oid.slice(2, 4), oid);
    const size = oid ? lookAt(path)?.size : undefined;
    if (size === undefined) continue;
    if (size + MEMBER_BYTES <= members.room) added.push((await members.addFile(path)).member);
    else left.push({ path: joinPath(state.path, `.git/lfs/objects/${oid}`), why: 'too_large' });
  }
  return added;
}

async function addRepository(packing: Packing, state: Changed, own: Uncommitted): Promise<RepositoryWork | undefined> {
  const { project, request, members, left, late } = packing;
  const { path, format, head, branch, shallow, given, staged } = state;
  const git = project.git(path, late);
  const refs = state.refs.toSorted(([a], [b]) => Number(a.startsWith('tags/')) - Number(b.startsWith('tags/')));
  for (const [name] of refs.splice(MAX_REFS))
    left.push({ path: joinPath(path, `.git/refs/${name}`), why: 'too_large' });
  const stagedBlobs = staged.flatMap(([, entry]) => (entry && !entry.startsWith('160000') ? [entry.slice(7)] : []));
  const wanted = [
    ...((state.hasWork || request.whole_history) && head ? [head] : []),
    ...refs.map(([, id]) => id),
    ...own.blobs,
    ...stagedBlobs,
  ];
  const { uncommitted, pending } = own;
  const work = { path, format, is_new: !given, given: given?.head ?? null, head, branch, refs, shallow };
  const edits = { uncommitted, staged, pending };
  if (wanted.length === 0) return { ...work, ...edits, pack: [], lfs: [] };

  const tips = [...(given?.head ? [given.head] : []), ...(given?.refs.map((ref) => ref.split(' ')[0] ?? '') ?? [])];
  const known = request.whole_history ? [] : await git.present(tips);
  // If all is too much, what its remotes have can be fetched from them.
  for (const [omitted, share] of state.upstream.length > 0
    ? ([
        [known, 0.5],
        [[...known, ...state.upstream], 1],
      ] as const)
    : ([[known, 1]] as const)) {
    const input = [...wanted, ...omitted.map((id) => `^${id}`)].map((line) => `${line}\n`).join('');
    const packer = ['pack-objects', '-q', '--revs', '--missing=allow-any', '--delta-base-offset', '--stdout'];
    const pieces = await members.addPieces(git.output(packer, { input }), members.room * share);
    if (pieces) return { ...work, ...edits, pack: pieces, lfs: await addLfsObjects(packing, git, state, input) };
  }
  return void left.push({ path: joinPath(path, '.git'), why: 'too_large' });
}

async function addRepositories(packing: Packing, states: Changed[], files: FileChange[]): Promise<RepositoryWork[]> {
  const { project, left, late } = packing;
  const added: RepositoryWork[] = [];
  const unsent = new Set(left.map(({ path }) => path));
  // A history that the rig has fetched whole takes its room last.
  for (const state of states.toSorted((a, b) => Number(!a.given) - Number(!b.given))) {
    const { path, given } = state;
    const changes = files.filter(
      (each) => asFile(each.before) !== asFile(each.after) && nearest(each.path, project.tree.repositories) === path,
    );
    try {
      const own: Uncommitted =
        given && !project.shelved.has(path)
          ? await uncommittedIn(project, project.git(path, late), { ...state, given }, changes, states)
          : { uncommitted: [], pending: [], blobs: [] };
      own.uncommitted = own.uncommitted.filter(([name]) => !unsent.has(joinPath(path, name)));
      own.pending = own.pending.filter((each) => !unsent.has(joinPath(path, each.path)));
      const work = await addRepository(packing, state, own);
      if (work) added.push(work);
      if (work && given) for (const change of changes) change.in_repository = true;
    } catch {
      project.signal.throwIfAborted();
      left.push({ path: joinPath(path, '.git'), why: late.aborted ? 'no_time' : 'git_failed' });
    }
  }
  return added.sort((a, b) => (a.path < b.path ? -1 : 1));
}

function namesOfIgnored({ places }: Project, path: string): string[] {
  if (!lookAt(places.inProject(path))?.isDirectory()) return [path];
  try {
    const entries = readdirSync(onDisk(places.inProject(path)), { withFileTypes: true });
    const isFew = entries.length <= FEW_FILES && entries.every((each) => !each.isDirectory());
    return isFew ? entries.map(({ name }) => `${path}/${name}`) : [`${path}/`];
  } catch {
    return [`${path}/`];
  }
}

/** What a carry-back offered, and the rig has since put back as it was. */
function takenBack(project: Project): FileChange[] {
  const { tree } = project;
  return Object.entries(loadCarried(project).states).flatMap(([path, [offered]]) => {
    const state = tree.stateOf(path);
    return tree.changed.has(path) || state === offered ? [] : [{ path, before: state, after: state }];
  });
}

async function fill(project: Project, request: ArchiveRequest, members: Members): Promise<number> {
  const { within_ms } = request;
  const within = (share: number): AbortSignal =>
    within_ms === undefined
      ? project.signal
      : AbortSignal.any([project.signal, AbortSignal.timeout(Math.ceil(within_ms * share))]);
  const looking = within(0.3);
  const filing = within(0.7);
  const late = within(1);
  // A rescue has only just looked. A carry-back takes no word but git's own.
  if (within_ms === undefined) project.known = {};
  const found = await findWork(project, looking);
  const left: LeftInRig[] = found.failed.map((path) => ({ path: joinPath(path, '.git'), why: 'git_failed' }));
  for (const path of project.tree.unreadable) left.push({ path, why: 'unreadable' });
  const packing = { project, request, members, left };
  const files = await addFiles({ ...packing, late: filing }, found.files);
  const taken_back = request.files_only
    ? []
    : await addFiles({ ...packing, late: filing, left: [] }, takenBack(project));
  const repositories = request.files_only ? [] : await addRepositories({ ...packing, late }, found.repositories, files);
  const ignored = [...project.tree.ignored].sort().slice(0, MAX_NAMED);
  for (const path of ignored.flatMap((each) => namesOfIgnored(project, each))) left.push({ path, why: 'ignored' });
  const work: Work = { format: 1, mark: found.mark, files, taken_back, repositories, left };
  const json = Buffer.from(JSON.stringify(work));
  await members.add(json.length, [json], WORK_MEMBER);
  members.tar.finalize();
  return left.filter(({ why }) => why !== 'ignored' && why !== 'special').length;
}

/** Sends the rig's work as a tar, and gives how many parts of it are lacking. It changes nothing that the rig's user would see. */
export async function sendArchive(
  project: Project,
  request: ArchiveRequest,
  output: (bytes: Buffer) => Promise<void>,
): Promise<number> {
  const members = new Members(request.max_bytes);
  const filling = fill(project, request, members).catch((error: Error) => members.tar.destroy(error));
  try {
    // Each send is a frame on the link, and a tar comes in many small parts.
    let [held, size]: [Buffer[], number] = [[], 0];
    for await (const bytes of members.tar as AsyncIterable<Buffer>) {
      held.push(bytes);
      if ((size += bytes.length) < MB / 4) continue;
      await output(Buffer.concat(held));
      held = [];
      size = 0;
    }
    await output(Buffer.concat(held));
    return (await filling) ?? 0;
  } finally {
    members.tar.destroy();
    await filling;
  }
}
