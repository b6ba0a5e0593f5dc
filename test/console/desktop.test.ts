import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { text as textOf } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { ALLOWED } from '../support/browser.js';
import { sharedChromium } from '../support/console.js';
import { Desktop, HARD_NAME, HARD_TEXT } from '../support/desktop.js';
import { ON_JAIL, sharedServer } from '../support/home.js';
import { httpServer, MAPPED, TRUSTING } from '../support/outside.js';

const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);
const { signedIn } = sharedChromium();

const FORM = `<body style="margin:0;background:#0f0" onload="document.title = 'Form'"><form method="post" enctype="multipart/form-data">
  <input type="file" name="file" style="width:100vw;height:100vh" onchange="form.submit()"></form>`;

/** Opens the console at a rig, and waits until the desktop has taken the panel's size. */
async function watching(yard, rig) {
  const person = await signedIn(yard, (await rig.info()).watch_url);
  const canvas = person.page.locator('.picture canvas');
  const box = await person.page.locator('.picture-box').boundingBox();
  await expect.poll(() => canvas.evaluate(({ width }) => width)).toBe(Math.floor(box.width));
  return { person, canvas, box };
}

test('an agent saves a file in an editor and uploads it in a browser, while a person watches and takes over', async () => {
  const uploads = [];
  const site = await httpServer(async (request, response) => {
    if (request.method === 'POST') uploads.push(await textOf(request));
    response.setHeader('content-type', 'text/html').end(FORM);
  });
  const { token } = await home.principal({ name: 'bot', kind: 'agent', conversation: 'letter', allow: ALLOWED });
  const client = new Client({ name: 'agent', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', home.url), { requestInit }));
  onTestFinished(() => client.close());
  const call = (action, input = {}) => client.callTool({ name: 'computer_use', arguments: { action, ...input } });
  const use = async (action, input = {}) => {
    const { content, isError } = await call(action, input);
    expect(isError, content[0].text).toBeFalsy();
    return Object.assign({}, ...content);
  };

  expect((await use('screenshot')).mimeType).toBe('image/jpeg');
  const desktop = new Desktop(await home.rig({ surface: 'computer', conversation: 'letter' }));
  const { person, canvas } = await watching(home.yard, desktop.rig);
  await use('launch', { app: 'editor', screenshot: 'true' });
  await use('type', { text: 'Dear Žofie,\n', screenshot: 'false', coordinate: null });

  await person.press('Take control');
  await person.sees('You have control');
  expect(await call('type', { text: 'no' })).toMatchObject({ isError: true });
  const { x, y, width, height } = await desktop.active();
  await canvas.click({ position: { x: x + width / 2, y: y + height / 2 } });
  await person.page.keyboard.type('Signed, Me!');
  await person.press('Hand back');
  await person.button('Take control').waitFor();

  await use('key', { text: 'ctrl+s' });
  await desktop.shows(/Save/);
  await use('type', { text: '/workspace/letter.txt\n' });
  await desktop.holds('letter.txt', 'Dear Žofie,\nSigned, Me!');
  await use('launch', { app: 'chromium', args: [`http://a.test:${site.port}/`] });
  await desktop.shows(/Form/);
  await expect.poll(person.colour).toBe('green');
  await use('wait', { duration: '0' });
  await use('left_click', { coordinate: [400, 400] });
  await person.page.locator('.click-mark').waitFor();
  await desktop.shows(/Open/);
  await use('type', { text: '/workspace/letter.txt', screenshot: true });
  await use('key', { text: 'alt+o' });
  await expect.poll(() => uploads.join()).toMatch(/filename="letter.txt".*Dear Žofie,\nSigned, Me!/s);
  await person.expectAccessible();

  const clicked = (await home.events(desktop.rig, 'ActionEnded')).find(({ data }) => data.action === 'left_click');
  await desktop.rig.close();
  await person.page.goto(
    `${home.url}/console/replay?${new URLSearchParams({ rig: desktop.rig.id, at: clicked.at }).toString()}`,
  );
  await person.page.locator('.click-mark').waitFor();
  await person.page.getByRole('slider').press('End');
  await expect.poll(person.colour).toBe('green');
});

test('text and files cross on the chord, by a drop and by a drag, and Ctrl+C in a terminal only interrupts', async () => {
  const desktop = new Desktop(await home.rig({ surface: 'computer' }));
  const { person, box } = await watching(home.yard, desktop.rig);
  const { keyboard, mouse } = person.page;
  const enter = async (app, ...args) => {
    const { x, y } = await desktop.launch(app, ...args);
    await desktop.act('wait', { duration: 0 });
    await mouse.click(box.x + x + 400, box.y + y + 250);
    return [box.x + x, box.y + y];
  };
  const lines = `${HARD_TEXT}\n${HARD_TEXT}`;

  await person.holds(lines);
  const [x, y] = await enter('terminal');
  await person.sees('Ctrl+Shift+C copies');
  await keyboard.type("trap 'touch interrupted' INT; cat > pasted\n");
  await expect.poll(() => desktop.sh('ls')).toBe('pasted\n');
  await keyboard.press('Control+v');
  await keyboard.press('Enter');
  await desktop.holds('pasted', `${lines}\n`);
  await keyboard.press('Control+c');
  await expect.poll(() => desktop.sh('pgrep -x cat')).toBe('');
  expect([await person.clipboard(), await person.button('Always').count()]).toEqual([lines, 0]);
  await mouse.click(x + 100, y + 35, { clickCount: 3 });
  await keyboard.press('Control+Shift+c');
  await person.press('Always');
  await expect.poll(person.clipboard).toContain('cat > pasted');
  await desktop.sh('pkill lxterminal');

  await person.holds(lines);
  await enter('editor');
  await keyboard.press('Control+v');
  await person.drop('.picture', { [HARD_NAME]: 'dropped' });
  await person.isTold(`Saved ${HARD_NAME} in ~/Drops. Its path is on the desktop's clipboard.`);
  await desktop.holds(`/root/Drops/${HARD_NAME}`, 'dropped');
  for (const key of ['v', 'a', 'c']) await keyboard.press(`Control+${key}`);
  await expect.poll(person.clipboard).toBe(`${lines}/root/Drops/${HARD_NAME}`);
  await desktop.sh('pkill l3afpad');

  const [left, top] = await enter('files', '/root/Drops');
  await keyboard.press('Control+a');
  expect(await person.download(() => keyboard.press('Control+c'))).toEqual({ name: HARD_NAME, text: 'dropped' });
  await mouse.move(left + 205, top + 105);
  await mouse.down();
  await mouse.move(box.x + box.width + 30, top + 300, { steps: 20 });
  await mouse.up();
  const offered = await person.page.locator('.carried-file').evaluate((file) => {
    const dataTransfer = new DataTransfer();
    file.dispatchEvent(new DragEvent('dragstart', { dataTransfer, bubbles: true }));
    return dataTransfer.getData('DownloadURL');
  });
  expect(offered).toContain(`application/octet-stream:${HARD_NAME}:blob:`);
  await person.expectAccessible();
  expect(await person.download(() => person.press(`Download ${HARD_NAME}`))).toEqual({
    name: HARD_NAME,
    text: 'dropped',
  });
  expect(await desktop.sh('ls ~/Drops')).toBe(`${HARD_NAME}\n`);
});
