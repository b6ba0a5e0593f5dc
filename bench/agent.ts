import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packageFile } from '../src/adapters/host/package-files.js';
import { claude } from '../src/cli/agent/built-in/claude.js';
import { setUpAgent } from '../src/cli/agent/set-up.js';
import type { Rig } from '../src/client/index.js';
import { type Figure, median, ratio, timeMs } from './figures.js';
import { makeHome, NO_POOL, serve } from './home.js';

const CLI = packageFile('dist/cli/main.js');
const ROUNDS = 3;
const WAIT_MS = 300_000;
/** Claude Code shows this under its prompt. */
const READY = 'shift+tab';
const DETACH = '\x1d';

/** Runs the command line on a terminal, until it shows the agent's prompt, and then detaches. */
async function msToPrompt(words: string, cwd: string, env: NodeJS.ProcessEnv): Promise<number> {
  const line = `stty cols 100 rows 30; exec "${process.execPath}" "${CLI}" ${words}`;
  const child = spawn('script', ['-qec', line, '/dev/null'], { cwd, env });
  const closed = once(child, 'close');
  let screen = '';
  const ms = await timeMs(
    () =>
      new Promise((resolve, reject) => {
        child.stdout.on('data', (bytes: Buffer) => (screen += bytes.toString()).includes(READY) && resolve(screen));
        child.once('close', () => reject(new Error(`The agent did not start: ${screen}`)));
      }),
  );
  child.stdin.write(DETACH);
  await closed;
  return ms;
}

export async function agentFigures(): Promise<Figure[]> {
  using places = makeHome(NO_POOL + '[images]\ncombined = true\n');
  await using server = await serve(places);
  const { yard } = server;
  // No prompt is sent, and the rig could reach only a port on which nothing listens.
  const variables = { ANTHROPIC_BASE_URL: 'http://localhost:9', ANTHROPIC_API_KEY: `sk-bench-${'k3y'.repeat(9)}` };
  process.env.CLAUDE_CONFIG_DIR = join(places.home, 'no-settings');
  const env = { ...process.env, ...variables, RIGYARD_HOME: places.home };
  using projects = makeHome();
  const times: [number[], number[]] = [[], []];
  const newFolder = (name: string): string => {
    const folder = join(projects.home, name);
    mkdirSync(folder);
    writeFileSync(join(folder, 'README.md'), 'A project\n');
    return folder;
  };
  const onlyRig = async (): Promise<Rig> => yard.rig((await yard.rigs())[0]?.id ?? '');
  for (let round = 0; round < ROUNDS; round++) {
    // This gives a ready rig, and installs the agent the first time.
    const opening = [CLI, 'agent', 'claude', '--no-steps', '--', '--version'];
    await promisify(execFile)('sh', ['-c', '"$@" </dev/null', 'sh', process.execPath, ...opening], {
      cwd: newFolder(`ready-${round}`),
      env,
    });
    {
      await using rig = await onlyRig();
      const start = await setUpAgent(
        rig,
        claude,
        { ANTHROPIC_BASE_URL: variables.ANTHROPIC_BASE_URL },
        AbortSignal.timeout(WAIT_MS),
      );
      const own = await timeMs(async () => {
        const { pty } = await rig.act({ action: 'pty_start', ...start, cols: 100, rows: 30 });
        await rig.act({ action: 'pty_screen', pty, wait_for: READY, wait_ms: WAIT_MS });
      });
      times[1].push(own);
    }
    times[0].push(await msToPrompt('agent claude', newFolder(`new-${round}`), env));
    await (await onlyRig()).close({ discard: true });
  }
  const name = "`rigyard agent claude` in a new folder to the agent's prompt, over its own start in a ready rig";
  return [ratio(name, [median(times[0]), median(times[1])], 'ms', { most: 1.5 })];
}
