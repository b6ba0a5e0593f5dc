import { ActionIcon, type ActionIconProps, Button, type ButtonProps, Group, Modal, Text, Tooltip } from '@mantine/core';
import { Copy } from 'lucide-react';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { useChange } from '../data/use-change.js';
import { toast } from './toasts.js';

type IconButtonProps = ActionIconProps & Omit<ComponentProps<'button'>, keyof ActionIconProps> & { label: string };

export function IconButton({ label, ...props }: IconButtonProps): ReactNode {
  return (
    <Tooltip label={label}>
      <ActionIcon variant="subtle" color="gray" aria-label={label} {...props} />
    </Tooltip>
  );
}

/** A page that is served without TLS from another host has no clipboard to write to. */
export async function copyText(text: string, done: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast(done);
  } catch {
    prompt('This browser did not let the console copy. Copy it from here.', text);
  }
}

export function CopyIcon({ text, what }: { text: string; what: string }): ReactNode {
  return (
    <IconButton label={`Copy ${what}`} onClick={() => void copyText(text, `Copied ${what}.`)}>
      <Copy />
    </IconButton>
  );
}

interface ConfirmProps {
  title: string;
  text: string;
  /** The word on the button that does it. */
  verb: string;
  /** Default: red. */
  color?: string;
  onConfirm: () => void;
  children: (ask: () => void) => ReactNode;
}

export function Confirm({ title, text, verb, color = 'red', onConfirm, children }: ConfirmProps): ReactNode {
  const [opened, setOpened] = useState(false);
  const close = (): void => setOpened(false);
  const confirm = (): void => {
    close();
    onConfirm();
  };
  return (
    <>
      {children(() => setOpened(true))}
      <Modal opened={opened} onClose={close} title={title}>
        <Text size="sm">{text}</Text>
        <Group justify="end" mt="lg" gap="xs">
          <Button variant="default" onClick={close} data-autofocus>
            Cancel
          </Button>
          <Button color={color} onClick={confirm}>
            {verb}
          </Button>
        </Group>
      </Modal>
    </>
  );
}

type ConfirmButtonProps = Pick<ConfirmProps, 'title' | 'text' | 'verb'> & ButtonProps & { run: () => Promise<unknown> };

/** A button that asks first, and is busy while the change runs. */
export function ConfirmButton({ title, text, verb, run, ...button }: ConfirmButtonProps): ReactNode {
  const change = useChange(run);
  return (
    <Confirm title={title} text={text} verb={verb} onConfirm={() => change.mutate()}>
      {(ask) => <Button variant="default" loading={change.isPending} onClick={ask} {...button} />}
    </Confirm>
  );
}
