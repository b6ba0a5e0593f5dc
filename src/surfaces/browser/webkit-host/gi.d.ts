// The parts of GTK and WebKitGTK that the host uses, as GJS offers them.
declare const ARGV: string[];

interface GObject {
  connect<Args extends unknown[]>(signal: string, handler: (self: this, ...args: Args) => unknown): number;
}

/** How GIO ends work that it does in the background. */
type GDone = (source: unknown, result: unknown) => void;

interface GError {
  message: string;
  matches(domain: unknown, code: number): boolean;
}

declare module 'gi://GLib' {
  const GLib: {
    PRIORITY_DEFAULT: number;
    base64_encode(bytes: Uint8Array): string;
    file_get_contents(path: string): [boolean, Uint8Array];
    file_test(path: string, test: number): boolean;
    FileTest: { EXISTS: number };
    filename_to_uri(path: string, host: null): string;
    MainLoop: new (context: null, running: boolean) => { runAsync(): Promise<void>; quit(): void };
  };
  export default GLib;
}

declare module 'gi://Gio' {
  const Gio: {
    DataInputStream: new (properties: {
      base_stream: unknown;
    }) => {
      read_line_async(priority: number, cancellable: null, done: GDone): void;
      read_line_finish_utf8(result: unknown): [string | null, number];
    };
  };
  export default Gio;
}

declare module 'gi://GioUnix' {
  const GioUnix: {
    InputStream: new (properties: { fd: number }) => unknown;
    OutputStream: new (properties: { fd: number }) => { write_all(bytes: Uint8Array, cancellable: null): void };
  };
  export default GioUnix;
}

declare module 'gi://Gtk?version=3.0' {
  export interface Widget extends GObject {
    show(): void;
    destroy(): void;
    grab_focus(): void;
  }
  const Gtk: {
    init(argv: null): void;
    Window: new (properties: {
      decorated: boolean;
    }) => Widget & {
      add(child: Widget): void;
      move(x: number, y: number): void;
      resize(width: number, height: number): void;
    };
    Stack: new () => Widget & { add(child: Widget): void; set_visible_child(child: Widget): void };
  };
  export default Gtk;
}

declare module 'gi://Gdk?version=3.0' {
  export interface Surface {
    getWidth(): number;
    getHeight(): number;
  }
  export interface Pixbuf {
    scale_simple(width: number, height: number, interpolation: number): Pixbuf;
    save_to_bufferv(type: string, keys: string[], values: string[]): [boolean, Uint8Array];
  }
  export interface Window {
    get_width(): number;
    get_height(): number;
  }
  const Gdk: {
    pixbuf_get_from_surface(surface: Surface, x: number, y: number, width: number, height: number): Pixbuf;
    pixbuf_get_from_window(window: Window, x: number, y: number, width: number, height: number): Pixbuf;
  };
  export default Gdk;
}

declare module 'gi://JavaScriptCore?version=4.1' {
  export interface Value {
    is_string(): boolean;
    to_string(): string;
    get_context(): unknown;
  }
  const JavaScriptCore: { Value: { new_string(context: unknown, text: string): Value } };
  export default JavaScriptCore;
}

declare module 'gi://WebKit2?version=4.1' {
  import type { Surface, Window } from 'gi://Gdk?version=3.0';
  import type { Widget } from 'gi://Gtk?version=3.0';
  import type { Value } from 'gi://JavaScriptCore?version=4.1';

  export interface WebView extends Widget {
    uri: string | null;
    title: string | null;
    is_loading: boolean;
    get_window(): Window;
    load_uri(uri: string): void;
    reload(): void;
    stop_loading(): void;
    go_back(): void;
    go_forward(): void;
    get_back_forward_list(): { get_nth_item(index: number): { get_uri(): string } | null };
    terminate_web_process(): void;
    execute_editing_command_with_argument(command: string, argument: string): void;
    call_async_javascript_function(
      body: string,
      length: number,
      args: null,
      world: string | null,
      source: null,
      cancellable: null,
      done: GDone,
    ): void;
    call_async_javascript_function_finish(result: unknown): Value;
    get_snapshot(region: number, options: number, cancellable: null, done: GDone): void;
    get_snapshot_finish(result: unknown): Surface;
  }
  export interface ScriptDialog {
    ref(): ScriptDialog;
    get_dialog_type(): number;
    get_message(): string;
    prompt_get_default_text(): string;
    prompt_set_text(text: string): void;
    confirm_set_confirmed(confirmed: boolean): void;
    close(): void;
  }
  export interface FileChooser {
    select_multiple: boolean;
    select_files(paths: string[]): void;
    cancel(): void;
  }
  export interface Request {
    get_uri(): string;
    get_http_method(): string | null;
  }
  export interface Response {
    status_code: number;
    mime_type: string;
    get_http_headers(): { get_one(name: string): string | null } | null;
  }
  export interface Resource extends GObject {
    response: Response | null;
  }
  export interface Decision {
    is_mime_type_supported(): boolean;
    get_response(): Response;
    download(): void;
  }
  export interface Download extends GObject {
    set_destination(uri: string): void;
  }
  export interface Reply {
    ref(): Reply;
    return_value(value: Value): void;
  }
  const WebKit: {
    WebContext: new (properties: object) => GObject;
    Settings: new (properties: object) => unknown;
    WebsitePolicies: new (properties: { autoplay: number }) => unknown;
    WebView: new (properties: object) => WebView;
    UserContentManager: new () => GObject & {
      add_script(script: unknown): void;
      register_script_message_handler_with_reply(name: string, world: string): boolean;
    };
    UserScript: {
      new_for_world(source: string, frames: number, time: number, world: string, allow: null, block: null): unknown;
    };
    UserContentInjectedFrames: { ALL_FRAMES: number };
    UserScriptInjectionTime: { START: number };
    AutoplayPolicy: { ALLOW: number };
    LoadEvent: Record<'STARTED' | 'COMMITTED' | 'FINISHED', number>;
    PolicyDecisionType: { RESPONSE: number };
    SnapshotRegion: Record<'VISIBLE' | 'FULL_DOCUMENT', number>;
    NetworkError: { CANCELLED: number };
    PolicyError: { FRAME_LOAD_INTERRUPTED_BY_POLICY_CHANGE: number };
  };
  export default WebKit;
}
