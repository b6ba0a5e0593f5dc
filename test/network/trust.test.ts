import { describe, expect, test } from 'vitest';
import { ON_JAIL, sharedServer } from '../support/home.js';
import { httpsServer, MAPPED, TRUSTING } from '../support/outside.js';
import { run } from '../support/project.js';
import { EVERYTHING } from '../support/scope.js';

const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);

/** The gate ends TLS for the first. The second has its own certificate, from the host's extra CA. */
async function rigAndUrls(allow = []) {
  const { port, requests } = await httpsServer();
  const rig = await home.rig({
    user: 'user',
    memory: '2GB',
    allow: [`GET a.test:${port}`, `b.test:${port}`, ...allow],
  });
  return { rig, requests, each: (command) => `for url in https://{a,b}.test:${port}/x; do ${command}; done` };
}

const BY_CERTIFI = `import certifi, ssl, sys, urllib.request as web
print(web.urlopen(sys.argv[1], context=ssl.create_default_context(cafile=certifi.where())).read().decode())`;
const BY_JAVA = `class Get { public static void main(String[] words) throws Exception {
  System.out.println(new String(java.net.URI.create(words[0]).toURL().openStream().readAllBytes())); } }`;
const BOTH = 'hello /x\nhello /x\n';

test("certifi names the rig's CAs, and an image's own sitecustomize still runs", async () => {
  const { rig, each } = await rigAndUrls();
  await rig.act({ action: 'write_file', path: 'certifi/__init__.py', content: 'from .core import where' });
  await rig.act({ action: 'write_file', path: 'certifi/core.py', content: 'where = lambda: "/dev/null"' });
  expect(await run(rig, each(`python3 -c '${BY_CERTIFI}' $url`))).toBe(BOTH);
  await run(rig, 'echo "print(42)" | sudo tee /etc/python3.*/sitecustomize.py');
  expect(await run(rig, 'python3 -c ""')).toBe('42\n');
});

describe.runIf(EVERYTHING)('programs that are installed later', () => {
  test("Debian's Java, Chromium and Firefox trust the rig's CAs, after the system's list is rebuilt too", async () => {
    const { rig, requests, each } = await rigAndUrls(['apt']);
    await run(
      rig,
      'sudo apt-get update; sudo apt-get install -y --no-install-recommends default-jdk-headless chromium firefox-esr',
    );
    await run(rig, `sudo update-ca-certificates --fresh; echo '${BY_JAVA}' >Get.java`);
    expect(await run(rig, each('java Get.java $url'))).toBe(BOTH);
    const page = `chromium --headless --no-sandbox --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE *.test' --dump-dom $url`;
    expect(await run(rig, each(`${page} | grep -o "hello /x"`))).toBe(BOTH);
    await run(rig, each('timeout 100 firefox-esr --headless --screenshot /tmp/page.png $url'));
    expect(requests.filter(({ url, headers }) => url === '/x' && /Firefox/.test(headers['user-agent']))).toHaveLength(
      2,
    );
  });
});
