import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { TomlError } from 'smol-toml';
import { pack } from 'tar-stream';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { flatten, mergeLayers } from '../../src/adapters/custom-images/layers.js';
import { parseAction } from '../../src/plugin/action-input.js';
import { RigyardError } from '../../src/protocol/errors.js';
import { scratch } from '../support/folders.js';
import { layer } from '../support/image-registry.js';
import { parseSettings, SURFACES } from '../support/scope.js';
import { damaged, seeded, UNHURRIED } from '../support/seeded.js';
import { PARSERS } from './parsers.js';

/** At this length, work that grows with the square takes minutes, and any other a moment. */
const LONG_CHARS = 400_000;
const HANG_MS = 30_000;

function rethrowUnlessClear(error) {
  if (!(error instanceof RigyardError) || error.code === 'internal') throw error;
}

/** Undefined if it was refused clearly. */
function read(parse, text) {
  try {
    return parse(text);
  } catch (error) {
    return rethrowUnlessClear(error);
  }
}

/** A test's own time limit cannot end a regular expression. */
const withoutHanging = (work) => runInNewContext('work()', { work }, { timeout: HANG_MS });

/** The sample with a few stretches replaced: by others of its own, by signs, or by anything. */
function garbled(sample: string) {
  const place = fc.nat(sample.length);
  const piece = fc.oneof(
    fc.tuple(place, fc.nat(8)).map(([start, length]) => sample.slice(start, start + length)),
    fc.constantFrom(...' \t\n\0./:@*%[]\\"-09'.split(''), '\ud800', 'İ', '__proto__', 'constructor', '9'.repeat(30)),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  return fc
    .array(fc.tuple(place, fc.nat(3), piece), { minLength: 1, maxLength: 4 })
    .map((edits) => edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), sample));
}

describe.each(PARSERS)('%s', (_what, sample, parse, stable) => {
  test('is read or refused clearly, however it is garbled', UNHURRIED, () => {
    expect(parse(sample)).toBeTruthy();
    const property = fc.property(garbled(sample), (text) => {
      const value = read(parse, text);
      if (stable && value !== undefined) expect(parse(value)).toBe(value);
    });
    fc.assert(property, seeded(200));
  });

  test('does not hang on a long run of any part', UNHURRIED, () => {
    const property = fc.property(fc.nat(sample.length - 1), fc.integer({ min: 1, max: 3 }), (at, length) => {
      const run = sample.slice(at, at + length);
      const start = sample.slice(0, at) + run.repeat(LONG_CHARS / run.length);
      for (const end of ['!', sample.slice(at)]) withoutHanging(() => read(parse, start + end));
    });
    const { numRuns, seed } = seeded(5);
    fc.assert(property, { seed, numRuns: Math.min(numRuns, 6 * sample.length), endOnFailure: true });
  });
});

const ACTIONS = SURFACES.flatMap((surface) =>
  Object.entries(surface.actions).map(([action, { input }]) => ({ surface, action, input })),
);

test("no field of any surface's action hangs on a long text", () => {
  const texts = [' ', '/', 'a.', '0'].map((run) => `a${run.repeat(LONG_CHARS / run.length)}\0!`);
  // Surfaces share many.
  const fields = new Map(
    ACTIONS.flatMap(({ action, input }) =>
      Object.entries(input.shape).map(([name, field]) => [field, `${action} ${name}`]),
    ),
  );
  const hangs = (field) => {
    try {
      return !withoutHanging(() => texts.map((text) => [z.safeParse(field, text), z.safeParse(field, [text])]));
    } catch {
      return true;
    }
  };
  expect([...fields].flatMap(([field, name]) => (hangs(field) ? [name] : []))).toEqual([]);
});

test('an action with any values in its fields is read or refused clearly', UNHURRIED, () => {
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.json({ maxDepth: 2 }),
    fc.nat(9),
    fc.constantFrom('a', 'a1', ''),
  );
  const property = fc.property(
    fc.constantFrom(...ACTIONS),
    fc.array(fc.tuple(fc.nat(), value), { maxLength: 4 }),
    ({ surface, action, input }, values) => {
      const names = [...Object.keys(input.shape), 'constructor'];
      const request = {
        action,
        ...Object.fromEntries(values.map(([index, each]) => [names[index % names.length], each])),
      };
      const parsed = read((given) => parseAction(surface, given, true), request);
      if (parsed) expect(JSON.stringify(parsed.action.record(parsed.input))).toMatch(/^\{/);
    },
  );
  fc.assert(property, seeded(1000));
});

test('garbled settings are read or refused clearly', UNHURRIED, () => {
  const sample = `[server]\npublic_url = "https://a.test"\norigins = ["https://b.test"]\npeer_address = "a.test:1"\n[gate]\nallow = ["npm"]\nhosts.a.test = "203.0.113.7"\n[terminal]\nidle = "5m"\n[libvirt]\nuri = "qemu:///session?socket=/a"\n[images]\nmirror = "http://a.test/debian"\n`;
  const parse = (text) => {
    try {
      return parseSettings(text);
    } catch (error) {
      return error instanceof TomlError ? undefined : rethrowUnlessClear(error);
    }
  };
  expect(parse(sample)).toBeTruthy();
  fc.assert(
    fc.property(garbled(sample), (text) => void parse(text)),
    seeded(200),
  );
});

test('any layers, damaged or whole, give one tar with no way out, or a clear refusal', UNHURRIED, async () => {
  const folder = scratch();
  const path = fc
    .array(fc.constantFrom('a', 'b', '..', '.', '', '.wh.a', '.wh..wh..opq'), { minLength: 1, maxLength: 4 })
    .map((parts) => parts.join('/') || '/');
  const header = fc.record({ type: fc.constantFrom('directory', 'symlink', 'link', 'fifo'), linkname: path });
  const entries = fc.array(fc.tuple(path, fc.oneof(fc.constant('text'), header)), { minLength: 1, maxLength: 8 });
  const property = fc.asyncProperty(
    fc.array(entries, { maxLength: 3 }),
    fc.gen(),
    fc.boolean(),
    async (layers, draw, damages) => {
      const tars = await Promise.all(layers.map(layer));
      const files = tars.map((_tar, index) => join(folder, `${index}`));
      for (const [index, tar] of tars.entries()) writeFileSync(files[index], damages ? draw(damaged, tar) : tar);
      const survey = await mergeLayers(files).catch(rethrowUnlessClear);
      if (!survey) return;
      await flatten(files, survey.tree, pack().resume());
      for (const [name] of survey.tree.entries()) expect(name).not.toMatch(/(^|\/)\.{0,2}(\/|$)/);
    },
  );
  await fc.assert(property, { ...seeded(40), timeout: HANG_MS, endOnFailure: true });
});
