import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import which from 'which';
import { CHROMIUM_OFF_FEATURES } from '../../src/surfaces/shared/driver/quiet-browsers.js';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const PATIENCE_MS = Number(process.env.RIGYARD_TEST_PATIENCE_MS ?? 120_000);

export function launchChromium() {
  // It resolves no name, so it can reach only the servers of the tests.
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost', '--no-proxy-server'];
  const frugal = ['--disable-gpu', `--disable-features=${CHROMIUM_OFF_FEATURES.join()}`];
  return chromium.launch({ executablePath: which.sync('chromium'), args: [...args, ...frugal] });
}

/** One person's own browser. */
export class Person {
  page: Page;
  /** Uncaught errors, and what the page's policy blocked. */
  faults: string[] = [];

  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(PATIENCE_MS);
    page.on('pageerror', (error) => this.faults.push(error.message));
    page.on('console', (message) => /Content Security Policy/.test(message.text()) && this.faults.push(message.text()));
  }

  button = (name) => this.page.getByRole('button', { name, exact: true });
  press = (name) => this.button(name).click();
  field = (name) => this.page.getByLabel(name, { exact: true });
  tab = (name) => this.page.getByRole('tab', { name }).click();
  sees = (text) => this.page.getByText(text).filter({ visible: true }).first().waitFor();
  /** A toast goes by itself, so the page keeps the words of each. */
  isTold = (words) =>
    this.page.waitForFunction((each) => [...window.toasts].some((text) => text.includes(each)), words, { polling: 50 });
  text = () => this.page.locator('body').innerText();
  clipboard = () => this.page.evaluate(() => navigator.clipboard.readText());
  holds = (text) => this.page.evaluate((each) => navigator.clipboard.writeText(each), text);

  /** The colour in the middle of the picture. */
  colour = () =>
    this.page.locator('.picture canvas').evaluate((canvas) => {
      const [r, g, b] = canvas.getContext('2d').getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data;
      return { '1,0,0': 'red', '0,1,0': 'green', '0,0,1': 'blue' }[[r, g, b].map((each) => +(each > 128)).join()];
    });

  async drop(selector, files: Record<string, string>, position = { x: 20, y: 20 }) {
    const { x, y } = await this.page.locator(selector).boundingBox();
    const dataTransfer = await this.page.evaluateHandle((given) => {
      const data = new DataTransfer();
      for (const [name, text] of Object.entries(given)) data.items.add(new File([text], name));
      return data;
    }, files);
    await this.page.dispatchEvent(selector, 'drop', { dataTransfer, clientX: x + position.x, clientY: y + position.y });
  }

  async download(cause) {
    const [download] = await Promise.all([this.page.waitForEvent('download'), cause()]);
    return { name: download.suggestedFilename(), text: readFileSync(await download.path(), 'utf8') };
  }

  async expectAccessible() {
    await this.page.evaluate(AXE);
    const violations = await this.page.evaluate(async () => {
      const finite = document.getAnimations().filter(({ effect }) => effect.getTiming().iterations < Infinity);
      await Promise.allSettled(finite.map(({ finished }) => finished));
      // Menus and dialogs are drawn at the end of the page, outside its landmarks.
      return (await axe.run({ rules: { region: { enabled: false } } })).violations;
    });
    expect(
      violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    ).toEqual([]);
  }
}

/** A real Chromium for a suite. Gives the function that opens it for one more person. */
export function sharedChromium() {
  let browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  const visitor = async ({ platform, ...options } = {}) => {
    const usual = { viewport: { width: 1400, height: 850 }, reducedMotion: 'reduce' };
    const context = await browser.newContext({
      ...usual,
      permissions: ['clipboard-read', 'clipboard-write'],
      ...options,
    });
    if (platform) await context.addInitScript(`Object.defineProperty(navigator, 'platform', { value: '${platform}' })`);
    await context.addInitScript(() => {
      window.toasts = new Set();
      const note = () =>
        document.querySelectorAll('.mantine-Notification-root').forEach((each) => toasts.add(each.textContent));
      new MutationObserver(note).observe(document, { childList: true, subtree: true });
    });
    const person = new Person(await context.newPage());
    onTestFinished(async () => {
      await context.close();
      expect(person.faults).toEqual([]);
    });
    return person;
  };
  /** At a `watch_url`, or a path within the console. */
  const signedIn = async (yard, place = '', options = {}) => {
    const person = await visitor(options);
    const link = new URL((await yard.signInLink()).url);
    await person.page.goto(new URL(place, link).href + link.hash);
    await person.page.getByRole('button', { name: /: preferences$/ }).waitFor();
    return person;
  };
  return { visitor, signedIn };
}
