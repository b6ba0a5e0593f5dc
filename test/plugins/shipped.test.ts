import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, freshHome, ON_JAIL } from '../support/home.js';
import { IMAGED, listPlugins, takeFaults } from '../support/plugins.js';

async function warningsOf(home, plugin) {
  const { warnings } = (await home.http('GET', '/v1/server')).body;
  return warnings.flatMap(({ message }) => (message.startsWith(`${plugin}: `) ? [message] : [])).sort();
}

test('webhooks are signed, filtered, retried in order, and go on after a crash', async () => {
  const got: { body; headers; status; name }[] = [];
  const receiver = { status: 500 };
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      got.push({ body, headers: request.headers, status: receiver.status, name: JSON.parse(body).data.principal.name });
      response.writeHead(receiver.status).end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const home = freshHome(
    `[webhooks]\nurls = ["http://127.0.0.1:${server.address().port}/hidden"]\nevents = [" token*", "webhooks.*", "RigClose"]\nworkspaces = ["w"]\n`,
  );
  await home.cli(['plugin', 'add', 'rigyard/webhooks']);
  await home.cli(['plugin', 'secret', 'webhooks', 'key'], { input: `whsec_${btoa('sesame')}\r\n` });
  await home.start();
  expect(await warningsOf(home, 'webhooks')).toEqual([
    expect.stringContaining('"rigclose"'),
    expect.stringContaining('"w"'),
  ]);
  const issue = (name, workspace = 'w') => home.yard.createToken({ name, kind: 'person', workspace });
  for (const [name, workspace] of [['a'], ['other', 'default'], ['b']]) await issue(name, workspace);
  await eventually(() => got.length >= 2);
  expect((await home.yard.plugins()).health.at(-1).faults[0].message).toMatch(/\d answered with status 500/);
  await home.stop('SIGKILL');

  receiver.status = 204;
  await home.start();
  await eventually(() => got.at(-1).name === 'b');
  receiver.status = 422;
  await issue('c');
  await eventually(async () => (await home.yard.auditPage({ type: 'webhooks.Rejected' })).events.length === 1);
  receiver.status = 200;
  await issue('d');
  await eventually(() => got.at(-1).name === 'd');
  expect([...new Set(got.map(({ name, status }) => `${name} ${status}`))]).toEqual([
    'a 500',
    'a 204',
    'b 204',
    'c 422',
    'd 200',
  ]);
  expect(new Set(got.map(({ headers }) => headers['webhook-id'])).size).toBe(4);
  for (const { headers, body } of got) {
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
    expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', 'sesame').update(signed).digest('base64')}`);
  }
  expect(home.log).not.toContain('hidden');
  takeFaults(home);
});

test("approvals asks the approver before an agent's chosen actions", async () => {
  const home = freshHome(`${ON_JAIL}[approvals]\nactions = ["Exec"]\nmatching = ['\\brm -r']\napprover = "ada"\n`);
  await listPlugins(home, ...IMAGED, 'rigyard/approvals').start();
  expect(await warningsOf(home, 'approvals')).toEqual([expect.stringContaining('approver is "ada"')]);
  const [bot, ada, bob] = await Promise.all(
    [
      ['bot', 'agent'],
      ['ada', 'person'],
      ['bob', 'person'],
    ].map(([name, kind]) => home.principal({ name, kind })),
  );
  const rig = await home.rig({}, bot.yard);
  await rig.exec('mkdir a b');
  await bob.yard.rig(rig.id).exec('rm -r b');
  await expect(rig.exec(`${'true;'.repeat(300)} rm -r a`)).rejects.toThrow('too long for a person to check');
  const removing = rig.exec(['rm', '-rv', 'a']);
  const ask = await eventually(async () => (await rig.info()).asks[0]);
  expect(ask.question).toMatch(/^May bot run exec .*"-rv"/);
  for (const { yard } of [bot, bob])
    await expect(yard.rig(rig.id).answer(ask.id, 'yes')).rejects.toMatchObject({ code: 'forbidden' });
  await ada.yard.rig(rig.id).answer(ask.id, 'Y');
  expect((await removing).stdout).toContain('removed');
});
