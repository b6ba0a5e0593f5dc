import Gdk, { type Pixbuf } from 'gi://Gdk?version=3.0';
import WebKit, {
  type Decision,
  type FileChooser,
  type Request,
  type Resource,
  type Response,
  type ScriptDialog,
  type WebView,
} from 'gi://WebKit2?version=4.1';
import GLib from 'gi://GLib';
import type { WebKitApi } from '../shell-api.js';
import { finished, tell } from './channel.js';

/** In the order of WebKit's own numbers. */
const DIALOG_TYPES = ['alert', 'confirm', 'prompt', 'beforeunload'];
const BILINEAR = 2;

let lastId = 0;

const jpegOf = (picture: Pixbuf, quality: number): string =>
  GLib.base64_encode(picture.save_to_bufferv('jpeg', ['quality'], [String(quality)])[1]);

/** One web view, and what it has left waiting for an answer. */
export class Tab {
  readonly id = String(++lastId);
  private dialog: ScriptDialog | undefined;
  private chooser: FileChooser | undefined;

  constructor(readonly view: WebView) {
    // A menu or a list that no still shows would take the next click.
    for (const signal of ['context-menu', 'print']) view.connect(signal, () => true);
    view.connect('show-option-menu', (_self, menu: { close(): void }) => {
      menu.close();
      return true;
    });
    // No one could answer the prompt, so the page gets the refusal.
    view.connect('authenticate', (_self, request: { authenticate(credential: null): void }) => {
      request.authenticate(null);
      return true;
    });
    view.connect('web-process-terminated', () => tell('crashed', this.id));
    view.connect('script-dialog', (_self, dialog: ScriptDialog) => {
      this.dialog = dialog.ref();
      tell('dialog', this.id, {
        type: DIALOG_TYPES[dialog.get_dialog_type()] ?? 'alert',
        message: dialog.get_message(),
      });
      return true;
    });
    view.connect('run-file-chooser', (_self, chooser: FileChooser) => {
      this.chooser = chooser;
      tell('chooser', this.id, chooser.select_multiple);
      return true;
    });
    view.connect('decide-policy', (_self, decision: Decision, type: number) => {
      if (type !== WebKit.PolicyDecisionType.RESPONSE) return false;
      const response = decision.get_response();
      const attached = /^\s*attachment/i.test(response.get_http_headers()?.get_one('content-disposition') ?? '');
      const shows = decision.is_mime_type_supported() && response.mime_type !== 'application/pdf';
      if (!attached && (shows || response.status_code === 204 || response.status_code >= 400)) return false;
      decision.download();
      return true;
    });
    this.followLoads();
  }

  answer(accept: boolean, text: string | null): void {
    const { dialog } = this;
    this.dialog = undefined;
    const type = DIALOG_TYPES[dialog?.get_dialog_type() ?? 0];
    if (type === 'prompt' && accept) dialog?.prompt_set_text(text ?? dialog.prompt_get_default_text());
    if (type === 'confirm' || type === 'beforeunload') dialog?.confirm_set_confirmed(accept);
    dialog?.close();
  }

  choose(paths: string[]): void {
    if (!this.chooser) throw new Error('WebKit opened no file chooser.');
    // It decodes each path as if it were a URL.
    this.chooser.select_files(paths.map((path) => path.replaceAll('%', '%25')));
    this.chooser = undefined;
  }

  async evaluate(world: string | null, expression: string): Promise<string> {
    const { view } = this;
    const value = await finished(
      (done) => view.call_async_javascript_function(`return ${expression}`, -1, null, world, null, null, done),
      (result) => view.call_async_javascript_function_finish(result),
    );
    return value.is_string() ? value.to_string() : '';
  }

  async capture({ part, scale, quality }: Parameters<WebKitApi['capture']>[1]): Promise<string> {
    const { view } = this;
    // The page's process waits for the answer, but the screen still has its picture.
    if (this.dialog) {
      const shown = view.get_window();
      return jpegOf(Gdk.pixbuf_get_from_window(shown, 0, 0, shown.get_width(), shown.get_height()), quality);
    }
    const { FULL_DOCUMENT, VISIBLE } = WebKit.SnapshotRegion;
    const surface = await finished(
      (done) => view.get_snapshot(part && !part.inView ? FULL_DOCUMENT : VISIBLE, 0, null, done),
      (result) => view.get_snapshot_finish(result),
    );
    const { x, y, width, height } = (part?.inView ? { ...part, ...part.inView } : part) ?? {
      x: 0,
      y: 0,
      width: surface.getWidth(),
      height: surface.getHeight(),
    };
    const whole = Gdk.pixbuf_get_from_surface(surface, x, y, width, height);
    const picture =
      scale === 1
        ? whole
        : whole.scale_simple(Math.round(width * scale) || 1, Math.round(height * scale) || 1, BILINEAR);
    return jpegOf(picture, quality);
  }

  private followLoads(): void {
    const { view, id } = this;
    const { STARTED, COMMITTED, FINISHED } = WebKit.LoadEvent;
    view.connect('load-changed', (_self, event: number) => {
      if (event === STARTED || event === COMMITTED) tell('progress', id, event === STARTED ? 'asked' : 'arriving');
      // A load that another has replaced ends too.
      else if (event === FINISHED && !view.is_loading) tell('progress', id, 'idle');
    });
    view.connect('notify::is-loading', () => tell('progress', id, view.is_loading ? 'asked' : 'idle'));
    view.connect('load-failed', (_self, _event: number, _uri: string, error: GError) => {
      const { NetworkError, PolicyError } = WebKit;
      const harmless =
        error.matches(NetworkError, NetworkError.CANCELLED) ||
        error.matches(PolicyError, PolicyError.FRAME_LOAD_INTERRUPTED_BY_POLICY_CHANGE);
      if (!harmless) tell('progress', id, 'idle', error.message);
      return true;
    });
    view.connect('resource-load-started', (_self, resource: Resource, first: Request) => {
      const request = String(++lastId);
      const begin = (each: Request): void =>
        tell('request', id, request, each.get_http_method() ?? 'GET', each.get_uri());
      begin(first);
      resource.connect('sent-request', (_resource, next: Request, redirect: Response | null) => {
        if (!redirect) return;
        tell('response', request, redirect.status_code, true);
        begin(next);
      });
      resource.connect('notify::response', () => tell('response', request, resource.response?.status_code ?? 0, false));
      resource.connect('failed', (_resource, error: GError) => tell('response', request, error.message, true));
      resource.connect('finished', () => tell('response', request, 'failed', true));
    });
  }
}
