import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/folders.js';
import { collect, eventually, freshHome, ON_JAIL } from '../support/home.js';
import { digestOf, layer, program, sharedRegistry } from '../support/image-registry.js';
import { debianTar, lendKit } from '../support/image-stock.js';
import { httpServer } from '../support/outside.js';
import { EVERYTHING } from '../support/scope.js';

const registry = sharedRegistry();
const PRESENT = 'git curl socat rsync g++ gcc make python3 bzip2 zip unzip node npm xz update-ca-certificates'.split(
  ' ',
);
const UNSIGNED = 'Acquire::AllowInsecureRepositories "true"; APT::Get::AllowUnauthenticated "true";';

const push = async (name, tar, files) =>
  registry.push(name, [readFileSync(tar), await layer(files)], { compress: (bytes) => bytes });

/** A mirror with one package, which it hands out only once `held` has resolved. */
function mirrorWithJq(held) {
  const control = 'Package: jq\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n';
  const postinst = '#!/bin/sh -e\nrm -r /stale\nchown 42:42 /usr/bin/jq\necho "[$KEY]" >/seen\n';
  const folder = scratch({
    'jq/DEBIAN/control': control,
    'jq/DEBIAN/postinst': postinst,
    'jq/usr/bin/jq': '#!/bin/sh\necho added\n',
  });
  execFileSync('sh', ['-c', 'chmod -R 755 jq && dpkg-deb -b jq'], { cwd: folder });
  const deb = readFileSync(join(folder, 'jq.deb'));
  const index = `${control}Filename: jq.deb\nSize: ${deb.length}\nSHA256: ${digestOf(deb).slice(7)}\n`;
  return httpServer(({ url }, response) => {
    if (url === '/jq.deb') void held.then(() => response.end(deb));
    else if (/^\/dists\/other\/.*\/Packages$/.test(url)) response.end(index);
    else response.writeHead(404).end();
  });
}

test('a Debian image gets what it lacks once, in a rig that reaches apt alone and that no one else may change', async () => {
  const release = new EventTarget();
  const mirror = await mirrorWithJq(once(release, 'go'));
  const settings = `${ON_JAIL}[gate]\nallow = ["a.test"]\n[images]\nmirror = "http://127.0.0.1:${mirror.port}"\n`;
  const home = await freshHome(settings, { RIGYARD_CACHE: await lendKit(scratch()) }).start();
  const own = {
    ...Object.fromEntries(PRESENT.map((each) => [`usr/local/bin/${each}`, program('#!/bin/sh\necho ours')])),
    'etc/apt/apt.conf.d/99team': UNSIGNED,
    'etc/os-release': 'ID=debian\nVERSION_CODENAME=other\n',
    'stale/file': '',
  };
  const { name } = await push('team', await debianTar(), own);
  const helpers = async () =>
    (await collect(home.yard.audit({ type: 'RigRequested' }))).filter(({ by }) => by.kind === 'system');
  await home.yard.setSecret('KEY', { value: 'hush', hosts: ['a.test'] });

  const pulling = home.yard.images().pull(name, { for: 'terminal' });
  await Promise.race([pulling, eventually(() => mirror.requests.some(({ url }) => url === '/jq.deb'))]);
  const helper = home.yard.rig((await helpers())[0].rig);
  expect(await helper.egress()).toMatchObject({ allow: ['apt'], inherited: { settings: [] } });
  for (const deed of [() => helper.exec('touch /planted'), () => helper.setEgress(['b.test'])])
    await expect(deed()).rejects.toThrow(/only watch/);
  release.dispatchEvent(new Event('go'));
  await pulling;

  const rig = await home.rig();
  const { stdout } = await rig.exec('jq; git; cat /seen; ls -d /stale /planted /var/tmp/*; dpkg -s jq | grep Status');
  expect(stdout).toBe('added\nours\n[]\nStatus: install ok installed\n');
  expect([(await rig.egress()).allow, (await helper.info()).state, (await helpers()).length]).toEqual([
    [],
    'closed',
    1,
  ]);

  const poorer = await push('poorer', await debianTar(), { 'etc/apt/apt.conf.d/99team': UNSIGNED });
  await expect(home.yard.images().pull(poorer.name, { for: 'terminal' })).rejects.toThrow(
    /lacks .*git.* could not install/,
  );
  expect((await home.yard.images().list()).images).toMatchObject([{ name, used_for: ['terminal'] }]);
});

test.runIf(EVERYTHING)(
  'an image with Chromium becomes a Chromium rig, and Firefox ignores it',
  { timeout: 900_000 },
  async () => {
    const home = await freshHome().start();
    const tar = await debianTar('--include=chromium');
    const { name, digest } = await push('browser', tar, { 'etc/os-release': 'ID=other\n' });
    await home.yard.images().pull(name, { for: 'chromium' });
    const chromium = await home.rig({ surface: 'browser' });
    const firefox = await home.rig({ surface: 'browser', engine: 'firefox' });
    expect((await chromium.act({ action: 'evaluate', expression: 'navigator.userAgent' })).value).toContain('Chrome');
    expect([(await chromium.info()).image, (await firefox.info()).image]).toEqual([
      `${name}@${digest}`,
      expect.stringMatching(/^firefox-/),
    ]);
  },
);
