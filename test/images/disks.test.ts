import { execFileSync } from 'node:child_process';
import { createReadStream, readdirSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { OWNER } from '../../src/actors/access/owner.js';
import { BootFailure } from '../../src/actors/host/machine.js';
import { HostImageStore } from '../../src/adapters/custom-images/host-image-store.js';
import { BuildCache } from '../../src/adapters/images/build-cache.js';
import { Images } from '../../src/adapters/images/images.js';
import { findPlaces } from '../../src/home/places.js';
import { backendsOf, imagesOf, imageStoreOf } from '../../src/main/backends.js';
import { debianDisk, smallDisk } from '../support/disks.js';
import { scratch } from '../support/folders.js';
import { freshHome, ON_QEMU } from '../support/home.js';
import { sharedDaemon } from '../support/libvirt.js';
import { EVERYTHING, usualSettings } from '../support/scope.js';
import { ADMIN, AGENT, standInCore } from '../support/stand-in-core.js';

const quiet = () => {};
const { signal } = new AbortController();

function blank(size, ...options) {
  const folder = scratch({ other: '' });
  execFileSync('qemu-img', ['create', '-q', '-f', 'qcow2', ...options, 'disk', size], { cwd: folder });
  return join(folder, 'disk');
}

describe.runIf(process.arch === 'x64')('an imported disk', () => {
  test('is refused if it names another file, is damaged, or has nothing to boot', async () => {
    const home = await freshHome(ON_QEMU).start();
    const named = blank('1M', '-o', 'data_file=data');
    const hidden = readFileSync(named);
    // The name stays, without the flag that announces it.
    hidden[79] = 0;
    const cut = blank('8M', '-o', 'preallocation=metadata');
    truncateSync(cut, 400_000);
    const refusals = [
      [readFileSync(blank('1M', '-b', 'other', '-F', 'raw')), /names a backing file/],
      [readFileSync(named), /names an external data file/],
      [hidden, /names an external data file/],
      [readFileSync(cut), /cut short or damaged/],
      [Buffer.alloc(3_000_000), /not a qcow2 file/],
      [Buffer.alloc(0), /not a qcow2 file/],
    ];
    for (const [bytes, why] of refusals) await expect(home.yard.images().importDesktop(bytes)).rejects.toThrow(why);
    expect(await home.cli(['image', 'import', blank('1M')])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/does not work as a computer rig.*BIOS boot loader/s),
    });
    expect([(await home.yard.images().list()).images, readdirSync(join(home.folder, 'disks'))]).toEqual([
      [],
      ['.work'],
    ]);
  });

  test('boots by its own loader and kernel, with no network card, and its file stays while a machine needs it', async () => {
    const places = { ...findPlaces(), home: scratch() };
    const settings = usualSettings();
    const images = imagesOf(places, settings);
    const imageStore = imageStoreOf(images, places, settings);
    const backend = backendsOf(images, places, settings).get('qemu');
    const added = await imageStore.receiveDisk(createReadStream(await smallDisk({ mark: 'our own\n' })), quiet);
    const recipe = { name: 'small', packages: [], env: { PATH: '/bin' }, workdir: '/', warmUp: [] };
    const image = await imageStore.fit(recipe, added, {}, quiet);
    const spec = { image, memoryBytes: 512 * 1024 ** 2, cpus: 1, deadline: Date.now() + 600_000 };
    const machine = await backend.start(spec, quiet, signal);
    onTestFinished(() => backend.destroy(machine.id));
    await imageStore.remove(added.digest);
    const disks = () => readdirSync(join(places.home, 'disks')).filter((name) => !name.startsWith('.'));
    expect(disks()).toHaveLength(1);

    const command =
      'cat /mark; ls /sys/class/net; grep -o BOOT_IMAGE /proc/cmdline; head -c 512 /dev/vda | tail -c 2 | xxd -p';
    const stream = machine.link.open('exec', { argv: ['sh', '-c', command] });
    await stream.end();
    let output = '';
    for await (const item of stream) output += item.bytes ?? '';
    expect(output).toBe('our own\nlo\nBOOT_IMAGE\n55aa\n');
    await backend.destroy(machine.id);
    await imageStore.remove(added.digest);
    expect(disks()).toEqual([]);
  });

  test('serves every workspace until the owner replaces or removes it, and one that fails replaces nothing', async () => {
    const store = new BuildCache(scratch());
    const imageStore = new HostImageStore(new Images(new BuildCache(scratch()), undefined), store, []);
    const core = await standInCore({ imageStore, recipe: { name: 'toy', custom: { source: 'disk' } } });
    const bring = async (size, caller = OWNER) => {
      const { id } = await core.images.importDisk(caller, createReadStream(blank(size)));
      return core.images.task(OWNER, 'default', id, signal);
    };
    const open = async () => await core.info(await core.open({}, { ...AGENT, workspace: 'far' }));
    await expect(bring('1M', ADMIN)).rejects.toMatchObject({ code: 'forbidden' });

    const first = (await bring('1M')).image;
    const running = await open();
    const second = (await bring('2M')).image;
    expect([(await core.info(running.id)).image, (await open()).image]).toEqual(
      [first, second].map(({ digest }) => `desktop@${digest}`),
    );

    core.backend.prepare = () => Promise.reject(new BootFailure('It lacks Xvfb.', ''));
    expect((await bring('3M')).error.detail).toContain('It lacks Xvfb.');
    expect([(await open()).image, (await store.names()).length]).toEqual([`desktop@${second.digest}`, 2]);

    await expect(core.images.remove(ADMIN, 'default', 'desktop')).rejects.toMatchObject({ code: 'forbidden' });
    await core.images.remove(OWNER, 'default', 'desktop');
    expect((await open()).image).toBeNull();
    for (const { id } of await core.rigs.list(OWNER)) await core.rigs.close(OWNER, id);
    await core.images.prune(OWNER);
    expect([await store.names(), core.faults]).toEqual([[], []]);
  });

  describe.runIf(EVERYTHING)('of Debian, once prepared', () => {
    const daemon = sharedDaemon('session');
    test('is a desktop on qemu and on libvirt', { timeout: 1_800_000 }, async () => {
      const home = await freshHome(ON_QEMU + daemon.settings).start();
      expect(await home.cli(['image', 'import', await debianDisk()])).toMatchObject({ status: 0 });
      const rigs = [];
      for (const backend of ['qemu', 'libvirt']) rigs.push(await home.rig({ surface: 'computer', backend }));
      await home.yard.images().remove('desktop');
      for (const rig of rigs) {
        expect((await rig.exec('cat /proc/1/comm')).stdout).toBe('systemd\n');
        expect((await rig.act({ action: 'screenshot' })).image.width).toBe(1280);
      }
    });
  });
});
