import { expect, onTestFinished, test } from 'vitest';
import { ProviderSignIn } from '../../src/client/provider-sign-in.js';
import { sharedChromium } from '../support/console.js';
import { sharedProvider } from '../support/oidc.js';

const { provider, home } = sharedProvider();
const { visitor } = sharedChromium();

async function signInAs(person, subject, groups) {
  provider.accounts.set(subject, { email: `${subject}@example.com`, groups });
  await person.press('Sign in with Example ID');
  await person.field('Account').fill(subject);
  await person.press('Continue');
}

test('a person signs in, reaches the page that they asked for, switches workspace, and signs out', async () => {
  const person = await visitor();
  const wanted = `${home.url}/console/audit?type=PersonSignedIn`;
  const cookies = [];
  person.page.on('response', (response) => {
    if (response.url().startsWith(`${home.url}/`)) cookies.push(response.headerValue('set-cookie'));
  });
  await person.page.goto(wanted);
  await signInAs(person, 'operator', ['operators', 'researchers']);
  await person.sees('Choose a workspace');
  await person.expectAccessible();
  await person.press('default Admin');
  await person.sees(`signed in as admin through ${provider.issuer}, as the subject operator`);
  expect(person.page.url()).toBe(wanted);
  expect(new Set(await Promise.all(cookies))).toEqual(new Set([null]));
  person.page.removeAllListeners('response');

  const signIns = async () => (await home.yard.tokens()).filter(({ identity }) => identity?.subject === 'operator');
  await person.press('operator@example.com: preferences');
  await person.press('Switch workspace');
  await person.press('lab Member');
  await person.press('operator@example.com: preferences');
  await person.sees('Member in the workspace lab');
  await expect.poll(signIns).toMatchObject([{ workspace: 'lab' }]);
  await person.press('Sign out');
  await person.sees('You are signed out');
  await expect.poll(signIns).toEqual([]);
});

test('the page says why a sign-in failed', async () => {
  const person = await visitor();
  provider.accounts.set('sender', { groups: ['readers'] });
  const strangers = await provider.answerTo((await new ProviderSignIn(home.url).start()).url, 'sender');
  await person.page.goto(`${home.url}/console/signed-in${strangers}`);
  await person.sees('This sign-in was not started in this tab');
  expect(person.page.url()).toBe(`${home.url}/console/`);

  onTestFinished(() => void (provider.down = false));
  provider.down = true;
  await person.press('Sign in with Example ID');
  await person.sees(`Sign-in through ${provider.issuer} failed`);
  provider.down = false;

  await person.press('Sign in with Example ID');
  await person.press('Deny');
  await person.sees('The provider did not sign you in (access_denied)');

  await signInAs(person, 'outsider', ['<b>sales</b>']);
  await person.sees('is in no group that may use this server. Your groups are "<b>sales</b>".');
  await person.expectAccessible();
});
