import type { Driver } from './drivers.js';

type Task = (browser: Driver, site: string) => Promise<void>;

const LEAVES = { leaves: true };
const NEW_TODO = 'What needs to be done?';

async function addTodos(browser: Driver, url: string, titles: string[]): Promise<void> {
  await browser.open(url);
  for (const title of titles) await browser.enter(NEW_TODO, title);
}

/** On Debian's python3-doc, and on the apps of the packages todomvc and reveal.js. Each checks its own outcome. */
export const TASKS: Record<string, Task> = {
  async 'follow links to a built-in function'(browser, site) {
    await browser.open(`${site}/python/index.html`);
    await browser.click('link', 'Library Reference', LEAVES);
    await browser.click('link', 'Built-in Functions', LEAVES);
    await browser.expect('absolute value', /Return the absolute value of a number/);
  },
  async 'search the manual'(browser, site) {
    await browser.open(`${site}/python/index.html`);
    await browser.enter('Quick search', 'zoneinfo', LEAVES);
    await browser.waitFor('Search finished');
    await browser.click('link', 'zoneinfo.available_timezones', LEAVES);
    await browser.expect('valid keys', /all the valid keys for IANA time zones/);
  },
  async 'look up a method on a long page'(browser, site) {
    await browser.open(`${site}/python/library/stdtypes.html`);
    await browser.expect('titlecased version of the string', /words start with an uppercase character/);
  },
  async 'page through the tutorial'(browser, site) {
    await browser.open(`${site}/python/tutorial/index.html`);
    for (let page = 0; page < 2; page++) await browser.click('link', 'next', LEAVES);
    await browser.expect('Invoking the Interpreter', /2\.1\. Invoking the Interpreter/);
  },
  async 'follow a cross-reference'(browser, site) {
    await browser.open(`${site}/python/library/json.html`);
    await browser.click('link', 'marshal', LEAVES);
    await browser.expect('binary format', /read and write Python values in a binary format/);
  },
  async 'look up a term'(browser, site) {
    await browser.open(`${site}/python/index.html`);
    await browser.click('link', 'Glossary', LEAVES);
    await browser.expect('Easier to ask', /Easier to ask for forgiveness than permission/);
  },
  async 'add to-dos, in plain JavaScript'(browser, site) {
    await addTodos(browser, `${site}/todomvc/examples/vanillajs/`, ['Buy milk', 'Walk dog', 'Call home']);
    await browser.expect('items left', /\b3\W+(text: )?items left/);
  },
  async 'filter to-dos, in React'(browser, site) {
    await addTodos(browser, `${site}/todomvc/examples/react/`, ['Buy milk', 'Walk dog']);
    await browser.click('link', 'Completed');
    await browser.click('link', 'Active');
    await browser.expect('Walk dog', /Walk dog/);
  },
  async 'complete all to-dos, in Backbone'(browser, site) {
    await addTodos(browser, `${site}/todomvc/examples/backbone/`, ['Buy milk', 'Walk dog']);
    await browser.click('checkbox', 'Mark all as complete');
    await browser.expect('items left', /\b0\W+(text: )?items left/);
  },
  async 'step through slides'(browser, site) {
    await browser.open(`${site}/reveal.js/index.html`);
    await browser.click('button', 'next slide');
    await browser.expect('Slide 2', /Slide 2/);
  },
};
