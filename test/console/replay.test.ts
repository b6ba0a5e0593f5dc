import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALLOWED, sharedSite } from '../support/browser.js';
import { sharedChromium } from '../support/console.js';
import { scratch } from '../support/folders.js';
import { freshHome, ON_JAIL } from '../support/home.js';
import { MAPPED } from '../support/outside.js';
import { picture } from '../support/pictures.js';

const serve = sharedSite();
const { signedIn, visitor } = sharedChromium();
const HOSTILE = '</script><img src=x onerror="document.title=`ran`"><script>document.title=`ran`</script>';

test('a conversation that nobody watched replays on a later server, and as a page that plays offline', async () => {
  const home = await freshHome(ON_JAIL + MAPPED).start();
  const conversation = HOSTILE;
  const { yard } = await home.principal({ name: 'bot', kind: 'agent', conversation, allow: ALLOWED });
  const [shell, web] = await Promise.all(
    ['terminal', 'browser'].map((surface) => yard.open({ surface, conversation })),
  );
  const recordedColour = async () => {
    const { opening, entries } = await home.yard.rig(web.id).recording.at('0s');
    const last = [...opening, ...entries].findLast(({ kind }) => kind === 'picture');
    return last && picture(Buffer.from(last.jpeg_base64, 'base64')).colour(100, 100);
  };
  const shownAt = [];
  for (const [index, colour] of ['f00', '0f0'].entries()) {
    await web.act({ action: 'navigate', url: serve(`<body style="background:#${colour}">`) });
    await expect.poll(recordedColour).toBe(colour);
    await shell.exec(`echo step$((${index} + 1))`);
    shownAt.push(new Date().toISOString());
  }
  await shell.exec(['echo', HOSTILE]);
  await home.stop();
  await home.start();

  const link = `replay?${new URLSearchParams({ conversation, at: shownAt[0] }).toString()}`;
  const person = await signedIn(home.yard, link);
  const { page } = person;
  await expect.poll(person.colour).toBe('red');
  await person.sees('step1');
  expect(await person.text()).not.toContain('step2');
  await person.expectAccessible();

  const find = async (reader) => {
    await reader.page.getByRole('searchbox').fill(' STEP2');
    await reader.page.getByRole('listitem').filter({ hasText: 'in output' }).click();
    await expect.poll(reader.colour).toBe('green');
    await reader.page.locator('.terminal-box').getByText('step2').waitFor();
    await reader.page.getByRole('searchbox').fill('');
  };
  await find(person);
  await person.press('Link to this moment');
  await person.isTold('Copied the link');
  await page.goto(await person.clipboard());
  await expect.poll(person.colour).toBe('green');
  await page.getByRole('slider').press('Home');
  await person.sees('Booting');
  await person.field('Speed').selectOption('16');
  await person.press('Play');
  await person.sees('Closed');

  await person.press('Export');
  const cast = await person.download(() => page.getByRole('menuitem', { name: 'Asciicast' }).click());
  expect(JSON.parse(cast.text.split('\n')[0])).toMatchObject({ version: 2, title: conversation });
  await page.setViewportSize({ width: 360, height: 740 });
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  expect(await page.title()).toBe(`Replay of ${HOSTILE} · Rigyard`);

  const file = join(scratch(), 'replay.html');
  expect(await home.cli(['replay', conversation, '--export', file])).toMatchObject({ status: 0, stderr: '' });
  await home.stop();
  const reader = await visitor({ offline: true, colorScheme: 'dark' });
  await reader.page.goto(`file://${file}#at=${shownAt[0]}`);
  await expect.poll(reader.colour).toBe('red');
  await find(reader);
  await reader.page.getByRole('listitem').filter({ hasText: 'onerror' }).click();
  await reader.sees('The command exited with 0.');
  await reader.expectAccessible();
  expect(await reader.page.locator('img').count()).toBe(0);
  expect(await reader.page.title()).toBe(`Replay of ${HOSTILE} · Rigyard`);
});
