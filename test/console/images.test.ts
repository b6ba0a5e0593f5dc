import { expect, test } from 'vitest';
import { sharedChromium } from '../support/console.js';
import { sharedServer } from '../support/home.js';
import { LOGIN, layer, link, program, sharedRegistry } from '../support/image-registry.js';
import { busybox } from '../support/image-stock.js';

const home = sharedServer();
const registry = sharedRegistry({ closed: true });
const { signedIn } = sharedChromium();

test('the owner logs in to a registry, pulls an image, sets it, and removes it', async () => {
  const files = { 'bin/busybox': program(await busybox()), 'bin/sh': link('busybox'), console: '' };
  const { name } = await registry.push('team/app:1', [await layer(files)]);
  const owner = await signedIn(home.yard, 'admin/images');
  const { page } = owner;
  const fill = async (button, fields) => {
    await owner.press(button);
    for (const [field, text] of Object.entries(fields)) await page.locator(`[name=${field}]`).fill(text);
    await owner.press(button.startsWith('Pull') ? 'Pull' : 'Save');
  };
  await page
    .getByRole('row', { name: /^kit kit-\w+/ })
    .first()
    .waitFor();
  await fill('Pull an image', { image: './app.tar' });
  await owner.sees('it names a file or a folder');
  await page.locator('[name=image]').fill(name);
  await owner.press('Pull');
  await owner.sees('refuses access to it');

  await fill('Log in to a registry', { registry: registry.host, ...LOGIN });
  await page.getByRole('row', { name: `${registry.host} team` }).waitFor();
  await fill('Pull an image', { image: name });
  await owner.press('Terminal');
  await page.getByRole('button', { name: 'Terminal', pressed: true }).waitFor();
  expect((await (await home.rig()).info()).image).toContain(name);

  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'a.qcow2', mimeType: '', buffer: Buffer.from('no disk') });
  await owner.sees('it is not a qcow2 file');
  await owner.expectAccessible();
  await owner.press(`Remove ${name}`);
  await owner.press('Remove');
  await owner.sees("every rig gets one of Rigyard's own");
});
