// The package has no types. These are the parts that the drivers use.
declare module 'x11' {
  export type Callback<T> = (error: Error | null, value: T) => void;

  export interface XEvent {
    name: string;
    message_type?: number;
    data?: number[];
    time?: number;
    timestamp?: number;
    owner?: number;
    requestor?: number;
    selection?: number;
    target?: number;
    property?: number;
    wid?: number;
    /** Of a ConfigureNotify: the window that changed, where `wid` is the one that was watched. */
    wid1?: number;
    atom?: number;
    state?: number;
    format?: number;
    subtype?: number;
    damage?: number;
    width?: number;
    height?: number;
  }

  export interface Rectangle {
    x: number;
    y: number;
    width: number;
    height: number;
  }

  export interface Property {
    type: number;
    bytesAfter: number;
    data: Buffer;
  }

  export interface Pointer {
    child: number;
    rootX: number;
    rootY: number;
    keyMask: number;
  }

  export interface XTest {
    KeyPress: number;
    KeyRelease: number;
    ButtonPress: number;
    ButtonRelease: number;
    MotionNotify: number;
    FakeInput(type: number, detail: number, time: number, root: number, x: number, y: number): void;
    GrabControl(impervious: boolean): void;
  }

  export interface Damage {
    ReportLevel: { NonEmpty: number };
    Create(damage: number, drawable: number, level: number): void;
    Subtract(damage: number, repair: number, parts: number): void;
    Destroy(damage: number): void;
  }

  export interface Fixes {
    SelectSelectionInput(window: number, selection: number, mask: number): void;
    CreateRegion(region: number, rectangles: Rectangle[]): void;
    FetchRegion(region: number, done: Callback<{ extents: Rectangle; rectangles: Rectangle[] }>): void;
  }

  export interface Mode {
    name: string;
    width: number;
    height: number;
    dot_clock?: number;
    h_total?: number;
    v_total?: number;
  }

  export interface ScreenResources {
    config_timestamp: number;
    crtcs: number[];
    outputs: number[];
    modeinfos: (Mode & { id: number })[];
  }

  export interface RandR {
    GetScreenResources(window: number, done: Callback<ScreenResources>): void;
    CreateMode(window: number, mode: Mode, done: Callback<number>): void;
    DestroyMode(mode: number): void;
    AddOutputMode(output: number, mode: number): void;
    DeleteOutputMode(output: number, mode: number): void;
    SetScreenSize(window: number, width: number, height: number, widthMm: number, heightMm: number): void;
    SetCrtcConfig(
      crtc: number,
      time: number,
      configTime: number,
      x: number,
      y: number,
      mode: number,
      rotation: number,
      outputs: number[],
      done: Callback<{ status: number }>,
    ): void;
  }

  export interface Client {
    atoms: Record<string, number>;
    on(name: 'event', listener: (event: XEvent) => void): void;
    on(name: 'error', listener: (error: Error) => void): void;
    off(name: 'event', listener: (event: XEvent) => void): void;
    setMaxListeners(count: number): void;
    require<Extension>(name: string, done: Callback<Extension>): void;
    AllocID(): number;
    CreateWindow(id: number, parent: number, x: number, y: number, width: number, height: number): void;
    DestroyWindow(id: number): void;
    ChangeWindowAttributes(window: number, values: { eventMask: number }): void;
    GetGeometry(window: number, done: Callback<{ width: number; height: number }>): void;
    TranslateCoordinates(
      from: number,
      to: number,
      x: number,
      y: number,
      done: Callback<{ destX: number; destY: number }>,
    ): void;
    InternAtom(onlyIfExists: boolean, name: string, done: Callback<number>): void;
    GetProperty(
      remove: number,
      window: number,
      name: number,
      type: number,
      offset: number,
      words: number,
      done: Callback<Property>,
    ): void;
    ChangeProperty(
      mode: number,
      window: number,
      name: number,
      type: number,
      format: number,
      data: Buffer | number[],
    ): void;
    SetSelectionOwner(owner: number, selection: number): void;
    ConvertSelection(requestor: number, selection: number, target: number, property: number, time: number): void;
    SendEvent(destination: number, propagate: number, mask: number, event: XEvent): void;
    QueryPointer(window: number, done: Callback<Pointer>): void;
    SetInputFocus(window: number, revertTo: number): void;
    GetKeyboardMapping(first: number, count: number, done: Callback<number[][]>): void;
    ChangeKeyboardMapping(first: number, perKeycode: number, keysyms: number[]): void;
    ChangeKeyboardControl(values: { autoRepeatMode: number }): void;
    GrabServer(): void;
    UngrabServer(): void;
    GetImage(
      format: number,
      drawable: number,
      x: number,
      y: number,
      width: number,
      height: number,
      planes: number,
      done: Callback<{ data: Buffer }>,
    ): void;
  }

  export interface Display {
    client: Client;
    screen: { root: number }[];
    min_keycode: number;
    max_keycode: number;
  }

  export function createClient(options: { display: string; shm: boolean }, done: Callback<Display>): Client;
  export const eventMask: Record<
    'PropertyChange' | 'StructureNotify' | 'SubstructureNotify' | 'SubstructureRedirect',
    number
  >;
  /** By their names in C, such as `XK_Return`. */
  export const keySyms: Record<string, { code?: number }>;
}
