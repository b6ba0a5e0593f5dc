import { expect, test } from 'vitest';
import { sharedChromium } from '../support/console.js';
import { freshHome } from '../support/home.js';
import { actionOf, example, IMAGED, listPlugins, takeFaults } from '../support/plugins.js';

const { signedIn } = sharedChromium();

test('the palette reloads, and then a person uses what plugins add, and sees how they fare', async () => {
  const home = await freshHome().start();
  const rig = await home.rig({ conversation: 'c' });
  const person = await signedIn(home.yard, (await rig.info()).watch_url);
  const { page } = person;
  const command = async (typed) => {
    await person.press('Commands (Ctrl+K)');
    await page.getByRole('combobox', { name: 'Command' }).fill(typed);
    await page.getByRole('option').first().waitFor();
    await page.keyboard.press('Enter');
  };
  const code = `provide: ({ asks }) => ({
    actions: { terminal: { boom: ${actionOf("Promise.reject(new Error('<b>bang</b>'))")},
      twice: defineAction({ description: 'Double it', input: z.object({ number: z.int(), loud: z.boolean().optional() }), mutates: false, record: () => ({}),
        run: async ({ number }) => ({ summary: 'It is ' + 2 * number, fields: {} }) }) } },
    slash: { fruit: { description: 'Pick', run: async (text, { rig }) =>
      text + ' ' + await asks.pickSeveral(rig, 'Which?', ['apple', 'fig', 'kiwi', 'lime', 'pear', 'plum', 'red apple']) } } })`;
  listPlugins(home, ...IMAGED, 'rigyard/mcp', { name: 'mine', code }, example('surface'), example('host'));
  await command('/reload');
  await person.isTold('Reloaded, with');
  await page.getByRole('dialog').waitFor({ state: 'hidden' });

  await person.press('Actions');
  await page.getByRole('menuitem', { name: 'twice' }).click();
  await page.getByRole('textbox', { name: 'number' }).fill('21');
  await person.press('Run');
  await person.sees('It is 42');
  await person.expectAccessible();
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'hidden' });

  await person.press('Commands (Ctrl+K)');
  await page.getByRole('option', { name: /fruit/ }).waitFor();
  await person.expectAccessible();
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
  await command('/fruit You chose');
  await person.field('Filter the choices').fill('APP');
  for (const box of await page.getByRole('group', { name: 'Ask' }).getByRole('checkbox').all()) await box.check();
  await person.press('Choose 2');
  await person.isTold('You chose apple,red apple');

  await page.goto((await (await home.rig({ surface: 'tally' })).info()).watch_url);
  await person.press('Run');
  await person.sees('The tally is 1.');

  await expect(rig.act({ action: 'boom' })).rejects.toMatchObject({ code: 'internal' });
  await page.goto(`${home.url}/console/admin/plugins`);
  await person.sees('the action boom: <b>bang</b>');
  await person.expectAccessible();
  expect(takeFaults(home)).toContain('The plugin mine failed in the action boom');
});
