import { expect, test } from 'vitest';
import { ALLOWED, sharedSite } from '../support/browser.js';
import { sharedChromium } from '../support/console.js';
import { collect, eventually, ON_JAIL, sharedServer } from '../support/home.js';
import { MAPPED } from '../support/outside.js';

const home = sharedServer(ON_JAIL + MAPPED);
const serve = sharedSite();
const { signedIn } = sharedChromium();
const SHELL = '.screen:last-child .terminal-box';

const holdImage = ({ page }) =>
  page.evaluate(async () => {
    const canvas = new OffscreenCanvas(3, 2);
    canvas.getContext('2d').fillRect(0, 0, 3, 2);
    await navigator.clipboard.write([new ClipboardItem({ 'image/png': await canvas.convertToBlob() })]);
  });

async function atShell(name, options = {}) {
  const { yard } = await home.principal({ name, kind: 'person' });
  const rig = await home.rig({}, yard);
  const person = await signedIn(yard, (await rig.info()).watch_url, options);
  await person.sees('workspace#');
  await person.page.locator(SHELL).click();
  const select = async (word) => {
    const { x, y } = await eventually(() => person.page.locator(SHELL).getByText(word, { exact: true }).boundingBox());
    await person.page.mouse.dblclick(x + 5, y + 5);
  };
  return { yard, rig, person, select, keyboard: person.page.keyboard };
}

test('in a terminal, text crosses on the chord alone, and enters the log by size', async () => {
  const { yard, rig, person, select, keyboard } = await atShell('ada');
  await person.holds('echo pasted$((1 + 1))');
  await keyboard.press('Control+v');
  await keyboard.press('Enter');
  await select('pasted2');
  expect(await person.clipboard()).toBe('echo pasted$((1 + 1))');

  await keyboard.press('Control+Shift+C');
  await person.sees('Copy out of rigs?');
  await person.expectAccessible();
  await person.press('Not now');
  await expect(rig.stream({ action: 'pty_copy', text_bytes: 1 })).rejects.toMatchObject({ code: 'forbidden' });
  await select('pasted2');
  await keyboard.press('Control+Shift+C');
  await person.press('For 10 minutes');
  await expect.poll(person.clipboard).toBe('pasted2');
  expect(await yard.clipboard()).toMatchObject({ paste: 'always', copy: 'ask', copy_until: expect.any(String) });

  await person.holds('mine');
  await person.page.locator(SHELL).click();
  await keyboard.type('echo started$((1 + 1)); sleep 600\n');
  await select('started2');
  await keyboard.press('Control+c');
  await keyboard.type('echo status$?\n');
  await person.sees('status130');
  expect(await person.clipboard()).toBe('mine');

  await home.cli(['clipboard', '--paste', ' Never'], {
    env: { RIGYARD_TOKEN: (await home.principal({ name: 'ada', kind: 'person' })).token },
  });
  await keyboard.press('Control+v');
  await person.isTold('Nothing of yours was pasted');
  await expect(rig.stream({ action: 'pty_paste', text: 'x' })).rejects.toMatchObject({ code: 'forbidden' });
  expect(JSON.stringify(await collect(rig.history()))).not.toMatch(/pasted|sleep|mine/);
});

test('on a Mac, Cmd-C copies and Ctrl-C interrupts; dropped files and pasted images are saved apart', async () => {
  const { yard, rig, person, select, keyboard } = await atShell('mac', { platform: 'MacIntel' });
  await yard.setClipboard({ copy: 'always' });
  await keyboard.type('echo apple$((1 + 1)); sleep 600\n');
  await select('apple2');
  await keyboard.press('Meta+c');
  await expect.poll(person.clipboard).toBe('apple2');
  await keyboard.press('Control+c');
  await keyboard.type('echo status$?\n');
  await person.sees('status130');

  const name = "<img src=x onerror=alert(1)> it's $(touch ran).txt";
  const drops = async () =>
    (await home.events(rig, 'ActionEnded')).filter(({ data }) => data.action === 'pty_drop').length;
  await keyboard.type('cat ');
  for (const [index, text] of ['first', 'second'].entries()) {
    await person.drop(SHELL, { [name]: text });
    await expect.poll(drops).toBe(index + 1);
  }
  await person.isTold(`${name}, and typed that path.`);
  await keyboard.press('Enter');
  await person.sees('firstsecond');

  await holdImage(person);
  await keyboard.type('head -c4 ');
  // The browser under test runs on Linux, so this is the key that makes it paste.
  await keyboard.press('Shift+Insert');
  await person.isTold('image.png, and typed that path.');
  await keyboard.press('Enter');
  await person.sees('PNG');
  expect((await rig.exec('ls -A')).stdout).toBe('');
});

test("on a page, text, images and files cross, and a person's clipboard_read is a copy out", async () => {
  const { yard } = await home.principal({ name: 'bea', kind: 'person' });
  const bot = await home.principal({ name: 'bot', kind: 'agent', person: 'bea' });
  const rig = await home.rig({ surface: 'browser', allow: ALLOWED }, yard);
  const its = bot.yard.rig(rig.id);
  const value = async (expression) => (await its.act({ action: 'evaluate', expression })).value;
  const page = `<body style="margin:0;background:#00f"><textarea style="display:block;width:200px;height:60px"></textarea>
    <div style="width:200px;height:100px" ondragover="event.preventDefault()" ondrop="take(event, event.dataTransfer)"></div>
    <script>
      got = [];
      take = async (event, { files: [file] }) => file && (event.preventDefault(), got.push([event.type, event.isTrusted, file.name, (await file.text()).slice(1, 4)]));
      addEventListener('paste', (event) => take(event, event.clipboardData));
    </script>`;
  await its.act({ action: 'navigate', url: serve(page) });
  const person = await signedIn(yard, (await rig.info()).watch_url);
  const { keyboard } = person.page;
  await expect.poll(person.colour).toBe('blue');

  await its.act({ action: 'clipboard_write', text: 'planted' });
  expect((await its.act({ action: 'clipboard_read' })).text).toContain('planted');
  await expect(rig.act({ action: 'clipboard_read' })).rejects.toMatchObject({ code: 'forbidden' });
  await expect(rig.act({ action: 'batch', steps: [{ action: 'clipboard_read' }] })).rejects.toMatchObject({
    code: 'forbidden',
  });

  await person.holds('über 日本');
  await person.page.locator('.picture').click({ position: { x: 50, y: 20 } });
  await keyboard.press('Control+v');
  await keyboard.type('!');
  await expect.poll(() => value("document.querySelector('textarea').value")).toBe('über 日本!');
  await keyboard.press('Control+a');
  await keyboard.press('Control+c');
  await person.press('Always');
  await expect.poll(person.clipboard).toBe('über 日本!');
  expect((await rig.act({ action: 'clipboard_read' })).text).toContain('über 日本!');

  await holdImage(person);
  await person.page.locator('.picture').click({ position: { x: 50, y: 20 } });
  await keyboard.press('Control+v');
  await person.isTold('Pasted image.png into the page.');
  await person.drop('.picture', { 'notes.txt': ' abc' }, { x: 50, y: 110 });
  await person.isTold('Dropped notes.txt on the page.');
  await person.drop('.picture', { 'stray.txt': '' }, { x: 500, y: 400 });
  await person.isTold('The page did not take stray.txt there');
  await expect
    .poll(() => value('got'))
    .toEqual([
      ['paste', true, 'image.png', 'PNG'],
      ['drop', true, 'notes.txt', 'abc'],
    ]);

  const recorded = Buffer.concat(await collect(await yard.exportReplay('jsonl', { rig: rig.id }))).toString();
  const results = recorded.split('\n').filter((line) => line.includes('planted'));
  expect(results).toEqual([]);
});
