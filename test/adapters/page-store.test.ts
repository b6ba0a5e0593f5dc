import { createCipheriv } from 'node:crypto';
import { linkSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { keptLayers, MAX_LAYERS } from '../../src/adapters/qemu/kept-layers.js';
import { MigrationStream } from '../../src/adapters/qemu/migration-stream.js';
import { PACK_PAGES, PAGE_BYTES, readPageMap } from '../../src/adapters/qemu/pages/page-map.js';
import { MAX_PACKS, PageWriter, RUN_PAGES } from '../../src/adapters/qemu/pages/page-writer.js';
import { SavedMemory } from '../../src/adapters/qemu/pages/saved-memory.js';
import { unpackMemory } from '../../src/adapters/qemu/unpacked-memory.js';
import { scratch } from '../support/folders.js';
import { damaged, seeded, UNHURRIED } from '../support/seeded.js';

const signal = new AbortController().signal;
const pagesOf = (memory, first, count) => memory.subarray(first * PAGE_BYTES, (first + count) * PAGE_BYTES);

function noise(seed, pages) {
  const key = Buffer.alloc(16);
  key.writeUInt32LE(seed);
  return createCipheriv('aes-128-ctr', key, key).update(Buffer.alloc(pages * PAGE_BYTES));
}

const FILLS = {
  noise,
  zeros: (_seed, pages) => Buffer.alloc(pages * PAGE_BYTES),
  text: (seed, pages) => Buffer.alloc(pages * PAGE_BYTES, `line ${seed} of some text\n`),
};

/** A memory that is saved again and again. Only the latest snapshot is kept. */
function line(memory, { hasBase }) {
  const root = scratch();
  let count = 0;
  let folder = join(root, '0');
  mkdirSync(folder);
  if (hasBase) writeFileSync(join(folder, 'ram'), memory);
  return {
    packs: () => readdirSync(folder).filter((name) => name.startsWith('pack-')),
    packBytes() {
      return this.packs().reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
    },
    /** Gives the bytes of the new packs. `draft` is what an earlier pass saw of the memory. */
    async save(draft?: Buffer) {
      const parent = folder;
      mkdirSync((folder = join(root, String(++count))));
      for (const name of readdirSync(parent)) if (name !== 'pages') linkSync(join(parent, name), join(folder, name));
      await using saved = new SavedMemory(folder, await readPageMap(parent, memory.length));
      rmSync(parent, { recursive: true });
      let added = 0;
      const writer = new PageWriter(saved, { deflates: true, charge: (bytes) => (added += bytes) });
      for (const pass of draft ? [draft, memory] : [memory])
        for (let first = 0; first * PAGE_BYTES < pass.length; first += RUN_PAGES)
          await writer.add(first, pagesOf(pass, first, RUN_PAGES), signal);
      await writer.finish(signal);
      return added;
    },
    async isExact() {
      const file = join(root, 'unpacked');
      rmSync(file, { force: true });
      await unpackMemory(folder, memory.length, file, signal);
      return readFileSync(file).equals(memory);
    },
  };
}

describe('saved memory', () => {
  const PAGES = 600;
  const edit = fc.record({
    first: fc.nat(PAGES - 1),
    count: fc.integer({ min: 1, max: 300 }),
    fill: fc.constantFrom(...Object.values(FILLS)),
    seed: fc.nat(5),
  });
  const saves = fc.array(fc.tuple(fc.array(edit, { maxLength: 5 }), fc.boolean()), { minLength: 1, maxLength: 6 });

  test('each save of a line unpacks exactly, with its parent gone', UNHURRIED, async () => {
    const property = fc.asyncProperty(fc.boolean(), saves, async (hasBase, steps) => {
      const memory = Buffer.concat([noise(99, PAGES / 2), FILLS.zeros(0, PAGES / 2)]);
      const saved = line(memory, { hasBase });
      for (const [edits, hasDraft] of steps) {
        for (const { first, count, fill, seed } of edits) fill(seed, count).copy(memory, first * PAGE_BYTES);
        await saved.save(hasDraft ? noise(7, 100) : undefined);
        expect(await saved.isExact()).toBe(true);
      }
    });
    await fc.assert(property, seeded(12));
  });

  test('equal pages and zeros cost nothing, a small change is deflated, and a large one fills several packs', async () => {
    const memory = Buffer.concat([noise(1, 100), FILLS.zeros(0, PACK_PAGES + 500)]);
    const saved = line(memory, { hasBase: true });
    memory.fill(0, 0, 10 * PAGE_BYTES);
    expect(await saved.save()).toBe(0);
    FILLS.text(1, 100).copy(memory);
    expect(await saved.save()).toBeLessThan(10 * PAGE_BYTES);
    noise(2, PACK_PAGES + 70).copy(memory, 200 * PAGE_BYTES);
    expect(await saved.save()).toBe((PACK_PAGES + 70) * PAGE_BYTES);
    expect([await saved.save(), saved.packs().length, await saved.isExact()]).toEqual([0, 3, true]);
  });

  test('packs and their unused pages do not pile up', async () => {
    const memory = Buffer.alloc(128 * PAGE_BYTES);
    const saved = line(memory, { hasBase: false });
    for (let step = 0; step < 50; step++) {
      noise(step, 1).copy(memory, step * PAGE_BYTES);
      await saved.save();
      expect(saved.packs().length).toBeLessThanOrEqual(MAX_PACKS);
    }
    // Each of these leaves one page of its pack in use.
    for (let step = 0; step < 20; step++) {
      noise(100 + step, 64 - step).copy(memory, (64 + step) * PAGE_BYTES);
      await saved.save();
    }
    expect(saved.packBytes()).toBeLessThan(2 * memory.length);
    expect(await saved.isExact()).toBe(true);
  });
});

describe('a migration stream', () => {
  const PAGES = 300;
  const word = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const long = (value) => Buffer.concat([word(0), word(value)]);
  const name = (text) => Buffer.concat([Buffer.of(text.length), Buffer.from(text)]);
  const record = fc.record({
    block: fc.constantFrom('ram', 'ram', 'pc.bios'),
    page: fc.nat(PAGES - 1),
    fill: fc.nat(3),
  });

  function streamOf(parts) {
    let last;
    const bytesOf = ({ block, page, fill }) => {
      const isSame = last === block;
      last = block;
      const head = long(page * PAGE_BYTES + (fill ? 0x8 : 0x2) + (isSame ? 0x20 : 0));
      return [head, ...(isSame ? [] : [name(block)]), fill ? Buffer.alloc(PAGE_BYTES, fill) : Buffer.of(0)];
    };
    const pieces = (bytes, isKept = true) => bytes.map((piece) => ({ piece, isKept }));
    const end = [long(0x10), Buffer.of(0x7e), word(2)];
    const blocks = [name('ram'), long(PAGES * PAGE_BYTES), long(0), name('pc.bios'), long(PAGE_BYTES), long(0)];
    const all = [
      ...pieces([Buffer.from('QEVM'), word(3), Buffer.of(7), word(7), Buffer.from('microvm')]),
      ...pieces([Buffer.of(5), name('configuration/target-page-bits'), word(1), word(12)]),
      ...pieces([Buffer.of(5), name('configuration/capabilities'), word(1), word(1), name('x-ignore-shared')]),
      ...pieces([Buffer.of(1), word(2), name('ram'), word(0), word(4), long((PAGES + 1) * PAGE_BYTES + 0x4)]),
      ...pieces([...blocks, long(0x200), ...end]),
      ...parts.flatMap((records, index) => [
        ...pieces([Buffer.of(index === parts.length - 1 ? 3 : 2), word(2)]),
        ...records.flatMap((each) => pieces(bytesOf(each), each.block !== 'ram')),
        ...pieces(end),
      ]),
      ...pieces([Buffer.of(4), word(0), name('timer'), noise(1, 3)]),
    ];
    const joined = (list) => Buffer.concat(list.map(({ piece }) => piece));
    return { stream: joined(all), state: joined(all.filter(({ isKept }) => isKept)) };
  }

  function split(stream, chunkBytes) {
    const parser = new MigrationStream(PAGES * PAGE_BYTES);
    const runs = [];
    for (let at = 0; at < stream.length; at += chunkBytes)
      runs.push(...parser.push(stream.subarray(at, at + chunkBytes)));
    const { runs: last, state } = parser.end();
    const memory = Buffer.alloc(PAGES * PAGE_BYTES, 9);
    for (const { first, pages } of [...runs, ...last]) {
      expect(pages.length).toBeLessThanOrEqual(RUN_PAGES * PAGE_BYTES);
      expect(pages.copy(memory, first * PAGE_BYTES)).toBe(pages.length);
    }
    return { memory, state };
  }

  test('gives the last contents of each page, and keeps all else, however it is cut', UNHURRIED, () => {
    const firstPass = Array.from({ length: PAGES }, (_, page) => ({ block: 'ram', page, fill: page % 7 ? 0 : 4 }));
    const parts = fc.array(fc.array(record, { maxLength: 20 }), { minLength: 1, maxLength: 4 });
    const property = fc.property(parts, fc.integer({ min: 100, max: 70_000 }), (later, chunkBytes) => {
      const { stream, state } = streamOf([firstPass, ...later]);
      const memory = Buffer.alloc(PAGES * PAGE_BYTES);
      for (const { block, page, fill } of [...firstPass, ...later.flat()])
        if (block === 'ram') pagesOf(memory, page, 1).fill(fill);
      const found = split(stream, chunkBytes);
      expect([found.memory.equals(memory), found.state.equals(state)]).toEqual([true, true]);
    });
    fc.assert(property, seeded(25));
  });

  test('that is damaged is refused in words, and never gives a page outside the memory', UNHURRIED, () => {
    const { stream } = streamOf([[0, 1, PAGES - 1].map((page) => ({ block: 'ram', page, fill: 0 }))]);
    const property = fc.property(damaged(stream.subarray(0, 320)), (bytes) => {
      try {
        split(bytes, 64);
      } catch (error) {
        expect(error.message).toMatch(/^QEMU's saved state cannot be read/);
      }
    });
    fc.assert(property, seeded(100));
    expect(() => split(streamOf([[{ block: 'ram', page: PAGES, fill: 1 }]]).stream, 999)).toThrow(/outside the memory/);
    expect(() => split(stream.subarray(0, 230), 999)).toThrow(/cut short/);
  });
});

test('a thousand small changes keep the chain of layers short, and never rewrite a large layer', () => {
  let sizes = [100_000];
  let written = 0;
  for (let step = 0; step < 1000; step++) {
    const kept = keptLayers(sizes);
    const layer = sizes.slice(kept).reduce((sum, size) => sum + size, 1);
    sizes = [...sizes.slice(0, kept), layer];
    written += layer;
    expect([sizes[0], sizes.length <= MAX_LAYERS]).toEqual([100_000, true]);
  }
  expect(written).toBeLessThan(8 * 1000);
});
