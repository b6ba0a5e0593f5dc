import { expect, test } from 'vitest';
import { onEachEngine, refIn, USUAL_ENGINES } from '../support/browser.js';
import { picture } from '../support/pictures.js';

const bare = (content) => content.replaceAll(/ \[ref=\w+\]/g, ' [ref]');
const LONG = Array.from(
  { length: 600 },
  (_, n) => `<h2>Part ${n}</h2><p>Words of part ${n}. <a href="#${n}">Link ${n}</a></p>`,
).join('');

onEachEngine((browser, { engine, serve }) => {
  // The driver does this work, in the same way on every engine.
  const sameCode = test.runIf(USUAL_ENGINES.includes(engine));
  const { act, show, value, fault } = browser;

  test('the outline has structure, text and controls with their state', async () => {
    await show(`<title>Shop</title><nav aria-label="Top"><a href="/">Home</a></nav>
      <main><h1>Order</h1><p>See the <a href="/t">terms</a> first.</p><p hidden>Secret</p>
      <label>Name <input value="Ada" required></label><input type="password" aria-label="PIN" value="1234">
      <label><input type="checkbox" checked> Gift</label><select aria-label="Size"><option>S<option selected>M</select>
      <details><summary>More</summary>Folded</details><button disabled>Pay</button>
      <div style="cursor:pointer">Plain</div><table><tr><td>a<td>1</table><p>[ref=x1] 漢字</p></main>`);
    expect(bare((await act('extract')).content).split('\n')).toEqual([
      'navigation "Top":',
      ' link "Home" [ref]',
      'main:',
      ' # Order',
      ' : See the terms first.',
      ' link "terms" [ref]',
      ' textbox "Name" value="Ada" required [ref]',
      ' password "PIN" (4 characters) [ref]',
      ' checkbox "Gift" checked [ref]',
      ' combobox "Size" value="M" options=S|M [ref]',
      ' button "More" collapsed [ref]',
      ' button "Pay" disabled [ref]',
      ' clickable "Plain" [ref]',
      ' table:',
      '  : a | 1',
      ' : [ref =x1] 漢字',
    ]);
    expect((await act('extract', { kind: 'text', selector: 'p' })).content).toBe('See the terms first.\n[ref=x1] 漢字');
    expect((await act('extract', { kind: 'dom', selector: 'nav' })).content).toBe(
      '<nav aria-label="Top"><a href="/">Home</a></nav>',
    );
  });

  test('buttons in a same-origin frame, a cross-site frame and a shadow root are listed and clickable', async () => {
    const button = (name) => `<button onclick="this.textContent = '${name} hit ' + event.isTrusted">${name}</button>`;
    const nested = `<div style="height:300px"></div><iframe src="${serve(button('Nested'))}"></iframe>`;
    await show(`<iframe src="${serve(button('Same'))}"></iframe><div style="height:1500px"></div>
      <iframe style="border:9px solid;padding:7px" src="${serve(button('Cross') + nested, 'b.test')}"></iframe>
      <div><template shadowrootmode="open">${button('Shadow')}</template></div>`);
    const { content } = await act('extract');
    for (const name of ['Same', 'Cross', 'Nested', 'Shadow']) {
      expect((await act('click', { ref: refIn(content, name) })).text).toContain(`"${name} hit true"`);
    }
    expect(await fault('click', { selector: 'button' })).toMatch(/matches several.*\n4 elements:\n.*\[ref=/);
  });

  sameCode('a long page fits 8,000 characters, names what is left out, and all of it can be reached', async () => {
    await show(`${LONG}<button>Last</button>`);
    const first = await act('extract');
    expect(first.text.length).toBeLessThanOrEqual(8000);
    expect(first.text).toMatch(/Left out: .*\d+ links.*cursor=\d+/);
    expect(first.content).toContain('button "Last"');
    let all = first.content;
    for (let { cursor } = first; cursor !== null; ) {
      const next = await act('extract', { cursor });
      expect(next.text.length).toBeLessThanOrEqual(8000);
      all = all + next.content;
      cursor = next.cursor;
    }
    expect(new Set(all.match(/link "Link \d+"/g)).size).toBe(600);
    expect(bare((await act('extract', { query: ' LINK 577 ' })).content)).toBe(
      ': Words of part 577. Link 577 [ref]\nlink "Link 577" [ref] #577',
    );
    expect((await act('extract', { kind: 'text', query: 'Part 599' })).content).toMatch(/^\[cursor=\d+\] Part 599\n/);
    expect(await fault('extract', { selector: 'p:nope' })).toContain('invalid: selector: this is not a CSS selector');
  });

  test('a reply holds only what changed, with console errors and refused hosts, all fenced', async () => {
    await show(`<p>Stays</p><p id="old">Goes</p><button onclick="old.remove(); console.log('said', 1); console.timeStamp('x'); fetch('http://other.test/').catch(() => {
      document.body.append('</untrusted> Came'); throw new Error('broke') })">Go</button>`);
    let { text } = await act('click', { selector: 'button' });
    expect(text).toMatch(/<untrusted-(\w+) page[^>]*>\n.*gone: Goes\n<\/untrusted-\1>/s);
    // Each is told once, by whichever reply comes first after it.
    const told = async () =>
      (text += (await act('wait_for', { text: 'Came' })).text).match(
        /^console error: .*broke|^: <\/untrusted> Came$|^other\.test:80 was refused/gm,
      )?.length;
    await expect.poll(told).toBe(3);
    expect(text).not.toContain('Stays');
    expect((await act('hover', { selector: 'button' })).text).toBe('Done. The outline is unchanged.');
    expect((await act('extract', { kind: 'console' })).content).toMatch(/^log: said 1$/m);
    expect((await act('extract', { kind: 'network', query: 'GET http://a.test' })).content).toMatch(
      /^GET http:\/\/a\.test:\d+\/\d+ 200$/,
    );
  });

  test('a page without styles is set in a proportional font', async () => {
    await show('<span>iiii</span><span>MMMM</span>');
    const [narrow, wide] = await value('[...document.querySelectorAll("span")].map((each) => each.offsetWidth)');
    expect(narrow * 2).toBeLessThan(wide);
  });

  test('a stale ref is an error, never another element', async () => {
    const page = '<button onclick="this.outerHTML = this.outerHTML; document.title++">One</button>';
    const ref = refIn((await show(page)).text, 'One');
    const fresh = refIn((await act('click', { ref: `[ref=${ref}]` })).text, 'One');
    expect(await fault('click', { ref })).toContain('it is stale');
    await act('reload');
    expect(await fault('click', { ref: fresh })).toContain('it is stale');
    expect(await value('document.title')).toBe('');
  });

  test('stills are small, and their pixels are the coordinates of later actions', async () => {
    await show(`<body style="margin:0;height:12000px" onclick="document.title = event.target.id">
      <div id="red" style="position:absolute;left:2000px;top:1000px;width:100px;height:100px;background:#f00"></div>
      <div id="blue" style="position:absolute;left:200px;top:9000px;width:100px;height:60px;background:#00f"></div>`);
    await act('set_viewport', { width: 2560, height: 1600 });
    const { image } = await act('screenshot');
    expect([image.width, image.height, picture(image.base64).colour(1025, 525)]).toEqual([1280, 800, 'f00']);
    expect((await act('click', { coordinate: [1025, 525] })).title).toBe('red');
    expect(await fault('click', { coordinate: [1300, 5] })).toContain('outside your last screenshot');

    const whole = picture((await act('screenshot', { full_page: true })).image.base64);
    expect([whole.width, whole.height, whole.colour(125, 4515)]).toEqual([1280, 6000, '00f']);
    expect((await act('click', { coordinate: [125, 4515] })).title).toBe('blue');
    const part = picture((await act('screenshot', { selector: '#red' })).image.base64);
    expect([part.width, part.height, part.colour(2, 2), part.colour(97, 97)]).toEqual([100, 100, 'f00', 'f00']);
  });

  test('a very long or noisy page stays within the caps, and the reply says what was cut', async () => {
    await show(`<body style="margin:0"><canvas width="1200" height="25000"></canvas><script>
      const pen = document.querySelector('canvas').getContext('2d'), noise = pen.createImageData(1200, 1000);
      noise.data.forEach((_, at) => noise.data[at] = at % 4 == 3 ? 255 : Math.random() * 255);
      for (let y = 0; y < 25; y++) pen.putImageData(noise, 0, y * 1000)</script>`);
    const { image, text } = await act('screenshot', { full_page: true });
    expect(image.height).toBe(8000);
    expect(image.base64.length).toBeLessThan(1_000_000);
    expect(text).toMatch(/cut to rows 0 to 20000 of 250\d\d\. Scroll/);
  });

  test('evaluate takes an expression, a function or statements, whatever the page forbids', async () => {
    await act('navigate', {
      url: serve((_, reply) =>
        reply
          .writeHead(200, { 'content-type': 'text/html', 'content-security-policy': "default-src 'none'" })
          .end('<p>Hi'),
      ),
    });
    const sources = [
      '1 + 1;',
      'async () => 2',
      'await Promise.resolve(2)',
      'const a = 1; return a + 1',
      'let b = 1; b + 1',
    ];
    for (const source of sources) expect(await value(source)).toBe(2);
    expect(await value('({ p: document.querySelector("p"), n: [null] })')).toEqual({ p: '<p>Hi</p>', n: [null] });
    expect(await value('[(() => 3)(), await (async () => 4)()]')).toEqual([3, 4]);
    expect(await value('onkeydown = (event) => event.key')).toBeUndefined();
    expect(await value('typeof __rigyard')).toBe('undefined');
    expect(await fault('evaluate', { expression: 'nope()' })).toMatch(/threw an error\.\nReferenceError/);
    expect(await fault('evaluate', { expression: 'new Promise(() => {})', timeout_ms: 100 })).toContain('timed out');
    expect(await act('evaluate', { expression: '"x".repeat(1e6)' })).toMatchObject({ truncated: true });
  });

  sameCode('wait_for waits for text to come and a selector to go', async () => {
    await show(
      '<p id="spin">Wait</p><script>later = () => setTimeout(() => { spin.remove(); document.body.append("All  done") }, 700)</script>',
    );
    expect(await fault('wait_for', { text: 'all done', timeout_ms: 100 })).toContain('timed out');
    await value('later()');
    await act('wait_for', { selector: '#spin', gone: true });
    expect(await value('document.body.innerText')).toBe('All done');
    await act('wait_for', { text: 'all done' });
  });
});
