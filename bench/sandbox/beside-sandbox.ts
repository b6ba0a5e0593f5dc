import { exec, execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { findProgram } from '../../src/adapters/host/find-program.js';
import { type Figure, inTurns, median, ratio } from '../figures.js';
import { makeHome, serve } from '../home.js';

const COMMANDS = 51;

interface Peer {
  initialize(config: object): Promise<void>;
  wrapWithSandbox(command: string): Promise<string>;
  reset(): Promise<void>;
}

/** The peer runs as a library that is set up once, which is its fastest way. */
export async function sandboxFigures(): Promise<Figure[]> {
  if (!findProgram('socat') || !findProgram('rg')) throw new Error("Install Debian's socat and ripgrep.");
  execFileSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], {
    cwd: import.meta.dirname,
    stdio: ['ignore', 2, 2],
  });
  const entry = createRequire(import.meta.url).resolve('@anthropic-ai/sandbox-runtime');
  const { SandboxManager: peer }: { SandboxManager: Peer } = await import(entry);

  using places = makeHome('[rigs]\nbackend = "jail"\n');
  await using server = await serve(places);
  await using rig = await server.yard.open({ surface: 'terminal' }, { onStage: console.error });
  // It searches the current folder for files to protect, so it gets a small one.
  const folder = process.cwd();
  process.chdir(places.home);
  try {
    await peer.initialize({
      network: { allowedDomains: [], deniedDomains: [] },
      filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
    });
    const [ours, theirs] = await inTurns(
      COMMANDS,
      () => rig.exec('true'),
      async () => promisify(exec)(await peer.wrapWithSandbox('true')),
    );
    return [
      ratio('one command on `jail`, recorded, over sandbox-runtime', [median(ours), median(theirs)], 'ms', { most: 1 }),
    ];
  } finally {
    await peer.reset();
    process.chdir(folder);
  }
}
