import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { machineKinds } from '../../src/main/machine-kinds.js';
import { backendsOf, imagesOf } from '../../src/main/backends.js';
import { findPlaces } from '../../src/home/places.js';
import { usualSettings } from '../support/scope.js';
import { parseAction } from '../../src/plugin/action-input.js';
import { Guest } from '../../src/plugin/guest.js';
import { nextPictureAt } from '../../src/surfaces/shared/picture/capture-pace.js';
import { MAX_RECORDED_BYTES } from '../../src/surfaces/shared/picture/measures.js';
import { GUEST_BUSYBOX } from '../../src/protocol/guest-services.js';
import { browser } from '../../src/surfaces/browser/browser.js';
import { click, USUAL_ENGINES } from '../support/browser.js';
import { makeFolder } from '../support/folders.js';
import { collect, eventually } from '../support/home.js';
import { picture } from '../support/pictures.js';

/** On the guest's own loopback. */
const OWN_SITE = '127.0.0.3:8080';
const signal = new AbortController().signal;

test('what crosses the clipboard is declared, also inside a batch', () => {
  const crossings = (request) => {
    const { action, input } = parseAction(browser, request, true);
    return action.clipboard?.(input) ?? [];
  };
  const read = { action: 'clipboard_read' };
  const write = { action: 'clipboard_write', text: 'a' };
  const other = { action: 'back' };
  const alone = [read, { action: 'copy' }, write, { action: 'paste', text: 'a' }, other];
  expect(alone.map(crossings)).toEqual([['copy'], ['copy'], ['paste'], ['paste'], []]);
  const batches = [[other], [other, read], [write, read, write]];
  expect(batches.map((steps) => crossings({ action: 'batch', steps }))).toEqual([[], ['copy'], ['paste', 'copy']]);
});

test('pictures are paced by use, by their size, and by what they cost a run of steps', () => {
  const last = { at: 100_000, tookMs: 50, bytes: 50_000, metStep: false };
  const gap = (exposure, at, stepAt = 0) => nextPictureAt({ ...last, ...exposure }, { at, stepAt }, 1) - last.at;
  expect([gap({}, 100_100), gap({}, 94_000), gap({}, 0)]).toEqual([500, 2000, 10_000]);
  expect(gap({ bytes: 512_000 }, 100_100)).toBe(2000);
  expect([100_800, 101_400, 109_000].map((at) => gap({}, at, at))).toEqual([950, 1500, 1500]);
  expect(gap({ metStep: true }, 100_010, 100_010)).toBe(1010);
});

// The surface on a bare machine, where the test takes the server's place.
describe.each(USUAL_ENGINES)('%s', (engine) => {
  let guest: Guest;
  let stop: () => Promise<unknown>;
  beforeAll(async () => {
    const settings = usualSettings();
    const folder = makeFolder();
    const backend = backendsOf(
      imagesOf(findPlaces(), settings),
      { ...findPlaces(), home: folder },
      settings,
      folder,
    ).get('jail');
    const [kind] = machineKinds(settings, [engine]);
    const machine = await backend.start({ ...kind, deadline: Date.now() + 600_000 }, () => {}, signal);
    stop = () => backend.destroy(machine.id).then(() => removeTree(folder));
    guest = new Guest(machine.link, machine.replyTimeoutMs);
    await guest.call('brief', { env: {}, files: {}, certificates: '\n', host_ports: [] }, z.unknown());
    // As in a template, which leaves Chromium's page suspended.
    if (engine === 'chromium') await guest.call('driver', kind.image.warmDriver, z.unknown(), { waitMs: 120_000 });
    await browser.setUp({ guest, engine, emulated: false, report() {}, signal });
  });
  afterAll(() => stop?.());

  const act = (name, fields = {}) => {
    const { action, input } = parseAction(browser, { action: name, ...fields }, false);
    return action.run(input, { guest, signal, by: { kind: 'agent', name: 'ada' }, refusal() {} });
  };
  const run = (expression) => act('evaluate', { expression });
  const show = async (html) => {
    await act('tab_close');
    await run(`document.body.append(document.createRange().createContextualFragment(${JSON.stringify(html)}))`);
  };
  function record() {
    const pictures = [];
    const end = new AbortController();
    const feed = browser.record({ guest, signal: end.signal, recording: { picture: (jpeg) => pictures.push(jpeg) } });
    const ended = Promise.allSettled([feed.ended]);
    onTestFinished(() => (end.abort(), ended));
    const colours = new Map();
    const colour = () => {
      const last = pictures.at(-1);
      if (last && !colours.has(last)) colours.set(last, picture(last).colour(600, 600));
      return colours.get(last);
    };
    return { pictures, colour, catchUp: () => feed.catchUp(signal) };
  }

  test.runIf(engine === 'chromium')('a suspended page stays so', async () => {
    const { pictures, catchUp } = record();
    await catchUp();
    using listing = guest.open('exec', { argv: ['sh', '-c', 'cat /proc/[0-9]*/cmdline'] }, signal);
    await listing.end();
    const commands = (await collect(listing)).map(({ bytes = '' }) => bytes).join('');
    expect([commands.includes('type=zygote'), commands.includes('type=renderer'), pictures]).toEqual([true, false, []]);
  });

  test('the screen is pictured after an action, after a change of its own and after input, and not while still', async () => {
    const { pictures, colour, catchUp } = record();
    await show(
      `<style>body { background: #f00 }</style><script>onclick = () => document.body.style.background = '#0f0'</script>`,
    );
    await expect.poll(colour).toBe('f00');
    const count = pictures.length;
    // The page turns back by itself, once it finds a server.
    await run(`document.body.style.background = '#00f'; const timer = setInterval(() => fetch('http://${OWN_SITE}/', { mode: 'no-cors' })
      .then(() => (clearInterval(timer), document.body.style.background = ''), () => {}), 200)`);
    await expect.poll(colour).toBe('00f');
    await guest.call('job.start', { argv: [GUEST_BUSYBOX, 'httpd', '-f', '-p', OWN_SITE] }, z.unknown());
    await expect.poll(colour).toBe('f00');
    await act('extract');
    await catchUp();
    expect(pictures.length).toBe(count + 2);

    const leave = new AbortController();
    onTestFinished(() => leave.abort());
    const view = await browser.views.view.open({ sound: false }, { guest, signal: leave.signal, mayMutate: true });
    for (const message of click(50, 50)) await view.input(message);
    await expect.poll(colour).toBe('0f0');
    await run('document.body.style.background = "#ff0"');
    await catchUp();
    expect(colour()).toBe('ff0');
  });

  test.runIf(engine === 'chromium')('a page of moving noise is pictured within a size and a rate', async () => {
    await show(`<canvas width="1280" height="790"></canvas><script>
      const pen = document.querySelector('canvas').getContext('2d'), noise = pen.createImageData(1280, 790);
      noise.data.forEach((_, at) => noise.data[at] = at % 4 == 3 || Math.random() < 0.5 ? 255 : 0);
      const draw = () => pen.putImageData(noise, Math.random() * 50, 0); draw(); setInterval(draw, 100)</script>`);
    const start = performance.now();
    const { pictures } = record();
    await eventually(() => pictures.length > 1);
    expect(performance.now() - start).toBeGreaterThan(pictures[0].length / 256);
    expect(pictures[0].length).toBeGreaterThan(MAX_RECORDED_BYTES / 5);
    expect(pictures[0].length).toBeLessThanOrEqual(MAX_RECORDED_BYTES);
  });

  test('what is typed is given for the recording, unless it may have gone to a secret field', async () => {
    await show(`<input id="name"><input id="pin" type="password"><input id="shown" autocomplete="current-password">
      <input id="jumps" oninput="pin.focus()"><p id="closed"></p><script>
      closed_ = document.querySelector('p').attachShadow({ mode: 'closed' }); closed_.innerHTML = '<input type="password">'</script>`);
    const typed = async (name, fields) => (await act(name, fields)).typed;
    const fields = ['name', 'pin', 'shown'].map((id) => ({ selector: `#${id}`, text: id }));
    expect(await typed('fill_form', { fields })).toBe('name');
    const steps = fields.flatMap((field) => ['fill', 'type'].map((action) => ({ action, ...field })));
    expect(await typed('batch', { steps })).toBe('name\nname');
    expect(await typed('type', { selector: '#name', text: 'Žofie', submit: true })).toBe('Žofie');
    expect(await typed('type', { text: 'a\tsecret\t' })).toBeUndefined();
    expect(await typed('type', { selector: '#jumps', text: 'asecret' })).toBeUndefined();
    await run('closed_.firstChild.focus()');
    expect(await typed('type', { text: 'secret' })).toBeUndefined();
  });
});
