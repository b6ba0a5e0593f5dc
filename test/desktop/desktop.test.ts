import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { click, keys, watch } from '../support/browser.js';
import { Desktop, HARD_NAME, HARD_TEXT, sharedDesktop } from '../support/desktop.js';
import { collect, ON_JAIL, sharedServer } from '../support/home.js';
import { httpsServer, MAPPED, TRUSTING } from '../support/outside.js';
import { picture } from '../support/pictures.js';

const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);
const desktop = sharedDesktop(home);
const { act, sh, fault } = desktop;
const SHIFT = 1;
const CONTROL = 4;
const BUTTON = 0x100;
/** More characters that no key has than the keyboard has spare keys. */
const MANY = String.fromCodePoint(...Array.from({ length: 300 }, (_, n) => 0x4e00 + n));

test("each of the pointer's and keyboard's actions reaches a program, at the pixel that was meant", async () => {
  const { image } = await act('set_display', { width: 2560, height: 1440, screenshot: true });
  expect([image.width, image.height, picture(image.base64).width]).toEqual([1280, 720, 1280]);
  const events = await desktop.probe();
  await act('left_click', { coordinate: [100, 200], text: 'ctrl+shift' });
  await act('right_click', { coordinate: '[1200, 600]', key: 'shift' });
  await act('middle_click', { coordinate: [300, 300], text: null });
  await act('double_click', { coordinate: [400, 300] });
  await act('triple_click', { coordinate: [500, 300] });
  await act('scroll', { coordinate: [600, 300], scroll_direction: 'Down', scroll_amount: '2', text: 'ctrl' });
  await act('left_click_drag', { start_coordinate: [100, 100], coordinate: [700, 400] });
  await act('mouse_move', { coordinate: [333, 77] });
  await act('left_mouse_down');
  await act('left_mouse_up');
  const presses = (await events('ButtonPress')).map(({ button, x, y, state }) => `${button} ${x},${y} ${state}`);
  expect(presses).toEqual([
    `1 201,401 ${CONTROL + SHIFT}`,
    `3 2401,1201 ${SHIFT}`,
    '2 601,601 0',
    ...Array(2).fill('1 801,601 0'),
    ...Array(3).fill('1 1001,601 0'),
    ...Array(2).fill(`5 1201,601 ${CONTROL}`),
    '1 201,201 0',
    '1 667,155 0',
  ]);
  expect((await events('ButtonRelease')).at(-2)).toMatchObject({ x: 1401, y: 801, state: BUTTON });
  expect(await act('cursor_position')).toMatchObject({ text: 'X=333,Y=77', coordinate: [333, 77] });

  const before = (await events('KeyPress')).length;
  for (const text of ['Page_Down', 'KP_0', 'ctrl+S', 'ctrl++', 'super', 'a BackSpace', 'eacute'])
    await desktop.key(text);
  await act('key', { text: 'tab', repeat: 2 });
  await act('hold_key', { text: 'x', duration: 1 });
  expect(
    (await events('KeyPress'))
      .slice(before)
      .map(({ key }) => key)
      .join(' '),
  ).toMatch(/^Next KP_0 Control_L s Control_L Shift_L plus Super_L a BackSpace eacute Tab Tab x( x)+$/);

  const zoomed = await act('zoom', { region: [0, 0, 320, 200] });
  expect([zoomed.image.width, zoomed.image.height, picture(zoomed.image.base64).colour(640, 400)]).toEqual([
    1280,
    800,
    'fff',
  ]);
  expect((await act('wait', { duration: 0 })).image.width).toBe(1280);
  expect(await fault('key', { text: 'ctrl+nonsense' })).toMatch(/^invalid: text: expected keys/);
  expect(await fault('left_click', { coordinate: [5, 721] })).toMatch(/^invalid: coordinate: it is outside/);
  expect(await fault('zoom', { region: [9, 9, 1, 1] })).toMatch(/^invalid: region/);
  expect(await fault('launch', { app: 'nonesuch' })).toMatch(/^not_found: app/);
  expect(await fault('launch', { app: 'ls', args: ['/nowhere'] })).toMatch(/ended with an error.*nowhere/s);
  expect(await fault('focus_window', { window: 5 })).toMatch(/^not_found: window/);
});

test('any text is typed and copied exactly, and enters the log by length only', async () => {
  const editor = await desktop.launch('editor', '/workspace/note.txt');
  await desktop.typewriter('/workspace/typed');
  await desktop.key('Caps_Lock');
  for (let count = 0; count < 20; count++) await desktop.type(`${HARD_TEXT}\n`);
  await desktop.key('Caps_Lock');
  await desktop.holds('typed', `${HARD_TEXT}\n`.repeat(20));

  await act('focus_window', { window: editor.window });
  const lines = `${HARD_TEXT}\n${HARD_TEXT}`;
  await act('clipboard_write', { text: lines });
  await desktop.key('ctrl+v');
  await desktop.type(MANY);
  await desktop.key('ctrl+a');
  expect((await act('clipboard_read', { selection: 'primary' })).content).toBe(lines + MANY);
  await desktop.key('ctrl+c');
  expect((await act('clipboard_read')).content).toBe(lines + MANY);

  await sh('head -c 3000000 /dev/zero | tr "\\0" x | xclip -selection clipboard >/dev/null 2>&1');
  await expect.poll(() => act('clipboard_read')).toMatchObject({ truncated: true });
  for (const text of ['p', 'shift+w']) await desktop.key(text);
  const log = JSON.stringify([
    await home.events(desktop.rig, 'ActionStarted'),
    await home.events(desktop.rig, 'ActionEnded'),
  ]);
  expect(log).not.toMatch(/Žofie|"p"|shift\+w/);
  expect(log).toContain('"keys":"ctrl+v"');
});

test('a new viewer has a picture at once, a still desktop sends no other, and a click from before a resize is stale', async () => {
  await desktop.launch('editor');
  await act('wait', { duration: 0 });
  const view = await watch(home, desktop.rig);
  await expect.poll(() => view.pictures.length).toBe(1);
  // Only time can show that nothing comes. A caret would have blinked.
  await sleep(1500);
  expect([view.pictures.length, view.states.length]).toEqual([1, 1]);

  view.send({ type: 'resize', width: 1700, height: 900 });
  await expect.poll(() => picture(view.pictures.at(-1)).width).toBe(1700);
  expect(await sh('xdpyinfo')).toContain('1700x900 pixels');
  expect(await fault('left_click', { coordinate: [10, 10] })).toContain('stale');
  expect(await fault('zoom', { region: [0, 0, 10, 10] })).toContain('stale');
  expect((await act('screenshot')).image).toMatchObject({ width: 1280, height: 678 });
  await act('mouse_move', { coordinate: [1279, 401] });
  expect((await act('cursor_position')).coordinate).toEqual([1279, 401]);
  expect((await desktop.active()).app).toMatch(/l3afpad/i);

  await act('set_display', { width: 500, height: 300 });
  const { x, y, width, height } = await desktop.active();
  expect([x + width <= 500, y + height <= 300]).toEqual([true, true]);

  view.send({ type: 'sound', on: true });
  await act('job_start', { command: 'timeout 20 pacat < /dev/urandom' });
  await expect.poll(() => view.sound.length).toBeGreaterThan(0);
  await sh('pkill pacat');
});

test("a desktop's input passes the control lock, and what a viewer held is let go when it leaves", async () => {
  const events = await desktop.probe();
  const its = new Desktop((await home.principal({ name: 'bot', kind: 'agent' })).yard.rig(desktop.rig.id));
  const other = await watch(home, desktop.rig, await home.principal({ name: 'bea', kind: 'person' }));
  const view = await watch(home, desktop.rig);
  const holding = its.fault('hold_key', { text: 'F6', duration: 100 });
  await expect.poll(async () => (await events('KeyPress')).at(-1)?.key).toBe('F6');
  await desktop.rig.takeControl();
  expect(await holding).toMatch(/^control_held/);

  view.send({ type: 'key_down', key: 'Shift' }, { type: 'pointer_down', x: 300, y: 300 });
  await expect.poll(() => events('ButtonPress')).toMatchObject([{ x: 300, state: SHIFT }]);
  other.send(...click(50, 50), { type: 'resize', width: 500, height: 500 }, { type: 'release' });
  await expect.poll(() => other.errors.map(({ code }) => code)).toEqual(Array(3).fill('control_held'));
  expect(await its.fault('type', { text: 'no' })).toMatch(/^control_held/);
  expect((await its.act('screenshot')).image.width).toBe(1280);
  expect(await events('ButtonRelease')).toEqual([]);

  view.socket.terminate();
  await expect.poll(() => events('ButtonRelease')).toHaveLength(1);
  await desktop.rig.releaseControl();
  await its.act('mouse_move', { coordinate: [600, 400] });
  await its.type('abc');
  expect((await events('MotionNotify')).at(-1)).toMatchObject({ x: 600, state: 0 });
  expect((await events('KeyPress')).slice(-3)).toMatchObject(['a', 'b', 'c'].map((key) => ({ key, state: 0 })));
});

test('a dropped file keeps its name, replaces none, pastes as one word, and is read from a drag in flight', async () => {
  const save = async (text) =>
    (await desktop.rig.stream({ action: 'save_drop', name: HARD_NAME }, { input: [Buffer.from(text)] })).path;
  const paths = [await save('one'), await save('two')];
  expect(paths).toEqual([`/root/Drops/${HARD_NAME}`, `/root/Drops/${HARD_NAME.replace('.txt', ' (2).txt')}`]);
  expect(await desktop.fault('save_drop', { name: '../x' })).toMatch(/^invalid/);
  await desktop.stream('offer_files', { paths });
  expect(await sh('xclip -o -selection clipboard')).toBe(paths.join('\n'));

  await desktop.launch('terminal');
  await desktop.type('cat ');
  await desktop.stream('paste', { paths });
  await desktop.type('> both; rm ~/Drops/*\\(2*; python3 -m http.server 8123\n');
  await desktop.holds('both', 'onetwo');
  await expect.poll(() => desktop.rig.ports()).toMatchObject([{ guest_port: 8123 }]);

  const { x, y } = await desktop.launch('files', '~/Drops');
  expect(await fault('clipboard_read', { selection: 'drag' })).toContain('No drag is in flight');
  await act('wait', { duration: 0 });
  await act('left_mouse_down', { coordinate: [x + 205, y + 105] });
  await act('mouse_move', { coordinate: [x + 400, y + 300] });
  expect((await act('clipboard_read', { selection: 'drag' })).paths).toEqual([paths[0]]);
  await desktop.key('Escape');
  await act('left_mouse_up');
});

test.each(['chromium', 'firefox', 'webkit'])(
  '%s trusts the gate, takes any text, and asks for nothing by itself',
  async (app) => {
    const site = await httpsServer((_request, response) =>
      response
        .setHeader('content-type', 'text/html; charset=utf-8')
        .end(
          `<textarea autofocus onfocus="document.title = 'Ready'" oninput="if (value.endsWith('.')) fetch('/got?' + encodeURIComponent(value))"></textarea>`,
        ),
    );
    // With a secret bound to the host, the gate ends TLS under its own CA.
    await home.yard.setSecret('TOKEN', { value: 'a-secret-value', hosts: ['a.test'] });
    await desktop.launch(app, `https://a.test:${site.port}/`);
    await desktop.shows(/Ready/);
    await desktop.type(`${HARD_TEXT}${MANY}.`);
    const got = () =>
      site.requests.flatMap(({ url }) => (url.startsWith('/got?') ? decodeURIComponent(url.slice(5)) : []));
    await expect.poll(got).toEqual([`${HARD_TEXT}${MANY}.`]);
    expect((await home.events(desktop.rig, 'EgressRefused')).map(({ data }) => data.host)).toEqual([]);
  },
);

test('the desktop starts again after its X server has crashed, and the recording has its pictures and clicks', async () => {
  const view = await watch(home, desktop.rig);
  await sh('pkill -9 Xvfb');
  await expect.poll(() => desktop.typewriter('/workspace/after').catch(() => undefined)).toBeDefined();
  view.send(...keys('o'), ...keys('Shift', '7'), ...keys('é'), { type: 'text', text: '日本' }, ...keys('Enter'));
  await desktop.holds('after', 'o7é日本\n');
  await expect.poll(() => view.states.at(-1).terminal).toBe(true);

  await act('screenshot');
  await act('left_click', { coordinate: [30, 40] });
  expect((await home.events(desktop.rig, 'ActionEnded')).at(-1).data.result).toEqual({
    points: [[30, 40]],
    viewport: [1280, 800],
  });
  const replay = Buffer.concat(
    await collect(await home.yard.exportReplay('jsonl', { rig: desktop.rig.id })),
  ).toString();
  expect(replay).toContain('"picture"');
});

test('a command gets a terminal here too, which is recorded beside the screen', async () => {
  const { id } = desktop.rig;
  const { status, stdout } = await home.cli(['ssh', '-t', `user@${id}`, '--', 'echo "$((6 * 7)) $USER $(tty)"']);
  expect([status, stdout]).toEqual([0, expect.stringContaining('42 user /dev/pts/')]);
  await expect
    .poll(async () => (await home.http('GET', `/v1/export?format=jsonl&rig=${id}`)).text)
    .toContain('42 user');
});
