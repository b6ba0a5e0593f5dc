import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALLOWED, sharedSite } from '../support/browser.js';
import { sharedChromium } from '../support/console.js';
import { git, repository } from '../support/git.js';
import { collect, ON_JAIL, sharedServer } from '../support/home.js';
import { MAPPED } from '../support/outside.js';

const home = sharedServer(`${ON_JAIL}allowed_backends = ["jail", "native"]\n${MAPPED}`);
const serve = sharedSite();
const { signedIn, visitor } = sharedChromium();

const types = async (rig) => (await collect(rig.history())).map(({ type }) => type);
const openViews = async (rig) =>
  (await home.events(rig, 'ViewOpened')).length - (await home.events(rig, 'ViewClosed')).length;

test('two people watch an agent, one takes over and hands back, and a later replay says who did what', async () => {
  const ada = await home.principal({ name: 'ada', kind: 'person' });
  const bob = await home.principal({ name: 'bob', kind: 'person' });
  const bot = await home.principal({ name: 'bot', kind: 'agent', person: 'ada' });
  const rig = await home.rig({ conversation: 'pairing' }, bot.yard);
  const { watch_url } = await rig.info();
  expect((await rig.exec('echo $((6 * 7))x')).text).toContain(watch_url);
  expect(watch_url).toBe(`${home.url}/console/rigs/${rig.id}`);

  const hers = await signedIn(ada.yard, watch_url);
  const his = await signedIn(bob.yard, watch_url, { colorScheme: 'dark' });
  await hers.sees('42x');
  await his.sees('exec echo $((6 * 7))x');
  await his.sees("Jail: shares the host's kernel");
  expect(await his.text()).not.toContain('42x');

  await Promise.all([hers.sees('workspace#'), his.sees('workspace#')]);
  const question = String.raw`printf '\e[?1004h\e[6n\e[c'; read -sd c; printf '\e[?1004l'; echo answered$((1 + 1))`;
  await rig.act({ action: 'pty_keys', text: `${question}\n`, wait_for: 'answered2' });
  await Promise.all([hers.sees('answered2'), his.sees('answered2')]);
  expect(await types(rig)).not.toContain('InputAdmitted');

  const type = async ({ page }, line) => {
    await page.locator('.terminal-box').last().click();
    await page.keyboard.type(`${line}\n`);
  };
  await type(his, 'echo free$((1 + 1))');
  await hers.sees('free2');
  // This waits until the recording has it too.
  await ada.yard.rig(rig.id).recording.index();

  await his.page.keyboard.press('Shift+Escape');
  await his.page.keyboard.press('Tab');
  expect(await his.page.evaluate(() => document.activeElement.textContent)).toBe('Activity');
  for (const key of ['Shift+Tab', 'Enter']) await his.page.keyboard.press(key);
  await his.page.keyboard.type('echo keys$((1 + 1))\n');
  await his.sees('keys2');

  await hers.press('Take control');
  await hers.sees('You have control');
  await his.sees('ada has control');
  await type(his, 'touch his');
  await his.isTold('ada has control');
  await expect(rig.exec('touch its')).rejects.toMatchObject({ code: 'control_held' });
  await type(hers, 'touch hers; echo mine$((2 + 1))');
  await his.sees('mine3');
  expect((await rig.act({ action: 'pty_screen' })).screen).toContain('mine3');
  await Promise.all([hers.expectAccessible(), his.expectAccessible()]);

  await hers.press('Hand back');
  await his.button('Take control').waitFor();
  expect(await rig.exec('ls')).toMatchObject({
    stdout: 'hers\n',
    text: expect.stringContaining('ada has handed back'),
  });

  await his.press('Stop');
  await his.press('Stop the machine');
  await hers.sees('Terminal is not running');
  await hers.page.goto(watch_url);
  const line = (text) => hers.page.getByRole('listitem').filter({ hasText: text });
  await line(/took control\s*ada/).click();
  await hers.sees('ada has control');
  await hers.sees('free2');
  expect(await hers.text()).not.toContain('mine3');
  await line(/was refused \(control_held\): exec touch its\s*bot \(agent of ada\)/).waitFor();
  await line(/stopped the rig\s*bob/).click();
  await hers.sees('mine3');
  await his.page.goto(watch_url);
  await his.sees('This recording is private');
  await his.sees('handed back control');
});

test("a browser's picture follows its panel, marks clicks, takes any keyboard, and streams only in sight", async () => {
  const bot = await home.principal({ name: 'surfer', kind: 'agent', conversation: 'web', allow: ALLOWED });
  const rig = await home.rig({ surface: 'browser', conversation: 'web' }, bot.yard);
  const value = async (expression) => (await rig.act({ action: 'evaluate', expression })).value;
  const page = `<body style="margin:0;background:#00f" onkeydown="held.add(event.key)" onkeyup="held.delete(event.key)">
    <input style="width:200px;height:40px"><select style="position:absolute;left:0;top:60px"><option>One<option>Two</select>
    <button style="position:absolute;left:300px;top:0;width:40px;height:40px" onclick="document.body.style.background='#f00'"></button>
    <script>held = new Set()</script>`;
  await rig.act({ action: 'navigate', url: serve(page) });
  const person = await signedIn(home.yard, (await rig.info()).watch_url);
  const { keyboard } = person.page;
  await expect.poll(person.colour).toBe('blue');

  const misfit = async () => {
    const { width, height } = await person.page.locator('.picture-box').boundingBox();
    const [inWidth, inHeight] = await value('[innerWidth, innerHeight]');
    return Math.abs(width - inWidth) + Math.abs(height - inHeight);
  };
  await expect.poll(misfit).toBeLessThan(2);
  await person.page.setViewportSize({ width: 1200, height: 700 });
  await expect.poll(misfit).toBeLessThan(2);
  expect(await types(rig)).not.toContain('InputAdmitted');

  // A mark fades, so the page itself notes where it was.
  const marked = person.page.waitForFunction(
    () => {
      const [mark, picture] = ['.click-mark', '.picture'].map((each) =>
        document.querySelector(each)?.getBoundingClientRect(),
      );
      return mark && Math.round((mark.x + mark.width / 2 - picture.x) / 10);
    },
    undefined,
    { polling: 100 },
  );
  await rig.act({ action: 'click', selector: 'button' });
  expect(await (await marked).jsonValue()).toBe(32);
  await expect.poll(person.colour).toBe('red');

  await person.page.locator('.picture').click({ position: { x: 50, y: 20 } });
  await keyboard.type('Hi ');
  const devtools = await person.page.context().newCDPSession(person.page);
  const key = async (fields) => {
    for (const type of ['keyDown', 'keyUp']) await devtools.send('Input.dispatchKeyEvent', { type, ...fields });
  };
  await key({ key: 'ж', code: 'Semicolon', text: 'ж' });
  await key({ key: 'z', code: 'KeyY', text: 'z' });
  // Windows reports AltGr as Ctrl and Alt.
  for (const type of ['keydown', 'keyup']) {
    await person.page.locator('.picture-keys').evaluate((field, each) => {
      const held = { ctrlKey: true, altKey: true, modifierAltGraph: true };
      field.dispatchEvent(new KeyboardEvent(each, { key: '@', code: 'KeyQ', bubbles: true, ...held }));
    }, type);
  }
  await devtools.send('Input.imeSetComposition', { text: 'にほ', selectionStart: 2, selectionEnd: 2 });
  await devtools.send('Input.insertText', { text: '日本' });
  await expect.poll(() => value("document.querySelector('input').value")).toBe('Hi жz@日本');

  // An action of the agent's would let go of the keys itself, so the page shows what it holds by its colour.
  await value("held.clear(); setInterval(() => document.body.style.background = held.size ? '#0f0' : '#00f', 50), 0");
  await keyboard.down('ArrowLeft');
  await expect.poll(person.colour).toBe('green');
  await keyboard.press('Shift+Escape');
  await expect.poll(person.colour).toBe('blue');
  await keyboard.up('ArrowLeft');

  await person.page.locator('.picture').click({ position: { x: 15, y: 68 } });
  await person.page.getByRole('option', { name: 'Two' }).click();
  await expect.poll(() => value("document.querySelector('select').value")).toBe('Two');
  await person
    .field('Address')
    .fill(serve('<body onclick="document.title = prompt(\'<b>Name?\')" style="height:99vh;background:#0f0">'));
  await keyboard.press('Enter');
  await expect.poll(person.colour).toBe('green');
  await person.page.locator('.picture').click();
  await person.sees('<b>Name?');
  await person.field('Your answer to the page').fill('Ada');
  await person.expectAccessible();
  await person.press('OK');
  await person.button('OK').waitFor({ state: 'detached' });
  expect(await value('document.title')).toBe('Ada');

  await person.page.evaluate(() => {
    const start = Reflect.get(AudioBufferSourceNode.prototype, 'start');
    AudioBufferSourceNode.prototype.start = function (at) {
      window.heard ||= this.buffer.getChannelData(0).some((sample) => sample > 0.1);
      start.call(this, at);
    };
  });
  await value('c = new AudioContext(); o = c.createOscillator(); o.connect(c.destination); o.start()');
  await person.press('Sound');
  await person.page.waitForFunction(() => window.heard);

  const show = (state) =>
    person.page.evaluate((value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, state);
  for (const [state, views] of [
    ['hidden', 0],
    ['visible', 1],
  ]) {
    await show(state);
    await expect.poll(() => openViews(rig)).toBe(views);
  }
  await person.press('Add a tab');
  await person.page.getByRole('menuitem', { name: 'Firefox' }).click();
  await person.button('Start the machine').waitFor();
  await expect.poll(() => openViews(rig)).toBe(0);
  await person.page.reload();
  await person.button('Start the machine').waitFor();
  await person.press('Show Chromium side by side');
  await expect.poll(person.colour).toBe('green');
  await person.button('Start the machine').waitFor();
});

test('a tab starts no machine by itself; a failure shows its cause, and a host shell needs confirming', async () => {
  const person = await signedIn(home.yard);
  const { page } = person;
  const opened = async () => (await home.yard.replays({ conversation: 'a/b ?#%' })).rigs;
  const add = (name) => person.press('Add a tab').then(() => page.getByRole('menuitem', { name }).click());
  await person.press('New conversation');
  await person.field('Name').fill(' a/b ?#% ');
  await page.keyboard.press('Enter');
  await person.press('Add a tab');
  await expect
    .poll(() => page.getByRole('menuitem').allInnerTexts())
    .toEqual(
      ['Terminal', 'Chromium', 'Firefox', 'WebKit', 'Computer', 'Android', 'iOS', 'Host shell'].map((name) =>
        expect.stringContaining(name),
      ),
    );
  await person.expectAccessible();
  await page.getByRole('menuitem', { name: 'Terminal' }).click();
  await add('Terminal · 2');
  await page.reload();
  await person.sees('Terminal · 2 is not running');
  expect(await opened()).toEqual([]);

  await person.field('Project, if any').fill('https://b.test/team/app.git');
  expect(await person.field('More hosts that it may reach').inputValue()).toBe('b.test');
  await person.field('More hosts that it may reach').fill('');
  await page.keyboard.press('Enter');
  await person.sees('Terminal · 2 has failed');
  await person.sees('b.test:443 was refused');
  await person.expectAccessible();
  await person.field('Project, if any').fill('');
  await person.press('Retry');
  await person.sees('workspace#');
  const [{ id, slot }] = await opened();
  expect(slot).toBe('2');

  await page.goto(`${home.url}/console/`);
  await expect.poll(() => openViews(home.yard.rig(id))).toBe(0);
  await home.yard.rig(id).park();
  await page.getByRole('main').getByRole('link', { name: 'a/b ?#%' }).click();
  await person.sees('The machine is parked');
  expect(await types(home.yard.rig(id))).not.toContain('RigWoken');
  await person.press('Wake it');
  await person.sees('workspace#');

  await add('Host shell');
  await person.press('Open the shell');
  await person.sees('Open a shell on the host?');
  expect(await opened()).toHaveLength(2);
  await person.press('Open it on the host');
  await page.getByText('Not enclosed', { exact: true }).waitFor();
  const host = home.yard.rig((await opened())[0].id);
  expect(await host.ready()).toMatchObject({ backend: 'native', slot: 'host' });
  await Promise.all([host.close(), home.yard.rig(id).close()]);
});

test('the panels forward ports, allow hosts, answer asks and carry work back', async () => {
  const worktree = repository();
  const bot = await home.principal({ name: 'builder', kind: 'agent', worktree });
  const rig = await home.rig({}, bot.yard);
  const person = await signedIn(home.yard, (await rig.info()).watch_url);
  const { page } = person;
  await page.getByRole('tab', { name: 'Ports, 0 listening' }).click();
  await rig.act({ action: 'job_start', command: 'python3 -m http.server 4567' });
  await person.tab('Ports, 1 listening');
  const [{ url }] = await rig.ports();
  await person.press(`Copy ${url}`);
  await expect.poll(person.clipboard).toBe(url);
  await person.field('Name of port 4567').fill('Shop.localhost');
  await person.press('Name');
  await page.getByRole('link', { name: 'shop.localhost' }).waitFor();
  await page.getByRole('switch', { name: 'Share with anyone' }).click();
  await expect.poll(async () => (await rig.ports())[0].lan_port).not.toBeNull();
  await person.field('A port to forward').fill('nine');
  await person.press('Add');
  await person.sees('expected a whole number');
  await person.field('A port to forward').fill(' 4568 ');
  await person.press('Add');
  await person.sees('Nothing listens');
  await person.expectAccessible();

  const address = serve('reached');
  const fetched = async () => (await rig.exec(`curl -s ${address}`)).stdout;
  expect(await fetched()).not.toContain('reached');
  await person.tab('Network');
  await person.press(`Allow ${new URL(address).host}`);
  await person.sees('Now allowed');
  expect(await fetched()).toContain('reached');

  const hosts = await rig.ask({ hosts: ['b.test'], reason: 'To compare' });
  const question = await rig.ask({ question: 'Which name?' });
  await person.button('2 asks').waitFor();
  await person.expectAccessible();
  await person.press('This rig');
  await person.field('Your answer').fill('Harbour');
  await person.press('Answer');
  for (const [{ id }, answer] of [
    [hosts, 'once'],
    [question, 'Harbour'],
  ])
    await expect.poll(() => rig.askInfo(id)).toMatchObject({ answer });

  await rig.exec(
    'echo kept >a.txt; git -c user.name=t -c user.email=t@t.test commit -qam Kept; echo loose >"new 日本.txt"',
  );
  await person.tab('Changes');
  for (const text of ['2 files changed', '+kept', 'new 日本.txt']) await person.sees(text);
  await person.press('Carry back');
  await person.sees('git merge');
  await person.expectAccessible();
  expect((await person.download(() => person.press('Save the diff'))).text).toContain('+loose');
  expect(git(worktree, 'log', '-1', '--format=%s', `refs/rigs/${rig.id}/head`)).toBe('Kept\n');
  expect(readFileSync(join(worktree, 'a.txt'), 'utf8')).toBe('a\n');
  const commit = git(worktree, 'rev-parse', '--short', `refs/rigs/${rig.id}/head`).toUpperCase();
  expect(await collect(home.yard.audit({ commit }))).toMatchObject([{ rig: rig.id, data: { action: 'carry_back' } }]);
});

test('a watch_url signs no one in, a link does so once, and signing out or a revoked token ends it', async () => {
  const eve = await home.principal({ name: 'eve', kind: 'person', role: 'viewer' });
  const rig = await home.rig();
  const person = await visitor();
  const { page } = person;
  await page.goto((await rig.info()).watch_url);
  await person.sees('Run rigyard console');
  await person.expectAccessible();

  const { stdout } = await home.cli(['console', '--no-open'], { env: { RIGYARD_TOKEN: eve.token } });
  await (await page.context().newPage()).goto(stdout.trim());
  await person.sees('No shell is open.');
  expect(await person.text()).not.toMatch(/Take control|Stop|Audit log/);
  const stored = await page.evaluate(() => JSON.parse(localStorage['sign-in']));
  expect([stored.slice(0, 4), await page.context().cookies()]).toEqual(['rys_', []]);

  await person.press('eve: preferences');
  await person.expectAccessible();
  await person.press('Sign out');
  await person.sees('Run rigyard console');
  expect((await home.http('GET', '/v1/me', { token: stored })).status).toBe(401);
  await page.goto(stdout.trim());
  await person.sees('This link is used or expired');
  await page.getByLabel('Your token').fill(` ${eve.token} `);
  await person.press('Sign in');
  await person.sees('Conversations');
  await home.yard.revokeToken(eve.id);
  await person.sees('Run rigyard console');
});
