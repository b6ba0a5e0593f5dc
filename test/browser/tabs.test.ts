import { expect, test } from 'vitest';
import { onUsualEngines } from '../support/browser.js';
import { listProcesses, signalProcess } from '../../src/adapters/host/process-table.js';
import { freePort } from '../support/outside.js';

/** The processes in a home's machines whose command line matches. */
async function inMachines(home, pattern) {
  const table = listProcesses();
  const tree = (await Promise.all((await home.keepers()).map((keeper) => keeper.processes()))).flat();
  for (const { pid } of tree)
    tree.push(...table.filter((each) => each.parent === pid && !tree.some((known) => known.pid === each.pid)));
  return tree.filter((each) => pattern.test(each.commandLine()));
}

onUsualEngines((browser, { home, serve }) => {
  const { act, show, value, fault } = browser;

  test('navigate, history and reload', async () => {
    expect(await fault('back')).toContain('history goes no further');
    const second = serve(
      '<title>Second</title><script>sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1</script>',
    );
    await show(
      `<title>First</title><a href="${serve((_, reply) => setTimeout(() => reply.writeHead(302, { location: second }).end(), 300))}">On</a>`,
    );
    expect(await act('click', { selector: 'a' })).toMatchObject({ url: second, title: 'Second' });
    expect((await act('back')).text).toMatch(/"First".*link "On"/s);
    expect((await act('forward')).title).toBe('Second');
    const before = Number(await value('sessionStorage.loads'));
    await act('reload');
    expect(Number(await value('sessionStorage.loads'))).toBe(before + 1);
    expect((await act('navigate', { url: `${second}#end` })).url).toBe(`${second}#end`);
    expect(await fault('forward')).toContain('history goes no further');
    expect((await act('navigate', { url: ` ${second.replace('http://', '')}x ` })).text).toContain('status 404');
  });

  test('a page that cannot be loaded is an error that says why', async () => {
    for (const url of ['file:///etc/passwd', 'javascript:1', 'about:config', 'data:text/html,x']) {
      expect(await fault('navigate', { url })).toContain('invalid: url: expected an address that starts with http');
    }
    expect(await fault('navigate', { url: 'https://other.test/' })).toMatch(
      /could not be loaded.*other\.test:443 was refused/s,
    );
    expect(await fault('navigate', { url: `https://a.test:${await freePort()}/` })).toMatch(
      /could not be loaded.*nothing listens there/s,
    );
    expect(await fault('navigate', { url: serve(() => {}), timeout_ms: 500 })).toContain('did not answer in time');
    expect((await show('<h1>Back</h1>')).text).toContain('# Back');
  });

  test('a status is reported with or without a page, and a password can go in the address', async () => {
    const url = serve(({ headers }, reply) =>
      reply
        .writeHead(headers.authorization ? 200 : 401, {
          'www-authenticate': 'Basic realm="x"',
          'content-type': 'text/html',
        })
        .end('<h1>In'),
    );
    expect((await act('navigate', { url })).text).toContain('status 401. For basic authentication');
    expect((await act('navigate', { url: serve((_, reply) => reply.writeHead(500).end()) })).status).toBe(500);
    expect((await act('navigate', { url: url.replace('//', '//ada:pw@') })).text).toMatch(/^Done\.\n.*# In/s);
  });

  test('a dialog on load, on a click and from a timer is reported, and can be answered', async () => {
    const loaded = await show(
      `<script>alert('On load')</script><button onclick="document.title = prompt('Name?', 'x') + confirm('Sure?')">Ask</button>`,
    );
    expect(loaded.dialog).toEqual({ type: 'alert', message: 'On load' });
    expect(await fault('click', { selector: 'button' })).toContain('A dialog blocks the page');
    expect((await act('dialog')).text).toContain('button "Ask"');
    expect((await act('click', { selector: 'button' })).text).toContain('prompt dialog: "Name?"');
    expect((await act('dialog', { text: 'Ada' })).dialog.type).toBe('confirm');
    expect((await act('dialog', { accept: 'false' })).title).toBe('Adafalse');
    expect(await fault('dialog')).toContain('No dialog is open');

    await value(`setTimeout(() => alert(confirm('Timer')), 1000)`);
    expect((await act('wait_for', { timeout_ms: 60_000 })).dialog.message).toBe('Timer');
    expect((await act('dialog')).dialog.message).toBe('true');
    expect((await show('<h1>Left</h1>')).text).toContain('# Left');
  });

  test('a link or a script that opens a tab: the reply names it, and it is active', async () => {
    const other = serve('<title>Other</title><button onclick="window.close()">Close</button>');
    const { tab } = await show(
      `<title>Opener</title><a target="_blank" href="${other}">Link</a><button onclick="window.open('${other}', '', 'width=300')">Pop</button>`,
    );
    const linked = await act('click', { selector: 'a' });
    expect(linked.text).toMatch(new RegExp(`new tab ${tab + 1}: "Other" .*now active.*button "Close"`, 's'));
    expect((await act('tabs')).tabs).toMatchObject([
      { title: 'Opener', active: false },
      { title: 'Other', active: true },
    ]);
    expect((await act('tab_select', { tab })).title).toBe('Opener');
    await act('click', { selector: 'button' });
    expect(await value('[document.title, innerWidth, innerHeight]')).toEqual(['Other', 1280, 800]);
    await act('click', { selector: 'button' });
    await expect.poll(async () => (await act('tabs')).tabs.length).toBe(2);
    expect((await act('tab_close')).title).toBe('Other');
    expect((await act('tab_new', { url: other })).tab).toBe(tab + 3);
    expect(await fault('tab_select', { tab })).toContain('no such tab');
  });

  test('a hung page is reported, and the rig recovers', async () => {
    await show('<h1>Fine</h1><button onclick="for (;;);">Hang</button>');
    expect(await fault('click', { selector: 'button' })).toContain('The page hung');
    expect((await act('reload')).text).toContain('# Fine');
  });

  test('a crashed page or browser is reported, and the rig recovers', async () => {
    const outcome = () =>
      act('extract').then(
        ({ text }) => text,
        ({ message }) => message,
      );
    await show('<h1>Fine</h1>');
    for (const { pid } of await inMachines(home, /--type=renderer|-contentproc.* tab\W*$|WebKitWebProcess/))
      signalProcess(pid, 'SIGKILL');
    await expect.poll(outcome).toContain('The page crashed');
    expect((await act('reload')).text).toContain('# Fine');
    for (const { pid } of await inMachines(home, /^(\S*chromium.--headless|\S*firefox-esr.--profile|gjs)/))
      signalProcess(pid, 'SIGKILL');
    await expect.poll(outcome).toContain('The browser crashed');
    expect((await show('<h1>Again</h1>')).text).toContain('# Again');
  });
});
