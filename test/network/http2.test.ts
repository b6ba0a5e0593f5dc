import { createHash, randomBytes } from 'node:crypto';
import { constants, createServer } from 'node:http2';
import { beforeAll, describe, expect, test } from 'vitest';
import { eventually, ON_JAIL, sharedServer } from '../support/home.js';
import { http2Server, httpsServer, listen, MAPPED, TRUSTING } from '../support/outside.js';

const VALUE = 'sk-live-9f8e7d6c5b4a';
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** What each script in the rig starts with. `call` resolves with all that came back on one stream. */
const CLIENT = `
  const session = http2.connect(process.env.URL).on('error', () => {});
  const call = (path, use = (stream) => stream.end(), options = {}) => new Promise((resolve) => {
    const got = { body: '' };
    const stream = session.request({ ':method': 'POST', ':path': path, 'x-key': process.env.KEY }, options);
    stream.on('response', (head, flags) => Object.assign(got, { status: head[':status'], bare: Boolean(flags & 1) }));
    stream.on('data', (bytes) => (got.body += bytes.toString('latin1'))).on('trailers', (all) => (got.trailers = { ...all }));
    stream.on('error', () => {}).on('close', () => resolve({ ...got, code: stream.rstCode }));
    use(stream);
  });`;

describe('where the gate ends TLS', () => {
  const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);
  const open = (more = {}) => home.rig({ allow: ['a.test:*'], ...more });
  let placeholder;
  beforeAll(async () => {
    ({ placeholder } = await home.yard.setSecret('KEY', { value: VALUE, hosts: ['a.test:*'] }));
  });

  async function run(rig, url, expression) {
    const script = `${CLIENT} (async () => ${expression})().then((all) => (console.log(JSON.stringify(all)), process.exit()))`;
    const { stdout, stderr } = await rig.exec(['node', '-e', script], { env: { URL: url } });
    expect(stderr).toBe('');
    return JSON.parse(stdout);
  }

  test('HTTP/2 carries a secret, and trailers both ways, and no echo comes back', async () => {
    const seen = [];
    const site = await http2Server((stream, { ':path': path, 'x-key': key }) => {
      if (path === '/bare') return stream.respond({ 'grpc-status': '5' }, { endStream: true });
      stream.on('trailers', (trailers) => seen.push(key, trailers['x-sum'])).resume();
      stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0', 'x-echo': key }));
      stream.on('end', () => (stream.respond({}, { waitForTrailers: true }), stream.end(`got ${key}`)));
    });
    const withTrailers = `(stream) => stream.on('wantTrailers', () => stream.sendTrailers({ 'x-sum': '7' })).end('abc')`;
    const calls = `[await call('/', ${withTrailers}, { waitForTrailers: true }), await call('/bare')]`;
    const trailers = { 'grpc-status': '0', 'x-echo': placeholder };
    expect(await run(await open(), `https://a.test:${site.port}`, calls)).toEqual([
      { status: 200, bare: false, body: `got ${placeholder}`, trailers, code: 0 },
      { status: 200, bare: true, body: '', code: 0 },
    ]);
    expect([seen, site.connections]).toEqual([[VALUE, '7'], 1]);
  });

  test("gRPC's messages take turns on one stream, and keep their lengths", async () => {
    const message = (text, flags = 0) => Buffer.concat([Buffer.of(flags, 0, 0, 0, text.length), Buffer.from(text)]);
    const site = await http2Server((stream, { ':path': path, 'x-key': key }) => {
      stream.respond({ 'content-type': 'application/grpc+proto' });
      if (path === '/packed') return stream.end(message('packed', 1));
      stream.write(message('ends in sk'));
      stream.once('data', () => stream.end(message(key)));
    });
    const answering = `(stream) => { let got = 0; stream.on('data', ({ length }) => (got += length) === 15 && stream.end('x')); }`;
    const [turns, packed] = await run(
      await open(),
      `https://a.test:${site.port}`,
      `[await call('/', ${answering}), await call('/packed')]`,
    );
    expect(turns.body).toBe(
      `${message('ends in sk').toString()}${message(placeholder.slice(0, VALUE.length)).toString()}`,
    );
    expect([packed.body, packed.code]).toEqual(['', constants.NGHTTP2_INTERNAL_ERROR]);
  });

  test('the client gets the version that the server speaks, and large bodies cross whole', async () => {
    const bytes = randomBytes(5_000_000);
    const modern = await http2Server((stream, { ':path': path }) => {
      stream.respond();
      if (path === '/echo') return stream.pipe(stream);
      // The connection ends while the gate still holds much of the reply.
      stream.session.close();
      if (stream.writable) stream.end(bytes);
    });
    const old = await httpsServer((_request, response) => {
      response.write('old');
      response.addTrailers({ 'x-echo': VALUE });
      response.end();
    });
    const rig = await open();
    await rig.upload('data', bytes);
    const { stdout } = await rig.exec(`url=https://a.test:${modern.port}
      curl -sS -H 'Expect: 100-continue' --data-binary @data $url/echo | sha256sum | cut -c1-64
      curl -sS $url | { sleep 0.3; sha256sum; } | cut -c1-64
      curl -sSI -o /dev/null -o /dev/null -w '%{http_version} %{num_connects} ' $url $url
      curl -sS -H 'Host: b.test' -o /dev/null -w '%{http_version} %{http_code}\\n' $url
      curl -sS --raw -w '%{http_version}' https://a.test:${old.port} | tr -d '\\r' | tail -3`);
    expect(stdout).toBe(`${sha256(bytes)}\n${sha256(bytes)}\n2 1 2 0 2 403\nx-echo: ${placeholder}\n\n1.1`);
  });

  test('a body that is cut never looks whole, and resets leave nothing open', async () => {
    const uploads = [];
    const site = await http2Server((stream, { ':path': path }) => {
      stream.respond({}, { waitForTrailers: true });
      if (path === '/upload') return stream.resume().on('close', () => uploads.push(stream.rstCode));
      if (path === '/endless') return stream.write(Buffer.alloc(3_000_000));
      stream.write('part');
      stream.once('data', () =>
        path === '/cancel'
          ? stream.close(constants.NGHTTP2_CANCEL)
          : site.sockets.forEach((each) => each.resetAndDestroy()),
      );
    });
    const url = `https://a.test:${site.port}`;
    const rig = await open();
    const poke = `(stream) => stream.once('data', () => stream.write('x'))`;
    const abandon = `(stream) => stream.once('response', () => stream.close(8)).write('x')`;
    const cuts = await run(
      rig,
      url,
      `[await call('/cancel', ${poke}), await call('/drop', ${poke}), await call('/upload', ${abandon}, { waitForTrailers: true })]`,
    );
    expect(cuts.map(({ code }) => code)).toEqual([2, 2, 8]);
    await eventually(() => uploads.length === 1);
    expect(uploads[0]).not.toBe(0);

    // The process exits in the middle of handshakes, requests and replies.
    const crowd = `{
      for (let i = 0; i < 20; i++) http2.connect(process.env.URL).on('error', () => {}).request({ ':path': '/endless' }).on('error', () => {});
      return new Promise((resolve) => { for (let i = 0; i < 20; i++) call('/endless', (stream) => stream.once('data', () => resolve(1))); });
    }`;
    for (let round = 0; round < 3; round++) await run(rig, url, crowd);
    await eventually(() => site.sockets.size === 0);
    expect(home.log).toMatch(/^rigyard: Listening[^\n]*\n$/);
  });

  test('a port of the host that has a secret takes HTTP/2 without TLS', async () => {
    const site = await listen(
      createServer(({ headers }, response) => response.end(String(headers['x-key'] === VALUE))),
    );
    await home.yard.setSecret('KEY', { value: VALUE, hosts: ['a.test:*', `localhost:${site.port}`] });
    const rig = await open({ host_ports: [site.port] });
    expect(await run(rig, `http://127.0.0.1:${site.port}`, `call('/')`)).toMatchObject({ body: 'true', code: 0 });
  });
});
