import { expect, test } from 'vitest';
import { sharedChromium } from '../support/console.js';
import { ON_JAIL, sharedServer } from '../support/home.js';

const home = sharedServer(`${ON_JAIL}[teapot]\n`);
const { signedIn } = sharedChromium();

test('an admin sees the server, stops a rig, and sets tokens, rules, secrets and quotas', async () => {
  const ada = await home.principal({ name: 'ada', kind: 'person' });
  const rig = await home.rig({ conversation: 'busy' }, ada.yard);
  await rig.act({ action: 'job_start', command: 'while :; do :; done' });
  const admin = await signedIn((await home.principal({ name: 'root', kind: 'person', role: 'admin' })).yard, 'admin');
  const { page } = admin;
  await page.getByRole('row', { name: /busy.*ada.* [1-9]\d*%.* [1-9]\d* MB of 1 GB/ }).waitFor();
  await admin.sees('[teapot] is ignored');
  await page.getByRole('img', { name: /^Memory since .* At most 1 GB/ }).waitFor();
  await admin.expectAccessible();
  await admin.press('Stop');
  await admin.press('Stop the machine');
  await admin.sees('No rig is running.');

  await admin.tab('Machines');
  await page.getByRole('row', { name: /native.*Cannot boot.*allowed_backends/ }).waitFor();

  const fill = async (button, fields) => {
    await admin.press(button);
    for (const [name, text] of Object.entries(fields)) await page.locator(`[name=${name}]`).fill(text);
    await admin.press('Save');
  };
  await admin.tab('Tokens');
  await fill('New token', { name: 'cy', expires_in: 'soon' });
  await admin.sees('expected a time with its unit');
  await admin.expectAccessible();
  await page.locator('[name=expires_in]').fill('2 days');
  await admin.press('Save');
  const token = await page.getByText(/^ry_/).innerText();
  expect((await home.http('GET', '/v1/me', { token })).body.name).toBe('cy');
  await admin.press('Revoke the token of cy');
  await admin.press('Revoke');
  await expect.poll(async () => (await home.http('GET', '/v1/me', { token })).status).toBe(401);

  await admin.tab('Network');
  await admin.field('Hosts or presets to allow').fill('npm, HTTPS://A.test/');
  await admin.press('Allow');
  await admin.press('Remove npm');
  await expect.poll(() => home.yard.rules()).toEqual(['a.test']);
  await admin.field('How long').selectOption('For an hour');
  await admin.field('Hosts or presets to allow').fill('get, head c.a.test/v1/*');
  await admin.press('Allow');
  await admin.sees('expires in');
  expect((await home.yard.egress()).expiring).toMatchObject([{ rule: 'GET,HEAD c.a.test/v1/*' }]);
  await fill('Set a secret', { name: 'API_KEY', value: 'hunter22', hosts: 'a.test' });
  await page.getByRole('row', { name: /API_KEY.*a\.test/ }).waitFor();

  await admin.tab('Quotas');
  await fill('Set a quota', { name: 'ada', memory: '512 mb' });
  await page.getByRole('row', { name: /ada.*512 MB/ }).waitFor();
  const member = await signedIn(ada.yard, 'conversation?conversation=busy');
  await member.press('Open the shell');
  await member.sees('The quota of ada is 512MB');
  await member.page.goto(`${home.url}/console/admin`);
  await member.sees('This page is for admins');
});

test('the audit log is filtered, exported and verified, and a row opens its moment', async () => {
  const bot = await home.principal({ name: 'bot', kind: 'agent', person: 'dee' });
  const rig = await home.rig({ conversation: 'audited' }, bot.yard);
  for (const command of ['echo early$((1 + 1))', 'curl -s http://b.test/', 'echo late$((1 + 1))'])
    await rig.exec(command);
  const admin = await signedIn(home.yard, 'audit', { timezoneId: 'Pacific/Kiritimati' });
  const { page } = admin;
  const filter = async (fields) => {
    await admin.press('Clear');
    for (const [name, text] of Object.entries(fields))
      await page.locator(`[name=${name.toLowerCase()}]`)[name === 'Type' ? 'selectOption' : 'fill'](text);
    await admin.button('Filter').press('Enter');
  };
  const rows = () => page.locator('tbody tr').allInnerTexts();
  await filter({ Person: ' Dee', Type: 'ActionStarted', Since: '1 hour' });
  await expect.poll(rows).toEqual(['late', 'curl', 'early'].map((word) => expect.stringContaining(word)));
  await admin.expectAccessible();
  expect((await admin.download(() => admin.press('CSV'))).text.trim().split('\r\n')).toHaveLength(4);
  const later = new Date(Date.now() + 7 * 3_600_000).toISOString().slice(0, 16).replace('T', ' ');
  await filter({ Rig: rig.id.slice(4, 12), Type: 'RigReady', Since: later });
  await expect.poll(rows).toEqual([expect.stringContaining(rig.id)]);
  await filter({ Until: 'teatime' });
  await admin.sees('expected a time');

  await admin.press('Verify');
  await page.getByRole('dialog').getByRole('button', { name: 'Verify' }).click();
  const seal = await page.getByText(/^seal-/).innerText();
  expect((await home.cli(['audit', 'verify', '--seal', seal])).stdout).toContain('agrees with the seal');
  await page.keyboard.press('Escape');

  await filter({ Host: 'https://B.test/' });
  await expect.poll(rows).toEqual([expect.stringContaining('refused b.test:80')]);
  await page.getByRole('link', { name: rig.id }).click();
  await admin.sees('early2');
  expect(await admin.text()).not.toContain('late2');
});

test('every page fits a phone, and is accessible in the dark', async () => {
  const rig = await home.rig({ conversation: 'small' });
  const person = await signedIn(home.yard, '', { viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
  const pages = {
    '': 'small',
    [`rigs/${rig.id}`]: 'workspace#',
    replays: rig.id,
    audit: rig.id,
    admin: 'small',
    'admin/tokens': '(you)',
    'admin/machines': 'Can boot',
    'admin/plugins': 'rigyard/mcp',
    nowhere: 'nothing at this address',
  };
  for (const [path, text] of Object.entries(pages)) {
    await person.page.goto(`${home.url}/console/${path}`);
    await person.sees(text);
    await expect
      .poll(() => person.page.evaluate(() => document.documentElement.scrollWidth), { message: path })
      .toBe(360);
    await person.expectAccessible();
  }
  await person.button('Menu').focus();
  for (const key of ['Enter', ...Array.from({ length: 5 }, () => 'Tab'), 'Enter'])
    await person.page.keyboard.press(key);
  await person.page.getByRole('heading', { name: 'Replays' }).waitFor();
});

test("nothing but the console's own script runs in its origin", async () => {
  const rig = await home.rig();
  await rig.upload('page.html', '<script>alert(1)</script>');
  const headersOf = async (path) =>
    Object.fromEntries((await fetch(home.url + path, { headers: { authorization: `Bearer ${home.token}` } })).headers);
  expect((await headersOf('/'))['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  for (const path of [`/v1/rigs/${rig.id}/files?path=page.html`, `/v1/export?rig=${rig.id}&format=html`])
    expect(await headersOf(path)).toMatchObject({
      'content-type': 'application/octet-stream',
      'x-content-type-options': 'nosniff',
    });
  expect((await home.http('GET', '/console/assets/..%2Findex.html')).status).toBe(404);

  const person = await signedIn(home.yard);
  await person.page.evaluate(() =>
    document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = true' })),
  );
  expect(await person.page.evaluate(() => window.ran)).toBeUndefined();
  await expect.poll(() => person.faults.splice(0)).toHaveLength(1);
});
