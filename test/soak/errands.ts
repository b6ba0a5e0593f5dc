import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect } from 'vitest';
import { RigyardError } from '../../src/protocol/errors.js';
import { eventually } from '../support/home.js';
import { visit } from '../support/visit.js';

const SERVE = 'exec /.rigyard/rt/bin/busybox httpd -f -p 8080 -h /etc';

const brokenOff = (what) => new RigyardError('unavailable', `${what} broke off.`);

async function firstPicture(rig) {
  using picture = await rig.picture();
  for await (const { type } of picture) if (type === 'picture') return;
  throw brokenOff('The view');
}

/** The work of a rig. Each can be begun again after a kill. `told` takes every reply that acknowledges something. */
export const ERRANDS = {
  async none() {},

  async terminal(rig) {
    using terminal = await rig.terminal();
    await terminal.write('echo is$((6 * 7))\r');
    let screen = '';
    for await (const { bytes = [] } of terminal) if ((screen += Buffer.from(bytes)).includes('is42')) return;
    throw brokenOff('The terminal');
  },

  async port(rig, told) {
    told.action(await rig.act({ action: 'job_start', command: SERVE }));
    const forwarded = async () => (await rig.ports()).find((port) => port.listening && port.url);
    const { url } = await eventually(() => rig.ready().then(forwarded));
    const reply = await visit(new URL('/passwd', url).href).catch(() => Promise.reject(brokenOff('The visit')));
    expect(reply.text).toContain('root:');
  },

  async fork(rig, told) {
    const [fork] = await rig.fork();
    told.opened(fork);
    expect(told.action(await fork.exec('cat mark')).stdout).toBe(`${rig.id}\n`);
    told.closed(await fork.close());
  },

  async rewind(rig, told) {
    told.action(await rig.checkpoint());
    told.action(await rig.exec('rm mark'));
    told.action(await rig.rewind());
    expect(told.action(await rig.exec('cat mark')).stdout).toBe(`${rig.id}\n`);
  },

  async park(rig, told) {
    await rig.park();
    expect(told.action(await rig.exec('cat mark')).stdout).toBe(`${rig.id}\n`);
  },

  async files(rig) {
    const bytes = randomBytes(300_000);
    await rig.upload('bytes', bytes);
    const back = await buffer(await rig.download('bytes')).catch(() => Promise.reject(brokenOff('The download')));
    expect(back.equals(bytes)).toBe(true);
  },

  async worktree(rig, told) {
    expect(told.action(await rig.exec('git log --format=%s')).stdout).toBe('First\n');
  },

  async browser(rig, told) {
    told.action(await rig.act({ action: 'evaluate', expression: `document.body.innerHTML = '<h1>${rig.id}</h1>'` }));
    expect(told.action(await rig.act({ action: 'extract' })).text).toContain(rig.id);
    expect(told.action(await rig.act({ action: 'screenshot' })).image.width).toBeGreaterThan(0);
    await firstPicture(rig);
  },

  async computer(rig, told) {
    told.action(await rig.act({ action: 'key', text: 'Escape' }));
    expect(told.action(await rig.act({ action: 'screenshot' })).image.width).toBe(1280);
    await firstPicture(rig);
  },
};

export async function work(rig, { surface, errand }, told) {
  if (surface !== 'browser')
    expect(told.action(await rig.exec(`echo ${rig.id} | tee mark`)).stdout).toBe(`${rig.id}\n`);
  await ERRANDS[errand](rig, told);
}
