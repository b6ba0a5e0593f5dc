import { invalid } from '../protocol/errors.js';
import type { ActionInput, ActionOutput, SurfaceTypes } from './actions.js';
import type { Abortable } from './endpoint.js';
import type { Rig } from './rig.js';

/** Each method's action. The compiler asks for a row when the surface gains one. */
const ACTIONS = {
  navigate: 'navigate',
  back: 'back',
  forward: 'forward',
  reload: 'reload',
  tabs: 'tabs',
  tabNew: 'tab_new',
  tabSelect: 'tab_select',
  tabClose: 'tab_close',
  dialog: 'dialog',
  setViewport: 'set_viewport',
  extract: 'extract',
  screenshot: 'screenshot',
  waitFor: 'wait_for',
  evaluate: 'evaluate',
  click: 'click',
  hover: 'hover',
  drag: 'drag',
  fill: 'fill',
  fillForm: 'fill_form',
  select: 'select',
  type: 'type',
  key: 'key',
  scroll: 'scroll',
  clipboardRead: 'clipboard_read',
  clipboardWrite: 'clipboard_write',
  upload: 'upload',
  drop: 'drop',
  download: 'download',
  batch: 'batch',
} as const satisfies { [Name in keyof PageActions as CamelCase<Name>]: Name };

type PageActions = SurfaceTypes['pageActions'];
type CamelCase<Name> = Name extends `${infer First}_${infer Rest}` ? `${First}${Capitalize<CamelCase<Rest>>}` : Name;
type Method<Input, Output> = object extends Input
  ? (fields?: Input, options?: Abortable) => Promise<Output>
  : (fields: Input, options?: Abortable) => Promise<Output>;

/** A method for each action of the browser, which takes that action's fields. */
export type Browser = {
  [Name in keyof typeof ACTIONS]: Method<
    ActionInput<(typeof ACTIONS)[Name], PageActions>,
    ActionOutput<(typeof ACTIONS)[Name], PageActions>
  >;
};

/** @internal */
export function browserOf(rig: Rig): Browser {
  const methods = Object.entries(ACTIONS).map(([name, action]) => [
    name,
    (fields: object = {}, options?: Abortable) => {
      if (typeof fields === 'object') return rig.act({ ...fields, action } as never, options);
      return Promise.reject(invalid(`${name} takes an object with the fields of the action ${action}.`));
    },
  ]);
  return Object.fromEntries(methods);
}
