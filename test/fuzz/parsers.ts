import { checkHeader } from '../../src/adapters/custom-images/qcow2.js';
import { parsePush, rejectedRefs } from '../../src/adapters/forges/receive-pack.js';
import { scrubReply } from '../../src/adapters/gate/secrets.js';
import { sniff } from '../../src/adapters/gate/sniff.js';
import { parseAddress } from '../../src/adapters/kurrent/address.js';
import { textReply } from '../../src/adapters/relay/exchange.js';
import { bridgeRequest } from '../../src/protocol/admin.js';
import { egressRule } from '../../src/protocol/egress-rules.js';
import { parseInput, RigyardError } from '../../src/protocol/errors.js';
import { duration, size } from '../../src/protocol/fields.js';
import { auditFilter, moment } from '../../src/protocol/history.js';
import { imageReference, registryHost, spellReference } from '../../src/protocol/image-reference.js';
import { fromJson } from '../../src/protocol/json.js';
import { modelText } from '../../src/protocol/model-text.js';
import { finder } from '../../src/protocol/recording-search.js';
import { parseRepository } from '../../src/protocol/repository.js';
import { forgeHost, forwardRequest } from '../../src/protocol/requests.js';
import { terminalFilter } from '../../src/protocol/terminal-text.js';
import { consoleAnswer } from '../../src/surfaces/android/adb.js';
import { parseDump } from '../../src/surfaces/android/ui-tree.js';
import { elementOf, sourceNode } from '../../src/surfaces/ios/ui-tree.js';
import { listElements, outlineOf } from '../../src/surfaces/shared/phone/outline.js';
import { chordOf } from '../../src/surfaces/shared/picture/keys.js';
import { replaceText } from '../../src/surfaces/shared/shell/text-edit.js';
import { keySequence } from '../../src/surfaces/shared/pty/keys.js';

const by = (schema) => (text) => parseInput(schema, text);
const bytes = (text) => Buffer.from(text, 'latin1');
const outline = (tree) => outlineOf(listElements(tree));
const ESCAPES = 'a\x1b[1;31mred\x1b]0;title\x07\x1b(B\x1bP1$r\x1b\\\r\n';
const COMMAND = `${'0'.repeat(40)} ${'a'.repeat(40)} refs/heads/main\0report-status side-band-64k`;
const QCOW2 = Buffer.alloc(120);
QCOW2.write('514649fb00000003', 'hex');
QCOW2.writeUInt32BE(104, 100);

/** For one whose caller tells its errors on. */
const refusing = (expected: RegExp, parse) => (text) => {
  try {
    return parse(text);
  } catch (error) {
    throw expected.test(String(error)) ? new RigyardError('invalid', error.message) : error;
  }
};

/** Each parser with a text that it takes. One that is `stable` gives a spelling that it reads as itself. */
export const PARSERS = [
  ['an egress rule', 'https://*.example.com:8443/', by(egressRule), 'stable'],
  ['a rule for requests', 'get,POST https://example.com:8443/v1/%41%2c/../*/é', by(egressRule), 'stable'],
  ['an image', 'Registry.test:5000/team/a__b-c:1.2', (text) => spellReference(by(imageReference)(text)), 'stable'],
  ['a registry', 'https://registry.test:5000/v2/', by(registryHost), 'stable'],
  ['a forge', 'https://forge.test:8443/', by(forgeHost), 'stable'],
  ['a repository', 'ssh://git@forge.test:22/team/app.git/', (text) => parseRepository(text)?.url, 'stable'],
  ['an SSH-style repository', 'git@forge.test:team/app.git', (text) => parseRepository(text)?.url, 'stable'],
  ['a dev domain', 'https://app.test/', (name) => by(forwardRequest)({ name }).name, 'stable'],
  ['a time', '2030-01-31 10:00:00.5 +0100', by(moment), 'stable'],
  ['the end of a day', ' 2030-01-31 ', (until) => by(auditFilter)({ until }).until, 'stable'],
  ['a duration', '1.5h 30 min', by(duration)],
  ['a size', '1.5 GiB', by(size)],
  ['a checksum', `sha256: ${'a'.repeat(64)} file`, (sha256) => by(bridgeRequest)({ sha256 }).sha256, 'stable'],
  ['JSON', '{"a": ["b\\"", {}, 1]}', refusing(/^SyntaxError/, fromJson)],
  ["KurrentDB's address", 'kurrentdb://u:p%40@a.test:2113/?tls=False&a=b/', parseAddress],
  ['a chord', 'ctrl + shift+Page_Up', chordOf],
  ["a terminal's key", 'C-Shift+page up', (text) => keySequence(text, false)],
  ['terminal text', ESCAPES, (text) => ['lines', 'screen'].map((kept) => terminalFilter(kept)(text))],
  ['text for a model', ESCAPES, (text) => modelText([], [{ label: 'out', text }])],
  ['a search', ESCAPES, (text) => finder('red')({ kind: 'print', track: '', text })],
  [
    'a file to edit',
    'a\r\nb\r\n',
    (text) => replaceText(bytes(text), { old_text: 'a\n', new_text: '', replace_all: true }),
  ],
  ["a request's start", ' GET /a HTTP/1.1\r\n', (text) => sniff(bytes(text))],
  [
    "a reply's coding",
    'identity , identity',
    (text) =>
      scrubReply(
        { ...textReply(200, ''), headers: [['Content-Encoding', text.replaceAll(/gzip|br|deflate/gi, '')]] },
        [],
      ),
  ],
  [
    'a push',
    `00${(COMMAND.length + 4).toString(16)}${COMMAND}0000`,
    refusing(/^Error: it /, (text) => parsePush(bytes(text))),
  ],
  [
    "a push's report",
    '0019\x010010ng refs/a no00000000',
    (text) => rejectedRefs({ capabilities: ['side-band'] }, bytes(text)),
  ],
  ['a qcow2 header', QCOW2.toString('latin1'), (text) => checkHeader(bytes(text)) ?? true],
  ["an emulator's answer", 'Pixel_9 \r\nOK', consoleAnswer],
  [
    'an Android screen',
    '<hierarchy><node class="a.Button" text="A &amp; b" resource-id="a:id/b" bounds="[0,0][9,9]"><node/></node></hierarchy>',
    (text) => outline(parseDump(text) ?? []),
  ],
  [
    'an iOS screen',
    '{"type":"Cell","label":"a","rect":{"x":0,"y":0,"width":9,"height":9},"children":[]}',
    refusing(/^SyntaxError/, (text) => outline([elementOf(by(sourceNode)(JSON.parse(text)), 2)])),
  ],
];
