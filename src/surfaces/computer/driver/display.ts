import type { RandR, ScreenResources } from 'x11';
import type { XServer } from '../../shared/driver/x-server.js';
import { MAX_VIEWPORT, type Size } from '../../shared/picture/measures.js';

const MM_PER_PIXEL = 25.4 / 96;
const UPRIGHT = 1;
const REFRESH_HZ = 60;

/** It goes on counting when an X server is started again. */
let layouts = 0;

/** The screen's size, whoever changes it. */
export class Display {
  size: Size = MAX_VIEWPORT;
  /** It changes with the size. */
  layout = ++layouts;
  private ownMode: number | undefined;

  private constructor(
    private readonly x: XServer,
    private readonly randr: RandR,
    resized: () => void,
  ) {
    x.client.on('event', ({ name, wid, wid1, width = 0, height = 0 }) => {
      if (name !== 'ConfigureNotify' || wid !== x.root || wid1 !== x.root || this.has({ width, height })) return;
      this.size = { width, height };
      this.layout = ++layouts;
      resized();
    });
  }

  static async open(x: XServer, resized: () => void): Promise<Display> {
    return new Display(x, await x.ask<RandR>((done) => x.client.require('randr', done)), resized);
  }

  has({ width, height }: Size): boolean {
    return width === this.size.width && height === this.size.height;
  }

  async resize({ width, height }: Size): Promise<void> {
    const { x, randr, ownMode } = this;
    const { client, root } = x;
    const resources = await x.ask<ScreenResources>((done) => randr.GetScreenResources(root, done));
    const {
      crtcs: [crtc = 0],
      outputs: [output = 0],
    } = resources;
    const show = (mode: number): Promise<unknown> =>
      x.ask((done) =>
        randr.SetCrtcConfig(crtc, 0, resources.config_timestamp, 0, 0, mode, UPRIGHT, mode ? [output] : [], done),
      );
    const timing = { dot_clock: width * height * REFRESH_HZ, h_total: width, v_total: height };
    const name = `${width}x${height}-${this.layout}`;
    const mode = await x.ask<number>((done) => randr.CreateMode(root, { name, width, height, ...timing }, done));
    randr.AddOutputMode(output, mode);
    // No program may see the moment in which the screen has no monitor.
    client.GrabServer();
    try {
      await show(0);
      randr.SetScreenSize(root, width, height, Math.round(width * MM_PER_PIXEL), Math.round(height * MM_PER_PIXEL));
      await show(mode);
    } finally {
      client.UngrabServer();
    }
    this.ownMode = mode;
    if (ownMode === undefined) return;
    randr.DeleteOutputMode(output, ownMode);
    randr.DestroyMode(ownMode);
  }
}
