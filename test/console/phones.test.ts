import { expect, test } from 'vitest';
import { freshHost, Phone } from '../phones/hosts.js';
import { sharedChromium } from '../support/console.js';

const { signedIn } = sharedChromium();

test('a person starts an emulator, watches, takes over, and replays it', async () => {
  const host = await freshHost('android');
  const { yard } = host.home;
  await host.home.rig({ conversation: 'app', worktree: host.worktree });
  const person = await signedIn(yard, 'conversation?conversation=app');
  await person.press('Add a tab');
  await person.page
    .getByRole('menuitem', { name: /Android/ })
    .first()
    .click();
  await person.sees('No emulator is running');
  await person.press('Start the machine');
  await person.button('Rotate').waitFor();
  await person.sees("host's network");

  const { id } = (await yard.rigs()).find(({ surface }) => surface === 'android');
  const phone = await new Phone(yard.rig(id), host).withProbe();
  await person.press('Take control');
  await person.sees('You have control');
  const canvas = person.page.locator('.picture canvas');
  const shape = async () => {
    const { width, height } = await canvas.boundingBox();
    return Math.round((100 * width) / height);
  };
  await expect.poll(shape).toBe(45);
  const { width, height } = await canvas.boundingBox();
  await canvas.click({ position: { x: width / 2, y: (height * 222) / 800 } });
  await person.page.keyboard.type('Hi, #1!');
  await phone.holds('Hi, #1!');
  await person.expectAccessible();
  await person.press('Rotate');
  await expect.poll(shape).toBe(222);
  await person.press('Home');
  await phone.shows('com.android.settings');
  await person.press('Hand back');

  await phone.rig.close();
  await person.page.goto(`${host.home.url}/console/replay?rig=${id}`);
  await person.sees('install_apk');
  await person.page.getByRole('slider').press('End');
  await expect.poll(() => person.page.locator('.picture canvas').evaluate((each) => each.width)).toBeGreaterThan(300);
});

test('an admin sees what a Mac lacks, and installs the bridge', async () => {
  const host = await freshHost('ios', { bare: true });
  const person = await signedIn(host.home.yard, 'admin/machines');
  await person.sees('There is no Android SDK');
  await person.field("The bridge's checksum").fill(host.checksum);
  await person.press('Install the bridge');
  await person.sees('a new iPhone 17');
});
