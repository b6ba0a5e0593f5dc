// A bare browser around WebKitGTK, run by GJS. Its arguments are the script for frames, and the folder for downloads.
import GLib from 'gi://GLib';
import Gtk from 'gi://Gtk?version=3.0';
import WebKit, { type Download, type WebView } from 'gi://WebKit2?version=4.1';
import { HELPER } from '../page-api.js';
import { serve, tell } from './channel.js';
import { contentManager, inFrame } from './frames.js';
import { Tab } from './tab.js';

const [frameScript = '', downloads = ''] = ARGV;
Gtk.init(null);

const context = new WebKit.WebContext({});
const shared = {
  user_content_manager: contentManager(frameScript),
  website_policies: new WebKit.WebsitePolicies({ autoplay: WebKit.AutoplayPolicy.ALLOW }),
  settings: new WebKit.Settings({
    enable_write_console_messages_to_stdout: true,
    javascript_can_open_windows_automatically: true,
    media_playback_requires_user_gesture: false,
    enable_smooth_scrolling: false,
    enable_page_cache: false,
    default_charset: 'utf-8',
  }),
};
const tabs = new Map<string, Tab>();
const stack = new Gtk.Stack();
const frame = new Gtk.Window({ decorated: false });
frame.add(stack);
frame.move(0, 0);
stack.show();
frame.show();

function tabOf(page: string): Tab {
  const tab = tabs.get(page);
  if (!tab) throw new Error('The tab has closed.');
  return tab;
}

function close(page: string): void {
  const tab = tabOf(page);
  tabs.delete(page);
  tab.answer(false, null);
  tab.view.destroy();
  tell('closed', page);
}

function open(opener?: WebView): Tab {
  const view = new WebKit.WebView({ ...shared, ...(opener ? { related_view: opener } : { web_context: context }) });
  const tab = new Tab(view);
  tabs.set(tab.id, tab);
  view.connect('create', () => open(view).view);
  view.connect('close', () => close(tab.id));
  stack.add(view);
  view.show();
  tell('opened', tab.id);
  return tab;
}

context.connect('download-started', (_self, download: Download) =>
  download.connect('decide-destination', (_download, suggested: string) => {
    const name = suggested.replaceAll('/', '_') || 'download';
    let path = `${downloads}/${name}`;
    for (let copy = 1; GLib.file_test(path, GLib.FileTest.EXISTS); copy++)
      path = `${downloads}/${name.replace(/(\.[^.]*)?$/, `(${copy})$1`)}`;
    download.set_destination(GLib.filename_to_uri(path, null));
    return true;
  }),
);

const loop = new GLib.MainLoop(null, false);
void serve({
  open() {
    const { id, view } = open();
    view.load_uri('about:blank');
    return new Promise((resolve) => view.connect('notify::is-loading', () => view.is_loading || resolve(id)));
  },
  close,
  kill: (page) => tabOf(page).view.terminate_web_process(),
  activate(page) {
    stack.set_visible_child(tabOf(page).view);
    tabOf(page).view.grab_focus();
  },
  describe: (page) => ({ url: tabOf(page).view.uri ?? '', title: tabOf(page).view.title ?? '' }),
  navigate: (page, url) => tabOf(page).view.load_uri(url),
  traverse(page, delta) {
    const { view } = tabOf(page);
    if ((view.get_back_forward_list().get_nth_item(delta)?.get_uri() ?? 'about:blank') === 'about:blank') return false;
    view[delta < 0 ? 'go_back' : 'go_forward']();
    return true;
  },
  reload: (page) => tabOf(page).view.reload(),
  stop: (page) => tabOf(page).view.stop_loading(),
  answer: (page, accept, text) => tabOf(page).answer(accept, text),
  choose: (page, paths) => tabOf(page).choose(paths),
  evaluate: (page, inner, inHelper, expression) =>
    inner === null ? tabOf(page).evaluate(inHelper ? HELPER : null, expression) : inFrame(inner, expression),
  insertText: (page, text) => tabOf(page).view.execute_editing_command_with_argument('InsertText', text),
  resize: ({ width, height }) => frame.resize(width, height),
  capture: (page, shot) => tabOf(page).capture(shot),
}).finally(() => loop.quit());
await loop.runAsync();
