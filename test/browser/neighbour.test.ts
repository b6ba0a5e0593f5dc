import { expect, test } from 'vitest';
import { onEachEngine } from '../support/browser.js';
import { httpsServer } from '../support/outside.js';

const SERVER = `for (const [index, host] of ['127.0.0.1', '::1', '0.0.0.0', '::'].entries())
  http.createServer((_, reply) => reply.setHeader('content-type', 'text/html').end('<h1>On ' + host)).listen(8101 + index, host)`;

onEachEngine((browser, { home, engine }) => {
  const { act, show, fault } = browser;
  const visit = async (url) => (await act('navigate', { url })).text;

  async function serving(request) {
    const rig = await home.rig({ forward_ports: false, ...request });
    await rig.act({ action: 'job_start', argv: ['node', '-e', SERVER] });
    await expect.poll(async () => (await rig.ports()).length).toBe(4);
    return rig;
  }

  test('the browser asks for nothing by itself', async () => {
    await show(
      '<form><input name="email" autofocus><input type="password" name="p"><button>Go</button></form><a href="mailto:a@b.test">Mail</a>',
    );
    await act('type', { text: 'helo wrods \tsecret12', submit: true });
    await act('click', { selector: 'a' });
    await act('wait_for', { timeout_ms: 3000 });
    expect((await home.events(browser.rig, 'EgressRefused')).map(({ data }) => data.host)).toEqual([]);
  });

  test("it reaches its terminal rig's ports and dev domains, and no other rig's", async () => {
    const stranger = await serving({ conversation: 'another' });
    await stranger.forward(8101, { name: `theirs-${engine}.test` });
    expect(await visit('localhost:8101')).toContain('localhost:8101 was refused');

    const own = await serving({ conversation: engine });
    for (const [index, host] of ['127.0.0.1', '::1', '0.0.0.0', '::'].entries())
      expect(await visit(`localhost:${8101 + index}`)).toContain(`# On ${host}\n`);
    await own.park();
    expect(await visit('http://127.0.0.1:8101/')).toContain('# On 127.0.0.1');
    expect(await visit('localhost:8200')).toContain('nothing listens there in the terminal rig');

    await own.forward(8101, { name: 'myapp.test' });
    await own.forward(8103, { name: 'myapp.localhost' });
    expect(await visit('https://myapp.test/')).toContain('# On 127.0.0.1');
    expect(await visit('https://myapp.localhost/')).toContain('# On 0.0.0.0');
    expect(await fault('navigate', { url: `https://theirs-${engine}.test/` })).toContain('was refused');

    const second = await home.rig({ conversation: engine, slot: 'second' });
    expect((await second.exec('curl -sS localhost:8101 || curl -sS myapp.test')).stdout).toContain(
      'The gate refused myapp.test',
    );
  });

  test("it trusts the host's extra CAs", async () => {
    expect(await visit(`https://a.test:${(await httpsServer()).port}/x`)).toContain('hello /x');
  });
});
