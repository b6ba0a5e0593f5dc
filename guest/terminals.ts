import { EventEmitter, once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Command, GuestService, TerminalSize } from '../src/protocol/guest-services.js';
import { bytesOf, LinkError } from '../src/protocol/link.js';
import { shellWord } from '../src/protocol/shell-word.js';
import { accountOf } from './accounts.js';
import { defaults, onHost } from './identity.js';
import { giveTo } from './ownership.js';
import type { Services } from './service.js';
import { session } from './session.js';
import type { Terminal } from './terminal.js';
import { TerminalFeed } from './terminal-feed.js';

const DEFAULT_SIZE: TerminalSize = { cols: 100, rows: 30 };
const MAX_TERMINALS = 32;
const PROMPT_WAIT_MS = 10_000;
const VIEWER_WAIT_MS = 10_000;

/** By name. One whose shell has ended stays, to be read, until its name or its room is needed. */
const terminals = new Map<string, Promise<Terminal>>();
const ended = new Set<string>();
const starts = new EventEmitter<{ start: [name: string, terminal: Terminal] }>();

async function find(name: string): Promise<Terminal> {
  const terminal = await terminals.get(name);
  if (!terminal) throw new LinkError('ENOPTY', name);
  return terminal;
}

function start(name: string, size: TerminalSize | undefined, command: Partial<Command>): Promise<Terminal> {
  terminals.delete(name);
  ended.delete(name);
  if (terminals.size >= MAX_TERMINALS) {
    const [oldest] = ended;
    if (oldest === undefined) throw new LinkError('EPTYS', String(MAX_TERMINALS));
    terminals.delete(oldest);
    ended.delete(oldest);
  }
  const asked = { ...command, user: command.user ?? session.user };
  // The emulator takes a while to load, and many rigs never need it.
  const starting = import('./terminal.js').then((module) => module.Terminal.start(size ?? DEFAULT_SIZE, asked));
  terminals.set(name, starting);
  starting.then(
    (terminal) => {
      starts.emit('start', name, terminal);
      void terminal.ended.then(() => terminals.get(name) === starting && ended.add(name));
    },
    () => terminals.delete(name),
  );
  return starting;
}

const isRunning = (name: string): boolean => terminals.has(name) && !ended.has(name);

async function findOrStart(name: string, size: TerminalSize | undefined, user?: string): Promise<Terminal> {
  if (!isRunning(name)) return start(name, size, { user });
  const terminal = await find(name);
  if (user !== undefined && accountOf(user)?.uid !== accountOf(terminal.command.user)?.uid)
    throw new LinkError('EPTYUSER', terminal.command.user ?? 'root');
  if (size) terminal.resize(size);
  return terminal;
}

/** Whether the screen changed within that time. */
function changes(terminal: Terminal, withinMs: number): Promise<boolean> {
  const signal = AbortSignal.timeout(Math.max(0, Math.ceil(withinMs)));
  return once(terminal.changes, 'change', { signal }).then(
    () => true,
    () => false,
  );
}

/** Keys that arrive before the shell has set up its terminal are echoed twice. */
async function atPrompt(name: string, size?: TerminalSize, user?: string): Promise<Terminal> {
  const terminal = await findOrStart(name, size, user);
  if (!terminal.hasOutput && !terminal.command.argv) await changes(terminal, PROMPT_WAIT_MS);
  return terminal;
}

export const terminalServices: Services<Extract<GuestService, `pty.${string}`>> = {
  async 'pty.start'({ name, size, await_viewer, ...command }) {
    if (isRunning(name)) throw new LinkError('EPTYTAKEN', name);
    const terminal = await start(name, size, command);
    if (await_viewer) terminal.awaitViewer(VIEWER_WAIT_MS);
    return {};
  },

  async 'pty.list'() {
    const all = await Promise.allSettled([...terminals].map(async ([pty, starting]) => [pty, await starting] as const));
    const started = all.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
    return {
      terminals: started.map(([pty, { command, exit }]) => ({
        pty,
        command: command.argv?.join(' ').slice(0, 200) ?? null,
        user: command.user ?? 'root',
        exit: exit ?? null,
      })),
    };
  },

  async 'pty.attach'({ name, create, existing, user, size, sizes, answers }, stream) {
    const mayStart = create && (!existing || isRunning(name));
    const terminal = mayStart ? await findOrStart(name, size, user) : await find(name);
    await stream.sendMessage({});
    terminal.watch(stream, create && answers, sizes);
    const type = async (): Promise<undefined> => {
      for await (const bytes of bytesOf(stream)) await terminal.type(bytes);
    };
    return Promise.race([terminal.ended, type()]);
  },

  async 'pty.keys'({ name, text, application_text, size, user }) {
    const terminal = await atPrompt(name, size, user);
    await terminal.type(Buffer.from(terminal.applicationCursorKeys ? application_text : text));
    return {};
  },

  async 'pty.screen'({ name, wait_for, quiet_ms, wait_ms, scrollback }) {
    const terminal = await find(name);
    const deadline = performance.now() + wait_ms;
    const left = (): number => deadline - performance.now();
    const waiting = (): boolean => !terminal.exit && left() > 0;
    const found = (): boolean =>
      wait_for === undefined || terminal.read(scrollback).screen.includes(wait_for.trimEnd());
    while (waiting() && !found()) await changes(terminal, left());
    // A clock or a spinner never falls quiet.
    const settleBy = performance.now() + Math.min(left(), quiet_ms * 8);
    while (waiting() && performance.now() < settleBy && (await changes(terminal, Math.min(quiet_ms, left()))));
    const recorded = terminal.readForRecording(scrollback);
    return { ...terminal.read(scrollback), recorded, found: found(), exit: terminal.exit ?? null };
  },

  async 'pty.resize'({ name, size }) {
    (await find(name)).resize(size);
    return {};
  },

  async 'pty.paste'({ name, text }) {
    await (await atPrompt(name)).paste(text);
    return {};
  },

  /** Each file gets a new folder, so it keeps its name and replaces none. */
  async 'pty.drop'({ name, file }, stream) {
    const drops = join(onHost ? dirname(defaults.workdir) : '/var/tmp', 'rigyard-drops');
    await mkdir(drops, { recursive: true });
    const path = join(await mkdtemp(`${drops}/`), file);
    await writeFile(path, bytesOf(stream)).catch(async (error: unknown) => {
      await rm(dirname(path), { recursive: true, force: true });
      throw error;
    });
    const terminal = await atPrompt(name);
    for (const each of [dirname(path), path]) giveTo(accountOf(terminal.command.user), each);
    await terminal.paste(`${shellWord(path)} `);
    return { path };
  },

  async 'pty.record'(_request, stream) {
    const feed = new TerminalFeed(stream);
    const follow = (name: string, terminal: Terminal): void => feed.follow(name, terminal);
    starts.on('start', follow);
    stream.closed.addEventListener('abort', () => starts.off('start', follow));
    for (const [name, starting] of terminals) {
      // One that fails to start has nothing to show.
      const terminal = await starting.catch(() => undefined);
      if (terminal) follow(name, terminal);
    }
    for await (const _ask of stream) {
      await feed.flush();
      await stream.sendMessage({ type: 'caught_up' });
    }
  },

  async 'pty.close'({ name }) {
    const terminal = await find(name);
    terminals.delete(name);
    ended.delete(name);
    if (!terminal.exit) terminal.pty.kill();
    await terminal.ended;
    return {};
  },
};
