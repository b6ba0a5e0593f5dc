import sharp from 'sharp';

export const PROBE = 'test.rigyard.probe';
const ROW = 48;

export const escaped = (text) =>
  text.replaceAll(/[&<"\n]/g, (each) => ({ '&': '&amp;', '<': '&lt;', '"': '&quot;', '\n': '&#10;' })[each]);

/** A phone's apps and screen, in points. Its one app of note behaves as `test/fixtures/probe/main.dart` does. */
export class Screen {
  /** By id: whether it is the system's, what it has stored, and its state while it runs. */
  apps = new Map();
  front;
  landscape = false;
  log = [];
  /** In pixels. */
  touches = [];
  #drawn;

  constructor(width, height, scale, systemApps) {
    Object.assign(this, { natural: [width, height], scale });
    for (const id of systemApps) this.apps.set(id, { system: true, taps: 0 });
    this.log.push({ app: systemApps[0], text: 'the system is up' });
  }

  /** Only the probe turns. A phone's home screen does not. */
  get turned() {
    return this.landscape && this.front === PROBE;
  }

  get size() {
    return this.turned ? this.natural.toReversed() : this.natural;
  }

  install(id, facts = {}) {
    this.stop(id);
    this.apps.set(id, { taps: 0, ...this.apps.get(id), ...facts });
  }

  start(id, url) {
    const app = this.apps.get(id);
    if (!app.running) this.log.push({ app: id, text: id === PROBE ? 'probe started' : 'started' });
    app.running ??= { last: 'nothing', text: '', focused: false, scrolled: 0 };
    app.running.url = url;
    this.front = id;
  }

  stop(id) {
    const app = this.apps.get(id);
    const ran = app?.running !== undefined;
    if (app) app.running = undefined;
    if (this.front === id) this.front = undefined;
    return ran;
  }

  uninstall(id) {
    this.stop(id);
    this.apps.delete(id);
  }

  get #probe() {
    return this.front === PROBE ? this.apps.get(PROBE).running : undefined;
  }

  elements() {
    const [width, height] = this.size;
    const line = (name, y, more) => ({ role: 'text', name, box: [16, y, width - 32, 24], ...more });
    if (!this.front)
      return [...this.apps.keys()].map((id, index) => line(id, 60 + 40 * index, { role: 'button', opens: id }));
    const probe = this.#probe;
    if (!probe) return [line(this.apps.get(this.front).running.url ?? this.front, 60)];
    const rows = Array.from({ length: 100 }, (_, index) =>
      line(`Row ${index + 1}`, 262 + ROW * index - probe.scrolled),
    );
    return [
      { role: 'button', name: 'Target', id: 'target', box: [width - 112, 40, 96, 56], colour: '#f00' },
      line(`Last: ${probe.last}`, 100),
      line(`Taps: ${this.apps.get(PROBE).taps}`, 124),
      line('a > b & "c"', 148),
      line(`Holds: ${encodeURIComponent(probe.text)}`, 172),
      {
        role: 'field',
        name: 'Words',
        id: 'field',
        value: probe.text,
        focused: probe.focused,
        box: [16, 200, width - 32, 44],
      },
      {
        role: 'list',
        name: '',
        id: 'rows',
        box: [0, 250, width, height - 250],
        children: rows.filter(({ box: [, y] }) => y >= 250 && y + 24 <= height),
      },
    ];
  }

  /** In pixels. */
  touch(from, to, ms) {
    this.touches.push({ from, to, ms });
    const [x, y] = from.map((each) => each / this.scale);
    const hit = this.elements().find(
      ({ box: [left, top, w, h] }) => x >= left && x < left + w && y >= top && y < top + h,
    );
    const probe = this.#probe;
    if (Math.hypot(to[0] - from[0], to[1] - from[1]) > 8 * this.scale) {
      if (hit?.id === 'rows') probe.scrolled = Math.max(0, probe.scrolled + Math.round((from[1] - to[1]) / this.scale));
    } else if (hit?.opens) this.start(hit.opens);
    else if (hit?.id === 'field') probe.focused = true;
    else if (hit?.id === 'target') {
      probe.last = ms >= 500 ? 'long press' : 'tap';
      if (ms < 500) this.apps.get(PROBE).taps++;
    }
  }

  /** False if no field has the focus. */
  type(text) {
    const probe = this.#probe;
    if (!probe?.focused) return false;
    for (const each of text) probe.text = each === '\b' ? [...probe.text].slice(0, -1).join('') : probe.text + each;
    return true;
  }

  /** `sideways` keeps the pixels as the panel has them, with a tag that says which way is up. */
  png(sideways = false) {
    const [width, height] = this.size;
    const draw = ({ role, name, value, colour, box: [x, y, w, h], children = [] }) => {
      const frame = `<rect x="${x}" y="${y}" width="${w}" height="${h}" rx="6" fill="${colour ?? 'none'}" stroke="#bbb"/>`;
      const words = `<text x="${x + 6}" y="${y + 17}">${escaped(value || name)}</text>`;
      return (role === 'text' ? '' : frame) + words + children.map(draw).join('');
    };
    const svg =
      `<svg xmlns="http://www.w3.org/2000/svg" width="${width * this.scale}" height="${height * this.scale}" ` +
      `viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="14">` +
      `<rect width="100%" height="100%" fill="#fff"/>${this.elements().map(draw).join('')}</svg>`;
    if (this.#drawn?.svg !== svg) {
      const image = sharp(Buffer.from(svg));
      const stored = sideways && this.turned ? image.rotate(270).withMetadata({ orientation: 6 }) : image;
      this.#drawn = { svg, png: stored.png({ compressionLevel: 1 }).toBuffer() };
    }
    return this.#drawn.png;
  }
}
