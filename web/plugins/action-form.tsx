import { Alert, Button, Checkbox, Modal, NativeSelect, Stack, Textarea } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { ActionName } from '../../src/client/index.js';
import type { DeclaredAction } from '../data/plugins.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Form } from '../parts/form.js';
import { Hint } from '../parts/hint.js';

/** What the form reads of a JSON Schema. */
interface Field {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
}

type Value = string | boolean;
type Props = { rig: string; action: DeclaredAction };

interface InputProps {
  name: string;
  field: Field;
  required: boolean;
  value?: Value;
  set: (value: Value) => void;
}

function Input({ name, field, required, value, set }: InputProps): ReactNode {
  const shared = { label: name, description: field.description, size: 'xs' };
  if (field.type === 'boolean')
    return (
      <Checkbox {...shared} checked={Boolean(value ?? field.default)} onChange={({ target }) => set(target.checked)} />
    );
  const typed = { ...shared, required, value: String(value ?? '') };
  if (field.enum)
    return (
      <NativeSelect {...typed} data={['', ...field.enum.map(String)]} onChange={({ target }) => set(target.value)} />
    );
  const usual = typeof field.default === 'string' ? field.default : JSON.stringify(field.default);
  const hint = field.type === 'array' || field.type === 'object' ? 'JSON' : undefined;
  return (
    <Textarea
      {...typed}
      autosize
      maxRows={8}
      placeholder={usual ?? hint}
      onChange={({ target }) => set(target.value)}
    />
  );
}

/** The server reads a number or a list from its text, and names the field that is wrong. */
export function ActionForm({ rig, action }: Props): ReactNode {
  const { yard, mayChange } = useSession();
  const { properties = {}, required = [] } = action.input as {
    properties?: Record<string, Field>;
    required?: string[];
  };
  const [values, setValues] = useState<Record<string, Value>>({});
  const run = useChange(
    () => {
      const fields = Object.entries(properties).flatMap(([name, { type }]) => {
        const value = values[name] ?? (type === 'boolean' && required.includes(name) ? false : '');
        return value === '' ? [] : [[name, value]];
      });
      return yard.rig(rig).act({ ...Object.fromEntries(fields), action: action.name } as { action: ActionName });
    },
    { shownInPlace: true },
  );
  return (
    <Form aria-label={action.name} onSubmit={() => run.isPending || run.mutate()}>
      <Stack gap="xs">
        <Hint>{action.description}</Hint>
        {Object.entries(properties).map(([name, field]) => (
          <Input
            key={name}
            name={name}
            field={field}
            required={required.includes(name)}
            value={values[name]}
            set={(value) => setValues({ ...values, [name]: value })}
          />
        ))}
        <Button type="submit" size="sm" mr="auto" loading={run.isPending} disabled={action.mutates && !mayChange}>
          Run
        </Button>
        {run.error && <Alert color="red">{run.error.message}</Alert>}
        {run.data && (
          <pre className="output" role="status" tabIndex={0} style={{ maxHeight: 300, overflow: 'auto' }}>
            {run.data.text}
          </pre>
        )}
      </Stack>
    </Form>
  );
}

interface ActionDialogProps {
  rig: string;
  action: DeclaredAction | undefined;
  close: () => void;
}

export function ActionDialog({ rig, action, close }: ActionDialogProps): ReactNode {
  return (
    <Modal opened={action !== undefined} onClose={close} title={action?.name}>
      {action && <ActionForm key={action.name} rig={rig} action={action} />}
    </Modal>
  );
}
