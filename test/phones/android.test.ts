import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { attachedDevices } from '../../src/surfaces/android/adb.js';
import { findSdk } from '../../src/surfaces/android/sdk.js';
import { scratch } from '../support/folders.js';
import { eventually } from '../support/home.js';
import { picture } from '../support/pictures.js';
import { freshHost, Phone, sharedHost } from './hosts.js';
import { PROBE } from './stand-ins/screen.mjs';

test('the four gaps are told apart, and a device that cannot be used is named', async () => {
  const host = await freshHost('android', { bare: true });
  const { sdk, home } = host;
  const lacks = async (gap, fix) =>
    expect(await host.offer()).toMatchObject({ available: false, gap, fix: expect.stringContaining(fix) });
  await lacks('sdk', 'ANDROID_HOME');
  await sdk.addAdb();
  await lacks('emulator', 'sdkmanager emulator');
  sdk.addEmulator();
  await lacks('virtual_device', 'avdmanager');
  sdk.addVirtualDevice();
  await lacks('none_running', 'emulator -avd Pixel_9');

  const offline = await sdk.start({ state: 'offline' });
  const locked = await sdk.start({ state: 'unauthorized' });
  const physical = await sdk.start({ physical: true });
  const { stdout } = await home.cli(['doctor']);
  for (const words of [
    `${offline.serial} is offline`,
    `${locked.serial} is unauthorised`,
    `${physical.serial} is a physical phone`,
    'needs macOS',
  ])
    expect(stdout).toContain(words);
  await expect(host.phone()).rejects.toThrow('No emulator is running');
  await expect(host.phone({ device: 'Nokia' })).rejects.toThrow('Choose from Pixel_9');

  const { rig } = await host.phone({ device: physical.serial });
  expect(await rig.park()).toMatchObject({ device: physical.serial, park: 'pauses_view' });
});

test("adb's list is read with its remarks, and with a space in a serial", async () => {
  const serial = 'adb-R58N-x1Yz (2)._adb-tls-connect._tcp';
  const list = `* daemon started successfully\nList of devices attached\n${serial}\tdevice\n1A\tno permissions (udev)\n`;
  const adb = join(scratch(), 'adb');
  writeFileSync(adb, `#!/bin/sh\necho '${list}'`, { mode: 0o755 });
  expect(await attachedDevices(adb)).toEqual([
    { serial, state: 'device' },
    { serial: '1A', state: 'no permissions' },
  ]);
});

test('the SDK is found by either variable, and in the usual places', () => {
  const HOME = scratch({
    'Android/Sdk/platform-tools/adb': '',
    'Android/Sdk/emulator/emulator': '',
    'my sdk/platform-tools/adb': '',
  });
  const found = (env) => findSdk({ HOME, PATH: HOME, ...env })?.folder;
  expect(found({ ANDROID_HOME: ' ' })).toBe(join(HOME, 'Android/Sdk'));
  expect(found({ ANDROID_HOME: '~/my sdk ' })).toBe(join(HOME, 'my sdk'));
  expect(found({ ANDROID_HOME: HOME, ANDROID_SDK_ROOT: join(HOME, 'my sdk') })).toBe(join(HOME, 'my sdk'));
  expect(found({ ANDROID_HOME: HOME })).toBeUndefined();
});

describe('an android rig', () => {
  const host = sharedHost('android');
  const { home } = host;
  async function running() {
    const emulator = await host.sdk.start();
    onTestFinished(async () => {
      await emulator.end();
      await eventually(async () => !(await host.sdk.adb('devices')).includes(emulator.serial));
    });
    return emulator;
  }

  test('has its emulator to itself, freezes it when parked, and leaves it running', async () => {
    const emulator = await running();
    const phone = await (await host.phone({ device: ' pixel 9' })).withProbe();
    expect(await phone.rig.info()).toMatchObject({
      network: 'host',
      enclosure: 'none',
      park: 'freezes',
      device: `${emulator.serial} (Pixel_9)`,
    });
    await expect(host.phone({ conversation: 'other' })).rejects.toThrow('Another rig has');
    await expect(phone.rig.setEgress(['npm'])).rejects.toThrow('not enclosed');
    await expect(host.phone({ slot: 'b', allow: ['npm'] })).rejects.toThrow("host's own network");

    await phone.rig.park();
    expect(await emulator.status()).toBe('stopped');
    await phone.tap('target');
    await phone.rig.park();
    await phone.rig.close();
    expect([await emulator.status(), await home.leftovers()]).toEqual(['running', []]);
    await (await host.phone()).shows('Taps: 1');
  });

  test("sees through the faults of Android's tools", async () => {
    const emulator = await running();
    const phone = await (await host.phone()).withProbe();
    await emulator.tell({ warning: true, dump: true, level: 30 });
    expect(picture((await phone.act('screenshot')).image.base64).width).toBeGreaterThan(300);
    expect(await phone.fault('ui_dump')).toMatch(/gave no outline[^]*could not get idle state/);
    await emulator.tell({ cutPicture: true });
    expect(await phone.fault('screenshot')).toContain('action_failed');

    writeFileSync(join(host.worktree, 'bad.apk'), 'no zip');
    host.sdk.hideStatus(true);
    const fault = await phone.fault('install_apk', { path: 'bad.apk' }).finally(() => host.sdk.hideStatus(false));
    expect(fault).toMatch(/not installed[^]*INSTALL_PARSE_FAILED_NOT_APK/);
    expect(await phone.fault('uninstall_app', { app: 'com.android.settings' })).toContain('DELETE_FAILED');
  });

  test("installs from its conversation's terminal rig, whose paths are not the host's", async () => {
    await running();
    const terminal = await home.rig({ worktree: host.worktree, conversation: 'app' });
    const phone = await host.phone({ worktree: undefined, conversation: 'app' });
    await terminal.exec(`mv probe.apk 'built here.apk'; ln -s ${host.worktree}/probe.apk host.apk`);
    expect(await phone.fault('install_apk', { path: 'host.apk' })).toContain('not_found');
    expect(await phone.install('built here.apk')).toMatchObject({
      app: PROBE,
      text: expect.stringContaining('terminal rig'),
    });
    expect((await phone.install()).text).toContain('the worktree');

    mkdirSync(join(host.worktree, 'out'));
    symlinkSync('../probe.apk', join(host.worktree, 'out/latest.apk'));
    expect((await phone.install('out/latest.apk', { from: 'worktree' })).text).toContain('is installed');
  });

  test('fails, with the reason, when its emulator vanishes', async () => {
    const emulator = await running();
    const phone = await host.phone();
    await emulator.end();
    expect(await phone.fault('screenshot')).toContain('has vanished');
    await expect
      .poll(() => phone.rig.info())
      .toMatchObject({ state: 'failed', failure: { reason: expect.stringContaining('has vanished') } });
  });

  test('with an instance of its own, outlives its server, and leaves nothing', async () => {
    const { id } = (await (await host.phone({ own_instance: true })).withProbe()).rig;
    await home.stop('SIGKILL');
    await home.start();
    const phone = new Phone(home.yard.rig(id), host);
    await phone.shows('Last: nothing');
    const [serial] = (await phone.rig.info()).device.split(' ');
    await phone.rig.close();
    await eventually(async () => !(await host.sdk.adb('devices')).includes(serial));
    expect([await home.leftovers(), existsSync(join(host.folder, serial.slice(-4)))]).toEqual([[], false]);
  });

  test("gives the emulator's last words when that does not start", async () => {
    host.sdk.addVirtualDevice('Broken', 'ERROR | x86_64 emulation currently requires hardware acceleration!');
    const error = await host.phone({ own_instance: true, device: 'broken' }).catch((thrown) => thrown);
    expect(`${error.message} ${error.guestText}`).toMatch(/ended as it started[^]*hardware acceleration/);
    expect(await home.leftovers()).toEqual([]);
  });
});
