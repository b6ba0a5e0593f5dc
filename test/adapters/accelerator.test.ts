import * as Effect from 'effect/Effect';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { BootFailure } from '../../src/actors/host/machine.js';
import { BuildCache } from '../../src/adapters/images/build-cache.js';
import { checkAccelerator, chooseAccelerator } from '../../src/adapters/qemu/accelerator.js';
import { kvmObstacle } from '../../src/adapters/qemu/host-accelerator.js';
import { scratch } from '../support/folders.js';

const SHAPE = { parts: { root: { id: 'root' }, kit: { id: 'kit' } } };
const SLOW = new BootFailure('The machine did not boot: It took more than 20s.', '');
const MINUTE_MS = 60_000;

/** A host whose trials end as `outcomes` say, one after the other. */
function hostWith(outcomes, more = {}) {
  const source = { cache: new BuildCache(scratch()), qemu: {}, chosen: 'auto', setting: '', ...more };
  const trial = vi.fn(() => {
    const failure = outcomes.shift();
    return failure ? Effect.fail(failure) : Effect.void;
  });
  return {
    trial,
    check: () => checkAccelerator(source),
    choose: () => chooseAccelerator(source, SHAPE, trial, () => {}),
  };
}

const later = (ms) => vi.setSystemTime(Date.now() + ms);
afterEach(() => vi.useRealTimers());

describe('the trial of KVM', () => {
  test('that has failed is reported even if the settings ask for KVM, and so is an accelerator of another system', async () => {
    const cache = new BuildCache(scratch());
    await hostWith([SLOW], { cache }).choose();
    expect((await hostWith([], { cache, chosen: 'kvm' }).check()).warning).toMatch(/KVM failed its trial/);
    expect(await hostWith([], { chosen: 'hvf' }).check()).toMatchObject({ available: false });
  });

  test('runs once if it works', async () => {
    const host = hostWith([]);
    expect(await host.check()).toEqual({ available: true, detail: 'kvm if its trial works' });
    expect(await host.choose()).toEqual({ accelerator: 'kvm', notes: [] });
    later(365 * 24 * 60 * MINUTE_MS);
    await host.choose();
    expect(host.trial).toHaveBeenCalledOnce();
    expect(await host.check()).toEqual({ available: true, detail: 'kvm' });
  });

  test('a certain failure is kept, and its cause is told to the first rig and to every check', async () => {
    const host = hostWith([new BootFailure(SLOW.message, 'KVM internal error. Suberror: 1\nRAX=0')]);
    const told = expect.stringMatching(/emulated.*KVM failed its trial \(KVM internal error. Suberror: 1\).*--update/);
    expect(await host.choose()).toEqual({ accelerator: 'tcg', notes: [told] });
    later(365 * 24 * 60 * MINUTE_MS);
    expect(await host.choose()).toEqual({ accelerator: 'tcg', notes: [] });
    expect(await host.check()).toEqual({ available: true, detail: 'emulation', warning: told });
  });

  test('a failure that load may have caused is tried again, less often each time', async () => {
    const host = hostWith([SLOW, SLOW]);
    const chosenAfter = async (minutes) => {
      later(minutes * MINUTE_MS);
      return [(await host.choose()).accelerator, host.trial.mock.calls.length];
    };
    expect(await chosenAfter(0)).toEqual(['tcg', 1]);
    expect(await chosenAfter(9)).toEqual(['tcg', 1]);
    expect(await chosenAfter(2)).toEqual(['tcg', 2]);
    expect(await chosenAfter(39)).toEqual(['tcg', 2]);
    expect(await chosenAfter(2)).toEqual(['kvm', 3]);
    expect(await host.check()).toEqual({ available: true, detail: 'kvm' });
  });
});

describe('a /dev/kvm that is closed', () => {
  const obstacle = kvmObstacle({ device: { group: 'kvm' }, place: 'other', user: 'ada' });
  const told = expect.stringMatching(/closed to the user ada. Run `sudo usermod -aG kvm ada`/);

  test('is named, with its fix, in place of a trial', async () => {
    const host = hostWith([], { obstacle });
    expect(await host.choose()).toEqual({ accelerator: 'tcg', notes: [told] });
    expect(await host.check()).toMatchObject({ available: true, warning: told });
    expect(host.trial).not.toHaveBeenCalled();
  });

  test('is an error if the settings ask for KVM', async () => {
    const host = hostWith([], { obstacle, chosen: 'kvm' });
    await expect(host.choose()).rejects.toMatchObject({ code: 'unavailable', message: told });
    expect(await host.check()).toMatchObject({ available: false, fix: obstacle.fix });
  });

  test.each([
    ['runner', { group: 'kvm' }, /udev\/rules.d.*udevadm trigger/],
    ['wsl', {}, /chgrp kvm.*usermod.*wsl.conf/],
    ['wsl', undefined, /nestedVirtualization=true/],
    ['container', { group: 'kvm' }, /--group-add/],
    ['container', undefined, /--device \/dev\/kvm/],
  ])('has its own fix on %s with %j', (place, device, fix) => {
    expect(kvmObstacle({ device, place, user: 'ada' }).fix).toMatch(fix);
  });
});
