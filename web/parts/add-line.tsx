import { Button, Group, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useChange } from '../data/use-change.js';
import { Form } from './form.js';

interface Props {
  label: string;
  placeholder: string;
  verb: string;
  initial?: string;
  /** Whether an empty line means something. */
  optional?: boolean;
  submit: (text: string) => Promise<unknown>;
}

/** One field and its button. What the server refuses stays in the field, with the reason below it. */
export function AddLine({ label, placeholder, verb, initial = '', optional, submit }: Props): ReactNode {
  const [text, setText] = useState(initial);
  const change = useChange(() => submit(text.trim()).then(() => optional || setText('')), { shownInPlace: true });
  return (
    <Form onSubmit={() => change.mutate()}>
      <Group gap="xs" align="start" wrap="nowrap">
        <TextInput
          size="xs"
          flex={1}
          data-autofocus
          aria-label={label}
          placeholder={placeholder}
          value={text}
          error={change.error?.message.replace(/^[\w.]+: /, '')}
          onChange={(event) => setText(event.target.value)}
        />
        <Button
          type="submit"
          variant="default"
          flex="none"
          loading={change.isPending}
          disabled={!optional && text.trim() === ''}
        >
          {verb}
        </Button>
      </Group>
    </Form>
  );
}
