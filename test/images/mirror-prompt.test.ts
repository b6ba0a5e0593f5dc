import { existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/adapters/host/find-program.js';
import { storedMirrorFile } from '../../src/adapters/images/stored-mirror.js';
import { QEMU_PROGRAM } from '../../src/adapters/qemu/installation.js';
import { scratch } from '../support/folders.js';
import { freshHome, ON_QEMU } from '../support/home.js';
import { listen } from '../support/outside.js';
import { onTerminal } from '../support/terminal.js';

const PROMPT = "The mirror's address";
/** What a build says of the stand-in, so it shows that the build went there. */
const UNSIGNED = 'its InRelease is not a signed file';
const PROGRAMS = [QEMU_PROGRAM, 'qemu-img', 'bwrap', 'git', 'setpriv', 'script', 'sh', 'bash', 'uname', 'tar', 'chmod'];

/** A host with no image, and nothing that names a mirror. The empty stand-in hides a real debootstrap. */
function bareHome(settings = '') {
  const PATH = scratch();
  for (const name of PROGRAMS) symlinkSync(findProgram(name), join(PATH, name));
  writeFileSync(join(PATH, 'debootstrap'), '', { mode: 0o755 });
  const cache = scratch();
  return { home: freshHome(ON_QEMU + settings, { PATH, RIGYARD_CACHE: cache }), stored: storedMirrorFile(cache) };
}

/** Gives its host and port. */
async function standInMirror() {
  const pages = { '/debian/dists/trixie/InRelease': 'Codename: trixie\n', '/portal/dists/trixie/InRelease': '<html>' };
  const server = createServer(({ url }, reply) => reply.writeHead(pages[url] ? 200 : 404).end(pages[url]));
  return `127.0.0.1:${(await listen(server)).port}`;
}

test.each([
  ['run', '--', 'true'],
  ['setup', 'terminal'],
])('on a host that names no mirror, the first %s asks until it gets one, and the next does not', async (...args) => {
  const { home, stored } = bareHome();
  const mirror = await standInMirror();
  const first = onTerminal(home, args);
  await first.type(PROMPT, 'two words\n');
  await first.type('is not the address of a mirror', `http://${mirror}/ubuntu\n`);
  await first.type('the mirror answered 404', ` ${mirror} \n`);
  await first.status;
  expect(first.screen).toContain(UNSIGNED);
  expect(readFileSync(stored, 'utf8')).toBe(`http://${mirror}/debian\n`);

  const second = onTerminal(home, args);
  await second.status;
  expect(second.screen).toContain(UNSIGNED);
  expect(second.screen).not.toContain(PROMPT);
});

test('with no answer, no terminal or --no-ask, the command fails and names the flag', async () => {
  const { home, stored } = bareHome();
  const fix = 'rigyard setup --mirror URL';
  const unanswered = onTerminal(home, ['run', '--', 'true']);
  await unanswered.type(PROMPT, '\n');
  for (const terminal of [unanswered, onTerminal(home, ['run', '--no-ask', '--', 'true'])]) {
    expect(await terminal.status).toBe(125);
    expect(terminal.screen).toContain(fix);
  }
  expect(await home.cli(['run', '--', 'true'])).toMatchObject({ status: 125, stderr: expect.stringContaining(fix) });
  expect(existsSync(stored)).toBe(false);
});

test('--mirror stores a mirror privately, for a server that already runs, and keeps it if the next is no mirror', async () => {
  const { home, stored } = bareHome();
  const mirror = await standInMirror();
  await home.start();
  await expect(home.rig()).rejects.toThrow('names no mirror');
  expect((await home.cli(['setup', 'terminal', '--mirror', `http://${mirror}/debian/`])).stderr).toContain(UNSIGNED);
  expect(statSync(stored).mode & 0o777).toBe(0o600);
  expect((await home.cli(['setup', '--mirror', `${mirror}/portal`])).stderr).toContain("is not Debian's trixie");
  await expect(home.rig()).rejects.toThrow(UNSIGNED);
});

test('--mirror is refused where the settings name a mirror', async () => {
  const mirror = await standInMirror();
  const { home, stored } = bareHome(`[images]\nmirror = "http://${mirror}/other"\n`);
  expect((await home.cli(['setup', '--mirror', mirror])).stderr).toContain('settings.toml has [images] mirror');
  expect(existsSync(stored)).toBe(false);
});
