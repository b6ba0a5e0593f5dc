import { createHash, randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { onEachEngine } from '../support/browser.js';

const NAME = 'résumé 日本 🙂 #1%.txt';
const BYTES = randomBytes(700_000);
const untrusted = (line) => line.replace(' true ', ' false ');
const byText = (a, b) => a.localeCompare(b);
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

onEachEngine((browser, { home, engine, serve }) => {
  const { act, show, fault } = browser;
  const terminal = () => home.rig({ conversation: engine });

  /** A page that posts each file that it is given back to the test. */
  function receiver() {
    const got = [];
    const url = serve(async (request, reply) => {
      got.push(`${decodeURIComponent(request.url.split('?')[1])} ${sha256(await buffer(request))}`);
      reply.end();
    });
    const script = `<script>send = (event, files) => { event.preventDefault();
      for (const file of files) fetch('${url}?' + encodeURIComponent(file.name + ' ' + file.size + ' ' + event.isTrusted), { method: 'POST', mode: 'no-cors', body: file }) }</script>`;
    return { got, script, expected: `${NAME} ${BYTES.length} true ${sha256(BYTES)}` };
  }

  test('a file given to an input, a hidden input or a button keeps its name, size and hash', async () => {
    await (await terminal()).upload(NAME, BYTES);
    const { got, script, expected } = receiver();
    const input = (more) => `<input type="file" ${more} onchange="send(event, this.files)">`;
    await show(`${script}${input('id="plain"')}${input('id="unseen" hidden')}<iframe src="${serve(script + input('id="framed" hidden'), 'b.test')}"></iframe>
      <button onclick="Object.assign(window.kept = document.createElement('input'), { type: 'file', onchange(e) { send(e, this.files) } }).click()">Pick</button>`);
    for (const selector of ['#plain', '#unseen', '#framed', 'button']) await act('upload', { selector, paths: [NAME] });
    const framed = engine === 'webkit' ? untrusted(expected) : expected;
    await expect.poll(() => got.toSorted(byText)).toEqual([framed, expected, expected, expected]);
    expect(await fault('upload', { selector: '#plain', paths: [NAME, NAME] })).toContain('takes one file');
    expect(await fault('upload', { selector: '#plain', paths: ['nope'] })).toContain(
      'paths.0: neither this rig nor the terminal rig',
    );
  });

  test('a file dropped at a point reaches the page as a real drop', async () => {
    await browser.rig.upload(`/tmp/${NAME}`, BYTES);
    const { got, script, expected } = receiver();
    const { url } = await show(`${script}<div style="position:absolute;left:300px;top:200px;width:200px;height:200px"
      ondragover="return false" ondrop="send(event, event.dataTransfer.files)"></div>`);
    await act('drop', { coordinate: [400, 300], paths: [`/tmp/${NAME}`] });
    await expect.poll(() => got).toEqual([engine === 'webkit' ? untrusted(expected) : expected]);
    expect(await fault('drop', { coordinate: [900, 600], paths: [`/tmp/${NAME}`] })).toContain('takes no drop there');
    expect((await act('tabs')).tabs).toMatchObject([{ url }]);
  });

  test('a download is reported, and goes to the terminal rig without passing through the model', async () => {
    const file = serve((_, reply) =>
      reply.writeHead(200, { 'content-disposition': 'attachment; filename="report.bin"' }).end(BYTES),
    );
    await show(
      `<a id="file" href="${file}">File</a><a id="made" download="made.txt">Made</a><script>made.href = URL.createObjectURL(new Blob(['words']))</script>`,
    );
    expect(await fault('download', { selector: '#file', path: 'out/' })).toContain('no terminal rig');
    const shell = await terminal();
    expect(await act('download', { selector: '#file', path: 'out/' })).toMatchObject({
      name: 'report.bin',
      size: BYTES.length,
    });
    expect((await shell.exec('sha256sum <out/report.bin')).stdout).toContain(sha256(BYTES));
    let said = (await act('click', { selector: '#made' })).text;
    await expect.poll(async () => (said += (await act('tabs')).text)).toContain('downloaded: /downloads/made.txt (5B)');
    expect(String(await buffer(await browser.rig.download('/downloads/made.txt')))).toBe('words');

    // The terminal rig's own lock holds.
    const { yard } = await home.principal({ name: `bot-${engine}`, kind: 'agent' });
    await shell.takeControl();
    await expect(
      yard.rig(browser.rig.id).act({ action: 'download', name: 'made.txt', path: 'a' }),
    ).rejects.toMatchObject({ code: 'control_held' });
  });
});
