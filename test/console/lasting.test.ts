import { expect, test } from 'vitest';
import { sharedChromium } from '../support/console.js';
import { freshHome, ON_QEMU } from '../support/home.js';

const { signedIn } = sharedChromium();

test('a person makes a rig lasting, finds it hibernated, and goes on from the step before it was wrecked', async () => {
  const home = await freshHome(ON_QEMU).start();
  const rig = await home.rig({ conversation: 'work' });
  const person = await signedIn(home.yard, (await rig.info()).watch_url);
  const { page } = person;
  await person.press('Make lasting…');
  await person.press('Make lasting');
  await person.sees(/^Lasting$/);

  await rig.exec('echo precious >/root/notes');
  await person.button('Rewind to here: step-1').waitFor();
  await rig.exec('rm -rf /root/notes /usr/bin');
  await person.button('Fork from here: step-2').waitFor();
  await person.expectAccessible();
  await person.press('Hibernate…');
  await person.press('Hibernate');
  await person.sees('The machine hibernated on request');

  await page.reload();
  await person.tab('Changes');
  await person.sees('which is hibernated');
  await person.expectAccessible();
  await page.getByRole('link', { name: 'Replay', exact: true }).click();
  await person.button('Rewind to here: step-1').waitFor();
  expect((await rig.info()).state).toBe('hibernated');
  await person.press('Rewind to here: step-1');
  await person.press('Rewind');
  await person.isTold('To undo this, rewind to "step-3"');
  expect((await rig.exec('cat /root/notes')).stdout).toBe('precious\n');

  await person.press('Fork from here: step-1');
  await person.tab('Forks');
  await person.press("Take the parent's place");
  await person.press('Promote');
  await person.isTold("has taken its parent's place");
  expect(await home.yard.rigs()).toMatchObject([{ id: rig.id, lasting: true }]);
});
