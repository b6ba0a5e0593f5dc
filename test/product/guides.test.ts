import { execFileSync, spawn } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { PAGES } from '../../scripts/docs/sections.js';
import { findProgram } from '../../src/adapters/host/find-program.js';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { findPlaces } from '../../src/home/places.js';
import { zip } from '../phones/hosts.js';
import { AndroidSdk } from '../phones/stand-ins/android-sdk.mjs';
import { PROBE } from '../phones/stand-ins/screen.mjs';
import { CHECKOUT, makeFolder, scratch } from '../support/folders.js';
import { repository } from '../support/git.js';
import { CLI, freshHome, Home, ON_JAIL, outcomeOf } from '../support/home.js';
import { layer, link, program, sharedRegistry } from '../support/image-registry.js';
import { busybox, busyboxImage } from '../support/image-stock.js';
import { freePort, httpServer, httpsServer, MAPPED, TRUSTING } from '../support/outside.js';
import { EVERYTHING } from '../support/scope.js';
import { ANY_DOMAIN_PORTS } from '../support/visit.js';

const home = new Home();
const registry = sharedRegistry();
const folder = makeFolder();
const sdk = new AndroidSdk(folder);

beforeAll(async () => {
  await sdk.complete();
  home.variables = { ...TRUSTING, ...sdk.variables, RIGYARD_CACHE: findPlaces().cache };
  await home.create(ON_JAIL + MAPPED + ANY_DOMAIN_PORTS).start();
});
afterAll(async () => {
  await home.remove();
  await sdk.end();
  await removeTree(folder);
});

/** For each page, what stands in for the things outside that it names. */
const STAND_INS = {
  async 'docs/guides/network.md'() {
    const { port } = await httpsServer(({ headers }, reply) =>
      reply.end(headers.authorization === 'Bearer sesame' ? 'signed in' : 'no key'),
    );
    return { 'api.example.com': `a.test:${port}`, $MY_KEY: 'sesame' };
  },
  'docs/guides/ports.md': async () => ({ 18000: await freePort() }),
  'docs/guides/server.md': async () => ({
    7447: await freePort(),
    'rigyard serve': `unset RIGYARD_URL RIGYARD_TOKEN; export RIGYARD_HOME=${freshHome().folder}; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT; rigyard serve`,
  }),
  async 'docs/guides/images.md'() {
    const applets = ['sh', 'cat'].map((name) => [`bin/${name}`, link('/bin/busybox')]);
    const files = [['bin/busybox', program(await busybox())], ['etc/os-release', 'PRETTY_NAME="Small"\n'], ...applets];
    return { 'ghcr.io/team/dev:1.2': (await registry.push('dev:1.2', [await layer(files)])).name };
  },
  async 'docs/guides/services.md'() {
    const micromamba = readFileSync(findProgram('micromamba'));
    const [channel] = JSON.parse(execFileSync('micromamba', ['info', '--json'], { encoding: 'utf8' })).channels;
    const { port } = await httpServer(({ url }, reply) => reply.end(url === '/' ? 'Example' : micromamba));
    const { name } = await registry.push('busybox', [await busyboxImage()]);
    return {
      'allow public': `allow ${new URL(channel).host} a.test:${port}`,
      'https://github.com': `http://a.test:${port}`,
      'example.com': `a.test:${port}`,
      '--allow docker': `--host-port ${registry.host.split(':')[1]}`,
      'rm busybox': `rm ${name}`,
      // SSH finds its settings by the account, and not by HOME.
      '\nscp ': '\nscp -F ~/.ssh/config ',
      '\nssh ': '\nssh -F ~/.ssh/config ',
    };
  },
  async 'docs/guides/phones.md'(project) {
    await sdk.start();
    mkdirSync(join(project, 'build'));
    zip(join(project, 'build/app-debug.apk'), { 'AndroidManifest.xml': `<manifest package="${PROBE}"/>` });
    return { 'com.example.shop': PROBE, 'Sign in': 'Target' };
  },
};

/** In a project that has Rigyard installed, with `rigyard` on the PATH. */
async function run(scriptFor: (project: string) => Promise<string>) {
  const project = repository({
    'package.json': '{"type": "module", "scripts": {"test": "echo tests pass"}}',
    '.gitignore': 'node_modules\n*.ts\n*.mjs\n',
  });
  const bin = scratch({ rigyard: `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n` });
  mkdirSync(join(project, 'node_modules/.bin'), { recursive: true });
  symlinkSync(CHECKOUT, join(project, 'node_modules/rigyard'));
  symlinkSync(join(CHECKOUT, 'node_modules/.bin/tsx'), join(project, 'node_modules/.bin/tsx'));
  for (const name of ['run-command.mjs', 'tap-app.ts']) cpSync(join(CHECKOUT, 'examples', name), join(project, name));
  const PATH = [bin, join(CHECKOUT, 'test/fixtures/guides'), process.env.PATH].join(':');
  const env = {
    ...home.env,
    PATH,
    HOME: bin,
    BROWSER: 'true',
    NO_PROXY: 'localhost',
    RIGYARD_URL: home.url,
    RIGYARD_TOKEN: home.token,
  };
  const script = `exec 2>&1; chmod +x "$HOME/rigyard"\n${await scriptFor(project)}`;
  const child = spawn('bash', ['-euo', 'pipefail', '-c', script], { cwd: project, env });
  child.stdin.end();
  return outcomeOf(child);
}

const LEFT_OUT = [
  // It needs a terminal, so the tests in `agents` take its steps.
  'docs/guides/agent.md',
  // It installs hundreds of megabytes.
  ...(EVERYTHING && findProgram('micromamba') ? [] : ['docs/guides/services.md']),
];
const GUIDES = PAGES.filter((page) => /guides|skills/.test(page) && !LEFT_OUT.includes(page));

test.each(GUIDES)('the commands of %s do what it says', { timeout: EVERYTHING ? 1_800_000 : 300_000 }, async (page) => {
  let lines;
  const { status, stdout } = await run(async (project) => {
    let text = readFileSync(join(CHECKOUT, page), 'utf8');
    for (const [named, real] of Object.entries((await STAND_INS[page]?.(project)) ?? {}))
      text = text.replaceAll(named, real);
    lines = [...text.matchAll(/^```sh\n(.*?)\n```/gms)].flatMap(([, block]) => block.split('\n'));
    return lines.join("\nprintf '\\0'\n");
  });
  expect(status, stdout).toBe(0);
  const outputs = stdout.split('\0');
  expect(outputs).toHaveLength(lines.length);
  for (const [index, line] of lines.entries()) expect(outputs[index], line).toContain(line.split('# => ')[1] ?? '');
});

test("the README's program runs", async () => {
  expect((await run(async () => 'node run-command.mjs')).stdout).toMatch(/^cc .*It exited with 7\.\n$/s);
});
