// The package has no types. These are the parts that the driver uses.
declare module 'x11' {
  export type Callback<T> = (error: Error | null, value: T) => void;

  export interface XEvent {
    name: string;
    message_type?: number;
    data?: number[];
    time?: number;
    requestor?: number;
    selection?: number;
    target?: number;
    property?: number;
    wid?: number;
    format?: number;
    subtype?: number;
    damage?: number;
  }

  export interface XTest {
    KeyPress: number;
    KeyRelease: number;
    ButtonPress: number;
    ButtonRelease: number;
    MotionNotify: number;
    FakeInput(type: number, detail: number, time: number, root: number, x: number, y: number): void;
  }

  export interface Damage {
    ReportLevel: { NonEmpty: number };
    Create(damage: number, drawable: number, level: number): void;
    Subtract(damage: number, repair: number, parts: number): void;
    Destroy(damage: number): void;
  }

  export interface Fixes {
    SelectSelectionInput(window: number, selection: number, mask: number): void;
  }

  export interface Client {
    on(name: 'event', listener: (event: XEvent) => void): void;
    on(name: 'error', listener: (error: Error) => void): void;
    off(name: 'event', listener: (event: XEvent) => void): void;
    require<Extension>(name: string, done: Callback<Extension>): void;
    AllocID(): number;
    CreateWindow(id: number, parent: number, x: number, y: number, width: number, height: number): void;
    InternAtom(onlyIfExists: boolean, name: string, done: Callback<number>): void;
    ChangeProperty(mode: number, window: number, name: number, type: number, format: number, data: Buffer): void;
    SetSelectionOwner(owner: number, selection: number): void;
    SendEvent(destination: number, propagate: number, mask: number, event: XEvent): void;
    QueryPointer(window: number, done: Callback<{ child: number }>): void;
    SetInputFocus(window: number, revertTo: number): void;
    GetKeyboardMapping(first: number, count: number, done: Callback<number[][]>): void;
  }

  export interface Display {
    client: Client;
    screen: { root: number }[];
    min_keycode: number;
    max_keycode: number;
  }

  export function createClient(options: { display: string }, done: Callback<Display>): Client;
}
