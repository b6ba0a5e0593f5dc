import { buffer } from 'node:stream/consumers';
import { encode } from 'jpeg-js';
import { expect, test } from 'vitest';
import { click, keys, onUsualEngines, watch } from '../support/browser.js';
import { eventually } from '../support/home.js';
import { picture } from '../support/pictures.js';

const TEXT = 'Žofie 漢字 🙂\nhunter2';
const JPEG = encode({ width: 30, height: 20, data: Buffer.alloc(30 * 20 * 4, 200) }).data;
const NOTE_PASTES = `<script>pastes = []; addEventListener('paste', ({ isTrusted, clipboardData: data }) => pastes.push({ isTrusted,
  text: data.getData('text/plain'), files: [...data.files].map(({ name, type, size }) => type.startsWith('image') ? type : name + ' ' + size) }))</script>`;
const EDITOR = `<div contenteditable style="height:100px"></div>${NOTE_PASTES}`;

onUsualEngines((browser, { home, engine, serve }) => {
  const { act, show, value, stream } = browser;
  const staged = async (name, bytes) => {
    const path = `/var/tmp/rigyard-drops/test/${name}`;
    await browser.rig.upload(path, Buffer.from(bytes));
    return path;
  };
  const lastResult = async () => (await home.events(browser.rig, 'ActionEnded')).at(-1).data.result;

  test("text is pasted and copied by the real chords, after a viewer's input, and logged by size", async () => {
    await show(`<textarea style="position:absolute;left:0;top:0;width:300px;height:90px"></textarea>${NOTE_PASTES}`);
    const view = await watch(home, browser.rig);
    // A message is refused only after those before it have been passed on.
    const send = async (...messages) => {
      view.send(...messages, { type: 'nothing' });
      await eventually(() => view.errors.pop());
    };
    view.send(...click(20, 20));
    await send(...Array.from('0123456789').flatMap((key) => keys(key)), { type: 'key_down', key: 'Control' });
    expect(await stream('paste', { text: TEXT })).toMatchObject({ pasted: 'text', scripted: false });
    expect(await value('pastes')).toEqual([{ isTrusted: true, text: TEXT, files: [] }]);
    expect(await stream('copy')).toMatchObject({ changed: false, content: TEXT });
    // Control is still held.
    await send(...keys('a'), { type: 'key_up', key: 'Control' });
    const copied = { changed: true, content: `0123456789${TEXT}`, truncated: false, paths: [] };
    expect(await stream('copy')).toMatchObject(copied);
    expect(await stream('copy', { cut: true })).toMatchObject(copied);
    expect(await value('document.querySelector("textarea").value')).toBe('');
    await value('document.body.style.background = "#00f"');
    await expect.poll(() => view.pictures.length > 0 && picture(view.pictures.at(-1)).colour(600, 600)).toBe('00f');
    expect((await home.http('GET', `/v1/rigs/${browser.rig.id}/events`)).text).not.toContain('hunter2');
  });

  test('an image is pasted into an editor, and one that a page copies becomes a file', async () => {
    await show(EDITOR);
    await act('click', { selector: 'div' });
    const scripted = engine === 'webkit';
    expect(await stream('paste', { paths: [await staged('photo.jpg', JPEG)] })).toMatchObject({
      pasted: 'image',
      scripted,
    });
    await expect
      .poll(() => value('[...document.images].map((each) => each.naturalWidth)'), { timeout: 5000 })
      .toEqual([30]);
    expect(await value('pastes')).toMatchObject([{ isTrusted: !scripted, files: [expect.stringMatching(/^image/)] }]);
    expect((await act('clipboard_read')).content).toBe('');

    // Firefox has no chord that copies an image by itself.
    if (engine === 'firefox') return;
    await act('navigate', {
      url: serve((_, reply) => reply.writeHead(200, { 'content-type': 'image/jpeg' }).end(JPEG)),
    });
    const { image_path, changed } = await stream('copy');
    expect(changed).toBe(true);
    const png = await buffer(await browser.rig.download(image_path));
    expect([png.toString('latin1', 1, 4), png.readUInt32BE(16)]).toEqual(['PNG', 30]);
  });

  test('files are pasted where the focus is', async () => {
    await show(`<iframe src="${serve(`${EDITOR}<script>addEventListener('paste', () => parent.postMessage(pastes, '*'))</script>`, 'b.test')}"></iframe>
      <script>onmessage = ({ data }) => window.pastes = data</script>`);
    await act('click', { selector: 'div' });
    const paths = [await staged('résumé #1.txt', 'words'), await staged('broken.bin', JPEG.subarray(0, 9))];
    const pastes = [paths.slice(1), paths];
    const scripted = [engine !== 'firefox', true];
    for (const [index, each] of pastes.entries())
      expect.soft(await stream('paste', { paths: each })).toMatchObject({ pasted: 'files', scripted: scripted[index] });
    await expect
      .poll(() => value('window.pastes'), { timeout: 5000 })
      .toMatchObject([
        { isTrusted: !scripted[0], files: ['broken.bin 9'] },
        { isTrusted: false, files: ['résumé #1.txt 5', 'broken.bin 9'] },
      ]);
    if (engine !== 'chromium') expect(await stream('copy')).toMatchObject({ changed: false, paths });
    await expect(stream('paste', { paths: ['/nope'] })).rejects.toMatchObject({ code: 'not_found' });
    await expect(stream('paste', { paths, text: 'a' })).rejects.toMatchObject({ code: 'invalid' });
    await expect(act('paste', { text: 'a' })).rejects.toMatchObject({ code: 'invalid' });
  });

  test('drops and clicks are placed in pixels of the viewport, whatever the last still showed', async () => {
    await show(`<div style="position:absolute;left:300px;top:200px;width:200px;height:200px" ondragover="return false"
      ondrop="got = [event.clientX, event.clientY, event.dataTransfer.files[0].name]; return false"></div>`);
    await act('screenshot', { selector: 'div' });
    const paths = [await staged('a.txt', 'words')];
    expect(await stream('drop_at', { x: 310, y: 390, paths })).toMatchObject({
      taken: true,
      scripted: engine === 'webkit',
    });
    expect(await value('got')).toEqual([310, 390, 'a.txt']);
    expect(await stream('drop_at', { x: 900, y: 600, paths })).toMatchObject({ taken: false });
    await expect(stream('drop_at', { x: 1280, y: 0, paths })).rejects.toMatchObject({ code: 'invalid' });

    const viewport = [1280, 800];
    const corner = [305, 206];
    const middle = [400, 300];
    await act('click', { coordinate: [5, 6] });
    expect(await lastResult()).toEqual({ points: [corner], viewport });
    const steps = [
      { action: 'click', selector: 'div' },
      { action: 'drag', coordinate: [5, 6], to_selector: 'div' },
    ];
    await act('batch', { steps });
    expect(await lastResult()).toEqual({ points: [middle, corner, middle], viewport });
  });
});
