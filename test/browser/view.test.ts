import { expect, test } from 'vitest';
import { click, keys, onUsualEngines, watch } from '../support/browser.js';
import { eventually } from '../support/home.js';
import { picture } from '../support/pictures.js';

const CORNER = 'style="position:absolute;left:0;top:0;width:300px;height:90px;border:0"';
const filled = (colour) => `<body style="margin:0;height:100vh;background:#${colour}">`;

onUsualEngines((browser, { home, engine, serve }) => {
  const { act, show, value, fault } = browser;
  const seen = (view) => () => {
    const last = view.pictures.at(-1) && picture(view.pictures.at(-1));
    return last && `${last.width}x${last.height} ${last.colour(last.width - 20, last.height - 20)}`;
  };

  test('a new viewer of a static page gets a picture, which follows the panel and the active tab', async () => {
    await show(`${filled('f00')}<a target="_blank" href="${serve(filled('00f'))}">On</a>`);
    const view = await watch(home, browser.rig);
    await expect.poll(seen(view)).toBe('1280x800 f00');
    await expect.poll(seen(await watch(home, browser.rig))).toBe('1280x800 f00');
    view.send({ type: 'resize', width: 4000, height: 3000 });
    await expect.poll(seen(view)).toBe('2560x1600 f00');
    view.send({ type: 'resize', width: 390.4, height: 700 });
    const { tab } = await act('click', { selector: 'a' });
    await expect.poll(seen(view)).toBe('390x700 00f');
    expect(view.states.at(-1).tabs.find(({ active }) => active).tab).toBe(tab);
  });

  test('a click from a still that a viewer has made stale is refused', async () => {
    await show('<p>Page');
    await act('screenshot');
    const view = await watch(home, browser.rig, { query: 'width=900&height=600' });
    await eventually(() => view.states.at(-1)?.width === 900);
    expect(await fault('click', { coordinate: [10, 10] })).toContain('coordinate: it is stale');
    await act('screenshot');
    await act('click', { coordinate: [10, 10] });
  });

  test("a person's input passes the chokepoint, and what they hold is let go when they leave", async () => {
    await show(`<input style="position:absolute;left:0;top:0;width:300px;height:50px"><p style="margin-top:200px">Words</p>
      <script>addEventListener('pointermove', (e) => window.buttons = e.buttons); addEventListener('pointerdown', (e) => window.shifted = e.shiftKey)</script>`);
    const ada = await home.principal({ name: `ada-${engine}`, kind: 'person' });
    const bob = await watch(home, browser.rig, await home.principal({ name: `bob-${engine}`, kind: 'person' }));
    const view = await watch(home, browser.rig, ada);
    await ada.yard.rig(browser.rig.id).takeControl();
    const typed = async () => /value="(.*)"/.exec((await act('extract')).content)?.[1];
    const press = (key) => ['key_down', 'key_up'].map((type) => ({ type, key }));
    view.send(...['pointer_down', 'pointer_up'].map((type) => ({ type, x: 20, y: 20 })), ...press('ž'), {
      type: 'text',
      text: '漢字',
    });
    bob.send(...press('x'), { type: 'sound', on: false }, { type: 'jump' });
    // On a German keyboard.
    view.send({ type: 'key_down', key: 'Shift' }, ...press('/'), ...press('A'), {
      type: 'pointer_down',
      x: 290,
      y: 27,
    });
    await expect.poll(typed).toBe('ž漢字/A');
    await expect.poll(() => bob.errors.map(({ code }) => code)).toEqual(['control_held', 'control_held', 'invalid']);
    bob.socket.terminate();
    await view.close();
    await ada.yard.rig(browser.rig.id).releaseControl();

    await expect.poll(() => value('shifted')).toBe(true);
    await act('hover', { selector: 'p' });
    await act('type', { text: 'abc' });
    expect([await typed(), await value('buttons')]).toEqual(['ž漢字/Aabc', 0]);
    expect((await home.events(browser.rig, 'InputSent')).some(({ by }) => by.name === ada.name)).toBe(true);
  });

  test('characters of other layouts and of an input method arrive in order', async () => {
    await show(`<textarea ${CORNER}></textarea>`);
    const view = await watch(home, browser.rig);
    view.send(...click(20, 20), ...['ß', 'я', 'a', '€', '🙂'].flatMap((key) => keys(key)), ...keys('Shift', 'Ž'));
    view.send(
      { type: 'text', text: 'にほん' },
      ...keys('b'),
      ...keys('Alt', 'ł'),
      ...keys('Control', 'ж'),
      ...keys('.'),
    );
    await expect.poll(() => value('document.querySelector("textarea").value')).toMatch(/\.$/);
    expect(await value('document.querySelector("textarea").value')).toBe('ßяa€🙂Žにほんbł.');
  });

  test('a list that a person opens is offered to them, and takes their choice', async () => {
    const list = `<select ${CORNER} onchange="parent.postMessage(value, '*')"><option>One<option hidden>None<option selected>Two
      <optgroup label="More"><option disabled>Three<option value="4">Four</select>`;
    await show(`<iframe ${CORNER} src="${serve(list, 'b.test')}"></iframe><script>onmessage = ({ data }) => document.title += data</script>
      <select style="position:absolute;left:400px;top:0;width:90px;height:50px" onmousedown="focus(); return false"><option>Own</select>`);
    const view = await watch(home, browser.rig);
    const other = await watch(home, browser.rig);
    const rows = () =>
      view.states
        .at(-1)
        ?.choices?.options.map((row) => `${row.selected ? '*' : ''}${row.disabled ? '-' : ''}${row.label}`);
    const title = () => view.states.at(-1).tabs.find(({ active }) => active).title;
    view.send(...click(420, 20));
    await act('hover', { coordinate: [600, 300] });
    view.send(...click(20, 20));
    await expect.poll(rows).toEqual(['One', '*Two', '-More', '-Three', 'Four']);
    // A viewer lets go when its own menu takes the focus.
    view.send({ type: 'release' }, { type: 'choose', index: 4 });
    await expect.poll(() => [rows(), title()]).toEqual([undefined, '4']);

    for (const index of [-1, 3, 0]) {
      view.send(...keys(' '));
      await expect.poll(rows).toContain('*Four');
      view.send({ type: 'choose', index });
      await expect.poll(rows).toBeUndefined();
    }
    await expect.poll(title).toBe('4One');
    expect(JSON.stringify(view.states)).not.toContain('Own');
    expect(other.states.filter(({ choices }) => choices !== null)).toEqual([]);
  });

  test('a viewer that joins under a dialog gets a picture of the page', async () => {
    await show(`${filled('f00')}<button onclick="confirm('Sure?')">Ask</button>`);
    await act('click', { selector: 'button' });
    const view = await watch(home, browser.rig);
    await expect.poll(seen(view)).toBe('1280x800 f00');
    expect(view.states.at(-1).dialog).toEqual({ type: 'confirm', message: 'Sure?' });
    await act('dialog');
    await value('document.body.style.background = "#00f"');
    await expect.poll(seen(view)).toBe('1280x800 00f');
  });

  test('sound is sent only while a viewer has it on', async () => {
    await show(
      `<button onclick="const audio = new AudioContext(), tone = audio.createOscillator(); tone.connect(audio.destination); tone.start()">Play</button>`,
    );
    const deaf = await watch(home, browser.rig);
    const view = await watch(home, browser.rig);
    await act('click', { selector: 'button' });
    view.send({ type: 'sound', on: true });
    await eventually(() => view.sound.length > 10);
    const samples = Array.from({ length: 1000 }, (_, at) => view.sound[10].readInt16LE(4 + at * 2));
    expect([String(view.sound[10].subarray(0, 4)), Math.max(...samples) > 10_000, deaf.sound]).toEqual([
      'PCM ',
      true,
      [],
    ]);
  });

  test('a slow viewer misses frames, and then sees the present', async () => {
    await show(`${filled('f00')}<canvas width="1200" height="700"></canvas><script>drawn = 0;
      const pen = document.querySelector('canvas').getContext('2d'), noise = pen.createImageData(1200, 700);
      noise.data.forEach((_, at) => noise.data[at] = at % 4 == 3 ? 255 : Math.random() * 255);
      timer = setInterval(() => pen.putImageData(noise, drawn++ % 50, 0), 50)</script>`);
    const slow = await watch(home, browser.rig);
    const quick = await watch(home, browser.rig);
    slow.socket.pause();
    await eventually(() => quick.pictures.length > 40);
    await value('clearInterval(timer); document.body.style.background = "#00f"');
    slow.socket.resume();
    await expect.poll(seen(slow)).toBe('1280x800 00f');
    expect(slow.pictures.length).toBeLessThan(30);
  });
});
