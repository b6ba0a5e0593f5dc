import { type ComponentProps, type CSSProperties, type ReactNode, type Ref, type RefObject, useState } from 'react';

/** The bytes go to the image decoder, and never get an address that could be opened. */
export async function draw(canvas: HTMLCanvasElement | null, jpeg: Uint8Array): Promise<void> {
  // A guest may send what is no picture. The last good one then stays.
  const image = await createImageBitmap(new Blob([jpeg as Uint8Array<ArrayBuffer>], { type: 'image/jpeg' })).catch(
    () => undefined,
  );
  if (!image || !canvas) return;
  if (canvas.width !== image.width || canvas.height !== image.height)
    Object.assign(canvas, { width: image.width, height: image.height });
  canvas.parentElement?.style.setProperty('--ratio', String(image.width / image.height));
  canvas.getContext('2d')?.drawImage(image, 0, 0);
  image.close();
}

/** A picture that comes while another is being drawn replaces any that waits. */
export function useDrawing(canvas: RefObject<HTMLCanvasElement | null>): (jpeg: Uint8Array) => void {
  const [drawing] = useState({ done: Promise.resolve(), next: undefined as Uint8Array | undefined });
  return (jpeg) => {
    drawing.next = jpeg;
    drawing.done = drawing.done.then(() => (drawing.next === jpeg ? draw(canvas.current, jpeg) : undefined));
  };
}

interface Props extends ComponentProps<'div'> {
  canvas: Ref<HTMLCanvasElement>;
  label: string;
  /** As shares of its width and height. */
  clicks: readonly (readonly [number, number])[];
}

export function PictureFrame({ canvas, label, clicks, children, style, ...props }: Props): ReactNode {
  return (
    <div className="picture" style={{ '--ratio': 1.6, ...style } as CSSProperties} {...props}>
      <canvas ref={canvas} role="img" aria-label={label} />
      {clicks.map(([x, y], index) => (
        <span key={index} className="click-mark" style={{ left: `${100 * x}%`, top: `${100 * y}%` }} />
      ))}
      {children}
    </div>
  );
}
