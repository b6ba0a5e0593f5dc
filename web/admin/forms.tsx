import { Alert, Button, Group, Modal, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { useChange } from '../data/use-change.js';
import { Confirm, IconButton } from '../parts/buttons.js';
import { Form } from '../parts/form.js';

/** A field's text by its name, or undefined if it is blank. */
export type Fields = (name: string) => string | undefined;

interface FormButtonProps {
  title: string;
  verb?: string;
  submit: (field: Fields) => Promise<unknown>;
  children: ReactNode;
}

/** A button that opens a form. What the server refuses stays in the form, with the reason. */
export function FormButton({ title, verb = 'Save', submit, children }: FormButtonProps): ReactNode {
  const [opened, { open, close }] = useDisclosure();
  const change = useChange(
    (form: FormData) => submit((name) => (form.get(name) as string | null)?.trim() || undefined).then(close),
    { shownInPlace: true },
  );
  return (
    <>
      <Button leftSection={<Plus />} onClick={open}>
        {title}
      </Button>
      <Modal opened={opened} onClose={close} onExitTransitionEnd={change.reset} title={title}>
        <Form onSubmit={(form) => change.mutate(new FormData(form))}>
          <Stack gap="sm">
            {children}
            {change.error && <Alert color="red">{change.error.message}</Alert>}
            <Group justify="end" gap="xs" mt="xs">
              <Button variant="default" onClick={close}>
                Cancel
              </Button>
              <Button type="submit" loading={change.isPending}>
                {verb}
              </Button>
            </Group>
          </Stack>
        </Form>
      </Modal>
    </>
  );
}

interface RemoveButtonProps {
  verb: string;
  what: string;
  text: string;
  remove: () => Promise<unknown>;
}

export function RemoveButton({ verb, what, text, remove }: RemoveButtonProps): ReactNode {
  const change = useChange(remove);
  return (
    <Confirm title={`${verb} ${what}?`} text={text} verb={verb} onConfirm={() => change.mutate()}>
      {(ask) => (
        <IconButton label={`${verb} ${what}`} onClick={ask}>
          <Trash2 />
        </IconButton>
      )}
    </Confirm>
  );
}
