import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const TYPES = { text: 'StaticText', button: 'Button', field: 'TextField', list: 'ScrollView' };
const ORIENTATIONS = {
  PORTRAIT: false,
  UIA_DEVICE_ORIENTATION_PORTRAIT_UPSIDEDOWN: false,
  LANDSCAPE: true,
  UIA_DEVICE_ORIENTATION_LANDSCAPERIGHT: true,
};

function refuse(status, error, message) {
  throw Object.assign(new Error(message), { status, error });
}

function nodeOf({ role, name, value, id = null, focused, box: [x, y, width, height], children = [] }) {
  const words =
    role === 'field'
      ? { label: '', value: value || name, placeholderValue: name }
      : { label: name || null, value: null };
  return {
    type: TYPES[role] ?? 'Application',
    rawIdentifier: id,
    name: id ?? name,
    ...words,
    rect: { x, y, width, height },
    isEnabled: '1',
    isVisible: '1',
    isFocused: focused ? '1' : '0',
    ...(children.length > 0 && { children: children.map(nodeOf) }),
  };
}

function perform(screen, [{ parameters, actions }]) {
  if (parameters?.pointerType !== 'touch') refuse(400, 'invalid argument', "Only pointer type 'touch' is supported");
  const places = actions
    .filter(({ type }) => type === 'pointerMove')
    .map(({ x, y }) => [x, y].map((each) => Math.floor(each * screen.scale)));
  const [down, up] = ['pointerDown', 'pointerUp'].map((kind) => actions.findIndex(({ type }) => type === kind));
  if (actions[0].type !== 'pointerMove' || up < down)
    refuse(400, 'invalid argument', 'Pointer Up must not be the first action');
  screen.touch(
    places[0],
    places.at(-1),
    actions.slice(down, up).reduce((sum, { duration = 0 }) => sum + duration, 0),
  );
}

/** Stands in for WebDriverAgent's server. It has one session at a time. */
export function webDriverAgent(screen) {
  let session;
  const inSession = {
    'GET /wda/screen': () => ({ scale: screen.scale, statusBarSize: { width: screen.size[0], height: 54 } }),
    'GET /screenshot': async () => (await screen.png(true)).toString('base64').replaceAll(/.{64}/g, '$&\r\n'),
    'GET /source?format=json': () => nodeOf({ name: ' ', box: [0, 0, ...screen.size], children: screen.elements() }),
    'POST /actions': ({ actions }) => perform(screen, actions),
    'POST /wda/keys': ({ value }) => void screen.type(value.join('')),
    'POST /wda/lock': () => {},
    'POST /wda/unlock': () => {},
    'POST /wda/pressButton'({ name }) {
      if (name !== 'home') refuse(500, 'unknown error', `The button '${name}' is not supported.`);
      screen.front = undefined;
    },
    'POST /orientation'({ orientation }) {
      screen.landscape = ORIENTATIONS[orientation];
      if (screen.landscape !== screen.turned) refuse(500, 'unknown error', 'Unable To Rotate Device');
    },
  };

  function valueFor(method, url, body) {
    if (url === '/status') return { ready: true, state: 'success' };
    if (url === '/session' && method === 'POST') {
      if (!body.capabilities) refuse(500, 'session not created', "'capabilities' is mandatory to create a new session");
      return { sessionId: (session = randomUUID().toUpperCase()), capabilities: {} };
    }
    const [, id, path] = /^\/session\/([^/]*)(.*)/.exec(url) ?? [];
    const route = inSession[`${method} ${path}`] ?? refuse(404, 'unknown command', `Unhandled endpoint: ${url}`);
    return id === session ? route(body) : refuse(404, 'invalid session id', 'Session does not exist');
  }

  async function serve(request, response) {
    const reply = (status, value = null) =>
      response
        .writeHead(status, { 'content-type': 'application/json' })
        .end(JSON.stringify({ value, sessionId: session }));
    try {
      reply(200, await valueFor(request.method, request.url, JSON.parse((await text(request)) || '{}')));
    } catch ({ status = 500, error = 'unknown error', message }) {
      reply(status, { error, message, traceback: '' });
    }
  }
  const server = createServer((request, response) => void serve(request, response));
  return Object.assign(server, { forgetSession: () => (session = undefined) });
}
