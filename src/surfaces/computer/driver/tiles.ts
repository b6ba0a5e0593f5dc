import { EventEmitter, once } from 'node:events';
import { deflateRawSync } from 'node:zlib';
import pLimit from 'p-limit';
import type { Rectangle } from 'x11';
import type { XServer } from '../../shared/driver/x-server.js';
import type { Size } from '../../shared/picture/measures.js';
import { TILE, tileAt, tileColumns, tileCount } from '../geometry.js';

const Z_PIXMAP = 2;
const ALL_PLANES = 0xffffffff;
/** A caret that blinks does not keep a screen from settling. */
const CARET_PIXELS = 150;

interface Tile {
  raw: Buffer;
  packed: Buffer;
  version: number;
}

/** It goes on counting when an X server is started again. */
let version = 1;

/** The screen in packed tiles, each with the version in which it last changed. It works only when asked. */
export class Tiles {
  /** How often anything more than a caret was seen to be drawn. */
  drawings = 0;
  private readonly ids: { damage: number; region: number };
  private readonly inTurn = pLimit(1);
  private readonly events = new EventEmitter().setMaxListeners(0);
  private readonly dirty = new Set<number>();
  private tiles: (Tile | undefined)[] = [];
  private size: Size = { width: 0, height: 0 };
  private isDamaged = false;

  constructor(private readonly x: XServer) {
    this.ids = { damage: x.client.AllocID(), region: x.client.AllocID() };
    x.fixes.CreateRegion(this.ids.region, []);
    // The X server tells once, and then not again until it has been asked for what was drawn.
    x.damage.Create(this.ids.damage, x.root, x.damage.ReportLevel.NonEmpty);
    x.client.on('event', ({ name }) => name === 'DamageNotify' && this.noteDamage());
    x.ended.addEventListener('abort', () => this.noteDamage());
  }

  reset(size: Size): void {
    this.size = size;
    this.tiles = [];
    this.dirty.clear();
    this.mark({ x: 0, y: 0, ...size });
    this.noteDamage();
  }

  async changeAfter(since: number, signal: AbortSignal): Promise<void> {
    if (!this.isDamaged && this.dirty.size === 0 && since === version) await once(this.events, 'change', { signal });
  }

  /** Learns where the X server has drawn. */
  async collect(): Promise<void> {
    const { x, ids } = this;
    this.isDamaged = false;
    x.damage.Subtract(ids.damage, 0, ids.region);
    const { rectangles } = await x.ask<{ rectangles: Rectangle[] }>((done) => x.fixes.FetchRegion(ids.region, done));
    for (const rectangle of rectangles) this.mark(rectangle);
    if (rectangles.reduce((sum, { width, height }) => sum + width * height, 0) > CARET_PIXELS) this.drawings++;
    if (rectangles.length > 0) this.events.emit('change');
  }

  /** Those that are newer than that version, in a screen of that size. */
  since(known: number): Promise<{ size: Size; version: number; tiles: { index: number; packed: Buffer }[] }> {
    return this.inTurn(async () => {
      let size: Size;
      do {
        await this.collect();
        size = this.size;
        await this.refresh();
      } while (size !== this.size);
      const tiles = this.tiles.flatMap((tile, index) =>
        tile && tile.version > known ? { index, packed: tile.packed } : [],
      );
      return { size, version, tiles };
    });
  }

  private noteDamage(): void {
    this.isDamaged = true;
    this.events.emit('change');
  }

  private mark({ x, y, width, height }: Rectangle): void {
    const { size } = this;
    const right = Math.min(size.width, x + width);
    const bottom = Math.min(size.height, y + height);
    for (let row = Math.floor(Math.max(0, y) / TILE.height); row * TILE.height < bottom; row++) {
      for (let column = Math.floor(Math.max(0, x) / TILE.width); column * TILE.width < right; column++)
        this.dirty.add(row * tileColumns(size) + column);
    }
  }

  private async refresh(): Promise<void> {
    const { x, size, tiles } = this;
    const indexes = [...this.dirty].filter((index) => index < tileCount(size));
    this.dirty.clear();
    const next = version + 1;
    let before: Tile | undefined;
    const fetch = async (index: number): Promise<void> => {
      const box = tileAt(size, index);
      const { data: raw } = await x.ask<{ data: Buffer }>((done) =>
        x.client.GetImage(Z_PIXMAP, x.root, box.x, box.y, box.width, box.height, ALL_PLANES, done),
      );
      if (tiles[index]?.raw.equals(raw)) return;
      // Neighbours are often the same plain colour.
      before = before?.raw.equals(raw) ? before : { raw, packed: deflateRawSync(raw, { level: 1 }), version: next };
      tiles[index] = before;
      version = next;
    };
    const failure = (await Promise.allSettled(indexes.map(fetch))).find(({ status }) => status === 'rejected');
    // A screen that has just shrunk refuses the tiles that it has lost.
    if (failure && size === this.size) throw new Error('The screen could not be read.');
    if (version === next) this.events.emit('change');
  }
}
