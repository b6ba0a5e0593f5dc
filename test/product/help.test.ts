import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { candidatesFor } from '../../src/cli/candidates.js';
import { commandsIn } from '../../src/cli/command-tree.js';
import { withFlagNames } from '../../src/cli/flag-names.js';
import { addDefaultCommands } from '../../src/cli/plugin-commands.js';
import { buildProgram } from '../../src/cli/program.js';
import { Progress } from '../../src/cli/progress.js';
import { DEFAULT_PLUGINS } from '../../src/plugin-host/loading/built-ins.js';
import { entryOf } from '../../src/plugin-host/loading/listing.js';
import { loadPlugins } from '../../src/plugin-host/loading/load-plugins.js';
import { scratch } from '../support/folders.js';
import { CLI, freshHome } from '../support/home.js';

async function wholeProgram() {
  const program = buildProgram();
  await addDefaultCommands(program);
  return program;
}

function examplesIn(command) {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help.split('\nExamples:\n')[1]?.trimEnd().split('\n') ?? [];
}

/** The words that a shell gives `rigyard` first, for each line. */
function wordsOf(lines: string[]) {
  const cwd = scratch({ '.config/fish/completions/other': '', '.ssh/config': '' });
  const script = `rigyard() { printf '%s\\0' "$@" >&3; echo >&3; return 1; }\nexec 3>&1\n${lines.join('\n')}\ntrue`;
  const output = execFileSync('bash', ['-c', script], { cwd, env: { HOME: cwd, PATH: process.env.PATH } });
  return String(output)
    .trimEnd()
    .split('\n')
    .map((line) => line.split('\0').slice(0, -1));
}

test('every command has examples in its help, and each is taken by its parser', async () => {
  const all = commandsIn(await wholeProgram()).filter(([path]) => path !== 'completion words');
  expect(all.filter(([, command]) => examplesIn(command).length === 0).map(([path]) => path)).toEqual([]);
  const examples = all.flatMap(([path, command]) => examplesIn(command).map((line) => ({ path, line })));
  const typed = wordsOf(examples.map(({ line }) => line));
  expect(typed).toHaveLength(examples.length);
  for (const [index, { path, line }] of examples.entries()) {
    const program = await wholeProgram();
    let ran;
    for (const [name, command] of commandsIn(program)) command.action(() => void (ran = name));
    await program.parseAsync(typed[index], { from: 'user' });
    expect(`${ran} `, line).toMatch(new RegExp(`^${path} `));
  }
});

test('the help names the commands of the usual plugins, which it does not load', async () => {
  const { plugins } = await loadPlugins(
    { home: scratch(), cache: '' },
    DEFAULT_PLUGINS.map((use) => entryOf(use)),
  );
  const added = (await wholeProgram()).commands.slice(buildProgram().commands.length);
  expect(added.map((command) => command.name())).toEqual(
    plugins.flatMap(({ provided }) => Object.keys(provided.commands ?? {})),
  );
});

test.each([
  ['ch', ['checkpoint']],
  ['help mc', ['mcp']],
  ['token re', ['revoke']],
  ['mcp --host', ['--host-port']],
  ['audit --by verify --fo', ['--format']],
  ['audit --format ', ['csv', 'jsonl']],
  ['completion ', ['bash', 'zsh', 'fish', 'help']],
  ['run -- ls --al', []],
  ['restore ', []],
])('%j completes to %j', async (line, words) => {
  expect((await candidatesFor(await wholeProgram(), line.split(' '))).map(({ word }) => word)).toEqual(words);
});

test("bash completes a live rig's id, and a refusal names the flag that was typed", async () => {
  const home = await freshHome().start();
  const { id } = await home.yard.start({ surface: 'terminal' });
  const bin = scratch({ rigyard: `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"` });
  chmodSync(join(bin, 'rigyard'), 0o755);
  const script =
    'eval "$(rigyard completion bash)"; COMP_WORDS=(rigyard exec rig_) COMP_CWORD=2; _rigyard; echo $COMPREPLY';
  const env = { ...home.env, PATH: `${bin}:${process.env.PATH}` };
  expect(String(execFileSync('bash', ['-c', script], { env }))).toBe(`${id}\n`);
  const { stderr } = await home.cli(['token', 'create', 'ada', '--expires-in', 'soon', '--phone', 'fax']);
  expect(stderr).toMatch(/^rigyard: --expires-in: expected .*; --phone: expected/);
});

test.each([
  ['open', 'host_ports: too many', '--host-port: too many'],
  ['checkpoint keep', 'expires_in: too long', '--for: too long'],
  ['open', 'surface: no such one; allow.2: bad', 'surface: no such one; --allow: bad'],
  ['ls', 'host_ports: too many', 'host_ports: too many'],
])('for %s, %j is told as %j', (path, refusal, told) => {
  expect(withFlagNames(refusal, new Map(commandsIn(buildProgram())).get(path))).toBe(told);
});

test.each([
  ['a log', false, ['rigyard: copying: 60% of 10MB\n']],
  ['a terminal', true, ['\rrigyard: copying: 60% of 10MB (5s)\x1b[K', '\r\x1b[K']],
])('%s is told of long work, and not of short', (_where, isTTY, last) => {
  const written = [];
  vi.useFakeTimers().stubEnv('TERM', 'xterm');
  vi.spyOn(process, 'stderr', 'get').mockReturnValue({ isTTY, write: (text) => written.push(text) });
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs().restoreAllMocks());
  {
    using progress = new Progress('copying');
    progress.bytes(2 ** 20, 10 * 2 ** 20);
    vi.advanceTimersByTime(900);
    expect(written).toEqual([]);
    vi.advanceTimersByTime(4100);
    progress.bytes(6 * 2 ** 20, 10 * 2 ** 20);
    vi.advanceTimersByTime(250);
  }
  expect(written.slice(-2)).toEqual(last);
});
