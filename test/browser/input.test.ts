import { expect, test } from 'vitest';
import { onUsualEngines } from '../support/browser.js';

const HARD = '-n Žofie ß 漢字 🙂';

onUsualEngines((browser, { home, serve }) => {
  const { act, show, value, fault } = browser;

  test('a whole form is filled by real input, and submitted', async () => {
    await show(`<form action="${serve('Thanks')}" oninput="sessionStorage[event.target.name] = event.isTrusted">
      <input name="name" value="old"><textarea name="note"></textarea><input name="clear" value="x">
      <label><input type="checkbox" name="gift" style="display:none">Gift</label><input type="checkbox" name="off" checked>
      <input type="radio" name="size" value="s" checked><input type="radio" name="size" value="l">
      <select name="land"><option value="cz">Czechia<option value="jp">Japan</select><input type="date" name="day">
      <input type="number" name="count"><button>Send</button></form>`);
    const texts = {
      name: HARD,
      note: 'one\r\ntwo',
      clear: '',
      gift: true,
      off: 'false',
      land: ' japan',
      day: '2030-01-31',
      count: 3,
    };
    const fields = Object.entries(texts).map(([name, text]) => ({ selector: `[name=${name}]`, text }));
    const { url, text } = await act('fill_form', {
      fields: [{ selector: '[value=l]', text: 'yes' }, ...fields],
      submit: true,
    });
    expect(Object.fromEntries(new URL(url).searchParams)).toEqual({
      ...texts,
      gift: 'on',
      off: undefined,
      land: 'jp',
      size: 'l',
      count: '3',
    });
    expect(text).toContain('Thanks');
    expect(await value('[sessionStorage.name, sessionStorage.gift]')).toEqual(['true', 'true']);
  });

  test('what a field cannot take is a clear error', async () => {
    await show(
      '<select multiple><option>A<option>B<option>C</select><input type="date"><h1>Head</h1><div contenteditable>old</div>',
    );
    expect((await act('select', { selector: 'select', values: ['A', 'c'] })).text).toContain('value="A, C"');
    expect(await fault('select', { selector: 'select', values: ['D'] })).toContain(
      'no such option.\nIt has: A | B | C',
    );
    expect(await fault('fill', { selector: 'input', text: '31.1.2030' })).toContain('A date is 2030-01-31');
    expect(await fault('fill', { selector: 'h1', text: 'x' })).toContain('not a field');
    expect((await act('fill', { selector: 'div', text: 'new\nlines' })).text).toContain('value="new\\nlines"');
    expect((await act('select', { selector: 'select', values: 'B' })).text).toContain('value="B"');
  });

  test('hard text is typed exactly, twenty times, and copied each way', async () => {
    await show(
      '<textarea rows="25" cols="60" onkeydown="window.keys = (window.keys ?? 0) + event.isTrusted"></textarea>',
    );
    const lines = `${HARD}\n`.repeat(20) + 'A<b> "Q" ~_+?';
    await act('type', { selector: 'textarea', text: lines });
    expect(await value('[document.querySelector("textarea").value, keys > 100]')).toEqual([lines, true]);
    await act('batch', {
      steps: [
        { action: 'key', key: 'Ctrl+A' },
        { action: 'key', key: 'control+c' },
      ],
    });
    expect((await act('clipboard_read')).content).toBe(lines);
    await act('clipboard_write', { text: `${HARD}\n${HARD}` });
    await act('batch', {
      steps: [
        { action: 'key', key: 'ctrl+v' },
        { action: 'key', key: 'backspace', count: 2 },
        { action: 'key', key: 'shift+a' },
      ],
    });
    expect(await value('document.querySelector("textarea").value')).toBe(`${HARD}\n-n Žofie ß 漢字A`);
  });

  test('clicks have their button, count and modifiers; hover and the wheel work', async () => {
    await show(`<style>p + p { display: none } p:hover + p { display: block }</style><p>Hover</p><p>Tip</p><button>B</button>
      <div id="box" style="height:100px;overflow:auto"><div style="height:900px"></div></div><div style="height:5000px"></div><h1>End</h1>
      <script>seen = []; for (const type of ['click', 'dblclick', 'contextmenu']) addEventListener(type, (e) => seen.push(type + (e.shiftKey ? '+shift' : '')))</script>`);
    for (const input of [{ count: 2 }, { button: 'Right' }, { modifiers: ['shift'] }, {}])
      await act('click', { selector: 'button', ...input });
    expect(await value('seen')).toEqual(['click', 'click', 'dblclick', 'contextmenu', 'click+shift', 'click']);
    expect((await act('hover', { selector: 'p' })).text).toContain(': Tip');
    await act('scroll', { selector: '#box', delta_y: 200 });
    expect(await value('[box.scrollTop > 20, scrollY]')).toEqual([true, 0]);
    expect(Math.abs((await act('scroll', { delta_y: 600 })).scroll.y - 600)).toBeLessThan(100);
    expect((await act('scroll', { selector: 'h1' })).scroll.y).toBeGreaterThan(4000);
  });

  test('drag moves a draggable, and a slider', async () => {
    await show(`<div id="card" draggable="true" ondragstart="event.dataTransfer.setData('text/plain', 'card')">Card</div>
      <input type="range" value="50"><p id="bin" style="margin-left:400px;height:100px;width:100px" ondragover="return false"
      ondrop="this.append(event.dataTransfer.getData('text/plain'), ' ', event.isTrusted); return false">Bin </p>`);
    expect((await act('drag', { selector: '#card', to_selector: '#bin' })).text).toContain('Bin card true');
    expect((await act('drag', { selector: 'input', to_selector: '#bin' })).text).toContain('value="100"');
  });

  test('input waits until its target is visible, still and uncovered, and an error says what covers it', async () => {
    await show(`<button id="go" hidden onclick="document.title = Math.round(this.getBoundingClientRect().x)" style="position:absolute;left:0">Go</button>
      <div id="veil" style="position:fixed;inset:0">Cookies?</div><script>go.hidden = false</script>`);
    expect(await fault('click', { selector: '#go', timeout_ms: 300 })).toContain('covered by div #veil "Cookies?"');
    await value(`go.hidden = true; setTimeout(() => { go.hidden = false; veil.remove();
      go.animate({ left: ['0', '600px'] }, { duration: 600, fill: 'forwards' }) }, 700)`);
    expect((await act('click', { selector: '#go', timeout_ms: 60_000 })).title).toBe('600');
    await value('go.disabled = true');
    expect(await fault('click', { selector: '#go', timeout_ms: 100 })).toContain('disabled');
  });

  test("a pop-up of the browser's own does not take later clicks", async () => {
    const inputs = ['date', 'color', 'file'].map((type) => `<input id="${type}" type="${type}">`).join('');
    await show(`<select><option>A<option>B</select>${inputs}<a href="mailto:a@b.test">Mail</a><u onclick="print()">Print</u>
      <p><button onclick="document.title++">Count</button>`);
    for (const [index, selector] of ['select', '#date', '#color', '#file', 'u', 'a'].entries()) {
      await act('click', { selector, ref: '', coordinate: [] });
      expect((await act('click', { selector: 'button' })).title, selector).toBe(String(index + 1));
    }
  });

  test('a page that may run no script can still be used', async () => {
    const headers = { 'content-type': 'text/html', 'content-security-policy': 'sandbox' };
    await act('navigate', { url: serve((_, reply) => reply.writeHead(200, headers).end('<input type="checkbox">')) });
    expect((await act('click', { selector: 'input' })).text).toContain('checked');
  });

  test('a batch tells its changes once, and stops at the step that fails', async () => {
    await show('<button onclick="this.textContent++">0</button>');
    const click = { action: 'click', selector: 'button' };
    const { text, results } = await act('batch', {
      steps: [click, { action: 'evaluate', expression: '"mid"' }, click],
    });
    expect([text.match(/button "\d"/g), results[1].value]).toEqual([['button "2"'], 'mid']);
    expect(await fault('batch', { steps: [click, { action: 'click', ref: 'zz9' }, click] })).toContain(
      'Step 2 (click) failed, after those before it',
    );
    expect(await fault('batch', { steps: [click, { action: 'fill' }] })).toMatch(/^invalid: steps\.1: text: required/);
    expect(await value('document.body.innerText')).toBe('3');
  });

  test('passwords and the clipboard are recorded by length only', async () => {
    const secret = 'hunter2secret';
    await act('navigate', { url: serve('<input type="password">').replace('//', `//ada:${secret}@`) });
    const field = { selector: 'input', text: secret };
    const steps = [
      { action: 'fill', ...field },
      { action: 'type', ...field },
      { action: 'fill_form', fields: [field] },
      { action: 'key', key: '§' },
      { action: 'clipboard_write', text: secret },
    ];
    for (const { action, ...input } of steps) await act(action, input);
    expect((await act('batch', { steps })).text).not.toContain(`value="${secret}`);
    await act('clipboard_read');
    const log = (await home.http('GET', `/v1/rigs/${browser.rig.id}/events`)).text;
    expect(log).not.toMatch(/hunter2|§/);
    expect(log).toContain(`"text_bytes":${secret.length}`);
  });
});
