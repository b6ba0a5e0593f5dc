import { expect, test } from 'vitest';
import { sharedChromium } from '../support/console.js';
import { freshHome, ON_QEMU } from '../support/home.js';

const { signedIn } = sharedChromium();
const HOSTILE = '<img src=x> ready';

test("a person forks, rewinds and keeps a rig, and later opens a checkpoint from the closed rig's replay", async () => {
  const home = await freshHome(ON_QEMU).start();
  const rig = await home.rig({ conversation: 'work' });
  await rig.act({ action: 'pty_keys', text: 'word=early; echo "set $?"\n', wait_for: 'set 0' });
  const person = await signedIn(home.yard, (await rig.info()).watch_url);
  const { page } = person;
  const screen = page.locator('.terminal-box').last();
  const ask = async (typed, answer) => {
    await screen.getByText('set 0').waitFor();
    await screen.click();
    await page.keyboard.type(`${typed}echo "it is $word"\n`);
    await screen.getByText(`it is ${answer}`).waitFor();
  };

  await person.tab('Forks');
  await person.field('Name of a new checkpoint').fill(` ${HOSTILE} `);
  await person.press('Checkpoint');
  await person.button(`Rewind to ${HOSTILE}`).waitFor();
  await ask('word=late; ', 'late');
  await person.field('How many forks').fill('many');
  await person.press('Fork');
  await person.sees('expected a whole number');
  await person.field('How many forks').fill(' 2');
  await person.press('Fork');
  const tree = page.getByRole('list', { name: 'Family tree' });
  await person.isTold('Made 2 forks');
  await person.isTold('The programs are: bash');
  await expect.poll(() => tree.locator('ul').getByRole('link').count()).toBe(2);
  await rig.checkpoint('passing');

  await person.press(`Rewind to ${HOSTILE}`);
  await person.press('Rewind');
  await person.isTold('is back at');
  await screen.getByText('it is late').waitFor({ state: 'detached' });
  await ask('', 'early');
  await person.press(`More for ${HOSTILE}`);
  await page.getByRole('menuitem', { name: 'Keep…' }).click();
  await person.field('How long to keep it').fill('3 Days');
  await person.press('Keep');
  await person.sees('Kept, expires in 3 days');
  await person.expectAccessible();

  await Promise.all((await home.yard.rigs()).map(({ id }) => home.yard.rig(id).close()));
  await expect.poll(() => page.getByRole('navigation', { name: 'Rigs' }).innerText()).not.toContain('fork-');
  await page.goto((await rig.info()).watch_url);
  await person.sees('It is gone.');
  await person.press('Family');
  await expect.poll(() => tree.getByRole('link').count()).toBe(3);
  await person.expectAccessible();
  await page.keyboard.press('Escape');
  await person.press(`Open from here: ${HOSTILE}`);
  await person.button('Take control').waitFor();
  await ask('', 'early');
  expect(await home.yard.rigs()).toMatchObject([
    { conversation: 'work', parent: { rig: rig.id, checkpoint: HOSTILE } },
  ]);

  await person.tab('Forks');
  await page.setViewportSize({ width: 360, height: 740 });
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  await page.setViewportSize({ width: 1400, height: 850 });
  await page.getByRole('link', { name: 'Replays' }).click();
  await person.press(`More for ${HOSTILE}`);
  await page.getByRole('menuitem', { name: /new rigs from it/ }).click();
  await person.sees('Starting point, expires');
  await person.expectAccessible();
  expect(await page.locator('main img').count()).toBe(0);
  await page.getByRole('link', { name: 'Admin' }).click();
  await person.sees('forks and hibernated rigs take');
  await expect.poll(() => page.getByLabel('Table of kept checkpoints').innerText()).toMatch(/ready.*\d ?MB/s);
});
